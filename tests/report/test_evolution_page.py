"""The page of an evolution: its data, its escaping, and its script in a real browser."""

import json
import os
import re
import runpy
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import sengi as sg
from sengi.evolution.tasks import BUILT_IN, as_task
from sengi.evolution.tasks.base import episode_seeds
from sengi.report.evolution import evolution_parts
from sengi.report.game import game_code, game_data
from sengi.report.page import script, write_page

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = "</script><img src=x onerror=errors.push(1)> $`+errors.push(2)+` \u2028 {} and {:.1f}"
# Frames are driven by hand, so that nothing depends on the clock.
CLOCK = """<script>
errors = [], written = new Set(), now = 0;
onerror = (e) => errors.push(e);
requestAnimationFrame = (f) => (tick = f);
CanvasRenderingContext2D.prototype.fillText = (text) => written.add(text);
</script>"""
PROBE = """<script>
const canvas = document.querySelector("canvas"), seen = {};
const wait = () => (tick((now += 1000)), document.querySelector("figcaption").textContent);
const push = (name) => [...document.querySelectorAll("button")].find((b) => b.textContent == name).click();
wait(), (seen.watched = wait()), push("Pause"), (seen.paused = wait());
push("Play second"), wait(), (seen.waits = wait());
dispatchEvent(new KeyboardEvent("keydown", {key: "2"})), (seen.illegal = wait());
dispatchEvent(new KeyboardEvent("keydown", {key: "3"})), wait(), (seen.moved = wait());
canvas.onclick({offsetX: canvas.clientWidth / 2, offsetY: 5, target: canvas}), (seen.clicked = wait());
document.body.textContent = encodeURIComponent(JSON.stringify({errors, written: [...written][0], seen}));
</script>"""
PLAY = """
const episode = new Episode(%d, null, %d), player = players[0](), states = [];
while (!episode.over && states.length < 30) states.push(episode.state), episode.advance(player(episode.seen(0)));
console.log(JSON.stringify({states, shapes: draw(states[0]).length}));
"""


def page(path, task, **summary):
    task = as_task(task)
    net = sg.MLP([task.inputs or 1, task.outputs or 1], ["ident"], seed=0)
    result = sg.evolve(net, task, generations=2, population=8)
    write_page(path / "run.html", "Evolving", evolution_parts(result, task, summary))
    return (path / "run.html").read_text(encoding="utf-8")


@pytest.mark.skipif(shutil.which("node") is None, reason="Node.js is not installed.")
@pytest.mark.parametrize("name", ["flappy", "acrobot", "noughts", "pong", "table"])
def test_the_page_plays_the_episode_that_python_does(name):
    if name == "table":
        heights = np.random.default_rng(0).normal(size=50)
        task = sg.tasks.Simulator(
            lambda random: (0, 0),
            lambda x, a, random: (y := sg.lookup(heights, random.normal(0, 40)) + a, y, 0, False),
            2,
            draw=lambda x: sg.shapes.circle(x, 0, 1),
        )
    else:
        task = as_task(name if name in BUILT_IN else runpy.run_path(EXAMPLES / f"{name}.py")["task"])
    net = sg.RNN([task.inputs, 4, task.outputs], ["tanh", "ident"], seed=0)
    (key,), rules = episode_seeds(1, 3), files("sengi.report").joinpath("game.js").read_text(encoding="utf-8")
    code = (
        f"const data = {json.dumps(game_data(task))};{game_code(task, [net])}{rules}{PLAY % (key, key % 2)}"
    )
    played = json.loads(
        subprocess.run(["node"], input=code, capture_output=True, text=True, check=True).stdout
    )
    np.testing.assert_allclose(played["states"], task.replay(net, 3, steps=30).states, atol=1e-3)
    assert played["shapes"] == len(task.drawing.formula.outputs)


def test_every_built_in_task_draws_what_moves():
    for kind in BUILT_IN.values():
        task = kind()
        pictures = [task.drawing.formula(*np.full(task.rules.states, value)) for value in (0.1, 0.2)]
        assert np.isfinite(pictures).all()
        assert pictures[0] != pictures[1]


def test_a_page_needs_no_other_file(tmp_path):
    assert not re.search(r'(src|href)="(?!#|data:)|url\((?!#)', page(tmp_path, "pendulum"))


def test_the_standard_error_is_on_the_page(tmp_path):
    assert re.search(r"standard error of [\d.]+ over 64 new episodes", page(tmp_path, "pendulum"))


def test_a_task_without_a_drawing_has_the_curve_alone_and_text_is_escaped(tmp_path):
    text = page(tmp_path, lambda net: -np.inf, model="<b>&.sengi")
    assert "<svg" in text
    assert "<script" not in text
    assert "&lt;b&gt;&amp;.sengi" in text
    assert script(["play.js"], "</script>").count("</script>") == 1


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
def test_a_person_plays_the_champion_in_a_browser_and_text_stays_text(tmp_path):
    def step(state, actions, random):
        turn, total = state
        total = total + np.where(turn % 2, actions[1], 0)
        return (turn + 1, total), (turn, turn), np.where(turn == 3, -total, 0), turn == 3

    def draw(state):
        return [
            sg.shapes.text(0.5, 0.5, HOSTILE, (7, 0.25 + state[0]), colour=HOSTILE),
            sg.shapes.rectangle(0, 0.9, 1, 0.1, action=3),
        ]

    task = sg.tasks.Match(
        lambda random: ((0, 0), (0, 0)),
        step,
        4,
        9,
        lambda seen: [1, 0, 1, 1],
        draw=draw,
        keys={"2": 1, "3": 2},
        pace=1,
    )
    text = page(tmp_path, task).replace("<body>", f"<body>{CLOCK}").replace("</body>", f"{PROBE}</body>")
    assert "rating of its champion" in text
    (tmp_path / "run.html").write_text(text, encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run(
        [*command, (tmp_path / "run.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    found = json.loads(unquote(re.search("<body>([^<]*)", done.stdout)[1]))
    assert (found["errors"], found["written"]) == ([], HOSTILE.replace("{} and {:.1f}", "7 and 0.3"))
    assert {name: caption.partition(": ")[2] for name, caption in found["seen"].items()} == {
        "watched": "score 0, step 1",
        "paused": "score 0, step 1",
        "waits": "score 0, step 1",
        "illegal": "score 0, step 1",
        "moved": "score 0, step 3",
        "clicked": "score 5, step 4. Game over",
    }
