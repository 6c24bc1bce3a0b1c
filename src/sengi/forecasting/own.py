"""Networks that are fitted to the user's own series. Each reads a window of the past, and gives the next steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting import general
from sengi.forecasting.features import window_for
from sengi.forecasting.rows import Rows, across, ages_of, back, clipped, mean, total, windows
from sengi.network.builders import MLP
from sengi.network.network import Network
from sengi.training.fit import fit
from sengi.training.trainers.first_order import Adam

REACH = 400  # steps ahead
_WIDEST, _FAR = 400, 10  # steps that a network reads; deviations
_SHORT, _BLOCK, _JITTER = 24, 4, 0.03  # for the networks that go on from their own answers
_CELLS, _STEPS = 1_000_000, 8  # of the windows that tune the general network, and the steps ahead of each
_RECENCY = 1.5
_WINDOWS, _AT_ONCE, _BATCH = 30_000, 500, 64


class Team(NamedTuple):
    """Networks whose forecasts are averaged. One that gives fewer steps than are wanted goes on from its own."""

    networks: Sequence[Network]
    units: tuple[
        float, ...
    ] = ()  # a level, a scale, and the reach of the data in it. By default, each window's own.

    @classmethod
    def direct(
        cls, seasons: tuple[int, ...], steps: int, longest: int, random: np.random.Generator
    ) -> "Team":
        """Each gives all the steps at once, so nothing can run away."""
        span, steps = max([steps, 4, *seasons[:1]]), min(steps, REACH)
        widths = [2 * span, 3 * span, 5 * span]
        if seasons[1:] and seasons[1] < _WIDEST:
            widths = [seasons[1] + seasons[0], 3 * seasons[1] // 2, 2 * seasons[1] + seasons[0]]
        sizes = ([min(width, _WIDEST, max(longest // 2, 4)) + 2, 128, 128, steps] for width in widths)
        return cls([MLP(each, ["relu", "relu", "ident"], seed=random) for each in sizes])

    @classmethod
    def stepping(cls, y: Array, random: np.random.Generator) -> "Team":
        """Each gives a few steps from a few, in fixed units, which suits a lone series with a law of its own."""
        sizes, (level, scale) = (
            [_SHORT + 2, 48, 48, _BLOCK],
            (float(np.nanmean(y)), float(np.nanstd(y)) or 1.0),
        )
        networks = [MLP(sizes, ["silu", "silu", "ident"], seed=random) for _ in range(4)]
        return cls(networks, (level, scale, 1.25 * float(np.nanmax(abs(y - level))) / scale + 0.1))

    def forecast(self, past: Rows, steps: int) -> Rows:
        return sum(self._path(network, past, steps) for network in self.networks) / len(self.networks)

    def _path(self, network: Network, past: Rows, steps: int) -> Rows:
        """NaN from a past that lies beyond the reach of fixed units."""
        width, block = network.topology.inputs - 2, network.topology.outputs
        z, facts, level, scale = self._read(past, width)
        far = self.units[2] if self.units else _FAR
        level = np.where(total(np.where(abs(z) > far, 1.0, 0.0)), np.nan, level)
        parts = [clipped(across(np.hstack([z, *facts]), network), -far, far)]
        while len(parts) * block < steps:
            z = np.hstack([z, parts[-1]])[:, np.arange(block, block + width)]
            parts.append(clipped(across(np.hstack([z, *facts]), network), -far, far))
        return level + scale * np.hstack(parts)[:, np.arange(steps)]

    def _read(self, past: Rows, width: int) -> tuple[Rows, list[Rows], Rows, Rows]:
        """The window about its level and over its scale, two facts about it, that level and that scale."""
        seen = back(past, np.arange(width)[::-1])
        known = np.where(seen == seen, 1.0, 0.0)
        y, absent = np.where(known, seen, 0), 1 - total(known) / width
        if self.units:
            level, scale, _ = self.units
            return ((y - level) / scale) * known, [absent, 0 * absent], level, scale
        level = mean(y, known / (1 + 12 * ages_of(y) / width) ** 3)
        scale = mean(abs(y - mean(y, known)), known) + 1e-9 * abs(level) + 1e-300
        return (
            clipped((y - level) / scale, -_FAR, _FAR) * known,
            [absent, scale / (scale + abs(level))],
            level,
            scale,
        )

    def train(self, series: Sequence[Array], work: float, random: np.random.Generator) -> None:
        for network in self.networks:
            width, steps = network.topology.inputs - 2, np.arange(1, network.topology.outputs + 1)
            pasts, future = _cuts(series, _WINDOWS, steps, random, 1 if self.units else _RECENCY)
            parts = (slice(first, first + _AT_ONCE) for first in range(0, len(pasts), _AT_ONCE))
            tables = (
                self._examples(windows(pasts[part], width), future[part], width, random) for part in parts
            )
            X, Y = map(np.concatenate, zip(*tables, strict=True))
            if self.units:
                _train(network, X, Y, 0.01, "mse", work * 6e5, 400, random)
            else:
                _train(network, X, Y, 0.002, "mae", work * 2e5, 30, random)

    @np.errstate(over="ignore")
    def _examples(
        self, past: Array, future: Array, width: int, random: np.random.Generator
    ) -> tuple[Array, Array]:
        z, facts, level, scale = self._read(past, width)
        z = z + random.normal(0, _JITTER, z.shape) if self.units else z
        return np.hstack([z, *facts], dtype=np.float32), ((future - level) / scale).clip(-_FAR, _FAR)


def tune(
    network: Network,
    series: Sequence[Array],
    seasons: tuple[int, ...],
    steps: int,
    work: float,
    random: np.random.Generator,
) -> None:
    """Train the general network on, so that it learns the ways of these series."""
    width = min(window_for(seasons), max(map(len, series)))
    count, tables = max(round(work * _CELLS / width), 32), []
    for _ in range(batches := max(count * width // 50_000, 12)):
        ahead = random.integers(1, steps + 1, _STEPS * (1 + width // 500))
        pasts, future = _cuts(
            series, min(count, sum(map(len, series))) // batches + 1, ahead, random, _RECENCY
        )
        past = windows(pasts, window_for(seasons), max([1, *seasons]))
        tables.append(general.examples(past, future, seasons, ahead))
    X, Y = map(np.concatenate, zip(*tables, strict=True))
    _train(network, X, Y, 3e-4, general.LOSS, 2 * len(X), 2, random)


def _cuts(
    series: Sequence[Array], count: int, steps: Array, random: np.random.Generator, recency: float
) -> tuple[list[Array], Array]:
    """Pasts, and their values these steps ahead. A `recency` above 1 favours later ones."""
    lengths = np.array([len(y) for y in series])
    odds = np.sqrt(lengths) * (lengths > 1)
    chosen = random.choice(len(series), min(count, 2 * lengths.sum()), p=odds / odds.sum())
    firsts = np.minimum(lengths[chosen] // 4, _SHORT).clip(1)
    ends = firsts + ((lengths[chosen] - firsts) * random.random(len(chosen)) ** (1 / recency)).astype(int)
    pasts = [series[which][:end] for which, end in zip(chosen, ends, strict=True)]
    return pasts, values_after(series, chosen, ends, steps)


def values_after(series: Sequence[Array], chosen: Array, ends: Array, steps: Array) -> Array:
    """(cuts, steps), with NaN beyond the end of a series."""
    reach = int(steps.max())
    values = np.full((len(chosen), reach), np.nan)
    for row, which, end in zip(values, chosen, ends, strict=True):
        part = series[which][end : end + reach]
        row[: len(part)] = part
    return values[:, steps - 1]


def _train(
    network: Network,
    X: Array,
    Y: Array,
    rate: float,
    loss: Any,
    rows: float,
    most: int,
    random: np.random.Generator,
) -> None:
    """On about so many `rows` in all, in at `most` so many epochs."""
    if not np.isfinite(Y).any():
        return
    epochs, seed = int(np.clip(round(rows / len(X)), 1, most)), int(random.integers(2**31))
    options: dict[str, Any] = {
        "batch_size": _BATCH,
        "loss": loss,
        "schedule": "cosine",
        "scale": False,
        "seed": seed,
    }
    if fit(network, X, Y, Adam(rate, weight_decay=0.01), epochs=epochs, **options).reason == "interrupted":
        raise KeyboardInterrupt
