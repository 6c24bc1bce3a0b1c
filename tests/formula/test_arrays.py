"""Traced arrays give what NumPy's give, and an index never strays."""

import copy

import numpy as np
import pytest
from fences import run_once
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.formula import Formula, trace
from sengi.formula.arrays import allowing_arrays
from sengi.formula.arrays.cells import cells_of

GRID = np.random.default_rng(0).normal(size=(3, 4)).round(1)
TABLE = np.random.default_rng(1).normal(size=(6, 5, 2))
KNOTS = np.sort(np.random.default_rng(2).uniform(-2, 2, 40))


def traced(function, *values):
    """`function` of arrays and numbers, by way of a formula."""

    def of_numbers(*numbers):
        rest = iter(numbers)
        arrays = (np.reshape(sg.array([next(rest) for _ in np.ravel(v)]), np.shape(v)) for v in values)
        result = cells_of(function(*arrays))
        shapes.append(result.shape)
        return tuple(result.flat)

    shapes, numbers = [], np.concatenate([np.ravel(value) for value in values])
    with allowing_arrays():
        formula = Formula.of(of_numbers, len(numbers))
    return np.reshape(formula(*numbers), shapes[0])


def changed(statement):
    def function(a, i, j):
        a = a.copy()
        exec(statement, {"np": np, "copy": copy, "GRID": GRID, "a": a, "i": i, "j": j})
        return a

    return function


EXPRESSIONS = """
a * 2 + a[0] - np.sin(a) / (1 + abs(a[:, :1])); np.maximum(a, 0) ** 2; (a > 0) & ~(a > 1) ^ (a < 0.5); divmod(a, 0.7)
np.where(a > 0, a, i); np.clip(a, -0.5, j); a.round(); (3 * a).astype(int); a.astype(bool); np.arange(4) * i
a.sum(); a.sum(axis=0); a.max(1, keepdims=True); a.min(); a.prod(axis=(0, 1)); a.mean(-1); a.std(0); a.var()
(a > 1).any(0); (a > -1).all(); a[:1, :1].any(); np.count_nonzero(a > 0, axis=1); np.maximum.reduce(a); a[:0].sum()
a.argmax(); (a > 0).argmin(1); a.cumsum(); np.cumprod(a, 1); np.sort(a); np.argsort(a + KNOTS[:4], None)
np.diff(a); np.isin(a, [0.1, j])
a @ a.T; a[0] @ a[1]; np.dot(GRID, a[0]); np.outer(a[0], [1, 2]); np.linalg.norm(a, axis=1); np.linalg.norm(a[0], 1)
np.stack([a[0], np.ones(4)]); np.concatenate([a[0], [i, 1]]); np.hstack([i, a[1]]); np.append(a, j); np.pad(a, 1)
np.rot90(a); np.flip(a, 0); np.tile(a[0], 2); a.reshape(2, -1).T; a.diagonal(); np.trace(a); np.tril(a)
np.zeros_like(a)
np.roll(a, -1); np.roll(a, j, axis=1); np.roll(a, (i, 1), (0, 1)); np.take(a, j, axis=1); np.take(a, [i, j])
np.select([a > 1, a > 0], [2, a], j); np.array_equal(a, a * i); np.searchsorted(KNOTS, a); np.sin(np.array([i, j]) * 2)
np.interp(a, KNOTS, KNOTS**2); np.interp(2 * a, [-1, 0, 1], [3, i, 5], left=9); np.interp(i, np.sort(a[0]), a[1])
a[i]; a[i, j]; a[:, j]; a[-1 - i, 1:]; a[i][j]; a[1, j]; a[[0, 2], j]; a[:, j + np.arange(-1, 1)]; a[i, [[0], [j]]]
a[i, GRID[0] > 0]; a[[True, False, True], j]; a[0][np.argsort(a[0])]; np.diff(a[0], prepend=i)
np.array_equal(a[0], a[:1]); j & 2; j ^ 1; 5 | j; j & -2; -j & 6; j & np.arange(4); (j > 0) & True
""".replace("\n", ";").split(";")
STATEMENTS = """
a[i, j] = 9; a[i] = [1, 2, 3, j]; a[:, j] *= 2; a[i, j] += 1; a[0][j] = i; a[1:] -= j; a[a > 0] = j; a[0, 0] = i
a[[i, 0], [j, j]] = [5, 6]; a[:, [j, 0]] = np.arange(6).reshape(3, 2); a[-1 - i, :2] = 0; a[a[:, 0] > 0] = 1
a[i, GRID[0] > 0] = 9; a[0, i % 2 + np.arange(3)] = a[0, :3]; a[i].__iadd__(j); a[[i, 0]][0] = 9
copy.copy(a)[0] = 9; copy.deepcopy([a, i])[0][0] = 9
""".replace("\n", ";").split(";")


@pytest.mark.parametrize("text", [text.strip() for text in EXPRESSIONS + STATEMENTS if text])
def test_it_agrees_with_numpy(text):
    is_statement = text in map(str.strip, STATEMENTS)
    function = changed(text) if is_statement else eval(f"lambda a, i, j: {text}")
    for i, j in [(0, 3), (2, 0), (1, 1)]:
        expected = np.asarray(function(GRID, i, j), float)
        assert_allclose(traced(function, GRID, i, j), expected, atol=1e-12, strict=True)


def place(index, size):
    """Where a read is made, and whether a write is."""
    index = np.floor(index + size if index < 0 else index)
    return size - 1 if np.isnan(index) else int(np.clip(index, 0, size - 1)), 0 <= index < size


indices = st.one_of(st.floats(), st.floats(-8, 8), st.integers(-8, 8).map(float))


@given(indices, indices)
def test_any_index_has_a_defined_result(i, j):
    (row, writes_row), (column, writes_column) = place(i, 3), place(j, 4)
    assert traced(lambda a, i, j: a[i, j], GRID, i, j) == GRID[row, column] == sg.lookup(GRID, i, j)
    expected = GRID.copy()
    if writes_row and writes_column:
        expected[row, column] = 9
    assert_array_equal(traced(changed("a[i, j] = 9"), GRID, i, j), expected)
    entry = TABLE[place(i, 6)[0], place(j, 5)[0]]
    assert_array_equal(traced(lambda i, j: sg.lookup(TABLE, i, j), i, j), entry)
    assert_array_equal(sg.lookup(TABLE, i, j), entry)


def test_a_compiled_lookup_stays_in_its_table(dtype):
    places = np.array([-np.inf, -1e30, -41, -40, -1, -0.0, 0.9, 17, 39.5, 40, 3e9, np.inf, np.nan], dtype)
    with allowing_arrays():
        formula = Formula.of(lambda x: sg.lookup(KNOTS, x), 1)
    bare = Formula(1, tuple(n._replace(args=(0,)) for n in formula.nodes if n.op == "lookup"), (1,))
    for each in (formula, bare):  # the primitive keeps within the table by itself, too
        run_once(each, [places], [found := np.empty_like(places)])
        assert_array_equal(found, each(places))
    assert_array_equal(formula(places), KNOTS.astype(dtype)[[place(x, 40)[0] for x in places]])


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("a[i][j] = 1", r"write grid\[y, x\]"),
        ("a[a > 0]", "varying number"),
        ("a[a] = 0", "varying number"),
        ("a[:, a[0] > 0]", "varying number"),
        ("a[:, a[0]] = 0", "varying number"),  # flags from a state look like any numbers
        ("a[i, [True, False]]", "does not fit"),
        ("np.subtract.reduce(a)", "reduce cannot be traced"),
        ("a[i : i + 2]", "traced end"),
        ("a[i, j, j]", "cannot take 3 indices"),
        ("np.unique(a)", "np.unique cannot be traced"),
        ("np.where(a > 0)", "both of its branches"),
        ("1 if (a > 0) else 0", "`if` cannot be traced"),
        ("i * np.ones((999, 999))", "limit is 20,000"),
    ],
)
def test_what_cannot_be_traced_is_explained(statement, message):
    with pytest.raises(sg.FormulaError, match=message):
        traced(changed(statement), GRID, 0, 0)


def test_a_formula_outside_a_simulator_or_from_a_file_holds_no_table():
    with pytest.raises(sg.FormulaError, match="for simulators"):
        trace(lambda x: sg.lookup(KNOTS, x))
    with pytest.raises(sg.FormulaError, match="cannot be part of a formula"):
        Formula.from_json({"inputs": 1, "nodes": [["lookup", 0]], "outputs": [1]})
