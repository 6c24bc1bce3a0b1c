"""Opening a file, and splitting its text into cells."""

import gzip
import io
from pathlib import Path

import pytest

from sengi.errors import InputError
from sengi.reading.files import delimited, limits
from sengi.reading.table import read_table

CLEAN = "a,b\n1.5,-2\n3,4.25\n"
VALUES = [[1.5, -2], [3, 4.25]]


def test_gzip_standard_input_and_encoding(read, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table(Path("-")).numbers(["a", "b"]).tolist() == VALUES
    assert read(gzip.compress(CLEAN.encode()), "data.csv.gz").numbers(["a", "b"]).tolist() == VALUES
    assert read("°C\n1\n".encode("utf-16"), encoding="utf-16").names == ("°C",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("a,b\n\n", "no data rows"),
        ("land,2019,2020\nA,5,3\nB,4,4\n", "--header or --no-header"),
        ("0,1,2\n0.5,0.1,0.3\n", "--header or --no-header"),
        ("y\n1,5\n2,5\n", "--decimal"),
        ("a,b, a\n1,2,3\n", "2 columns named 'a'"),
        ("a,b\n1,2\n\n3\n", "Line 4 .* 1 cell, but the header on line 1 has 2"),
        ("a,b\n1,2,3\n", "Line 2 .* 3 cells"),
        ("a,b,\n1,2,\n3,5,4,\n", "Line 3 .* 3 cells"),
        ('a,b\n1,"x\n2,y\n', "Line 2 .* quotation mark"),
        (b"PK\x03\x04\x14\0\xff", "binary"),
        ("é\n1\n".encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        pytest.param("a," * 10_000 + "a\n", "10,000 columns", id="wide"),
    ],
)
def test_refused_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_unreadable_files(read, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        read(gzip.compress(CLEAN.encode())[:-9], "data.csv.gz")
    with pytest.raises(InputError, match="'utf-9' is unknown"):
        read(CLEAN, encoding="utf-9")


@pytest.mark.parametrize(("pack", "name"), [(bytes, "data.csv"), (gzip.compress, "data.csv.gz")])
def test_size_limit(read, monkeypatch, pack, name):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(pack(b"a\n" + b"1\n" * 500), name)


@pytest.mark.parametrize("block", [20, 33, 1000])
def test_quoted_lines_cross_blocks(read, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    table = read("n,note\n" + "".join(f'{i},"a ""b""\nc,\nd"\n{i},\n' for i in range(9)))
    assert table.frame(table.names).rows() == [(i, note) for i in range(9) for note in ('a "b" c, d', None)]
    assert table.lines[-1] == 37


def test_an_endless_line_is_refused_before_it_is_split(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 20)
    monkeypatch.setattr(limits, "MAX_LINE", 100)
    with pytest.raises(InputError, match="line over the limit"):
        read(CLEAN + "1," * 100)
