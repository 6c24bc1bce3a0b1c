"""Each step of the search alone, with made-up errors in place of training."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import sengi as sg
from sengi.tables.batch import Batch
from sengi.tables.columns.codes import NumberCode
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.kinds import is_estimator
from sengi.tables.search.goals import CLASSES, VALUES
from sengi.tables.search.members import SHARP, SMOOTH, SPARSE, Recipe, SearchOptions
from sengi.tables.search.mixing import best_mix, best_sharpness, best_shrinkage, wobble
from sengi.tables.search.recipes import kinds, lengths, usual_epochs, usual_recipe
from sengi.tables.search.sparse_adam import SparseAdam
from sengi.tables.search.trials import RecipeTrial, RecipeTrials

USUAL = Recipe((64, 64), 0, fine=False)


def trials_of(rows=1000, error=None, y=None, **options):
    """Real trials of a table with one column. With `error`, a function of the recipe, nothing is trained."""
    x = np.linspace(0, 1, rows)
    encoding = Encoding([Column("x", "number", NumberCode.learn(x, 4))])
    data = Batch([x], x[:, None] if y is None else y, np.ones(rows), np.arange(rows))
    options = SearchOptions(1, None, None, None, None, 1, VALUES)._replace(**options)
    trials = RecipeTrials(encoding, data, options, 0, lambda stage, done: None)
    if error:
        trials.tried = lambda *recipes: [RecipeTrial(recipe, [], None, error(recipe)) for recipe in recipes]
    return trials


def thirdings(trials, done):
    """The length of each trial, as the power of 3 by which it exceeds the usual one."""
    return [round(np.log(trial.recipe.epochs / usual_epochs(trials, USUAL)) / np.log(3)) for trial in done]


@pytest.mark.parametrize(("rows", "width"), [(11_999, 64), (12_000, 128), (40_000, 256)])
def test_more_rows_get_wider_layers(rows, width):
    assert usual_recipe(trials_of(rows)).hidden == (width, width)


def test_the_users_choices_are_kept(regressor, numbers):
    assert usual_recipe(trials_of(hidden=(), epochs=7))[:2] == ((), 7)
    members = regressor(activation="tanh").fit(*numbers).ensembles_[0].members
    assert {member.topology.layers[0].activation for member in members} == {sg.tanh}


@pytest.mark.parametrize(
    ("trainer", "styles"), [(None, [SPARSE, SHARP, SMOOTH]), (sg.Adam(), [SHARP, SMOOTH])]
)
def test_sparse_networks_need_the_searchs_own_trainer(trainer, styles):
    trials = trials_of(trainer=trainer)
    assert [recipe.style for recipe in kinds(trials, usual_recipe(trials))] == styles


@pytest.mark.parametrize(
    ("power", "tried"),
    [(0.1, [-5, -4, -3, -2, -1]), (-0.01, [-2, -1, 0]), (-0.1, [-2, -1, 0, 1]), (-1, [-2, -1, 0, 1, 2])],
)
def test_lengths_go_where_the_errors_lead(power, tried):
    trials = trials_of(error=lambda recipe: recipe.epochs**power)
    assert thirdings(trials, lengths(trials, [USUAL])) == tried


@pytest.mark.parametrize(("behind", "tried"), [(1.05, [-2, -1, 0, 1]), (1.3, [-2, -1, 0]), (2, [-2, -1])])
def test_a_kind_that_is_behind_gets_no_long_runs(behind, tried):
    trials = trials_of(error=lambda recipe: recipe.epochs**-0.1 * (behind if recipe.style is SHARP else 1))
    done = lengths(trials, [USUAL, USUAL._replace(style=SHARP)])
    assert thirdings(trials, [trial for trial in done if trial.recipe.style is SHARP]) == tried


def test_classes_that_are_all_but_certain_get_no_long_runs():
    trials = trials_of(error=lambda recipe: 1e-3 / recipe.epochs, goal=CLASSES)
    assert thirdings(trials, lengths(trials, [USUAL])) == [-2, -1, 0]


def test_seats_go_to_trials_whose_errors_cancel():
    trials = trials_of()
    done = [RecipeTrial(USUAL, [], trials.data.y[trials.held] + bias, bias**2) for bias in (-3, 4, 1)]
    assert [(trial.error, seats) for trial, seats in best_mix(trials, done, 4)] == [(9, 1), (1, 3)]


@pytest.mark.parametrize(("rows", "sharpness"), [(20_000, 1 / 1.5), (20, 1)])
def test_overconfidence_is_undone_as_far_as_the_rows_show_it(rng, rows, sharpness):
    logits = rng.normal(0, 2, rows)
    trials = trials_of(rows, y=np.eye(2)[1 * (rng.random(rows) < expit(logits))], goal=CLASSES)
    trial = RecipeTrial(USUAL, [], expit(np.outer(1.5 * logits[trials.held], [-1, 1])), 0)
    assert best_sharpness(trials, [(trial, 1)]) == pytest.approx(sharpness, rel=0.11)  # a step of its grid


@pytest.mark.parametrize(("slope", "factor"), [(0, 0), (0.6, 0.6), (2, 1)])
def test_outputs_shrink_by_the_slope_of_the_targets_on_them(rng, slope, factor):
    outputs = rng.normal(size=(5000, 1))
    trials = trials_of(5000, y=rng.normal(slope * outputs))
    assert best_shrinkage(trials, outputs[trials.held]) == pytest.approx(factor, abs=0.06)


def test_the_wobble_is_the_variance_between_the_other_folds():
    trials = trials_of()
    members = [SimpleNamespace(network=sg.MLP([1, 1], ["ident"])) for _ in trials.folds]
    for number, member in enumerate(members):
        member.network.params = [0, number]
    found = wobble(trials, [(RecipeTrial(USUAL, members, None, 0), 1)], np.array([0, 500]))
    assert_allclose(found.ravel(), np.var([[1, 2, 3, 4], [0, 1, 3, 4]], axis=1, ddof=1))


def test_the_lasso_silences_inputs_that_are_noise(rng):
    X = rng.normal(size=(1000, 40))
    y = 2 * X[:, 0] - X[:, 1] + rng.normal(size=1000)
    weights = []
    for trainer in (SparseAdam(0.01, z=3, easing=0), SparseAdam(0.01, z=0), sg.Adam(0.01)):
        net = sg.MLP([40, 1], ["ident"], seed=0)
        sg.fit(net, X, y, trainer, epochs=30, batch_size=10, schedule="cosine", scale=False, seed=0)
        weights.append(net.weights[0][:, 0])
    assert_allclose(weights[0][:2], [2, -1], atol=0.2)  # shrunk by about three standard errors, 0.1
    assert abs(weights[0][2:]).mean() < abs(weights[2][2:]).mean() / 5
    assert_allclose(weights[1], weights[2], atol=1e-5)


def test_a_few_thresholds_are_found_among_noise(rng):
    X = rng.lognormal(size=(3000, 12))
    y = (X[:, 0] > 1.3) & (X[:, 1] < 2) | (X[:, 2] > 4)
    assert sg.Classifier(effort=0.3, random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.98


def test_an_estimator_is_known_by_its_type_and_not_its_attributes():
    assert is_estimator(sg.Classifier())
    assert not is_estimator(SimpleNamespace(classifying=True, ensembles_=[]))
