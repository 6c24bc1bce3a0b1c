"""A whole sheet, and the grid of data within it. Every format comes down to these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sengi.checks import Array

Indices: TypeAlias = NDArray[np.int64]


@dataclass(frozen=True)
class Sheet:
    """Every row of a file, titles and empty rows included.

    `column` gives cells as trimmed text. Where a format holds numbers or dates as such, `typed` gives those.
    """

    source: str
    separator: str  # empty if the file is not text
    column: Callable[[int], pl.Series]
    head: list[list[str]]  # the first rows that are not empty, without their trailing empty cells
    counts: Indices  # of the cells in each row
    used: Indices  # the same, without trailing empty cells
    lines: Indices  # on which each row begins
    typed: Callable[[int, bool], Array | None] = lambda position, utc: None

    def where(self, row: int) -> str:
        return f"{'Line' if self.separator else 'Row'} {self.lines[row]} of {self.source}"


@dataclass(frozen=True)
class Grid:
    """The data `rows` of a sheet, under their names.

    `places[i]` is the number of row i if rows of bare separators, which the grid leaves out, are counted too.
    `units` are the cells of the row above the data, if it was taken for units.
    """

    sheet: Sheet
    header: list[str]
    has_header: bool
    rows: Indices
    places: Indices
    notes: list[str]
    units: tuple[str, ...] = ()

    @property
    def lines(self) -> Indices:
        return self.sheet.lines[self.rows]

    def column(self, position: int) -> pl.Series:
        return self.sheet.column(position).gather(self.rows)

    def typed(self, position: int, *, utc: bool) -> Array | None:
        values = self.sheet.typed(position, utc)
        return None if values is None else values[self.rows]

    def where(self, row: int) -> str:
        return self.sheet.where(self.rows[row])

    def without(self, rows: list[int], note: str) -> Self:
        kept, places = np.delete(self.rows, rows), np.delete(self.places, rows)
        return replace(self, rows=kept, places=places, notes=[*self.notes, note])
