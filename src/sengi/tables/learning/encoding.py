"""From a table's columns to a network's inputs: which are used, and by what code."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.labels import fold
from sengi.tables.learning.codes import MOST_CATEGORIES, CategoryCode, DateCode, NumberCode
from sengi.tables.learning.early import ENOUGH_ROWS
from sengi.tables.learning.whitening import infer_gaps

MAX_COLUMNS = 10_000
MAX_CELLS = 2_000_000_000  # rows × encoded inputs
_FINE_CELLS, _FINE_INPUTS = 100_000_000, 600  # what fine features may add up to
_CHUNK = 2**19  # encoded cells
_NAMED_AS_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|index|idx|no|nr|number|key|row|serial)\.?$|^unnamed|^__index_level_)|[a-z]I[Dd]$"
)
_NAMED_AS_MEASURE = re.compile(r"(?i)\w[\W_]+(index|number)$")  # Reynolds number, price index

Code: TypeAlias = NumberCode | CategoryCode | DateCode


class Column(NamedTuple):
    """`kind` is "number", "category" or "date"; or, with no code, why it is left out."""

    name: str
    kind: str
    code: Code | None = None
    unit: str = ""  # that stood beside its numbers in a file
    decimal_comma: bool = False  # in that file, so that 1.234 had thousands

    def describe(self) -> str:
        match self.code:
            case None:
                return f"left out: {self.kind}"
            case CategoryCode(labels):
                rest = ", and rarer ones as their average" * (len(labels) == MOST_CATEGORIES)
                return (
                    f"category, {count(len(labels) - (None in labels), 'label')}{rest}"
                    + ", some missing" * (None in labels)
                )
            case NumberCode(flags_missing=True) | DateCode(days=NumberCode(flags_missing=True)):
                return f"{self.kind}, some missing"
        return self.kind

    def read(self, given: Any) -> Array:
        """The cells of a new table, as the kind that this column had in training."""
        if self.kind == "category":
            return _folded(cells.as_text(given))
        return (cells.as_dates if self.kind == "date" else cells.as_numbers)(self.name, given)


class Encoding(NamedTuple):
    """The inputs are the plain features of every column that is used, then their fine ones.

    With `relations` between the plain ones, a gap in a column of numbers that had none is inferred from the rest.
    """

    columns: list[Column]
    relations: Array | None = None

    @classmethod
    def learn(cls, names: Sequence[str], table: Sequence[Array], *, keep_all: bool = False) -> "Encoding":
        """With `keep_all`, as when more rows are to come, no column of numbers is left out."""
        rows = len(table[0])
        bins = min(
            int(np.clip(math.sqrt(rows) / 2, 4, 32)),
            min(_FINE_INPUTS, _FINE_CELLS // rows) // len(table),
        )
        columns = [
            _column(name, values, bins, len(table), keep_all)
            for name, values in zip(names, table, strict=True)
        ]
        encoding = cls(columns)
        if rows * encoding.width(fine=True) > MAX_CELLS:
            raise InputError(
                f"{rows:,} rows of {encoding.width(fine=True):,} encoded inputs are over the limit of "
                f"{MAX_CELLS:,} numbers. Leave out columns with many categories, or use partial_fit."
            )
        return encoding

    def within(self, names: Sequence[str], units: Mapping[str, str], decimal_comma: bool) -> "Encoding":
        """The same inputs, from a table that has other columns between these."""
        known = {
            c.name: c._replace(unit=units.get(c.name, ""), decimal_comma=decimal_comma) for c in self.columns
        }
        return self._replace(columns=[known.get(name) or Column(name, "ignored") for name in names])

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.code is not None]

    def is_inferred(self, code: Code | None) -> bool:
        return self.relations is not None and isinstance(code, NumberCode) and not code.flags_missing

    def width(self, *, fine: bool) -> int:
        """A network needs one input at least, even if it is always zero."""
        return max(1, sum(sum(column.code.widths[: 1 + fine]) for column in self.columns if column.code))

    def groups(self) -> Array:
        """For each input, the number of its column among those that are used."""
        widths = np.array([column.code.widths for column in self.columns if column.code] or [(1, 0)])
        return np.repeat(np.tile(np.arange(len(widths)), 2), widths.T.ravel())

    def encode(self, table: Sequence[Array], rows: int, *, fine: bool) -> Array:
        """The inputs, in float32, given the cells of the columns that are used."""
        out = np.zeros((rows, self.width(fine=fine)), np.float32)
        for chunk in self.chunks(rows):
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
        gaps, place = np.zeros((rows, self.width(fine=False)), bool), 0
        for column, values in zip(self.used, table, strict=True):
            assert column.code is not None
            if self.is_inferred(column.code):
                gaps[:, place] = np.isnan(values)
            place += column.code.widths[0]
        return gaps

    def chunks(self, rows: int) -> list[slice]:
        step = max(1024, _CHUNK // self.width(fine=True))
        return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]

    def to_json(self) -> list[Any]:
        return [
            {"name": name, "kind": kind, "code": code and _code_to_json(code)}
            | ({"unit": unit} if unit else {})
            | ({"decimal_comma": True} if decimal_comma else {})
            for name, kind, code, unit, decimal_comma in self.columns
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
            )
            for entry in data
        ]
        if not 0 < len(columns) <= MAX_COLUMNS:
            raise ValueError(f"it has {len(columns):,} columns")
        return cls(columns)


def _folded(labels: Array) -> Array:
    return np.array([label and fold(label) for label in labels], object)


def _column(name: str, values: Array, bins: int, columns: int, keep_all: bool) -> Column:
    if values.dtype == object:
        values = _folded(values)
        counts = Counter(cell for cell in values.tolist() if cell is not None)
        if len(counts) + (counts.total() < len(values)) < 2:
            return Column(name, "constant")
        if _is_free_text(counts):
            return Column(name, "free text")
        if len(counts) > max(20, counts.total() / 2):
            return Column(name, "identifier")
        return Column(name, "category", CategoryCode.learn(values))

    known = values[values == values]
    if not len(known) and len(values) < ENOUGH_ROWS:  # too early to say that it is for numbers
        return Column(name, "constant")
    if not keep_all and (not len(known) or (len(known) == len(values) and known.min() == known.max())):
        return Column(name, "constant")
    if values.dtype.kind == "M":
        return Column(name, "date", DateCode.learn(values, bins))
    if not keep_all and _is_numbering(name, known, columns):
        return Column(name, "identifier")
    return Column(name, "number", NumberCode.learn(values, bins))


def _is_free_text(counts: Counter[str]) -> bool:
    """Sentences, of which many occur just once. Unlike a count of labels, that holds in any sample of the rows."""
    lone = [label for label, number in counts.items() if number == 1]
    is_wordy = sum(label.count(" ") for label in lone) > 3 * len(lone)
    return is_wordy and len(lone) >= max(3, len(counts) / 3, counts.total() / 20)


def _is_numbering(name: str, known: Array, columns: int) -> bool:
    """Distinct whole numbers that are named as identifiers, or that count the rows of a wide table."""
    if len(known) < 20 or columns == 1:
        return False
    counts_rows = columns > 4 and 0 <= known.min() <= 10 and known.max() < 1.5 * len(known)
    is_measure = _NAMED_AS_MEASURE.search(name) and np.ptp(known) > 1.5 * len(known)
    if not counts_rows and (is_measure or not _NAMED_AS_IDENTIFIER.search(name)):
        return False
    return bool((known == known.round()).all() and len(np.unique(known)) == len(known))


def _code_to_json(code: Code) -> dict[str, Any]:
    return code._asdict() | ({"days": code.days._asdict()} if isinstance(code, DateCode) else {})


def _finite(values: Any, *, positive: bool = False) -> list[float]:
    array = np.array(values, float)
    if (
        array.ndim != 1
        or len(array) > 1000
        or not (np.isfinite(array) & (array > 0 if positive else True)).all()
    ):
        raise ValueError("a column's code holds numbers that cannot be right")
    return array.tolist()


def _read_number(data: dict[str, Any]) -> NumberCode:
    knots = _finite(data["knots"])
    _finite([data["scale"], *np.diff(knots)], positive=True)
    centre, scale = _finite([data["centre"], data["scale"]])
    return NumberCode(centre, scale, knots, bool(data["flags_missing"]))


def _read_category(data: dict[str, Any]) -> CategoryCode:
    pairs = zip(data["labels"], _finite(data["shares"], positive=True), strict=True)
    labels, shares = zip(
        *((None if label is None else str(label), share) for label, share in pairs), strict=True
    )
    return CategoryCode(list(labels), list(shares))


_READERS: dict[str, Callable[[Any], Code]] = {
    "number": _read_number,
    "category": _read_category,
    "date": lambda data: DateCode(_read_number(data["days"]), _finite(data["periods"], positive=True)),
}
