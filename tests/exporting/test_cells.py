"""Exports read a table's cells as Python does: gaps, marks, times, and labels that are numbers."""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from export_cases import FAST, JS, C, every_target, floats, outputs_of
from numpy.testing import assert_allclose

import sengi as sg
from sengi.exporting.checks.comparing import verify
from sengi.exporting.export import program_for
from sengi.tables.columns.whitening import Whitening

QUICK = {"hidden": [6], "epochs": 20, "effort": 0.1, "random_state": 0}


@cache
def spectra():
    """Forty columns whose variances fall over eight decades, and one with gaps of its own."""
    random = np.random.default_rng(0)
    X = floats(random.normal(size=(300, 40)) * np.geomspace(1, 1e-4, 40) @ random.normal(size=(40, 40)))
    X[::7, 3] = np.nan
    model = sg.Regressor(**QUICK).fit(X, X[:, 0] * X[:, 1])
    relations = Whitening.learn(model.encoding_.encode(list(X.T), len(X), fine=False)).relations
    model.encoding_ = model.encoding_._replace(relations=relations)
    return model, X


@pytest.mark.parametrize(
    ("suffix", "precision"),
    [(".onnx", None), (".onnx", "float"), *((".c", p) for p in (None, "float")), (".mjs", None)],
)
def test_gaps_are_inferred_however_many_there_are(suffix, precision, rng):
    model, X = spectra()
    rows = np.where(rng.random((60, 40)) < np.linspace(0, 1, 60)[:, None], np.nan, X[:60])
    expected, found = model.predict(rows), outputs_of(model, suffix, rows, precision)[:, 0]
    assert_allclose(found, expected, atol=(1e-4 if precision else 1e-5) * expected.std())


@pytest.mark.parametrize("suffix", [C])
def test_the_check_tries_inferred_gaps(suffix):
    program = program_for(spectra()[0], Path(f"model{suffix}"), None)
    verify(program)
    with pytest.raises(sg.ExportError, match="failed its check"):
        verify(
            program._replace(
                files=program.files
                | {".c": program.files[".c"].replace(b"if (count)", b"").replace(b"count++", b"0")}
            )
        )


@pytest.mark.parametrize("compiler", FAST)
def test_gaps_are_inferred_under_fast_math(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    assert sg.export(spectra()[0], tmp_path / "model.c", check=True).error < 1e-5


def test_onnx_infers_gaps_in_an_empty_batch(tmp_path):
    sg.export(spectra()[0], tmp_path / "model.onnx", precision="double")
    (y,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"x": np.empty((0, 40))})
    assert y.shape == (0, 1)


@pytest.mark.parametrize("suffix", [C, ".onnx"])
@pytest.mark.parametrize(("step", "arguments"), [("s", "double"), ("7min", "double"), ("3D", "float")])
def test_times_keep_their_precision(step, arguments, suffix, tmp_path):
    table = pd.DataFrame({"when": pd.date_range("2024-03-01", periods=500, freq=step)})
    model = sg.Regressor(**QUICK).fit(table, np.sin(np.arange(500) / 33))
    done = sg.export(model, tmp_path / f"model{suffix}", check=True)
    assert (done.arguments, done.precision) == (arguments, arguments)
    days = (table - pd.Timestamp(0)).to_numpy() / np.timedelta64(1, "D")
    assert_allclose(outputs_of(model, suffix, days)[:, 0], model.predict(table), atol=1e-5)


@cache
def labelled(*labels):
    """A model in which each label has a value of its own, and the later ones are the commoner."""
    places = np.repeat(np.arange(len(labels)), 20 + np.arange(len(labels)))
    return sg.Regressor(**QUICK).fit(frame([labels[place] for place in places]), places)


def frame(cells):
    return pd.DataFrame({"line": pd.Categorical(np.array(cells, object))})


def in_python(model, cells):
    return [model.predict(frame([cell]))[0] for cell in cells]


NUMBERED = [("1", "2", "3"), ("-1", "0.1", "2.5", None), ("123456789", "123456790"), ("21", "50plus", "007")]


@every_target
@pytest.mark.parametrize("labels", NUMBERED, ids=str)
def test_a_number_is_its_own_label(labels, suffix, tmp_path):
    model, numbers = labelled(*labels), [0, 1, 2, 3, -1, 0.1, 2.5, 7, 21, 123456789, 123456790, np.nan]
    found = outputs_of(model, suffix, np.c_[numbers])[:, 0]
    assert_allclose(found, in_python(model, numbers), atol=1e-5)
    sg.export(model, tmp_path / f"model{suffix}", check=True)


def test_onnx_lists_no_label_at_a_place_that_is_not_its_number(tmp_path):
    def listed(labels):
        sg.export(labelled(*labels), tmp_path / "model.onnx")
        metadata = onnxruntime.InferenceSession(tmp_path / "model.onnx").get_modelmeta().custom_metadata_map
        return json.loads(metadata["categories"]), dict(json.loads(metadata["category_numbers"])["line"])

    assert listed(NUMBERED[0]) == ({"line": ["0", "1", "2", "3"]}, {"1": 1, "2": 2, "3": 3})
    assert listed(("21", "50plus")) == ({}, {"21": 21, "50plus": -2})


def test_floats_that_would_merge_two_labels_are_refused(tmp_path):
    with pytest.raises(sg.InputError, match="Leave the precision out"):
        sg.export(labelled(*NUMBERED[2]), tmp_path / "model.c", precision="float")


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_javascript_spells_labels_as_python_does(tmp_path):
    model = labelled("1", "007", "1.10", "1e-05", "True", "Straße", "New York", "AA", "Aa", "aa", None)
    cells = [1, "1", "1.0", " 01 ", "+1", 7, "7.00", 1.1, 1e-5, 0, -2, True, False, "TRUE", "STRASSE", "1e21"]
    cells += ["new\u00a0 york", "AA", "Aa", "aa", "aA", None, "NA", "Na", " n/A", "", "None", "constructor"]
    sg.export(model, tmp_path / "model.mjs")
    script = f"import('./model.mjs').then((m) => console.log({json.dumps(cells)}.map((c) => m.predict([c])).join()))"
    said = subprocess.run(["node", "-e", script], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert_allclose(json.loads(f"[{said.stdout}]"), in_python(model, cells), atol=1e-5)


@cache
def straight():
    """Two targets, of which one rises with a reading and with the date. The reading's logger writes -999.9."""
    random, days = np.random.default_rng(0), np.arange(19_000.0, 19_400)
    table = pd.DataFrame({"bent": random.normal(size=400), "reading": random.uniform(10, 30, 400)})
    table["day"] = pd.to_datetime(days, unit="D")
    y = np.c_[3 * table["reading"] + 0.1 * (days - 19_000), table["bent"] ** 2] + random.normal(
        0, 0.1, (400, 2)
    )
    table.loc[:1, "reading"], y[:2, 0] = -999.9, 60
    return sg.Regressor(**QUICK).fit(table, y)


@pytest.mark.parametrize(
    ("suffix", "precision"), [*((s, p) for s in (".c", ".onnx") for p in (None, "double")), (".mjs", None)]
)
def test_a_line_goes_on_outside_the_data_and_marks_are_missing(suffix, precision, tmp_path):
    readings = [20, 500, -40, np.nan, -999.9, float(np.float32(-999.9)), 20]
    rows = np.c_[np.zeros(7), readings, [*[19_100] * 5, 21_000, np.nan]]
    table = pd.DataFrame(rows, columns=["bent", "reading", "day"]).assign(
        day=pd.to_datetime(rows[:, 2], unit="D")
    )
    found = outputs_of(straight(), suffix, rows, precision)
    assert_allclose(found, straight().predict(table), rtol=1e-5, atol=1e-4)
    assert found[1, 0] > 1000
    assert (found[3] == found[4]).all()
    sg.export(straight(), tmp_path / f"model{suffix}", precision=precision, check=True)


@pytest.mark.parametrize("suffix", [JS])
@pytest.mark.parametrize(("right", "wrong"), [(b"!= -999.9 ", b"!= -1e9 "), (b" + line[i]", b"")])
def test_the_check_tries_marks_and_the_line(right, wrong, suffix):
    program = program_for(straight(), Path(f"model{suffix}"), None)
    with pytest.raises(sg.ExportError, match="failed its check"):
        verify(program._replace(files={suffix: program.files[suffix].replace(right, wrong)}))
