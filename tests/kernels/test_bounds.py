"""The bounds checker catches wrong routines, and finds nothing in a sample of the real ones."""

import subprocess
import sys

import pytest

from sengi.kernels.buffers import address, allocate
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.program import Program

SAMPLE = [
    "tests/kernels/test_bounds.py::test_stray_accesses_are_caught",
    "tests/kernels/test_gather.py",
    "tests/kernels/test_products.py::test_products_of_odd_sizes[float32-add]",
    "tests/kernels/test_elementwise.py::test_every_tail_is_written_and_summed_exactly",
    "tests/kernels/test_randomness.py::test_a_shuffle_keeps_every_row",
    "tests/kernels/test_programs.py",
]


def _touch(emit):
    how, place, count = emit.arguments(3)
    accesses = (
        lambda: emit.scalar(place),
        lambda: emit.load(place, count),
        lambda: emit.load(place),
        lambda: emit.store(place, emit.zero + 1, count),
        lambda: emit.store(place, emit.zero + 1),
    )
    for access in emit.switch(how, accesses):
        access()


SCALAR, PART, WHOLE, STORE_PART, STORE_WHOLE = range(5)


def test_stray_accesses_are_caught(pytestconfig):
    bounds = pytestconfig.pluginmanager.get_plugin("bounds")
    if bounds is None:
        pytest.skip("The next test runs this one under the checker.")
    buffer = allocate((3, 64), "float32")
    view = buffer[1:, 8:11]

    def strays(how, column, count=0, array=view, *, is_kept=True):
        program = Program()
        program.call(routine(_touch), [how, address(array) + 4 * column, count], 1, [array] * is_kept)
        program.run()
        return bounds.take_fault() is not None

    assert [strays(SCALAR, column) for column in (-1, 0, 2, 3, 64)] == [True, False, False, True, False]
    assert [strays(PART, 1, count) for count in (2, 3)] == [False, True]
    assert [strays(WHOLE, column) for column in (-1, 2, 20 - lanes("float32"))] == [True, False, True]
    assert strays(SCALAR, 0, is_kept=False)
    assert strays(WHOLE, 5, array=view.copy())  # six numbers with no slack
    assert strays(STORE_PART, 1, 3)
    assert strays(STORE_WHOLE, 0)
    assert not buffer.any()
    assert not strays(STORE_PART, 1, 2)
    assert buffer.sum() == 2


def test_a_sample_of_the_routines_stays_in_bounds(pytestconfig):
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "bounds", "-p", "no:cacheprovider", *SAMPLE]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout
