"""Finding a column, and judging its kind."""

from datetime import datetime

import polars as pl
import pytest

from sengi.errors import InputError


def test_find(read):
    table = read(" Price ,t,T,ab,AB\n1,2,3,4,5\n")
    assert [table.find(name) for name in ["price ", "t", " T"]] == ["Price", "t", "T"]
    assert read("net\xa0mass\n1\n").find("Net mass") == "net\xa0mass"
    with pytest.raises(InputError, match=r"Did you mean 'Price'\? Its header has 'Price', 't'"):
        table.find("prise")
    with pytest.raises(InputError, match="has 'ab', 'AB'"):
        table.find("Ab")


def test_labels(target):
    labels = target("cat", " Cat", "Cat", "DOG", "dog", "", "?", "NA", "None")
    assert labels.dtype == object
    assert labels.tolist() == ["cat", "Cat", "Cat", "DOG", "dog", None, None, None, "None"]
    assert set(target("café noir", "café\xa0noir", "cafe\u0301  noir")) == {"café noir"}
    for cells in [("1st", "2nd"), ("<=50K", ">50K"), ("+", "-"), ("Na", "Cl"), ("A", "B", "7")]:
        assert tuple(target(*cells)) == cells
    with pytest.raises(InputError, match="'NA' may be missing, or a code"):
        target("EU", "NA")


def test_frame(read):
    table = read("Mass,Day,Code,Ok\n1.5,2024-01-02, 007 ,yes\n?,NA,n/a,\n")
    frame = table.frame(["mass", "2", "Code", "Ok"], {"code": "category"})
    assert frame.schema == {"mass": pl.Float64, "2": pl.Datetime("us"), "Code": pl.String, "Ok": pl.String}
    assert frame.rows() == [(1.5, datetime(2024, 1, 2), "007", "yes"), (None,) * 4]
    for kind in ("number", "date"):
        with pytest.raises(InputError, match=f"Line 2 .*'yes' is not a usable {kind}"):
            table.frame(["Ok"], {"Ok": kind})


def test_categories_that_look_the_same_are_one(column):
    assert column("café noir", "cafe\u0301\xa0noir", "Café") == ["café noir", "café noir", "Café"]


@pytest.mark.parametrize(
    "cells",
    [
        ("1", "2", "see note"),
        ("1", "2", "3o"),
        ("1.5", "2", "1.2.3"),
        ("2024-01-01", "2024-01-02", "soon"),
        ("2024-01-01", "2024-01-02", "2024-02-30"),
        ("13/01/2024", "14/01/2024", "01/15/2024"),
    ],
)
def test_a_stray_cell_never_makes_categories(column, cells):
    with pytest.raises(InputError, match=r"Line 4 .*--ignore y.*--category y"):
        column(*cells)
    assert column(*cells, kind="category") == list(cells)


@pytest.mark.parametrize(
    "cells", ["N1A1 PAL0708", "12A 3C", "9th 11th", "10-19 20-29", "1.2.3 1.10.0", "true No"]
)
def test_codes_are_categories(column, cells):
    assert column(*cells.split()) == cells.split()
