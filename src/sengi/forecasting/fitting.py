"""Fitting in three stages, each on more of the past. The first two forecast the block that follows what they saw.

The first block chooses the mix that is graded on the second. Then both choose the mix of the last stage.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting import backtest, effects, general
from sengi.forecasting.asking import Question, Workers, ask
from sengi.forecasting.backtest import Backtest, Trial
from sengi.forecasting.drivers import DAY_OF_MONTH, Driver
from sengi.forecasting.members import Members, blended, last_season
from sengi.forecasting.mixing import Mix, mix_of
from sengi.forecasting.own import REACH, Team, tune, values_after
from sengi.forecasting.rows import windows

_ENOUGH = 600  # values, from which networks are fitted to them
_WORK = (1.0, 0.4, 0.5)  # of each stage
_MANY, _MOST_WORK = 30_000, 2.5  # values, from which the work grows with them, up to so many times
_PROOF_OF_THE_CALENDAR = 12  # the square of a z-score, for an effect that the user did not ask about


class Job(NamedTuple):
    series: list[Array]
    seasons: tuple[int, ...]
    drivers: list[Driver]
    driver_values: list[Array]
    steps: int
    level: float
    effort: float
    seed: int
    workers: Workers


class Fitted(NamedTuple):
    members: Members
    coefficients: Array  # (the series and a new one, terms)
    mix: Mix
    backtest: Backtest | None


def fitted(job: Job) -> Fitted:
    random, blocks = np.random.default_rng(job.seed), backtest.block_lengths(job.series, job.steps)
    members, trials, grade = _members(job, blocks, random), list[Trial](), None
    for left, work in zip((2, 1, 0), _WORK, strict=True):
        seen = _but_last(job.series, left * blocks)
        coefficients, multiplies = _effects(job, seen)
        members = members._replace(multiplies=multiplies)
        if members.teams:
            _train(job, members, seen, coefficients, work * job.effort, random)
        if left and blocks.any():
            questions = _questions(job, _but_last(job.series, (left - 1) * blocks), blocks, coefficients)
            trial = _tried(job, members, questions, blocks)
            if left == 1 and not np.isnan(trial.truth).all():
                mix = mix_of(trials, members.names, len(seen), job.level)
                grade = _graded(job, trial, mix, questions, seen, blocks)
            trials.append(trial)
    return Fitted(members, coefficients, mix_of(trials, members.names, len(job.series), job.level), grade)


def _but_last(series: Sequence[Array], steps: Array) -> list[Array]:
    return [y[: len(y) - cut] for y, cut in zip(series, steps, strict=True)]


def _members(job: Job, blocks: Array, random: np.random.Generator) -> Members:
    lengths = [len(y) for y in job.series]
    is_positive = any(not (y <= 0).any() for y in job.series)
    members = Members(job.seasons, [general.shipped()], [], min(job.steps, REACH), is_positive)
    if sum(int((~np.isnan(y)).sum()) for y in job.series if len(y) >= 8) * min(job.effort, 2) < _ENOUGH:
        return members
    teams = [Team.direct(job.seasons, job.steps, max(lengths), random)]
    teams += [] if lengths[1:] else [Team.stepping(job.series[0][: lengths[0] - 2 * blocks[0]], random)]
    return members._replace(generals=[general.shipped(), general.shipped().copy()], teams=teams)


def _effects(job: Job, seen: Sequence[Array]) -> tuple[Array, bool]:
    proofs = [
        _PROOF_OF_THE_CALENDAR if driver == DAY_OF_MONTH else 2
        for driver in job.drivers
        for _ in range(driver.size)
    ]
    if not proofs:
        return np.zeros((len(seen) + 1, 0)), False
    pairs = list(zip(seen, job.driver_values, strict=True))
    parts = job.workers.map(partial(_evidence, job.drivers, job.seasons), pairs)
    return effects.pooled([each for part in parts for each in part], np.array(proofs))


def _evidence(
    drivers: Sequence[Driver], seasons: tuple[int, ...], pairs: list[tuple[Array, Array]]
) -> list[effects.Evidence]:
    return [effects.evidence_of(drivers, seasons, *pair) for pair in pairs]


def _train(
    job: Job,
    members: Members,
    seen: list[Array],
    coefficients: Array,
    work: float,
    random: np.random.Generator,
) -> None:
    """On the series without their effects."""
    series = seen.copy()
    for place in np.flatnonzero(coefficients[:-1].any(axis=1)):
        y = seen[place][None]
        effect = effects.effect_of(job.drivers, job.driver_values[place], coefficients[place])[None, : y.size]
        effect = effect - effects.usual_effect(effect, y, multiplies=members.multiplies)
        series[place] = effects.without(y, effect, multiplies=members.multiplies)[0]
    work *= float(np.clip(sum(map(len, series)) / _MANY, 1, _MOST_WORK))
    tune(members.generals[1], series, job.seasons, job.steps, work, random)
    for team in members.teams:
        team.train(series, work, random)


def _questions(job: Job, series: list[Array], blocks: Array, coefficients: Array) -> list[Question]:
    """About the last block of each series."""
    return [
        Question(y, backtest.origins_in(len(y), block, job.steps, len(series)), values, own)
        for y, block, values, own in zip(series, blocks, job.driver_values, coefficients[:-1], strict=True)
    ]


def _tried(job: Job, members: Members, questions: list[Question], blocks: Array) -> Trial:
    steps = backtest.tried_steps(job.steps, blocks)
    series = np.repeat(np.arange(len(questions)), [len(question.ends) for question in questions])
    ends = np.concatenate([question.ends for question in questions])
    drivers = job.drivers if any(question.coefficients.any() for question in questions) else []
    opinions = ask(job.workers, members, drivers, questions, steps, job.level)
    truth = values_after([question.values for question in questions], series, ends, steps)
    truth[~np.isfinite(opinions.points[0])] = np.nan  # after a gap that is longer than the window
    apart = np.minimum(blocks / job.steps, np.bincount(series, minlength=len(blocks)))
    # Errors some steps apart are partly independent, even within one forecast.
    return Trial(series, opinions, truth, steps, apart * min(job.steps, 50) ** 0.25)


def _graded(
    job: Job, trial: Trial, mix: Mix, questions: list[Question], seen: list[Array], blocks: Array
) -> Backtest:
    widths = mix.stretches(trial.steps, mix.own_widths[trial.series, None])
    answer = blended(trial.opinions, mix.weights, widths)
    period = min(job.seasons, default=1)
    pasts = [question.values[:end] for question in questions for end in question.ends]
    last = np.array([past[~np.isnan(past)][-1] for past in pasts])[:, None]
    with np.errstate(invalid="ignore"):
        repeated = last_season(windows(pasts, 4 * period, period), job.seasons, trial.steps)
    rivals = np.where(np.isnan(repeated), last, repeated), last
    return backtest.graded(trial, answer, rivals, backtest.scales_of(seen, job.seasons), job.level, blocks)
