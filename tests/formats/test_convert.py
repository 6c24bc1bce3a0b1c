"""`convert`, against scikit-learn and PyTorch themselves."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import sengi as sg
from sengi.formats.from_torch import FORMULAS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal([5, 0, -2], [3, 1, 2], (60, 3))
Y = X[:, :2] ** 2 / 10
BRIEF = {"hidden_layer_sizes": (5, 4), "max_iter": 5, "learning_rate_init": 0.05, "random_state": 0}


def refused(model, reason):
    with pytest.raises(sg.InputError, match=reason):
        sg.convert(model)


def test_neither_library_is_imported_for_something_else():
    code = (
        "import sys, sengi\n"
        "try: sengi.convert('net.pt')\n"
        "except sengi.InputError as error: print(error, {'torch', 'sklearn'} & set(sys.modules))"
    )
    assert "use sg.load. set()" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_regressors(activation, dtype):
    rows = X.astype(dtype)
    model = MLPRegressor(activation=activation, **BRIEF).fit(rows, Y.astype(dtype))
    net = sg.convert(model)
    assert net.dtype == dtype
    assert_allclose(net.predict(rows), model.predict(rows), atol=500 * np.finfo(dtype).eps)


@pytest.mark.skipif("loss" not in MLPRegressor().get_params(), reason="needs scikit-learn 1.7")
def test_poisson_without_a_hidden_layer():
    model = MLPRegressor(loss="poisson", **BRIEF | {"hidden_layer_sizes": ()}).fit(X, Y[:, 0])
    assert_allclose(sg.convert(model).predict(X)[:, 0], model.predict(X), rtol=1e-12)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [7, 3, 5], ["c", "a", "b"]], ids=str)
def test_classifiers_keep_classes_and_names_in_a_file(labels, tmp_path):
    table, y = (
        pd.DataFrame(X, columns=["p", "q", "r"]),
        np.array(labels)[X[:, 0].argsort().argsort() * len(labels) // 60],
    )
    model = make_pipeline(StandardScaler(), MLPClassifier(**BRIEF)).fit(table, y)
    sg.save(sg.convert(model), tmp_path / "net.sengi")
    net = sg.load(tmp_path / "net.sengi")
    assert_allclose(net.predict(table), model.predict_proba(table)[:, len(labels) == 2 :], atol=1e-12)
    assert_array_equal(net.classify(table[["r", "p", "q"]]), model.predict(table), strict=True)


@pytest.mark.parametrize("labels", [2, 3])
def test_multilabel(labels):
    model = MLPClassifier(**BRIEF).fit(X, X[:, :labels] > 0)
    net = sg.convert(model)
    assert net.classify(X).tolist() == model.predict(X).tolist()
    assert_allclose(net.predict(X), model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("with_std", [False, True])
@pytest.mark.parametrize("with_mean", [False, True])
def test_scalers(with_mean, with_std):
    scaler, rows = StandardScaler(with_mean=with_mean, with_std=with_std), np.c_[X, np.ones(60)]
    model = make_pipeline(make_pipeline(scaler), "passthrough", MLPRegressor(**BRIEF)).fit(rows, Y)
    assert_allclose(sg.convert(model).predict(rows + 1), model.predict(rows + 1), atol=1e-12)


def test_fit_adds_no_scaling_and_leaves_the_original():
    model = MLPRegressor(**BRIEF).fit(X, Y)
    net, before = sg.convert(model), model.predict(X)
    sg.fit(net, X, Y, epochs=1)
    assert net.scaling is None
    assert_array_equal(model.predict(X), before)


def test_scikit_learn_refusals():
    class Clipped(MLPRegressor):
        pass

    refused(Ridge(), "Cannot convert Ridge")
    refused(Clipped(), "Cannot convert Clipped")
    refused(MLPRegressor(), "MLPRegressor is not fitted")
    refused(make_pipeline(MinMaxScaler(), MLPRegressor()), "MinMaxScaler → MLPRegressor")
    refused(make_pipeline(StandardScaler().fit(Y), MLPRegressor(**BRIEF).fit(X, Y)), "gives 2 columns")
    refused(MLPClassifier(**BRIEF).fit(X, np.zeros(60)), "only one class")


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


@pytest.fixture
def nn(torch):
    return torch.nn


def agreeing(torch, model, rows=X):
    net = sg.convert(model)
    expected = model.eval()(torch.from_numpy(rows.astype(net.dtype))).numpy(force=True)
    tolerance = 100 * np.finfo(net.dtype).eps
    assert_allclose(net.predict(rows), expected, rtol=tolerance, atol=tolerance)
    return net


SETTINGS = {
    "CELU": (0.7,),
    "ELU": (1.5,),
    "GELU": ("tanh",),
    "Hardshrink": (1.5,),
    "Hardtanh": (-0.5, 2),
    "LeakyReLU": (0.3,),
    "PReLU": (1, -0.4),
    "RReLU": (0.1, 0.7),
    "Softplus": (2, 3),
    "Softshrink": (1.5,),
    "Threshold": (0.5, -2),
}
CASES = [*((name, ()) for name in FORMULAS if name != "Threshold"), *SETTINGS.items()]


@pytest.mark.parametrize(("name", "settings"), CASES, ids=str)
def test_every_activation(name, settings, torch, nn):
    """The formula is evaluated by NumPy here, which spares compiling a routine for each."""
    module, x = getattr(nn, name)(*settings).double().eval(), np.r_[-800, np.linspace(-30, 30, 241), 800]
    activation = sg.convert(nn.Sequential(nn.Linear(1, 1), module)).topology.layers[0].activation
    assert_allclose(activation(x), module(torch.from_numpy(x)).numpy(force=True), rtol=1e-12, atol=1e-14)


def test_a_nested_sequential(torch, nn, dtype):
    twice = nn.Linear(4, 4, bias=False)
    model = nn.Sequential(
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Sequential(nn.Linear(3, 4), nn.ReLU(inplace=True), nn.Dropout(0.25)),
        nn.Sequential(twice, nn.Identity(), nn.Sequential(twice, nn.Tanh(), nn.LeakyReLU(0.5))),
        nn.Linear(4, 2),
        nn.Softmax(dim=1),
    ).to(getattr(torch, dtype.name))
    net = agreeing(torch, model)
    assert (net.dtype, net.origin) == (dtype, "learned")
    assert [(layer.activation.name, layer.bias, layer.dropout) for layer in net.topology.layers] == [
        ("relu", True, 0.25),
        ("ident", False, 0),
        ("tanh_leakyrelu", False, 0),
        ("softmax", True, 0),
    ]


def test_a_lone_linear_layer(torch, nn):
    agreeing(torch, nn.Linear(3, 2))


def test_modules_that_are_refused(nn):
    for modules, reason in [
        ([nn.Sequential(nn.ReLU(), nn.BatchNorm1d(2))], r"model\[1\]\[1\] \(BatchNorm1d\)"),
        ([nn.LogSoftmax(1)], "Use Softmax"),
        ([nn.Softmax(0)], "dim=0"),
        ([nn.ReLU(), nn.Softmax(1)], "only activation"),
        ([nn.Softmax(1), nn.ReLU()], "only activation"),
        ([nn.PReLU(2)], "a slope for each unit"),
        ([nn.Flatten(0)], "each sample"),
        ([nn.Linear(5, 1)], "takes 5 inputs"),
        ([nn.Linear(2, 1).half()], "float16"),
        ([nn.Linear(2, 1, device="meta")], "no weights"),
        ([nn.utils.parametrizations.weight_norm(nn.Linear(2, 1))], "ParametrizedLinear"),
        ([type("ReLU", (nn.ReLU,), {})()], "no subclass"),
    ]:
        refused(nn.Sequential(nn.Linear(3, 2), *modules), reason)
    refused(nn.Sequential(nn.Tanh(), nn.Linear(3, 2)), "after a Linear")
    refused(nn.Sequential(), "no Linear")
    refused(type("Residual", (nn.Sequential,), {})(nn.Linear(2, 2)), "Residual")


def test_hooks_are_refused(nn):
    model = nn.Sequential(nn.Linear(3, 2))
    for register in (
        model.register_forward_hook,
        model[0].register_forward_pre_hook,
        nn.modules.module.register_module_forward_hook,
    ):
        with register(lambda *_: None):
            refused(model, "hook")
    model[0].forward = abs
    refused(model, "replaced forward")
