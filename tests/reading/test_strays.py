"""Codes, bounds, faults and marks among numbers."""

import numpy as np
import pytest

from sengi.errors import InputError

AGES, LEVELS = [*map(str, range(20, 60))], [f"{i}.5" for i in range(40)]


@pytest.mark.parametrize(
    ("cell", "value"), [("50plus", 50), ("3+", 3), ("<1", 1), ("≥ 90", 90), ("89 or older", 89), ("12a", 12)]
)
def test_a_bound_or_a_house_number_is_its_number(column, cell, value):
    assert column(*AGES, cell) == [*range(20, 60), value]


@pytest.mark.parametrize(
    "word", ["ERR", "Error", "FAULT", "OVER", "OL", "NAN", "Bad", "I/O Timeout", "Err 12"]
)
def test_a_fault_is_a_missing_reading(read, word):
    table = read(f"level,state\n1.5,Good\n{word},Bad\n2,Over\n")
    assert table.frame().rows() == [(1.5, "Good"), (None, "Bad"), (2, "Over")]
    np.testing.assert_array_equal(table.target("level"), [1.5, np.nan, 2])
    assert word == "NAN" or table.notes == [f"Took {word!r} in 'level' as missing (1 cell)."]


def test_faults_in_the_first_row_are_neither_names_nor_units(read):
    assert read("a,Error\nERR,ERR\n2,2.5\n3,1\n").frame().rows() == [(None, None), (2, 2.5), (3, 1)]
    assert read("1,ERR\n2,2.5\n5,1\n").frame().rows() == [(1, None), (2, 2.5), (5, 1)]
    assert read("Error\nERR\n2\n3\n").target("Error")[1:].tolist() == [2, 3]


def test_codes_are_gaps_where_categories_would_lose_the_numbers(column):
    assert column(*AGES, "PC 17599") == [*range(20, 60), None]
    assert column(*LEVELS, *["ND"] * 90) == [*map(float, LEVELS), *[None] * 90]


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "4", "more"] * 3,
        ["0", "1", "2", "3-5", "6+"],
        ["1 year", "2 years", "10+ years"] * 2,
        [*AGES, *(f"V{i}" for i in range(9))] * 3,
    ],
)
def test_codes_among_recurring_numbers_are_categories(column, cells):
    assert column(*cells) == cells


@pytest.mark.parametrize("numbers", [AGES, LEVELS])
@pytest.mark.parametrize("typo", ["3o", "l2", "1.2.3", "500g", "2x5", "abc", "y", "inf"])
def test_a_typo_is_named(column, numbers, typo):
    with pytest.raises(InputError, match=f"Line 42 .*{typo!r} is not a usable number"):
        column(*numbers, typo, "1")


def test_marks_are_guessed_given_or_kept(read):
    text = "a,b,c\n1,5,x\n-999,99999,void\n3,7,y\n-999.0,8,x\n"
    table = read(text)
    assert table.frame(["a", "b"]).rows() == [(1, 5), (None, 99999), (3, 7), (None, 8)]
    assert table.marks == {"a": [-999]}
    assert table.notes == ["Took -999 in 'a' as missing (2 cells); --no-missing keeps it."]
    np.testing.assert_array_equal(table.target("a"), [1, np.nan, 3, np.nan])
    table = read(text, guess_missing=False, missing=("99999.0", "void"))
    assert table.frame().row(1) == (-999, None, None)
    assert table.marks == {"a": [99999], "b": [99999]}
