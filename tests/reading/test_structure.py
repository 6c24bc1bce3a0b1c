"""Comments, loggers' headers and columns that are set apart by spaces."""

import csv
import io

import pytest

from sengi.errors import InputError
from sengi.reading.files import delimited

ROWS = ["0,1.5,2", "1,2.5,3", "2,3.5,5", "3,4.5,8"]
TOA5 = '"TOA5","mast","CR1000","12","Std.32","CPU:a.CR1","7","Min"\n"TIMESTAMP","RECORD","T"\n"TS","RN","Deg C"\n'


def cells(table):
    return {name: table.cells(name).to_list() for name in table.names}


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize("separator", ",; \t")
@pytest.mark.parametrize("line", ["# pump restarted", "#restart", "#", "# a, b, c", "# 9,9.5,9", "t,u,y"])
def test_a_comment_or_a_second_header_is_no_row(read, line, separator, place):
    table = read("\n".join(["t,u,y", *ROWS[:place], line, *ROWS[place:]]).replace(",", separator))
    assert cells(table) == cells(read("\n".join(["t,u,y", *ROWS])))
    assert (table.places.tolist(), table.lines[-1]) == ([0, 1, 2, 3], 5 + (place < 4))


@pytest.mark.parametrize("first", ["#12", "#N/A", "#ff0000", "#python", "# of rooms"])
def test_a_cell_may_begin_with_a_hash(read, first):
    table = read(f"id,y\nred,1\n{first},2\n# checked, by me\nblue,3\ngreen,4\n")
    assert cells(table) == {"id": ["red", first, "blue", "green"], "y": ["1", "2", "3", "4"]}


def test_a_long_preamble_does_not_hide_the_table(read):
    table = read("# about, the data\n" * 300 + "\n".join(["t,u,y", *ROWS]))
    assert (table.names, table.lines[0]) == (("t", "u", "y"), 302)


@pytest.mark.parametrize("processing", ['"","","Avg"', '"","",""'])
@pytest.mark.parametrize("starts", [1, 2])
def test_campbell_headers(read, processing, starts):
    rows = "".join(f'"2024-01-01 00:0{i}:00",{i},2{i}.5\n' for i in range(6))
    table = read(f"{TOA5}{processing}\n{rows}" * starts)
    table.refuse_doubtful_units()
    assert cells(table) == cells(read("TIMESTAMP,RECORD,T\n" + rows * starts))


@pytest.mark.parametrize(
    ("text", "twin"),
    [
        (
            "time y\n2024-01-01 12:00:00 1\n2024-01-01 12:01:00 2\n",
            "time,y\n2024-01-01 12:00:00,1\n2024-01-01 12:01:00,2",
        ),
        (
            "date time y\n2024-01-01 12:00 1\n2024-01-01 12:01 2\n",
            "date,time,y\n2024-01-01,12:00,1\n2024-01-01,12:01,2",
        ),
        ("state   y\non    1.5\noff  12.5\n", "state,y\non,1.5\noff,12.5"),
        ("n kind\n1 cat\n2 dog\n3 cat\n", "n,kind\n1,cat\n2,dog\n3,cat"),
        ('"town" "y"\n"1" "New York" 1\n"2" "Bath, \\"UK\\"" NA\n', 'town,y\nNew York,1\n"Bath, ""UK""",NA'),
        ("x y\n1 0.5 7\n2 0.1 8\n3 0.2 9\n", "x,y\n0.5,7\n0.1,8\n0.2,9"),
        (
            "home town  y\nNew York   1\nBath       2\nLos Altos  3\nRome       4\n",
            "home town,y\nNew York,1\nBath,2\nLos Altos,3\nRome,4",
        ),
        ("Rig two\nTime (s) y\n---- ---\n0 1,5\n1 2,5\n2 3,5\n", "Time (s);y\n0;1,5\n1;2,5\n2;3,5"),
        ("time level\ns m\n0 1.5\n1 2.5\n2 3.5\n", "time,level\n0,1.5\n1,2.5\n2,3.5"),
        ("a 1.5 2\nb 2.5 3\na 3.5 1\n", "a,1.5,2\nb,2.5,3\na,3.5,1"),
    ],
)
def test_spaces_between_columns(read, text, twin):
    assert cells(read(text)) == cells(read(twin))


@pytest.mark.parametrize(
    "column",
    [
        ["address", "12 Main Street", "14 High Street"],
        ["net mass", "5 kg", "6 kg", "7 kg"],
        ["start time", "2024-01-01 12:00", "2024-01-01 13:00"],
        ["full name", "Ann Lee", "Bo Wu"],
    ],
)
def test_spaces_within_one_column(read, column):
    assert cells(read("\n".join(column))) == {column[0]: column[1:]}


def test_a_short_row_between_spaces_is_refused(read):
    with pytest.raises(InputError, match=r"Line 3 .* 2 cells"):
        read("a b c\n1 2.5 3\n4 5.5\n6 7.5 8\n9 1.5 2\n")


def test_any_written_cells_come_back(read, rng, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 200)
    notes = ["".join(["x", *rng.choice(list('ab ,"\n'), 6), "x"]) for _ in range(300)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([("n", "note"), *enumerate(notes)])
    assert read(text.getvalue()).cells("note").to_list() == notes
