"""Data files that are damaged, or that would swell past a limit as they are read."""

import contextlib
import io
import re
import zipfile

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import xlsxwriter

import sengi as sg
from sengi.reading.files import limits

U, WORDS = np.array([0.5, 1.25, 3]), np.array(["a", "bc", "a"], object)


@pytest.mark.parametrize("before", ["", "1,x\n" * 1000], ids=["first", "later"])
def test_a_line_is_held_to_its_limit_wherever_it_lies(before, tmp_path):
    (path := tmp_path / "a.csv").write_text(f"a,b\n{before}1,{'x' * (limits.MAX_LINE - 1)}\n2,y\n")
    with pytest.raises(sg.InputError, match="line over the limit"):
        sg.read_table(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.mat", lambda path: scipy.io.savemat(path, {"u": U, "log": {"kind": WORDS}})),
        ("a.npy", lambda path: np.save(path, U)),
    ],
    ids=["mat", "npy"],
)
def test_a_flipped_bit_never_ends_the_process_or_gives_a_traceback(name, write, tmp_path):
    """Neither format has a checksum, so some flips pass for other data."""
    write(path := tmp_path / name)
    sound, refused = path.read_bytes(), 0
    for position in range(0 if name == "a.npy" else 128, len(sound)):
        damaged = bytearray(sound)
        damaged[position] ^= 8 >> position % 4
        path.write_bytes(damaged)
        try:
            sg.read_table(path)
        except sg.InputError:
            refused += 1
    assert refused > 50


def test_a_parquet_file_with_a_damaged_zone(tmp_path):
    stamps = pa.array([0], pa.timestamp("us", "UTX"))
    pq.write_table(pa.table({"at": stamps}), path := tmp_path / "a.parquet")
    with pytest.raises(sg.InputError, match="damaged"):
        sg.read_table(path)


@pytest.mark.parametrize("kind", [pl.Datetime("us"), pl.Datetime("us", "Europe/Berlin"), pl.Date])
def test_a_date_outside_the_calendar_is_missing(kind, tmp_path):
    endless = 2**31 - 1 if kind == pl.Date else 2**63 - 1
    pl.DataFrame({"at": pl.Series([0, endless]).cast(kind)}).write_parquet(path := tmp_path / "a.parquet")
    assert sg.read_table(path).frame()["at"].dt.year().to_list() == [1970, None]


@contextlib.contextmanager
def sheet_in(path, rewrite=lambda xml: xml):
    with xlsxwriter.Workbook(written := io.BytesIO()) as book:
        yield book, book.add_worksheet()
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, rewrite(old.read(name)) if "sheet1" in name else old.read(name))


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: re.sub(rb'<c (r="\w+") (s="\d")', rb"<c \2 \1", xml),
    ],
    ids=["prefixes", "style first"],
)
def test_a_workbook_of_another_writer_keeps_its_percentages_and_its_limit(rewrite, tmp_path, monkeypatch):
    with sheet_in(path := tmp_path / "a.xlsx", rewrite) as (book, sheet):
        sheet.write_column(0, 0, ["share", 0.05, 0.25], book.add_format({"num_format": "0%"}))
    assert sg.read_table(path).target("share").tolist() == [5, 25]
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(sg.InputError, match="limit of 2 rows"):
        sg.read_table(path)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_text_counts_in_every_cell_that_shares_it(name, tmp_path, monkeypatch):
    cells, path = ["long " * 1000] * 100, tmp_path / name
    if name == "a.xlsx":
        with sheet_in(path) as (_, sheet):
            sheet.write_column(0, 0, ["note", *cells])
    else:
        pl.DataFrame({"note": cells}, {"note": pl.Categorical}).write_parquet(path)
    assert len(sg.read_table(path)) == 100
    monkeypatch.setattr(limits, "MAX_BYTES", 400_000)
    with pytest.raises(sg.InputError, match="unpacked"):
        sg.read_table(path)


def test_no_flipped_bit_in_the_directory_of_an_npz_file_drops_a_column(tmp_path):
    np.savez(path := tmp_path / "a.npz", a=U, c=2 * U)
    sound, expected = path.read_bytes(), sg.read_table(path).frame()
    for position in range(sound.index(b"PK\x01\x02"), len(sound)):
        for bit in (2, 128):  # the first turns the name a into c
            damaged = bytearray(sound)
            damaged[position] ^= bit
            path.write_bytes(damaged)
            with contextlib.suppress(sg.InputError):
                assert sg.read_table(path).frame().equals(expected)


def test_a_damaged_shape_does_not_shorten_a_column(tmp_path):
    np.savez(path := tmp_path / "a.npz", a=np.arange(3000.0))
    path.write_bytes(path.read_bytes().replace(b"(3000,)", b"(1000,)"))
    with pytest.raises(sg.InputError, match="damaged"):
        sg.read_table(path)


def test_a_workbook_whose_directory_hides_its_styles_is_refused(tmp_path):
    """Its percentages would be a hundred times too small."""
    with sheet_in(path := tmp_path / "a.xlsx") as (book, sheet):
        sheet.write_column(0, 0, ["share", 0.05, 0.25], book.add_format({"num_format": "0%"}))
    path.write_bytes(b"xl/stylez.xml".join(path.read_bytes().rsplit(b"xl/styles.xml", 1)))
    with pytest.raises(sg.InputError, match="damaged"):
        sg.read_table(path)


@pytest.mark.parametrize(
    ("zone", "years"),
    [("Europe/Berlin", [1, 2020, None]), ("-05:00", [None, 2020, 9999]), ("Z", [1, 2020, 9999])],
)
def test_the_ends_of_the_calendar_in_any_zone(zone, years, tmp_path):
    """Databases write them for "always" and "never"."""
    stamps = np.array(["0001-01-01", "2020-06-01", "9999-12-31T23:59"], "datetime64[us]")
    pq.write_table(
        pa.table({"at": pa.array(stamps, pa.timestamp("us", zone))}), path := tmp_path / "a.parquet"
    )
    assert sg.read_table(path).frame()["at"].dt.year().to_list() == years
