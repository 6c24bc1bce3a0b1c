"""From a table's columns to a network's inputs: the code of each, and the inputs that they fill."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.reading import cells
from sengi.reading.columns.marks import without_marks
from sengi.tables.columns.blocks import Blocks
from sengi.tables.columns.codes import OWN_INPUTS, CategoryCode, Code, DateCode, NumberCode
from sengi.tables.columns.features import Features
from sengi.tables.columns.whitening import infer_gaps

MAX_COLUMNS = 10_000
_CHUNK, _FEWEST_CHUNK_ROWS = 2**19, 1024  # encoded cells that stay in the cache; rows that repay a call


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


class _EncodingFields(NamedTuple):
    columns: list[Column]
    relations: Array | None = None


class Encoding(_EncodingFields):
    """The inputs are the plain features of every column that is used, then their fine ones.

    With `relations` between the plain ones, a gap in a column of numbers that had none is inferred from the rest.
    """

    def __getstate__(self) -> None:
        """A pickle holds the fields alone, and nothing that was worked out from them."""

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.code is not None]

    @cached_property
    def places(self) -> Array:
        """Those of the used columns among all."""
        return np.flatnonzero([column.code is not None for column in self.columns])

    @cached_property
    def codes(self) -> list[Code]:
        return [column.code for column in self.columns if column.code]

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.codes)

    @property
    def number_codes(self) -> dict[int, NumberCode]:
        """That of each column of numbers or dates, by its place among the used ones."""
        return {
            place: code.days if isinstance(code, DateCode) else code
            for place, column in enumerate(self.used)
            if isinstance(code := column.code, NumberCode | DateCode)
        }

    @cached_property
    def first_inputs(self) -> Array:
        """The place of each used column's first input."""
        return np.cumsum([0, *(code.widths[0] for code in self.codes)])[:-1]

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
        return self._widths[fine]

    def groups(self) -> Array:
        """For each input, the number of its column among those that are used."""
        widths = np.array([code.widths for code in self.codes] or [(1, 0)])
        return np.repeat(np.tile(np.arange(len(widths)), 2), widths.T.ravel())

    def encode(self, table: Sequence[Array], rows: int, *, fine: bool) -> Array:
        """The inputs, in float32, given the cells of the columns that are used."""
        out = np.zeros((rows, self.width(fine=fine)), np.float32)
        for chunk, part in self._chunks(table, rows) if self.codes else ():
            (self._all_features if fine else self._plain_features).fill(part, out[chunk])
        if self.relations is not None and (missing := np.isnan([table[p] for p in self._inferred])).any():
            gaps = np.zeros((rows, self.width(fine=False)), bool)
            gaps[:, self.first_inputs[self._inferred]] = missing.T
            infer_gaps(out[:, : self.width(fine=False)], gaps, self.relations)
        return out

    def in_chunks(self, table: Sequence[Array], rows: int, *, fine: bool) -> Iterator[tuple[slice, Array]]:
        """The inputs of a few rows at a time."""
        for chunk, part in self._chunks(table, rows):
            yield chunk, self.encode(part, chunk.stop - chunk.start, fine=fine)

    def _chunks(self, table: Sequence[Array], rows: int) -> Iterable[tuple[slice, Sequence[Array]]]:
        if 0 < rows <= _FEWEST_CHUNK_ROWS:
            return [(slice(0, rows), table)]
        step = max(_FEWEST_CHUNK_ROWS, _CHUNK // self.width(fine=True))
        chunks = (slice(start, min(start + step, rows)) for start in range(0, rows, step))
        return ((chunk, [values[chunk] for values in table]) for chunk in chunks)

    @cached_property
    def _widths(self) -> list[int]:
        return [max(1, sum(sum(code.widths[:kinds]) for code in self.codes)) for kinds in (1, 2)]

    @cached_property
    def _inferred(self) -> list[int]:
        return [place for place, code in enumerate(self.codes) if self.is_inferred(code)]

    @cached_property
    def _plain_features(self) -> Features:
        return Features(self.codes, fine=False)

    @cached_property
    def _all_features(self) -> Features:
        return Features(self.codes, fine=True)
