"""Operands in the middle of larger buffers, which show what a routine read or wrote around them."""

import numpy as np
from numpy.testing import assert_array_equal

from sengi.kernels.buffers import allocate
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.routines.product import ADD, MULTIPLY, REPLACE

CANARY = 12345.5
COMBINE = {REPLACE: lambda old, new: new, ADD: np.add, MULTIPLY: np.multiply}


def fenced(values, dtype, *, by_columns=False, fence=CANARY):
    """A copy of `values` in the middle of a larger buffer, and that buffer."""
    values = values.T if by_columns else values
    buffer = allocate((len(values) + 2, values.shape[1] + 20), dtype)
    buffer[:] = fence
    view = buffer[1:-1, 3:-17]
    view[:] = values
    return view.T if by_columns else view, buffer


def assert_holds(view, buffer, expected):
    assert_array_equal(view, expected)
    assert np.count_nonzero(buffer == CANARY) == buffer.size - view.size


def run(plan, *arguments, ticks=(0, 1), **options):
    program = Program()
    plan(program, *arguments, **options)
    program.run(*ticks)


def run_once(function, *operands):
    run(elementwise, function, *operands)
