"""The spellings of dates and times."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sengi.checks import Array
from sengi.reading.columns.days import DAY, parse_days, read_day
from sengi.reading.columns.distinct import CellError, factorised, some_rows
from sengi.reading.columns.respelling import RARE, respelled

if TYPE_CHECKING:
    import polars as pl

EPOCH = np.datetime64(0, "us")
_NO_DAY = "\0"  # stands for the day of a bare time

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_BEFORE_TIME, _HOUR, _SIXTY = r"(?:t|_|,? +(?:at )?)", r"(?:[01]?[0-9]|2[0-4])", "[0-5][0-9]"
_SECOND = rf"{_SIXTY}(?:[.,][0-9]+)?"
_AFTER_HOUR = (
    rf"({_SIXTY})(?::({_SECOND}))? ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt|[a-z]{{1,3}}[sde]t)?"
    r"(?:([-+])([0-9]{2}):?([0-9]{2})?)?"
)
_TIME, _DOTTED = rf"{_HOUR}:{_AFTER_HOUR}", rf"({_HOUR})\.({_SIXTY})\.({_SECOND})"
_ELAPSED = rf"[0-9]{{2,5}}:{_SIXTY}:{_SECOND}"  # its hours may pass 24
_SHAPE = (
    rf"(?i)^(?:{_WEEKDAY}(?:{DAY})(?:{_BEFORE_TIME}(?:{_TIME}|{_DOTTED}|{_HOUR}\.{_SIXTY}))?"
    rf"|{_TIME}|{_DOTTED}|{_ELAPSED}|{RARE})$"
)
_CLOCK_NAME = r"(?i)(?!.*dat).*(time|zeit|clock|hour|\b(ora|hora|heure|tijd|tid|aika|klo)\b)"
_BIRTH_NAME = r"(?i)birth|geburt|naissance|nacimiento|(?<![a-z])(born|dob)(?![a-z])"
_MIDDLE_AGE = 48  # years. The century around it ends with next year's births.

has_offset = re.compile(r"(?i):\d\d.*(z|utc|gmt|[-+]\d\d:?(\d\d)?)$").search
looks_like_date = re.compile(_SHAPE).match
_day_and_hour = re.compile(rf"{_WEEKDAY}(.*?){_BEFORE_TIME}({_HOUR})|()([0-9]{{1,5}})").fullmatch
_after_hour, _dotted = re.compile(_AFTER_HOUR).fullmatch, re.compile(_DOTTED).fullmatch
_DOTTED_AFTER_DAY = re.compile(rf"(?<=[0-9])({_BEFORE_TIME}{_HOUR})\.({_SIXTY})(?:\.({_SECOND}))?$", re.I)


def look_like_dates(cells: "pl.Series") -> "pl.Series":
    """Which cells of a file's column are meant as dates or times, whether or not the calendar has them."""
    return cells.str.contains(_SHAPE)


def parse_dates(
    texts: Sequence[str],
    day_first: bool | None = None,
    *,
    utc: bool = False,
    near: np.datetime64 | None = None,
    name: str = "",
) -> Array:
    """datetime64[us], with NaT for the rest. A bare time counts from 1970-01-01.

    A time is the one on the wall, which daily and weekly habits follow. With `utc`, its offset is taken off.
    The dates are known to lie around `near`, if that is given. The column's `name` may tell of times or births.

    >>> parse_dates(["31 Dec 2024 2:05 PM", "18:30", "soon"]).astype("datetime64[m]").astype(str).tolist()
    ['2024-12-31T14:05', '1970-01-01T18:30', 'NaT']
    """
    # A million stamps have few spellings up to their first colon, and few from there on.
    texts = _with_colons(texts, near, name)
    if near is None and re.search(_BIRTH_NAME, name):
        near = np.datetime64("today", "Y") - _MIDDLE_AGE
    heads, head_codes = factorised([text[: text.find(":") + 1] or text for text in texts])
    tails, tail_codes = factorised([text.partition(":")[2] for text in texts])
    try:
        days, hours = _days_and_hours(heads, day_first, near)
    except CellError as error:
        error.row = int((head_codes == error.row).argmax())
        raise
    seconds, halves, offsets = np.array([_rest(tail) for tail in tails]).reshape(-1, 3)[tail_codes].T
    hours = np.where(np.isnan(halves), hours[head_codes], hours[head_codes] % 12 + halves)
    seconds = 3600 * hours + seconds - (offsets if utc else 0)
    return days[head_codes] + (1e6 * seconds).round().astype("timedelta64[us]")


def _days_and_hours(
    heads: list[str], day_first: bool | None, near: np.datetime64 | None
) -> tuple[Array, Array]:
    pairs = [_split(head.lower()) for head in heads]
    spellings, codes = factorised([day for day, _ in pairs])
    try:
        days = parse_days(spellings, day_first, None if near is None else near.astype("M8[D]").item().year)
    except CellError as error:
        error.row = int((codes == error.row).argmax())
        raise
    dates = np.array(days, "datetime64[us]")
    dates[[spelling == _NO_DAY for spelling in spellings]] = EPOCH
    return dates[codes], np.array([hour for _, hour in pairs], float)


def _split(head: str) -> tuple[str, int]:
    """The spelling of the day, and the hour."""
    if not head.endswith(":"):
        return re.sub(f"^{_WEEKDAY}", "", head), 0
    parts = _day_and_hour(head[:-1])
    return ("", 0) if not parts else (parts[1], int(parts[2])) if parts[2] else (_NO_DAY, int(parts[4]))


def _rest(tail: str) -> tuple[float, float, float]:
    """The seconds past the hour, the hours that AM or PM adds, and the seconds ahead of UTC."""
    if not (parts := _after_hour(tail.lower())):
        return np.nan if tail else 0, np.nan, 0
    minute, second, half, sign, hours, minutes = parts.groups("0")
    offset = (3600 * int(hours) + 60 * int(minutes)) * (-1 if sign == "-" else 1)
    return 60 * int(minute) + float(second.replace(",", ".")), {"a": 0, "p": 12}.get(half, np.nan), offset


def _with_colons(texts: Sequence[str], near: np.datetime64 | None, name: str) -> Sequence[str]:
    """With 18:00:00 for 18.00.00, after a day or in a column of such times, and likewise for rarer spellings."""
    some = [texts[row] for row in some_rows(len(texts))]
    texts = respelled(texts, some)
    if any(map(_DOTTED_AFTER_DAY.search, some)):
        return [_DOTTED_AFTER_DAY.sub(r"\1:\2:\3", text).removesuffix(":") for text in texts]
    if _are_dotted_times([text for text in some if looks_like_date(text)], near, name):
        return [text.replace(".", ":", 2) if _dotted(text) else text for text in texts]
    return texts


def _are_dotted_times(texts: list[str], near: np.datetime64 | None, name: str) -> bool:
    """Whether cells such as 18.03.04 are times: if some can be no date, or what is known of the column says so."""
    if not texts or not all(map(_dotted, texts)):
        return False
    if near is not None:
        return bool(near.astype("M8[D]") == EPOCH)
    may_be_days = any(all(read_day(text, order) for text in texts) for order in (True, False))
    return not may_be_days or bool(re.match(_CLOCK_NAME, name))
