"""`sengi control`, `identify --from`, and what `show` and the report say of a plant."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_plants import made, tank, valve

import sengi as sg

LEVEL = "<b>h=1"


def write_log(name, steps, gain=1.0):
    u = valve(steps, steps)
    pl.DataFrame({"time": 2 * np.arange(steps), "valve": u, LEVEL: tank(u, gain)}).write_csv(name)


@pytest.fixture
def identified(sengi):
    model = made({1: 0.8}, {2: 0.4}, sample_time=2)
    model.input_names, model.output_names = ("valve",), (LEVEL,)
    sg.save(model, "plant.sengi")


def test_from_a_log_to_a_controller_and_a_newer_model(sengi):
    write_log("log.csv", 300)
    options = "--structure linear --effort 0.001 -o plant.sengi --report plant.html"
    sengi(f"identify log.csv --input valve --output {LEVEL} {options}")
    page = Path("plant.html").read_text()
    assert all(
        title in page for title in ("Step responses", "Static curve", "Bode plot", "Autocorrelation. Failed")
    )
    assert re.search(
        r"gain 2\.\d+, dead time 2 \(1 step\), settling time \d+ ", sengi("show plant.sengi").out
    )

    line = f"control plant.sengi --setpoint {LEVEL}=0.8:1.6 --limit valve=0.6:1.5 --effort 0.01"
    summary = json.loads(sengi(f"{line} --report loop.html --json").out)
    assert (summary["model"], summary["held"], summary["limits"]) == (
        "plant-controller.sengi",
        [LEVEL],
        [[0.6, 1.5]],
    )
    assert summary["law"] == min(summary["marks"], key=lambda law: summary["marks"][law]["cost"])
    assert sg.load(summary["model"]).stream().step([9, 1]) == pytest.approx([1.5])
    assert "settles with no offset" in sengi(f"show {summary['model']}").out
    assert "<b>" not in page + Path("loop.html").read_text()

    write_log("new.csv", 150, 1.3)
    assert "Updated on 150 steps: " in sengi("identify new.csv --from plant.sengi --report new.html").out
    assert sg.load("new.sengi").steady_state(1) == pytest.approx(1.69, abs=0.15)


def test_bad_options_are_named_and_nothing_is_written(sengi, identified):
    for options, cause in {
        "--setpoint level": "takes a name and a range",
        f"--setpoint {LEVEL}=1,5:2": "takes a name and a range",
        f"--setpoint {LEVEL}=1 --limit valv=0:1": "Did you mean 'valve'",
        f"--setpoint {LEVEL}=1 --setpoint {LEVEL}=2": "given twice",
        f"--setpoint {LEVEL}=1:9": "not trusted that far",
        f"--setpoint {LEVEL}=1 -o plant.sengi": "would replace",
    }.items():
        assert cause in sengi(f"control plant.sengi {options}").status
    assert sorted(path.name for path in Path().iterdir()) == ["plant.sengi"]


def test_an_update_takes_no_options_for_a_search(sengi, identified):
    assert "Leave --input out" in sengi("identify new.csv --from plant.sengi --input time").status
    assert "keeps its structure" in sengi("identify new.csv --from plant.sengi --structure narx").status
    assert "would replace" in sengi("identify new.csv --from plant.sengi --report plant.sengi").status
    assert "Missing option '--input'" in sengi("identify new.csv").status
