import numpy as np
import pandas as pd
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
    with pytest.raises(InputError, match=message):
        stamped(*stamps)


@pytest.mark.parametrize(
    ("name", "is_time"), [("t", True), ("Time (s)", True), ("DATE", True), ("T", False), ("lap_time", False)]
)
def test_a_time_column_is_known_by_its_name(log, name, is_time):
    text = f"{name},u,y\n1,1,2\n2,1,2\n"
    assert (log(text).time == name) == bool(log(text).notes) == is_time
    assert (log(text, False).time, log(text, name).time) == (None, name)


def test_a_day_and_a_clock_make_one_stamp(log):
    stamps = ["2024-01-01,12:00", "2024-01-02,00:00", "2024-01-02,12:00", "2024-01-03,12:00"]
    found = log("Date,Time,u,y\n" + "".join(f"{stamp},1,2\n" for stamp in stamps))
    assert (found.time, found.gaps.tolist()) == ("Date and Time", [3])


def test_dates_that_never_repeat_are_stamps_under_any_name(log):
    found = log("serviced,Datum,u,y\n" + "".join(f"2023-05-05,2024-01-0{day},1,2\n" for day in (1, 2, 3, 5)))
    assert (found.time, found.gaps.tolist()) == ("Datum", [3])


@pytest.fixture
def logged(tmp_path):
    """The log of some columns beside a `y` that counts the rows, with or without an input."""

    def read(columns, driven=False, order=1, time=True):
        frame = pd.DataFrame(columns)
        frame.assign(u=1, y=range(len(frame)))[::order].to_csv(path := tmp_path / "log.csv", index=False)
        return read_log(read_table(path), ["u"] * driven, ["y"], time)

    return read


NIGHT = pd.date_range("2024-01-31 23:00", periods=120, freq="min")
HOURS = pd.date_range("2023-12-30", periods=120, freq="h")
MONTHS = pd.date_range("2020-03-01", periods=40, freq="MS")
WEEKS = pd.date_range("2020-06-01", periods=90, freq="7D").isocalendar()
NAMES = "Time_sec elapsed Zeit period t_ms Datum temps timestamp_utc seconds epoch day week ElapsedTime t/s"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "columns",
    [
        *({name: range(40)} for name in NAMES.split()),
        {"time": NIGHT.strftime("%H:%M:%S")},
        {"time": HOURS.strftime("%H:%M")},
        {"time": HOURS[::6].strftime("%H:%M")},
        {"time": HOURS.strftime("%I:%M")},
        {"seconds": np.arange(86000, 87000, 10) % 86400},
        {"hour": HOURS.hour},
        {"date": NIGHT.date, "time": NIGHT.time},
        {"date": HOURS.date, "hour": HOURS.hour},
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
        {"year": MONTHS.year, "month": MONTHS.strftime("%b")},
        {"date": HOURS.date, "period": HOURS.hour + 1},
        {"year": MONTHS.year, "period": MONTHS.month},
        {"plc_time": np.arange(40) / 10},
        {"time": NIGHT.strftime("%H%M")},
        {"date": NIGHT.date, "time": NIGHT.strftime("%H%M")},
        {"year": WEEKS.year, "week": WEEKS.week},
        {"date": pd.bdate_range("2024-01-01", periods=60)},
        *(
            {"time": pd.date_range(start, periods=200, freq=step, tz=zone).tz_localize(None)}
            for start, zone in [("2024-10-26", "Europe/Berlin"), ("2024-03-09", "America/New_York")]
            for step in ("h", "15min")
        ),
    ],
    ids=" ".join,
)
def test_even_steps_in_either_order(logged, columns, order):
    found = logged(columns, order=order)
    assert (found.time, found.gaps.tolist()) == (" and ".join(columns), [])
    assert found.y[:, 0].tolist() == list(range(len(found.y)))
    assert found.steps.tolist() == list(range(len(found.y)))[::order]


def test_a_date_that_stays_at_midnight_gives_way_to_the_clock(logged):
    found = logged({"date": "2024-01-31", "time": NIGHT.time})
    assert (found.time, found.gaps.tolist()) == ("time", [])


def test_a_named_clock_is_completed_by_its_day(logged):
    hours = HOURS.delete(range(30, 54))
    assert logged({"date": hours.date, "time": hours.time}, time="time").gaps.tolist() == [30]


@pytest.mark.parametrize("name", ["cycle_time", "period", "time_left", "time", "seconds"])
def test_a_measured_time_is_no_clock(logged, rng, name):
    columns = [rng.normal(2, 0.1, 60), rng.integers(5, 9, 60), np.full(60, 2.5)]
    if name not in ("time", "seconds"):
        columns += [np.linspace(2, 1.9, 60), np.arange(60) % 10, np.arange(60) // 20]
    assert [logged({name: column}).time for column in columns] == [None] * len(columns)


def test_a_clock_that_starts_again_splits_the_log_of_a_plant(logged):
    assert logged({"t": np.arange(60) % 20}, driven=True).gaps.tolist() == [20, 40]


@pytest.mark.parametrize(
    ("columns", "driven", "cause"),
    [
        (
            {"date": MONTHS.repeat(2), "store": ["a", "b"] * 40},
            False,
            "several series, told apart by 'store'",
        ),
        ({"month": [*range(1, 13)] * 2, "store": [1] * 12 + [2] * 12}, False, "told apart by 'store'"),
        (
            {
                "day": [*range(1, 13)] * 4,
                "a": [1] * 24 + [2] * 24,
                "b": ([1] * 12 + [2] * 12) * 2,
            },
            False,
            "told apart by 'a' and 'b'",
        ),
        ({"t": np.arange(60) % 20}, False, "starts again.*line 22.*own file"),
        ({"time": HOURS[np.r_[:27, 26:60]].time}, False, "repeats an hour.*UTC"),
        ({"time": np.arange(60) // 3}, True, "more finely"),
        ({"date": pd.bdate_range("2024-01-01", periods=60)}, True, "lacks weekends.*Add a row"),
        ({"time": NIGHT[np.r_[:70, 71, 70, 72:120]].time}, True, "not sorted.*line 73"),
    ],
)
def test_a_refusal_names_the_cause_and_no_wrong_remedy(logged, columns, driven, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        logged(columns, driven)
    assert not any(step in str(refusal.value) for step in ("--no-time", "Sort", "average", "stamps out"))


def test_a_coarse_date_gives_way_to_a_finer_clock(logged):
    assert logged({"date": NIGHT.date, "id": range(120), "elapsed": range(120)}).time == "elapsed"


def test_a_gap_in_a_count_is_not_the_end_of_an_hour(logged):
    assert logged({"t": np.r_[:60, 100:160]}).gaps.tolist() == [60]


def test_one_shuffled_series_is_to_be_sorted(logged, rng):
    with pytest.raises(InputError, match="Sort the rows"):
        logged({"date": rng.permutation(MONTHS.delete(7))})


@pytest.mark.parametrize("driven", [False, True])
@pytest.mark.parametrize(
    "columns",
    [
        *({name: range(7, 47)} for name in ("sample", "Index", "k", "n", "Sample No.", "#", "record_id")),
        {"sample": range(0, 400, 10)},
        {"X_Value": np.arange(40) / 1000},
    ],
    ids=" ".join,
)
def test_a_falling_counter_puts_the_oldest_row_first(logged, columns, driven):
    rising, falling = (logged(columns, driven, order) for order in (1, -1))
    assert rising.y[:, 0].tolist() == falling.y[:, 0].tolist() == list(range(40))
    assert (rising.time, falling.time) == (None, *columns)
    assert "newest comes first" in falling.notes[-1]


def test_a_falling_counter_shows_its_gaps_and_faults(logged):
    assert logged({"k": np.r_[:20, 25:45]}, order=-1).gaps.tolist() == [20]
    with pytest.raises(InputError, match="missing stamp"):
        logged({"k": [*range(20), None, *range(21, 40)]}, order=-1)


@pytest.mark.parametrize(
    "columns",
    [
        {"remaining": range(40, 0, -1)},
        {"count": range(40, 0, -1)},
        {"n": range(3000, 1000, -50)},
        {"k": 1 / np.arange(1, 41)},
        {"sample": ["a", "b"] * 20},
        {"t": range(40), "index": range(40, 0, -1)},
    ],
    ids=" ".join,
)
def test_other_falling_columns_leave_the_order_alone(logged, columns):
    assert logged(columns).y[:, 0].tolist() == list(range(40))
