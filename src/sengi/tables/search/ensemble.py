"""The steps of the search for a recipe, and the ensemble that follows the best one."""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.members import USUAL_WIDTH, Recipe
from sengi.tables.search.relevance import input_gains
from sengi.tables.search.trials import RecipeTrial, RecipeTrials
from sengi.training.history import Epoch
from sengi.training.trainers.marquardt import LevenbergMarquardt

MOST_ERRORS = 2000  # kept for intervals
_DOUBLING_ROWS = 12_000, 40_000  # from each on, the rows can pin down layers twice as wide
_MARQUARDT = Recipe((12,), 40, fine=False)  # small, since an epoch costs the square of the parameters
_STEP, _LENGTHS = 3, 4  # the ratio of the lengths of training that are tried first, and their number
_SETTLED = 100  # updates; before so many, a rise in the error is luck and not overfitting
_STURDY_WIDTH, _STURDY_DROPOUT = 4, 0.3  # for a table that overfits early: times the width, in one layer
_FOCUSINGS, _FOCUS_ROWS = 2, 1000  # rounds of louder inputs at most, and rows enough for their mean slopes

# Shares of the best error so far
_PAST_ITS_BEST = 1.15  # above this, longer training will not come back
_FOCUS_PAYS = 0.9  # below this, another round is worth its time
_LONGER_PAYS = 0.8, 0.7  # the same for each longer run, which costs more than all before it
_WHITENING_PAYS = 0.8  # it also amplifies a glitch in one column, so it must pay well
_JOINING_PAYS = 0.995  # further members slow every prediction

# Work is counted in cycles, not on the clock, so that a seed fixes the model.
_WEIGHTS_PER_CYCLE, _ROW_CYCLES, _EPOCH_CYCLES = 8, 100, 1e5
_BUDGET, _BUDGET_ROWS, _GROWTH = 1.6e8, 1000, 0.9  # for so many rows; it grows a little slower than they do
_FEWEST_ROWS, _FEWEST_EPOCHS = 200, 12  # that are paid for, so that neither a tiny nor a wide table starves

_error = attrgetter("error")


class Ensemble(NamedTuple):
    """Networks whose outputs are averaged. Each reads as many of the encoded inputs as it has.

    Where an identifier is an input, a row with a new one goes to the `fallback`, which was fitted without them.
    """

    members: list[Network]
    errors: Array  # on held-out rows, as the ensemble is expected to make them: (rows, outputs)
    curve: list[Epoch]  # of one member that had rows held out
    fallback: "Ensemble | None" = None

    @property
    def networks(self) -> list[Network]:
        return self.members + (self.fallback.members if self.fallback else [])

    def predict(self, inputs: Array) -> Array:
        outputs = (member.predict(inputs[:, : member.topology.inputs]) for member in self.members)
        return sum(outputs, np.zeros(1)) / len(self.members)


def find_ensemble(trials: RecipeTrials) -> tuple[Ensemble, Whitening | None]:
    """The ensemble of the best recipe, and the whitening that it relies on, if any."""
    usual, data = usual_recipe(trials), trials.data
    if not trials.folds:
        members = trials.on_every_row(usual._replace(epochs=usual_epochs(trials, usual)))
        return Ensemble([member.network for member in members], data.y[:0].astype(float), []), None
    best = whitened(trials, usual, developed(trials, usual))
    chosen = [best._replace(members=trials.on_every_row(best.recipe)), *team(trials, best)]
    networks = [_on_plain_inputs(one.network, trial.recipe) for trial in chosen for one in trial.members]
    errors = best.errors * math.sqrt(best.error / (trials.mean(best.errors**2) + 1e-300))
    kept_errors = trials.random.permutation(errors)[:MOST_ERRORS]
    return Ensemble(networks, kept_errors, best.members[0].curve), best.recipe.whitening


def glance(trials: RecipeTrials) -> float:
    """The held-out mean squared error of one short trial, or 0 if no rows can be held out."""
    if not trials.folds:
        return 0
    usual = usual_recipe(trials)
    epochs = usual.epochs or math.ceil(usual_epochs(trials, usual) / _STEP)
    return trials.tried(usual._replace(epochs=epochs)).error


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
    sizes = [trials.training.inputs(recipe).shape[1], *recipe.hidden, trials.data.y.shape[1]]
    cycles = trials.rows * (np.dot(sizes[:-1], sizes[1:]) / _WEIGHTS_PER_CYCLE + _ROW_CYCLES) + _EPOCH_CYCLES
    budget = _BUDGET * (max(trials.rows, _FEWEST_ROWS) / _BUDGET_ROWS) ** _GROWTH
    return math.ceil(max(budget / cycles, _FEWEST_EPOCHS) * trials.options.effort**0.5)


def developed(trials: RecipeTrials, start: Recipe) -> RecipeTrial:
    """The best of the variations on a recipe, which are tried one after another."""
    usual = start._replace(epochs=usual_epochs(trials, start))
    best = trials.tried(usual) if start.epochs else best_length(trials, usual)
    if usual.fine:
        best = min(best, trials.tried(best.recipe._replace(fine=False)), key=_error)
    best = focused(trials, best)
    if best.recipe.epochs < usual.epochs:
        return sturdier(trials, best)
    return best if start.epochs else longer(trials, best)


def best_length(trials: RecipeTrials, usual: Recipe) -> RecipeTrial:
    """The best of some lengths of training, from short up to the usual one or until it is clearly past its best."""
    tried: list[RecipeTrial] = []
    for epochs in sorted({math.ceil(usual.epochs / _STEP**power) for power in range(_LENGTHS)}):
        tried.append(trials.tried(usual._replace(epochs=epochs)))
        updates = epochs * trials.rows / trials.training.batch_size
        if updates >= _SETTLED and tried[-1].error > _PAST_ITS_BEST * min(map(_error, tried)):
            break
    return min(tried, key=_error)


def focused(trials: RecipeTrials, best: RecipeTrial) -> RecipeTrial:
    """Train again with the inputs that matter made louder, and once more if that pays well."""
    for _ in range(_FOCUSINGS):
        before, rival = best, trials.tried(best.recipe._replace(gains=_gains(trials, best)))
        best = min(best, rival, key=_error)
        if best.error >= _FOCUS_PAYS * before.error:
            break
    return best


def sturdier(trials: RecipeTrials, best: RecipeTrial) -> RecipeTrial:
    """Try one wide layer with dropout, for longer, where the usual network overfits early."""
    recipe, options = best.recipe, trials.options
    if not recipe.hidden or (options.trainer and options.trainer.full_batch):  # no units can be dropped
        return best
    hidden = options.hidden or (_STURDY_WIDTH * recipe.hidden[0],)
    sturdy = recipe._replace(hidden=hidden, dropout=_STURDY_DROPOUT, epochs=recipe.epochs * _STEP)
    return min(best, trials.tried(sturdy), key=_error)


def longer(trials: RecipeTrials, best: RecipeTrial) -> RecipeTrial:
    """Go on past the usual length, while the last step paid well."""
    shorter = min((t.error for t in trials.done if t.recipe.epochs < best.recipe.epochs), default=math.inf)
    for pays in _LONGER_PAYS:
        if best.error >= pays * shorter:
            break
        rival = trials.tried(best.recipe._replace(epochs=best.recipe.epochs * _STEP))
        shorter, best = best.error, min(best, rival, key=_error)
    return best


def whitened(trials: RecipeTrials, usual: Recipe, best: RecipeTrial) -> RecipeTrial:
    """Search again on uncorrelated inputs, if the columns move together. If that fails, its trials are forgotten."""
    table, rows = trials.data.table, len(trials.data.y)
    if not (whitening := Whitening.learn(trials.encoding.encode(table, rows, fine=False)[: trials.rows])):
        return best
    earlier, trials.done = trials.done, []
    rival = developed(trials, usual._replace(fine=False, whitening=whitening))
    pays = rival.error < _WHITENING_PAYS * best.error
    trials.done = earlier + trials.done if pays else earlier
    return rival if pays else best


def team(trials: RecipeTrials, best: RecipeTrial) -> list[RecipeTrial]:
    """The best trial, and each other one whose networks, already paid for, improve the mix."""
    chosen: list[RecipeTrial] = []
    total, size = best.errors * trials.size, trials.size
    for trial in sorted(trials.done, key=lambda trial: (trial is not best, trial.error)):
        joined, more = total + trial.errors * len(trial.members), size + len(trial.members)
        before, after = trials.mean((total / size) ** 2), trials.mean((joined / more) ** 2)
        if trial is best or after < _JOINING_PAYS * before:
            chosen, total, size = [*chosen, trial], joined, more
    return chosen


def _gains(trials: RecipeTrials, trial: RecipeTrial) -> Array:
    recipe, pair = trial.recipe, [member.network for member in trial.members[:2]]
    inputs = trials.training.inputs(recipe)
    some = inputs[:: 1 + len(inputs) // _FOCUS_ROWS] / (1 if recipe.gains is None else recipe.gains)
    columns = np.arange(some.shape[1]) if recipe.whitening else trials.encoding.groups()
    return input_gains(pair, some, columns[: some.shape[1]], trials.random)


def _on_plain_inputs(network: Network, recipe: Recipe) -> Network:
    if recipe.whitening:
        network.weights[0] = recipe.whitening.basis @ network.weights[0]
        network.biases[0] -= recipe.whitening.mean @ network.weights[0].astype(np.float64)
    return network
