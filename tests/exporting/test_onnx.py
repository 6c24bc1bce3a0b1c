"""ONNX graphs pass the checker, and ONNX Runtime gives what Python gives."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import sengi as sg
from sengi.formula.graph import Formula, Node
from sengi.formula.primitives import PRIMITIVES
from sengi.model.activations import ACTIVATIONS
from sengi.model.topology import FEEDBACK, Layer, Tap, Topology

both_precisions = pytest.mark.parametrize("precision", ["float", "double"])
ODD = 'a "b" */ \\\n\udcff é'


@pytest.fixture
def exported(tmp_path):
    def session(model, precision=None, check=True):
        sg.export(model, tmp_path / "model.onnx", precision=precision, check=check)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        return onnxruntime.InferenceSession(tmp_path / "model.onnx")

    return session


def predict(session, x):
    dtype = np.float32 if session.get_inputs()[0].type == "tensor(float)" else float
    return session.run(None, {"x": np.asarray(x, dtype)})[0]


def lone_unit(formula):
    net = sg.MLP([1, 1], [sg.Activation("formula", formula)], dtype=float)
    net.params = [1, 0]
    return net


@both_precisions
@pytest.mark.parametrize("name", sorted({activation.name for activation in ACTIVATIONS.values()}))
def test_every_activation_with_any_batch(name, precision, exported, rng):
    net = sg.MLP([3, 5, 2], [name, name], seed=0).mutate(1, 0.1)
    session = exported(net, precision, check=False)
    for rows in (0, 1, 7):
        X = rng.normal(size=(rows, 3))
        assert_allclose(predict(session, X), net.predict(X), rtol=1e-5, atol=1e-6)


@both_precisions
@pytest.mark.parametrize("name", PRIMITIVES)
def test_every_primitive(name, precision, exported):
    arguments = (0, 1, 2)[: PRIMITIVES[name].arity]
    nodes = Node("constant", value=2.0), Node("constant", value=-3.0), Node(name, arguments)
    formula = Formula(1, nodes, (3,))
    sizes = np.float32([0, 1e-20, 1e-6, 0.009, 0.011, 0.3, 0.5, 1, 1.5, 2, 3.7, 6.5, 30, 1e4]).astype(float)
    x = np.concatenate([sizes, -sizes])[:, None]
    found = predict(exported(lone_unit(formula), precision, check=False), x)
    with np.errstate(over="ignore"):
        assert_allclose(found, formula(x).astype(found.dtype), rtol=2e-6 if precision == "float" else 1e-11)


def test_an_activation_that_ignores_its_input(exported):
    assert predict(exported(lone_unit(Formula.of(lambda x: 2.0, 1))), np.zeros((3, 1))).tolist() == [[2]] * 3


@both_precisions
@pytest.mark.parametrize("last", ["softmax", "logis"])
def test_huge_logits_give_finite_probabilities(last, precision, exported):
    net, X = sg.MLP([2, 2], [last]), np.array([[1e30, -1e30], [-1e4, 1e4]])
    net.weights[0] = np.eye(2)
    assert_allclose(predict(exported(net, precision), X), special.softmax(X, axis=1), atol=1e-30)


@pytest.mark.parametrize("seed", range(16))
def test_random_topologies(seed, exported):
    random = np.random.default_rng(seed)
    feedback, inputs, layers = seed % 2, seed % 3 + 1 - seed % 2, []

    def lags(source):
        drawn = random.permutation(5)[: random.integers(1, 4)] + (source == FEEDBACK)
        return (0,) if feedback and source > 0 else tuple(drawn.tolist())

    for index in range(random.integers(1, 4)):
        sources = [s for s in range(not inputs, index + 1) if s == index or random.random() < 0.5]
        taps = tuple(Tap(source, lags(source)) for source in sources + [FEEDBACK] * feedback)
        activation = sg.activation(str(random.choice(["tanh", "gelu", "softmax", "relu", "ident"])))
        layers.append(Layer(int(random.integers(1, 5)), activation, taps, bool(random.integers(2))))
    net = sg.Network(Topology(inputs, tuple(layers)), seed=seed).mutate(1, 0.3)
    exported(net, [None, "double"][seed // 8])


def test_each_row_of_a_batch_is_a_stream_that_zeros_reset(exported, rng):
    net = sg.NARX([2, 4, 1], ["tanh", "ident"], [0, 2], [1, 3], seed=0)
    sg.fit(net, rng.normal(3, 2, (50, 2)), rng.normal(5, 2, 50), epochs=2, seed=0)
    session, U = exported(net, "double"), rng.normal(3, 2, (20, 2, 2))
    state, outputs = np.zeros((2, session.get_inputs()[2].shape[1])), []
    for t, x in enumerate(U):
        state[1] *= t != 10
        y, state = session.run(["y", "next_state"], {"x": x, "measured": [[np.nan]] * 2, "state": state})
        outputs.append(y)
    assert_allclose(np.array(outputs)[:, 0], net.predict(U[:, 0]), rtol=1e-5)
    assert_allclose(np.array(outputs)[10:, 1], net.predict(U[10:, 1]), rtol=1e-5)


@pytest.mark.parametrize("precision", [None, "double"])
@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_estimators_with_their_encoding(kind, precision, exported, rng):
    size, days = rng.normal(size=200).astype(np.float32), rng.integers(18_000, 19_000, 200).astype(float)
    colour = rng.choice(["red", "green", "blue"], 200)
    y = np.column_stack([size + (colour == "red"), np.sin(days / 58)])
    size[::9] = days[::11] = np.nan
    table = pd.DataFrame({"size": size, "same": 1, "colour": colour, "day": pd.to_datetime(days, unit="D")})
    model = getattr(sg, kind)(effort=0.3, epochs=5, random_state=0)
    model.fit(table, y if kind == "Regressor" else np.digitize(y, [0, 1]))
    session = exported(model, precision)

    table.loc[:5, "colour"] = "unseen"
    labels = json.loads(session.get_modelmeta().custom_metadata_map["categories"])["colour"]
    places = [labels.index(label) if label in labels else -1 for label in table["colour"]]
    expected = model.predict(table) if kind == "Regressor" else np.hstack(model.predict_proba(table))
    assert_allclose(predict(session, np.column_stack([size, places, days])), expected, atol=1e-5)


def test_an_estimator_that_uses_no_column(exported):
    model = sg.Regressor(epochs=2, random_state=0).fit(np.ones((30, 1)), np.arange(30.0))
    assert_allclose(predict(exported(model), np.empty((3, 0)))[:, 0], model.predict(np.ones((3, 1))), 1e-5)


def test_every_node_has_a_name_of_its_own(tmp_path):
    sg.export(sg.NARX([1, 3, 1], ["tanh", "ident"], [0, 1], [1, 2], seed=0), tmp_path / "model.onnx")
    names = [node.name for node in onnx.load(tmp_path / "model.onnx").graph.node]
    assert len(set(names) - {""}) == len(names)


def test_odd_names_survive(exported):
    net = sg.MLP([2, 1], ["ident"], seed=0)
    net.input_names, net.output_names = (ODD, "y"), ("x",)
    metadata = exported(net).get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["inputs"]), json.loads(metadata["outputs"])) == ([ODD, "y"], ["x"])


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "sengi.exporting.onnx.graph", raising=False)
    with pytest.raises(sg.ExportError, match=r'pip install "sengi\[onnx\]"'):
        sg.export(sg.MLP([1, 1], ["ident"]), tmp_path / "model.onnx")


def test_nan_in_a_category_is_the_missing_label(tmp_path):
    X = np.array([["a"], ["b"], [None]] * 10, object)
    model = sg.Regressor(epochs=50, effort=0.1, random_state=0).fit(X, [1.0, 2.0, 9.0] * 10)
    sg.export(model, tmp_path / "m.onnx")
    (y,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": np.float32([[np.nan]])})
    np.testing.assert_allclose(y[0], model.predict(X[2:3]), rtol=1e-5)
