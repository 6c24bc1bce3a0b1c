"""Whether `identify` can be trusted: on real plants beside its peers, and on generated ones. A fit takes one core."""

import common  # isort: skip

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
import pandas as pd
from plant_peers import WINDOW, best_arx, best_nfoursid, deepsi, rmse
from threadpoolctl import threadpool_limits
from varied_plants import Case, varied

import sengi as sg

SEEDS, UNSEEN = common.OPTIONS.seeds, range(1000, 1040)
HALVED = "ball_and_beam.csv heating_system.csv power_plant.csv tclab.csv winding.csv cstr.csv.gz steam_generator.csv.gz"
SPLIT = "cascaded_tanks emps bouc_wen silverbox wiener_hammerstein"


class Outcome(NamedTuple):
    error: float  # in deviations of the training outputs
    over_reported: float
    covered: float
    width: float  # over the error
    parameters: int
    seconds: float


def _system(file):
    frame = pd.read_csv(common.data_file(f"systems/{file}"))
    return [frame.filter(regex=f"^{side}_").to_numpy(float) for side in "uy"]


def case_of(name):
    """The records, and how many measured outputs start the test."""
    if isinstance(name, int):
        case = varied(name)
    elif name == "cascaded_tanks":
        case = Case([], *np.hsplit(pd.read_csv(common.data_file("cascaded_tanks.csv")).to_numpy(), 4))
    elif name in ("emps", "bouc_wen"):
        test = "emps_test" if name == "emps" else "bouc_wen_test_multisine"
        case = Case([], *_system(f"{name}_train.csv.gz"), *_system(f"{test}.csv.gz"))
    elif name in SPLIT.split():
        first, cut, last = (40650, 105712, 127400) if name == "silverbox" else (5200, 105200, 184000)
        data = pd.read_csv(common.data_file(f"{name}.csv.gz")).to_numpy()
        case = Case([], *np.hsplit(data[first:cut], 2), *np.hsplit(data[cut:last], 2))
    else:
        u, y = _system(name)
        half = len(u) // 2
        case = Case([], u[:half], y[:half], u[half:], y[half:])
    return case, 20 if name == "emps" else min(WINDOW, len(case.y) // 5)


def _with_sengi(name, seed):
    """None if the log is refused."""
    (_, u, y, test_u, test_y), start = case_of(name)
    began, scale = time.process_time(), y.std(axis=0)
    try:
        model = sg.identify(u, y, threads=1, seed=seed)
    except sg.InputError:
        return None
    seconds, (lower, upper) = time.process_time() - began, model.predict_interval(test_u, test_y[:start])
    error = rmse(model.predict(test_u, test_y[:start]), test_y, scale, start)
    reported = np.sqrt(np.mean((model.report.free_run["model"] / scale) ** 2))
    covered = np.mean(((lower <= test_y) & (test_y <= upper))[start:])
    width = np.mean((upper - lower)[start:] / 2 / scale)
    return Outcome(error, error / reported, covered, width / error, model.params.size, seconds)


def _with_peer(name, peer):
    (_, u, y, test_u, test_y), start = case_of(name)
    return rmse(peer(u, y, start)(test_u, test_y, start), test_y, y.std(axis=0), start)


def _linear(name):
    """The better of the training mean and an ARX model."""
    case, start = case_of(name)
    return min(_with_peer(name, best_arx), rmse(case.y.mean(axis=0), case.test_y, case.y.std(axis=0), start))


def _pool():
    return ProcessPoolExecutor(
        common.OPTIONS.cores, multiprocessing.get_context("spawn"), threadpool_limits, (1,)
    )


def _summarise(ratios, outcomes):
    _, over, covered, widths, parameters, seconds = np.array(outcomes).T
    common.header(
        "over linear; worst",
        "above 1.2",
        "error over 3 × reported",
        "bands hold; under half",
        "median half-width; over 4",
        "median parameters",
        "median seconds",
    )
    common.row(
        f"{geometric_mean(ratios):.2f}; {max(ratios):.2f}",
        f"{sum(ratio > 1.2 for ratio in ratios)} of {len(ratios)}",
        sum(over > 3),
        f"{covered.mean():.0%}; {sum(covered < 0.5)}",
        f"{median(widths):.1f}; {sum(widths > 4)}",
        f"{median(parameters):.0f}",
        f"{median(seconds):.0f}",
    )


def real():
    names, ratios, typical = [*HALVED.split(), *SPLIT.split()], [], []
    common.header(
        "plant",
        "RMSE; worst seed",
        "over linear; worst",
        "nfoursid",
        "deepSI",
        "over reported",
        "bands hold",
        "half-width",
        "parameters",
        "seconds",
    )
    with _pool() as pool:
        jobs = [
            (
                [
                    pool.submit(_linear, name),
                    *(pool.submit(_with_peer, name, peer) for peer in (best_nfoursid, deepsi)),
                ],
                [pool.submit(_with_sengi, name, seed) for seed in SEEDS],
            )
            for name in names
        ]
        for name, (rivals, seeds) in zip(names, jobs, strict=True):
            (linear, *peers), outcomes = ([job.result() for job in each] for each in (rivals, seeds))
            typical.append(middle := Outcome(*np.median(outcomes, axis=0)))
            ratios.append(middle.error / linear)
            worst, scale = max(outcomes).error, case_of(name)[0].y.std(axis=0)
            common.row(
                name.split(".")[0].replace("_", " "),
                f"{middle.error * scale[0]:.3g}; {worst * scale[0]:.3g}" if len(scale) == 1 else "",
                f"{ratios[-1]:.2f}; {worst / linear:.2f}",
                *(f"{error / linear:.2f}" if error < 1000 * linear else "blew up" for error in peers),
                f"{middle.over_reported:.1f}",
                f"{middle.covered:.0%}",
                f"{middle.width:.1f}",
                f"{middle.parameters:.0f}",
                f"{middle.seconds:.0f}",
            )
    _summarise(ratios, typical)


def generated():
    with _pool() as pool:
        outcomes, linear = pool.map(_with_sengi, UNSEEN, [0] * len(UNSEEN)), pool.map(_linear, UNSEEN)
        pairs = [
            (outcome.error / error, outcome)
            for outcome, error in zip(outcomes, linear, strict=True)
            if outcome
        ]
    _summarise(*zip(*pairs, strict=True))
    print(f"\n{len(UNSEEN) - len(pairs)} refused")


if __name__ == "__main__":
    common.run(real, generated)
