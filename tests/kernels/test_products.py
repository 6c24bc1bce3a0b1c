"""Products: every layout and ragged edge, with nothing written outside the output."""

from itertools import product

import numpy as np
import pytest
from fences import COMBINE, assert_holds, fenced, run
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import sengi as sg
from sengi.kernels.buffers import Matrix, address, allocate, copy_of
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans import forward
from sengi.kernels.program import Program
from sengi.kernels.routines.gather import transpose
from sengi.kernels.routines.product import ADD, multiply

sizes = st.integers(1, 70)


def check_product(shape, dtype, into):
    """Small whole numbers make every sum exact, and NaN around the operands shows any stray read."""
    rows, depth, columns = shape
    rng = np.random.default_rng(shape)
    old, a, b = (rng.integers(-4, 5, size) for size in [(rows, columns), (rows, depth), (depth, columns)])
    for turned in product([False, True], repeat=3):
        out, buffer = fenced(old, dtype, by_columns=turned[0])
        left, _ = fenced(a, dtype, by_columns=turned[1], fence=np.nan)
        right, _ = fenced(b, dtype, by_columns=turned[2], fence=np.nan)
        run(multiply, Matrix.of(out), Matrix.of(left), Matrix.of(right), into)
        assert_holds(out, buffer, COMBINE[into](old, a @ b))


@pytest.mark.parametrize("into", COMBINE, ids=["replace", "add", "multiply"])
def test_products_of_odd_sizes(into, dtype):
    for shape in [(1, 1, 1), (1, 37, 1), (2, 130, 3), (15, 3, 17), (13, 1, 47), (23, 19, 113), (64, 8, 64)]:
        check_product(shape, dtype, into)


@given(st.tuples(sizes, sizes, sizes), st.sampled_from(list(COMBINE)))
def test_products_of_any_size(shape, into):
    check_product(shape, np.float32, into)


def test_every_shape_of_tile(dtype):
    for rows, vectors in product(range(1, 11), range(1, 6)):
        check_product((rows, 2, vectors * lanes(dtype) - 1), dtype, ADD)


@pytest.mark.parametrize("name", ["relu", "leaky_relu"])
def test_an_activation_inside_the_product_agrees_with_one_after_it(name, dtype, rng, monkeypatch):
    X, Y = rng.normal(size=(70, 5)), rng.normal(size=(70, 3))

    def trained():
        net = sg.MLP([5, 19, 7, 3], [name] * 3, dtype=dtype, seed=0)
        sg.fit(net, X, Y, epochs=3, batch_size=33)
        return net.predict(X)

    assert forward._as_finish(forward._with_slope(sg.activation(name)))
    fused = trained()
    monkeypatch.setattr(forward, "_as_finish", lambda formula: None)
    assert_array_equal(fused, trained())


def test_the_address_of_an_array_is_numpys():
    for array in (whole := np.zeros((5, 7)), whole[2:, ::-3], whole.T[3], np.array(1.0)):
        assert address(array) == array.ctypes.data


def test_a_product_in_order_is_the_same_to_the_bit_for_one_column_or_many(dtype, rng):
    weights, x = (copy_of(rng.normal(size=shape).astype(dtype)) for shape in [(50, 3), (50, 21)])
    many, one = allocate((3, 21), dtype), allocate((1, 3), dtype).T
    for out, columns in ((many, x), (one, copy_of(x[:, :1]))):
        run(multiply, Matrix.of(out), Matrix.of(weights).T, Matrix.of(columns), in_order=True)
    assert_array_equal(one, many[:, :1])


def test_an_operand_may_be_stacked_from_overlapping_views(dtype, rng):
    signal, left = (copy_of(rng.integers(-4, 5, shape).astype(dtype)) for shape in [(3, 30), (5, 6)])
    out, lagged = allocate((5, 28), dtype), [signal[:, 2:], signal[:, :-2]]
    run(multiply, Matrix.of(out), Matrix.of(left), Matrix.of(*lagged))
    assert_array_equal(out, left @ np.vstack(lagged))


def test_operands_that_do_not_fit_are_refused_when_planning():
    square, wide = (Matrix.of(allocate(shape, np.float32)) for shape in [(2, 2), (2, 3)])
    with pytest.raises(ValueError, match="Cannot put a product"):
        multiply(Program(), square, square, wide)
    with pytest.raises(ValueError, match="one type"):
        multiply(Program(), square, square, Matrix.of(allocate((2, 2), np.float64)))
    with pytest.raises(ValueError, match="Cannot transpose"):
        transpose(Program(), wide, wide)
    with pytest.raises(ValueError, match="read past"):
        Matrix.of(np.zeros((2, 2)))
