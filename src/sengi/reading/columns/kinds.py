"""The one reader of columns: whether cells are numbers, dates or categories, and their values as such.

Files and data frames both come here. It uses no Polars, whose threads hang in a forked process.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array, brief, count
from sengi.reading.columns.dates import EPOCH, looks_like_date, parse_dates
from sengi.reading.columns.distinct import CellError, Cells, blaming_rows, some_rows
from sengi.reading.columns.labels import spelled
from sengi.reading.columns.missing import is_fault, is_no_label, is_no_number
from sengi.reading.columns.numerals import UsualMark, looks_like_number, parse_numbers, parse_truths
from sengi.reading.columns.strays import MANY_VALUES, Strays

Kind: TypeAlias = Literal["number", "date", "category"]

_NOT_NUMBER = (
    "is not a usable number. Write a finite number such as 1234.5, with the same units in every row or none."
)
_NOT_DATE = "is not a usable date. Write it like the others, or as 2024-03-31 or 2024-03-31 14:05:00."


def _point(cell: str, is_beside_hundreds: bool) -> str | None:
    return "." if "." in cell else None


class CellRules(NamedTuple):
    """What is known about a column, apart from its cells."""

    name: str
    decimal: str | None = None
    usual: UsualMark = _point
    day_first: bool | None = None
    utc: bool = False
    near: np.datetime64 | None = None  # the middle of the dates that a model was fitted to
    codes_are_gaps: bool | None = None  # None if only a habit of them shows it


class Reading(NamedTuple):
    """The value of each distinct cell: float64 with NaN, datetime64[us] with NaT, or labels with None."""

    values: Array
    unit: str = ""
    notes: Sequence[str] = ()


def read_cells(cells: Cells, rules: CellRules, kind: str | None = None) -> Reading:
    """The cells as this `kind`, or as the one that they are. A cell that could be misread raises a CellError."""
    found = kind or kind_of(cells)
    with blaming_rows(cells.codes):
        if found == "number":
            return _numbers(cells, rules, may_be_categories=kind is None)
        return Reading(_dates(cells, rules) if found == "date" else _labels(cells))


def kind_of(cells: Cells) -> Kind:
    """What at least half of the cells that are not missing look like."""
    codes, counts = np.unique(_sample(cells), return_counts=True)
    some = [cells.cell(code) for code in codes.tolist()]
    kinds = np.array([_look(cell) for cell in some], str)
    rows = {kind: counts[kinds == kind].sum() for kind in ("number", "date", "category")}
    half = max(sum(rows.values()), 1) / 2
    if rows["number"] >= half or not some:
        return "number"
    if rows["date"] >= half:
        return "date"
    return "number" if _are_measurements(some) else "category"


def _sample(cells: Cells) -> Array:
    """The codes of some cells that are not missing."""

    def present(codes: Array) -> Array:
        known = [c for c in np.unique(codes).tolist() if c in cells.typed or not is_no_number(cells.texts[c])]
        return codes[np.isin(codes, known)]

    rows = some_rows(len(cells.codes))
    if 10 * len(codes := present(cells.codes[rows])) >= len(rows):
        return codes
    codes = present(cells.codes)
    return codes[some_rows(len(codes))]


def _look(cell: Any) -> str:
    if not isinstance(cell, str):
        return "date" if isinstance(cell, datetime | timedelta) else "number"
    if is_fault(cell):
        return "fault"
    return "date" if looks_like_date(cell) else "number" if looks_like_number(cell) else "category"


def _are_measurements(distinct: list[Any]) -> bool:
    """Whether many numbers stand beside a repeated word such as "ND", or share a unit as 273K may and 12B not."""
    texts = list(map(str, distinct))
    if len({match and match[1] for match in (re.search(r"\d([A-Z]{1,2})$", text) for text in texts)}) == 1:
        texts = [re.sub(r"(\d)[A-Z]{1,2}$", r"\1", text) for text in texts]
    return sum(map(looks_like_number, texts)) >= max(MANY_VALUES, len(texts) / 2)


def _numbers(cells: Cells, rules: CellRules, *, may_be_categories: bool) -> Reading:
    values, unit = _parsed(cells, cells.texts, rules)
    odd = _unread(cells, np.isnan(values))
    faults = {text: codes for text, codes in odd.items() if is_fault(text)}
    odd = {text: codes for text, codes in odd.items() if text not in faults}
    known = values[~np.isnan(values)]
    if odd and not known.size and not np.isnan(parse_truths(list(odd))).any():
        return Reading(parse_truths(cells.texts))
    strays = Strays(_rows_of(cells, odd), bool((known == known.round()).all()), rules.name)
    if inside := strays.numbers():
        values, unit = _parsed(cells, [inside.get(text, text) for text in cells.texts], rules)
    inside = {text: number for text, number in inside.items() if not np.isnan(values[odd[text][0]])}
    gaps = {text: rows for text, rows in strays.counts.items() if np.isnan(values[odd[text][0]])}
    if gaps and may_be_categories and strays.are_categories(len(cells.texts), len(cells.codes)):
        return Reading(_labels(cells))
    typo = strays._replace(counts=gaps).typo(expected=bool(rules.codes_are_gaps or len(inside) > 1))
    if gaps and (rules.codes_are_gaps is False or not (known.size or rules.codes_are_gaps)):
        typo = next(iter(gaps))
    typo = next(filter(gaps.__contains__, strays.numbers()), typo)  # such as a bound in another unit
    if typo is not None:
        raise CellError(odd[typo][0], _NOT_NUMBER, among="number")
    return Reading(values, unit, _notes(rules.name, inside, _rows_of(cells, faults) | gaps))


def _parsed(cells: Cells, texts: list[str], rules: CellRules) -> tuple[Array, str]:
    values, unit = parse_numbers(texts, rules.decimal, rules.usual)
    if unit and cells.typed:  # the typed numbers lack it
        values[:], unit = np.nan, ""
    values[list(cells.typed)] = [_number(cell) for cell in cells.typed.values()]
    return np.where(np.isinf(values), np.nan, values), unit


def _number(cell: Any) -> float:
    try:
        return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)
    except (TypeError, OverflowError):
        return np.nan


def _unread(cells: Cells, has_no_value: Array) -> dict[str, list[int]]:
    """The codes of each cell that gave no value, and is not a missing one."""
    unread: dict[str, list[int]] = {}
    for code in np.flatnonzero(has_no_value).tolist():
        if not is_no_number(text := str(cells.cell(code))):
            unread.setdefault(text, []).append(code)
    return unread


def _rows_of(cells: Cells, codes: dict[str, list[int]]) -> dict[str, int]:
    return {text: int(cells.counts[each].sum()) for text, each in codes.items()}


def _notes(name: str, inside: dict[str, str], gaps: dict[str, int]) -> list[str]:
    notes = []
    if inside:
        text, number = next(iter(inside.items()))
        others = ", and others like it" * (len(inside) > 1)
        notes.append(f"Read {brief(text)} in {brief(name)} as {number}{others}.")
    if gaps:
        shown = ", ".join(map(brief, list(gaps)[:3])) + " and others" * (len(gaps) > 3)
        notes.append(f"Took {shown} in {brief(name)} as missing ({count(sum(gaps.values()), 'cell')}).")
    return notes


def _dates(cells: Cells, rules: CellRules) -> Array:
    texts = list(cells.texts)
    moments = {code: cell for code, cell in cells.typed.items() if isinstance(cell, datetime | timedelta)}
    for code in cells.typed.keys() - moments.keys():
        texts[code] = spelled(cells.typed[code])  # such as 20241231
    values = parse_dates(texts, rules.day_first, utc=rules.utc, near=rules.near, name=rules.name)
    values[list(moments)] = [_moment(cell, rules.utc) for cell in moments.values()]
    for text, codes in _unread(cells, np.isnat(values)).items():
        if not is_fault(text):
            raise CellError(codes[0], _NOT_DATE, among="date")
    return values


def _moment(cell: datetime | timedelta, utc: bool) -> datetime:
    if isinstance(cell, timedelta):
        return EPOCH.item() + cell
    return cell.replace(tzinfo=None) - ((utc and cell.utcoffset()) or timedelta())


def _labels(cells: Cells) -> Array:
    texts, joined = list(cells.texts), "|".join(cells.texts)
    if not (joined.isascii() and joined.isprintable()) or "  " in joined or ".0" in joined:
        texts = list(map(spelled, texts))
    for code, cell in cells.typed.items():
        texts[code] = spelled(cell)
    return np.array([None if is_no_label(text) else text for text in texts], object)
