"""An encoding as part of a model file's document, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sengi.checks import whole
from sengi.tables.columns.codes import MOST_LABELS, OWN_INPUTS, CategoryCode, Code, DateCode, NumberCode
from sengi.tables.columns.encoding import MAX_COLUMNS, Column, Encoding

_LONGEST_LIST = 1000  # of numbers in a stored code, which is far more than fitting makes
_LARGEST_EFFECT = 1e6  # in deviations of a target


def encoding_to_json(encoding: Encoding) -> list[Any]:
    """An entry for each column, without the fields that have their defaults."""
    return [
        {field: value for field, value in column._asdict().items() if value or field == "name"}
        | {"code": column.code and _code_to_json(column.code)}
        for column in encoding.columns
    ]


def encoding_from_json(data: list[Any]) -> Encoding:
    columns = [
        Column(
            str(entry["name"]),
            str(entry["kind"]),
            None if entry["code"] is None else _READERS[entry["kind"]](entry["code"]),
            str(entry.get("unit", "")),
            bool(entry.get("decimal_comma")),
            bool(entry.get("identifies")),
            tuple(finite_list(entry.get("marks_found", []))),
        )
        for entry in data
    ]
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise ValueError(f"it has {len(columns):,} columns")
    return Encoding(columns)


def _code_to_json(code: Code) -> dict[str, Any]:
    return code._asdict() | ({"days": code.days._asdict()} if isinstance(code, DateCode) else {})


def finite_list(values: Any, *, positive: bool = False, longest: int = _LONGEST_LIST) -> list[float]:
    array = np.array(values, float)
    are_right = np.isfinite(array) & (array > 0 if positive else True)
    if array.ndim != 1 or len(array) > longest or not are_right.all():
        raise ValueError("it holds a list of numbers that cannot be right")
    return array.tolist()


def _read_number(data: dict[str, Any]) -> NumberCode:
    knots = finite_list(data["knots"])
    finite_list([data["scale"], *np.diff(knots)], positive=True)
    centre, scale = finite_list([data["centre"], data["scale"]])
    return NumberCode(centre, scale, knots, bool(data["flags_missing"]), tuple(finite_list(data["marks"])))


def _read_category(data: dict[str, Any]) -> CategoryCode:
    labels = [None if label is None else str(label) for label in data["labels"]]
    shares = finite_list(data["shares"], positive=True, longest=MOST_LABELS)
    effects = [finite_list(effect, longest=MOST_LABELS) for effect in data["effects"]]
    if not labels or any(len(numbers) != len(labels) for numbers in (shares, *effects)):
        raise ValueError("a category should have labels, and a share and effects for each")
    if effects and np.abs(effects).max() > _LARGEST_EFFECT:
        raise ValueError("the effects of its labels cannot be right")
    own = whole("A category's inputs", data["own"], 1, OWN_INPUTS)
    return CategoryCode(labels, shares, effects or (), own)


_READERS: dict[str, Callable[[Any], Code]] = {
    "number": _read_number,
    "category": _read_category,
    "date": lambda data: DateCode(_read_number(data["days"]), finite_list(data["periods"], positive=True)),
}
