"""Lines among a table's rows that are no data: comments, and the header that a logger writes at each start."""

from dataclasses import replace

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.reading.columns.dates import look_like_dates
from sengi.reading.columns.missing import NO_NUMBER
from sengi.reading.columns.numerals import look_like_numbers
from sengi.reading.files.grid import Indices, Sheet

_DATUM = rf"^#[0-9a-fA-F]+$|{NO_NUMBER}"  # #12, #ff0000, #N/A


def find_comments(sheet: Sheet, top: int, values: Array, words: Array) -> Indices:
    """The rows below the `top` one of the head that begin with # and could not be data.

    `values` and `words` say which cells of the head are such.
    """
    first, header = sheet.column(0), np.flatnonzero(sheet.used)[top]
    rows = np.flatnonzero(first.str.starts_with("#").to_numpy())
    rows = rows[(rows > header) & ~_match(first.gather(rows), _DATUM)]
    if not rows.size:
        return rows
    plain = [i for i, row in enumerate(sheet.head) if i > top and not row[0].startswith("#")]
    measured = np.flatnonzero(values[plain].sum(axis=0) > words[plain].sum(axis=0))
    if 0 in measured:
        return rows
    width, counts, used = sheet.used[header], sheet.counts[rows], sheet.used[rows]
    misfits = (counts < width) | (used > sheet.counts[header]) | (used == 1) & (width > 1)
    if measured.size:
        cells = sheet.column(int(measured[0])).gather(rows)
        misfits |= ~are_values(cells) & ~_match(cells, NO_NUMBER)
    is_remark = _match(first.gather(rows), r"^#+$|^#+\s|^#\D.*\s") | (counts == 1)
    return np.asarray(rows[misfits & is_remark])


def find_repeats(sheet: Sheet, top: int, first: int) -> Indices:
    """The rows that copy the header, and then those too that copy a title or the units.

    The header is row `top` of the head, and the data begin at row `first`.
    """
    below = np.flatnonzero(sheet.used)[first:]
    if not _copies(sheet, sheet.head[top], below).size:
        return below[:0]
    return np.unique(np.concatenate([_copies(sheet, cells, below) for cells in sheet.head[:first]]))


def without_toa5_extras(sheet: Sheet) -> Sheet:
    """Drop the fourth line of each header in a Campbell TOA5 file, which says how the values were processed."""
    rows = np.flatnonzero((sheet.column(0) == "TOA5").to_numpy()) + 3
    return without_rows(sheet, rows[rows < len(sheet.used)])


def without_rows(sheet: Sheet, rows: Indices) -> Sheet:
    """The sheet as if these rows had never been written, except that the others keep their line numbers."""
    if not rows.size:
        return sheet
    kept = np.delete(np.arange(len(sheet.used)), rows)
    is_gone = np.isin(np.flatnonzero(sheet.used)[: len(sheet.head)], rows)
    return replace(
        sheet,
        column=lambda position: sheet.column(position).gather(kept),
        head=[cells for cells, gone in zip(sheet.head, is_gone, strict=True) if not gone],
        counts=sheet.counts[kept],
        used=sheet.used[kept],
        lines=sheet.lines[kept],
    )


def _copies(sheet: Sheet, cells: list[str], rows: Indices) -> Indices:
    rows = rows[sheet.used[rows] == len(cells)]
    for position, cell in enumerate(cells):
        if rows.size:
            rows = rows[(sheet.column(position) == cell).to_numpy()[rows]]
    return rows


def are_values(cells: pl.Series) -> Array:
    """Which cells are meant as numbers or dates."""
    return (look_like_numbers(cells) | look_like_dates(cells)).to_numpy()


def _match(cells: pl.Series, pattern: str) -> Array:
    return cells.str.contains(pattern).to_numpy()
