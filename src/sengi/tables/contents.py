"""A fitted estimator as the contents of a file, and back."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sengi import checks
from sengi.checks import Array
from sengi.network.contents import (
    checked,
    classes_from_json,
    classes_to_json,
    names_from_json,
    scale_from_array,
)
from sengi.storage.container import Contents
from sengi.tables.bounds.domain import Domain
from sengi.tables.classifier import MAX_CLASSES, Classifier
from sengi.tables.columns.contents import encoding_from_json, encoding_to_json, finite_list
from sengi.tables.columns.encoding import Encoding
from sengi.tables.kinds import TableModel, has_names
from sengi.tables.line import Line
from sengi.tables.regressor import Regressor
from sengi.tables.search.contents import ensemble_from_json, ensemble_to_json
from sengi.tables.stored_options import options_to_json, restore_options
from sengi.tables.streams import MOST_STAND_INS, Early, StreamState
from sengi.tables.windows.contents import filters_from_json, filters_to_json

_KINDS: dict[str, type[TableModel]] = {"Regressor": Regressor, "Classifier": Classifier}
_MOST_ACTIVATIONS = 3  # two for hidden layers, and that of the outputs


def estimator_to_contents(model: TableModel) -> Contents:
    check_is_fitted(model)
    arrays: dict[str, Array] = {}
    ensembles = [ensemble_to_json(e, str(number), arrays) for number, e in enumerate(model.ensembles_)]
    if model.encoding_.relations is not None:
        arrays["relations"] = model.encoding_.relations
    if domain := model.domain_:
        arrays["domain"] = np.column_stack([domain.middles, domain.reaches, domain.basis])
        arrays["domain.centres"] = domain.centres
    seed, updates, early, _ = model._stream
    document: dict[str, Any] = {
        "kind": "Classifier" if model.classifying else "Regressor",
        "options": options_to_json(model),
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
    model.ensembles_ = [
        ensemble_from_json(data, arrays, str(n), encoding, widths, size) for n, (data, size) in stored
    ]

    ensembles = [*model.ensembles_, *(e.fallback for e in model.ensembles_ if e.fallback)]
    if any((ensemble.noise is None) != model.classifying for ensemble in ensembles):
        raise ValueError("a regressor has noise, and a classifier has none")
    networks = [network for e in ensembles for network in (*e.members, *(e.noise.members if e.noise else ()))]
    layers = [layer for network in networks for layer in network.topology.layers]
    if len({layer.activation for layer in layers}) > _MOST_ACTIVATIONS:  # each would be compiled
        raise ValueError("its networks have too many different activations")
    restore_options(model, document["options"], layers[0].activation)
    return model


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
