"""Every registered strategy through ask and tell, and what is particular to each."""

import copy
import dataclasses

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import rankdata, special_ortho_group

import sengi as sg
from sengi.evolution.strategies import STRATEGIES
from sengi.evolution.strategies.base import by_rank
from sengi.evolution.strategies.climbing import Climbing

OPTIMUM = np.array([1, -2, 0.5, 0, 3])
PROBLEMS = {
    "sphere": lambda x: -np.sum((x - OPTIMUM) ** 2, axis=1),
    "pyramid": lambda x: -abs(x - OPTIMUM).max(axis=1),
    "holed": lambda x: np.where(x[:, 0] < -0.1, np.nan, -np.sum((x - OPTIMUM) ** 2, axis=1)),
}


@pytest.fixture(params=STRATEGIES)
def strategy(request):
    return STRATEGIES[request.param]


def climb(search, fitness, generations):
    for _ in range(generations):
        search.tell(fitness(search.ask()))
    return search


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_optimum_is_found(strategy, problem):
    search = climb(strategy.start(np.zeros(5)), PROBLEMS[problem], 250)
    np.testing.assert_allclose(search.centre, OPTIMUM, atol=0.05)


def test_only_the_seed_and_the_order_of_fitness_matter(strategy):
    """The climbers of "mixed" read differences too, but here its breeders lead."""
    sphere = PROBLEMS["sphere"]
    plain, warped, other = (
        climb(strategy.start(np.zeros(5), seed=seed), fitness, 5).centre
        for seed, fitness in [(1, sphere), (1, lambda x: 1e9 * np.cbrt(sphere(x))), (2, sphere)]
    )
    assert np.array_equal(plain, warped) != (strategy is STRATEGIES["restless"])  # which ranks differences
    assert not np.array_equal(plain, other)


def test_asking_repeats_and_telling_leaves_the_old_state(strategy):
    search = climb(strategy.start(np.zeros(5), 8), PROBLEMS["sphere"], 2)
    state, kept, asked = search.state, copy.deepcopy(search.state), search.ask().copy()
    assert np.array_equal(search.ask(), asked)
    assert not search.ask().flags.writeable
    search.tell(np.arange(8))
    np.testing.assert_equal(state, kept)


@pytest.mark.parametrize("strategy", [*STRATEGIES.values(), sg.Genetic(selection="roulette")], ids=repr)
@given(st.integers(1, 4), st.lists(st.lists(st.floats(), min_size=5, max_size=5), min_size=1, max_size=6))
def test_any_fitness_leaves_finite_candidates(strategy, size, generations):
    search = strategy.start(np.zeros(size), 6)
    for fitness in generations:
        search.ask()
        search.tell([*fitness, -np.inf])
    assert np.isfinite([*search.ask(), search.centre]).all()


@pytest.mark.parametrize("fitness", [lambda x: 0 * x[:, 0], lambda x: x[:, 0], lambda x: -(x[:, 0] ** 2)])
def test_a_long_run_on_a_degenerate_problem_stays_finite(strategy, fitness):
    assert np.isfinite(climb(strategy.start(np.zeros(3), 16), fitness, 600).ask()).all()


@given(st.lists(st.integers(0, 4), min_size=1, max_size=12))
def test_equals_share_their_ranks(values):
    fitness = np.array(values, float)
    np.testing.assert_allclose(by_rank(fitness, np.arange(len(values)) + 1.0), rankdata(-fitness))


@pytest.mark.parametrize(("separable", "most"), [(False, 7500), (True, 3500)])
def test_cmaes_learns_an_ellipsoid_at_the_usual_pace(separable, most):
    """With a condition of 10⁶ in 10 dimensions, CMA-ES without negative weights takes about 6,000 tries."""
    axes = np.eye(10) if separable else special_ortho_group.rvs(10, random_state=0)

    def fitness(x):
        return -np.sum((x @ axes * np.logspace(0, 3, 10)) ** 2, axis=-1)

    search = climb(sg.CMAES(separable=separable).start(np.ones(10), 10), fitness, most // 10)
    assert fitness(search.centre) > -1e-9


def test_cmaes_is_separable_when_large():
    assert [sg.CMAES().start(np.zeros(n)).state["factor"].ndim for n in (400, 401)] == [2, 1]


def test_openai_es_mirrors_its_candidates_and_takes_adams_first_step():
    search = sg.OpenAIES(learning_rate=0.25).start([1, 2], 200)
    np.testing.assert_allclose(search.ask()[:100] + search.ask()[100:], [[2, 4]] * 100)
    search.tell(search.ask() @ [1, -1])
    np.testing.assert_allclose(search.centre, [1.25, 1.75], atol=1e-6)


def family(strategy, fitness, size):
    search = strategy.start(np.zeros(size), len(fitness))
    parents = search.ask()
    search.tell(fitness)
    return parents, search.ask()


def test_elites_survive_unchanged():
    parents, children = family(sg.Genetic(rate=1, elites=3), [0, 5, np.nan, 7, 1, 6], 4)
    assert np.array_equal(children[:3], parents[[3, 5, 1]])
    assert not np.isin(children[3:], parents).any()


def test_mutation_is_that_of_nnjs():
    parents, children = family(sg.Genetic(fine=0, elites=0), [1] + [np.nan] * 199, 200)
    offsets = children - parents[0]
    assert [np.mean(offsets != 0), offsets[offsets != 0].std()] == pytest.approx([0.1, 0.5], rel=0.05)


@pytest.mark.parametrize(
    ("selection", "shares"), [("roulette", [1 / 14, 4 / 14, 9 / 14]), ("tournament", [1 / 9, 3 / 9, 5 / 9])]
)
def test_selection_has_its_textbook_odds(selection, shares):
    strategy = sg.Genetic(rate=0, elites=0, selection=selection, tournament_size=2)
    parents, children = family(strategy, [1, 2, 3] + [np.nan] * 3997, 1)
    np.testing.assert_allclose(np.mean(children == parents[:3, 0], axis=0), shares, atol=0.025)


def test_crossover_takes_each_gene_from_one_of_two_parents():
    parents, children = family(sg.Genetic(rate=0, crossover=1, elites=0), np.zeros(20), 50)
    inherited = children[:, None] == parents
    assert inherited.any(axis=1).all()
    assert np.median(sources := inherited.any(axis=2).sum(axis=1)) == sources.max() == 2


def told(fitness):
    climb(sg.CMAES().start([0], 4), lambda _: fitness, 1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: sg.CMAES().start([0]).tell([1]), "Call ask"),
        (lambda: told([1, 2]), "there are 4 candidates"),
        (lambda: told([np.nan] * 4), "Every fitness in generation 1 is NaN"),
        (lambda: sg.CMAES().start([[0]]), "vector of finite numbers"),
        (lambda: sg.CMAES().start([np.inf]), "vector of finite numbers"),
        (lambda: sg.CMAES(sigma=0), "sigma must"),
        (lambda: sg.CMAES(separable=False).start(np.zeros(6000)), "GB"),
        (lambda: sg.OpenAIES().start([0], 5), "must be even"),
        (lambda: sg.Genetic(elites=4).start([0], 4), "no children"),
        (lambda: sg.Genetic(selection="rulette"), "Did you mean 'roulette'"),
    ],
)
def test_refusals(misuse, message):
    with pytest.raises(sg.InputError, match=message):
        misuse()


def test_a_cellular_lead_spreads_no_further_than_its_reach():
    strategy = dataclasses.replace(STRATEGIES["cellular"], rate=0, elites=0, reach=3, tournament_size=200)
    search = strategy.start(np.zeros(2), 40)
    leader = search.ask()[1]
    search.tell(np.arange(40) == 1)
    assert np.flatnonzero((search.ask() == leader).all(axis=1)).tolist() == [0, 1, 2, 3, 4, 38, 39]


@pytest.mark.parametrize("population", [4, 7, 16, 50, 81])
def test_climbers_play_in_whole_pairs_and_the_luck_of_a_heat_counts_for_nothing(population):
    plain, lucky = (Climbing().start(np.zeros(5), population) for _ in range(2))
    heats = Climbing().heats(plain.state, population)
    assert np.bincount(heats).max() <= 16
    np.testing.assert_array_equal(heats[:-1:2], heats[1::2])
    np.testing.assert_array_equal(plain.ask()[:-1:2], -plain.ask()[1::2])
    climb(plain, PROBLEMS["sphere"], 20), climb(lucky, lambda x: PROBLEMS["sphere"](x) + 100 * heats, 20)
    np.testing.assert_allclose(lucky.centre, plain.centre, atol=1e-9)
    assert np.linalg.norm(plain.centre - OPTIMUM) < np.linalg.norm(OPTIMUM) - 0.5


@pytest.mark.parametrize(("favoured", "heats"), [(-1, 5), (1, 1), (0, 1)])
def test_the_side_of_a_mixed_search_that_is_ahead_gains_members(favoured, heats):
    """Climbers come first, so a fitness that falls with the place favours them."""
    search = climb(STRATEGIES["mixed"].start(np.zeros(3), 96), lambda _: favoured * np.arange(96), 80)
    assert search.strategy.heats(search.state, 96).max() + 1 == heats
    assert np.array_equal(search.state["climbing.point"], search.state["breeding.centre"]) == (heats == 1)
    np.testing.assert_array_equal(search.centre, search.state["climbing.centre"])
