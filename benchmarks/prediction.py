"""Prediction by a network, beside ONNX Runtime called from Python, and of one row of a table, beside CatBoost.

ONNX Runtime gets the bare float32 layers. sengi is timed as built, and with the scaling that `fit` adds.
"""

import common  # isort: skip

from functools import partial
from unittest import mock

import numpy as np

import sengi as sg

SIZES = [8, 32, 32, 1]
ROWS = 100  # of a table, that are predicted one by one


def session_for(network, activation):
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, value = [], [], "x"
    for i, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        constants += [numpy_helper.from_array(weights, f"w{i}"), numpy_helper.from_array(bias, f"b{i}")]
        nodes.append(helper.make_node("Gemm", [value, f"w{i}", f"b{i}"], [value := f"sum{i}"]))
        if i < len(SIZES) - 2:
            nodes.append(helper.make_node(activation.title(), [value], [value := f"out{i}"]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])]
        for name, size in (("x", SIZES[0]), (value, SIZES[-1]))
    ]
    graph = helper.make_graph(nodes, "network", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = common.OPTIONS.cores
    return partial(onnxruntime.InferenceSession(model.SerializeToString(), options).run, [value])


def repeated(function, argument, times):
    def run():
        for _ in range(times):
            function(argument)

    return run


def compare(activation, scaled):
    X = np.random.default_rng(0).normal(size=(100_000, SIZES[0])).astype(np.float32)
    network = sg.MLP(SIZES, [activation, activation, "ident"], seed=0)
    peer = session_for(network, activation)
    np.testing.assert_allclose(network.predict(X), peer({"x": X})[0], atol=1e-5)
    if scaled:
        sg.fit(network, X[:1000], X[:1000, 0], epochs=1)
    for name, function, rows, times in (
        ("one row, `predict`", network.predict, X[:1], 5000),
        ("one row, `stream.step`", network.stream().step, X[0], 5000),
        ("100,000 rows", network.predict, X, 3),
    ):
        feed = {"x": np.atleast_2d(rows)}
        seconds = common.race(
            {"sengi": repeated(function, rows, times), "peer": repeated(peer, feed, times)}, 21
        )
        cells = (f"{1e6 * seconds[side] / times:,.1f}" for side in ("sengi", "peer"))
        common.row(
            f"{activation}{', scaled' * scaled}", name, *cells, f"{seconds['peer'] / seconds['sengi']:.1f}×"
        )


def prediction():
    common.header("8-32-32-1", "call", "sengi, µs", "ONNX Runtime, µs", "ratio")
    for activation, scaled in (("relu", False), ("relu", True), ("tanh", True)):
        compare(activation, scaled)


def tables():
    """Each as a frame and its target. CatBoost takes no gap among labels, so those are filled for both."""
    import pandas as pd

    for name, target in (("concrete", "strength"), ("power_plant", "power"), ("spambase", "spam")):
        yield name, pd.read_csv(common.data_file(f"{name}.csv")), target
    penguins = pd.read_csv(common.data_file("penguins.csv")).dropna(subset="body_mass_g")
    yield "penguins", penguins.fillna({"sex": "unknown"}), "body_mass_g"
    adult = pd.read_csv(common.data_file("adult_train.csv.gz"), header=None, skipinitialspace=True)
    yield "adult", adult.add_prefix("x"), "x0"
    X = np.random.default_rng(0).normal(size=(50_000, 20))
    yield "generated", pd.DataFrame(X).add_prefix("x").assign(y=np.sin(3 * X[:, :5]).sum(axis=1)), "y"


def one_by_one(predict, rows):
    return lambda: [predict(row) for row in rows]


def no_array(table):
    """Makes an estimator read each column alone."""


def compare_rows(name, X, y):
    """CatBoost's time is that of its quickest form: an array or a list, flat or not, unless both get a frame."""
    from catboost import CatBoostRegressor

    labels = [*X.select_dtypes(exclude="number")]
    peer = CatBoostRegressor(cat_features=labels, thread_count=1, verbose=0, allow_writing_files=False)
    peer = partial(peer.fit(X, y).predict, thread_count=1)
    model = sg.Regressor(random_state=0).fit(X, y)
    frames = [X.iloc[[row]] for row in np.random.default_rng(0).choice(len(X), ROWS)]
    arrays = [np.ascontiguousarray(frame.to_numpy()) for frame in frames]
    forms = {"frame": frames, "array": arrays, "list": [array.tolist() for array in arrays]}
    forms |= {f"flat {form}": [rows[0] for rows in forms[form]] for form in ("array", "list")}
    own = ("list", "frame") if labels else ("array", "frame")
    for form in own:
        alone = np.concatenate(one_by_one(model.predict, forms[form])())
        np.testing.assert_allclose(alone, model.predict(np.vstack(arrays)), rtol=1e-12)
    runs = {("sengi", form): one_by_one(model.predict, forms[form]) for form in own}
    by_column = mock.patch("sengi.tables.frames._as_array", no_array)
    runs |= {("by column", form): by_column(runs["sengi", form]) for form in own}
    seconds = common.race(runs | {form: one_by_one(peer, rows) for form, rows in forms.items()}, 9)
    weights = sum(member.params.size for member in model.ensembles_[0].members)
    for form in own:
        rivals = [rival for rival in forms if (rival == "frame") == (form == "frame")]
        ours, theirs = seconds["sengi", form], min(seconds[rival] for rival in rivals)
        cells = [f"{1e6 * each / ROWS:,.0f}" for each in (ours, theirs)]
        cells += [f"{each / ours:.1f}×" for each in (theirs, seconds["by column", form])]
        common.row(name, X.shape[1], len(labels), f"{weights:,}", form, *cells)


def one_row():
    common.header(
        "table", "columns", "of text", "parameters", "row", "sengi, µs", "CatBoost, µs", "ratio", "gain"
    )
    for name, frame, target in tables():
        compare_rows(name, frame.drop(columns=target), frame[target])


if __name__ == "__main__":
    common.run(prediction, one_row)
