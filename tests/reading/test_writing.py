import csv
import io

import numpy as np
import pytest
from hypothesis import given, seed, settings, strategies as st

from sengi.reading.dialect import Dialect
from sengi.reading.table import read_table
from sengi.reading.writing import write_csv


def written(columns):
    stream = io.StringIO(newline="")
    write_csv(stream, columns)
    return stream.getvalue()


def cells(columns):
    return list(csv.reader(io.StringIO(written(columns), newline="")))


def test_each_kind_of_column():
    columns = {
        "x": np.array([0.1 + 0.2, np.nan]),
        "single": np.array([0.1, -2], dtype=np.float32),
        "n": np.array([2**62 + 1, -3]),
        "label": np.array([None, "é"], dtype=object),
    }
    assert written(columns) == "x,single,n,label\n0.30000000000000004,0.1,4611686018427387905,\n,-2.0,-3,é\n"


@pytest.mark.parametrize("text", ['say "hi"', "a,b", "a;b", "a\nb", "a\rb", "a/b\\", "-1.5", "+2e3", ""])
def test_text_survives(text):
    assert cells({text: np.array([text])}) == [[text], [text]]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@x", "\tx", "\rx", "-", "-inf", "-1\n"])
def test_formulas_are_defused(text):
    assert cells({text: np.array([text], dtype=object)}) == [["'" + text]] * 2


def test_every_row_is_written():
    assert cells({"y": np.array([np.nan, 1.0])}) == [["y"], [""], ["1.0"]]
    assert cells({"y": np.array([], dtype=object)}) == [["y"]]
    assert cells({"y": np.arange(25_000)})[1:] == [[str(i)] for i in range(25_000)]


NAMES = st.text('aé ,;"\t\n/1', max_size=6).map(lambda middle: f"x{middle}y")
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(st.dictionaries(NAMES, st.lists(NUMBERS, min_size=3, max_size=3), min_size=1, max_size=4))
def test_round_trip(tmp_path_factory, columns):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(written({name: np.array(values) for name, values in columns.items()}).encode())
    table = read_table(path, Dialect(guess_missing=False))
    assert table.names == tuple(columns)
    assert table.numbers(table.names).T.tolist() == list(columns.values())
