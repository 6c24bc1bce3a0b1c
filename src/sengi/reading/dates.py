"""The spellings of dates and times."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import polars as pl

from sengi.reading.grid import CellError

_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    "oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_NUMBERS = {name[:3]: number for number, name in enumerate(re.sub(r"\(.*?\)", "", _MONTHS).split("|"), 1)}
_NAME = rf"(?P<m>{_MONTHS})\.?"
_DAY, _YEAR = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?", r"(?P<y>[0-9]{4}|[0-9]{2})"
_LONG_YEAR, _MONTH = r"(?P<y>[12][0-9]{3})", r"(?P<m>0[1-9]|1[0-2])"

# The groups a and b are the day and the month, in an order that the column must settle.
_DAYS = (
    rf"(?P<y>[0-9]{{4}})[-/.](?P<m>[0-9]{{1,2}})[-/.]{_DAY}",
    rf"(?P<a>[0-9]{{1,2}})[-/](?P<b>[0-9]{{1,2}})[-/]{_YEAR}",
    rf"(?P<a>[0-9]{{1,2}})\. ?(?P<b>[0-9]{{1,2}})\. ?{_LONG_YEAR}",
    r"(?P<a>[0-9]{2})\.(?P<b>[0-9]{2})\.(?P<y>[0-9]{2})",
    rf"{_DAY}[-/. ]*{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}",
    rf"{_LONG_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_LONG_YEAR}[-/]{_MONTH}",
    rf"{_MONTH}[-/]{_LONG_YEAR}",
    rf"{_NAME}[-/, ]+{_LONG_YEAR}",
    rf"{_NAME}-(?P<y>[0-9]{{2}})",  # as a spreadsheet shows a month
    rf"{_LONG_YEAR}[- ]?q(?P<q>[1-4])",
    rf"q(?P<q>[1-4])[-/ ]{_LONG_YEAR}",
)
_PACKED = rf"{_LONG_YEAR}{_MONTH}(?P<d>[0-9]{{2}})?"  # a number, unless a date is called for
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?P<hour>[01]?[0-9]|2[0-4]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?"
    r"(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt|[a-z]{1,3}[sde]t)?"
    r"(?:(?P<sign>[-+])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?"
)
_ELAPSED = r"^([0-9]{2,5})(:[0-5][0-9]:[0-5][0-9](?:[.,][0-9]+)?)$"  # its hours may pass 24
_BEFORE_TIME = r"(?:t|_|,? +(?:at )?)"
_PARTS = rf"^{_WEEKDAY}(?P<day>.*?)(?:(?:^|{_BEFORE_TIME}){_TIME})?$"
_SHAPE = re.sub(r"\?P<\w+>", "?:", rf"(?i)^({_WEEKDAY}({'|'.join(_DAYS)})({_BEFORE_TIME}{_TIME})?|{_TIME})$")
_PATTERNS = [re.compile(pattern) for pattern in (*_DAYS, _PACKED)]
_ISO = {
    r"^\d{4}-\d\d-\d\d$": "%Y-%m-%d",
    r"^\d{4}-\d\d-\d\d \d\d:\d\d:[0-5]\d(\.\d+)?$": "%Y-%m-%d %H:%M:%S%.f",
    r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?$": "%Y-%m-%dT%H:%M:%S%.f",
}


def look_like_dates(cells: pl.Series) -> pl.Series:
    """Which cells are meant as dates or times, whether or not the calendar has them."""
    return cells.str.contains(f"{_SHAPE}|{_ELAPSED}")


def parse_dates(cells: pl.Series, day_first: bool | None, *, utc: bool = False) -> pl.Series:
    """Datetime("us"), with null for the rest. A bare time counts from 1970-01-01.

    A time is the one on the wall, which daily and weekly habits follow. With `utc`, its offset is taken off.
    """
    for shape, form in _ISO.items():
        if (cells.str.contains(shape) | (cells == "")).all():
            return cells.str.to_datetime(form, time_unit="us", strict=False)
    parts = cells.str.replace(_ELAPSED, "0$2").str.to_lowercase().str.extract_groups(_PARTS).struct.unnest()
    parts = parts.with_columns(hour=pl.coalesce(cells.str.extract(_ELAPSED), "hour"))
    spellings = parts["day"].fill_null("")
    days = _days(spellings.set(parts["hour"].is_not_null() & (spellings == ""), "1970-01-01"), day_first)
    return parts.select(pl.lit(days).cast(pl.Datetime("us")) + _time_of_day(utc)).to_series()


def looks_like_date(cell: str) -> bool:
    return bool(re.match(_SHAPE, cell) or re.match(_ELAPSED, cell))


def parse_each_date(cells: Sequence[str]) -> list[datetime | None]:
    """As `parse_dates` with no options, in plain Python. Polars hangs in a forked process."""
    try:
        return [datetime.fromisoformat(cell).replace(tzinfo=None) if cell else None for cell in cells]
    except ValueError:
        pairs = [_day_and_time(cell) for cell in cells]
    rows = {spelling: row for row, (spelling, _) in enumerate(pairs)}
    try:
        days = dict(zip(rows, _read_days(list(rows), None), strict=True))
    except CellError as error:
        raise CellError(list(rows.values())[error.row], error.problem) from None
    return [datetime.combine(day, time()) + since if (day := days[text]) else None for text, since in pairs]


def _day_and_time(cell: str) -> tuple[str, timedelta]:
    elapsed = re.match(_ELAPSED, cell)
    parts = re.match(_PARTS, re.sub(_ELAPSED, r"0\2", cell).lower())
    if not parts or not parts["hour"]:
        return parts["day"] if parts else "", timedelta()
    hour = int(elapsed[1] if elapsed else parts["hour"])
    hour = hour % 12 + 12 * (parts["half"] == "p") if parts["half"] else hour
    seconds = float((parts["second"] or "0").replace(",", "."))
    return parts["day"] or "1970-01-01", timedelta(hours=hour, minutes=int(parts["minute"]), seconds=seconds)


def _time_of_day(utc: bool) -> pl.Expr:
    hour, minute, second, hours, minutes = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = (60 * hours + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1) if utc else 0
    return ((60 * (60 * hour + minute - zone) + second) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))


def _days(cells: pl.Series, day_first: bool | None) -> pl.Series:
    spellings = cells.unique(maintain_order=True)
    try:
        days = pl.Series(_read_days(spellings.to_list(), day_first), dtype=pl.Date)
    except CellError as error:
        raise CellError((cells == spellings[error.row]).arg_true()[0], error.problem) from None
    return cells.replace_strict(spellings, days, return_dtype=pl.Date)


def _read_days(spellings: Sequence[str], day_first: bool | None) -> list[date | None]:
    """The order of day and month is the one that fits more of the spellings. Dots put the day first."""
    fields = [_fields(spelling) for spelling in spellings]
    if day_first is not None:
        return [_date(parts, day_first) for parts in fields]
    by_day, by_month = ([_date(parts, order) for parts in fields] for order in (True, False))
    misfits = by_day.count(None) - by_month.count(None)
    for row, (one, other) in enumerate(zip(by_day, by_month, strict=True)):
        if not misfits and one and other and one != other and re.search("[-/]", spellings[row]):
            raise CellError(row, "may have the day or the month first. Add --day-first or --month-first.")
    days = by_day if misfits <= 0 else by_month
    if _may_begin_with_years([parts for parts in fields if parts], [day for day in days if day]):
        problem = "may have the year first. Write years in full, or add --day-first or --month-first."
        raise CellError(next(row for row, day in enumerate(days) if day), problem)
    return days


def _may_begin_with_years(fields: list[dict[str, str]], days: list[date]) -> bool:
    """Whether dates such as 24-01-15 and 24-01-16 all lie closer together with the year first."""
    if not days or not all(len(parts.get("a", "")) == len(parts["y"]) == 2 for parts in fields):
        return False
    readings = (_date({"y": parts["a"], "m": parts["b"], "d": parts["y"]}, True) for parts in fields)
    turned = [day for day in readings if day]
    return len(turned) == len(fields) and max(turned) - min(turned) < max(days) - min(days)


def _fields(spelling: str) -> dict[str, str]:
    return next((match.groupdict() for pattern in _PATTERNS if (match := pattern.fullmatch(spelling))), {})


def _date(fields: dict[str, str], day_first: bool) -> date | None:
    if not fields:
        return None
    if "q" in fields:
        return date(int(fields["y"]), 3 * int(fields["q"]) - 2, 1)
    day, month = (
        fields.get(name) or "1" for name in ("dm" if "m" in fields else "ab" if day_first else "ba")
    )
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    number = int(month) if month.isdigit() else _NUMBERS[month[:3]]
    try:
        return date(year, number, int(day))
    except ValueError:
        return None
