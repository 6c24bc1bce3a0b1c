"""What differs between processors and systems: the floating-point mode, and the stack."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal

from sengi.kernels.codegen.linking import routine
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.team import Team


def test_subnormals_count_as_zero_only_while_a_program_runs(dtype):
    """The first product is subnormal, and so is a factor of the second."""
    tiny = np.finfo(dtype).tiny
    x, factors = np.array([tiny, tiny / 4, tiny], dtype), np.array([0.25, 8, 2], dtype)
    bodies, outputs, program = [Program(), Program()], np.ones((2, 3), dtype), Program()
    for body, out in zip(bodies, outputs, strict=True):
        elementwise(body, np.multiply, [x, factors], [out])
    with Team(2) as team:
        program.repeat(bodies, 1, 1, team)
        program.run()
    assert_array_equal(outputs / tiny, [[0, 0, 2]] * 2)
    assert_array_equal(x * factors / tiny, [0.25, 2, 2])


def _fill_a_large_frame(emit):
    (count, total), builder = emit.arguments(2), emit.builder
    frame = count.wrap(builder.ptrtoint(builder.alloca(count.type, count.type(50_000)), count.type))
    for index in emit.range(count):
        emit.store(frame + 8 * index, index)
    emit.store(total, emit.entry(frame, count - 1))


def test_a_routine_may_take_many_pages_of_a_new_stack():
    """Large formulas do. Windows grows a stack a page at a time, so there the code calls `__chkstk`."""
    program, total = Program(), np.zeros(1, np.int64)
    program.call(routine(_fill_a_large_frame), [50_000, total], 1)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(program.run).result()
    assert total[0] == 49_999
