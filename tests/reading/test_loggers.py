"""Logs as instruments and programs write them, each compared with its clean twin."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xlsxwriter

import sengi as sg
from sengi.reading.logs import read_log
from sengi.reading.time.timing import read_timeline

ROWS = 30
MINUTES = [datetime(2024, 3, 14, 23, 45) + timedelta(minutes=i) for i in range(ROWS)]
Y = np.arange(ROWS) ** 2 / 8


def text(stamps, header="time;y", separator=";"):
    return header + "\n" + "".join(f"{stamp}{separator}{y}\n" for stamp, y in zip(stamps, Y, strict=True))


def newest_first(content):
    header, *rows = content.splitlines()
    return "\n".join([header, *rows[::-1]])


def assert_is_twin(table, step):
    log = read_log(table, [], ["y"])
    assert log.y[:, 0].tolist() == Y.tolist()
    np.testing.assert_allclose(np.diff(log.stamps), step)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d_%H%M", "%Y-%m-%d_%H-%M-%S"),
        *("%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S +0100", "%a %b %d %H:%M:%S %Y", "%H:%M %d/%m/%Y"),
        *("%H.%M", "%Hh%M", "%H:%M:%S:000"),
    ],
)
def test_stamps_pass_the_hour_and_midnight_in_any_spelling(read, form):
    content = text(moment.strftime(form) for moment in MINUTES)
    assert_is_twin(read(content), 60)
    assert_is_twin(read(newest_first(content)), 60)


@pytest.mark.parametrize(
    ("stamps", "step"),
    [
        ([f"{(57 + i // 6) % 60:02}:{i % 6}0.0" for i in range(ROWS)], 10),
        ([timedelta(hours=2 * i) for i in range(ROWS)], 7200),
        ([pd.Timedelta(hours=2 * i) for i in range(ROWS)], 7200),
        ([f"{i / 2:.2f}" for i in range(ROWS)], 0.5),
    ],
)
def test_elapsed_times(read, stamps, step):
    assert_is_twin(read(text(stamps)), step)


def test_long_numbers_are_no_stamps_in_a_table(column):
    assert column("202403142345", "202403142346") == [202403142345, 202403142346]


def test_a_month_may_follow_its_year(column):
    assert column("2002 Jan", "2002 Feb") == [datetime(2002, 1, 1), datetime(2002, 2, 1)]


@pytest.mark.parametrize("name", ["T (s)", "tout", "runtime", "uptime_s", "min", "Scan", "x [ms]"])
def test_more_names_of_time(read, name):
    assert_is_twin(read(newest_first(text(range(ROWS), f"{name};y"))), 1)


def test_a_count_of_the_rows_hides_no_gaps(read):
    with pytest.raises(sg.InputError, match="lacks rows"):
        read_log(read(text((f"{i + 5 * (i // 4)};{i}" for i in range(ROWS)), "time;step;y")), [], ["y"])


@pytest.mark.parametrize("header", ["time y", "date time y"])
@pytest.mark.parametrize(
    "form", ["%d %b %Y %H:%M", "%b %d %Y %H:%M", "%F %T UTC", "%F %T +01:00", "%F %T -05:00"]
)
def test_spaces_within_stamps(read, header, form):
    assert_is_twin(read(text((moment.strftime(form) for moment in MINUTES), header, " ")), 60)


def test_a_spaced_row_may_end_with_words_or_a_remark(read):
    table = read(
        "t y state\n1 2 ok\n2 3 LOW BATT\n3 4 ok # checked\n4 5 ok\n5 6 ok\n6 7 ok\n7 8 ok\n8 9 ok\n"
    )
    assert table.frame()["state"][:4].to_list() == ["ok", "LOW BATT", "ok", "ok"]
    with pytest.raises(sg.InputError, match="has 4 cells"):
        read("t state y\n1 ok 2\n2 LOW BATT 3\n3 ok 4\n4 ok 5\n5 ok 6\n6 ok 7\n")


@pytest.mark.parametrize(
    "word", ["ERROR!", "[ERR]", "NoData", "-nan(ind)", "ERR_SENSOR", "Fehler", "ND", "<LOD"]
)
def test_a_lone_word_for_no_reading(column, word):
    assert column("1.5", word, "2.5", "3.5") == [1.5, None, 2.5, 3.5]


def test_the_advice_for_an_unknown_word_works(column):
    with pytest.raises(sg.InputError, match="add --missing INF"):
        column("1.5", "INF", "2.5")
    assert column("1.5", "INF", "2.5", missing=("INF",)) == [1.5, None, 2.5]


def test_offsets_in_text_count_in_python():
    stamps = pd.date_range("2024-04-19 20:00", periods=200, freq="h", tz="Africa/Cairo").astype(str).tolist()
    assert stamps[0][-6:] != stamps[-1][-6:]
    assert set(np.diff(read_timeline("time", stamps, 200, driven=True).times)) == {3600}


def test_packed_stamps_in_python():
    stamps = np.array([int(moment.strftime("%Y%m%d%H%M")) for moment in MINUTES])
    assert set(np.diff(read_timeline("time", stamps, ROWS, driven=True).times)) == {60}


@pytest.mark.parametrize(("is_mac", "days"), [(True, 0.125), (False, 7)])
def test_a_workbooks_clock_runs_on_for_days(tmp_path, is_mac, days):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx", {"date_1904": is_mac}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "y"])
        sheet.write_column(1, 0, days * np.arange(ROWS), book.add_format({"num_format": "h:mm"}))
        sheet.write_column(1, 1, Y)
    assert_is_twin(sg.read_table(path), 86400 * days)


def test_an_index_of_durations_is_the_time(tmp_path):
    pd.DataFrame({"y": Y}, pd.to_timedelta(range(ROWS), "min"))[::-1].to_parquet(
        path := tmp_path / "log.parquet"
    )
    assert_is_twin(sg.read_table(path), 60)


@pytest.mark.parametrize(
    "variables",
    [
        {"t": np.arange(ROWS), "y": Y, "A": np.eye(12)},
        {"data": np.c_[np.arange(ROWS), Y], "colheaders": np.array(["t", "y"], object)},
        {"t": np.arange(ROWS), "y": Y, "u": np.ones((ROWS, 3)), "gains": np.ones(3)},
    ],
)
def test_other_variables_do_not_set_the_number_of_rows(tmp_path, variables):
    scipy.io.savemat(path := tmp_path / "log.mat", variables)
    assert_is_twin(sg.read_table(path), 1)


@pytest.mark.parametrize("name", ["born", "Date of birth", "patient_dob"])
def test_nobody_is_born_in_the_future(read, name):
    years = [datetime.now().year - age for age in (95, 92, 30)]
    table = read(f"{name},y\n" + "".join(f"3/15/{year % 100:02},1\n" for year in years))
    assert table.frame()[name].dt.year().to_list() == years
