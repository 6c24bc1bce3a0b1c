"""Workbooks, Parquet, the limits, and published files."""

import gzip
import io
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from public_data import DATA

from sengi.errors import InputError
from sengi.reading.files import limits
from sengi.reading.table import Dialect, read_table

NAMES = ["x", "n", "kind", "day", "at", "ok"]
ROWS = [
    [1.234, 3, "a, b", date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5), True],
    [None, -4, None, date(2024, 3, 4), datetime(2024, 1, 2), False],
    [1e-12 / 8, 5, "c d", None, datetime(2024, 1, 3, 12), True],
]
FRAME = pl.DataFrame(ROWS, NAMES, orient="row")
TYPED = FRAME.cast({"n": pl.Float64, "day": pl.Datetime("us"), "ok": pl.String})


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def typed(path, **options):
    table = read_table(path, Dialect(**options))
    return table.frame(table.names).with_columns(pl.col("ok").str.to_lowercase())


WRITERS = {
    "csv": FRAME.write_csv,
    "tsv": lambda path: FRAME.write_csv(path, separator="\t"),
    "gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "parquet": FRAME.write_parquet,
    "xlsx": lambda path: workbook(path, blank=[], data=[["Results"], [], NAMES, *ROWS]),
}


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    WRITERS[request.param](path := tmp_path / f"data.{request.param}")
    return path


def test_every_format_gives_the_same_frame(path, monkeypatch):
    assert_frame_equal(typed(path), TYPED, check_exact=True)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert_frame_equal(typed(Path("-")), TYPED, check_exact=True)


@pytest.mark.parametrize(
    ("limit", "most"), [("MAX_BYTES", 50), ("MAX_COLUMNS", 5), ("MAX_ROWS", 2), ("MAX_CELLS", 17)]
)
def test_limits(path, monkeypatch, limit, most):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match="over the limit"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_packed_formats(tmp_path, monkeypatch, suffix):
    WRITERS[suffix](path := tmp_path / f"data.{suffix}")
    assert_frame_equal(typed(path, decimal=","), TYPED)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)

    cells = [f"{'long ' * 100}{i}" for i in range(200)]
    if suffix == "xlsx":
        workbook(path, data=[[cell] for cell in cells])
    else:
        pl.DataFrame({"a": cells}).write_parquet(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 2 * path.stat().st_size)
    with pytest.raises(InputError, match="unpacked"):
        read_table(path)


def test_sheets(tmp_path):
    path = workbook(tmp_path / "data.xlsx", May=[["a"], [1]], June=[[], [None, "a"], [None, 2], [None, "x"]])
    with pytest.raises(InputError, match=r"several sheets.*--sheet: 'May', 'June'"):
        read_table(path)
    with pytest.raises(InputError, match=r"no sheet 'Jun'\. Did you mean 'June'"):
        read_table(path, Dialect(sheet="Jun"))
    assert read_table(path, Dialect(sheet="may")).target("a").tolist() == [1]
    with pytest.raises(InputError, match=r"Row 4 of .*'x'"):
        read_table(path, Dialect(sheet="June")).frame(["a"])
    with pytest.raises(InputError, match="empty"):
        read_table(workbook(path, blank=[]))


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(200_000, 600, 1)
    with pytest.raises(InputError, match="cells"):
        read_table(path)


def test_nested_parquet_columns_are_left_out(tmp_path):
    pl.DataFrame({"a": [1.5], "tags": [["x"]]}).write_parquet(path := tmp_path / "data.parquet")
    table = read_table(path)
    assert table.names == ("a",)
    assert "'tags'" in table.notes[0]


@pytest.mark.skipif(not DATA.exists(), reason="needs the published data in ../shared/data")
@pytest.mark.parametrize(
    ("name", "rows", "numbers", "dates", "categories", "has_header"),
    [
        ("winequality-red.csv", 1599, 12, 0, 0, True),
        ("winequality-white.csv", 4898, 12, 0, 0, True),
        ("adult_train.csv.gz", 32561, 6, 0, 9, False),
        ("adult_test.csv.gz", 16281, 6, 0, 9, False),
        ("penguins.csv", 344, 5, 0, 3, True),
        ("penguins_raw.csv", 344, 7, 1, 9, True),
        ("bike_sharing_day.csv", 731, 15, 1, 0, True),
    ],
)
def test_published_files(name, rows, numbers, dates, categories, has_header):
    table = read_table(DATA / name)
    found = table.frame(table.names).dtypes
    assert [found.count(kind) for kind in (pl.Float64, pl.Datetime, pl.String)] == [
        numbers,
        dates,
        categories,
    ]
    assert (len(table), table.has_header) == (rows, has_header)


def test_a_workbook_with_decimal_commas_in_text_must_say_what_points_mean(tmp_path):
    path = workbook(tmp_path / "data.xlsx", data=[["a", "b", "c"], ["3.445", "0,5", 0.25]])
    with pytest.raises(InputError, match="--decimal"):
        read_table(path).frame(["a"])
    assert read_table(path, Dialect(decimal=",")).frame(["a", "b", "c"]).row(0) == (3445, 0.5, 0.25)
