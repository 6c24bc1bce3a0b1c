"""scikit-learn's perceptrons. Types are matched exactly, since a subclass may predict in another way."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sengi.errors import InputError
from sengi.network.builders import MLP
from sengi.network.scaling import Scale, Scaling


def from_sklearn(model: Any) -> MLP:
    steps = list(_steps(model))
    kinds = [type(step) for step in steps]
    if kinds[:-1] not in ([], [StandardScaler]) or kinds[-1:] not in ([MLPRegressor], [MLPClassifier]):
        raise InputError(
            f"Cannot convert {' → '.join(kind.__name__ for kind in kinds) or 'an empty pipeline'}. sengi takes "
            "an MLPRegressor or MLPClassifier, alone or behind one StandardScaler, and no subclass of them."
        )
    for step in steps:
        if not hasattr(step, "n_features_in_"):
            raise InputError(f"This {type(step).__name__} is not fitted. Call its fit method first.")
    network = _perceptron(steps[-1])
    if len(steps) == 2:
        network.scaling = Scaling(_scale(steps[0], network), Scale.neutral(network.topology.outputs))
    if hasattr(steps[0], "feature_names_in_"):
        network.input_names = tuple(map(str, steps[0].feature_names_in_))
    return network


def _steps(model: Any) -> Iterator[Any]:
    if type(model) is Pipeline:
        for _, step in model.steps:
            yield from _steps(step)
    elif model not in (None, "passthrough"):
        yield model


def _perceptron(mlp: Any) -> MLP:
    names = [mlp.activation] * (len(mlp.coefs_) - 1) + [mlp.out_activation_]
    network = MLP(
        [len(mlp.coefs_[0]), *map(len, mlp.intercepts_)],
        ["logis" if name == "logistic" else name for name in names],
        dtype=np.result_type(*mlp.coefs_),
    )
    network.weights, network.biases = mlp.coefs_, mlp.intercepts_
    network.origin = "learned"
    network.multi_label = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1
    if isinstance(mlp, MLPClassifier) and not network.multi_label:
        if len(mlp.classes_) < 2:
            raise InputError("Cannot convert an MLPClassifier that has seen only one class.")
        network.classes = np.array(mlp.classes_)
    return network


def _scale(scaler: Any, network: MLP) -> Scale:
    inputs = network.topology.inputs
    if scaler.n_features_in_ != inputs:
        raise InputError(
            f"The StandardScaler gives {scaler.n_features_in_} columns, but the network takes {inputs}."
        )
    return Scale(
        np.array(scaler.mean_, np.float64) if scaler.with_mean else np.zeros(inputs),
        np.array(scaler.scale_, np.float64) if scaler.with_std else np.ones(inputs),
    )
