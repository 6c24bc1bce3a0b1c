"""Buffers for a network's inputs and for each layer's outputs, over a block of samples."""

import operator

import numpy as np
from numpy.typing import DTypeLike

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, round_up
from sengi.kernels.routines.tiles import widest_tile
from sengi.model.topology import Tap, Topology

_WIDEST_BLOCK = 256
_CACHE_BYTES, _MOST_BYTES = 2**15, 2**28


def block_width(topology: Topology, dtype: DTypeLike, *, windows: bool = False) -> int:
    """How many samples to compute at once: enough for the widest tile, and more while the cache holds them."""
    steps = [1 + past * windows for past in (topology.memory if topology.is_recurrent else topology.reach)]
    per_sample = 2 * np.dtype(dtype).itemsize * sum(map(operator.mul, topology.signal_widths, steps))
    tile = widest_tile(dtype)
    width = max(min(_CACHE_BYTES // per_sample, _WIDEST_BLOCK) // tile, 1) * tile
    if not windows:  # consecutive blocks overlap by the warm-up, so they must be much longer
        width = max(width, round_up(4 * topology.warmup, tile))
    return max(1, min(width, _MOST_BYTES // per_sample))


class Signals:
    """Each buffer has a row for each unit and a column for each sample, so layers of any size fill the lanes.

    The last `width` columns are the present. The past lies to their left, `stride` columns to a step:
    1 where the samples are consecutive steps, and `width` where each has a window of its own.

    Ordinarily each layer also computes as much of its past as the output depends on. If `remembering`,
    it computes the present alone, and the past is carried over from the block before. A recurrent
    network always computes the present alone.
    """

    def __init__(
        self, topology: Topology, dtype: DTypeLike, width: int, stride: int = 1, *, remembering: bool = False
    ) -> None:
        self.topology, self.width, self.stride = topology, width, stride
        present_alone = remembering or topology.is_recurrent
        pasts = topology.memory if present_alone else topology.reach
        shapes = [
            (units, past * stride + width) for units, past in zip(topology.signal_widths, pasts, strict=True)
        ]
        self._spans = [width if present_alone else columns for _, columns in shapes]
        if remembering and width == 1:  # a lone sample cannot fill the lanes, so the units do
            self.values = [allocate(shape[::-1], dtype).T for shape in shapes]
        else:
            self.values = [allocate_rows(*shape, dtype) for shape in shapes]
        self._ones = allocate((1, max(self._spans)), dtype)
        self._ones[:] = 1

    @property
    def outputs(self) -> Array:
        return self.computed(len(self.topology.layers))

    def computed(self, signal: int, buffer: Array | None = None) -> Array:
        """The columns that one pass fills, of a signal or of a buffer shaped like it."""
        buffer = self.values[signal] if buffer is None else buffer
        return buffer if buffer.shape[1] == self._spans[signal] else buffer[:, -self._spans[signal] :]

    def like(self, signal: int) -> Array:
        """A new buffer shaped like a signal."""
        values = self.values[signal]
        return allocate_rows(len(values), values.shape[1], values.dtype)

    def tapped(self, index: int, tap: Tap, buffer: Array) -> list[Array]:
        """What layer `index` sees through a tap, for each lag, in a buffer shaped like the tap's signal."""
        span = self._spans[index + 1]
        ends = (buffer.shape[1] - lag * self.stride for lag in tap.lags)
        return [buffer[:, end - span : end] for end in ends]

    def sources(self, index: int) -> Matrix:
        """Everything that layer `index` reads, in the order of its parameters. The bias reads a row of ones."""
        layer = self.topology.layers[index]
        views = [view for tap in layer.taps for view in self.tapped(index, tap, self.values[tap.source])]
        return Matrix.of(*views, *[self._ones[:, : self._spans[index + 1]]] * layer.bias)

    def windows(self, signal: int) -> Matrix:
        """A signal with a column for each sample's window, as it lies in the data: oldest row first."""
        values = self.values[signal]
        return Matrix.of(*(values[:, i : i + self.width] for i in range(0, values.shape[1], self.width)))

    def is_read_once(self, signal: int) -> bool:
        """Whether each value of a signal is read by exactly one layer, at exactly one lag."""
        readers = [
            (self._spans[index + 1], tap.lags)
            for index, layer in enumerate(self.topology.layers)
            for tap in layer.taps
            if tap.source == signal
        ]
        if len(readers) != 1:
            return False
        span, lags = readers[0]
        return len(lags) * span == self._spans[signal] and (len(lags) == 1 or span == self.stride)
