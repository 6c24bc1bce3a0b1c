"""What this core can do at best, and keeping JAX to less."""

import ctypes
import subprocess
from pathlib import Path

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


def hold_jax_to_avx2():
    """XLA heeds its flag, but its matrix library YNNPACK asks the processor. Give the answer beforehand.

    The library keeps it in a static variable, a bit for each extension, of which the first seven end with AVX2 and FMA.
    """
    import jax  # noqa: F401 - loads the library

    maps = Path("/proc/self/maps").read_text().splitlines()
    first = next(line for line in maps if line.endswith("libjax_common.so"))
    symbols = subprocess.run(["nm", first.split()[-1]], capture_output=True, text=True, check=True).stdout
    variable = "ZN3ynn24get_supported_arch_flagsEvE5flags"
    for name, value in {
        f" _Z{variable}": 0b1111111,
        f" _ZGV{variable}": 1,
    }.items():  # the second marks it as set
        offset = next(line.split()[0] for line in symbols.splitlines() if line.endswith(name))
        ctypes.c_uint64.from_address(int(first.split("-")[0], 16) + int(offset, 16)).value = value
