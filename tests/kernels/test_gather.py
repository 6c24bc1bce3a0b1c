"""Transposes and gathers: every ragged edge, with nothing written outside the output."""

from itertools import product

import numpy as np
import pytest
from fences import assert_holds, fenced, run

from sengi.kernels.buffers import Matrix, copy_of
from sengi.kernels.routines.gather import gather, transpose


def test_transposes(dtype, rng):
    for shape in product([1, 5, 16, 35], range(1, 36)):
        source, _ = fenced(rng.normal(size=shape), dtype)
        out, buffer = fenced(np.zeros(shape[::-1]), dtype)
        run(transpose, Matrix.of(out), Matrix.of(source))
        assert_holds(out, buffer, source.T)


@pytest.mark.parametrize(
    ("columns", "window", "count"), [(1, 1, 1), (1, 7, 33), (3, 4, 16), (19, 1, 5), (31, 1, 17)]
)
def test_a_gather_reads_the_windows_of_its_tick(columns, window, count, dtype, rng):
    data = copy_of(rng.normal(size=(40, columns)).astype(dtype))
    picks = rng.integers(0, 41 - window, (3, count), np.int32)
    out, buffer = fenced(np.zeros((window * columns, count)), dtype)
    run(gather, Matrix.of(out), data, picks, ticks=(2, 3))
    assert_holds(out, buffer, np.transpose([data[pick : pick + window].ravel() for pick in picks[2]]))
