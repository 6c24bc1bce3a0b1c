"""Training as plain NumPy, to hold the compiled rules against. It knows smooth activations only."""

import numpy as np

import sengi as sg
from sengi.training.plan import TRAINERS

FIRST_ORDER = [name for name, trainer in TRAINERS.items() if not trainer.second_order]
SECOND_ORDER = [name for name in TRAINERS if name not in FIRST_ORDER]
FUNCTIONS = {"tanh": np.tanh, "ident": lambda x: x, "logis": lambda x: 1 / (1 + np.exp(-x))}


def mlp(outputs=2, last="ident", dtype=np.float64, **options):
    return sg.MLP([3, 5, outputs], ["tanh", last], dtype=dtype, seed=0, **options)


def tdmlp(outputs=2, last="ident", dtype=np.float64, **options):
    """Its warm-up is 3 rows."""
    return sg.TDMLP([3, 4, outputs], [2, 3], ["tanh", last], dtype=dtype, seed=0, **options)


def narx(outputs=2, last="ident", dtype=np.float64, **options):
    """Its warm-up is 3 rows."""
    return sg.NARX([3, 4, outputs], ["tanh", last], [0, 2], [1, 3], dtype=dtype, seed=0, **options)


def table(rows=40, seed=0):
    """Three inputs and two smooth targets."""
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    return X, np.column_stack([np.sin(X[:, 0]) + 0.5 * X[:, 1], np.tanh(X[:, 1] - X[:, 2])])


def outputs(net, params, X):
    """What an unscaled network with these parameters gives for the rows after its warm-up."""
    for index, layer in enumerate(net.topology.layers):
        matrix, delay = net.topology.matrix(params, index), len(layer.taps[0].lags)
        windows = np.hstack([X[delay - 1 - lag : len(X) - lag] for lag in range(delay)])
        X = FUNCTIONS[layer.activation.name](windows @ matrix[:-1] + matrix[-1])
    return X


def errors(net, params, X, Y):
    """Outputs less targets after the warm-up, and 0 for a missing target."""
    Y = Y[net.warmup :]
    return np.where(np.isnan(Y), 0, outputs(net, params, X) - Y)


def gradient(function, params):
    """By complex steps, which unlike finite differences are exact to rounding."""
    return np.array([function(params + 1e-30j * step).imag / 1e-30 for step in np.eye(len(params))])


def standing(net):
    """All that training can change in a network, in a form that `==` compares."""
    scaling = net.scaling and [np.stack(side).tolist() for side in net.scaling]
    classes = None if net.classes is None else net.classes.tolist()
    return net.params.tobytes(), scaling, classes, net.input_names, net.output_names, net.origin
