"""An estimator's options as part of a model file, and back."""

from typing import Any

import numpy as np

from sengi import checks
from sengi.model.activations import Activation
from sengi.tables.classifier import Classifier
from sengi.tables.kinds import TableModel
from sengi.training.plan import TRAINERS


def options_to_json(model: TableModel) -> dict[str, Any]:
    """What `partial_fit` and a new `fit` go by. A trainer of the user's own is code, and is not kept."""
    effort, hidden, epochs, trainer, *_ = model._options()
    name = type(trainer).__name__.lower()
    options = {
        "effort": effort,
        "max_bytes": None if model.max_bytes is None else int(model.max_bytes),
        "hidden": hidden,
        "epochs": epochs,
        "guess_missing": bool(model.guess_missing),
        "activation": model.activation if isinstance(model.activation, str | None) else True,
        "trainer": [name, vars(trainer)] if type(TRAINERS.get(name)) is type(trainer) and trainer else None,
        "random_state": int(model.random_state) if isinstance(model.random_state, int | np.integer) else None,
    }
    if model.classifying:
        options["class_weight"] = _weights_to_json(model.class_weight)
    else:
        options["nonnegative"] = None if model.nonnegative is None else bool(model.nonnegative)
    return options


def restore_options(model: TableModel, data: dict[str, Any], activation: Activation) -> None:
    options = {name: data[name] for name in ("effort", "hidden", "epochs")}
    options["max_bytes"] = data["max_bytes"]
    options["guess_missing"] = checks.flag("guess_missing", data["guess_missing"])
    if data["trainer"] is not None:
        name, settings = data["trainer"]
        options["trainer"] = type(checks.named("trainer", name, TRAINERS))(**settings)
    if data["random_state"] is not None:
        options["random_state"] = checks.whole("random_state", data["random_state"], 0, 2**32 - 1)
    if isinstance(model, Classifier):
        options["class_weight"] = _weights_from_json(data["class_weight"])
    elif data["nonnegative"] is not None:
        options["nonnegative"] = checks.flag("nonnegative", data["nonnegative"])
    options["activation"] = activation if data["activation"] is True else data["activation"]
    model.set_params(**options)._options()  # which checks them


def _weights_to_json(weights: Any) -> Any:
    if isinstance(weights, dict):
        labels = [np.asarray(label).item() for label in weights]
        return {"labels": labels, "weights": [*map(float, weights.values())]}
    return [*map(_weights_to_json, weights)] if isinstance(weights, list) else weights


def _weights_from_json(data: Any) -> Any:
    if isinstance(data, dict):
        weights = [checks.real("A class's weight", weight) for weight in data["weights"]]
        return dict(zip(data["labels"], weights, strict=True))
    if isinstance(data, list):
        return [*map(_weights_from_json, data)]
    if data not in (None, "balanced"):
        raise ValueError(f"class_weight is {checks.brief(data)}")
    return data
