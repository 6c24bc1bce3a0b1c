"""The spellings of dates."""

from datetime import datetime

import numpy as np
import pytest

from sengi.errors import InputError
from sengi.reading.cells import as_dates


@pytest.mark.parametrize(
    "cells",
    [
        "2024-12-31|2024-02-01",
        "2024/12/31|2024/2/1",
        "31/12/2024|01/02/2024",
        "12/31/24|2/1/24",
        "31.12.2024|1.2.2024",
        "31-Dec-2024|01-FEB-24",
        "Dec 31, 2024|Thursday, February 1st, 2024",
        "31 December 2024|Feb 2024",
    ],
)
def test_spellings_of_dates(column, cells):
    first, second = cells.split("|")
    assert column(first, second, "?") == [datetime(2024, 12, 31), datetime(2024, 2, 1), None]
    for time in (
        " 14:05",
        "T14:05:00.000",
        " 2:05 PM",
        "T14:05:00+01:00",
        " 14:05 CEST",
        "_14:05",
        ", 14:05:00Z",
    ):
        assert column(first + time) == [datetime(2024, 12, 31, 14, 5)]


def test_day_or_month_first(column):
    with pytest.raises(InputError, match=r"Line 3 .*'01/02/2024'.*--day-first or --month-first"):
        column("01/01/2024", "01/02/2024")
    assert column("01/02/2024", day_first=True) == column("1.2.2024") == [datetime(2024, 2, 1)]
    assert column("01/02/2024 12:00 am", day_first=False) == [datetime(2024, 1, 2)]


@pytest.mark.parametrize("cell", ["Apr-24", "2024Q2", "2024-Q2", "Q2 2024"])
def test_months_and_quarters(column, cell):
    assert column(cell) == [datetime(2024, 4, 1)]


def test_elapsed_hours_may_pass_a_day(column):
    assert column("9:00:00", "26:30:00") == [datetime(1970, 1, 1, 9), datetime(1970, 1, 2, 2, 30)]


def test_a_short_year_that_may_come_first_is_refused(column):
    with pytest.raises(InputError, match=r"Line 2 .*'24-01-15' may have the year first"):
        column("24-01-15", "24-01-16")
    assert column("24-01-15", "24-01-16", day_first=True)[0] == datetime(2015, 1, 24)
    assert column("15-01-24", "16-01-24")[0] == datetime(2024, 1, 15)


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%a %d %b %Y %H.%M.%S",
        "%d.%m.%Y %H.%M.%S",
        "%Y-%m-%dT%H:%M:%S",
    ],
)
def test_what_strftime_writes_is_read_back(column, form):
    seconds = np.random.default_rng(0).integers(0, 1_600_000_000, 200)
    moments = seconds.astype("datetime64[s]").tolist()
    assert column(*(moment.strftime(form) for moment in moments)) == moments


def test_times_with_full_stops_are_told_from_dates(column, read):
    assert column("18.00.00", "9.03.04") == [datetime(1970, 1, 1, 18), datetime(1970, 1, 1, 9, 3, 4)]
    assert column("18.03.04", "19.03.04") == [datetime(2004, 3, 18), datetime(2004, 3, 19)]
    assert read("Time\n18.03.04\n").frame()["Time"][0] == datetime(1970, 1, 1, 18, 3, 4)
    noon = np.datetime64("1970-01-01T12")
    assert as_dates("a", np.array(["18.03.04"]), near=noon).item() == datetime(1970, 1, 1, 18, 3, 4)


@pytest.mark.parametrize(
    "years", [[1965], [1945, 1968, 1969, 1999, 2005], [*range(1920, 1999, 3)], [2019, 2024, 2031]]
)
def test_a_column_settles_its_century(column, years):
    assert [day.year for day in column(*(f"3/15/{year % 100:02}" for year in years))] == years


def test_a_century_that_could_be_either_is_refused_unless_fitting_showed_it(column):
    with pytest.raises(InputError, match=r"'3/15/65' may lie in the future.*years in full"):
        column("3/15/22", "3/15/40", "3/15/65")
    assert as_dates("a", np.array(["3/15/22"]), near=np.datetime64("1960")).item().year == 1922
