"""Training speed through `sg.fit`, beside JAX, PyTorch and scikit-learn.

A time is that of the whole call, with checking, scaling and planning, divided by its number of updates.
"""

import common  # isort: skip

import itertools
import statistics
from functools import partial
from unittest import mock

import hardware
import numpy as np
import peers

import sengi as sg

if common.OPTIONS.avx2:
    hardware.hold_jax_to_avx2()

ROWS, EPOCHS, ROUNDS = 8192, 30, 5
SHAPES = [
    ([8, 16, 1], 32),
    ([8, 32, 32, 1], 32),
    ([16, 64, 64, 1], 64),
    ([32, 128, 128, 1], 128),
    ([64, 256, 256, 1], 256),
    ([784, 128, 10], 128),
]
ODD_SHAPES = [
    ([5, 10, 1], 16),
    ([7, 10, 10, 1], 25),
    ([12, 37, 1], 50),
    ([10, 37, 37, 2], 30),
    ([20, 50, 1], 100),
    ([15, 50, 50, 3], 100),
]
PEERS = {"JAX": peers.with_jax, "PyTorch": peers.with_torch, "scikit-learn": peers.with_sklearn}


def job_for(network, batch, epochs=EPOCHS, rows=ROWS):
    """A job of learning a random teacher of the same shape, and rows to test on."""
    X = np.random.default_rng(0).normal(size=(2 * rows, network.topology.inputs)).astype(np.float32)
    teacher = network.copy()
    teacher.params = np.random.default_rng(1).permutation(network.params)
    Y = teacher.predict(X)
    Y = (Y - Y.mean(axis=0)) / Y.std(axis=0)
    return peers.Job(network, X[:rows], Y[:rows], batch, epochs), X[rows:], Y[rows + network.warmup :]


def name_of(sizes, batch):
    return f"{'-'.join(map(str, sizes))}, {batch:,}"


def rmse(outputs, Y):
    return np.sqrt(np.mean((outputs[-len(Y) :] - Y) ** 2))


def compare(network, batch, rivals):
    """Print a row of microseconds for each update (and test RMSE), and return the ratios to sengi."""
    job, X, Y = job_for(network, batch)
    builders = {"sengi": peers.with_sengi, **rivals}
    trains = {name: build(job) for name, build in builders.items()}
    times, errors = common.race({name: trains[name] for name in ("sengi", "JAX")}, ROUNDS), {}
    for name, train in trains.items():
        builders[name](job._replace(epochs=1))()  # the slow peers warm up on one epoch, and run once
        seconds, predict = common.timed(train)
        times.setdefault(name, seconds)
        errors[name] = rmse(predict(X), Y)
    ratios = {name: times[name] / times["sengi"] for name in rivals}
    cells = [f"{times[name] * 1e6 / (EPOCHS * ROWS / batch):,.1f} ({errors[name]:.2f})" for name in trains]
    common.row(
        name_of(network.topology.widths, batch),
        *cells,
        *(f"{r:.1f}×" for r in ratios.values()),
    )
    return ratios


def table(cases, rivals):
    common.header("layers, batch", "sengi", *rivals, *(f"against {name}" for name in rivals))
    ratios = [compare(network, batch, rivals) for network, batch in cases]
    means = (statistics.geometric_mean(row[name] for row in ratios) for name in rivals)
    common.row("geometric mean", *[""] * (len(rivals) + 1), *(f"{mean:.2f}×" for mean in means))


def perceptron(sizes, activation="relu"):
    return sg.MLP(sizes, [activation] * (len(sizes) - 2) + ["ident"], seed=0)


def shapes():
    table([(perceptron(sizes), batch) for sizes, batch in SHAPES], PEERS)


def silu():
    table([(perceptron(sizes, "silu"), batch) for sizes, batch in SHAPES], {"JAX": peers.with_jax})


def odd_shapes():
    table([(perceptron(sizes, "tanh"), batch) for sizes, batch in ODD_SHAPES], {"JAX": peers.with_jax})


def peak():
    """The share of the core's multiply-add peak. Whole calls and the loop that finds the peak take turns."""
    common.header("layers, batch", "sengi, GFLOP/s", "peak", "share")
    loop, operations = hardware.multiply_adds()
    ungated = mock.patch("sengi.kernels.plans.backward.is_worth_gating", mock.Mock(return_value=False))
    for sizes, batch in SHAPES[-2:]:
        train = ungated(
            peers.with_sengi(job_for(perceptron(sizes), batch)[0])
        )  # so that every product is done
        weights = [a * b for a, b in itertools.pairwise(sizes)]
        work = 2 * (3 * sum(weights) - weights[0]) * ROWS * EPOCHS  # no error is carried back to the inputs
        times = common.race({"sengi": train, "peak": loop}, 15)
        speed, limit = work / times["sengi"], operations / times["peak"]
        common.row(name_of(sizes, batch), f"{speed / 1e9:.0f}", f"{limit / 1e9:.0f}", f"{speed / limit:.0%}")


def full_batch():
    """The case that SimpleChains.jl publishes."""
    sizes, rows, epochs = [4, 32, 16, 4], 10_000, 1000
    job, X, Y = job_for(perceptron(sizes, "tanh"), rows, epochs, rows)
    trains = {"sengi": peers.with_sengi(job), "JAX": peers.with_jax_on_full_batches(job)}
    times = common.race(trains, ROUNDS)
    cells = (f"{times[n] * 1e6 / epochs:,.0f} ({rmse(train()(X), Y):.2f})" for n, train in trains.items())
    common.header("layers, batch", *trains, "against JAX")
    common.row(name_of(sizes, rows), *cells, f"{times['JAX'] / times['sengi']:.1f}×")


def delay_network():
    return sg.TDMLP([4, 10, 10, 1], [1, 12, 1], ["relu", "relu", "ident"], seed=0)


def delays():
    table(
        [(delay_network(), batch) for batch in (32, 128, 512)],
        {name: PEERS[name] for name in ("JAX", "PyTorch")},
    )


def formulas():
    written = {
        "relu": lambda x: np.where(x > 0, x, 0),
        "logis": lambda x: 1 / (1 + np.exp(-x)),
        "tanh": lambda x: np.tanh(x),
        "softplus": lambda x: np.log(1 + np.exp(x)),
        "silu": lambda x: x / (1 + np.exp(-x)),
        "elu": lambda x: np.where(x > 0, x, np.exp(x) - 1),
    }
    common.header("8-32-32-1, 32", "a user's formula over the built-in, in time")
    for name, formula in written.items():
        jobs = {kind: job_for(perceptron([8, 32, 32, 1], kind), 32, 50)[0] for kind in (name, formula)}
        times = common.race({kind: peers.with_sengi(job) for kind, job in jobs.items()}, 11)
        common.row(name, f"{times[formula] / times[name]:.2f}")


@mock.patch("sengi.training.trainers.spares._MOST_NUMBERS", 0)  # so that every fit is planned
def special_cases():
    """What each one gains: the time without it over the time with it."""

    def training(sizes, batch):
        return peers.with_sengi(job_for(perceptron(sizes), batch, 10)[0])

    network, X = perceptron([8, 32, 32, 1]), np.random.default_rng(0).normal(size=(100_000, 8))
    unfused = mock.patch("sengi.kernels.plans.forward._as_finish", mock.Mock(return_value=None))
    ungated = mock.patch("sengi.kernels.plans.backward.is_worth_gating", mock.Mock(return_value=False))
    with_slopes = mock.patch("sengi.kernels.plans.forward._FROM_OUTPUTS", {})
    checked = mock.patch.dict(vars(network.topology), lone_samples=())
    cases = {
        "ReLU inside the product: `predict`, 8-32-32-1": (unfused, lambda: network.copy().predict(X)),
        "outputs for slopes: 8-32-32-1, 32": (with_slopes, training([8, 32, 32, 1], 32)),
        "looked-up sums: 16-64-64-1, 64": (ungated, training([16, 64, 64, 1], 64)),
        "looked-up sums: 64-256-256-1, 256": (ungated, training([64, 256, 256, 1], 256)),
        "one row through `predict`": (checked, lambda: [network.predict(row) for row in X[:5000]]),
    }
    common.header("special case", "gain")
    for name, (switched_off, run) in cases.items():
        times = common.race({"with": run, "without": switched_off(run)}, 21)
        common.row(name, f"{times['without'] / times['with']:.2f}×")


def start_up():
    """A new process that fits 8-32-32-1 for one epoch, and later calls on a few rows within a process."""
    fits = {
        "sengi": "import sengi as sg\nsg.fit(sg.MLP([8, 32, 32, 1], ['relu', 'relu', 'ident']), X, y, epochs=1)",
        "scikit-learn": "import sklearn.neural_network as nn\n"
        "nn.MLPRegressor(hidden_layer_sizes=(32, 32)).partial_fit(X, y)",
    }
    data = "import numpy as np\nX = np.random.rand(1000, 8)\ny = X[:, 0]\n"
    common.header("start-up", "seconds")
    first, later = common.cold_and_warm({name: data + fit for name, fit in fits.items()})
    common.row("the very first process, compiling", f"{first:.1f}")
    for name, seconds in later.items():
        common.row(f"a later process, {name}", f"{seconds:.2f}")
    job = job_for(perceptron([8, 32, 32, 1]), 32, 1)[0]

    def brief_fit(rows):
        fit = partial(sg.fit, job.network.copy(), job.X[:rows], job.Y[:rows], epochs=1)
        return common.timed(fit)[0]

    for name, sizes in {"a new shape": range(64, 265), "a shape seen before": [64] * 201}.items():
        common.row(f"a `fit` of {name}", f"{statistics.median(map(brief_fit, sizes)):.5f}")


if __name__ == "__main__":
    common.run(shapes, silu, odd_shapes, peak, full_batch, delays, formulas, special_cases, start_up)
