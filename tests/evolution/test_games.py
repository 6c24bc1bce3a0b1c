"""Games with arrays, chance, rules and drawings; and the examples."""

import runpy
from collections import namedtuple
from dataclasses import make_dataclass
from functools import cache
from operator import setitem
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import sengi as sg
from sengi.evolution.judging import still_rises
from sengi.evolution.tasks import Simulator

EXAMPLES = Path(__file__).parents[2] / "examples"
Place = namedtuple("Place", "x y")
STEERED = {"actions": [(0, 1)], "step": lambda state, action, random: (0, 0, 0, True)}


@cache
def example(name):
    return runpy.run_path(EXAMPLES / f"{name}.py")


def network_for(task, kind=sg.MLP):
    return kind([task.inputs, 16, task.outputs], ["tanh", "ident"], seed=0)


def still(step=lambda state, action, random: (0, 0, action, True), actions=3, **options):
    return Simulator(lambda random: (0, 0), step, actions, **options)


def test_the_examples_are_short():
    assert [len(path.read_bytes().splitlines()) < 50 for path in EXAMPLES.glob("*.py")].count(True) >= 4


def test_a_snake_keeps_to_its_rules():
    task, greedy = example("snake")["task"], sg.MLP([12, 3], ["ident"])
    greedy.weights = [np.kron([[-10], [-0.1], [0], [1]], np.eye(3))]
    states, _ = task.replay(greedy, steps=2000)
    bodies, (x, y, _, _, food_x, food_y, length, _) = (
        states[:, :100].reshape(-1, 10, 10),
        states[:, 100:].T.astype(int),
    )
    for body, size in zip(bodies, length, strict=True):
        rows, columns = np.transpose([np.argwhere(body == age)[0] for age in range(1, size + 1)])
        assert np.count_nonzero(body) == size
        assert (abs(np.diff(rows)) + abs(np.diff(columns)) == 1).all()
    steps = np.arange(len(states))
    assert (bodies[steps, y, x] == length).all()
    assert not bodies[steps, food_y, food_x].any()
    assert task.evaluate(greedy) == length[-1] - 3 > 5


def test_a_car_learns_to_lap_and_moves_as_its_plain_functions_say():
    task = example("car")["task"]
    driver = sg.evolve(network_for(task), task, generations=6, population=128, episodes=1).best
    assert task.evaluate(driver, episodes=20) > 0.7
    states, seen = task.replay(driver, steps=50)
    for before, view, after in zip(states[::8], seen[::8], states[1::8], strict=True):
        np.testing.assert_allclose(task.step(tuple(before), driver.act(view), None)[0], after, atol=1e-5)


def test_a_state_keeps_its_form():
    def step(state, action, random):
        state["grid"][state["at"].y, state["at"].x] += 1
        after = {"at": Place(state["at"].x + 1, 1), "grid": state["grid"]}  # in another order
        return after, state["grid"], state["grid"].sum(), False

    task = Simulator(
        lambda random: ({"grid": np.zeros((2, 2)), "at": Place(0, 0)}, np.zeros((2, 2))), step, 2, 3
    )
    player = sg.evolve(network_for(task), task, generations=1, population=4).best
    assert task.replay(player).states[-1].tolist() == [1, 0, 0, 1, 2, 1]
    assert task.evaluate(player) == 1 + 2 + 2  # the last write is off the grid
    assert player.act(np.eye(2)) == player.act(([1, 0], (0, 1))) == player.act([1, 0, 0, 1])
    for form in (np.eye(2)[None], np.eye(2).reshape(4, 1), (np.eye(2),)):
        assert player.act(form) == player.act([1, 0, 0, 1])


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [({"a": 0, "b": 1}, {"b": 1, "a": 0}, "keep the order"), (np.ones((2, 3)), np.ones((3, 2)), "the shape")],
)
def test_an_observation_that_would_be_misread_is_refused(first, later, message):
    with pytest.raises(sg.FormulaError, match=message):
        Simulator(lambda random: (0, first), lambda state, action, random: (0, later, 0, False), 2)


def test_draws_without_replacement_never_take_an_entry_of_no_chance():
    def draw(random):
        chances = [0, random.uniform(1, 2), random.integers(2), 1]
        return (chances[2], random.choice(4, 3, replace=False, p=chances)), 0

    task = Simulator(draw, lambda state, action, random: (*draw(random), 0, False), 2, steps=50)
    states = task.replay(network_for(task)).states
    assert {(third, *sorted(set(drawn))) for third, *drawn in states.tolist()} == {(0, 1, 3), (1, 1, 2, 3)}
    with pytest.raises(sg.FormulaError, match="allows only 2"):
        Simulator(lambda random: (random.choice(3, 3, replace=False, p=[0, 1, 1]), 0), task.step, 2)


def test_whole_draws_have_their_chances():
    def draw(random):
        weighted = random.choice([2, 0, 1], p=[0.2, 0.5, 0.3]), random.choice(4, 2, p=[0.5, 0, 0, 0.5])
        return (
            random.integers(3),
            random.integers(-1, 1, 2, endpoint=True),
            weighted,
            random.permutation(3),
        ), 0

    task = Simulator(draw, lambda state, action, random: (*draw(random), 0, False), 2, steps=3000)
    draws = task.replay(network_for(task), steps=3000).states
    chances = [{0: 1, 1: 1, 2: 1}, *[{-1: 1, 0: 1, 1: 1}] * 2, {0: 5, 1: 3, 2: 2}, *[{0: 1, 3: 1}] * 2]
    for column, chance in zip(draws.T, chances + chances[:1] * 3, strict=True):
        values, counts = np.unique(column, return_counts=True)
        assert values.tolist() == list(chance)
        assert (
            stats.chisquare(counts, 3000 * np.divide([*chance.values()], sum(chance.values()))).pvalue > 1e-3
        )
    assert (np.sort(draws[:, -3:]) == [0, 1, 2]).all()


@pytest.mark.parametrize(
    ("flags", "choice"), [((1, 1, 1), 1), ((1, 0, 5), 2), ((1, 0, 0), 0), ((0, 0, 0), 0)]
)
def test_a_choice_is_the_largest_that_is_legal(flags, choice):
    task, net = still(legal=lambda seen: np.add(flags, seen)), sg.MLP([1, 3], ["ident"])
    net.params, net.actions = [0, 0, 0, 1, 3, 2], task.actions
    assert task.evaluate(net) == net.act(0, flags) == net.act(0, task.legal) == choice


def test_episodes_that_close_ranks_keep_their_memory_and_their_luck():
    task = sg.tasks.Flappy(steps=300)
    crowd = sg.Population(sg.NARX([4, 3, 2], ["tanh", "ident"], [0, 2], [1, 3]), 1500, seed=0)
    fitness = task.evaluate(crowd, seed=1, episodes=3)
    best = np.argsort(fitness)[-60::3]
    assert fitness[best].tolist() == [task.evaluate(crowd[member], seed=1, episodes=3) for member in best]
    assert len(set(fitness[best])) > 10


def test_a_memory_balances_a_pole_without_its_velocities():
    task = sg.tasks.CartPole(velocities=False)
    assert task.evaluate(sg.evolve(network_for(task, sg.RNN), task, target=490).best, 1, 100) > 475


def test_a_run_goes_on_only_while_it_gains(rng):
    luck = rng.normal(size=100)
    assert [still_rises(np.arange(100) * slope + luck) for slope in (0.1, 0, -0.1)] == [True, False, False]
    task = Simulator(lambda random: (0, 1), lambda x, a, random: (0, 1, a[0], True), [(-np.inf, np.inf)])
    runs = [
        sg.evolve(sg.MLP([1, 1], ["ident"], seed=0), task, population=8, generations=n) for n in (None, 7)
    ]
    assert [run.generations for run in runs] == [400, 7]
    assert sg.evolve(sg.MLP([1, 3], ["ident"], seed=0), still(), population=8).generations == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"legal": lambda seen: [1, 1]}, "legal gives 2 flags, but there are 3 choices"),
        ({"legal": lambda seen: [1], "actions": [(0, 1)]}, "must be their number"),
        ({"draw": []}, "draw must be a function"),
        ({"draw": lambda state: [("circle", 0, 0, 1)]}, "a list of shapes"),
        ({"draw": lambda state: sg.shapes.circle(np.zeros(6000), 0, 1)}, "more than 5,000 shapes"),
        ({"draw": lambda state: sg.shapes.circle(0, 0, 1, colour=state)}, "hide one with opacity"),
        ({"draw": lambda state: sg.shapes.text(0, 0, "{} {}", state)}, "needs one {} for each"),
        ({"draw": lambda state: sg.shapes.text(0, 0, "{0.real}", state)}, "in no other way"),
        ({"draw": lambda state: sg.shapes.text(0, 0, f"Score {state}")}, "cannot be put into a string"),
        ({"draw": lambda state: sg.shapes.text(0, 0, "Score " + str(state))}, "cannot be put into a string"),
        ({"draw": lambda state: sg.shapes.text(0, 0, str(sg.array([state])))}, "cannot be put into a string"),
        ({"draw": lambda state: sg.shapes.circle(0, 0, 1, action=0), **STEERED}, "is a choice"),
        ({"keys": {"a": 3}}, r"keys\['a'\] must be a whole number from 0 to 2"),
        ({"keys": ["a"]}, "the action for each key"),
        ({"pace": 0}, "pace must be"),
    ],
)
def test_a_faulty_option_is_explained(options, message):
    with pytest.raises(sg.SengiError, match=message):
        still(**options)


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (lambda state, action, random: state["y"], "raised KeyError: 'y'"),
        (lambda state, action, random: 1 / 0, "raised ZeroDivisionError"),
        (lambda state, action, random: {0: -1, 1: 1}[action], "cannot take a traced key"),
        (lambda state, action, random: setitem(state["x"], 0, action), "with sg.array"),
        (lambda state, action, random: random.choice(action + 1), "use random.integers"),
    ],
)
def test_a_slip_in_a_step_is_explained_with_its_line(reward, message):
    with pytest.raises(sg.FormulaError, match=f"{message}.* line {reward.__code__.co_firstlineno} of"):
        Simulator(lambda random: ({"x": [0]}, 0), lambda *given: (given[0], 0, reward(*given), False), 2)


@pytest.mark.parametrize("state", [None, ("left", 0), make_dataclass("Ball", ["x"])(0)])
def test_a_state_of_another_kind_is_told_what_it_may_hold(state):
    with pytest.raises(sg.FormulaError, match="only numbers and arrays, within tuples"):
        Simulator(lambda random: (state, 0), lambda state, action, random: (state, 0, 0, False), 2)


def test_keys_may_have_their_spoken_names():
    task = still(keys={"Space": 0, "up": 1, "A": 2, None: 1})
    assert task.keys == {" ": [0], "ArrowUp": [1], "A": [2], None: [1]}


def test_a_step_may_print_its_numbers(capsys):
    def step(state, action, random):
        print("stepping", state, f"{action}", sg.array([state]))
        return state, state, 1, False

    task = sg.tasks.Simulator(lambda random: (random.random(), 0), step, 2, steps=3)
    assert task.inputs == 1
    assert "stepping" in capsys.readouterr().out
