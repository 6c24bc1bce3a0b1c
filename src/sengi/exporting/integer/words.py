"""The sizes of integer that a program computes in, and sums that cannot overflow them."""

from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array

LARGEST, MISSING = 32767, -32768  # of the arguments
EXTRA_BITS = 5


class Word(NamedTuple):
    """Signals and weights have so many `bits`, and sums twice as many. `tolerance` is that of the activations."""

    bits: int
    tolerance: float

    @property
    def type(self) -> str:
        return f"int{self.bits}_t"

    @property
    def sum_type(self) -> str:
        return f"int{2 * self.bits}_t"

    @property
    def top(self) -> int:
        """The value that stands for a signal's whole range."""
        return 2**15 if self.bits == 16 else 2**23

    @property
    def fine(self) -> int:
        """The same for a sum, on its way into an activation."""
        return self.top << EXTRA_BITS

    def top_for(self, loads: Array) -> Array:
        """For signals in sums with these `loads`: each term's deviation over its range, added up.

        A long sum leaves few bits for its weights. Their rounding and the signals' cost least when they are equal.
        """
        even = np.sqrt(2.0 ** (2 * self.bits - 1) / np.maximum(loads, 1))
        return np.minimum(2 ** np.round(np.log2(even)), self.top).astype(np.int64)


class Sums(NamedTuple):
    """Each unit gives (bias + Σ weight · signal) >> shift."""

    weights: Array  # (terms, units)
    biases: Array
    shifts: Array

    @classmethod
    def of(
        cls, weights: Array, biases: Array, tops: Array, means: Array, series: Array, word: Word
    ) -> "Sums":
        """From real weights on whole signals, of which `tops` and `means` are shaped to match them.

        Each shift is the largest with which no signals within their tops can overflow the sum. Terms of one
        `series` are a signal at several lags. They hand their rounding on, which keeps the gain to a constant.
        """
        most = 2.0 ** (2 * word.bits - 1) * 0.999
        room, largest = most - 2 * tops.sum(axis=0), 2.0 ** (word.bits - 1) - 2
        worst = (abs(weights) * tops).sum(axis=0) + abs(biases) + 1
        factors = np.minimum(room.clip(1) / worst, largest / (abs(weights).max(axis=0) + 1e-100))
        shifts = np.floor(np.log2(factors)).clip(0, 2 * word.bits - 2)
        exact = weights * np.minimum(2**shifts, factors)  # a sum that no shift can hold saturates anyway
        whole = exact.round()
        for rows in (np.flatnonzero(series == own) for own in np.flatnonzero(np.bincount(series) > 1)):
            whole[rows] = np.diff(exact[rows].cumsum(axis=0).round(), axis=0, prepend=0)
        biases = (
            biases * np.minimum(2**shifts, factors) + ((exact - whole) * means).sum(axis=0) + 2**shifts // 2
        )
        return cls(
            *(
                np.nan_to_num(values).clip(-most, most).round().astype(np.int64)
                for values in (whole, biases, shifts)
            )
        )


def narrowed(sums: Any, shifts: Any, top: Any) -> Array:
    """Shifted, and saturating short of ± `top`."""
    return np.minimum(np.maximum(sums >> shifts, 1 - top), top - 1)


def power_of_two(value: Any) -> Any:
    """The least that is no smaller."""
    return 2.0 ** np.ceil(np.log2(np.maximum(value, 1e-300)))
