"""The spellings of numbers."""

import numpy as np
import pytest

from sengi.errors import InputError


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("?", "missing"), ("nan", "missing"), ("inf", "finite"), ("1e999", "finite"), ("3 kg", "units")],
)
def test_a_bad_cell_is_named_only_when_asked_for(read, cell, problem):
    table = read(f'a,b,note\n1,2,"two\nlines"\n\n3,{cell},5" pipe\n')
    assert table.numbers(["a"]).tolist() == [[1], [3]]
    with pytest.raises(InputError, match=f"Line 5 .*column 'b'.*{problem}") as caught:
        table.numbers(["a", "b"])
    assert repr(cell) in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "a;b\n1,234;0,5\n",
        "a;b\n1.234;0.5\n",
        "a\tb\n1.234\t5\n",
        "a\tb\n1.234\t5\n1987\t5\n",
        "a,b\n1.234,5\n987,5\n",
        "a;b\n1.234;1,2\n0.5;3\n",
        "a\n1.234\n",
    ],
)
def test_other_cells_settle_a_decimal_mark(read, text):
    assert read(text).numbers(["a"])[0, 0] == 1.234


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"1,234",5\n',
        "a;b\n1,234;5\n",
        "a;b\n1.234;5\n",
        "a\tb\n1.234\t5\n987\t6\n",
        'a,b\n1.234,"0,5"\n',
    ],
)
def test_ambiguous_numbers(read, text):
    with pytest.raises(InputError, match=r"Line 2 .*234' is ambiguous.*--decimal"):
        read(text).numbers(["a"])
    assert {read(text, decimal=mark).numbers(["a"])[0, 0] for mark in ".,"} == {1.234, 1234}


def test_numeric_targets(target):
    whole = target("1", "-2", "9007199254740993")
    assert (whole.dtype, whole.tolist()) == (np.int64, [1, -2, 9007199254740993])
    assert target("1.0", "2").dtype == np.float64
    gaps = ["", "?", "NA", "n/a", "#DIV/0!", "None", "-", "NaN", "#NV", "#WERT!", "#SPILL!"]
    np.testing.assert_array_equal(target("1,5", *gaps), [1.5] + [np.nan] * len(gaps))


@pytest.mark.parametrize(
    "cells", [("kg", "1", "2"), ("1O", "2", "3"), ("inf", "1", "2"), ("5 kg", "6 g"), ("$5", "€6")]
)
def test_numbers_never_become_labels(target, cells):
    with pytest.raises(InputError, match=r"Line 2 .*column 'y'.* not a usable number"):
        target(*cells)


@pytest.mark.parametrize(
    "cells",
    [
        "1,234.5|-1,000",
        "1.234,5|-1.000",
        "1 234,5|-1\u202f000",
        "1'234.5|−1’000",
        "$1,234.50|($1,000)",
        "$1,234.50|-$1,000",
        "1.234,50 €|-1.000 €",
        "1234.5 m/s2|-1e3 m/s2",
        "1234.5%|-1000%",
        "1234,5|1000-",
        "１２３４．５|－１０００",
        "\u200e1234.5|–1000",
        "1.2345D+03|-1.0D+03",
    ],
)
def test_spellings_of_numbers(column, cells):
    assert column(*cells.split("|"), "#DIV/0!") == [1234.5, -1000, None]
    assert column(*cells.split("|")) == [1234.5, -1000]


def test_a_mark_after_grouped_digits_is_decimal(column):
    assert column("1 300,125", "1'300.125") == [1300.125, 1300.125]


def test_other_columns_settle_thousands(read):
    for text in ("a;b\n1.234;0,5\n", 'a,b\n"1,234",0.5\n'):
        assert read(text).numbers(["a", "b"]).tolist() == [[1234, 0.5]]
    assert read("y\n1,5\n2\n", decimal=",").target("y").tolist() == [1.5, 2]


def test_true_and_false_are_numbers_where_numbers_are_called_for(column):
    assert column("TRUE", "false", "?", kind="number") == [1, 0, None]
    with pytest.raises(InputError, match="'TRUE' is not a usable number"):
        column("1.5", "2", "TRUE")


def test_many_values_of_one_unit_are_no_codes(column):
    assert column(*(f"{kelvin}K" for kelvin in range(273, 283))) == list(range(273, 283))
    assert column("3G", "4G", "5G") == ["3G", "4G", "5G"]


@pytest.mark.parametrize("cells", [["1.2 ± 0.1", "1.3 ± 0.2"], ["1.2×10^3", "4×10⁻²"]])
def test_measurements_never_become_categories(column, cells):
    with pytest.raises(InputError, match=r"Line 2 .*not a usable number"):
        column(*cells)
