"""System identification and forecasting on public records and simulated plants. Run it with `--cores 2`."""

import common  # isort: skip

import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import plants
from field_plants import case_of
from plant_peers import WINDOW, arx, best_arx, best_sysidentpy, rmse
from scipy import signal
from varied_plants import Case

import sengi as sg


def table(name):
    return np.loadtxt(common.data_file(name), delimiter=",", skiprows=1)


def with_sengi(u, y, **options):
    model = sg.identify(u, y, threads=common.OPTIONS.cores, **options)
    return lambda u, y: model.predict(u, measured=y[:WINDOW])


def report(title, build, training, tests, unit=1000):
    seconds, simulate = common.timed(lambda: build(training[:, :1], training[:, 1:]))
    errors = [unit * rmse(simulate(test[:, :1], test[:, 1:]), test[:, 1:]) for test in tests]
    common.row(title, " / ".join(f"{error:.3f}" for error in errors), f"{seconds:.0f}")
    return errors[0]


def silverbox():
    data = table("silverbox.csv.gz")
    split = data[40650:105712], [data[105712:127400], data[100:40575], data[100:32100]]
    common.header("Silverbox", "multisine / arrow / arrow within range, mV", "seconds")
    report("sengi", with_sengi, *split)
    report("sysidentpy", best_sysidentpy, *split)


def _against_arx(kind, seed, steps=None):
    u, y, test_u, test_y = plants.draw(kind, seed, steps)
    seconds, model = common.timed(lambda: sg.identify(u, y, threads=common.OPTIONS.cores if steps else 1))
    errors = [
        rmse(p, test_y, y.std(axis=0))
        for p in (
            model.predict(test_u, measured=test_y[:WINDOW]),
            best_arx(u, y, delays=(0, 10, 20, 40))(test_u, test_y),
        )
    ]
    return len(y), errors[0] / errors[1], seconds


def family():
    """Longer logs than `field_plants.py` draws. Each plant takes one core."""
    common.header("plant", "steps", "free-run RMSE over that of ARX", "seconds")
    ratios = []
    with ProcessPoolExecutor(common.OPTIONS.cores, multiprocessing.get_context("spawn")) as pool:
        jobs = {kind: pool.submit(_against_arx, kind, 100) for kind in plants.FAMILY}
        for kind, job in jobs.items():
            steps, ratio, seconds = job.result()
            ratios.append(ratio)
            common.row(kind.__name__.replace("_", " "), f"{steps:,}", f"{ratio:.2f}", f"{seconds:.0f}")
    common.row("geometric mean; worst", "", f"{statistics.geometric_mean(ratios):.2f}; {max(ratios):.2f}", "")


def million():
    common.header("plant", "steps", "free-run RMSE over that of ARX", "seconds")
    steps, ratio, seconds = _against_arx(plants.sandwich, 100, 1_000_000)
    common.row("sandwich", f"{steps:,}", f"{ratio:.2f}", f"{seconds:.0f}")


def _lags(outputs, steps):
    """Each output is a lag of its own behind a saturation of its own, of the same two inputs."""
    random = np.random.default_rng(0)
    u = random.uniform(-1, 1, (2 * steps // 5, 2)).repeat(5, axis=0)
    poles = np.linspace(0.6, 0.9, 10)[:outputs]
    y = np.column_stack(
        [signal.lfilter([0, 1 - p], [1, -p], np.tanh(2 * u @ random.normal(size=2))) for p in poles]
    )
    y += np.random.default_rng(1).normal(0, 0.02, y.shape)
    return Case([], u[:steps], y[:steps], u[steps:], y[steps:])


def _identified(case, **options):
    """The seconds, the error in deviations, and the parameters."""
    seconds, model = common.timed(partial(sg.identify, case.u, case.y, **options))
    predicted = model.predict(case.test_u, case.test_y[:WINDOW])
    return seconds, rmse(predicted, case.test_y, case.y.std(axis=0)), model.params


def cores():
    logs = {
        "steam generator": case_of("steam_generator.csv.gz")[0],
        "ten outputs": _lags(10, 2000),
        "Silverbox": case_of("silverbox")[0],
        "cascaded tanks": case_of("cascaded_tanks")[0],
    }
    _identified(_lags(3, 1000), effort=0.01)  # to compile
    common.header("log", "steps × outputs", "one core, s", "two", "ratio", "results")
    for name, case in logs.items():
        (one, _, first), (two, _, second) = (_identified(case, threads=threads) for threads in (1, 2))
        size, same = "{:,} × {}".format(*case.y.shape), np.array_equal(first, second)
        common.row(
            name, size, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×", "equal" if same else "DIFFERENT"
        )


def outputs():
    _identified(_lags(3, 1000), effort=0.01)
    common.header("steps", "effort", "one output, s (RMSE)", "ten outputs", "ratio")
    for steps, effort in ((2000, 0.1), (2000, 1), (10_000, 1)):
        one, ten = (_identified(_lags(count, steps), effort=effort, threads=1) for count in (1, 10))
        cells = (f"{seconds:.1f} ({error:.3f})" for seconds, error, _ in (one, ten))
        common.row(f"{steps:,}", effort, *cells, f"{ten[0] / one[0]:.1f}×")


def series():
    """The linear rival is the best of orders 1 to 30 on the test steps themselves, which flatters it."""
    spots, laser = table("sunspots_yearly.csv")[:256, 1:], table("santa_fe_laser.csv")[:1100, None]
    cases = {
        "sunspots 1921 to 1955, one step, MSE": (spots, 221, True, 1),
        "laser, 100 steps ahead, NMSE": (laser, 1000, False, laser[1000:].var()),
    }
    common.header("series", "sengi, seeds 0 to 4", "median", "best autoregression")
    for title, (y, cut, one_step, unit) in cases.items():
        models = [sg.identify(None, y[:cut], seed=seed) for seed in range(5)]
        ours = [model.predict(y[:, :0], measured=y if one_step else y[:cut]) for model in models]
        linear = [arx(y[:cut, :0], y[:cut], order)(y[:, :0], y, cut, one_step) for order in range(1, 31)]
        ours, linear = ([np.mean((p - y)[cut:] ** 2) / unit for p in found] for found in (ours, linear))
        common.row(title, ", ".join(f"{e:.3g}" for e in ours), f"{np.median(ours):.3g}", f"{min(linear):.3g}")


def coverage():
    """Of 90% intervals, on the last fifth of a series, by a model that was identified on the rest."""
    noise = np.random.default_rng(0).normal(size=2000)
    every = {
        "simulated AR(2), 2,000 steps": signal.lfilter([1], [1, -1.3, 0.6], noise),
        "simulated random walk, 2,000 steps": noise.cumsum(),
        "yearly sunspots": table("sunspots_yearly.csv")[:, 1],
        "monthly sunspots": np.loadtxt(
            common.data_file("sunspots_monthly.csv"), delimiter=",", skiprows=1, usecols=1
        ),
        "laser, 2,000 steps": table("santa_fe_laser.csv")[:2000],
    }
    common.header("series", "1 step ahead", "1 to 10 ahead")
    for title, y in every.items():
        common.row(title, *(f"{_held(np.ravel(y), steps):.0%}" for steps in (1, 10)))


def _held(y, steps):
    cut = len(y) * 4 // 5
    model, inside = sg.identify(None, y[:cut], horizon=steps), []
    for origin in range(cut, len(y) - steps + 1):
        lower, upper = (bound[:, 0] for bound in model.forecast_interval(y[:origin], steps))
        inside.append((lower <= y[origin : origin + steps]) & (y[origin : origin + steps] <= upper))
    return np.mean(inside)


if __name__ == "__main__":
    common.run(silverbox, series, coverage, cores, outputs, family, million)
