"""Forecasts from earlier origins: where those lie, and how the errors compare with those of simple rivals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.forecasting.members import Opinions

RIVALS = {"model": "this model", "last_season": "last season repeated", "last_value": "last value repeated"}
_MOST_STEPS = 200  # ahead, that are tried
_SHARE = 4  # a block is at most one part in so many of its series


class Trial(NamedTuple):
    """Forecasts with a row for each origin of each series."""

    series: Array
    opinions: Opinions
    truth: Array  # NaN where it is not known, or lies in a later block
    steps: Array
    independent: Array  # for each series: how many forecasts that do not overlap these are worth


class Backtest(NamedTuple):
    """On the last steps of each series, by a model that neither learned from them nor was chosen on them."""

    mae: dict[str, float]  # the mean absolute error of the "model", the "last_season" and the "last_value"
    mase: dict[
        str, float | None
    ]  # the same over each series' earlier mean change from season to season, if any
    coverage: float  # the share of the true values that lay within the bounds
    level: float
    steps: int  # the most ahead
    origins: int  # the most in a series, as are the `held_out_steps`
    held_out_steps: int
    by_series: dict[str, Array]  # the MASE of each series under each of those names, or NaN
    by_step: dict[str, dict[int, float]]  # and the MASE at each step ahead

    def __repr__(self) -> str:
        lines = [
            f"Backtest on the last {count(self.held_out_steps, 'step')}, up to {self.steps:,} ahead of "
            f"{count(self.origins, 'origin')}:",
            f"  {'':20}  {'MAE':>10}  {'MASE':>8}",
            *(
                f"  {title:20}  {self.mae[name]:10.4g}  {shown(self.mase[name]):>8}"
                for name, title in RIVALS.items()
            ),
            f"The {100 * self.level:g}% bounds held {self.coverage:.1%} of those values.",
        ]
        return "\n".join(lines)


def shown(mase: float | None) -> str:
    return "-" if mase is None else f"{mase:.3f}"


def block_lengths(series: Sequence[Array], steps: int) -> Array:
    """For each series, the steps in each of its two last blocks. Few series need longer ones, to say as much."""
    wanted = max(round(steps * np.clip(30 / len(series), 1.25, 8)), 200 // len(series), 3)
    return np.array([min(len(y) // _SHARE, wanted) for y in series])


def origins_in(stop: int, block: int, steps: int, series: int) -> Array:
    """The lengths of the pasts from which the block that ends at `stop` is forecast."""
    room = block - (min(steps, block) + 1) // 2
    number = min(int(np.clip(1000 // series, 3, 10 if block < 100 else 24)), room + 1) if block else 0
    return stop - block + np.linspace(0, room, number).round().astype(int)


def tried_steps(steps: int, blocks: Array) -> Array:
    most = min(steps, blocks.max())
    return np.unique(np.linspace(1, most, min(most, _MOST_STEPS)).round().astype(int))


def scales_of(series: Sequence[Array], seasons: tuple[int, ...]) -> Array:
    """The mean change from season to season, or from step to step in a short series. NaN if there is none."""

    def scale(y: Array) -> float:
        lag = next((season for season in seasons[:1] if len(y) > season + 2), 1)
        changes = abs(y[lag:] - y[:-lag])
        changes = changes[~np.isnan(changes)]
        return (
            float(changes.mean()) if changes.any() else float(np.nanmean(abs(np.r_[np.diff(y), 0]))) or np.nan
        )

    return np.array([scale(y) for y in series])


def means_by_series(trial: Trial, values: Array) -> Array:
    """Over the cells that are not NaN, or NaN if there are none."""
    known, size = ~np.isnan(values), len(trial.independent)
    sums, counts = (
        np.bincount(trial.series, part.sum(axis=1), size) for part in (np.where(known, values, 0), known)
    )
    with np.errstate(invalid="ignore"):
        return sums / counts


def graded(
    trial: Trial, answer: Sequence[Array], rivals: Sequence[Array], scales: Array, level: float, blocks: Array
) -> Backtest:
    (point, lower, upper), known = answer, ~np.isnan(trial.truth)
    errors = {name: abs(guess - trial.truth) for name, guess in zip(RIVALS, (point, *rivals), strict=True)}
    by_series = {name: means_by_series(trial, each) / scales for name, each in errors.items()}
    scaled = ~np.isnan(by_series["model"])
    return Backtest(
        {name: float(each[known].mean()) for name, each in errors.items()},
        {name: float(each[scaled].mean()) if scaled.any() else None for name, each in by_series.items()},
        float(((lower <= trial.truth) & (trial.truth <= upper))[known].mean()),
        level,
        int(trial.steps[known.any(axis=0)].max()),
        int(np.bincount(trial.series).max()),
        int(blocks.max()),
        by_series,
        {name: _by_step(trial.steps, each / scales[trial.series, None]) for name, each in errors.items()},
    )


def _by_step(steps: Array, errors: Array) -> dict[int, float]:
    counts = (~np.isnan(errors)).sum(axis=0)
    means = np.nansum(errors, axis=0)[counts > 0] / counts[counts > 0]
    return dict(zip(steps[counts > 0].tolist(), means.tolist(), strict=True))
