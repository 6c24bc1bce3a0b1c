"""Files that release 0.1.0 wrote must open, whole, in every later one. `make.py` beside them says how they arose."""

import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open

import sengi as sg
from sengi.storage import container

DATA = Path(__file__).parents[1] / "data" / "format-1"
ANSWERS = json.loads((DATA / "answers.json").read_text())
FILES = sorted(file.name for file in DATA.glob("*.sengi"))
make = SimpleNamespace(**runpy.run_path(str(DATA / "make.py")))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.sengi"


def stored_format(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["sengi"])["format"]


def assert_answers(name, path):
    said = make.answers_of(name, path)
    assert said.keys() == ANSWERS[name].keys() - {"resumed"}
    for question, answer in said.items():
        if np.asarray(answer).dtype.kind == "f":  # other processors round float32 differently
            assert_allclose(answer, ANSWERS[name][question], rtol=1e-4, atol=1e-4, err_msg=question)
        else:
            assert answer == ANSWERS[name][question]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did_and_again_once_saved_anew(name, path):
    assert_answers(name, DATA / f"{name}.sengi")
    sg.save(sg.load(DATA / f"{name}.sengi"), path)
    assert_answers(name, path)


@pytest.mark.parametrize("name", FILES)
def test_migration_gives_what_is_written_today(name, path):
    sg.save(sg.load(DATA / name), path)
    assert (stored_format(DATA / name), stored_format(path)) == (1, 2)
    with container.reading(DATA / name) as migrated, container.reading(path) as written:
        pass
    assert written.document == {key: migrated.document[key] for key in written.document}


@pytest.mark.parametrize("name", make.RUNS)
def test_a_checkpoint_resumes_as_it_did(name, path):
    shutil.copy(DATA / f"{name}.sengi", path)
    make.RUNS[name](path, make.STORED + 1)
    assert stored_format(path) == 2
    resumed = make.RUNS[name](path, make.RESUMED)
    for key, expected in ANSWERS[name]["resumed"].items():
        assert_allclose(resumed[key], expected, rtol=1e-3, atol=1e-3, err_msg=key)


def test_the_samples_hold_what_they_are_named_for():
    assert sg.load(DATA / "regressor-whitened.sengi").encoding_.relations is not None
    assert sg.load(DATA / "plant.sengi").report.verdict == "network"
    assert [sg.load(DATA / f"{name}.sengi").origin for name in ("fresh", "network")] == ["drawn", "learned"]


# Each of these holds a scaled TDMLP
# with the activation x + sin²x / 3, fitted to SERIES. The checkpoint stopped after 20 of the epochs in SAMPLE_RUN.
STEPS = np.arange(60)
SERIES = np.column_stack([STEPS * 7 % 11, 100 + STEPS * 5 % 13]), 50 + (STEPS - 1) * 7 % 11 * (STEPS * 5 % 13)
SAMPLE_RUN = {"trainer": sg.Adam(0.02), "epochs": 30, "batch_size": None, "validation": 0.2}
AFTER_20 = [55.28251, 67.51985, 119.35708, 43.34309, 110.03167]
AFTER_30 = [22.33465, 47.7425, 102.68433, 53.1963, 119.05416]


@pytest.mark.parametrize(
    ("name", "expected"), [("snake.sengi", AFTER_30), ("snake-checkpoint.sengi", AFTER_20)]
)
def test_a_custom_formula_is_kept(name, expected):
    net = sg.load(DATA / name)
    assert (type(net), net.warmup, net.topology.layers[0].activation.name) == (sg.TDMLP, 3, "snake")
    assert_allclose(net.predict(SERIES[0])[:5, 0], expected, rtol=1e-5)


def test_a_checkpoint_with_a_custom_formula_resumes(path):
    path.write_bytes((DATA / "snake-checkpoint.sengi").read_bytes())
    net, seen = sg.load(path), []
    sg.fit(net, *SERIES, **SAMPLE_RUN, checkpoint=path, resume=True, callbacks=seen.append)
    assert [epoch.epoch for epoch in seen] == list(range(21, 31))
    assert_allclose(net.predict(SERIES[0])[:5, 0], AFTER_30, rtol=1e-4)
