"""`update` with 100 rows: the error on new steps before and after it, and what the new model says of itself."""

from common import header, row, run  # isort: skip

import loops
import numpy as np

import sengi as sg

ROWS, TRIES = 100, 5


def changed(process, kind):
    step, sense = process.step, process.sense
    low, high = np.array(process.limits, float).T[:, :, None]
    zero = np.where(
        low > (high - low) / 2, (low + high) / 2, 0
    )  # a third more of a large flow is another plant
    return {
        "unchanged": process,
        "actuator's gain": process._replace(step=lambda x, u: step(x, zero + 0.7 * (u - zero))),
        "sensor's gain": process._replace(sense=lambda x: 1.3 * sense(x)),
        "pace": process._replace(step=lambda x, u: x + 0.7 * (step(x, u) - x)),
        "shape": process._replace(step=lambda x, u: step(x, u + 0.4 * (u - low) * (high - u) / (high - low))),
    }[kind]


def error(model, u, y):
    return np.sqrt(np.mean(((model.predict(u, y[:50]) - y) / y.std(axis=0))[50:] ** 2))


def tried(plant, process, kind):
    """For each try: the error before and after, the error over the reported one, and what the 90% bounds hold."""
    process, found = changed(process, kind), []
    test, (u, y) = loops.log(process, 100), loops.log(process, 101)
    for start in range(ROWS, ROWS + 2 * ROWS * TRIES, 2 * ROWS):
        newer = plant.update(u[start : start + ROWS], y[start : start + ROWS])
        lower, upper = newer.predict_interval(test[0], test[1][:50])
        reported = np.sqrt(np.mean((newer.report.free_run["model"] / test[1].std(axis=0)) ** 2))
        after, held = error(newer, *test), np.mean((lower < test[1]) & (test[1] < upper))
        found.append((error(plant, *test), after, after / reported, held))
    return np.array(found)


def summary(plants):
    header(
        "change",
        "error after over before: median",
        "worst",
        "loss recovered: median",
        "worst",
        "over reported",
        "bounds hold",
    )
    usual = np.repeat([error(plant, *loops.log(process, 100)) for plant, process in plants], TRIES)
    for kind in ("unchanged", "actuator's gain", "sensor's gain", "pace", "shape"):
        before, after, flattery, held = np.concatenate([tried(*pair, kind) for pair in plants]).T
        ratios, recovered = after / before, ((before - after) / (before - usual + 1e-300))[before > 2 * usual]
        gains = [f"{np.median(recovered):.0%}", f"{recovered.min():.0%}"] if len(recovered) else ["", ""]
        row(
            kind,
            f"{np.median(ratios):.2f}",
            f"{ratios.max():.2f}",
            *gains,
            f"{np.median(flattery):.1f}",
            f"{held.mean():.0%}",
        )


def developed_on():
    summary(
        [(sg.identify(*loops.log(make(), 0)), make()) for make in loops.DEVELOPED_ON if not make().integrates]
    )


def kept_aside():
    summary(
        [
            (sg.identify(*loops.log(make()._replace(steps=2000), 0)), make()._replace(steps=2000))
            for make in loops.KEPT_ASIDE
        ]
    )


if __name__ == "__main__":
    run(developed_on, kept_aside)
