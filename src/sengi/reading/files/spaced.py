"""Text whose columns are set apart by spaces, as NumPy, Fortran, R and many loggers write it."""

import re
from collections.abc import Iterable, Iterator
from statistics import median_high
from typing import NamedTuple

import polars as pl

from sengi.reading.columns.dates import look_like_dates
from sengi.reading.files import limits
from sengi.reading.files.layout import is_surely_a_unit

_QUOTED = r'"(?:[^"\\]|\\.|"")*"'
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NAMED_DAY = rf"(?:[0-9]{{1,2}} {_MONTH}|{_MONTH} +[0-9]{{1,2}},?) (?:19|20)[0-9]{{2}}\b"
_DAY = rf"(?:[0-9]{{1,4}}[-/.][0-9A-Za-z]{{1,3}}[-/.][0-9]{{1,4}}|{_NAMED_DAY})"
_CLOCK = r"[0-9]{1,2}[:.][0-9]{2}[:.][0-9]{2}\S*|[0-9]{1,2}:[0-9]{2}\S*"
_TIME = rf"(?:{_CLOCK})(?: [AP]M\b)?(?: (?:UTC|GMT|[-+][01][0-9]:[0-9]{{2}})\b)?"
_VALUE = re.compile(
    rf'"?(?:[-+]?[0-9.]+(?:,[0-9]+)?(?:[eEdD][-+]?[0-9]+)?|(?i:nan?)|{_DAY}(?:[ T].*)?|{_TIME})"?'
)
# The ways to cut a line: a day and its time as one cell, as two, and at runs of spaces alone.
_CELLS = (rf"{_QUOTED}|{_DAY} +{_TIME}|{_TIME}|\S+", rf"{_QUOTED}|{_NAMED_DAY}|{_TIME}|\S+", r"\S+(?: \S+)*")
_NAMES = (rf"{_QUOTED}|[^\s(\[]\S*(?: [(\[][^)\]]*[)\]])?|\S+", _CELLS[2])  # as in "Time (s)"
_THOUSANDS = re.compile(r"[-+]?[0-9]{1,3}( [0-9]{3})*([.,][0-9]+)?")
_RULE = r"^[-= ]*[-=]{3}[-= ]*$"


class Spacing(NamedTuple):
    """How to cut the lines of one file."""

    cell: str  # the pattern of one
    width: int
    header: str = ""  # the line of names, if there is one
    names: tuple[str, ...] = ()

    def separated(self, first: str, later: Iterable[str]) -> Iterator[str]:
        """The pieces of a text, with tabs between their cells. Titles above the header stay whole."""
        start = ("\n" + first).index(f"\n{self.header}\n") if self.header else 0
        yield first[:start] + self._tabbed(first[start:])
        yield from map(self._tabbed, later)

    def _tabbed(self, text: str) -> str:
        line = pl.col("line")
        cells = pl.col("cells")
        is_row = (cells.list.len() == self.width) | line.str.contains(r'^ *[-+"]?[0-9]')
        tabbed = (
            pl.when(line == self.header)
            .then(pl.lit("\t".join(self.names)))
            .when(line.str.contains(_RULE))
            .then(pl.lit(""))
            .when(is_row & ~line.str.contains(r"^ *#+(\s|$)"))
            .then(cells.list.join("\t"))
            .otherwise(line)
        )
        lines = pl.Series("line", [text]).str.split("\n").explode().to_frame()
        lines = lines.with_columns(
            cells=line.str.replace_all('\\"', '""', literal=True).str.extract_all(self.cell)
        )
        if (lines["cells"].list.len() > self.width).any():
            lines = lines.with_columns(cells=self._without_overflow(cells))
        return str(lines.select(tabbed.str.join("\n")).item())

    def _without_overflow(self, cells: pl.Expr) -> pl.Expr:
        """A row may end with a # remark, or its last cell may be several words that follow a number."""

        def begins(position: int, pattern: str) -> pl.Expr:
            return cells.list.get(position, null_on_oob=True).str.contains(f"^{pattern}").fill_null(False)

        last, number = self.width - 1, "[-+]?[0-9]"
        phrase = pl.concat_list(cells.list.head(last), cells.list.slice(last).list.join(" "))
        return (
            pl.when(begins(0, number) & begins(self.width, "#"))
            .then(cells.list.head(self.width))
            .when(
                begins(0, number)
                & begins(last - 1, number)
                & begins(last, r"\p{L}")
                & begins(self.width, r"\p{L}")
            )
            .then(phrase)
            .otherwise(cells)
        )


def find_spacing(lines: list[str], source: str) -> Spacing | None:
    """How spaces separate the columns of a text with these first lines. None if they do not."""
    lines = [line for line in lines if line.strip()]
    rows = [line.strip() for line in lines if not re.match(r"\s*(#+(\s|$)|%)", line)]
    rows = rows[len(rows) // 2 :]
    if not rows or 2 * sum(map(_has_separators, rows)) >= len(rows) or _is_one_column(rows):
        return None
    limits.check_shape(1, len(rows[-1].split()), source)
    cuts = [spacing for cell in _CELLS if (spacing := _even_cut(cell, rows))]
    cuts.sort(key=lambda cut: sum(len(re.findall(cut.cell, line)) != cut.width for line in lines[1:]))
    # R names every column but the first, which holds the names of the rows.
    for unnamed in (1, 0) if all(re.match(r'"\d+" ', row) for row in rows) else (0, 1):
        for spacing in cuts:
            if named := _with_header(spacing, lines, rows, unnamed):
                return named
    return next((spacing for spacing in cuts if _needs_no_header(spacing, lines, rows)), None)


def _has_separators(line: str) -> bool:
    """Quoted marks and decimal commas separate nothing."""
    bare = re.sub(rf"{_QUOTED}|(?<!\S)[-+]?\d+,\d+(?!\S)", "", line)
    return bool(re.search(r"[\t;,|]", bare))


def _is_one_column(rows: list[str]) -> bool:
    """Whether the spaces lie within values, as in 1 234, 5 kg and 31 Dec 2024."""
    units = {re.sub(rf"^(?:{_THOUSANDS.pattern}|[-+]?[0-9][0-9.,]*)(?= [^\s\d]+$)", "", row) for row in rows}
    has_one_unit = len(units) == 1 and not units & {*rows} and not _VALUE.fullmatch(min(units).strip())
    return (
        has_one_unit or all(map(_THOUSANDS.fullmatch, rows)) or bool(look_like_dates(pl.Series(rows)).all())
    )


def _even_cut(cell: str, rows: list[str]) -> Spacing | None:
    """This way of cutting, if it gives most rows one width and a column of values."""
    cut = [re.findall(cell, row) for row in rows]
    width = median_high(map(len, cut))
    even = [cells for cells in cut if len(cells) == width]
    has_values = any(2 * _count_values(column) > len(even) for column in zip(*even, strict=True))
    return Spacing(cell, width) if width > 1 and 3 * len(even) >= 2 * len(cut) and has_values else None


def _with_header(spacing: Spacing, lines: list[str], rows: list[str], unnamed: int) -> Spacing | None:
    """With the line above the data that names all the columns but the first `unnamed`, if there is one."""
    if unnamed and not _have_row_names(rows):
        return None
    usual = median_high(_count_values(re.findall(spacing.cell, row)) for row in rows)
    found = []
    for line in lines:
        if not line.startswith(("#", "%")) and 2 * _count_values(re.findall(spacing.cell, line)) > usual:
            break
        cuts = (re.findall(pattern, re.sub(r"^[#%] *(?=[^\W\d])", "", line)) for pattern in _NAMES)
        names = next((names for names in cuts if len(names) == spacing.width - unnamed), None)
        if names and not (_has_separators(line) or re.match(_RULE, line)):
            found.append(spacing._replace(header=line, names=("",) * unnamed + tuple(names)))
    found = [one for one in found if not _are_units(one.names)] or found[:1]
    found = [one for one in found if not one.header.startswith(("#", "%"))] or found
    return found[-1] if found else None


def _have_row_names(rows: list[str]) -> bool:
    firsts = [re.findall(_CELLS[1], row)[0] for row in rows]
    are_counted = (
        all(first.isdecimal() for first in firsts) and int(firsts[-1]) - int(firsts[0]) == len(rows) - 1
    )
    return len({*firsts}) == len(rows) and (are_counted or all(first.startswith('"') for first in firsts))


def _needs_no_header(spacing: Spacing, lines: list[str], rows: list[str]) -> bool:
    """Rows of values may follow any title. Rows with words, below a shorter line, are one column of phrases."""
    cells = [cell for row in rows for cell in re.findall(spacing.cell, row)]
    first = next(line for line in lines if not line.startswith("# "))
    is_even = len(re.findall(spacing.cell, first)) == spacing.width and not _has_separators(first)
    return is_even or 10 * _count_values(cells) >= 9 * len(cells)


def _are_units(cells: tuple[str, ...]) -> bool:
    return 2 * sum(cell == "-" or is_surely_a_unit(cell) for cell in cells) >= len(cells)


def _count_values(cells: Iterable[str]) -> int:
    return sum(bool(_VALUE.fullmatch(cell)) for cell in cells)
