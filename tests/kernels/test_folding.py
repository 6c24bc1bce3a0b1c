"""Folding a formula down rows, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sengi.kernels.routines.folding import fold


def _sum_about(value, weight, total, centre):
    return (total + weight * (value - centre),)


def test_sums_over_any_shape(dtype, rng):
    for rows, columns in rng.integers(0, 40, (60, 2)):
        table, weights = rng.normal(size=(rows, columns)).astype(dtype), rng.random(rows, np.float32)
        before = rng.normal(size=(2, columns))
        fold(_sum_about, table, weights, memory := before.copy())
        assert_allclose(memory[0], before[0] + weights @ (table - before[1]), atol=1e-12)
        assert_array_equal(memory[1], before[1])


@pytest.mark.parametrize(
    ("table", "weights", "memory"),
    [
        (np.zeros((4, 3)), np.ones(3), np.zeros((2, 3))),
        (np.zeros((4, 3)), np.ones(4), np.zeros((2, 2))),
        (np.zeros((3, 4)).T, np.ones(4), np.zeros((2, 3))),
        (np.zeros((4, 3)), np.ones(4, int), np.zeros((2, 3))),
    ],
)
def test_operands_that_do_not_fit_are_refused(table, weights, memory):
    with pytest.raises(ValueError, match="A fold takes"):
        fold(_sum_about, table, weights, memory)
