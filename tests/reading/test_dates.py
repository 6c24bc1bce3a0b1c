"""The spellings of dates."""

from datetime import datetime

import polars as pl
import pytest

from sengi.errors import InputError
from sengi.reading.dates import parse_dates, parse_each_date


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


@pytest.mark.parametrize("day", ["2024-12-31", "31/12/24", "Tue, Dec 31, 2024", "2024Q4", "2024-02-30", ""])
def test_plain_python_agrees_with_polars(day):
    for time in ("", "T14:05:30.25+01:00", " 12:05 AM", " 2:05:01,5 pm", " 24:00", " 26:00:00", " noon"):
        cells = [(day + time).strip(), ""]
        assert parse_each_date(cells) == parse_dates(pl.Series(cells), None).to_list()
