"""What MATLAB, NumPy, pandas and spreadsheets leave in their files."""

import re
import zipfile
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xlsxwriter

import sengi as sg
from sengi.reading.files import limits

U, Y = np.array([0.5, 1.234, 3]), np.array([4, 5, 987])
TWIN = {"u": U.tolist(), "y": Y.tolist()}
RECORDS = np.rec.fromarrays([U, Y], [("u", ">f8"), ("y", "i2")])


def columns(path, **options):
    return sg.read_table(path, sg.Dialect(**options)).frame().to_dict(as_series=False)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"u": U, "y": Y[:, None], "Ts": 0.1, "note": "run 1"}, TWIN),
        ({"log": {"u": U, "y": Y}}, TWIN),
        ({"log": RECORDS}, TWIN),
        ({"data": np.c_[U, Y]}, {"1": TWIN["u"], "2": TWIN["y"]}),
        ({"u": np.c_[U, Y].T, "y": Y}, {"u_1": TWIN["u"], "u_2": TWIN["y"], "y": TWIN["y"]}),
        ({"a": {"u": U}, "b": {"u": Y}}, {"a.u": TWIN["u"], "b.u": TWIN["y"]}),
        ({"u": U, "kind": np.array(["a", "bc", "a"], object)}, {"u": TWIN["u"], "kind": ["a", "bc", "a"]}),
    ],
)
def test_matlab(tmp_path, variables, expected):
    scipy.io.savemat(path := tmp_path / "log.mat", variables, do_compression=True)
    assert columns(path) == expected


def test_numpy(tmp_path):
    np.savez(tmp_path / "a.npz", u=U, y=Y, rate=np.array(5))
    np.save(tmp_path / "b.npy", RECORDS)
    np.save(tmp_path / "c.npy", np.c_[U, Y])
    assert columns(tmp_path / "a.npz") == columns(tmp_path / "b.npy") == TWIN
    assert columns(tmp_path / "c.npy") == {"1": TWIN["u"], "2": TWIN["y"]}
    assert "'rate'" in sg.read_table(tmp_path / "a.npz").notes[0]


def test_arrays_that_are_refused(tmp_path, monkeypatch):
    np.savez(tmp_path / "objects.npz", u=np.array([{}, 1], object))
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    np.savez_compressed(tmp_path / "big.npz", u=np.zeros(10_000))
    scipy.io.savemat(tmp_path / "big.mat", {"log": {"u": np.zeros(10_000)}}, do_compression=True)
    for name in "big.npz", "big.mat":
        (tmp_path / name.replace("big", "cut")).write_bytes((tmp_path / name).read_bytes()[:140])
    monkeypatch.setattr(limits, "MAX_BYTES", 5000)
    messages = {"objects": "Python objects", "new": "-v7", "big": "over the limit", "cut": "damaged"}
    for path in tmp_path.iterdir():
        with pytest.raises(sg.InputError, match=messages[path.stem]):
            sg.read_table(path)


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min"])
def test_parquet_periods(tmp_path, frequency):
    periods = pd.period_range("2010-01-06", periods=3, freq=frequency)
    pd.DataFrame({"at": periods}).to_parquet(path := tmp_path / "a.parquet")
    assert columns(path) == {"at": periods.start_time.tolist()}


@pytest.mark.parametrize(("offset", "hour"), [("+05:30", 6), ("-03:00", 15)])
def test_parquet_offsets(tmp_path, offset, hour):
    pd.DataFrame({"at": pd.to_datetime([f"2024-01-01T12:00{offset}"])}).to_parquet(
        path := tmp_path / "a.parquet"
    )
    assert columns(path) == {"at": [datetime(2024, 1, 1, 12)]}
    assert sg.read_table(path).instants("at")[0].hour == hour


@pytest.mark.parametrize(
    ("index", "name"),
    [
        (pd.Index([7, 2, 4]), None),
        (pd.Index([7, 2, 4], name="k"), "k"),
        (pd.RangeIndex(1, 4, name="k"), "k"),
        (pd.date_range("2024", periods=3), "index"),
    ],
)
def test_parquet_index(tmp_path, index, name):
    pd.DataFrame(TWIN, index).to_parquet(path := tmp_path / "a.parquet")
    assert columns(path) == TWIN | ({name: index.tolist()} if name else {})


@pytest.fixture
def sheet(tmp_path):
    @contextmanager
    def sheet():
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            yield book, book.add_worksheet()

    return sheet


def test_merged_cells_and_hidden_sheets(tmp_path, sheet):
    with sheet() as (book, data):
        data.merge_range("B2:D2", "Trial of 2024")
        data.merge_range("B3:B4", "site")
        data.merge_range("C3:D3", "Readings")
        data.write_row("C4", ["u", "y"])
        data.merge_range("B5:B6", "North")
        data.write("B7", "South")
        data.write_column("C5", U)
        data.write_column("D5", Y)
        hidden = book.add_worksheet("lists")
        hidden.write_column("A1", ["k", 1])
        hidden.hide()
    assert columns(tmp_path / "a.xlsx") == {"site": ["North", "North", "South"]} | TWIN
    assert columns(tmp_path / "a.xlsx", sheet="lists") == {"k": [1]}


@pytest.mark.parametrize(
    ("form", "values", "twin"),
    [
        ("[h]:mm:ss", [0.5, 1, 1.25], "12:00:00 24:00:00 30:00:00"),
        ("hh:mm", [0.5, 1, 1.25], "12:00:00 24:00:00 30:00:00"),
        ("dd/mm/yy", [45292, 23816], "2024-01-01 1965-03-15"),
        ("0.0%", [0.07, 0.125], "7% 12.5%"),
        (9, [0.07, 1], "7% 100%"),
        ('0"%"', [7, 12], "7 12"),
    ],
)
def test_a_formatted_cell_is_what_it_shows(tmp_path, sheet, read, form, values, twin):
    with sheet() as (book, data):
        data.write("B2", "a")
        data.write_column("B3", values, book.add_format({"num_format": form}))
    table, other = sg.read_table(tmp_path / "a.xlsx"), read("\n".join(["a", *twin.split()]))
    assert (table.frame().rows(), table.units) == (other.frame().rows(), other.units)


def test_cells_that_name_no_place_keep_their_formats(tmp_path, sheet):
    with sheet() as (book, data):
        data.write_column("A1", ["a", 1, 2])
        data.write_column("B1", ["b", 0.07, 0.5], book.add_format({"num_format": 9}))
    with zipfile.ZipFile(tmp_path / "a.xlsx") as full, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as bare:
        for name in full.namelist():
            bare.writestr(name, re.sub(rb'(<row|<c) r="\w+"', rb"\1", full.read(name)))
    assert columns(tmp_path / "b.xlsx") == {"a": [1, 2], "b": [7, 50]}
