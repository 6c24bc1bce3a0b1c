"""Each step of the search alone, with made-up errors in place of training."""

from types import SimpleNamespace

import numpy as np
import pytest

import sengi as sg
from sengi.tables.batch import Batch
from sengi.tables.columns.codes import NumberCode
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.kinds import is_estimator
from sengi.tables.search.ensemble import best_length, longer, sturdier, team, usual_recipe
from sengi.tables.search.members import Recipe, SearchOptions
from sengi.tables.search.trials import RecipeTrial, RecipeTrials

USUAL = Recipe((64, 64), 270, fine=False)


def trials_of(rows=1000, error=None, **options):
    """Real trials of a table with one column. With `error`, a function of the recipe, nothing is trained."""
    x = np.linspace(0, 1, rows)
    encoding = Encoding([Column("x", "number", NumberCode.learn(x, 4))])
    data = Batch([x], x[:, None], np.ones(rows), np.arange(rows))
    options = SearchOptions(1, None, None, None, "silu", 1, classifying=False)._replace(**options)
    trials = RecipeTrials(encoding, data, options, 0, lambda stage, done: None)

    def tried(recipe):
        trials.done.append(RecipeTrial(recipe, [], error(recipe), None))
        return trials.done[-1]

    if error:
        trials.tried = tried
    return trials


def lengths(trials):
    return [trial.recipe.epochs for trial in trials.done]


@pytest.mark.parametrize(("rows", "width"), [(11_999, 64), (12_000, 128), (40_000, 256)])
def test_more_rows_get_wider_layers(rows, width):
    assert usual_recipe(trials_of(rows)).hidden == (width, width)


def test_the_users_choices_are_kept():
    assert usual_recipe(trials_of(hidden=(), epochs=7))[:2] == ((), 7)


@pytest.mark.parametrize(("rows", "tried"), [(1000, [10, 30]), (100, [10, 30, 90])])
def test_lengths_stop_once_the_error_rises_after_enough_updates(rows, tried):
    trials = trials_of(rows, lambda recipe: recipe.epochs)
    assert best_length(trials, USUAL).recipe.epochs == 10
    assert lengths(trials) == tried


@pytest.mark.parametrize(("power", "extra"), [(0.1, []), (0.25, [810]), (1, [810, 2430])])
def test_training_goes_on_while_it_pays_well(power, extra):
    trials = trials_of(error=lambda recipe: recipe.epochs**-power)
    best = longer(trials, best_length(trials, USUAL))
    assert lengths(trials) == [10, 30, 90, 270, *extra]
    assert best is trials.done[-1]


def test_dropout_is_tried_only_where_units_can_be_dropped():
    def best(**options):
        trials = trials_of(error=lambda recipe: 1 - recipe.dropout, **options)
        return sturdier(trials, trials.tried(USUAL)).recipe

    assert best() == Recipe((256,), 810, False, 0.3)
    assert best(hidden=(64, 64)).hidden == (64, 64)
    assert best(trainer=SimpleNamespace(full_batch=True)) == USUAL


def test_only_trials_whose_errors_cancel_join_the_team():
    trials = trials_of()
    ones = np.ones((sum(len(fold.held) for fold in trials.folds), 1))
    best, alike, opposite = (RecipeTrial(USUAL, [None] * 2, k**2, k * ones) for k in (1, 1.1, -2))
    trials.done = [opposite, alike, best]
    assert [trial.error for trial in team(trials, best)] == [1, 4]


def test_a_trial_estimates_the_error_of_the_whole_ensemble():
    """Each member errs by a shared 1, and by its own noise of variance 4."""
    trials, random = trials_of(50_000), np.random.default_rng(0)

    def train(recipe, runs, stage):
        truths = (trials.data.y[fold.held] for _, fold in runs)
        return [SimpleNamespace(held_outputs=random.normal(y + 1, 2)) for y in truths]

    trials.training.train = train
    assert trials.tried(USUAL).error == pytest.approx(1 + 4 / (4 + 2), abs=0.15)  # three standard errors


def test_an_estimator_is_known_by_its_type_and_not_its_attributes():
    assert is_estimator(sg.Classifier())
    assert not is_estimator(SimpleNamespace(classifying=True, ensembles_=[]))
