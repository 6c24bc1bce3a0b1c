"""Series of every kind that a planner meets, made of random parts. Sizes are in units of the noise."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array


class Kind(NamedTuple):
    seasons: tuple[int, ...]
    lengths: tuple[int, int]  # of the past
    horizon: int
    pace: float  # how much of a trend's life one step is: 1 for a year
    counts: float  # their share of the series


def draw_kind(random: np.random.Generator) -> Kind:
    short, long, times = (
        int(np.exp(random.uniform(*np.log(ends)))) for ends in ((2, 14), (14, 300), (3, 14))
    )
    kinds = {
        Kind((), (1, 60), 8, 1, 0.03): 7,
        Kind((), (12, 50), 8, 1, 0.02): 7,
        Kind((), (30, 500), 60, 0.1, 0.15): 5,
        Kind((4,), (16, 130), 10, 0.35, 0.02): 9,
        Kind((4,), (2, 24), 10, 0.35, 0.05): 2,
        Kind((12,), (40, 330), 24, 0.15, 0.06): 14,
        Kind((12,), (3, 48), 24, 0.15, 0.15): 5,
        Kind((7,), (4, 400), 35, 0.03, 0.35): 5,
        Kind((short,), (short, 400), 40, 0.06, 0.15): 3,
        Kind((52,), (30, 400), 52, 0.05, 0.15): 3,
        Kind((long,), (long, 8 * long), 2 * long, 0.3 / long, 0.1): 2.5,
        Kind((7, 364), (380, 1456), 120, 0.012, 0.3): 2,
        Kind((24, 168), (180, 672), 96, 0.008, 0.1): 3,
        Kind(
            (long // 2, long // 2 * times), (long // 2 * times, 2 * long * times), long, 0.3 / long, 0.1
        ): 1.5,
    }
    return list(kinds)[random.choice(len(kinds), p=np.divide([*kinds.values()], sum(kinds.values())))]


class Generator:
    """Makes `count` series of one kind, each of `length` steps."""

    def __init__(self, random: np.random.Generator, kind: Kind, count: int, length: int) -> None:
        self.random, self.kind, self.shape = random, kind, (count, length)

    def series(self) -> Array:
        swing = self._seasons() + self._noise() + self._spikes()
        return self._observed(self._trend(), swing)

    def _between(self, low: float, high: float) -> Array:
        return self.random.uniform(low, high, (self.shape[0], 1))

    def _size(self, low: float, high: float, chance: float = 1) -> Array:
        """Spread evenly in ratio, or else zero."""
        return np.exp(self._between(np.log(low), np.log(high))) * (self._between(0, 1) < chance)

    def _normal(self) -> Array:
        return self.random.standard_normal(self.shape, np.float32)

    def _shocks(self) -> Array:
        """With tails that are heavy in some series."""
        return self._normal() * np.exp(self._between(0, 0.5) * self._normal() - 0.1)

    def _events(self, rate: Array) -> Array:
        return self.random.random(self.shape, np.float32) < rate

    def _noise(self) -> Array:
        memory = self._between(-0.3, 0.97) * (self._between(0, 1) < 0.65)
        noise = _remembered(self._shocks(), memory)
        unrest = _remembered(self._normal(), 0.96) * 0.28 * self._size(0.1, 0.7, 0.4)
        turn = self._between(0.8, 0.99) * np.exp(2j * np.pi / self._size(4, 80))
        cycle = _remembered(self._normal().astype(np.complex64), turn).real * self._size(0.1, 3, 0.15)
        return noise * np.exp(unrest) + cycle

    def _trend(self) -> Array:
        pace = self.kind.pace * self._size(0.4, 2.5)
        bend = 1 - (pace * self._size(0.03, 0.7)).clip(0, 0.8)
        turns = _remembered(self._shocks(), bend) * np.sqrt(1 - bend**2) * self._size(0.2, 5, 0.65)
        growth = (self._between(-1, 1) + self._between(-1, 1) + 0.6) * self._size(0.3, 6, 0.75)
        breaks = (self._events(pace * 0.04) * self._normal()).cumsum(axis=1) * self._between(0, 1)
        slope = (turns + growth * (1 + breaks - breaks.mean(axis=1, keepdims=True))) * pace
        walk = self._shocks() * np.sqrt(pace) * self._size(0.3, 6, 0.8)
        shifts = self._events(self._size(0.003, 0.03)) * self._normal() * self._size(2, 12, 0.25)
        return (slope + walk + shifts).cumsum(axis=1)

    def _seasons(self) -> Array:
        if not self.kind.seasons:
            return np.zeros(self.shape)
        first, *second = self.kind.seasons
        size = self._size(0.4, 12, 0.8) if first < 14 else self._size(0.7, 50, 0.9)
        season = self._season(first) * size
        if second:
            slow = self._season(second[0], self._between(0, 1) < 0.5)
            season *= 1 + slow * self._size(0.03, 0.4, 0.5)
            season += slow * (1 + size) * self._size(0.05, 1, 0.7)
        return season

    def _season(self, period: int, by_blocks: Array | None = None) -> Array:
        """A profile that drifts in shape and size. A second may be flat within each turn of the first."""
        count, length = self.shape
        cycles, orders = length // period + 1, np.arange(1, period // 2 + 1)
        spectrum = orders ** -self._between(0 if period < 60 else 0.7, 2.2 if period < 14 else 3)
        parts = self.random.standard_normal((count, cycles, len(orders), 2)).view(complex)[..., 0]
        drift = self._size(0.02, 0.4, 0.7)[:, None]
        waves = parts[:, :1] + drift * _remembered(parts, self._between(0.6, 1.2).clip(0, 1)[:, None])
        shape = np.fft.irfft(np.pad(waves * spectrum[:, None], ((0, 0), (0, 0), (1, 0))), period)
        shape = (shape / shape.std(axis=(1, 2), keepdims=True)).reshape(count, -1)[:, :length]
        if by_blocks is not None and period < 15 * self.kind.seasons[0]:
            block = self.kind.seasons[0]
            shape = np.where(by_blocks, shape[:, np.arange(length) // block * block], shape)
        chosen = self._between(0, 1)
        shape = np.where(
            chosen < 0.15, np.tanh(4 * shape), np.where(chosen < 0.35, np.exp(shape.clip(-3, 3)) / 2, shape)
        )
        strength = (
            _remembered(self._normal(), 1 - 0.2 / period) * np.sqrt(0.4 / period) * self._size(0.03, 0.4, 0.6)
        )
        return (shape - shape.mean(axis=1, keepdims=True)) * np.exp(strength)

    def _spikes(self) -> Array:
        return self._events(self._size(0.003, 0.04)) * (self._normal() + 0.5) * self._size(3, 20, 0.2)

    def _observed(self, trend: Array, swing: Array) -> Array:
        """As a sum, a product, a count or an amount that stops at zero."""
        total, chosen = trend + swing, self._between(0, 1)
        centred, spread = total - total.mean(axis=1, keepdims=True), total.std(axis=1, keepdims=True) + 1e-9
        rate = np.minimum(self._size(0.01, 0.25), self._size(0.2, 1.2) / spread)
        base = trend - total.min(axis=1, keepdims=True) + spread * self._size(0.3, 20)
        series = np.select(
            [chosen < 0.35, chosen < 0.65, chosen < 0.85, chosen < 0.88],
            [
                np.exp((rate * centred).clip(-6, 6)),
                base * np.exp((swing / base.mean(axis=1, keepdims=True)).clip(-4, 4)),
                base + swing,
                np.maximum(centred + spread * self._between(-0.5, 1.5), 0),
            ],
            centred + spread * self._between(-2, 2),
        )
        counted = self._between(0, 1)[:, 0] < self.kind.counts
        means = (np.exp((centred / spread * self._size(0.04, 1, 0.7)).clip(-5, 3)) * self._size(0.006, 30))[
            counted
        ]
        lumps = self._size(0.3, 100)[counted]
        series[counted] = self.random.poisson(means * self.random.gamma(lumps, 1 / lumps, means.shape))
        return series


def _remembered(shocks: Array, memory: Array | float) -> Array:
    """x[t] = memory · x[t − 1] + shocks[t], along the second axis, by doubling."""
    x, lag, memory = shocks.copy(), 1, np.asarray(memory, shocks.dtype)
    while lag < x.shape[1]:
        x[:, lag:] += memory * x[:, :-lag]
        lag, memory = 2 * lag, np.where(abs(memory) < 1e-4, 0, memory * memory)
    return x
