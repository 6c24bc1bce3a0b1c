"""Which recipes a search tries: a few kinds of network, each for a few lengths of training."""

import math

import numpy as np

from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.members import SHARP, SPARSE, USUAL_WIDTH, Recipe
from sengi.tables.search.trials import RecipeTrial, RecipeTrials
from sengi.training.trainers.marquardt import LevenbergMarquardt

_DOUBLING_ROWS = 12_000, 40_000  # from each on, the rows can pin down layers twice as wide
_MARQUARDT = Recipe((12,), 40, fine=False)  # small, since an epoch costs the square of the parameters
STEP = 3  # the ratio between lengths of training
_SETTLED = 100  # updates; before so many, a small rise in the error is luck and not overfitting

# Shares of an error
_PAST_ITS_BEST, _BEYOND_LUCK = 1.01, 1.05  # of a shorter run's, if that has settled, and if not
_WITHIN_REACH = 1.4  # of the least: a kind that is further behind gets no run of the usual length
_LONGER_PAYS = 0.95, 0.7  # for each run past the usual length, which costs more than all before it
_IN_THE_RUNNING = 1.1  # of the least: a kind that is further behind gets no such run
_WHITENING_PAYS = 0.8  # it also amplifies a glitch in one column, so it must pay well

# Work is counted in cycles, not on the clock, so that a seed fixes the model.
_WEIGHTS_PER_CYCLE, _ROW_CYCLES, _EPOCH_CYCLES = 8, 100, 1e5
_BUDGET, _BUDGET_ROWS, _GROWTH = 1.3e8, 1000, 0.9  # for so many rows; it grows a little slower than they do
_FEWEST_ROWS, _FEWEST_EPOCHS = 200, 12  # that are paid for, so that neither a tiny nor a wide table starves


def explore(trials: RecipeTrials) -> list[RecipeTrial]:
    """Every trial of a search. Those on whitened inputs count only if one of them is clearly the best."""
    usual = usual_recipe(trials)
    done = lengths(trials, kinds(trials, usual))
    inputs = trials.encoding.encode(
        [values[: trials.rows] for values in trials.data.table], trials.rows, fine=False
    )
    if whitening := Whitening.learn(inputs):
        rivals = lengths(trials, kinds(trials, usual._replace(fine=False, whitening=whitening)))
        done += rivals if _least(rivals) < _WHITENING_PAYS * _least(done) else []
    return done


def usual_recipe(trials: RecipeTrials) -> Recipe:
    """Where the search starts. Its epochs are 0 if they are for the search to choose."""
    options, encoding = trials.options, trials.encoding
    width = USUAL_WIDTH * 2 ** sum(trials.rows >= rows for rows in _DOUBLING_ROWS)
    fine = bool(trials.folds) and encoding.width(fine=True) > encoding.width(fine=False)
    usual = _MARQUARDT if isinstance(options.trainer, LevenbergMarquardt) else Recipe((width, width), 0, fine)
    hidden = usual.hidden if options.hidden is None else options.hidden
    return Recipe(hidden, options.epochs or usual.epochs, usual.fine)


def usual_epochs(trials: RecipeTrials, recipe: Recipe) -> int:
    """The recipe's own epochs, or else as many as the budget pays for."""
    if recipe.epochs:
        return recipe.epochs
    sizes = [trials.encoding.width(fine=recipe.fine), *recipe.hidden, trials.data.y.shape[1]]
    cycles = trials.rows * (np.dot(sizes[:-1], sizes[1:]) / _WEIGHTS_PER_CYCLE + _ROW_CYCLES) + _EPOCH_CYCLES
    budget = _BUDGET * (max(trials.rows, _FEWEST_ROWS) / _BUDGET_ROWS) ** _GROWTH
    return math.ceil(max(budget / cycles, _FEWEST_EPOCHS) * trials.options.effort**0.5)


def kinds(trials: RecipeTrials, usual: Recipe) -> list[Recipe]:
    """Sparse networks, unless the user chose the trainer; sharp ones, given fine features; and smooth ones without."""
    sparse = [usual._replace(style=SPARSE)] * (trials.options.trainer is None)
    return [*sparse, *[usual._replace(style=SHARP)] * usual.fine, usual._replace(fine=False)]


def lengths(trials: RecipeTrials, kinds: list[Recipe]) -> list[RecipeTrial]:
    """Trials of each kind for a ninth and a third of the usual length, and then as their errors lead."""
    if kinds[0].epochs:
        return trials.tried(*kinds)
    first = trials.tried(*(_lasting(trials, kind, share) for kind in kinds for share in (STEP**-2, STEP**-1)))
    bar, pairs = _WITHIN_REACH * _least(first), zip(kinds, first[::2], first[1::2], strict=True)
    hopeful = (
        kind for kind, short, middling in pairs if middling.error <= min(bar, _overfitting(trials, short))
    )
    done = first + trials.tried(*(_lasting(trials, kind, 1) for kind in hopeful))
    least, found = _least(done), []
    for kind in kinds:
        own = [trial for trial in done if trial.recipe.style is kind.style]
        own = _shorter(trials, own) if own[0].error == least else own
        found += _longer(trials, own) if _least(own) <= _IN_THE_RUNNING * least else own
    return found


def _lasting(trials: RecipeTrials, kind: Recipe, share: float) -> Recipe:
    return kind._replace(epochs=math.ceil(share * usual_epochs(trials, kind)))


def _overfitting(trials: RecipeTrials, short: RecipeTrial) -> float:
    """The error above which a longer trial shows that its kind overfits."""
    is_settled = short.recipe.epochs * trials.rows / trials.training.batch_size >= _SETTLED
    return short.error * (_PAST_ITS_BEST if is_settled else _BEYOND_LUCK)


def _shorter(trials: RecipeTrials, done: list[RecipeTrial]) -> list[RecipeTrial]:
    """The trials of one kind, by length, and shorter ones while the shortest is the best."""
    while (recipe := done[0].recipe).epochs > 1 and done[0].error < _least(done[1:]):
        done = trials.tried(recipe._replace(epochs=math.ceil(recipe.epochs / STEP))) + done
    return done


def _longer(trials: RecipeTrials, done: list[RecipeTrial]) -> list[RecipeTrial]:
    """The trials of one kind, by length, and longer ones while the last step paid well."""
    for pays in _LONGER_PAYS:
        if done[-1].error + trials.options.goal.negligible < pays * _least(done[:-1]):
            done = done + trials.tried(done[-1].recipe._replace(epochs=done[-1].recipe.epochs * STEP))
    return done


def _least(done: list[RecipeTrial]) -> float:
    return min(trial.error for trial in done)
