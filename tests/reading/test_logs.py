import numpy as np
import pytest

from sengi.errors import InputError
from sengi.reading.logs import read_log
from sengi.reading.table import read_table


@pytest.fixture
def log(tmp_path):
    def read(text, time=True):
        (path := tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return read_log(read_table(path), ["u"], ["y"], time)

    return read


@pytest.fixture
def stamped(log):
    return lambda *stamps: log("time;u;y\n" + "".join(f"{stamp};1;2\n" for stamp in stamps))


def test_missing_cells_and_bare_separators_are_steps(log):
    found = log("u,y\n1,?\n,\n\nn/a,4\n,\n")
    np.testing.assert_array_equal(np.hstack([found.u, found.y]), [[1, np.nan], [np.nan] * 2, [np.nan, 4]])
    assert found.steps.tolist() == [0, 2]


def test_stamps_say_whether_bare_separators_are_a_gap(log):
    found = log("t,u,y\n0,1,2\n,,\n1,1,2\n2,1,2\n,,\n4,1,2\n")
    assert (len(found.y), found.gaps.tolist()) == (4, [3])


@pytest.mark.parametrize(
    "stamps",
    [
        "1 2 3 5",
        "0,5 1 1,5 2,5",
        "2023-12 2024-01 2024-02 2024-04",
        "202311 202312 202401 202403",
        "2024-01-31 2024-02-29 2024-03-31 2024-05-31",
        "28.02.2024 29.02.2024 01.03.2024 03.03.2024",
        "2/28/24 2/29/24 3/1/24 3/3/24",
        "11:59:58 11:59:59 12:00:00 12:00:02",
        "20240228 20240229 20240301 20240303",
        "2024-03-31T00:00+01:00 2024-03-31T01:00+01:00 2024-03-31T03:00+02:00 2024-03-31T03:00Z",
        "2024-01-01T00:00:00.1 2024-01-01T00:00:00.2 2024-01-01T00:00:00.3 2024-01-01T00:00:00.5",
    ],
)
def test_spellings_of_stamps(stamped, stamps):
    assert stamped(*stamps.split()).gaps.tolist() == [3]


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        ((1, 3, 2), r"not sorted.* line 4 of .*log\.csv"),
        ((1, 2, 2), r"repeats.* line 4 of .*log\.csv"),
        ((0, 2, 4, 7, 9), r"uneven.* line 5 of .*log\.csv"),
        ((1, "", 3), r"Line 3 .*missing"),
        (("01/02/2024", "02/02/2024"), r"Line 2 .*--day-first"),
        (("2024-02-28", "?"), r"Line 3 .*missing"),
        (("2024-02-28", "2024-02-30"), r"Line 3 .*not a usable date"),
    ],
)
def test_bad_stamps_are_told_their_line(stamped, stamps, message):
    with pytest.raises(InputError, match=f"{message}.*--no-time"):
        stamped(*stamps)


@pytest.mark.parametrize(
    ("name", "is_time"), [("t", True), ("Time (s)", True), ("DATE", True), ("T", False), ("runtime", False)]
)
def test_a_time_column_is_known_by_its_name(log, name, is_time):
    text = f"{name},u,y\n1,1,2\n2,1,2\n"
    assert (log(text).time == name) == bool(log(text).notes) == is_time
    assert (log(text, False).time, log(text, name).time) == (None, name)


def test_parts_of_a_date_are_not_stamps(log):
    rows = ["2023,1", "2023,2", "2024,1"]
    found = log("year,month,u,y\n" + "".join(f"{row},1,2\n" for row in rows))
    assert found.time is None
    assert "each row" in found.notes[0]


def test_a_day_and_a_clock_make_one_stamp(log):
    stamps = ["2024-01-01,12:00", "2024-01-02,00:00", "2024-01-02,12:00", "2024-01-03,12:00"]
    found = log("Date,Time,u,y\n" + "".join(f"{stamp},1,2\n" for stamp in stamps))
    assert (found.time, found.gaps.tolist()) == ("Date and Time", [3])


def test_dates_that_never_repeat_are_stamps_under_any_name(log):
    found = log("serviced,Datum,u,y\n" + "".join(f"2023-05-05,2024-01-0{day},1,2\n" for day in (1, 2, 3, 5)))
    assert (found.time, found.gaps.tolist()) == ("Datum", [3])
