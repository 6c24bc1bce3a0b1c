"""Where the table lies in a sheet: its titles, its header, its units, its data and its footnotes."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from statistics import median_high

import numpy as np
import polars as pl

from sengi.checks import brief, count
from sengi.errors import InputError
from sengi.reading.columns.missing import FAULTS, NO_NUMBER
from sengi.reading.dialect import Dialect
from sengi.reading.files import interruptions
from sengi.reading.files.grid import Grid, Indices, Sheet
from sengi.reading.files.interruptions import are_values, find_comments, find_repeats, without_rows

_LONGEST_UNIT = 24
_TOA5_UNITS = ("TS", "RN")  # of the stamp and the record number, in Campbell Scientific's logs
_UNIT = (
    r"(?:[GMkhcmµμun]?(?:[mgsAKVWJNLlΩ]|Pa|Hz|Wh|mol|bar)|[%‰$€£]|°[CF]?|deg[CF]?|rad|rpm|ppm|psi|dB|ft|lb"
    r"|h|min|(?:sec|second|minute|hour|day|year)s?)(?:\^?-?[23]|[²³])?"
)
_UNITS = re.compile(rf"(?:1/)?{_UNIT}(?:[/·* ]{_UNIT})*")


class _Head:
    """The first rows that are not empty. Each cell is a value (a number or date), a word, or missing."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.rows = sheet, sheet.head
        width = max(map(len, self.rows))
        self.cells = np.array([row + [""] * (width - len(row)) for row in self.rows], object)
        flat = pl.Series(self.cells.ravel().tolist())
        self.values = are_values(flat).reshape(-1, width)
        self.words = ~flat.str.contains(NO_NUMBER).to_numpy().reshape(-1, width) & ~self.values
        # ERR is a missing reading beside values, or in a later row of nothing else. Error may well be a name.
        faults = flat.str.contains(f"(?i)^(?:{FAULTS})$").to_numpy().reshape(-1, width)
        are_readings = self.values.any(axis=1) | ~(self.words & ~faults).any(axis=1)
        are_readings[0] = self.values[0].any()
        self.words &= ~(faults & are_readings[:, None])

    def measured(self, row: int) -> Indices:
        """The columns that hold mostly values below this row."""
        return np.flatnonzero(self.values[row + 1 :].sum(axis=0) > self.words[row + 1 :].sum(axis=0))

    def names_values(self, row: int) -> bool:
        return bool(self.words[row, self.measured(row)].any())

    def recurrences(self, row: int) -> list[int]:
        """How often each word of this row comes again in its column."""
        columns = np.flatnonzero(self.words[row]).tolist()
        return [int((self.sheet.column(i) == self.cells[row, i]).sum()) - 1 for i in columns]


def find_table(sheet: Sheet, dialect: Dialect, expected: frozenset[str]) -> Grid:
    """The header and data rows. A row of numbers is a header if it holds all the `expected` names."""
    if not sheet.head:
        raise InputError(f"There is nothing in {sheet.source}: it is empty. Expected rows of data.")
    if is_toa5 := sheet.head[0][0] == "TOA5" and len(sheet.used) > 3 and bool(sheet.used[:3].all()):
        sheet = interruptions.without_toa5_extras(sheet)
        dialect = replace(dialect, header=True, units=True)
    head = _Head(sheet)
    top = 1 if is_toa5 else _top(head, dialect)
    if (comments := find_comments(sheet, top, head.values, head.words)).size:
        head = _Head(sheet := without_rows(sheet, comments))
    filled = np.flatnonzero(sheet.used)
    has_header = dialect.header
    if has_header is None:
        has_header = _holds(head.rows[top], expected) or _is_header(head, top, sheet.where(filled[top]))
    has_units = has_header and top + 1 < len(head.rows)
    has_units = has_units and (_is_units(head, top + 1) if dialect.units is None else dialect.units)
    first = top + has_header + has_units
    repeats = find_repeats(sheet, top, first) if has_header and head.names_values(top) else filled[:0]
    sheet = without_rows(sheet, repeats)
    filled = np.flatnonzero(sheet.used)
    if first == len(filled):
        line = sheet.lines[filled[top]]
        hint = " The row under it was taken for units; if it is data, add --no-units." * has_units
        raise InputError(f"There are no data rows in {sheet.source}, only a header on line {line}.{hint}")
    footnotes = _footnotes(sheet, filled[first:]) if len(head.rows[top]) > 1 else 0
    rows = filled[first : len(filled) - footnotes]
    width = _width(sheet, filled[top], rows, has_header)

    start = filled[first - 1] + 1 if has_header else rows[0]
    if width == 1:  # an empty line is a missing cell
        rows = np.arange(start, rows[-1] + 1)
    is_row = (sheet.counts > 1) | (sheet.used > 0) | (width == 1)
    places = is_row[start:].cumsum()[rows - start] - 1
    header = (head.rows[top] + [""] * width)[:width] if has_header else [str(i + 1) for i in range(width)]
    check_names(header, sheet.where(filled[top]))

    empty = int(rows[-1] + 1 - start - len(rows))
    notes = [
        top and f"Skipped {count(top, 'title row')}, from {brief(next(filter(None, head.rows[0])))}.",
        dialect.header is None
        and not has_header
        and "Found no header, so the columns go by number. If the first row holds names, add --header.",
        has_units and f"Skipped the units on line {sheet.lines[filled[top + 1]]}.",
        comments.size and f"Skipped {count(comments.size, 'comment')} among the rows.",
        repeats.size and f"Skipped {count(repeats.size, 'line')} where the header comes again.",
        empty and f"Skipped {count(empty, 'empty row')}.",
        footnotes and f"Skipped {count(footnotes, 'note')} below the data.",
    ]
    units = tuple(head.cells[top + 1]) if has_units else ()
    return Grid(sheet, header, has_header, rows, places, [n for n in notes if isinstance(n, str)], units)


def is_surely_a_unit(cell: str) -> bool:
    """Whether a cell can only be a unit, unlike a word that stands in for a value, such as "ND" or "pending"."""
    return _is_bracketed(cell) or cell in _TOA5_UNITS or bool(_UNITS.fullmatch(cell))


def check_names(header: list[str], where: str) -> None:
    for name, times in Counter(filter(None, header)).most_common(1):
        if times > 1:
            raise InputError(
                f"{where} has {times} columns named {brief(name)}. The header must give each its own name; "
                "if the row is data, add --no-header."
            )


def _top(head: _Head, dialect: Dialect) -> int:
    """The first row that is no title. Titles are lone cells, or are narrower than a header below them."""
    lengths = [len(row) for row in head.rows]
    width = median_high(lengths[len(lengths) // 2 :])
    is_comment = [bool(re.match(r"#\s*\S", row[0])) for row in head.rows]
    wide = [i for i, length in enumerate(lengths) if length >= width and not is_comment[i]]
    if width == 1 and max(lengths) == 1:
        # Of the words above a column of values, the last that is no unit names it.
        words = range(int(head.values.argmax())) if head.measured(0).size else ()
        return max((i for i in words if head.words[i, 0] and not _is_bracketed(head.rows[i][0])), default=0)
    if start := _after_settings(head, width):
        return start
    full = [i for i in wide if 2 * np.count_nonzero(head.cells[i] != "") > width]
    if full and full[0] and head.names_values(full[0]) and not head.values[full[0]].any():
        above = head.rows[full[0] - 1]
        if not _is_units(head, full[0]) or len(above) < width or is_comment[full[0] - 1]:
            return full[0]
    top = next(i for i, length in enumerate(lengths) if length > 1)
    if _heads_groups(head, top):
        return top + 1
    # A lone word right above rows of values may be the header of numbers with decimal commas.
    is_cut = head.sheet.separator == "," and top == 1 and width == 2 and not head.words[top].any()
    return 0 if is_cut and dialect.header is not False else top


def _after_settings(head: _Head, width: int) -> int:
    """A header below an empty row and an instrument's settings, such as "Rate,100", which may be as wide as it."""
    after_gaps = np.flatnonzero(np.diff(np.flatnonzero(head.sheet.used)[: len(head.rows)]) > 1) + 1
    for row in after_gaps.tolist():
        are_settings = head.words[:row, 0].all() and head.values[:row].any()
        if are_settings and head.words[row, :width].all() and 0 in head.measured(row):
            return 0 if _is_bracketed(head.rows[row][0]) else row
    return 0


def _heads_groups(head: _Head, row: int) -> bool:
    """Whether a row such as "Inputs,,Output" leaves columns of values for the next row to name."""
    if row + 1 == len(head.rows) or not head.words[row].any() or head.values[row + 1].any():
        return False
    measured = head.measured(row + 1)
    names = head.cells[row + 1, measured]
    are_names = head.words[row + 1, measured].all() and not any(map(_is_bracketed, names))
    if not are_names or len({*names}) < len(names):
        return False
    return bool((head.cells[row, measured[measured > head.words[row].argmax()]] == "").any())


def _holds(row: list[str], expected: frozenset[str]) -> bool:
    """Whether a row has the `expected` names. Column numbers prove nothing: a file with no header has those."""
    return expected <= set(row) and not expected <= {str(i + 1) for i in range(len(row) + 1)}


def _is_header(head: _Head, row: int, where: str) -> bool:
    if head.names_values(row):
        return True
    if not head.values[row].any():
        if head.measured(row).size:  # the row is missing wherever values belong
            return not any(head.recurrences(row))
        return len(head.rows[row]) == 1 or not all(head.recurrences(row))
    if _counts_up(head, row) and not any(head.recurrences(row)):
        raise InputError(
            f"{where} may be data, or a header of numbers such as years. Add --header or --no-header."
        )
    return False


def _counts_up(head: _Head, row: int) -> bool:
    """Whether the values of a row rise in even steps, as years and wavelengths do, unlike the rows below."""

    def rises(row: int) -> bool:
        numbers = pl.Series(head.cells[row, head.values[row]].tolist(), dtype=pl.String)
        steps = [b - a for a, b in pairwise(numbers.cast(pl.Float64, strict=False).fill_null(np.nan))]
        return bool(steps) and min(steps) > 0 and max(steps) < 1.5 * min(steps)

    cells, below = head.cells[row, head.values[row]], head.cells[row + 1 :, head.values[row]]
    if not below.size or not rises(row):
        return False
    if len(cells) > 3:
        return not rises(row + 1)
    is_whole = all(cell.isdecimal() for cell in cells)
    are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    return are_years or (is_whole and not any(cell.lstrip("-").isdecimal() for cell in below.ravel()))


def _is_units(head: _Head, row: int) -> bool:
    """Whether a row has short words and no numbers, above values. One word beside a label is a stray cell."""
    if row >= len(head.rows):
        return False
    if not head.names_values(row):  # dashes stand for no unit
        return len(head.rows[row]) > 1 and set(head.rows[row]) <= {"", "-", "–"}
    cells, measured = head.cells[row], head.measured(row)
    if any(not re.match(r"1$|1 ?/ ?\D|10+ ?[^\d.,]", cell) for cell in cells[head.values[row]]):
        return False
    units = head.words[row, measured].sum()
    labels = np.delete(cells, measured)[np.delete(head.words[row], measured)].tolist()
    is_plain = units > max(1, head.values[row].sum()) or not head.values[row].any()
    is_alone = units > 1 or all(map(_is_bracketed, labels))
    is_new = not labels or not any(head.recurrences(row))
    return bool(is_plain and is_alone and is_new and max(map(len, cells)) <= _LONGEST_UNIT)


def _is_bracketed(cell: str) -> bool:
    return cell.startswith(("(", "["))


def _footnotes(sheet: Sheet, rows: Indices) -> int:
    """How many of the last rows are lone remarks, set off from the data by an empty row."""
    wide = rows[sheet.used[rows] > 1]
    last = rows[rows > wide[-1]] if wide.size else rows[:0]
    if not last.size or last[0] == wide[-1] + 1:
        return 0
    remarks = sheet.column(0).gather(last)
    return len(last) if remarks.str.contains(r"\w.*[ :]").all() and not are_values(remarks).any() else 0


def _width(sheet: Sheet, top: int, rows: Indices, has_header: bool) -> int:
    """Count the columns. Data right of the top row is one only in a perfect rectangle; else cells have shifted."""
    counts, used, width = sheet.counts, sheet.used, int(sheet.used[top])
    if (counts[rows] == counts[top]).all():
        return max(width, int(used[rows].max()))
    if (ragged := rows[(counts[rows] < width) | (used[rows] > width)]).size:
        row = ragged[0]
        found = int(used[row] if used[row] > width else counts[row])
        commas = " For one column with decimal commas, add --decimal ','." * (width == 1 and found == 2)
        raise InputError(
            f"{sheet.where(row)} has {count(found, 'cell')}, but the {'header' if has_header else 'row'} on line "
            f"{sheet.lines[top]} has {width}. Give every row one cell per column, quote cells that contain "
            f"{sheet.separator or ','!r}, and delete any title above the header or note below the data.{commas}"
        )
    return width
