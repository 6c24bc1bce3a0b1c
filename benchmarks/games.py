"""Games, with the defaults, each judged on new episodes. Times are the processor's, summed over the cores."""

import common  # isort: skip

import runpy
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import psutil

import sengi as sg

CORES, SEEDS = common.OPTIONS.cores, common.OPTIONS.seeds


def clock():
    """The processor's seconds in this process and its workers, whether they still run or not."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


def example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))


def network_for(task, seed, kind=sg.MLP, hidden=16, activation="tanh"):
    return kind([task.inputs, hidden, task.outputs], [activation, "ident"], seed=seed)


def evolved(task, seed, build=network_for, **options):
    return common.timed(
        lambda: sg.evolve(build(task, seed), task, seed=seed, workers=CORES, **options), clock
    )


def _scores(title, task, seconds=np.inf, enough=np.inf, last=5, **options):
    """No target is given. A run is stopped after `seconds`, or once the `last` champions average `enough`."""
    common.header(f"{title}, seed", "on 100 new episodes", "generations", "seconds")
    for seed in SEEDS:
        stop = partial(_is_judged, [], clock() + seconds, enough, last)
        spent, result = evolved(task, seed, callbacks=stop, **options)
        common.row(seed, f"{task.evaluate(result.best, 1000, 100):.1f}", result.generations, f"{spent:.0f}")


def _is_judged(grades, deadline, enough, last, record):
    grades.append(record.champion)
    return bool(clock() > deadline or np.mean(grades[-last:]) > enough)


def _losses(title, task, **shape):
    common.header(f"{title}, seed", "lost of 10,000 as first", "as second", "rating", "seconds")
    for seed in SEEDS:
        seconds, result = evolved(task, seed, partial(network_for, **shape))
        first, second = task.play(result.best, None, 10_000, 1000), task.play(None, result.best, 10_000, 1000)
        lost = (f"{games.mean():.2%}" for games in (first < 0, second > 0))
        common.row(seed, *lost, f"{result.ratings[-1].elo:.0f}", f"{seconds:.0f}")


def noughts():
    _losses("noughts and crosses", example("noughts")["task"], hidden=32)


def bare_noughts():
    """The player sees nothing but whose mark is on each square."""
    game = example("noughts")

    def bare(function):
        def wrapped(*arguments):
            state, sights, *rest = function(*arguments)
            return state, [(board == 1, board == -1) for board, *_ in sights], *rest

        return wrapped

    task = sg.tasks.Match(bare(game["reset"]), bare(game["step"]), 9, 9, lambda seen: seen[0] + seen[1] == 0)
    _losses("the bare board", task, hidden=64, activation="relu")


def snake():
    _scores("Snake", example("snake")["task"], seconds=110, enough=28)


def hidden_velocities():
    task = sg.tasks.CartPole(velocities=False)
    _scores("RNN", task, build=partial(network_for, kind=sg.RNN))
    _scores(
        "TDMLP", task, build=lambda task, seed: sg.TDMLP([2, 16, 2], [2, 1], ["tanh", "ident"], seed=seed)
    )


def lander():
    _box2d("LunarLander-v3", 360)


def walker():
    _box2d("BipedalWalker-v3", 1800)


def _box2d(name, seconds):
    """A twelfth of the time is left for the play-off and the grading."""
    _scores(name, sg.tasks.Gym(name), (common.OPTIONS.seconds or seconds) * 11 / 12, 265, last=20)


def unseen():
    """MuJoCo's tasks, which played no part in choosing the default. It and CMA-ES get the same time."""
    common.header("task, seed", "default, on 100 new episodes", "CMA-ES")
    for name, seed in product(("InvertedPendulum", "InvertedDoublePendulum", "Reacher", "Hopper"), SEEDS):
        task, cells = sg.tasks.Gym(f"{name}-v5"), []
        for options in ({}, {"strategy": "cmaes", "population": 40, "episodes": 4, "generations": 1000}):
            stop = partial(_is_judged, [], clock() + (common.OPTIONS.seconds or 60), np.inf, 1)
            best = evolved(task, seed, callbacks=stop, **options)[1].best
            cells.append(f"{task.evaluate(best, 1000, 100):,.1f}")
        common.row(f"{task}, {seed}", *cells)


def walker_by_evosax():
    """It stops at the end of the generation in which its time runs out."""
    import evolution_peers as peers

    task, seconds = sg.tasks.Gym("BipedalWalker-v3"), common.OPTIONS.seconds or 1800
    common.header("evosax's CMA-ES, seed", "on 100 new episodes", "seconds")
    for seed in SEEDS:
        start = clock()
        best = peers.evosax_on_gymnasium(
            task,
            network_for(task, seed),
            seed,
            lambda start=start: clock() - start < seconds,
        )
        spent = clock() - start
        common.row(seed, f"{task.evaluate(best, 1000, 100):.1f}", f"{spent:.0f}")


if __name__ == "__main__":
    common.run(noughts, bare_noughts, snake, hidden_velocities, lander, walker, walker_by_evosax, unseen)
