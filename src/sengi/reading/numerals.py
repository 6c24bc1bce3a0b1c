"""The spellings of numbers."""

import re
from collections.abc import Callable

import polars as pl

from sengi.reading.grid import CellError
from sengi.reading.missing import NO_NUMBER

_SIGN = "[$¢-¥฿₠-₿＄￥]"
_CURRENCY = rf"(?:[A-Z]{{0,2}}{_SIGN}|USD|EUR|GBP|CHF|JPY)"
_DIGITS = r"[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?"
_UNIT = rf"(?:(?:[^\W\d_]|{_SIGN}|[%‰°/℃℉])[^0-9]{{0,11}}[23]?)"
_QUANTITY = rf"^[-+('\s]*{_CURRENCY}?[-+(\s]*{_DIGITS}\s*{_UNIT}?[-)*]?$"
_PARTS = rf"^([-+]?)({_CURRENCY}?)\s*([-+]?{_DIGITS})\s*({_UNIT}?)$"
# 2nd, 12B, 1.2.3, 2024Q1
_CODE = r"^\d+((st|nd|rd|th)\b|[A-Z]{1,2}$)|^\d+(\.\d{1,2}){2}|^\d{1,3}(\.\d{1,3}){3}$|^\d{4} ?[Qq][1-4]$"
_COMPOUND = rf"^[-+]?{_DIGITS}\s*(?:±|\+/?-|[×x*·]\s*10[\^⁻⁰¹²³⁴-⁹])"  # 1.2 ± 0.1, 1.2×10^3
_DOUBTFUL = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _spelling(decimal: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}'’\s][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return rf"^[-+]?(?:{grouped}|[0-9]*)(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def look_like_numbers(cells: pl.Series) -> pl.Series:
    """Which cells are meant as numbers, whether or not they can be read."""
    cells = _typed_plainly(cells)
    return cells.str.contains(f"{_QUANTITY}|{_COMPOUND}") & ~cells.str.contains(_CODE)


def looks_like_number(cell: str) -> bool:
    return bool(re.match(f"{_QUANTITY}|{_COMPOUND}", cell.replace("−", "-"))) and not re.match(_CODE, cell)


def parse_numbers(
    cells: pl.Series, decimal: str | None, usual: Callable[[str], str | None]
) -> tuple[pl.Series, str]:
    """Finite Float64 with null for the rest, and the unit that all the cells share. True is 1, and false 0.

    Without `decimal`, the column must settle what 1,234 or 1.234 means. Failing that, `usual` is given such
    a cell and names the decimal mark, if it can.
    """
    values, unit = cells.cast(pl.Float64, strict=False), ""
    is_plain = cells.filter(values.is_null()).str.contains(NO_NUMBER).all()
    if not is_plain and cells.str.contains(rf"^(?i:true|false)$|{NO_NUMBER}").all():
        return cells.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None), unit
    if not is_plain:
        cells, unit = _bare(cells)
    if decimal is None and (doubtful := cells.str.contains(_DOUBTFUL)).any():
        row = doubtful.arg_true()[0]
        marks = decimal_marks(cells.head(1000) if is_plain else cells) or decimal_marks(cells)
        decimal = min(marks) if len(marks) == 1 else None if marks else usual(cells[row])
        if decimal is None:
            problem = "is ambiguous, since its mark may be decimal or may separate thousands."
            raise CellError(row, f"{problem} Name the decimal mark: --decimal '.' or --decimal ','.")
    if not is_plain or decimal == ",":
        values = _read(cells, decimal) if decimal else _read(cells, ",").fill_null(_read(cells, "."))
    return values.set(~values.is_finite().fill_null(True), None), unit


def decimal_marks(cells: pl.Series) -> set[str]:
    """The marks that some cell proves to be decimal, as 7,4 and 1.234.567 do for the comma."""
    cells = cells.filter(cells.str.contains("[0-9]"))
    point, comma = (cells.str.contains(_SPELLINGS[mark]) for mark in ".,")
    return {mark for mark, proof in [(".", point & ~comma), (",", comma & ~point)] if proof.any()}


def _read(cells: pl.Series, decimal: str) -> pl.Series:
    marks = [",", "."] if decimal == "." else [".", ","]
    plain = cells.str.replace_many([*marks, *"'’ \xa0\u202f\u2009"], ["", ".", *[""] * 6])
    return plain.cast(pl.Float64, strict=False).set(~cells.str.contains(_SPELLINGS[decimal]), None)


def _typed_plainly(cells: pl.Series) -> pl.Series:
    """Without the dashes and invisible marks that come with pasted text, or Fortran's exponent in 1.0D+00."""
    cells = cells.str.replace_many([*"−–‐‑\u200b\u200e\u200f\u202a\u202c\ufeff"], [*"----", *[""] * 6])
    return cells.str.replace(r"(\.[0-9]*)[dD]([-+][0-9]{2,3})$", "${1}e$2")


def _bare(cells: pl.Series) -> tuple[pl.Series, str]:
    """The cells with plain minus signs, and without a unit or currency if every number has the same."""
    if cells.str.contains(r"^[-+]?[0-9.,]*$").all():
        return cells, ""
    cells = _typed_plainly(cells).str.replace(r"^\((.*[0-9].*)\)$", "-$1")
    cells = cells.str.replace(r"^([0-9][0-9.,]*)-$", "-$1")
    numbers = cells.filter(cells.str.contains(_PARTS))
    if numbers.is_empty() or not numbers.head(1).str.replace(_PARTS, "$2$4").item():
        return cells, ""
    units = numbers.str.replace(_PARTS, "$2$4").unique()
    return (cells.str.replace(_PARTS, "$1$3"), units.item()) if len(units) == 1 else (cells, "")
