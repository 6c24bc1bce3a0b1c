"""A fitted estimator as the contents of a file, and back."""

import math
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sengi import checks
from sengi.checks import Array
from sengi.model.activations import Activation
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
from sengi.network.network import Network
from sengi.storage.container import Contents
from sengi.tables.bounds.domain import Domain
from sengi.tables.bounds.noise import Law, Noise
from sengi.tables.classifier import MAX_CLASSES, Classifier
from sengi.tables.columns.contents import encoding_from_json, encoding_to_json, finite_list
from sengi.tables.columns.encoding import Encoding
from sengi.tables.kinds import TableModel, has_names
from sengi.tables.line import Line
from sengi.tables.regressor import Regressor
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.streams import MOST_STAND_INS, Early, StreamState
from sengi.tables.windows.contents import filters_from_json, filters_to_json
from sengi.training.history import Epoch
from sengi.training.plan import TRAINERS

_KINDS: dict[str, type[TableModel]] = {"Regressor": Regressor, "Classifier": Classifier}
_MOST_ACTIVATIONS = 3  # two for hidden layers, and that of the outputs


def estimator_to_contents(model: TableModel) -> Contents:
    check_is_fitted(model)
    arrays: dict[str, Array] = {}
    ensembles = [_ensemble_to_json(e, str(number), arrays) for number, e in enumerate(model.ensembles_)]
    if model.encoding_.relations is not None:
        arrays["relations"] = model.encoding_.relations
    if domain := model.domain_:
        arrays["domain"] = np.column_stack([domain.middles, domain.reaches, domain.basis])
        arrays["domain.centres"] = domain.centres
    seed, updates, early, _ = model._stream
    document: dict[str, Any] = {
        "kind": "Classifier" if model.classifying else "Regressor",
        "options": _options(model),
        "columns": encoding_to_json(model.encoding_),
        "named": has_names(model),
        "target_names": model.target_names_,
        "seed": seed,
        "updates": updates,
        "early_rows": early.total if early and early.total < MOST_STAND_INS else 0,
        "ensembles": ensembles,
    }
    if model.filters_:
        document["filters"] = filters_to_json(model.filters_, arrays)
    if isinstance(model, Classifier):
        document["classes"] = [classes_to_json(classes) for classes in model._classes]
    else:
        document["is_vector"], arrays["targets"] = model._is_vector, np.stack(model.target_scale_)
        document["target_marks"], document["line"] = model.target_marks_, None
        document["nonnegative"] = model.nonnegative_.tolist()
        if line := model.line_:
            document["line"] = line.columns.tolist()
            arrays["line"] = np.column_stack([line.centres, line.slopes])
    return Contents({"estimator": document}, arrays)


def estimator_from_contents(contents: Contents) -> TableModel:
    document, arrays = contents.document["estimator"], contents.arrays
    model = checks.named("kind of model", document["kind"], _KINDS)()
    model.encoding_ = encoding = encoding_from_json(document["columns"])
    if "relations" in arrays:
        relations, width = arrays["relations"].astype(np.float64), encoding.width(fine=False)
        if relations.shape != (width + 1, width) or not (abs(relations) < 1e100).all():
            raise ValueError("the relations between its columns cannot be right")
        model.encoding_ = encoding._replace(relations=relations)
    model.domain_ = (
        _domain(arrays["domain"], arrays["domain.centres"], encoding) if "domain" in arrays else None
    )
    model.n_features_in_, model.full_ = len(encoding.columns), None
    model.filters_, widths = None, (encoding.width(fine=False), encoding.width(fine=True))
    if "filters" in document:
        model.filters_ = filters_from_json(document["filters"], arrays, len(encoding.used))
        widths = model.filters_.width, model.filters_.width
        is_plain = {column.kind for column in encoding.used} == {"number"} and encoding.relations is None
        if not is_plain or not model.domain_ or document.get("line") is not None:
            raise ValueError("its channels should be plain numbers")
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
        floors = zip(document["nonnegative"], range(targets), strict=True)
        model.nonnegative_ = np.array([checks.flag("nonnegative", own) for own, _ in floors])
        line = document["line"]
        model.line_ = None if line is None else _line(line, arrays["line"], encoding, targets)
    checks.whole("The number of targets", targets)
    model.target_names_ = names_from_json(document["target_names"], targets)
    stored = enumerate(zip(document["ensembles"], outputs, strict=True))
    model.ensembles_ = [_ensemble(data, arrays, str(n), encoding, widths, size) for n, (data, size) in stored]

    ensembles = [*model.ensembles_, *(e.fallback for e in model.ensembles_ if e.fallback)]
    if any((ensemble.noise is None) != model.classifying for ensemble in ensembles):
        raise ValueError("a regressor has noise, and a classifier has none")
    networks = [network for e in ensembles for network in (*e.members, *(e.noise.members if e.noise else ()))]
    layers = [layer for network in networks for layer in network.topology.layers]
    if len({layer.activation for layer in layers}) > _MOST_ACTIVATIONS:  # each would be compiled
        raise ValueError("its networks have too many different activations")
    _restore_options(model, document["options"], layers[0].activation)
    return model


def _restore_options(model: TableModel, data: dict[str, Any], activation: Activation) -> None:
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


def _line(columns: Any, array: Array, encoding: Encoding, targets: int) -> Line:
    places = [checks.whole("A column of its line", place, 0, len(encoding.used) - 1) for place in columns]
    kinds = {encoding.used[place].kind for place in places}
    if not places or len(set(places)) < len(places) or "category" in kinds:
        raise ValueError("its line should run through columns of numbers or dates")
    array = checked(array, (len(places), 1 + targets)).astype(np.float64)
    return Line(np.array(places), array[:, 0], array[:, 1:])


def _domain(columns: Array, centres: Array, encoding: Encoding) -> Domain:
    clusters, directions = (checks.whole("A size of its domain", size, 1, 100) for size in centres.shape)
    columns = checked(columns, (len(encoding.number_codes), 2 + directions)).astype(np.float64)
    if not (columns[:, 1] > 0).all():
        raise ValueError("the range of a column cannot be right")
    return Domain(columns[:, 0], columns[:, 1], columns[:, 2:], checked(centres, (clusters, directions)))


def _ensemble_to_json(ensemble: Ensemble, number: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """The part of the document for an ensemble. Its arrays are added to `arrays`."""
    if noise := ensemble.noise:
        arrays[f"{number}.errors"], arrays[f"{number}.zeros"] = (
            noise.errors,
            noise.are_zero.astype(np.float32),
        )
        arrays[f"{number}.law"] = np.stack(noise.law)
    return {
        "members": _members_to_json(ensemble.members, number, arrays),
        "noise": noise and _members_to_json(noise.members, f"{number}.noise", arrays),
        "curve": ensemble.curve,
        "fallback": ensemble.fallback and _ensemble_to_json(ensemble.fallback, f"{number}.fallback", arrays),
    }


def _members_to_json(members: list[Network], name: str, arrays: dict[str, Array]) -> list[Any]:
    parts = [network_to_contents(member) for member in members]
    arrays |= {f"{name}.{i}.params": part.arrays["network.params"] for i, part in enumerate(parts)}
    return [part.document for part in parts]


def _ensemble(
    data: dict[str, Any],
    arrays: dict[str, Any],
    number: str,
    encoding: Encoding,
    widths: tuple[int, int],
    outputs: int,
) -> Ensemble:
    noise, fallback = None, None
    if not (members := _members(data["members"], arrays, number, widths, outputs)):
        raise ValueError("an ensemble has no networks")
    if data["noise"] is not None:
        noise = _noise(
            _members(data["noise"], arrays, f"{number}.noise", widths, outputs), arrays, number, outputs
        )
    if data["fallback"] is not None:
        if data["fallback"]["fallback"] is not None or encoding.identifier_input is None:
            raise ValueError("only an identifier has a fallback")
        fallback = _ensemble(data["fallback"], arrays, f"{number}.fallback", encoding, widths, outputs)
    return Ensemble(members, [_epoch(*row) for row in data["curve"]], noise, fallback)


def _members(
    documents: list[Any], arrays: dict[str, Any], name: str, widths: tuple[int, ...], outputs: int
) -> list[Network]:
    members: list[Network] = [
        network_from_contents(Contents(document, {"network.params": arrays[f"{name}.{i}.params"]}), MLP)
        for i, document in enumerate(documents)
    ]
    if not all(_is_member(member.topology, widths, outputs) for member in members):
        raise ValueError("its networks do not fit its columns")
    return members


def _noise(members: list[Network], arrays: dict[str, Any], number: str, outputs: int) -> Noise:
    errors = table(arrays[f"{number}.errors"], outputs)
    law = Law(*checked(arrays[f"{number}.law"], (len(Law._fields), outputs)).astype(np.float64))
    if not ((law.base > 0) & (law.slope >= 0)).all():
        raise ValueError("the law of its errors cannot be right")
    return Noise(law, members, errors, checked(arrays[f"{number}.zeros"], errors.shape) != 0)


def _is_member(topology: Topology, widths: tuple[int, ...], outputs: int) -> bool:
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
