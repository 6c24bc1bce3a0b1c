"""`convert`: other libraries' perceptrons as sengi's."""

import sys
from typing import Any

from sengi import checks
from sengi.errors import InputError
from sengi.formats.from_torch import from_torch
from sengi.network.builders import MLP


def convert(model: Any) -> MLP:
    """An independent `MLP` that computes what `model` does. What it cannot represent is refused by name.

    `model` is a fitted scikit-learn `MLPRegressor` or `MLPClassifier`, alone or in a pipeline behind a
    `StandardScaler`, or a PyTorch `Sequential` of linear layers and activations. `predict` gives a
    classifier's probabilities and `classify` its labels, or a multilabel one's 0 or 1 for each.
    `fit` goes on from the imported weights.
    """
    # Whoever holds a library's model has imported that library already.
    torch, sklearn = sys.modules.get("torch"), sys.modules.get("sklearn.base")
    if torch and isinstance(model, torch.nn.Module):
        return from_torch(model, torch)
    if sklearn and isinstance(model, sklearn.BaseEstimator):
        from sengi.formats.from_sklearn import from_sklearn

        return from_sklearn(model)
    raise InputError(
        "convert takes a scikit-learn MLPRegressor, MLPClassifier or Pipeline, or a PyTorch Sequential, "
        f"but got {checks.brief(model)}. To read a file, use sg.load."
    )
