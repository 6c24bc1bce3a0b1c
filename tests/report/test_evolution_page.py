"""The page of an evolution: its data, its escaping, and its script in a real browser."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import sengi as sg
from sengi.evolution.tasks import BUILT_IN, as_task
from sengi.report.evolution import evolution_parts
from sengi.report.page import script, write_page

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# Frames are driven by hand, so that nothing depends on the clock.
CLOCK = (
    "<script>errors = []; onerror = (e) => errors.push(e); requestAnimationFrame = (f) => (tick = f)</script>"
)
PROBE = """<script>
const look = (now) => (tick(now), document.querySelectorAll("canvas")[1].toDataURL());
const [start, later] = [look(0), look(1000)];
document.querySelector("button").click();
document.body.textContent = JSON.stringify({errors, moves: start != later, pauses: later == look(2000)});
</script>"""


def page(path, task, **summary):
    task = as_task(task)
    net = sg.MLP([task.inputs or 1, task.outputs or 1], ["ident"], seed=0)
    result = sg.evolve(net, task, generations=2, population=8)
    write_page(path / "run.html", "Evolving", evolution_parts(result, task, summary))
    return (path / "run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_task_has_two_replays_and_needs_no_other_file(name, tmp_path):
    text = page(tmp_path, name)
    replays = json.loads(re.search(r"const data = (.*);", text)[1])["replays"]
    assert [replay["title"] for replay in replays] == ["Best of generation 1", "Champion"]
    for replay in replays:
        for shape in replay["shapes"]:
            assert len(shape["numbers"]) == {"disc": 3, "box": 4, "line": 5}[shape["kind"]]
            assert {np.shape(number) for number in shape["numbers"]} <= {(), (replay["steps"],)}
        assert any(np.ptp(number) for shape in replay["shapes"] for number in shape["numbers"])
    assert not re.search(r'(src|href)="(?!#|data:)|url\((?!#)', text)


def test_the_standard_error_is_on_the_page(tmp_path):
    assert re.search(r"standard error of [\d.]+ over 64 new episodes", page(tmp_path, "pendulum"))


def test_a_task_without_a_scene_has_the_curve_alone_and_text_is_escaped(tmp_path):
    text = page(tmp_path, lambda net: -np.inf, model="<b>&.sengi")
    assert "<svg" in text
    assert "<script" not in text
    assert "&lt;b&gt;&amp;.sengi" in text
    assert script("replay.js", "</script>").count("</script>") == 1


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
def test_the_replay_moves_and_pauses_in_a_browser(tmp_path):
    text = (
        page(tmp_path, "pendulum").replace("<body>", f"<body>{CLOCK}").replace("</body>", f"{PROBE}</body>")
    )
    (tmp_path / "run.html").write_text(text, encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run(
        [*command, (tmp_path / "run.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    assert '<body>{"errors":[],"moves":true,"pauses":true}' in done.stdout
