"""Chance in a simulator."""

import math
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from sengi.errors import FormulaError
from sengi.formula.arrays import array, lookup
from sengi.formula.arrays.cells import cells_of, check_size


class Draws:
    """The `random` that a simulator is handed. Members in the same episode get the same numbers.

    Its methods are those of NumPy's `Generator`, so the same functions run in plain Python with one of those.
    """

    def __init__(self, fractions: Iterator[Any]) -> None:
        self._fractions, self.count = fractions, 0

    def random(self, size: Any = None) -> Any:
        if size is None:
            self.count += 1
            return next(self._fractions)
        shape = np.broadcast_shapes(size)
        check_size(shape)
        return np.reshape(array([self.random() for _ in range(math.prod(shape))]), shape)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        low, high = array(low), array(high)
        return low + (high - low) * self._for(size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        loc, scale = array(loc), array(scale)
        length, turn = self._for(size, loc, scale), self._for(size, loc, scale)
        return loc + scale * np.sqrt(-2 * np.log(length)) * np.cos(2 * math.pi * turn)

    def integers(self, low: Any, high: Any = None, size: Any = None, *, endpoint: bool = False) -> Any:
        low, high = map(array, (0, low) if high is None else (low, high))
        count = high - low + endpoint
        return low + np.clip(np.floor(count * self._for(size, low, high)), 0, np.maximum(count - 1, 0))

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        """The chances `p` need not add up to 1. If all are 0, the choice is the first.

        Without `replace`, once every entry that has a chance is drawn, the last one drawn is repeated.
        """
        if not isinstance(a, int | np.integer | Sized):
            raise FormulaError(
                "random.choice takes an array or a plain whole number. For a traced one, use random.integers."
            )
        count = int(a) if isinstance(a, int | np.integer) else len(a)
        if count < 1 or (p is not None and np.shape(array(p)) != (count,)):
            raise FormulaError(
                "random.choice needs something to choose from, and with `p` a chance for each."
            )
        if size is not None and not replace:
            places = self._distinct(count, np.broadcast_shapes(size), p)
        elif p is None:
            places = self.integers(count, size=size)
        else:
            totals = np.cumsum(array(p))
            places = np.searchsorted(totals, totals[-1] * self.random(size)) if size else self._by(totals)
        return places if isinstance(a, int | np.integer) else lookup(a, places)

    def permutation(self, x: Any) -> Any:
        return self.choice(x, x if isinstance(x, int | np.integer) else len(x), replace=False)

    def _by(self, totals: Any) -> Any:
        return np.sum(totals < totals[-1] * self.random())

    def _distinct(self, count: int, shape: tuple[int, ...], p: Any) -> Any:
        if math.prod(shape) > count:
            raise FormulaError(f"random.choice cannot draw {math.prod(shape)} different things of {count}.")
        chances = array(np.ones(count) if p is None else p)
        places: list[Any] = []
        if math.prod(shape) > (possible := sum(not cell.is_constant(0) for cell in cells_of(chances))):
            raise FormulaError(
                f"random.choice cannot draw {math.prod(shape)} different things: `p` allows only {possible}."
            )
        for _ in range(math.prod(shape)):
            totals = np.cumsum(chances)
            place = self._by(totals)
            places.append(np.where(totals[-1] > 0, place, places[-1]) if places else place)
            chances[places[-1]] = 0
        return np.reshape(array(places), shape)

    def _for(self, size: Any, *settings: Any) -> Any:
        """A draw for each entry of the settings, unless a size is given."""
        return self.random(np.broadcast_shapes(*map(np.shape, settings)) or None if size is None else size)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"`random` has no {name}. It has random, uniform, normal, integers, choice and permutation"
        )
