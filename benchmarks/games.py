"""Games, with the defaults, each judged on new episodes. On one core, times are the processor's."""

import common  # isort: skip

import runpy
import time
from functools import partial
from pathlib import Path

import numpy as np

import sengi as sg

CORES, SEEDS = common.OPTIONS.cores, common.OPTIONS.seeds
clock = time.process_time if CORES == 1 else time.perf_counter


def example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))


def network_for(task, seed, kind=sg.MLP, hidden=16, activation="tanh"):
    return kind([task.inputs, hidden, task.outputs], [activation, "ident"], seed=seed)


def evolved(task, seed, build=network_for, **options):
    return common.timed(
        lambda: sg.evolve(build(task, seed), task, seed=seed, workers=CORES, **options), clock
    )


def _scores(title, task, seconds=np.inf, enough=np.inf, **options):
    """No target is given. A run is stopped after `seconds`, or once five champions in a row average `enough`."""
    common.header(f"{title}, seed", "on 100 new episodes", "generations", "seconds")
    for seed in SEEDS:
        stop = partial(_is_judged, [], clock() + seconds, enough)
        spent, result = evolved(task, seed, callbacks=stop, **options)
        common.row(seed, f"{task.evaluate(result.best, 1000, 100):.1f}", result.generations, f"{spent:.0f}")


def _is_judged(grades, deadline, enough, record):
    grades.append(record.champion)
    return bool(clock() > deadline or np.mean(grades[-5:]) > enough)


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
    """Three minutes on two cores are six on one. The last eighth is left for the play-off and the grading."""
    _scores(
        "LunarLander-v3", sg.tasks.Gym("LunarLander-v3"), (common.OPTIONS.seconds or 360 / CORES) * 7 / 8, 260
    )


def walker():
    """Each search stops at the end of the generation in which its time runs out. evosax uses one core."""
    import evolution_peers as peers

    task, seconds = sg.tasks.Gym("BipedalWalker-v3"), common.OPTIONS.seconds or 900
    _scores("BipedalWalker-v3", task, seconds, generations=100_000)
    common.header("evosax's CMA-ES, seed", "on 100 new episodes", "seconds")
    for seed in SEEDS:
        start = time.process_time()
        best = peers.evosax_on_gymnasium(
            task,
            network_for(task, seed),
            seed,
            lambda start=start: time.process_time() - start < CORES * seconds,
        )
        spent = time.process_time() - start
        common.row(seed, f"{task.evaluate(best, 1000, 100):.1f}", f"{spent:.0f}")


if __name__ == "__main__":
    common.run(noughts, bare_noughts, snake, hidden_velocities, lander, walker)
