"""Delay layers whose outputs are averaged over a window, after MiniRocket (Dempster, Schmidt and Webb 2021).

Each unit is a filter with a soft threshold, so its mean is about the share of the steps that pass it. Only steps
whose lags all lie in the window count. In a window too short for that, the last step does, with the first
sample standing in for earlier ones.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.model.activations import activation
from sengi.model.topology import Layer, Tap, Topology
from sengi.network.network import Network
from sengi.network.scaling import Scale

RAMP = activation(lambda x: np.clip(x, 0, 1), "ramp")
MAX_STEPS, MAX_CHANNELS = 100_000, 1000  # in a window
_CHUNK = 2**14  # steps that go through a layer at once


class Shape(NamedTuple):
    """A layer reads `channels` neighbouring channels from the `first` on, at `taps` lags, `spacing` apart."""

    first: int
    channels: int
    taps: int
    spacing: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.spacing

    @property
    def lags(self) -> tuple[int, ...]:
        return tuple(range(0, self.span + 1, self.spacing))

    @property
    def columns(self) -> slice:
        return slice(self.first, self.first + self.channels)


class Bank(NamedTuple):
    """A network of one delay layer."""

    shape: Shape
    network: Network

    @classmethod
    def of(cls, shape: Shape, matrix: Array, dtype: Any = np.float32) -> "Bank":
        """`matrix` has a column for each unit: its weights, and then its bias."""
        layer = Layer(matrix.shape[1], RAMP, (Tap(0, shape.lags),))
        network = Network(Topology(shape.channels, (layer,)), dtype, seed=0)
        network.params = matrix.ravel()
        return cls(shape, network)

    @property
    def matrix(self) -> Array:
        return self.network.topology.matrix(self.network.params, 0)

    @property
    def units(self) -> int:
        return self.network.topology.outputs

    def outputs(self, steps: Array) -> Array:
        return self.network.run(steps[:, self.shape.columns], [], "X")[0]


class Pooled(NamedTuple):
    """Windows that have been through the filters already, which an estimator takes in their place."""

    means: Array


class Filters(NamedTuple):
    """From a window of samples to the inputs of an estimator's last layer."""

    banks: list[Bank]
    scale: Scale  # of the channels
    window: int  # the steps in the longest window of training
    is_fixed: bool  # whether all had so many
    sample_time: float | None = None

    @property
    def width(self) -> int:
        return sum(bank.units for bank in self.banks)

    def standard(self, recording: Array) -> Array:
        return held_through_gaps(self.scale.applied(recording))

    def pooled(self, recordings: Sequence[Array]) -> Array:
        """(recordings, width): each unit's mean over each whole recording."""
        from scipy.sparse import csr_array

        features, least = np.empty((len(recordings), self.width), np.float32), self._reach + 1
        lengths = np.array([len(recording) for recording in recordings])
        for rows in _batches(np.maximum(lengths, least)):
            parts = [_padded(self.standard(recordings[row]), least) for row in rows]
            steps, ends, means = np.concatenate(parts), np.cumsum([len(part) for part in parts]), []
            for bank in self.banks:
                counts = np.maximum(lengths[rows] - bank.shape.span, 1)
                bounds = np.append(0, counts.cumsum())
                places = np.arange(bounds[-1]) + (ends - bounds[1:]).repeat(counts)
                sums = csr_array((np.ones(len(places), np.float32), places, bounds), (len(rows), len(steps)))
                means.append(sums @ bank.outputs(steps) / counts[:, None])
            features[rows] = np.hstack(means)
        return features

    def sliding(self, recording: Array) -> Iterator[Array]:
        """For each step, the means over the window that ends there, or over all so far. A few rows at a time."""
        steps, chunk = self.standard(recording), max(self.window, _CHUNK // 8)
        for start in range(0, len(steps), chunk):
            first, stop = max(0, start - self.window + 1), min(start + chunk, len(steps))
            ends, means = np.arange(start, stop) + 1, []
            for bank in self.banks:
                counts = np.maximum(np.minimum(ends, self.window) - bank.shape.span, 1)
                totals = np.pad(bank.outputs(steps[first:stop]), ((1, 0), (0, 0))).cumsum(axis=0, dtype=float)
                means.append((totals[ends - first] - totals[ends - first - counts]) / counts[:, None])
            yield np.hstack(means)

    def only(self, units: Array) -> "Filters":
        """With these of its units, in their present order."""
        is_kept = np.split(
            np.isin(np.arange(self.width), units), np.cumsum([b.units for b in self.banks])[:-1]
        )
        pairs = zip(self.banks, is_kept, strict=True)
        return self._replace(banks=[Bank.of(b.shape, b.matrix[:, kept]) for b, kept in pairs if kept.any()])

    def in_type(self, dtype: Any) -> "Filters":
        return self._replace(banks=[Bank.of(bank.shape, bank.matrix, dtype) for bank in self.banks])

    @property
    def _reach(self) -> int:
        return max(bank.shape.span for bank in self.banks)


def held_through_gaps(steps: Array) -> Array:
    """A missing sample repeats the one before, or is zero if there is none."""
    if not (gaps := np.isnan(steps)).any():
        return steps
    latest = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(steps))[:, None]))
    return np.nan_to_num(np.take_along_axis(steps, latest, axis=0))


def _padded(steps: Array, least: int) -> Array:
    return steps if len(steps) >= least else np.pad(steps, ((least - len(steps), 0), (0, 0)), "edge")


def _batches(lengths: Array) -> list[Array]:
    """Runs of recordings with about a chunk of steps."""
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(lengths.cumsum() // _CHUNK)) + 1)
