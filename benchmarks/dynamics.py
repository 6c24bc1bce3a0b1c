"""System identification and forecasting on public records and simulated plants. Run it with `--cores 2`."""

import common  # isort: skip

import multiprocessing
import resource
import statistics
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import plants
from scipy import signal

import sengi as sg
from sengi.forecasting.coverage import measure_coverage

WINDOW = 50  # measured outputs that a free run starts from


def table(name):
    return np.loadtxt(common.data_file(name), delimiter=",", skiprows=1)


def rmse(predicted, measured, scale=1):
    return float(np.sqrt(np.mean(((predicted - measured)[WINDOW:] / scale) ** 2)))


def with_sengi(u, y, **options):
    model = sg.identify(u, y, threads=common.OPTIONS.cores, **options)
    return lambda u, y: model.predict(u, measured=y[:WINDOW])


def with_sysidentpy(u, y, lags, degree, terms):
    """A polynomial NARX, whose terms are chosen by forward regression."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    basis = Polynomial(degree=degree)
    model = FROLS(
        xlag=lags,
        ylag=lags,
        n_terms=terms,
        order_selection=False,
        estimator=LeastSquares(),
        basis_function=basis,
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(X=u, y=y)
    start = WINDOW - lags

    @np.errstate(all="ignore")
    def simulate(u, y):
        return np.vstack([y[:start], model.predict(X=u[start:], y=y[start:WINDOW])])

    return simulate


def best_sysidentpy(u, y):
    """The best of a small grid, by free run on the last fifth of the training record; on up to 20,000 steps."""
    u, y = u[:20_000], y[:20_000]
    cut = len(u) * 4 // 5

    def held_out(setting):
        return np.nan_to_num(
            rmse(with_sysidentpy(u[:cut], y[:cut], *setting)(u[cut:], y[cut:]), y[cut:]), nan=np.inf
        )

    return with_sysidentpy(
        u, y, *min([(2, 3, 12), (3, 3, 25), (5, 2, 10), (5, 2, 30), (8, 2, 40)], key=held_out)
    )


def report(title, build, training, tests, unit=1000):
    seconds, simulate = common.timed(lambda: build(training[:, :1], training[:, 1:]))
    errors = [unit * rmse(simulate(test[:, :1], test[:, 1:]), test[:, 1:]) for test in tests]
    common.row(title, " / ".join(f"{error:.3f}" for error in errors), f"{seconds:.0f}")
    return errors[0]


def silverbox():
    data = table("silverbox.csv.gz")
    split = data[40650:105712], [data[105712:127400], data[100:40575], data[100:32100]]
    common.header("Silverbox", "multisine / arrow / arrow within range, mV", "seconds")
    for seed in range(3):
        report(f"sengi, seed {seed}", lambda u, y, seed=seed: with_sengi(u, y, seed=seed), *split)
    report("sysidentpy", best_sysidentpy, *split)


def _wiener_hammerstein(title, build, **options):
    data = table("wiener_hammerstein.csv.gz")
    report(title, lambda u, y: build(u, y, **options), data[5200:105200], [data[105200:184000]])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def wiener_hammerstein():
    common.header("Wiener-Hammerstein", "mV", "seconds")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        peak = fresh.submit(_wiener_hammerstein, "sengi", with_sengi).result()
    _wiener_hammerstein("sengi, `effort=2`", with_sengi, effort=2)
    _wiener_hammerstein("sysidentpy", best_sysidentpy)
    print(f"\nPeak memory of the whole process with defaults: {peak:.0f} MB")


def tanks():
    training, test = np.hsplit(table("cascaded_tanks.csv"), 2)
    common.header("cascaded tanks", "V", "seconds")
    errors = [
        report(
            f"sengi, seed {seed}", lambda u, y, seed=seed: with_sengi(u, y, seed=seed), training, [test], 1
        )
        for seed in range(5)
    ]
    common.row("sengi, median", f"{statistics.median(errors):.3f}", "")
    report("sysidentpy", best_sysidentpy, training, [test], 1)


def arx(u, y, order, delay=0):
    """A linear ARX model by least squares, in plain NumPy, as a function that simulates after `start` steps."""
    first = order + delay

    def lagged(u, y, t):
        inputs, outputs = (
            data[t[:, None] - lags]
            for data, lags in ((u, delay + np.arange(order + 1)), (y, 1 + np.arange(order)))
        )
        return np.hstack([inputs.reshape(len(t), -1), outputs.reshape(len(t), -1), np.ones((len(t), 1))])

    weights = np.linalg.lstsq(lagged(u, y, np.arange(first, len(y))), y[first:], rcond=None)[0]

    @np.errstate(all="ignore")
    def simulate(u, y, start=WINDOW, one_step=False):
        u, y = (np.pad(data, ((first, 0), (0, 0)), "edge") for data in (u, y))
        steps = np.arange(first + start, len(y))
        for t in [steps] if one_step else steps[:, None]:
            y[t] = lagged(u, y, t) @ weights
        return y[first:]

    return simulate


def best_arx(u, y):
    """Order and delay by free run on the last third of the training record (or 3,000 steps), then refitted."""
    cut = max(len(u) * 2 // 3, len(u) - 3000)
    settings = [(n, d) for n in (1, 2, 4, 8, 16, 32) for d in (0, 10, 20, 40) if 8 * n + 4 * d < cut]

    def held_out(setting):
        tail = slice(cut - WINDOW, None)
        return np.nan_to_num(rmse(arx(u[:cut], y[:cut], *setting)(u[tail], y[tail]), y[tail]), nan=np.inf)

    with np.errstate(all="ignore"):
        return arx(u, y, *min(settings, key=held_out))


def _against_arx(kind, seed, steps=None):
    u, y, test_u, test_y = plants.draw(kind, seed, steps)
    seconds, model = common.timed(lambda: sg.identify(u, y, threads=common.OPTIONS.cores if steps else 1))
    errors = [
        rmse(p, test_y, y.std(axis=0))
        for p in (model.predict(test_u, measured=test_y[:WINDOW]), best_arx(u, y)(test_u, test_y))
    ]
    return len(y), errors[0] / errors[1], seconds


def family():
    """Seeds that the search was not developed on. Each plant takes one core."""
    common.header("plant", "steps", "free-run RMSE over that of ARX", "seconds")
    ratios = []
    with ProcessPoolExecutor(common.OPTIONS.cores, multiprocessing.get_context("spawn")) as pool:
        jobs = {
            kind: [pool.submit(_against_arx, kind, seed) for seed in (100, 101)] for kind in plants.FAMILY
        }
        for kind, futures in jobs.items():
            steps, found, seconds = zip(*(future.result() for future in futures), strict=True)
            ratios += found
            common.row(
                kind.__name__.replace("_", " "),
                f"{steps[0]:,}",
                ", ".join(f"{r:.2f}" for r in found),
                f"{max(seconds):.0f}",
            )
    common.row("geometric mean; worst", "", f"{statistics.geometric_mean(ratios):.2f}; {max(ratios):.2f}", "")


def million():
    common.header("plant", "steps", "free-run RMSE over that of ARX", "seconds")
    steps, ratio, seconds = _against_arx(plants.sandwich, 100, 1_000_000)
    common.row("sandwich", f"{steps:,}", f"{ratio:.2f}", f"{seconds:.0f}")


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
        fits = {h: lambda past, _, h=h: sg.identify(None, past, horizon=h) for h in (1, 10)}
        common.row(title, *(f"{measure_coverage(fit, y, steps).share:.0%}" for steps, fit in fits.items()))


if __name__ == "__main__":
    common.run(silverbox, wiener_hammerstein, tanks, series, coverage, family, million)
