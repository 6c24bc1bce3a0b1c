"""One sheet of an xlsx workbook. Its numbers and dates stay as they are, and its text is read as in a CSV file."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import IO, Any

import numpy as np
import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from sengi.checks import Array, brief, count, suggestion
from sengi.errors import InputError
from sengi.reading.columns.distinct import as_datetime, since_midnight
from sengi.reading.dialect import Dialect
from sengi.reading.files.delimited import HEAD
from sengi.reading.files.grid import Grid, Sheet
from sengi.reading.files.layout import find_table
from sengi.reading.files.sheet_xml import check_size, percent_cells
from sengi.reading.files.typed import refusing_damage

# A time past 24 hours that is formatted as a clock comes as a date in the first weeks of Excel's calendar.
_DAY_ZERO, _FIRST_TRUE_DAY = datetime(1899, 12, 31), datetime(1900, 3, 1)
_MAC_DAY_ZERO = datetime(1904, 1, 1)  # of the other calendar that a workbook may have


def read_workbook(file: IO[bytes], source: str, dialect: Dialect, expected: frozenset[str]) -> Grid:
    """Read one sheet. Formulas give their saved values, errors such as #DIV/0! give empty cells, and 5% stays 5%."""
    with refusing_damage(source, "an xlsx workbook", "Unpack this binary file, or save it as CSV."):
        check_size(file, source)
        file.seek(0)
        sheet, notes = _choose(CalamineWorkbook.from_filelike(file), source, dialect.sheet)
        percents = percent_cells(file, sheet.name)
    decimal, (top, left) = dialect.decimal or ".", sheet.start or (0, 0)
    cells = _cells(sheet)
    for row, column in percents:
        place = row - top, column - left
        if min(place) >= 0 and np.less(place, cells.shape).all() and isinstance(cells[place], float | int):
            cells[place] = f"{100 * cells[place]:.15g}%".replace(".", decimal)
    grid = find_table(_as_sheet(cells, top, source, decimal), dialect, expected)
    merges = (np.array(sheet.merged_cell_ranges, int).reshape(-1, 2, 2) - (top, left)).tolist()
    return replace(grid, header=_unmerge(cells, merges, grid), notes=[*notes, *grid.notes])


def _choose(workbook: CalamineWorkbook, source: str, asked: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet that is asked for, or else the only one that shows and is not empty, and a note on the others."""
    names = workbook.sheet_names
    shown = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    found = shown if asked is None else [name for name in names if name.casefold() == asked.casefold()]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in found]
    sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(sheets) == 1:
        hidden = [brief(name) for name in names if asked is None and name not in shown]
        note = f"Skipped {count(len(hidden), 'hidden sheet')}: {', '.join(hidden)}. --sheet reads one."
        return sheets[0], [note] * bool(hidden)
    names = [sheet.name for sheet in sheets] or names
    problem = "several sheets." if asked is None else f"no sheet {brief(asked)}.{suggestion(asked, names)}"
    raise InputError(f"{source} has {problem} Choose one with --sheet: {', '.join(map(brief, names))}.")


def _cells(sheet: CalamineSheet) -> Array:
    """Trimmed text, numbers, dates and spans of time."""
    cells = np.array(sheet.to_python() or [[""]], object)
    for column in cells.T:
        column[:] = [cell if type(cell) is float else _plain(cell) for cell in column]
        days = {row: as_datetime(cell) for row, cell in enumerate(column) if isinstance(cell, date)}
        if days and (spans := _as_spans([*days.values()], column)):
            column[list(days)] = spans
    return cells


def _as_spans(days: list[datetime], column: Array) -> list[timedelta] | None:
    """The times past 24 hours that these dates are, if they lie in the calendar's first weeks or follow on from
    times of day. Excel counts a 29 February in 1900."""
    first, last = min(days), max(days)
    if last >= _FIRST_TRUE_DAY and (last.year > 1904 or not any(isinstance(c, timedelta) for c in column)):
        return None
    if first >= _MAC_DAY_ZERO:
        return [day - _MAC_DAY_ZERO for day in days]
    return [day - _DAY_ZERO + timedelta(day >= _FIRST_TRUE_DAY) for day in days]


def _plain(cell: Any) -> Any:
    if isinstance(cell, time):
        return since_midnight(cell)
    return str(cell).upper() if isinstance(cell, bool) else cell.strip() if isinstance(cell, str) else cell


def _as_sheet(cells: Array, top: int, source: str, decimal: str) -> Sheet:
    """A view of the cells, which sees later changes to them."""
    height, width = cells.shape
    used = ((cells != "") * np.arange(1, width + 1)).max(axis=1)
    filled, lines = np.flatnonzero(used)[:HEAD], top + 1 + np.arange(height)
    head = [[_spell(cell, decimal) for cell in cells[row, : used[row]]] for row in filled]

    def column(position: int) -> pl.Series:
        return pl.Series([_spell(cell, decimal) for cell in cells[:, position]], dtype=pl.String)

    return Sheet(source, "", column, head, np.full(height, width), used, lines, lambda i, _: cells[:, i])


def _unmerge(cells: Array, merges: list[list[list[int]]], grid: Grid) -> list[str]:
    """Give a merged cell's value to all the data that it covers, and return the header with the names that do.

    Titles and headings of groups are left as a CSV file has them, in their first cell alone.
    """
    header, filled = list(grid.header), np.flatnonzero(grid.sheet.used[: grid.rows[0]])
    names_row = filled[-1 - bool(grid.units)] if grid.has_header else -1
    for (top, left), (bottom, right) in merges:
        if not (0 <= top < len(cells) and 0 <= left < len(header)):
            continue
        if top >= grid.rows[0]:
            cells[top : bottom + 1, left : right + 1] = cells[top, left]
        elif top < names_row <= bottom:
            header[left] = header[left] or _spell(cells[top, left], ".")
    return header


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, timedelta):
        hours, rest = divmod(cell, timedelta(hours=1))
        return f"{hours:02}{str(rest)[1:]}"
    return str(cell)
