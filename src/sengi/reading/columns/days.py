"""The spellings of a day, and what only a whole column can settle: the order of its fields, and the century."""

import re
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np

from sengi.reading.columns.distinct import CellError

_MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_N, _NTH, _YEAR = "[0-9]{1,2}", "[0-9]{1,2}(?:st|nd|rd|th)?", "(?:[0-9]{4}|[0-9]{2})"
_LONG_YEAR, _MONTH = "[12][0-9]{3}", "(?:0[1-9]|1[0-2])"

# What counts as a day at all. The parsers would also take 1.2.3, 10-19 and May.
DAY = "|".join(
    (
        rf"[0-9]{{4}}[-/.]{_N}[-/.]{_N}|{_N}[-/]{_N}[-/]{_YEAR}",
        rf"{_N}\. ?{_N}\. ?{_LONG_YEAR}|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}",
        rf"{_NTH}[-/. ]*{_MONTH_NAME}[-/, ]*{_YEAR}|{_MONTH_NAME}[-/ ]+{_NTH}[-/, ]+{_YEAR}",
        rf"{_LONG_YEAR}[-/ ]{_MONTH_NAME}(?:[-/ ]{_NTH})?|{_MONTH_NAME}(?:[-/, ]+{_LONG_YEAR}|-[0-9]{{2}})",
        rf"{_LONG_YEAR}[-/]{_MONTH}|{_MONTH}[-/]{_LONG_YEAR}|{_LONG_YEAR}[- ]?q[1-4]|q[1-4][-/ ]{_LONG_YEAR}",
    )
)
_PACKED = rf"{_LONG_YEAR}{_MONTH}(?:[0-9]{{2}})?"  # a number, unless a date is called for
_is_day = re.compile(f"{DAY}|{_PACKED}").fullmatch

# By the digits in each field, where 2 stands for one or two. The day and the month go into the braces.
_FORMATS = {"422": "%Y %m %d", "224": "{} %Y", "222": "{} %y", "42": "%Y %m", "24": "%m %Y"}
_FORMATS |= {"8": "%Y%m%d", "6": "%Y%m"}
_SOON = 10  # years ahead, within which a date is nothing strange
_LEAST_GAP = 10  # years of a century that a column must leave out, to show where it begins


def parse_days(spellings: Sequence[str], day_first: bool | None, near: int | None) -> list[date | None]:
    """The day that each lower-case spelling means, if any. A year of two digits is the one closest to `near`."""
    days = _in_their_order(spellings) if day_first is None else [read_day(s, day_first) for s in spellings]
    short = {i: day for i, day in enumerate(days) if day and not re.search("[0-9]{4}", spellings[i])}
    first = near - 50 if near else _first_year({day.year for day in short.values()})
    if first is None:
        row = max(short, key=short.__getitem__)
        raise CellError(row, "may lie in the future, or a century earlier.", "Write the years in full.")
    for i, day in short.items():
        days[i] = _in_year(day, first + (day.year - first) % 100)
    return days


def read_day(spelling: str, day_first: bool) -> date | None:
    """The day that one spelling means. Years of two digits run from 1969 to 2068, as in POSIX."""
    if not _is_day(spelling):
        return None
    if quarter := re.search("q([1-4])", spelling):
        spelling = f"{re.findall('[0-9]{4}', spelling)[0]}-{3 * int(quarter[1]) - 2}"
    fields = re.findall("[0-9]+|[a-z]{3,}", spelling)
    try:
        if not all(map(str.isdecimal, fields)):
            return _with_named_month(fields)
        form = _FORMATS["".join(str(max(2, len(field))) for field in fields)]
        return datetime.strptime(" ".join(fields), form.format("%d %m" if day_first else "%m %d")).date()
    except ValueError:
        return None


def _with_named_month(fields: list[str]) -> date:
    """dateutil knows the English names in any locale, which strptime does not."""
    from dateutil import parser  # type: ignore[import-untyped]

    if all(len(field) != 4 for field in fields if field.isdecimal()):
        fields = [*fields[:-1], str(datetime.strptime(fields[-1], "%y").year)]
    return parser.parse(" ".join(fields), default=datetime(2000, 1, 1)).date()


def _in_their_order(spellings: Sequence[str]) -> list[date | None]:
    """The order of day and month is the one that fits more of the spellings. Dots put the day first."""
    by_day, by_month = ([read_day(spelling, order) for spelling in spellings] for order in (True, False))
    misfits = by_day.count(None) - by_month.count(None)
    for row, (one, other) in enumerate(zip(by_day, by_month, strict=True)):
        if not misfits and one and other and one != other and re.search("[-/]", spellings[row]):
            raise CellError(row, "may have the day or the month first.", "Add --day-first or --month-first.")
    days = by_day if misfits <= 0 else by_month
    if _may_begin_with_years({s: day for s, day in zip(spellings, days, strict=True) if day}):
        options = "If so, write the years in full. If it is last, add --day-first or --month-first."
        raise CellError(next(row for row, day in enumerate(days) if day), "may have the year first.", options)
    return days


def _may_begin_with_years(days: dict[str, date]) -> bool:
    """Whether dates such as 24-01-15 and 24-01-16 all lie closer together with the year first."""
    if not days or not all(re.fullmatch(r"\d\d\D\d\d?\D\d\d", spelling) for spelling in days):
        return False
    readings = (read_day("-".join(re.split(r"\D", spelling)[::-1]), True) for spelling in days)
    turned = [day for day in readings if day]
    return len(turned) == len(days) and max(turned) - min(turned) < max(days.values()) - min(days.values())


def _first_year(years: set[int]) -> int | None:
    """Where the hundred years begin that a column's years of two digits lie in, given their POSIX readings.

    If some of those are in the future, the years are taken as one unbroken run that ends by the near future.
    A run from the recent past to the far future, 2020 to 2056, could as well be 1920 to 1956, and gives None.
    """
    now = date.today().year
    if max(years, default=now) <= now + _SOON:
        return 1969
    ordered = np.array(sorted(years))
    gaps = np.diff(ordered, append=ordered[0] + 100)
    first, last = int(np.roll(ordered, -1)[gaps.argmax()]), int(ordered[gaps.argmax()])
    if gaps.max() < _LEAST_GAP or (first <= last and first <= now):
        return None
    return now + _SOON - (now + _SOON - last) % 100 - 99


def _in_year(day: date, year: int) -> date | None:
    try:
        return day.replace(year=year)
    except ValueError:  # 29 February 1900
        return None
