"""Models of every kind, with what Python makes of some rows, for the C and JavaScript tests."""

import shutil
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from recurrent import state_space, tangle

import sengi as sg
from sengi.exporting.blueprint import blueprint_of
from sengi.exporting.checks.probing import Probe
from sengi.exporting.checks.running import run
from sengi.exporting.export import program_for
from sengi.formula import erf
from sengi.model.activations import ACTIVATIONS
from sengi.network.scaling import Scale, Scaling

ROWS, TANGLES = 24, 6
AWKWARD = ['"; oops', "*/ oops /*", "what??/", "end\\\noops", "a\u2028oops", "</script><!--", "`${é}\0 {} x"]
BUILT_IN = {activation.name: activation for activation in ACTIVATIONS.values()}


def needing(tool, value):
    return pytest.param(value, marks=pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}"))


C, JS = needing("cc", ".c"), needing("node", ".mjs")
every_target = pytest.mark.parametrize("suffix", [C, JS, ".onnx"])
FAST = [
    needing("gcc", "gcc -Ofast"),
    needing("g++", "g++ -std=c++11 -O3 -ffast-math"),
    needing("clang", "clang -O3 -ffast-math"),
]


def outputs_of(model, suffix, rows, precision=None):
    """What an export gives for some rows, run free: its outputs, and then any action."""
    program = program_for(model, Path(f"model{suffix}"), precision)
    if not shutil.which({".c": "cc", ".mjs": "node"}.get(suffix, sys.executable)):
        pytest.skip(f"nothing here runs {suffix}")
    measured = np.full((1, len(rows), len(program.blueprint.output_names)), np.nan)
    return run(program, Probe(np.array([rows], float), measured))[0]


class Case(NamedTuple):
    model: Any
    inputs: np.ndarray
    measured: np.ndarray | None
    expected: np.ndarray
    table: Any = None  # the inputs as an estimator takes them

    @property
    def blueprint(self):
        return blueprint_of(self.model)

    def check(self, outputs, tolerance=1e-5):
        scale = abs(self.expected - self.blueprint.scaling.outputs.offset).max()
        found = np.reshape(outputs, self.expected.shape)
        np.testing.assert_allclose(found, self.expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def every_primitive(x):
    size = abs(x)
    smooth = np.sin(x) * np.cos(x) - np.arctan(x) + erf(x) + np.tanh(-x) + sg.logis(x) + sg.softplus(x)
    growing = np.sqrt(size) + np.log(size + 2) - np.log1p(size) + np.exp(-size) / (2 + np.expm1(-size))
    steps = np.floor(x) + (x <= 0.25) + (x == x) + np.where(x < -0.5, -2.0, size**1.5)
    return smooth + growing + steps + np.minimum(x, np.inf) - np.maximum(x, -1.0)


def floats(values):
    return np.asarray(values, np.float32).astype(float)


def of_network(net, random, inputs=None):
    (x_offset, x_scale), (y_offset, y_scale) = net.scaling or Scaling.neutral(net.topology)
    if inputs is None:
        inputs = floats(x_offset + x_scale * random.normal(size=(ROWS, net.topology.inputs)))
    measured = None
    if net.topology.has_feedback:
        measured = floats(y_offset + y_scale * random.normal(size=(ROWS, net.topology.outputs)))
        measured[random.random(measured.shape) < 0.3] = measured[ROWS // 2 :] = np.nan
    return Case(net, inputs, measured, net.predict(inputs, measured))


def _shaken(net, random, scaled=False):
    net.mutate(1, 0.15, seed=random)
    if scaled:
        widths = net.topology.inputs, net.topology.outputs
        net.scaling = Scaling(*(Scale(random.normal(0, 5, n), random.uniform(1, 9, n)) for n in widths))
        net.rest = random.normal(0, 5, widths[1])
    return of_network(net, random)


def _random_network(kind, random):
    layers = random.integers(1, 4)
    sizes = random.integers(1, 10, layers + 1).tolist()
    activations = random.choice(sorted(set(BUILT_IN) - {"exp"}), layers).tolist()
    options = {"bias": (random.random(layers) < 0.7).tolist(), "seed": random}
    if kind == 0:
        return sg.MLP(sizes, activations, **options)
    if kind == 1:
        return sg.TDMLP(sizes, random.integers(2, 5, layers).tolist(), activations, **options)
    lags = [sorted(random.choice(range(first, 7), 3, replace=False).tolist()) for first in (0, 1)]
    return sg.NARX(sizes, activations, input_lags=lags[0], feedback_lags=lags[1], **options)


def _table(random, rows):
    frame = pd.DataFrame(
        {
            "size": floats(random.lognormal(size=rows)),
            AWKWARD[1]: np.where(random.random(rows) < 0.2, np.nan, 1e6 + random.integers(0, 50, rows)),
            "colour": random.choice(["Dark  Red", "Straße", None, *AWKWARD[:6]], rows),
            "same": 1.0,
            "shape": random.choice(["round", "flat"], rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 4000, rows) * 6, "h"),
        }
    )
    return frame, np.sin(9 * frame["size"].to_numpy()) + (frame["shape"] == "flat").to_numpy()


def _of_estimator(model, frame):
    frame = frame[:ROWS].copy()
    frame.loc[0, "colour"], frame.loc[1, "shape"], frame.loc[2, "day"] = "unseen", None, pd.NaT
    frame.loc[3, "size"], frame.loc[4, "size"] = np.nan, floats(1e30)
    columns = []
    for column in model.encoding_.used:
        cells = column.read(frame[column.name])
        if column.kind == "date":
            cells = (cells - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        columns.append(column.code.numbers(cells) if column.kind == "category" else cells)
    expected = model.predict_proba(frame) if model.classifying else model.predict(frame).reshape(ROWS, -1)
    expected = np.hstack(expected) if isinstance(expected, list) else expected
    return Case(model, np.column_stack(columns), None, expected, frame)


def _estimators(random):
    frame, y = _table(random, 200)
    options = {"hidden": [6], "epochs": 5, "effort": 0.3, "random_state": 0}
    regressor = sg.Regressor(**options).fit(frame, np.column_stack([y, 5 - 3 * y]))
    # Whatever the search chose, let some members read the fine features and others not.
    for fine in (False, True):
        sizes = [regressor.encoding_.width(fine=fine), 5, 2]
        regressor.ensembles_[0].members.append(sg.MLP(sizes, ["tanh", "ident"], seed=random))
    labels = np.column_stack([np.array(AWKWARD)[np.digitize(y, [0, 1])], np.where(y > 0.5, "yes", "no")])
    classifier = sg.Classifier(**options).fit(frame, labels)
    grouped = sg.Regressor(**options).fit(frame, y + 3 * frame["colour"].eq("Straße"), groups="colour")
    assert grouped.ensembles_[0].fallback
    models = {"regressor": regressor, "classifier": classifier, "identifier": grouped}
    return {name: _of_estimator(model, frame) for name, model in models.items()}


@cache
def cases():
    random, found = np.random.default_rng(0), {}
    custom = {"custom": sg.activation(every_primitive, AWKWARD[1]), "constant": lambda x: 0.5}
    for name, activation in (BUILT_IN | custom).items():
        net = sg.MLP([3, 8], [activation], seed=0).mutate(1, 0.5)
        found[f"activation_{name}"] = of_network(net, random)
    for number in range(9):
        found[f"random_{number}"] = _shaken(_random_network(number % 3, random), random, scaled=number > 2)

    lags = {"feedback_lags": [1, 2], "dtype": "float64", "seed": 0}
    found["series"] = _shaken(sg.NARX([0, 4, 1], ["tanh", "ident"], **lags), random, scaled=True)
    found["precise"] = _shaken(sg.NARX([2, 4, 2], ["gelu", "ident"], input_lags=[0, 3], **lags), random, True)
    net = sg.MLP([2, 4, 3], ["logis", "softmax"], seed=0)
    net.weights[1] *= 1e30
    found["huge_logits"] = of_network(net, random, floats(random.normal(0, 1e6, (ROWS, 2))))
    net = sg.MLP([2, 8, 8, 8], ["softplus", "silu", "logis"], seed=0)
    found["saturated"] = of_network(net, random, floats(random.normal(0, 1e6, (ROWS, 2))))
    net = sg.MLP([2, 4, 1], ["tanh", "ident"], seed=0)
    net.scaling = Scaling(Scale(np.array([1e6 + 0.03, -3e5 - 0.01]), np.full(2, 0.5)), Scale.neutral(1))
    found["offset"] = of_network(net, random)
    net = sg.MLP([len(AWKWARD)] * 2, ["tanh"], seed=0)
    net.input_names = net.output_names = tuple(AWKWARD)
    found["names"] = of_network(net, random)

    u = random.normal(size=300)
    y = np.tanh(np.convolve(u, [0, 0.5, 0.3])[:300])
    found["identified"] = of_network(sg.identify(u, y, effort=0.05, threads=1), random)
    net = sg.MLP([2, 3, 1], ["tanh", "tanh"], seed=0)
    best = sg.evolve(net, lambda net: net.predict([1, 2])[0], generations=2, progress=False, seed=0).best
    found["champion"] = of_network(best, random)
    found |= _estimators(random)

    found["rnn"] = _shaken(sg.RNN([2, 5, 4, 3], ["tanh", "relu", "softmax"], seed=0), random)
    found["state_space"] = _shaken(state_space(), random, scaled=True)
    return found | {f"tangle_{seed}": of_network(tangle(seed), random) for seed in range(TANGLES)}


NAMES = [
    *(f"activation_{name}" for name in [*BUILT_IN, "custom", "constant"]),
    *(f"random_{number}" for number in range(9)),
    *(f"tangle_{seed}" for seed in range(TANGLES)),
    *[
        "rnn",
        "state_space",
        "series",
        "precise",
        "huge_logits",
        "saturated",
        "offset",
        "names",
        "identified",
        "champion",
        "regressor",
        "classifier",
        "identifier",
    ],
]
