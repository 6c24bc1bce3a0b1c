"""Time stamps from any library as plain numbers. The computer's own time zone plays no part."""

import re
from datetime import UTC, datetime, time, timedelta
from numbers import Number
from typing import Any, Literal, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.cells import as_dates
from sengi.reading.columns.dates import has_offset
from sengi.reading.columns.respelling import PACKED
from sengi.reading.frames import as_array

HOUR, DAY = 3600, 86400  # seconds
_EPOCH = datetime(1970, 1, 1)


class Moments(NamedTuple):
    """Stamps as numbers. A "clock" is a time of day alone. Dates and clocks count in seconds, from 1970-01-01."""

    shown: Array  # for messages
    times: Array  # from the `origin`, so that large stamps lose no digits
    origin: float
    kind: Literal["number", "date", "clock"]


def have_zone(stamps: Any) -> bool:
    """Whether a column of pandas, Polars or Arrow, or a sequence of datetimes or texts, knows its time zone."""
    first: Any = next(iter(stamps), None)
    first = first.as_py() if hasattr(first, "as_py") else first
    return bool(has_offset(first)) if isinstance(first, str) else getattr(first, "tzinfo", None) is not None


def read_moments(name: str, stamps: Any, rows: int) -> Moments:
    """Numbers, durations, dates, times of day or their text. A stamp with a zone becomes UTC."""
    shown = as_array(name, stamps)
    if shown.shape != (rows,):
        raise InputError(
            f"{name} has shape {shown.shape}, but it must hold one stamp for each of {rows:,} rows."
        )
    if not rows:
        return Moments(shown, np.zeros(0), 0, "number")
    values = _checked(name, shown, utc=True)
    if values.dtype.kind not in "mM":
        return Moments(shown, (values - values.min()).astype(float), float(values.min()), "number")
    if np.datetime_data(values.dtype)[0] in "YM":
        values = values.astype(f"{values.dtype.kind}8[s]")
    times = (values - values.min()) / np.timedelta64(1, "s")
    origin = float((values.min() - np.zeros((), values.dtype)) / np.timedelta64(1, "s"))
    if origin >= 0 and origin + times.max() <= DAY:
        return Moments(shown, times, origin, "clock")
    return Moments(shown, times, origin, "date" if values.dtype.kind == "M" else "number")


def typed_stamps(name: str, stamps: Array) -> Array:
    """As numbers, or as dates on the wall. A duration becomes seconds."""
    values = _checked(name, stamps, utc=False)
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype({"M": "M8[us]", "f": "float64"}.get(values.dtype.kind, "int64"), copy=False)


def _checked(name: str, stamps: Array, *, utc: bool) -> Array:
    try:
        values = _typed(name, stamps, utc=utc) if len(stamps) else np.zeros(0)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name} must hold numbers or dates. {error}") from error
    if not (known := np.isfinite(values)).all():
        raise InputError(f"{name} has no stamp at row {known.argmin()} (counted from 0). Fill it in.")
    return values


def _typed(name: str, stamps: Array, *, utc: bool) -> Array:
    """The stamps as an array of numbers, datetime64 or timedelta64."""
    if stamps.dtype.kind in "iu" and _are_packed_dates(stamps):
        return as_dates(name, stamps.astype(str))
    if stamps.dtype.kind in "iufmM":
        return stamps
    cells = [None if cell is None or cell != cell else cell for cell in stamps.tolist()]
    first = next((cell for cell in cells if cell is not None), 0.0)
    if isinstance(first, datetime | time | timedelta):
        if not utc and isinstance(first, datetime):
            cells = [cell and cell.replace(tzinfo=None) for cell in cells]
        spans = np.array([None if cell is None else _since_epoch(cell) for cell in cells], "m8[us]")
        return spans if isinstance(first, timedelta) else spans + np.datetime64(_EPOCH)
    if hasattr(first, "ordinal"):  # the periods of pandas
        return np.array([np.nan if cell is None else cell.ordinal for cell in cells])
    return np.array(cells, float) if isinstance(first, Number) else as_dates(name, stamps, utc=utc)


def _since_epoch(stamp: datetime | time | timedelta) -> timedelta:
    if isinstance(stamp, timedelta):
        return stamp
    moment = datetime.combine(_EPOCH, stamp, None) if isinstance(stamp, time) else stamp
    return moment - (_EPOCH if moment.utcoffset() is None else _EPOCH.replace(tzinfo=UTC))


def _are_packed_dates(numbers: Array) -> bool:
    """Whether these are dates such as 202412, 20240131 or 202401311459, which as numbers would leap."""
    if numbers.min() > 10**11:
        return all(re.fullmatch(PACKED, str(number)) for number in numbers.tolist())
    months, days = np.divmod(numbers, 100) if numbers.max() > 10**7 else (numbers, 1)
    if months.min() < 100001 or months.max() > 299912:
        return False
    return bool(((months % 100 >= 1) & (months % 100 <= 12) & (days >= 1) & (days <= 31)).all())
