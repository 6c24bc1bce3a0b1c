"""Any formula of one number as a table that is interpolated, with a straight line beyond either end."""

from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.exporting.integer.words import Word, narrowed, power_of_two
from sengi.formula import Formula

_POINTS = 2**16  # intervals in which a formula is studied
_WIDEST_GAP = 2**9  # of those, between entries. A wider one could overflow the interpolation.
_MOST_ENTRIES = 1025
_FLAT = 1e-6  # of its size: a formula that changes less has saturated
_USUAL = 2.0  # the size of output to which the tolerance refers, if the range is larger


class Slope(NamedTuple):
    """factor / 2 ** shift."""

    factor: int
    shift: int

    @classmethod
    def of(cls, slope: float, word: Word) -> "Slope":
        """As precise as it can be, if its product with any difference of two inputs is to fit a sum."""
        largest = 2 ** (2 * word.bits - 3) // word.fine
        shift = int(np.clip(np.log2(largest / (abs(slope) + 1e-30)), 0, 2 * word.bits - 4))
        factor = int(np.clip(round(slope * 2**shift), -largest, largest))
        while shift and factor % 2 == 0:
            factor, shift = factor // 2, shift - 1
        return cls(factor, shift)


class Curve(NamedTuple):
    """Entry i of the `table` is the value at `low` + (i << `bits`). Outputs stay within ± `top`."""

    table: tuple[int, ...]
    low: int
    bits: int
    left: Slope
    right: Slope
    top: int

    @property
    def high(self) -> int:
        return self.low + ((len(self.table) - 1) << self.bits)


def curve_values(curve: Curve, table: Array, x: Array) -> Array:
    """What its function gives in C. `table` is its own as an array, with the last entry twice."""
    within = np.minimum(np.maximum(x, curve.low), curve.high)
    place, part = np.divmod(within - curve.low, 1 << curve.bits)
    y = table[place] + _rounded((table[place + 1] - table[place]) * part, curve.bits)
    for slope, side in ((curve.left, np.minimum), (curve.right, np.maximum)):
        if slope.factor:
            y = narrowed(y + _rounded(side(x - within, 0) * slope.factor, slope.shift), 0, curve.top)
    return y


def _rounded(values: Array, shift: int) -> Array:
    return (values + 2**shift // 2) >> shift


@np.errstate(all="ignore")
def _sampled(formula: Formula, reach: float) -> Array:
    x = np.linspace(-reach, reach, _POINTS + 1)
    return np.nan_to_num(np.broadcast_to(formula(x), x.shape), posinf=1e30, neginf=-1e30)


@lru_cache(256)
def is_homogeneous(formula: Formula) -> bool:
    return bool(np.array_equal(_sampled(formula, 2.0**20), 2**20 * _sampled(formula, 1.0)))


def extent(formula: Formula, reach: float, size: float, *, shrinks: bool) -> tuple[float, float]:
    """Ranges that hold sums up to `reach` and outputs up to `size`, on a grid, so that layers can share a table.

    Their ratio is a power of two, which makes a slope of 1 exact. If it `shrinks`, a bounded formula
    gets no more than its bound.
    """
    reach, size = max(reach, 2**-8), _on_grid(size) if size > 1e-6 else 1.0
    if shrinks and (bound := _largest(formula, float(power_of_two(reach)))) <= size:
        size = bound or 1.0
    return _unsaturated(formula, size * float(power_of_two(reach / size)), size), size


def _on_grid(size: float) -> float:
    """Rounded up to half an octave."""
    return float(np.sqrt(power_of_two(size**2)))


@lru_cache(256)
def _largest(formula: Formula, reach: float) -> float:
    return _on_grid(abs(_sampled(formula, reach)).max() * (1 - _FLAT))


@lru_cache(256)
def _unsaturated(formula: Formula, reach: float, size: float) -> float:
    values, outer = _sampled(formula, reach), _POINTS // 4 + 1
    is_flat = max(np.ptp(values[:outer]), np.ptp(values[-outer:])) <= _FLAT * size < np.ptp(values)
    return _unsaturated(formula, reach / 2, size) if is_flat and reach > 2**-8 else reach


@lru_cache(256)
def curve_of(formula: Formula, reach: float, size: float, top: int, word: Word) -> Curve:
    """For inputs whose `word.fine` stands for `reach`, and outputs whose `top` stands for `size`."""
    values, unit = _sampled(formula, reach) / size * top, 2 * word.fine // _POINTS
    tolerance = max(0.5, word.tolerance * min(1, _USUAL / size) * top)
    held = np.flatnonzero(abs(values) <= top)  # beyond these, it saturates
    start, stop = (held[0], held[-1]) if len(held) > 1 else (0, _POINTS)
    first = start + _straight_for(values[start : stop + 1], tolerance)
    last = stop - _straight_for(values[start : stop + 1][::-1], tolerance)
    low, high, gap = _knots(values.clip(-top, top), first, last, tolerance)
    chords = (min(start, max(low - 1, 0)), low), (high, max(stop, min(high + 1, _POINTS)))
    left, right = (Slope.of((values[b] - values[a]) / max((b - a) * unit, 1), word) for a, b in chords)
    return Curve(
        tuple(values[low : high + 1 : gap].round().clip(1 - top, top - 1).astype(int).tolist()),
        low * unit - word.fine,
        (gap * unit).bit_length() - 1,
        left,
        right,
        top,
    )


def _knots(values: Array, first: int, last: int, tolerance: float) -> tuple[int, int, int]:
    """The ends and the spacing of the smallest table that follows the values from `first` to `last`."""
    gap, (first, last) = (
        _WIDEST_GAP,
        (first, last) if first <= last else (np.clip(_POINTS // 2, last, first),) * 2,
    )
    while True:
        low, high = int(first // gap * gap), int(-(-last // gap) * gap)
        between = np.arange(low, high + 1)
        error = abs(np.interp(between, between[::gap], values[between[::gap]]) - values[between]).max()
        if error <= tolerance or 2 * (high - low) // gap >= _MOST_ENTRIES:
            return low, high, gap
        gap //= 2


def _straight_for(values: Array, tolerance: float) -> int:
    """How many intervals from the start one chord follows."""

    def bends(end: int) -> bool:
        return bool(abs(np.linspace(values[0], values[end], end + 1) - values[: end + 1]).max() > tolerance)

    return bisect_left(range(len(values)), True, key=bends) - 1
