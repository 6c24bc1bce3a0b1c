"""A fitted estimator as the contents of a file, and back."""

import math
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sengi import checks
from sengi.checks import Array
from sengi.model.activations import Activation, as_activation
from sengi.model.topology import Tap, Topology
from sengi.network.builders import MLP
from sengi.network.contents import (
    checked,
    classes_from_json,
    classes_to_json,
    names_from_json,
    network_from_contents,
    network_to_contents,
    scale_from_array,
    table,
)
from sengi.storage.container import Contents
from sengi.tables.classifier import MAX_CLASSES, Classifier
from sengi.tables.columns.encoding import Encoding, finite_list
from sengi.tables.kinds import TableModel, has_names
from sengi.tables.line import Line
from sengi.tables.regressor import Regressor
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.streams import MOST_STAND_INS, Early, StreamState
from sengi.training.history import Epoch
from sengi.training.plan import TRAINERS

_KINDS: dict[str, type[TableModel]] = {"Regressor": Regressor, "Classifier": Classifier}


def estimator_to_contents(model: TableModel) -> Contents:
    check_is_fitted(model)
    arrays: dict[str, Array] = {}
    ensembles = [_ensemble_to_json(e, str(number), arrays) for number, e in enumerate(model.ensembles_)]
    if model.encoding_.relations is not None:
        arrays["relations"] = model.encoding_.relations
    seed, updates, early, _ = model._stream
    document: dict[str, Any] = {
        "kind": "Classifier" if model.classifying else "Regressor",
        "options": _options(model),
        "columns": model.encoding_.to_json(),
        "named": has_names(model),
        "target_names": model.target_names_,
        "seed": seed,
        "updates": updates,
        "early_rows": early.total if early and early.total < MOST_STAND_INS else 0,
        "ensembles": ensembles,
    }
    if isinstance(model, Classifier):
        document["classes"] = [classes_to_json(classes) for classes in model._classes]
    else:
        document["is_vector"], arrays["targets"] = model._is_vector, np.stack(model.target_scale_)
        document["target_marks"], document["line"] = model.target_marks_, None
        if line := model.line_:
            document["line"] = line.columns.tolist()
            arrays["line"] = np.column_stack([line.centres, line.slopes])
    return Contents({"estimator": document}, arrays)


def estimator_from_contents(contents: Contents) -> TableModel:
    document, arrays = contents.document["estimator"], contents.arrays
    model = checks.named("kind of model", document["kind"], _KINDS)()
    model.encoding_ = encoding = Encoding.from_json(document["columns"])
    if "relations" in arrays:
        relations, width = arrays["relations"].astype(np.float64), encoding.width(fine=False)
        if relations.shape != (width + 1, width) or not (abs(relations) < 1e100).all():
            raise ValueError("the relations between its columns cannot be right")
        model.encoding_ = encoding._replace(relations=relations)
    model.n_features_in_ = len(encoding.columns)
    if not all(column.kind.isprintable() for column in encoding.columns):
        raise ValueError("the kind of a column is not plain text")
    if checks.flag("named", document["named"]):
        model.feature_names_in_ = np.array([column.name for column in encoding.columns], object)
    seed, updates = (checks.whole(name, document[name], 0) for name in ("seed", "updates"))
    lost = checks.whole("early_rows", document["early_rows"], 0, MOST_STAND_INS)
    model._stream = StreamState(seed, updates, Early(None, lost) if lost else None)

    if isinstance(model, Classifier):
        classes = document["classes"]
        sizes = [checks.whole("The number of classes", len(c["values"]), 1, MAX_CLASSES) for c in classes]
        model._classes = [classes_from_json(*pair) for pair in zip(classes, sizes, strict=True)]
        outputs, targets = [max(size, 2) for size in sizes], len(sizes)
    else:
        targets = arrays["targets"].shape[1]
        model.target_scale_, outputs = scale_from_array(arrays["targets"], targets), [targets]
        model._is_vector = checks.flag("is_vector", document["is_vector"]) and targets == 1
        marks = zip(document["target_marks"], range(targets), strict=True)
        model.target_marks_ = [finite_list(own) for own, _ in marks]
        line = document["line"]
        model.line_ = None if line is None else _line(line, arrays["line"], encoding, targets)
    checks.whole("The number of targets", targets)
    model.target_names_ = names_from_json(document["target_names"], targets)
    stored = enumerate(zip(document["ensembles"], outputs, strict=True))
    model.ensembles_ = [_ensemble(data, arrays, str(n), encoding, size) for n, (data, size) in stored]

    layers = [layer for e in model.ensembles_ for network in e.networks for layer in network.topology.layers]
    if len({layer.activation for layer in layers}) > 2:  # each would be compiled
        raise ValueError("its networks should share one hidden activation and one for their outputs")
    _restore_options(model, document["options"], layers[0].activation)
    return model


def _restore_options(model: TableModel, data: dict[str, Any], activation: Activation) -> None:
    options = {name: data[name] for name in ("effort", "hidden", "epochs")}
    options["guess_missing"] = checks.flag("guess_missing", data["guess_missing"])
    if data["trainer"] is not None:
        name, settings = data["trainer"]
        options["trainer"] = type(checks.named("trainer", name, TRAINERS))(**settings)
    if data["random_state"] is not None:
        options["random_state"] = checks.whole("random_state", data["random_state"], 0, 2**32 - 1)
    if isinstance(model, Classifier):
        options["class_weight"] = _weights_from_json(data["class_weight"])
    model.set_params(**options, activation=data["activation"] or activation)._options()  # which checks them
    as_activation(model.activation)


def _line(columns: Any, array: Array, encoding: Encoding, targets: int) -> Line:
    places = [checks.whole("A column of its line", place, 0, len(encoding.used) - 1) for place in columns]
    kinds = {encoding.used[place].kind for place in places}
    if not places or len(set(places)) < len(places) or "category" in kinds:
        raise ValueError("its line should run through columns of numbers or dates")
    array = checked(array, (len(places), 1 + targets)).astype(np.float64)
    return Line(np.array(places), array[:, 0], array[:, 1:])


def _ensemble_to_json(ensemble: Ensemble, number: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """The part of the document for an ensemble. Its arrays are added to `arrays`."""
    parts = [network_to_contents(member) for member in ensemble.members]
    arrays[f"{number}.errors"] = ensemble.errors
    arrays |= {f"{number}.{i}.params": part.arrays["network.params"] for i, part in enumerate(parts)}
    return {
        "members": [part.document for part in parts],
        "curve": ensemble.curve,
        "fallback": ensemble.fallback and _ensemble_to_json(ensemble.fallback, f"{number}.fallback", arrays),
    }


def _ensemble(
    data: dict[str, Any], arrays: dict[str, Any], number: str, encoding: Encoding, outputs: int
) -> Ensemble:
    members = [
        network_from_contents(Contents(document, {"network.params": arrays[f"{number}.{i}.params"]}), MLP)
        for i, document in enumerate(data["members"])
    ]
    widths = (encoding.width(fine=False), encoding.width(fine=True))
    if not members or not all(_is_member(m.topology, widths, outputs) for m in members):
        raise ValueError("its networks do not fit its columns")
    errors = table(arrays[f"{number}.errors"], outputs)
    fallback = None
    if data["fallback"] is not None:
        if data["fallback"]["fallback"] is not None or encoding.identifier_input is None:
            raise ValueError("only an identifier has a fallback")
        fallback = _ensemble(data["fallback"], arrays, f"{number}.fallback", encoding, outputs)
    return Ensemble([*members], errors, [_epoch(*row) for row in data["curve"]], fallback)


def _is_member(topology: Topology, widths: tuple[int, int], outputs: int) -> bool:
    is_chain = all(layer.taps == (Tap(index),) for index, layer in enumerate(topology.layers))
    return is_chain and topology.inputs in widths and topology.outputs == outputs


def _epoch(number: Any, loss: Any, held_out: Any, rate: Any) -> Epoch:
    loss, held_out = (checks.real("A loss", value, -math.inf) for value in (loss, held_out))
    rate = None if rate is None else checks.real("A learning rate", rate)
    return Epoch(checks.whole("An epoch", number), loss, held_out, rate)


def _options(model: TableModel) -> dict[str, Any]:
    """What `partial_fit` and a new `fit` go by. A trainer of the user's own is code, and is not kept."""
    effort, hidden, epochs, trainer, *_ = model._options()
    name = type(trainer).__name__.lower()
    options = {
        "effort": effort,
        "hidden": hidden,
        "epochs": epochs,
        "guess_missing": bool(model.guess_missing),
        "activation": model.activation if isinstance(model.activation, str) else None,
        "trainer": [name, vars(trainer)] if type(TRAINERS.get(name)) is type(trainer) and trainer else None,
        "random_state": int(model.random_state) if isinstance(model.random_state, int | np.integer) else None,
    }
    if model.classifying:
        options["class_weight"] = _weights_to_json(model.class_weight)
    return options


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
