"""The mix of a search's trials that an ensemble follows, and its calibration."""

import math
from collections import Counter
from typing import NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.ensemble import Ensemble, scale_outputs
from sengi.tables.search.goals import CLASSES
from sengi.tables.search.recipes import STEP, explore, usual_epochs, usual_recipe
from sengi.tables.search.trials import RecipeTrial, RecipeTrials

_FEW_ROWS = 12_000  # on which members are cheap, and differ more
_SEATS_ON_FEW, _SEATS_ON_MANY = 8, 4  # for members that see every row, at an effort of 1
_GLANCE_FOLDS, _FEWEST_FOLDS = 2, 3  # for a glance; for a variance between those that trained on a row
_SHARPNESSES = np.exp(np.linspace(-0.7, 0.7, 15))
_SHARPNESS_DOUBT = 0.15  # the deviation of its logarithm, before any row is seen
_SHRINKAGE_DOUBT = 0.5  # its deviation about 1, likewise

Team: TypeAlias = list[tuple[RecipeTrial, int]]  # trials, and their seats


class Found(NamedTuple):
    ensemble: Ensemble
    team: Team
    held_outputs: Array  # of their mix, on the rows that were held out
    whitening: Whitening | None = None  # that some members rely on


def find_ensemble(trials: RecipeTrials) -> Found:
    """Each seat in the best mix goes to a new network that sees every row, and to one of its trial's own."""
    size = _SEATS_ON_FEW if trials.rows < _FEW_ROWS else _SEATS_ON_MANY
    size = max(1, round(size * trials.options.effort**0.5))
    if not trials.folds:
        usual = usual_recipe(trials)
        members = trials.on_every_row([usual._replace(epochs=usual_epochs(trials, usual))] * size)
        return Found(Ensemble([member.network for member in members], []), [], trials.data.y[:0])
    team = best_mix(trials, explore(trials), size)
    members = trials.on_every_row([trial.recipe for trial, seats in team for _ in range(seats)])
    members += [
        member for trial, seats in team for member in trial.members[: 1 if trials.is_in_time else seats]
    ]
    networks = [member.network for member in members]
    outputs = sum((seats / size * trial.outputs for trial, seats in team), np.zeros(1))
    if trials.options.goal is CLASSES:
        factor: float | Array = best_sharpness(trials, team)
    else:
        factor = best_shrinkage(trials, outputs)
        outputs *= factor
    for network in networks:
        scale_outputs(network, factor)
    whitening = next((trial.recipe.whitening for trial, _ in team if trial.recipe.whitening), None)
    curve = max(team, key=lambda pair: pair[1])[0].members[0].curve
    return Found(Ensemble([*networks], curve), team, outputs, whitening)


def best_mix(trials: RecipeTrials, done: list[RecipeTrial], size: int) -> Team:
    """Trials and their seats. Each seat in turn goes to the one that helps the mean most (Caruana et al. 2004)."""
    seats, total = Counter[int](), np.zeros(1)
    for taken in range(1, size + 1):
        best = int(np.argmin([trials.error((total + trial.outputs) / taken) for trial in done]))
        seats[best], total = seats[best] + 1, total + done[best].outputs
    return [(done[place], seats[place]) for place in sorted(seats)]


def best_sharpness(trials: RecipeTrials, team: Team) -> float:
    """The likeliest factor on every member's logits, given the held-out rows (Guo et al. 2017)."""

    def surprise(sharpness: float) -> float:
        powers = [trial.outputs**sharpness for trial, _ in team]
        chances = [power / power.sum(axis=1, keepdims=True) for power in powers]
        error = trials.error(np.average(chances, axis=0, weights=[seats for _, seats in team]))
        return len(trials.held) * error + (math.log(sharpness) / _SHARPNESS_DOUBT) ** 2 / 2

    return min(_SHARPNESSES.tolist(), key=surprise)


def best_shrinkage(trials: RecipeTrials, outputs: Array) -> Array:
    """For each target, the likeliest factor up to 1 on the held-out `outputs`. It is low for noise."""
    y, weights = trials.data.y[trials.held], trials.data.weights[trials.held, None]
    weights, y = weights * ~np.isnan(y), np.nan_to_num(y)
    cases = len(np.unique(trials.groups[trials.held])) if trials.rows == len(trials.data.y) else len(y)
    prior = np.sum(weights * (outputs - y) ** 2, axis=0) / (cases * _SHRINKAGE_DOUBT**2) + 1e-300
    agreement, size = (np.sum(weights * outputs * other, axis=0) + prior for other in (y, outputs))
    return np.clip(agreement / size, 0, 1)


def wobble(trials: RecipeTrials, team: Team, rows: Array) -> Array:
    """The variance of the mix between folds, on some places among the held-out rows, or 0 with too few folds.

    Held-out errors include it, but the ensemble averages it away. A row's own fold is left out of it.
    """
    if len(trials.folds) < _FEWEST_FOLDS or trials.is_in_time:
        return np.zeros((len(rows), trials.data.y.shape[1]))
    table = [values[trials.held[rows]] for values in trials.data.table]
    inputs, seats = trials.encoding.encode(table, len(rows), fine=True), [seats for _, seats in team]
    outputs = [[trials.training.outputs(m.network, inputs) for m in trial.members] for trial, _ in team]
    mixes: Array = np.average(outputs, axis=0, weights=seats)
    own = np.repeat(range(len(mixes)), [len(fold.held) for fold in trials.folds])[rows]
    mixes[own, range(len(rows))] = np.nan
    return np.nanvar(mixes, axis=0, ddof=1)


def glance(trials: RecipeTrials) -> float:
    """The held-out error of one short trial, or 0 if no rows can be held out."""
    if not trials.folds:
        return 0
    usual = usual_recipe(trials)
    epochs = usual.epochs or math.ceil(usual_epochs(trials, usual) / STEP)
    return trials.on_folds(_GLANCE_FOLDS).tried(usual._replace(epochs=epochs))[0].error
