"""`sg.export`: its targets, its choice of precision, and its check."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from export_cases import JS, C, every_target
from public_data import DATA
from recurrent import state_space

import sengi as sg
from sengi.exporting import export as exporting
from sengi.exporting.checks.comparing import verify
from sengi.exporting.checks.probing import Probe
from sengi.exporting.checks.running import run
from sengi.network.scaling import Scale, Scaling


def perceptron(offset=0.0, scale=1.0):
    net = sg.MLP([2, 4, 1], ["tanh", "ident"], seed=0)
    net.scaling = Scaling(Scale(np.full(2, offset), np.full(2, scale)), Scale.neutral(1))
    return net


def narx():
    net = sg.NARX([2, 4, 2], ["tanh", "ident"], [0, 1], [1, 2], seed=0)
    net.rest = np.array([0.5, -1.0])
    return net


def classifier():
    X = [[i % 7 or np.nan, "abc"[i % 3]] for i in range(60)]
    return sg.Classifier(effort=0.3, epochs=3, random_state=0).fit(X, ["no", "yes"] * 30)


MODELS = {
    "perceptron": perceptron,
    "offset": lambda: perceptron(300.1),
    "delays": lambda: sg.TDMLP([2, 3, 2], [3, 2], ["relu", "softmax"], seed=0),
    "feedback": narx,
    "series": lambda: sg.NARX([0, 3, 1], ["tanh", "ident"], feedback_lags=[1, 4], seed=0),
    "classifier": classifier,
    "rnn": lambda: sg.RNN([2, 5, 4, 1], ["tanh", "relu", "ident"], seed=0),
    "chaotic": lambda: sg.RNN([1, 24, 1], ["tanh", "ident"], seed=0).mutate(1, 0.6),
    "state_space": lambda: state_space(settling=50),
}


@every_target
@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_passes_its_check(kind, suffix, tmp_path):
    done = sg.export(MODELS[kind](), tmp_path / f"2 odd-name{suffix}", check=True)
    assert done.error <= 1e-5
    assert sorted(tmp_path.iterdir()) == done.paths
    assert [path.suffix for path in done.paths] == [suffix] + [".h"] * (suffix == ".c")


def test_the_form_of_toy_neural_network(tmp_path):
    net = sg.MLP([2, 3, 1], ["logis", "logis"], seed=0)
    assert sg.export(net, tmp_path / "brain.json", check=True).error <= 1e-5
    with pytest.raises(sg.InputError, match="is a Classifier"):
        sg.export(classifier(), tmp_path / "brain.json")


def cancelling():
    net = sg.MLP([1, 2, 1], ["ident", "ident"], dtype=float)
    net.params = [1, 1.0001, 0, 0, 1e4, -1e4, 0]
    return net


def integrator():
    net = sg.NARX([1, 1], ["ident"], [0], [1, 2], dtype=float)
    net.params = [0.1, 1.9998, -0.9999, 0]
    return net


def far_output():
    net = perceptron()
    net.scaling = Scaling(Scale.neutral(2), Scale(np.array([1.7e9]), np.array([60.0])))
    return net


def yearly(first):
    years = first + np.arange(60.0)[:, None] % 3
    return sg.Regressor(effort=0.1, epochs=3, random_state=0).fit(years, years[:, 0] - first)


@pytest.mark.parametrize("suffix", [C, ".onnx"])
@pytest.mark.parametrize(
    ("build", "precision", "arguments"),
    [
        (perceptron, "float", "float"),
        (narx, "float", "float"),
        (lambda: perceptron(300.1), "float", "float"),
        (lambda: yearly(2007), "float", "float"),
        (lambda: yearly(1_000_000), "float", "float"),
        (cancelling, "double", "float"),
        (integrator, "double", "float"),
        (lambda: yearly(1_000_000.1), "double", "double"),
        (lambda: perceptron(1e9), "double", "double"),
        (lambda: perceptron(1e59, 1e50), "double", "double"),
        (far_output, "double", "double"),
    ],
)
def test_double_is_chosen_only_where_float_would_not_do(build, precision, arguments, suffix, tmp_path):
    done = sg.export(build(), tmp_path / f"model{suffix}", check=True)
    assert (done.precision, done.arguments) == (precision, arguments)


def test_a_chosen_precision_is_kept(tmp_path):
    sg.export(perceptron(), tmp_path / "plant.c", precision="double")
    assert "plant_predict(const double *" in (tmp_path / "plant.h").read_text()
    with pytest.raises(sg.ExportError, match="Try double"):
        sg.export(cancelling(), tmp_path / "plant.onnx", precision="float", check=True)


def test_values_that_floats_cannot_carry(tmp_path):
    with (
        pytest.warns(UserWarning, match="passing floats moves"),
        pytest.raises(sg.ExportError, match="as floats"),
    ):
        sg.export(perceptron(1e9), tmp_path / "model.c", precision="float", check=True)
    with pytest.raises(sg.InputError, match="range of a float"):
        sg.export(perceptron(scale=1e50), tmp_path / "model.c", precision="float")


@every_target
@pytest.mark.parametrize("fault", ["weight", "rest"])
def test_a_wrong_program_fails_and_replaces_nothing(fault, suffix, tmp_path, monkeypatch):
    path, wrong = tmp_path / f"plant{suffix}", narx()
    (wrong.params if fault == "weight" else wrong.rest)[-1] += 1e-3
    tampered = exporting.program_for(wrong, path, None)._replace(blueprint=exporting.blueprint_of(narx()))
    monkeypatch.setattr(exporting, "program_for", lambda *_: tampered)
    path.write_text("before")
    with pytest.raises(sg.ExportError, match="failed its check"):
        sg.export(narx(), path, check=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


@pytest.mark.parametrize("suffix", [JS])
@pytest.mark.parametrize(
    ("ending", "message"), [("export function reset() {}", "after a reset"), ("(", "(?i)node(.exe)? failed")]
)
def test_a_broken_reset_or_program_is_noticed(ending, message, suffix, tmp_path, monkeypatch):
    text = exporting.javascript.source(exporting.blueprint_of(narx()))
    broken = text.replace("export const { step, reset }", "export const { step }") + ending
    monkeypatch.setattr(exporting.javascript, "source", lambda _: broken)
    with pytest.raises(sg.ExportError, match=message):
        sg.export(narx(), tmp_path / f"plant{suffix}", check=True)


@pytest.mark.parametrize(("suffix", "tool"), [(".c", "variable CC"), (".js", "Node")])
def test_a_missing_tool_is_named(suffix, tool, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(sg.ExportError, match=tool):
        sg.export(perceptron(), tmp_path / f"model{suffix}", check=True)
    assert not list(tmp_path.iterdir())
    sg.export(perceptron(), tmp_path / f"model{suffix}")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("model.py", {}, "End it in one of"),
        ("absent/model.c", {}, "does not exist"),
        ("taken.c", {}, "a folder"),
        ("model.c", {"precision": "half"}, "Unknown precision"),
        ("model.mjs", {"precision": "float"}, "double alone"),
        ("model.c", {"check": "yes"}, "True or False"),
    ],
)
def test_refusals(name, options, message, tmp_path):
    (tmp_path / "taken.h").mkdir()
    with pytest.raises(sg.InputError, match=message):
        sg.export(perceptron(), tmp_path / name, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["taken.h"]


def test_unusable_models_are_refused(tmp_path):
    spoilt = perceptron()
    spoilt.params[0] = np.nan
    for model, message in [(spoilt, "NaN"), (sg.Regressor(), "fitted estimator")]:
        with pytest.raises(sg.InputError, match=message):
            sg.export(model, tmp_path / "model.c")


def test_importing_sengi_loads_no_heavy_library():
    code = "import sys, sengi; assert not {'onnx', 'onnxruntime', 'sklearn', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def silverbox():
    u, y = np.loadtxt(DATA / "silverbox.csv.gz", delimiter=",", skiprows=1).T[..., None]
    net = sg.NARX([1, 8, 1], ["tanh", "ident"], range(4), range(1, 4), dtype=float, seed=0)
    sg.fit(net, u[40650:50650], y[40650:50650], sg.LevenbergMarquardt(), epochs=60, seed=0)
    return net, u[105712:127400], y[105712:127400]


@pytest.mark.skipif(not DATA.exists(), reason="needs the published data in ../shared/data")
@every_target
def test_a_whole_free_run_of_the_silverbox(suffix, silverbox):
    net, u, y = silverbox
    measured = np.where(np.arange(len(y))[:, None] < 50, y, np.nan)
    (found,) = run(exporting.program_for(net, Path(f"box{suffix}"), None), Probe(u[None], measured[None]))
    expected = net.predict(u, measured)
    rmse = np.sqrt(np.mean((expected - y)[50:] ** 2))
    assert rmse < 2e-3
    assert np.sqrt(np.mean((found - expected) ** 2)) < 0.01 * rmse


def test_only_a_header_that_sengi_wrote_is_replaced(tmp_path):
    net = sg.MLP([1, 1], ["ident"], seed=0)
    for _ in range(2):
        sg.export(net, tmp_path / "plant.c")
    (tmp_path / "main.h").write_text("int mine;")
    with pytest.raises(sg.InputError, match="not written by sengi"):
        sg.export(net, tmp_path / "main.c")
    assert (tmp_path / "main.h").read_text() == "int mine;"
    assert not (tmp_path / "main.c").exists()


def test_a_full_disk_replaces_neither_the_source_nor_its_header(tmp_path, monkeypatch):
    sg.export(perceptron(), tmp_path / "plant.c")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None, *[OSError("No space left on device")] * 2]))
    with pytest.raises(OSError, match="No space"):
        sg.export(narx(), tmp_path / "plant.c")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("suffix", [C])
def test_a_source_does_not_compile_with_the_header_of_another_export(suffix):
    ours, other = (exporting.program_for(perceptron(n), Path(f"plant{suffix}"), None) for n in (0.0, 1.0))
    with pytest.raises(sg.ExportError, match="header is from another export"):
        verify(ours._replace(files=ours.files | {".h": other.files[".h"]}))


@pytest.mark.parametrize("suffix", [C])
def test_the_check_tries_a_missing_category(suffix):
    model = sg.Regressor(effort=0.1, epochs=3, random_state=0).fit([["a"], ["b"], [None]] * 9, [1, 2, 9] * 9)
    program = exporting.program_for(model, Path(f"model{suffix}"), None)
    verify(program)
    as_unseen = re.sub(rb"(cell = known \? \S+ :) [^;]+", rb"\1 -1", program.files[".c"])
    with pytest.raises(sg.ExportError, match="failed its check"):
        verify(program._replace(files=program.files | {".c": as_unseen}))


def test_too_large_an_onnx_graph_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sengi.exporting.onnx.tensors.MAX_NODES", 20)
    sg.export(perceptron(), tmp_path / "model.onnx")
    with pytest.raises(sg.InputError, match="over 20 ONNX nodes"):
        sg.export(narx(), tmp_path / "model.onnx")
