"""Formulas over buffers."""

import numpy as np
import pytest
from fences import run_once
from numpy.testing import assert_array_equal

from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign


def _product_and_total(x, y):
    return x * y, x + 1  # a spare lane that counted would add 1


def test_every_tail_is_written_and_summed_exactly(dtype, rng):
    for columns in range(1, 36):
        x, y = rng.integers(-9, 9, (3, columns)).astype(dtype), np.arange(columns, dtype=dtype)
        buffer, totals = np.full((5, columns + 20), 0.5, dtype), np.array([100.0])
        expected = buffer.copy()
        expected[1:4, 2:-18] = x * y
        run_once(_product_and_total, [x, y], [buffer[1:4, 2:-18]], totals)
        assert_array_equal(buffer, expected)
        assert totals[0] == 100 + (x + 1).sum()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (19,), (5, 1), (5, 19)])
def test_operands_broadcast(shape, order, rng):
    x, y, out = (np.asarray(rng.normal(size=size), order=order) for size in [(5, 19), shape, (5, 19)])
    run_once(np.add, [x, y], [out])
    assert_array_equal(out, x + y)


def test_arithmetic_is_in_the_widest_type():
    out = np.zeros(21, np.float32)
    run_once(np.subtract, [1e12 + np.arange(21.0), 1e12], [out])
    assert_array_equal(out, np.arange(21))


@pytest.mark.parametrize("columns", [1, 19])
def test_an_output_of_one_row_accumulates(columns, rng):
    x, total = rng.integers(0, 9, (23, columns)).astype(float), np.zeros((1, columns))
    run_once(np.add, [total, x], [total])
    assert_array_equal(total[0], x.sum(axis=0))


@pytest.mark.parametrize("shift", [1, 3, 17])
def test_an_assignment_may_shift_a_buffer_left(shift, dtype):
    buffer, program = np.arange(50, dtype=dtype), Program()
    assign(program, buffer[:-shift], buffer[shift:])
    program.run()
    assert_array_equal(buffer[:-shift], np.arange(shift, 50))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([np.zeros(8)[::2], np.zeros(4)], "contiguous"),
        ([np.zeros(4, int), np.zeros(4)], "must be floats"),
        ([np.zeros(3), np.zeros(4)], "broadcast"),
    ],
)
def test_operands_that_do_not_fit_are_refused(inputs, message):
    with pytest.raises(ValueError, match=message):
        run_once(np.add, inputs, [np.zeros(4)])
