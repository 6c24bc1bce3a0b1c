"""The spellings of numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from sengi.checks import Array
from sengi.reading.columns.distinct import CellError

if TYPE_CHECKING:
    import polars as pl

# Given a cell such as 1.234, and whether its column also has cells such as 987: the decimal mark, if it is known.
UsualMark: TypeAlias = Callable[[str, bool], str | None]

_SIGN = "[$¢-¥฿₠-₿＄￥]"
_CURRENCY = rf"(?:[A-Z]{{0,2}}{_SIGN}|USD|EUR|GBP|CHF|JPY)"
_DIGITS = r"[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?"
_UNIT = rf"(?:(?:[^\W\d_]|{_SIGN}|[%‰°/℃℉])[^0-9]{{0,11}}[23]?)"
_QUANTITY = rf"^[-+('\s]*{_CURRENCY}?[-+(\s]*{_DIGITS}\s*{_UNIT}?[-)*]?$"
_PARTS = rf"^([-+]?)({_CURRENCY}?)\s*([-+]?{_DIGITS})\s*({_UNIT}?)$"
# 2nd, 12B, 1.2.3, 2024Q1
_CODE = r"^\d+((st|nd|rd|th)\b|[A-Z]{1,2}$)|^\d+(\.\d{1,2}){2}|^\d{1,3}(\.\d{1,3}){3}$|^\d{4} ?[Qq][1-4]$"
_COMPOUND = rf"^[-+]?{_DIGITS}\s*(?:±|\+/?-|[×x*·]\s*10[\^⁻⁰¹²³⁴-⁹])"  # 1.2 ± 0.1, 1.2×10^3
DOUBTFUL = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _spelling(decimal: str, group: str) -> str:
    """The pattern of a number. Digits are grouped by one mark throughout, so the comma in 1 300,125 is decimal."""
    threes = rf"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?:['’\s][0-9]{{3}})+)"
    grouped = rf"{threes}|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return rf"^[-+]?(?:{grouped}|[0-9]*)(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


_SPELLINGS = {".": re.compile(_spelling(".", ",")).match, ",": re.compile(_spelling(",", ".")).match}
_UNGROUPED = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(f"{group}'’ \t\n\xa0\u202f\u2009"))
    for mark, group in (".,", ",.")
}
# The dashes and invisible marks that come with pasted text, and the wide digits of East Asian keyboards.
_PASTED = dict.fromkeys("−–‐‑", "-") | dict.fromkeys("\u200b\u200e\u200f\u202a\u202c\ufeff", "")
_PASTED |= dict(zip("０１２３４５６７８９．，－＋", "0123456789.,-+", strict=True))
_UNPASTED = str.maketrans(_PASTED)
_FORTRAN = r"(\.[0-9]*)[dD]([-+][0-9]{2,3})$"  # 1.0D+00
_TRUTHS = {"true": 1.0, "false": 0.0}

_is_quantity, _is_code = re.compile(f"{_QUANTITY}|{_COMPOUND}").match, re.compile(_CODE).search
_is_doubtful, _parts = re.compile(DOUBTFUL).match, re.compile(_PARTS).match
_is_bare = re.compile(r"[-+]?[0-9.,]*(?:[eE][-+]?[0-9]+)?").fullmatch


def looks_like_number(text: str) -> bool:
    """Whether a cell is meant as a number, whether or not it can be read."""
    text = re.sub(_FORTRAN, r"\1e\2", text.translate(_UNPASTED))
    return bool(_is_quantity(text)) and not _is_code(text)


def look_like_numbers(cells: "pl.Series") -> "pl.Series":
    """`looks_like_number` for a whole column of a file."""
    cells = cells.str.replace_many(_PASTED).str.replace(_FORTRAN, "${1}e$2")
    return cells.str.contains(f"{_QUANTITY}|{_COMPOUND}") & ~cells.str.contains(_CODE)


def parse_numbers(texts: Sequence[str], decimal: str | None, usual: UsualMark) -> tuple[Array, str]:
    """Finite numbers with NaN for the rest, and the unit that all of them share.

    >>> parse_numbers(["1.234,5 €", "(2 €)", "?"], None, lambda *_: None)
    (array([1234.5,   -2. ,    nan]), '€')
    """
    texts, unit = split_unit(texts)
    decimal = decimal or settle_mark(texts, usual)
    values = _read(texts, decimal or ".")
    if not decimal and (unread := np.flatnonzero(np.isnan(values))).size:
        values[unread] = _read([texts[i] for i in unread.tolist()], ",")
    return np.where(np.isfinite(values), values, np.nan), unit


def parse_truths(texts: Sequence[str]) -> Array:
    """1 for true, 0 for false, and NaN for the rest."""
    return np.array([_TRUTHS.get(text.lower(), np.nan) for text in texts])


def settle_mark(texts: Sequence[str], usual: UsualMark) -> str | None:
    """The decimal mark, if a cell such as 1,234 depends on it. Other cells prove it, or else `usual` names it."""
    doubtful = next(filter(_is_doubtful, texts), None)
    if doubtful is None:
        return None
    marks = decimal_marks(texts)
    if len(marks) == 1:
        return min(marks)
    lengths = {len(whole) for text in texts if (whole := text.lstrip("-+")).isdecimal()}
    if not marks and (mark := usual(doubtful, bool(lengths) and max(lengths) <= 3)):
        return mark
    raise CellError(
        texts.index(doubtful),
        "is ambiguous, since its mark may be decimal or may separate thousands.",
        "Name the decimal mark: --decimal '.' or --decimal ','.",
    )


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be decimal, as 7,4 and 1.234.567 do for the comma."""
    marks, point, comma = set(), _SPELLINGS["."], _SPELLINGS[","]
    for text in texts:
        if (fits_point := point(text) is not None) != (comma(text) is not None) and text.strip("-+.,"):
            marks.add("." if fits_point else ",")
    return marks


def _read(texts: Sequence[str], decimal: str) -> Array:
    fits = _SPELLINGS[decimal]
    plain = "\0".join([text if fits(text) else "" for text in texts]).translate(_UNGROUPED[decimal])
    return np.fromiter(map(_float, plain.split("\0")), float, len(texts))


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def split_unit(texts: Sequence[str]) -> tuple[Sequence[str], str]:
    """The cells with plain minus signs, and without a unit or currency if every number has the same."""
    if all(map(_is_bare, texts)):
        return texts, ""
    plain, bare, units = [], [], set()
    for text in texts:
        parts = _parts(text) or _parts(text := _typed_plainly(text))
        plain.append(text)
        bare.append(parts[1] + parts[3] if parts else text)
        if parts:
            units.add(parts[2] + parts[4])
    return (bare, min(units)) if len(units) == 1 else (plain, "")


def _typed_plainly(text: str) -> str:
    """The text with a leading minus for the (5) and 5- of accounts, and nothing of pasted text or Fortran."""
    text = re.sub(_FORTRAN, r"\1e\2", text.translate(_UNPASTED))
    return re.sub(r"^\((.*[0-9].*)\)$|^([0-9][0-9.,]*)-$", r"-\1\2", text)
