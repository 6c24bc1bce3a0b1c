"""How time and memory answer to more threads and more work. Run it with --cores 2."""

import common  # isort: skip

import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import sengi as sg


def table(rows, inputs, outputs=1):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, inputs))
    return X, np.sin(X @ random.normal(size=(inputs, outputs)) / inputs**0.5)


def perceptron(*sizes):
    return sg.MLP(sizes, ["tanh"] * (len(sizes) - 2) + ["ident"], seed=0)


def fitting(network, X, Y, trainer, **options):
    def run(threads=1):
        copy = network.copy()
        sg.fit(copy, X, Y, trainer, threads=threads, **options)
        return copy.params

    return run


def ensemble(rows):
    X, Y = table(rows, 8)
    return lambda threads: sg.Regressor(random_state=0, threads=threads).fit(X, Y[:, 0]).predict(X[:100])


def evolving(members, generations):
    network, task = perceptron(3, 16, 1), sg.tasks.Pendulum()
    options = {"population": members, "episodes": 8, "generations": generations}
    return lambda threads=1: sg.evolve(network, task, workers=threads, **options).best.params


def twice_at_once(job):
    """Two separate copies of a job show what a second core is worth at this moment."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(job, [1, 1]))


def threads():
    jobs = {
        "full batches: 4-32-16-4, 10,000 rows": fitting(
            perceptron(4, 32, 16, 4), *table(10_000, 4, 4), "adam", epochs=1000, batch_size=None
        ),
        "full batches: 32-128-128-1, 8,192 rows": fitting(
            perceptron(32, 128, 128, 1), *table(8192, 32), "rprop", epochs=60
        ),
        "Levenberg-Marquardt: 8-16-16-1, 8,192 rows": fitting(
            perceptron(8, 16, 16, 1), *table(8192, 8), "levenbergmarquardt", epochs=30
        ),
        "an ensemble: `Regressor`, 1,000 rows": ensemble(1000),
        "an ensemble: `Regressor`, 5,000 rows": ensemble(5000),
        "a population: 512 members on Pendulum": evolving(512, 50),
        "a population: 4,096 members": evolving(4096, 10),
        "batches of 32, too small to share": fitting(perceptron(8, 32, 32, 1), *table(8192, 8), "adam"),
    }
    common.header("job", "one thread, s", "two", "ratio", "the machine's limit", "results")
    for name, job in jobs.items():
        runs = {"one": partial(job, 1), "two": partial(job, 2), "limit": partial(twice_at_once, job)}
        one, two, twice = common.race(runs, 9, min).values()
        same = "equal" if np.array_equal(job(1), job(2)) else "DIFFERENT"
        common.row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}×", f"{2 * one / twice:.2f}×", same)


def traced_peak(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    narx = sg.NARX([1, 8, 1], ["tanh", "ident"], input_lags=range(4), feedback_lags=range(1, 4), seed=0)
    crowd = partial(sg.Population, perceptron(3, 16, 1), seed=0)
    jobs = {
        "rows, Adam": lambda n: fitting(perceptron(20, 64, 64, 1), *table(n, 20), "adam", epochs=2),
        "rows, Levenberg-Marquardt": lambda n: fitting(
            perceptron(8, 16, 1), *table(n, 8), "levenbergmarquardt", epochs=3
        ),
        "rows, `predict`": lambda n: partial(perceptron(8, 32, 32, 1).predict, table(n, 8)[0]),
        "steps, a free-run fit": lambda n: fitting(
            narx, *table(n, 1), "levenbergmarquardt", epochs=3, free_run=True
        ),
        "steps, a simulation": lambda n: partial(narx.predict, table(n, 1)[0]),
        "members, an episode": lambda n: partial(sg.tasks.Pendulum().evaluate, crowd(n // 10)),
        "members, `evolve`": lambda n: evolving(n // 10, 1),
    }
    common.header("ten times the", "time", "memory")
    for name, job in jobs.items():
        runs = {size: job(size) for size in (100_000, 1_000_000)}
        times, peaks = list(common.race(runs, 5).values()), [traced_peak(run) for run in runs.values()]
        common.row(name, f"{times[1] / times[0]:.1f}×", f"{peaks[1] / peaks[0]:.1f}×")


def memory():
    delayed = sg.TDMLP([4, 10, 10, 1], [1, 12, 1], ["relu", "relu", "ident"], seed=0)
    common.header("a million rows", "data in float32, MB", "peak added by fit, MB")
    for network in (perceptron(20, 64, 64, 1), delayed):
        X, Y = table(1_000_000, network.topology.inputs)
        run = fitting(network, X, Y, "adam", epochs=1)
        run()
        cells = math.ceil(4 * (X.size + Y.size) / 1e6), math.ceil(traced_peak(run) / 1e6)
        common.row(repr(network).split(":")[0], *cells)


if __name__ == "__main__":
    common.run(threads, growth, memory)
