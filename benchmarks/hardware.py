"""What this core can do at best."""

import numpy as np

from sengi.kernels.codegen.emitter import Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.program import Program

_CHAINS, _TURNS = 12, 200_000_000  # enough chains to fill the pipelines, and few enough for 16 registers


def _chains(emit):
    turns, numbers = emit.arguments(2)
    places = [numbers + i * emit.lanes * emit.size for i in range(_CHAINS + 1)]
    factor, *sums = (Variable(emit.load(place)) for place in places)
    for _ in emit.range(turns):
        for total in sums:
            total.value = total.value.times_plus(factor.value, factor.value)
    for place, total in zip(places[1:], sums, strict=True):
        emit.store(place, total.value)


def multiply_adds():
    """A function that does float32 multiply-adds and touches no memory, and its floating-point operations."""
    program, numbers = Program(), np.full((_CHAINS + 1, lanes(np.float32)), 0.5, np.float32)
    program.call(routine(_chains), [_TURNS, numbers], cost=0)
    return program.run, 2 * numbers[1:].size * _TURNS
