"""The values in the columns of one file, with what the whole file settles: its decimal mark and missing marks."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sengi.checks import Array, brief, count
from sengi.reading.cells import cells_of, read_typed
from sengi.reading.columns.kinds import CellRules, Reading, read_cells
from sengi.reading.columns.marks import find_marks, without_marks
from sengi.reading.columns.numerals import parse_numbers
from sengi.reading.columns.units import bare_unit
from sengi.reading.dialect import Dialect
from sengi.reading.files.grid import Grid
from sengi.reading.files.text_columns import distinct_cells, proven_marks, read_plain


class ColumnReader:
    """Reads the columns at these `positions` of a grid, and keeps their `units` and their missing `marks`."""

    def __init__(self, grid: Grid, dialect: Dialect, positions: Mapping[str, int]) -> None:
        self._grid, self._dialect, self._positions = grid, dialect, positions
        units = zip(grid.header, map(bare_unit, grid.units), strict=False)
        self.units = {name: unit for name, unit in units if name and unit}
        self.marks: dict[str, list[float]] = {}
        self.assumes_point = grid.sheet.separator != ";"
        given, _ = parse_numbers(dialect.missing, dialect.decimal, lambda *_: ".")
        self._given_marks: list[float] = given[~np.isnan(given)].tolist()

    def texts(self, name: str) -> pl.Series:
        texts, missing = self._grid.column(self._positions[name]), self._dialect.missing
        return texts.set(texts.is_in(missing), "") if missing else texts

    def read(self, name: str, kind: str | None, **known: Any) -> tuple[pl.Series, list[str]]:
        """A column as this `kind`, or as the one that it is, and what to tell the user about it."""
        rules = CellRules(name, self._dialect.decimal, self._usual_mark, self._dialect.day_first, **known)
        (values, unit, found), codes = self._reading(rules, kind)
        if values.dtype == object:
            return pl.Series(values.tolist(), dtype=pl.String).gather(codes), []
        values, notes = values if codes is None else values[codes], list(found)
        if values.dtype.kind == "M":
            return pl.Series(values), notes
        if unit:
            self.units[name] = unit
            notes.append(f"Read {brief(name)} as numbers, without their {brief(unit)}.")
        values, marked = self._unmarked(name, values)
        return pl.Series(values, nan_to_null=True), notes + marked

    def readable_numbers(self, name: str) -> Array:
        """A column's numbers, with NaN for every cell that is no number."""
        rules, texts = CellRules(name, self._dialect.decimal, self._usual_mark), self.texts(name)
        if reading := read_plain(texts, rules, "number"):
            return reading.values
        cells = distinct_cells(texts)
        return parse_numbers(cells.texts, rules.decimal, rules.usual)[0][cells.codes]

    def are_spans(self, name: str) -> bool:
        """Whether a workbook holds the column as times or durations."""
        typed = self._grid.typed(self._positions[name], utc=True)
        return typed is not None and typed.dtype == object and any(hasattr(c, "seconds") for c in typed)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that the text in columns of numbers proves."""
        return set().union(*(proven_marks(self._untyped_texts(name)) for name in self._positions))

    def _reading(self, rules: CellRules, kind: str | None) -> tuple[Reading, Any]:
        """The values of the distinct cells with the code of each row, or else those of the rows with None."""
        typed = None if kind == "category" else self._typed(rules.name, rules.utc)
        if typed is None:
            if reading := read_plain(texts := self.texts(rules.name), rules, kind):
                return reading, None
        elif (values := read_typed(typed, kind)) is not None:
            return Reading(values), None
        cells = distinct_cells(texts) if typed is None else cells_of(typed)
        reading = read_cells(cells, rules, kind)
        if reading.values.dtype == object and typed is not None:  # labels are what the file shows
            return self._reading(rules, "category")
        return reading, cells.codes

    def _typed(self, name: str, utc: bool = False) -> Array | None:
        typed = self._grid.typed(self._positions[name], utc=utc)
        if typed is None or typed.dtype != object:
            return typed
        if all(type(cell) is float for cell in typed):
            return typed.astype(float)
        return np.where((self.texts(name) == "").to_numpy(), "", typed) if self._dialect.missing else typed

    def _untyped_texts(self, name: str) -> pl.Series:
        typed = self._grid.typed(self._positions[name], utc=True)
        if typed is None:
            return self.texts(name)
        cells = typed if typed.dtype == object else ()
        return pl.Series([cell for cell in cells if isinstance(cell, str)], dtype=pl.String)

    def _unmarked(self, name: str, values: Array) -> tuple[Array, list[str]]:
        values = without_marks(values, self._given_marks)
        guessed = find_marks(values) if self._dialect.guess_missing else []
        if marks := self._given_marks + guessed:
            self.marks[name] = marks
        gaps = np.isnan(values).sum() if guessed else 0
        counts = {mark: int(np.isnan(without_marks(values, [mark])).sum() - gaps) for mark in guessed}
        return without_marks(values, guessed), [
            f"Took {mark:g} in {brief(name)} as missing ({count(cells, 'cell')}); --no-missing keeps it."
            for mark, cells in counts.items()
        ]

    def _usual_mark(self, cell: str, is_beside_hundreds: bool) -> str | None:
        """The decimal mark for a cell such as 1.234, in a column that does not settle it."""
        separator, marks = self._grid.sheet.separator, self.decimal_marks
        is_from_a_program = separator in (",", "")  # which would never set thousands apart with points
        if is_from_a_program and "." in cell and "," in marks:
            return None
        if len(marks) == 1:
            return min(marks)
        is_point = (self.assumes_point or not separator) and (is_from_a_program or not is_beside_hundreds)
        return "." if "." in cell and not marks and is_point else None
