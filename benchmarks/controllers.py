"""Controllers judged on the true plant, beside the best fixed PI controller, and the speed of `Track`."""

import time

from common import header, race, row, run  # isort: skip

import loops
import numpy as np

import sengi as sg

HOLDS, EPISODES = 8, 16
LOAD = 0.05  # of an input's range


def errors(process, controller, runs, seed):
    """For each of some runs, the mean absolute error as a share of the setpoints' span. Also their inputs.

    Each `EPISODES` of them in a row meet the same setpoints and loads. A load changes half way through a hold, and
    the first hold is not scored.
    """
    random, steps = np.random.default_rng(seed), (HOLDS + 1) * process.hold
    (low, high), ranges = (
        np.array(process.setpoints, float).T[:, :, None],
        np.ptp(process.limits, axis=1)[:, None],
    )
    setpoints = random.uniform(low, high, (HOLDS + 1, len(low), EPISODES))
    loads = LOAD * ranges * random.uniform(-1, 1, (HOLDS + 2, len(ranges), EPISODES))
    setpoints, loads = (np.tile(v.repeat(process.hold, 0), runs // EPISODES) for v in (setpoints, loads))
    loads = loads[process.hold // 2 :]
    _, y = loops.run(process, lambda t, y: controller(setpoints[t], y), steps, runs, random, loads)
    return (abs(y - setpoints) / (high - low))[process.hold :].mean(axis=(0, 1))


def pi_controllers(process, start, numbers):
    """With anti-windup. Each row of `numbers` moves the gains from `start`, (2, inputs, outputs)."""
    size, (low, high) = len(process.limits), np.array(process.limits, float).T[:, :, None]
    numbers, eye, spans = (
        numbers.repeat(EPISODES, axis=0),
        np.eye(size, dtype=bool),
        np.ptp(process.setpoints, axis=1),
    )
    changes = numbers[:, 1:].reshape(-1, 2, size, size)
    factors = np.exp(changes.diagonal(axis1=2, axis2=3))[:, :, None] * np.where(
        eye, 1, changes * spans[:, None] / spans
    )
    proportional, integral = (start @ factors).transpose(1, 2, 3, 0)
    unwinding, total = 1 / (1 + np.exp(-numbers[:, 0])), np.tile((low + high) / 2, len(numbers))

    def act(setpoints, y):
        total[:] += (integral * (setpoints - y)).sum(axis=1)
        wanted = total + (proportional * (setpoints - y)).sum(axis=1)
        total[:] += unwinding * (wanted.clip(low, high) - wanted)
        return wanted.clip(low, high)

    return act


@np.errstate(all="ignore")
def best_pi(process, report):
    """Its error, when it is tuned on the true plant and on the very episodes that judge it.

    One search starts from the best of a grid of single loops, and another from the gains in a controller's `report`.
    """

    def tried(start, numbers):
        found = errors(process, pi_controllers(process, start, numbers), len(numbers) * EPISODES, 0)
        return np.nan_to_num(found.reshape(-1, EPISODES).mean(axis=1), nan=np.inf)

    def searched(start, centre):
        search = sg.CMAES(0.6).start(centre, 24)
        for _ in range(15 * len(process.limits)):
            search.tell(-tried(start, search.ask()))
        return tried(start, search.centre[None])[0]

    eye, logs = np.eye(len(process.limits)), np.linspace(-5, 3, 9)
    single = np.array([eye * np.ptp(process.limits, axis=1) / np.ptp(process.setpoints, axis=1)] * 2)
    grid = np.array([np.r_[0, a * eye.ravel(), (b - 3) * eye.ravel()] for a in logs for b in logs])
    found = np.array([tried(sign * single, grid) for sign in (1, -1)])
    side, place = np.unravel_index(found.argmin(), found.shape)
    designed = np.array([report.proportional, report.integral])
    return min(searched((1 - 2 * side) * single, grid[place]), searched(designed, 0 * grid[0]))


def acting(controller):
    streams = [controller.stream() for _ in range(EPISODES)]

    def act(setpoints, y):
        return np.array([s.step(row) for s, row in zip(streams, np.vstack([setpoints, y]).T, strict=True)]).T

    return act


def error_of(process, controller):
    return errors(process, acting(controller), EPISODES, 0).mean()


def lasting_error(process, controller):
    """With no noise, the largest error in the tenth hold of a constant setpoint, across their range."""
    (low, high), act = np.array(process.setpoints, float).T[:, :, None], acting(controller)
    random = np.random.default_rng(0)
    setpoints = low + (high - low) * random.permuted(np.linspace([0] * len(low), 1, EPISODES).T, axis=1)
    quiet = process._replace(noise=(0,) * len(low))
    _, y = loops.run(quiet, lambda t, y: act(setpoints, y), 10 * process.hold, EPISODES, random)
    return (abs(y - setpoints) / (high - low))[-process.hold :].max()


def closed_loops(makers, poor=False):
    header(
        "plant",
        "model's parameters",
        "saved",
        "design, s",
        "best PI",
        "sengi's PI over it",
        "saved over it",
        "lasting error",
    )
    ratios = []
    for make in makers:
        process = loops.poorly_logged(make()) if poor else make()
        plant = sg.identify(*loops.log(process, 0))
        start = time.process_time()
        try:
            controller = sg.design_controller(plant, process.setpoints, process.limits)
        except sg.InputError as error:
            row(make.__name__, plant.params.size, f"refused: {error}")
            continue
        seconds, best = time.process_time() - start, best_pi(process, controller.report)
        plain = error_of(process, sg.design_controller(plant, process.setpoints, process.limits, law="pi"))
        ratios.append(error_of(process, controller) / best)
        facts = make.__name__, plant.params.size, controller.report.law, f"{seconds:.0f}"
        row(
            *facts,
            f"{best:.4f}",
            f"{plain / best:.2f}",
            f"{ratios[-1]:.2f}",
            f"{lasting_error(process, controller):.2%}",
        )
    print(f"Geometric mean {np.exp(np.mean(np.log(ratios))):.2f}, worst {max(ratios):.2f}")


def developed_on():
    closed_loops(loops.DEVELOPED_ON)


def kept_aside():
    closed_loops(loops.KEPT_ASIDE)


def poor_logs():
    closed_loops(loops.DEVELOPED_ON, poor=True)


def speed():
    """Millions of steps a second, with a player of 33 parameters."""
    process = loops.valve()
    plant = sg.identify(*loops.log(process, 0))
    task = sg.tasks.Track(plant, process.setpoints, process.limits)
    players = sg.Population(sg.MLP([2, 8, 1], ["tanh", "ident"], seed=0), 1024)
    seconds = race({"track": lambda: task.evaluate(players, episodes=16)}, 5)["track"]
    header("model's parameters", "million steps a second")
    row(plant.params.size, f"{1024 * 16 * task.steps / seconds / 1e6:.0f}")


if __name__ == "__main__":
    run(developed_on, kept_aside, poor_logs, speed)
