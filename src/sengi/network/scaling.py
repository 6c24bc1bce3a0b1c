"""The shift and scale between the user's units and a network's, always computed in float64."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.routines.folding import fold
from sengi.model.topology import Topology
from sengi.network.arrays import chunks
from sengi.network.ranges import counts, ends

_TINY = float(np.finfo(float).tiny)


class Scale(NamedTuple):
    """For each column, value in the network = (value in the user's units − offset) / scale."""

    offset: Array
    scale: Array

    @classmethod
    def neutral(cls, columns: int) -> "Scale":
        return cls(np.zeros(columns), np.ones(columns))

    @property
    def is_neutral(self) -> bool:
        return not self.offset.any() and bool((self.scale == 1).all())

    def applied(self, values: Array) -> Array:
        """What `inward` gives, in NumPy."""
        return (values - self.offset) * (1 / self.scale)

    def undone(self, values: Array) -> Array:
        """What `outward` gives, in NumPy."""
        return values * self.scale + self.offset

    def inward(self, program: Program, out: Array, values: Array, faults: Array) -> None:
        """Plan the way in. `faults` counts the results too large for `out`, then those that are NaN."""
        limit = float(np.finfo(out.dtype).max)
        elementwise(program, _inward, [values, self.offset, 1 / self.scale, limit], [out], faults)

    def outward(self, program: Program, out: Array, values: Array) -> None:
        """Plan the way out, for operands with a row for each column of the user's."""
        elementwise(program, _outward, [values, self.offset[:, None], self.scale[:, None]], [out])


class Scaling(NamedTuple):
    inputs: Scale
    outputs: Scale

    @classmethod
    def neutral(cls, topology: Topology) -> "Scaling":
        return cls(Scale.neutral(topology.inputs), Scale.neutral(topology.outputs))

    def then(self, inner: "Scaling") -> "Scaling":
        """This one, followed by another."""
        pairs = zip(self, inner, strict=True)
        return Scaling(
            *(Scale(first.undone(second.offset), first.scale * second.scale) for first, second in pairs)
        )


def _inward(value: Any, offset: Any, factor: Any, limit: Any) -> tuple[Any, Any, Any]:
    scaled = (value - offset) * factor
    return scaled, abs(scaled) > limit, np.isnan(scaled)


def _outward(value: Any, offset: Any, scale: Any) -> Any:
    return value * scale + offset


def standardise(arrays: Sequence[Array], weights: Array) -> tuple[Scale, Array]:
    """The weighted mean and standard deviation of each column, and which columns are constant.

    Values that are not finite or have no weight are left out. The moments are taken within each column's
    range, so neither a huge offset nor extreme units cost any precision.
    """
    weights = np.ascontiguousarray(weights)
    low, high = ends(arrays, weights) / 2
    middle, radius = low + high, high - low
    size = abs(middle)
    constant = radius <= 4 * np.spacing(size) + _TINY
    radius[constant] = 1

    sums = np.zeros((5, len(middle)))
    sums[3], sums[4] = middle, 1 / radius
    for rows, chunk in chunks(arrays):
        fold(_accumulate, chunk, weights[rows], sums)
    mean, square = sums[1:3] / np.where(sums[0] > 0, sums[0], 1)
    deviation = radius * np.sqrt(np.maximum(square - mean * mean, 1e-16))
    size[size < _TINY] = 1  # its size is all that a constant says of units
    return Scale(middle + radius * mean, np.where(constant, size, deviation)), constant


def _accumulate(value: Any, weight: Any, *memory: Any) -> tuple[Any, ...]:
    *sums, middle, factor = memory
    u = (value - middle) * factor
    terms = weight, weight * u, weight * u * u
    return tuple(
        total + np.where(counts(value, weight), term, 0) for total, term in zip(sums, terms, strict=True)
    )
