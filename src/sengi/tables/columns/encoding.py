"""From a table's columns to a network's inputs: the code of each, and the inputs that they fill."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array, count, whole
from sengi.reading import cells
from sengi.reading.columns.marks import without_marks
from sengi.tables.columns.codes import MOST_LABELS, OWN_INPUTS, CategoryCode, DateCode, NumberCode
from sengi.tables.columns.whitening import infer_gaps

MAX_COLUMNS = 10_000
_CHUNK, _FEWEST_CHUNK_ROWS = 2**19, 1024  # encoded cells that stay in the cache; rows that repay a call
_LONGEST_LIST = 1000  # of numbers in a stored code, which is far more than fitting makes
_LARGEST_EFFECT = 1e6  # in deviations of a target

Code: TypeAlias = NumberCode | CategoryCode | DateCode


class Column(NamedTuple):
    """`kind` is "number", "category" or "date"; or, with no code, why it is left out."""

    name: str
    kind: str
    code: Code | None = None
    unit: str = ""  # that stood beside its numbers in a file
    decimal_comma: bool = False  # in that file, so that 1.234 had thousands
    identifies: bool = False  # whose each row is, so that rows which share it are held out together
    marks_found: tuple[float, ...] = ()  # those of its code's marks that training met

    def describe(self) -> str:
        match self.code:
            case None:
                return f"left out: {self.kind}"
            case CategoryCode(labels):
                rest = ", and rarer ones as their average" * (len(labels) >= OWN_INPUTS)
                kind, gaps = "identifier" if self.identifies else "category", None in labels
                return f"{kind}, {count(len(labels) - gaps, 'label')}{rest}{', some missing' * gaps}"
            case NumberCode() if self.marks_found:
                return f"number, with {' and '.join(f'{mark:g}' for mark in self.marks_found)} as missing"
            case NumberCode(flags_missing=True) | DateCode(days=NumberCode(flags_missing=True)):
                return f"{self.kind}, some missing"
        return self.kind

    def read(self, given: Any) -> Array:
        """The cells of a new table, as the kind that this column had in training."""
        if isinstance(self.code, NumberCode):
            return without_marks(cells.as_numbers(self.name, given), [*self.code.marks])
        return cells.as_dates(self.name, given) if self.kind == "date" else cells.as_text(given)

    def with_marks(self, marks: Sequence[float], *, found: bool = True) -> "Column":
        """The same column, in which these numbers too are missing."""
        if not isinstance(self.code, NumberCode):
            return self
        code = self.code._replace(marks=tuple(sorted({*self.code.marks, *marks})))
        met = {*self.marks_found, *(marks if found else ())}
        return self._replace(code=code, marks_found=tuple(sorted(met)))


class Encoding(NamedTuple):
    """The inputs are the plain features of every column that is used, then their fine ones.

    With `relations` between the plain ones, a gap in a column of numbers that had none is inferred from the rest.
    """

    columns: list[Column]
    relations: Array | None = None

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.code is not None]

    @property
    def number_codes(self) -> dict[int, NumberCode]:
        """That of each column of numbers or dates, by its place among the used ones."""
        return {
            place: code.days if isinstance(code, DateCode) else code
            for place, column in enumerate(self.used)
            if isinstance(code := column.code, NumberCode | DateCode)
        }

    @property
    def first_inputs(self) -> Array:
        """The place of each used column's first input."""
        return np.cumsum([0, *(column.code.widths[0] for column in self.columns if column.code)])[:-1]

    @property
    def identifier_input(self) -> int | None:
        """An input that is zero for a new identifier, and for no known one. None if no identifier is an input."""
        places = (n for n, c in enumerate(self.used) if c.identifies and isinstance(c.code, CategoryCode))
        return next((int(self.first_inputs[place]) for place in places), None)

    @property
    def effect_inputs(self) -> Array:
        """The places of the inputs that hold labels' effects."""
        are_labels = np.array([isinstance(column.code, CategoryCode) for column in self.used] or [False])
        plain = self.width(fine=False)
        return plain + np.flatnonzero(are_labels[self.groups()[plain:]])

    def strangers(self, table: Sequence[Array], rows: int) -> Array:
        """Whether each row has an identifier that has no input. `table` has the cells of the used columns."""
        for column, values in zip(self.used, table, strict=True):
            if column.identifies and isinstance(column.code, CategoryCode):
                return column.code.numbers(values) < 0
        return np.zeros(rows, bool)

    def anonymous(self, table: Sequence[Array]) -> list[Array]:
        """The same cells, with a new identifier in every row. No label is empty."""
        pairs = zip(self.used, table, strict=True)
        return [np.full(len(values), "", object) if column.identifies else values for column, values in pairs]

    def read(self, table: Sequence[Array]) -> list[Array]:
        """The cells of the columns that are used, given those of all, as `cells.plain` gives them."""
        return [
            values if column.kind == "category" and values.dtype == object else column.read(values)
            for column, values in zip(self.columns, table, strict=True)
            if column.code
        ]

    def is_inferred(self, code: Code | None) -> bool:
        return self.relations is not None and isinstance(code, NumberCode) and not code.flags_missing

    def width(self, *, fine: bool) -> int:
        """The number of inputs. A network needs one at least, even if it is always zero."""
        return max(1, sum(sum(column.code.widths[: 1 + fine]) for column in self.columns if column.code))

    def groups(self) -> Array:
        """For each input, the number of its column among those that are used."""
        widths = np.array([column.code.widths for column in self.columns if column.code] or [(1, 0)])
        return np.repeat(np.tile(np.arange(len(widths)), 2), widths.T.ravel())

    def encode(self, table: Sequence[Array], rows: int, *, fine: bool) -> Array:
        """The inputs, in float32, given the cells of the columns that are used."""
        out = np.zeros((rows, self.width(fine=fine)), np.float32)
        for chunk in self._chunks(rows):
            plain, detail = out[chunk], out[chunk, self.width(fine=False) :]
            for column, values in zip(self.used, table, strict=True):
                assert column.code is not None
                few, many = column.code.widths
                column.code.fill(values[chunk], plain[:, :few], detail[:, :many])
                plain, detail = plain[:, few:], detail[:, many:]
        if self.relations is not None:
            infer_gaps(out[:, : self.width(fine=False)], self._gaps(table, rows), self.relations)
        return out

    def _gaps(self, table: Sequence[Array], rows: int) -> Array:
        """For each plain input, the rows in which it is to be inferred."""
        gaps = np.zeros((rows, self.width(fine=False)), bool)
        for column, values, first in zip(self.used, table, self.first_inputs, strict=True):
            if self.is_inferred(column.code):
                gaps[:, first] = np.isnan(values)
        return gaps

    def in_chunks(self, table: Sequence[Array], rows: int, *, fine: bool) -> Iterator[tuple[slice, Array]]:
        """The inputs of a few rows at a time."""
        for chunk in self._chunks(rows):
            yield chunk, self.encode([values[chunk] for values in table], chunk.stop - chunk.start, fine=fine)

    def _chunks(self, rows: int) -> list[slice]:
        step = max(_FEWEST_CHUNK_ROWS, _CHUNK // self.width(fine=True))
        return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]

    def to_json(self) -> list[Any]:
        """An entry for each column, without the fields that have their defaults."""
        return [
            {field: value for field, value in column._asdict().items() if value or field == "name"}
            | {"code": column.code and _code_to_json(column.code)}
            for column in self.columns
        ]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Encoding":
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
        return cls(columns)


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
