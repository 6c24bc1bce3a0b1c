"""Numbers, dates and labels from a file. A cell that could be misread is refused, with its line and column."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sengi.checks import brief, named, suggestion
from sengi.errors import InputError
from sengi.reading import totals
from sengi.reading.columns import as_categories, as_classes, kind_of, refuse_strays, sample
from sengi.reading.dates import parse_dates
from sengi.reading.dialect import Dialect
from sengi.reading.grid import CellError, Grid, Indices
from sengi.reading.labels import fold
from sengi.reading.layout import is_surely_a_unit
from sengi.reading.marks import find_marks, without_marks
from sengi.reading.numerals import decimal_marks, parse_numbers
from sengi.reading.sources import read_grid
from sengi.reading.units import bare_unit

__all__ = ["Dialect", "Table", "read_table"]

_NOT_NUMBER = (
    "is not a usable number. Write a finite number such as 1234.5, with the same units in every row or none."
)
_NOT_DATE = "is not a usable date. Write it like the others, or as 2024-03-31 or 2024-03-31 14:05:00."


def read_table(path: Path, dialect: Dialect = Dialect(), expected: Collection[str] = ()) -> "Table":  # noqa: B008
    """Read CSV, TSV, Parquet or xlsx, gzipped or not. The path "-" is standard input.

    A row of numbers is a header if it holds all the `expected` names.
    """
    return Table(read_grid(Path(path), dialect, frozenset(expected)), dialect)


class Table:
    """Columns of text, judged only when they are asked for.

    `names` holds the column names. `unnamed` holds the positions, from 1, of columns with data but no name.
    `notes` says what was skipped or assumed, and `units` holds the unit or currency that was dropped from a
    column's numbers. Both grow as columns are read. While `assumes_point`, a text file's 1.234 is a decimal
    if nothing in the file says otherwise.
    """

    def __init__(self, grid: Grid, dialect: Dialect) -> None:
        self._grid, self.dialect = grid, dialect
        self.source, self.has_header = grid.sheet.source, grid.has_header
        self.separator = grid.sheet.separator
        self.assumes_point = self.separator != ";"
        self._positions = {name: i for i, name in enumerate(grid.header) if name}
        self.names = tuple(self._positions)
        self.unnamed = tuple(
            i + 1 for i, name in enumerate(grid.header) if not name and (grid.column(i) != "").any()
        )
        units = zip(grid.header, map(bare_unit, grid.units), strict=False)
        self.units = {name: unit for name, unit in units if name and unit}
        self.marks: dict[str, list[float]] = {}
        self._alike: dict[str, list[str]] = {}
        for name in self.names:
            self._alike.setdefault(fold(name), []).append(name)
        self._positions = {str(number): number - 1 for number in self.unnamed} | self._positions
        if dialect.totals is not False:
            self._settle_totals()

    def __len__(self) -> int:
        return len(self._grid.rows)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._alike

    @property
    def notes(self) -> list[str]:
        return self._grid.notes

    @property
    def lines(self) -> Indices:
        """The line on which each row begins."""
        return self._grid.sheet.lines[self._grid.rows]

    @property
    def places(self) -> Indices:
        """The number of each row if rows of bare separators and skipped totals are counted too."""
        return self._grid.places

    @property
    def has_decimal_commas(self) -> bool:
        return self.dialect.decimal == "," if self.dialect.decimal else "," in self._marks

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

    def frame(self, names: Sequence[str], kinds: Mapping[str, str] | None = None) -> pl.DataFrame:
        """A typed column under each of these names, with nulls for missing cells.

        A "number" is Float64, a "date" is Datetime("us") in local time and a "category" is String. Kinds that
        are not given are inferred. That means a model is to be fitted, so a last row of sums is refused too.
        """
        imposed = {self.find(name): kind for name, kind in (kinds or {}).items()}
        found = {name: self.find(name) for name in names}
        columns = {name: self._typed(name, imposed.get(name)) for name in found.values()}
        if columns.keys() - imposed.keys():
            self._refuse_sums(self._all_numbers(columns))
        return pl.DataFrame({asked: columns[name] for asked, name in found.items()})

    def numbers(self, names: Sequence[str], *, allow_missing: bool = False) -> NDArray[np.float64]:
        """The named columns, shaped (rows, len(names)): finite numbers, and NaN where `allow_missing`."""
        values = np.empty((len(self), len(names)))
        for i, name in enumerate(map(self.find, names)):
            column = self._numbers(name, self.cells(name), "")
            if column.has_nulls() and not allow_missing:
                row = column.is_null().arg_true()[0]
                raise self.error(name, row, "is a missing value. Fill it in or delete the row.")
            values[:, i] = column.to_numpy()
        return values

    def instants(self, name: str) -> pl.Series:
        """One column as Datetime("us"), with nulls for missing cells. A time with a zone becomes UTC."""
        name = self.find(name)
        return self._dates(name, self.cells(name), "", utc=True)

    def target(self, name: str) -> NDArray[Any]:
        """One column, shaped (rows,): int64, or float64 with NaN for missing, or str labels with None."""
        name = self.find(name)
        cells = self.cells(name)
        integers = cells.str.replace("−", "-", literal=True).cast(pl.Int64, strict=False)
        if not integers.has_nulls() and not self._numbers(name, cells, "").has_nulls():
            return integers.to_numpy(writable=True)
        if kind_of(cells) != "number":
            return self.labels(name)
        remedy = " If the column holds labels, add --task classification."
        return self._numbers(name, cells, remedy).to_numpy(writable=True)

    def labels(self, name: str) -> NDArray[np.object_]:
        """One column as it is spelled, with None for missing. Spellings that look the same become the commonest."""
        name = self.find(name)
        with self._blaming(name):
            return as_classes(self.cells(name)).to_numpy()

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
        cells = self._grid.column(self._positions[name])
        return cells.set(cells.is_in(self.dialect.missing), "") if self.dialect.missing else cells

    def error(self, name: str, row: int, problem: str) -> InputError:
        cell = self.cells(name)[row]
        shown = brief(cell) if cell else "the empty cell"
        hint = " If this row holds names, add --header." * (row == 0 and not self.has_header)
        return InputError(f"{self._grid.where(row)}, column {brief(name)}: {shown} {problem}{hint}")

    def _typed(self, name: str, kind: str | None) -> pl.Series:
        cells, quoted = self.cells(name), shlex.quote(name)
        remedy = f" To leave the column out, add --ignore {quoted}; if it holds labels, --category {quoted}."
        readers = {"number": self._numbers, "date": self._dates, "category": self._categories}
        return named("kind", kind or kind_of(cells), readers)(name, cells, "" if kind else remedy)

    def _numbers(self, name: str, cells: pl.Series, remedy: str) -> pl.Series:
        with self._blaming(name):
            values, unit = parse_numbers(cells, self.dialect.decimal, self._usual_mark)
            refuse_strays(cells, values, _NOT_NUMBER + remedy)
        if unit and name not in self.units:
            self.units[name] = unit
            self.notes.append(f"Read {brief(name)} as numbers, without their {brief(unit)}.")
        given = (
            pl.Series(self.dialect.missing, dtype=pl.String)
            .cast(pl.Float64, strict=False)
            .drop_nulls()
            .to_list()
        )
        numbers = without_marks(values.to_numpy(), given)
        guessed = find_marks(numbers) if self.dialect.guess_missing else []
        if name not in self.marks and given + guessed:
            self.marks[name] = given + guessed
            self.notes.extend(
                f"Took {mark:g} in {brief(name)} as missing ({(numbers == mark).sum()} cells); --no-missing keeps it."
                for mark in guessed
            )
        return pl.Series(without_marks(numbers, guessed), nan_to_null=True)

    def _dates(self, name: str, cells: pl.Series, remedy: str, *, utc: bool = False) -> pl.Series:
        with self._blaming(name):
            values = parse_dates(cells, self.dialect.day_first, utc=utc)
            refuse_strays(cells, values, _NOT_DATE + remedy)
        return values

    def _categories(self, name: str, cells: pl.Series, remedy: str) -> pl.Series:
        return as_categories(cells)

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.error(name, error.row, error.problem) from None

    def _usual_mark(self, cell: str) -> str | None:
        """The decimal mark for a cell such as 1.234, in a column that does not settle it."""
        separator, marks = self.separator, self._marks
        if separator in (",", "") and "." in cell and "," in marks:
            return None  # as programs write it, so never taken for thousands
        if len(marks) == 1:
            return min(marks)
        return "." if "." in cell and not marks and (self.assumes_point or not separator) else None

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the columns of numbers prove."""
        samples = (sample(self.cells(name)) for name in self.names)
        return set().union(*(decimal_marks(cells) for cells in samples if kind_of(cells) == "number"))

    def _settle_totals(self) -> None:
        leading = [self._grid.column(i) for i in sorted(self._positions.values())[: totals.LABEL_COLUMNS]]
        labels = totals.row_labels(leading)
        rows = sorted({*totals.named_totals(labels), *totals.subtotals(labels, self._all_numbers({}))})
        if rows and not self.dialect.totals:
            raise InputError(
                f"{self._grid.where(rows[0])} begins with {brief(labels[rows[0]])}, {totals.REMEDY}"
            )
        if self.dialect.totals and not rows and totals.share_of_sums(self._all_numbers({})):
            rows = [len(self) - 1]
        if rows:
            more = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
            self._grid = self._grid.without(rows, f"Skipped the totals on line {self.lines[rows[0]]}{more}.")

    def _all_numbers(self, read: Mapping[str, pl.Series]) -> Iterator[NDArray[np.float64]]:
        """Every column of numbers, as far as it can be parsed. Some have been `read` already."""
        for name in self.names:
            if name in read and read[name].dtype == pl.Float64:
                yield read[name].to_numpy()
            elif name not in read and kind_of(cells := self.cells(name)) == "number":
                with suppress(CellError):
                    yield parse_numbers(cells, self.dialect.decimal, self._usual_mark)[0].to_numpy()

    def _refuse_sums(self, columns: Iterator[NDArray[np.float64]]) -> None:
        if self.dialect.totals is None and totals.share_of_sums(columns) > 0.5:
            raise InputError(f"{self._grid.where(-1)} is the sum of the rows above, {totals.REMEDY}")
