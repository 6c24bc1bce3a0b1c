"""A sound file of every kind, ways to forge one with a right checksum, and all that a loaded model must do."""

import contextlib
import copy
import functools
import json
import operator
import warnings

import numpy as np
import safetensors.numpy

import sengi as sg
from sengi.control.portrait import Portrait
from sengi.exporting.export import program_for
from sengi.storage import container

_RANDOM = np.random.default_rng(0)
X = _RANDOM.normal(size=(60, 2))
Y = np.sin(X[:, :1]) + X[:, 1:]
LABELS = np.where(Y[:, 0] > 0, "up", "down")
DAYS = np.datetime64("2020-01-01") + 9 * np.arange(60)
TABLE = [[x if i % 9 else None, "abc"[i % 3], DAYS[i].item(), 1] for i, x in enumerate(X[:, 0].tolist())]
WINDOWS = X.reshape(6, 10, 2)
SALES = {"day": DAYS[0] + np.arange(60), "y": np.r_[Y[2:, 0], np.nan, np.nan], "kind": np.roll(LABELS, -2)}

VALUES = [None, True, -1, 0, 1, 2, 3, 0.5, 5e-324, 1e308, -1e308, np.nan, np.inf, 99_999, 2**63, 10**400]
VALUES += ["", "a", "nan", "1,2", "\ud800", "\x1b[2J", [], {}, [[]], [None], [1], ["a"], {"a": 1}]
EDITS = {
    **{f"to {value!a:.20}": lambda _, value=value: copy.deepcopy(value) for value in VALUES},
    "doubled": lambda old: old * 2,
    "shortened": lambda old: old[:-1],
    "reversed": lambda old: old[::-1],
    "all alike": lambda old: old[:1] * len(old),
    "nested": lambda old: [old],
}
ARRAY_EDITS = {
    **{f"all {n}": lambda old, n=n: np.full_like(old, n) for n in (0, -1, 1e-38, 3e38, np.nan, np.inf)},
    **{f"as {t}": lambda old, t=t: old.astype(t) for t in ("?", "i8", "f2", "f4", "f8", "c8")},
    **{f"first {n}": lambda old, n=n: _with_first(old, n) for n in (0, -1, 0.5, 9, 3e38, np.nan)},
    "largest": lambda old: np.full_like(old, np.finfo(old.dtype).max),
    "shortened": lambda old: old[:-1],
    "narrowed": lambda old: old[..., :-1],
    "doubled": lambda old: np.concatenate([old, old]),
    "transposed": lambda old: old.T,
    "nested": lambda old: old[None],
    "empty": lambda old: old[:0],
    "long and empty": lambda old: np.empty((10**10, 0), old.dtype),
}


def _with_first(array, value):
    array.flat[0] = value
    return array


def _fitted(network, *data, **options):
    sg.fit(network, *data, epochs=1, **options)
    return network


def _delays():
    network = sg.TDMLP([2, 2, 2], [2, 1], ["leaky_relu", "softmax"], dtype=float, seed=0)
    network = _fitted(network, X, LABELS, loss="cross_entropy")
    network.input_names, network.output_names = ("p", "q"), ("kind",)
    return network


def _plant():
    return sg.identify(X[:, 0], np.convolve(X[:, 0], [0, 1, 0.5])[:60] + 0.01 * X[:, 1], effort=0.001)


_QUICK = {"effort": 0.05, "hidden": [2], "epochs": 1, "random_state": 0}
MODELS = {
    "delays": _delays,
    "feedback": lambda: _fitted(sg.NARX([2, 2, 1], ["tanh", "ident"], [0, 2], [1], seed=0), X, Y),
    "rnn": lambda: _fitted(sg.RNN([2, 2, 1], ["tanh", "ident"], seed=0), X, Y),
    "nnjs": lambda: sg.NeuralNetwork(2, 2, 1, seed=0),
    "series": lambda: sg.identify(None, np.sin(np.arange(60)) + 0.1 * X[:, 0], effort=0.05),
    "plant": _plant,
    "controller": lambda: sg.design_controller(_plant(), [(0, 0.5)], law="pi"),
    "forecaster": lambda: sg.forecast(SALES, 2, target="y", known="kind").model,
    "regressor": lambda: sg.Regressor(trainer="adam", **_QUICK).fit(TABLE, Y),
    "classifier": lambda: sg.Classifier(class_weight={"up": 2}, **_QUICK).fit(TABLE, LABELS),
    "windows": lambda: sg.Regressor(effort=0.001, max_bytes=200, random_state=0).fit(WINDOWS, Y[:6]),
}


def _training(trainer):
    def run(path, length):
        network = sg.MLP([2, 2, 1], ["tanh", "ident"], seed=0)
        return sg.fit(network, X, Y, trainer, epochs=length, validation=0.2, checkpoint=path, resume=True)

    return run


def _evolution(strategy):
    def run(path, length):
        network, options = sg.MLP([1, 1], ["ident"], seed=0), {"population": 4, "checkpoint": path}
        return sg.evolve(network, _fitness, strategy, generations=length, resume=True, **options)

    return run


def _fitness(network):
    return -float(abs(network.params).max())


# Each runs to a length, from the checkpoint at a path if there is one.
RUNS = {type(t).__name__: _training(t) for t in (sg.Adam(), sg.LBFGS(), sg.LevenbergMarquardt(bayesian=True))}
RUNS |= {
    type(s).__name__: _evolution(s) for s in (sg.CMAES(), sg.Genetic(selection="roulette"), sg.OpenAIES())
}


def sound_contents(kind, path):
    path.unlink(missing_ok=True)
    if kind in RUNS:
        RUNS[kind](path, 2)
    else:
        sg.save(MODELS[kind](), path)
    with container.reading(path) as contents:
        return contents


def places(tree):
    """The keys that lead to each value in a JSON document. The ends of a list stand for all of it."""
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(0, len(tree), max(len(tree) - 1, 1)):
            yield (key,)
            yield from ((key, *place) for place in places(tree[key]))


def edited(tree, place, edit):
    """A copy, with `edit` applied at a place. It is deleted for None, and kept if the edit does not apply."""
    tree, (*parents, last) = copy.deepcopy(tree), place
    with contextlib.suppress(TypeError, LookupError), np.errstate(all="ignore"):
        parent = functools.reduce(operator.getitem, parents, tree)
        if edit is None:
            del parent[last]
        else:
            parent[last] = edit(parent[last])
    return tree


def seal(path, document, arrays):
    """Write anything at all under a right checksum."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps(document | {"sha256": container._checksum(document, arrays)})
    path.write_bytes(safetensors.numpy.save(arrays, metadata={"sengi": text}))


def use(model, path, suffixes=(".c", ".mjs", ".onnx")):
    """It must show and save. It may refuse to predict or export, but only with one of sengi's errors."""
    assert model.summary().encode().decode().replace("\n", "").isprintable()
    sg.save(model, path)
    assert sg.load(path).summary() == model.summary()
    if isinstance(model, sg.Forecaster):
        with contextlib.suppress(sg.SengiError):
            assert np.isfinite(model.forecast(SALES, 2).point).all()
        return
    exports = [functools.partial(program_for, model, path.with_suffix(s), None) for s in suffixes]
    for action in (*(_of_network if isinstance(model, sg.Network) else _of_estimator)(model), *exports):
        with contextlib.suppress(sg.SengiError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Floats would not reproduce")
            action()


def _of_network(network):
    rows, past = (
        np.ones((3, network.topology.inputs)),
        np.ones((9 + network.warmup, network.topology.outputs)),
    )
    stream = network.stream()
    yield from (lambda: network.classify(rows), lambda: [stream.step(row) for row in rows])
    yield lambda: network.forecast(past, 3)
    if isinstance(network, sg.IdentifiedModel):
        yield lambda: network.forecast_interval(past, 3)
        yield lambda: network.topology.inputs and Portrait(network).describe()


def _of_estimator(model):
    rows = WINDOWS if model.filters_ else TABLE
    yield lambda: (model.predict(rows), model.unseen(rows))
    yield lambda: (model.predict_proba if model.classifying else model.predict_interval)(rows)
    yield lambda: model.partial_fit(TABLE, LABELS if model.classifying else Y)
