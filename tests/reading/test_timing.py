"""Stamps that come from Python."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sengi.dynamics.records import read_records
from sengi.reading.time.timing import read_timeline

NAIVE = pd.date_range("2024-10-25", periods=100, freq="h").delete(70)
ZONED = pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/Berlin").delete(70)
DAYS = pd.date_range("2024-10-01", periods=100).delete(70)
STAMPS = {
    "naive": list(NAIVE.to_pydatetime()),
    "zoned": list(ZONED.to_pydatetime()),
    "dates": list(DAYS.date),
    "times": list(NAIVE.time),
    "durations": list((NAIVE - NAIVE[0]).to_pytimedelta()),
    "pandas": pd.Series(ZONED),
    "periods": DAYS.to_period("D"),
    "polars": pl.Series(ZONED),
    "arrow": pa.array(ZONED),
    "text": list(DAYS.strftime("%d.%m.%Y")),
    "offsets": [stamp.isoformat() for stamp in ZONED],
    "packed": DAYS.strftime("%Y%m%d").astype(int),
}


@pytest.fixture(params=["UTC0", "CET-1CEST,M3.5.0,M10.5.0/3"])
def zone(request):
    if not hasattr(time, "tzset"):
        if request.param != "UTC0":
            pytest.skip("A process on Windows cannot change its time zone.")
        yield
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("kind", STAMPS)
def test_stamps_of_any_library_in_any_zone(zone, kind):
    for stamps in (STAMPS[kind], STAMPS[kind][::-1]):
        times = read_timeline("time", stamps, 99, driven=True).times
        assert (times / times[1]).tolist() == [*range(70), *range(71, 100)]


def test_records_are_read_oldest_first(rng):
    u, y = rng.normal(size=(2, 99))
    rising, falling = read_records(u, y, DAYS), read_records(u[::-1], y[::-1], DAYS[::-1])
    for one, other in zip(rising.u + rising.y, falling.u + falling.y, strict=True):
        np.testing.assert_array_equal(one, other)
