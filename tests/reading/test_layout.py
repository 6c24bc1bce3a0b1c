"""Where the table lies in a file."""

import numpy as np
import pytest

from sengi.errors import InputError

CLEAN = "a,b\n1.5,-2\n3,4.25\n"
VALUES = [[1.5, -2], [3, 4.25]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " ,\xa0"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("-", "−"),
        '"a";"b"\n1.5;-2\n3;4.25\n',
        "a;b\n1,5;-2\n3;4,25\n",
        'a, "b" \n"1,5", " -2"\n3,"4.25"\n',
        '\n,\na,b\n\n1.5,-2,\n"",""\n3,4.25\n \n',
        "Results\n\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "# from the rig, by night\n" + CLEAN,
        "a    b\n 1.5  -2\n 3    4.25\n",
        "From the rig\n# a b\n1.5e+00 -2.0e+00\n3.0e+00 4.25e+00\n",
        "Device,DAQ\nRate,100\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("b\n", "b\nkg,m/s\n"),
        "Results,\n,\n" + CLEAN.replace("b\n", "b\n[-],[°C]\n"),
        CLEAN.replace("b\n", "b\n-,-\n"),
        CLEAN + "\nSource: the rig\n",
        "Results, 2024;\n;\na;b\n1,5;-2\n3;4,25\n",
    ],
)
def test_spellings_of_one_table(read, text):
    table = read(text)
    assert (table.names, table.unnamed, len(table)) == (("a", "b"), (), 2)
    assert table.numbers(["a", "b"]).tolist() == VALUES


def test_unnamed_columns_are_set_aside(read):
    table = read(",a,,b,\n0,1.5,,-2,note\n1,3,,4.25,\n")
    assert (table.names, table.unnamed) == (("a", "b"), (1, 5))
    assert table.numbers(table.names).tolist() == VALUES
    assert read(",y\n0,cat\n").target("y").tolist() == ["cat"]


def test_an_empty_line_in_one_column_is_a_missing_cell(read):
    table = read("y\n1\n\n3\n\n")
    np.testing.assert_array_equal(table.target("y"), [1, np.nan, 3])
    with pytest.raises(InputError, match=r"Line 3 .* missing"):
        table.numbers(["y"])


@pytest.mark.parametrize("text", ["1,2.5\n3,4\n", "39,State,b\n50,Self,a\n", "p,x\ne,y\np,y\ne,x\n"])
def test_a_file_with_no_header_goes_by_number(read, text):
    table = read(text)
    assert (table.has_header, table.names[:2], len(table)) == (False, ("1", "2"), text.count("\n"))
    assert read(text, header=True).names == tuple(text.split()[0].split(","))
    with pytest.raises(InputError, match=r"no header.*--header"):
        table.find("y")


def test_a_header_may_hold_numbers(read):
    table = read("400,1,fat\n0.1,0.2,3\n")
    assert [table.find(name) for name in ("400", "1", "3")] == ["400", "1", "fat"]


def test_notes_and_places(read):
    table = read("Report,May\na,b,c\nkg,m,\n1,2,$3\n,,\n\n4,5,$6\nTotal,7,$9\n", totals=True)
    assert table.frame(table.names).rows() == [(1, 2, 3), (4, 5, 6)]
    assert (table.lines.tolist(), table.places.tolist()) == ([4, 7], [0, 2])
    assert table.notes == [
        "Skipped 1 title row, from 'Report'.",
        "Skipped the units on line 3.",
        "Skipped 2 empty rows.",
        "Skipped the totals on line 8.",
        "Read 'c' as numbers, without their '$'.",
    ]


def test_headings_of_groups_are_no_names(read):
    table = read("Inputs,,Output\na,b,y\n1,2,3\n4,5,7\n")
    assert table.frame(table.names).row(0, named=True) == {"a": 1, "b": 2, "y": 3}


def test_spaces_between_thousands_separate_no_columns(read):
    assert read("net mass\n1 234\n12 500\n").target("net mass").tolist() == [1234, 12500]


def test_a_second_table_does_not_replace_the_first(read):
    with pytest.raises(InputError, match=r"Line 5 .*'c'"):
        read("a,b\n1,2\n3,4\n\nc,d\n5,6\n7,8\n").numbers(["a"])
