"""Neuroevolution, beside gymnax, evosax and neat-python. `dask` wants `--cores 2`."""

import common  # isort: skip

import math
import statistics
import time
import tracemalloc
from functools import partial

import gymnasium
import numpy as np

import sengi as sg

GOALS = {"CartPole-v1": 475, "Acrobot-v1": -100, "Pendulum-v1": -200, "MountainCarContinuous-v0": 90}
SEEDS, PATIENCE = range(5), 3.0  # seconds that a peer gets for each seed


def compiled(name):
    return getattr(sg.tasks, name.partition("-")[0])()


def network_for(task, seed=0):
    return sg.MLP([task.inputs, 16, task.outputs], ["tanh", "ident"], seed=seed)


def throughput():
    import evolution_peers as peers
    import jax

    common.header(
        "1,024 episodes of new networks", "sengi, ms", "gymnax, ms", "ratio", "sengi, million steps a second"
    )
    for name in GOALS:
        task = compiled(name)
        crowd = sg.Population(network_for(task), 1024, seed=0)
        score, keys = jax.jit(peers.gymnax_scorer(name, task)), jax.random.split(jax.random.key(0), 1)
        params = jax.numpy.asarray(crowd.params)
        rivals = {"sengi": partial(task.evaluate, crowd), "gymnax": partial(_finished, score, params, keys)}
        ours, theirs = common.race(rivals, 15, clock=time.process_time).values()
        steps = _counting_steps(task).evaluate(crowd).sum()
        common.row(
            name,
            f"{ours * 1e3:.2f}",
            f"{theirs * 1e3:.1f}",
            f"{theirs / ours:.1f}×",
            f"{steps / ours / 1e6:.0f}",
        )


def _finished(function, *arguments):
    return function(*arguments).block_until_ready()


def _counting_steps(task):
    def step(*arguments):
        state, observation, _, done = task.step(*arguments)
        return state, observation, 1, done

    actions = list(zip(*task.actions[:2], strict=True)) if hasattr(task.actions, "low") else task.outputs
    return sg.tasks.Simulator(task.reset, step, actions, task.steps)


def champions():
    common.header("task", "goal", "seeds that reach it", "worst", "median")
    for name, goal in GOALS.items():
        task, judge = compiled(name), sg.tasks.Gym(name)
        scores = [
            judge.evaluate(sg.evolve(network_for(task, seed), task, seed=seed).best, 1000 + seed, 100)
            for seed in range(10)
        ]
        common.row(
            name,
            goal,
            f"{sum(score >= goal for score in scores)} of 10",
            f"{min(scores):.0f}",
            f"{np.median(scores):.0f}",
        )


def by_id():
    """The defaults on Gymnasium itself. This takes ten minutes."""
    common.header("task", "worst of three seeds", "median", "median seconds")
    for name in ("Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"):
        task = sg.tasks.Gym(name)
        runs = [
            common.timed(lambda seed=seed, task=task: sg.evolve(network_for(task, seed), task, seed=seed))
            for seed in SEEDS[:3]
        ]
        scores, seconds = [result.fitness for _, result in runs], np.median([time for time, _ in runs])
        common.row(name, f"{min(scores):.3g}", f"{np.median(scores):.3g}", f"{seconds:.0f}")


def _time_to_goal(search, is_good):
    """Seconds inside the search until it yields something good. Judging is off the clock."""
    spent = 0.0
    while spent < PATIENCE:
        seconds, found = common.timed(lambda: next(search), time.process_time)
        spent += seconds
        if is_good(found):
            return spent
    return math.inf


def _sengi_time(task, goal, seed):
    """The shortest whole run whose champion passes, with its planning, scaling and trials."""
    history = sg.evolve(network_for(task, seed), task, seed=seed, target=goal).history
    for generations in range(max(1, len(history) - 5), 101):
        seconds, result = common.timed(
            lambda n=generations: sg.evolve(network_for(task, seed), task, seed=seed, generations=n),
            time.process_time,
        )
        if task.evaluate(result.best, 1000, 100) >= goal:
            return seconds
    return math.inf


def time_to_score():
    import evolution_peers as peers

    common.header("task", "sengi, ms", "evosax, its best of three", "ratio", "evosax compiling, s")
    medians = {}
    for name, goal in GOALS.items():
        task = compiled(name)
        medians[name] = ours = statistics.median(_sengi_time(task, goal, seed) for seed in SEEDS)

        def is_good(contenders, task=task, goal=goal):
            return any(
                task.evaluate(network_for(task).like(params), 1000, 100) >= goal for params in contenders
            )

        found = []
        for title, search in peers.evosax_searches(name, task).items():
            first = search(0)
            compiling = common.timed(lambda first=first: (next(first), next(first)), time.process_time)[0]
            found.append(
                (statistics.median(_time_to_goal(search(seed), is_good) for seed in SEEDS), title, compiling)
            )
        theirs, title, compiling = min(found)
        shown = (
            (f"{theirs * 1e3:,.0f} ({title})", f"{theirs / ours:.1f}×")
            if theirs < math.inf
            else (f"over {PATIENCE * 1e3:,.0f}", f"over {PATIENCE / ours:.0f}×")
        )
        common.row(name, f"{ours * 1e3:,.0f}", *shown, f"{compiling:.1f}")

    judge = gymnasium.make("CartPole-v1")
    theirs = statistics.median(
        _time_to_goal(
            peers.neat_search(seed),
            lambda policy: np.mean([peers.play(judge, policy, 1000 + i) for i in range(100)]) >= 475,
        )
        for seed in SEEDS
    )
    print(
        f"\nneat-python on CartPole: {theirs * 1e3:,.0f} ms, {theirs / medians['CartPole-v1']:.0f}× sengi's time"
    )


def compiling():
    script = "import sengi as sg; sg.evolve(sg.MLP([3, 16, 1], ['tanh', 'ident']), 'pendulum', generations=1)"
    first, later = common.cold_and_warm({"sengi": script})
    print(
        f"\nA process that evolves one generation: {first:.1f} s the first time, then {later['sengi']:.1f} s"
    )


def flappy():
    common.header("Flappy, seed", "generations", "seconds", "new courses of 10 flown for 20,000 frames")
    task = sg.tasks.Flappy()
    for seed in SEEDS:
        seconds, result = common.timed(
            lambda seed=seed: sg.evolve(network_for(task, seed), task, target=20_000, seed=seed)
        )
        flown = sum(task.evaluate(result.best, 1000 + course) == 20_000 for course in range(10))
        common.row(seed, result.generations, f"{seconds:.1f}", flown)


def memory():
    common.header(
        "members of 3-16-1",
        "parameters, MB",
        "peak of an episode and a step, MB",
        "peak of two generations, MB",
    )
    task = sg.tasks.Pendulum()
    sg.evolve(network_for(task), task, generations=1), sg.Population(network_for(task), 1).step([[0, 0, 0]])
    for members in (10_000, 100_000):
        tracemalloc.start()
        crowd = sg.Population(network_for(task), members, seed=0)
        task.evaluate(crowd), crowd.step(np.zeros((members, 3)))
        peaks = [crowd.params.nbytes, tracemalloc.get_traced_memory()[1]]
        del crowd
        sg.evolve(network_for(task), task, generations=2, population=members, episodes=1)
        common.row(
            f"{members:,}", *(f"{size / 1e6:.0f}" for size in (*peaks, tracemalloc.get_traced_memory()[1]))
        )
        tracemalloc.stop()


def dask():
    from distributed import Client, LocalCluster

    def busy(network):
        end = time.thread_time() + 0.02
        while time.thread_time() < end:
            pass
        return -float(network.params @ network.params)

    times = {}
    for workers in (1, 2):
        with (
            LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ) as cluster,
            Client(cluster) as client,
        ):
            job = {
                "run": lambda: sg.evolve(
                    sg.MLP([2, 4, 1], ["tanh", "ident"], seed=0), busy, generations=3, executor=client
                )
            }
            times[workers] = common.race(job, 1)["run"]
    print(
        f"\nA fitness of 20 ms: {times[1]:.2f} s on one worker, {times[2]:.2f} s on two: {times[1] / times[2]:.2f}×"
    )


if __name__ == "__main__":
    common.run(throughput, champions, time_to_score, compiling, flappy, memory, dask, by_id)
