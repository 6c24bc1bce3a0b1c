"""Numbers, dates and labels from a file. A cell that could be misread is refused, with its line and column."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sengi.checks import as_typed, brief, named, suggestion
from sengi.errors import InputError
from sengi.reading.columns.distinct import CellError
from sengi.reading.columns.labels import fold
from sengi.reading.dialect import Dialect
from sengi.reading.files import totals
from sengi.reading.files.column_reader import ColumnReader
from sengi.reading.files.grid import Grid
from sengi.reading.files.layout import is_surely_a_unit
from sengi.reading.files.sources import read_grid
from sengi.reading.files.text_columns import as_classes, kind_of

__all__ = ["Dialect", "Table", "read_table"]

_KINDS = {kind: kind for kind in ("number", "date", "category")}


def read_table(
    path: str | PathLike[str], dialect: Dialect | None = None, expected: Collection[str] = ()
) -> "Table":
    """Read CSV, TSV, xlsx, Parquet, MATLAB or NumPy data, gzipped or not. The path "-" is standard input.

    A row of numbers is a header if it holds all the `expected` names.
    """
    dialect = dialect or Dialect()
    return Table(read_grid(Path(path), dialect, frozenset(expected)), dialect)


class Table:
    """The columns of a file, which `frame`, `numbers`, `target` and `labels` read when they are asked for.

    `names` holds the column names, and `unnamed` the positions, from 1, of columns with data but no name.
    `notes` says what was skipped or assumed, `units` holds each column's unit or currency, and `marks` the
    numbers that stand for a missing cell in it. Those three grow as columns are read. `lines` holds the line on
    which each row begins, and `places` its number if rows of bare separators and skipped totals are counted too.
    """

    def __init__(self, grid: Grid, dialect: Dialect) -> None:
        self._grid, self.dialect = grid, dialect
        self.source, self.has_header = grid.sheet.source, grid.has_header
        self.separator = grid.sheet.separator
        self._positions = {name: i for i, name in enumerate(grid.header) if name}
        self.names = tuple(self._positions)
        nameless = (i for i, name in enumerate(grid.header) if not name)
        self.unnamed = tuple(i + 1 for i in nameless if (grid.column(i) != "").any())
        self._alike: dict[str, list[str]] = {}
        for name in self.names:
            self._alike.setdefault(fold(name), []).append(name)
        self._positions = {str(number): number - 1 for number in self.unnamed} | self._positions
        self._reader = ColumnReader(grid, dialect, self._positions)
        if dialect.totals is not False:
            self._settle_totals()
        self.notes, self.units, self.marks = self._grid.notes, self._reader.units, self._reader.marks
        self.lines, self.places = self._grid.lines, self._grid.places

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows from {self.source}: {', '.join(self.names)}>"

    def __len__(self) -> int:
        return len(self._grid.rows)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._alike

    @property
    def assumes_point(self) -> bool:
        """Whether a text file's 1.234 is a decimal if nothing in the file says otherwise."""
        return self._reader.assumes_point

    @assumes_point.setter
    def assumes_point(self, assumes: bool) -> None:
        self._reader.assumes_point = assumes

    @property
    def has_decimal_commas(self) -> bool:
        return self.dialect.decimal == "," if self.dialect.decimal else "," in self._reader.decimal_marks

    def find(self, name: str) -> str:
        """The column of this name, or the only one that differs in case or spacing, or that of this number."""
        if name.strip() in self._positions:
            return name.strip()
        alike = self._alike.get(fold(name), [])
        alike = alike or [known for known, i in self._positions.items() if str(i + 1) == name.strip()]
        if len(alike) == 1:
            return alike[0]
        absent = f"There is no column {brief(name)} in {self.source}."
        hint = " Commas, semicolons or tabs must separate columns." if len(self.names) == 1 else ""
        if not self.has_header:
            raise InputError(
                f"{absent} It has no header, so its columns go by number, from 1 to {len(self.names)}. "
                f"If its first row holds names, add --header.{hint}"
            )
        shown = alike or self.names
        listing = ", ".join(map(brief, shown[:8])) + (f" and {len(shown) - 8:,} more" if shown[8:] else "")
        raise InputError(f"{absent}{suggestion(name, self.names)} Its header has {listing}.{hint}")

    def frame(
        self,
        names: Sequence[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        hints: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> pl.DataFrame:
        """A typed column under each of these names, or all of them, with nulls for missing cells.

        A "number" is Float64, a "date" is Datetime("us") in local time and a "category" is String. Kinds that
        are not given are inferred. That means a model is to be fitted, so a last row of sums is refused too.
        `hints` holds what a fitted model knows of a column, as fields of `CellRules`.
        """
        imposed = {self.find(name): named("kind", kind, _KINDS) for name, kind in (kinds or {}).items()}
        found = {name: self.find(name) for name in (self.names if names is None else names)}
        columns = {
            name: self._input(name, imposed.get(name), (hints or {}).get(name, {})) for name in found.values()
        }
        if columns.keys() - imposed.keys():
            self._refuse_sums(self._all_numbers(columns))
        return pl.DataFrame({asked: columns[name] for asked, name in found.items()})

    def numbers(self, names: Sequence[str], *, allow_missing: bool = False) -> NDArray[np.float64]:
        """The named columns, shaped (rows, len(names)): finite numbers, and NaN where `allow_missing`."""
        values = np.empty((len(self), len(names)))
        for i, name in enumerate(map(self.find, names)):
            column = self._read(name, "number", codes_are_gaps=None if allow_missing else False)
            if column.has_nulls() and not allow_missing:
                row = column.is_null().arg_true()[0]
                option = " If it is a true value, add --no-missing." * (name in self.marks)
                raise self.error(name, row, f"is a missing value. Fill it in or delete the row.{option}")
            values[:, i] = column.to_numpy()
        return values

    def instants(self, name: str) -> pl.Series:
        """One column as Datetime("us"), with nulls for missing cells. A time with a zone becomes UTC."""
        return self._read(self.find(name), "date", utc=True)

    def target(self, name: str) -> NDArray[Any]:
        """One column, shaped (rows,): int64, or float64 with NaN for missing, or str labels with None."""
        name = self.find(name)
        cells, are_spans = self.cells(name), self._reader.are_spans(name)
        if kind_of(cells) != "number" and not are_spans:
            return self.labels(name)
        remedy = " If the column holds labels, add --task classification."
        values = self._read(name, "number" if are_spans else None, remedy, codes_are_gaps=False)
        if values.dtype != pl.Float64:
            return self.labels(name)
        integers = cells.str.replace("−", "-", literal=True).cast(pl.Int64, strict=False)
        return (values if integers.has_nulls() or values.has_nulls() else integers).to_numpy(writable=True)

    def labels(self, name: str) -> NDArray[np.object_]:
        """One column as it is spelled, with None for missing. Spellings that look the same become the commonest."""
        name = self.find(name)
        try:
            return as_classes(self.cells(name)).to_numpy()
        except CellError as error:
            raise self.error(name, error.row, error.problem) from None

    def refuse_sums(self, values: NDArray[np.float64]) -> None:
        """Refuse a last row that adds up the others in most columns of `values`, unless the dialect decides."""
        self._refuse_sums(iter(values.T))

    def refuse_doubtful_units(self) -> None:
        """Refuse to skip a row as units if it may be data, unless the dialect decides."""
        units = self._grid.units
        if units and self.dialect.units is None:
            pairs = zip(self._grid.header, units, strict=False)
            sure = (self.cells(name) for name, cell in pairs if name and is_surely_a_unit(cell))
            if all(kind_of(cells) == "category" for cells in sure):
                raise InputError(
                    f"The row under the header of {self.source} may hold units, or be data with no numbers in "
                    "it. Add --units to skip it, or --no-units to read it."
                )

    def cells(self, name: str) -> pl.Series:
        """How the cells of a column are spelled."""
        return self._reader.texts(name)

    def error(self, name: str, row: int, problem: str) -> InputError:
        cell = self.cells(name)[row]
        shown = brief(cell) if cell else "the empty cell"
        hint = " If this row holds names, add --header." * (row == 0 and not self.has_header)
        return InputError(f"{self._grid.where(row)}, column {brief(name)}: {shown} {problem}{hint}")

    def _input(self, name: str, kind: str | None, hints: Mapping[str, Any]) -> pl.Series:
        quoted = as_typed(name)
        remedy = f" To leave the column out, add --ignore {quoted}; if it holds labels, --category {quoted}."
        return self._read(name, kind, "" if kind else remedy, **hints)

    def _read(self, name: str, kind: str | None, remedy: str = "", **known: Any) -> pl.Series:
        try:
            values, notes = self._reader.read(name, kind, **known)
        except CellError as error:
            advice = remedy if error.among else f" {error.options}"
            cell = self.cells(name)[error.row]
            if error.among and re.fullmatch(r"[^\W\d]+", cell):
                advice = f" If it marks a missing cell, add --missing {cell}.{advice}"
            raise self.error(name, error.row, error.problem + advice) from None
        self.notes.extend(note for note in notes if note not in self.notes)
        return values

    def _settle_totals(self) -> None:
        leading = [self._grid.column(i) for i in sorted(self._positions.values())[: totals.LABEL_COLUMNS]]
        labels = totals.row_labels(leading)
        rows = sorted({*totals.named_totals(labels), *totals.subtotals(labels, self._all_numbers({}))})
        if rows and not self.dialect.totals:
            raise totals.refusal(f"{self._grid.where(rows[0])} begins with {brief(labels[rows[0]])}")
        if self.dialect.totals and not rows and totals.share_of_sums(self._all_numbers({})):
            rows = [len(self) - 1]
        if rows:
            more = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
            note = f"Skipped the totals on line {self._grid.lines[rows[0]]}{more}."
            self._grid = self._grid.without(rows, note)
            self._reader = ColumnReader(self._grid, self.dialect, self._positions)

    def _all_numbers(self, read: Mapping[str, pl.Series]) -> Iterator[NDArray[np.float64]]:
        """Every column of numbers, as far as it can be parsed. Some have been `read` already."""
        for name in self.names:
            if name in read and read[name].dtype == pl.Float64:
                yield read[name].to_numpy()
            elif name not in read and kind_of(self.cells(name)) == "number":
                with suppress(CellError):
                    yield self._reader.readable_numbers(name)

    def _refuse_sums(self, columns: Iterator[NDArray[np.float64]]) -> None:
        if self.dialect.totals is None and totals.share_of_sums(columns) > 0.5:
            raise totals.refusal(f"{self._grid.where(-1)} is the sum of the rows above")
