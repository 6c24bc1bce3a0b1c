"""Random numbers for the kernels, from a counter that Python seeds. No global state is involved."""

import hashlib

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate
from sengi.kernels.codegen.emitter import Emitter
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.values import Value
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign

# SplitMix64 (Steele, Lea and Flood 2014), and a 32-bit hash of the same build (Wellons' lowbias32).
_GOLDEN, _MIXERS = 0x9E3779B97F4A7C15, (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_NARROW_MIXERS = (0x7FEB352D, 0x846CA68B)


class Noise:
    """A stream of random numbers for the programs of one thread."""

    def __init__(self) -> None:
        self._state = allocate(1, np.int64)  # on a cache line of its own

    def seed(self, *key: int) -> None:
        """Restart the stream at a place that depends on nothing but `key`."""
        digest = hashlib.blake2b(repr(key).encode(), digest_size=8).digest()
        self._state[0] = int.from_bytes(digest, "little", signed=True)

    def rewind(self, program: Program, to: "Noise") -> None:
        """Go on from where another stream stands, which stays there."""
        assign(program, self._state.view(np.float64), to._state.view(np.float64))  # a copy keeps every bit

    def uniform(self, program: Program, out: Array) -> None:
        """Fill `out` with numbers strictly between 0 and 1."""
        if not out.flags.c_contiguous:
            raise ValueError("Random numbers go into a contiguous buffer.")
        program.call(routine(_uniform, out.dtype), [out.size, out, self._state], out.size)

    def shuffle(self, program: Program, out: Array, rows: Array) -> None:
        """Copy `rows` into `out` in a random order."""
        if not all(a.dtype == np.int32 and a.flags.c_contiguous and a.size == rows.size for a in (out, rows)):
            raise ValueError("A shuffle takes two equal, contiguous vectors of 32-bit indices.")
        program.call(routine(_shuffle), [rows.size, rows, out, self._state], 5 * rows.size)


def uniform_by_lane(program: Program, out: Array, keys: Array, stream: int) -> None:
    """Fill `out` with numbers between 0 and 1 that depend on their column's key, their row, the tick and `stream`."""
    if keys.dtype != np.int32 or keys.shape != out.shape[1:]:
        raise ValueError("Each column takes one 32-bit key.")
    if out.size:
        program.call(
            routine(_uniform_by_lane, out.dtype), [*out.shape, out, out.strides[0], keys, stream], out.size
        )


def _scrambled(bits: Value, mixers: tuple[int, int], shifts: tuple[int, int, int]) -> Value:
    for mixer, shift in zip((*mixers, 1), shifts, strict=True):
        bits = (bits ^ bits.shift_right_unsigned(shift)) * mixer
    return bits


def _next_key(emit: Emitter, state: Value) -> Value:
    counter = emit.entry(state, 0) + _GOLDEN
    emit.store(state, counter)
    return _scrambled(counter, _MIXERS, (30, 27, 31))


def _shuffle(emit: Emitter) -> None:
    """The inside-out shuffle of Fisher and Yates.

    A first pass, by vectors, leaves in out[i] a random place from 0 to i. The second swaps with those places.
    """
    length, rows, out, state = emit.arguments(4)
    key = _next_key(emit, state)
    for position, count in emit.vectors(length):
        places = _places(emit, position)
        bits = _hashed(emit, places, key).to_integer(64) & 0xFFFFFFFF
        emit.store(out + 4 * position, ((bits * (places + 1).to_integer(64)) >> 32).to_integer(32), count)
    for index in emit.range(length):
        other = emit.entry(out, index, 32)
        emit.store(out + 4 * index, emit.entry(out, other, 32).to_integer(32))
        emit.store(out + 4 * other, emit.entry(rows, index, 32).to_integer(32))


def _uniform(emit: Emitter) -> None:
    """Draw one 64-bit key, and hash each position with it."""
    length, out, state = emit.arguments(3)
    key = _next_key(emit, state)
    for position, count in emit.vectors(length):
        emit.store(out + position * emit.size, _fractions(emit, _places(emit, position), key), count)


def _uniform_by_lane(emit: Emitter) -> None:
    rows, columns, out, pitch, keys, stream = emit.arguments(6)
    for row in emit.range(rows):
        key = _scrambled(((emit.tick * rows + row) * 2 + stream + 1) * _GOLDEN, _MIXERS, (30, 27, 31))
        for column, count in emit.vectors(columns):
            bits = emit.integers(keys + 4 * column)
            emit.store(out + row * pitch + column * emit.size, _fractions(emit, bits, key), count)


def _places(emit: Emitter, first: Value) -> Value:
    return emit.lane_numbers() + first.to_integer(32).spread(emit.lanes)


def _hashed(emit: Emitter, bits: Value, key: Value) -> Value:
    """Hash 32 bits in each lane with the two halves of a key."""
    for half in (key, key >> 32):
        bits = _scrambled(bits + half.to_integer(32).spread(emit.lanes), _NARROW_MIXERS, (16, 15, 16))
    return bits


def _fractions(emit: Emitter, bits: Value, key: Value) -> Value:
    return (_hashed(emit, bits, key).shift_right_unsigned(9).to_float(8 * emit.size) + 0.5) * 2.0**-23
