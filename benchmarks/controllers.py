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


def pi_controllers(process, numbers):
    """A loop from each output to its input, with cross terms and back-calculation. Rows are candidates."""
    size, (low, high) = len(process.limits), np.array(process.limits, float).T[:, :, None]
    numbers = numbers.repeat(EPISODES, axis=0).T
    matrices, eye = numbers[2:].reshape(2, size, size, -1), np.eye(size)[:, :, None]
    diagonals = np.exp((matrices * eye).sum(axis=1, keepdims=True))
    units = np.sign(numbers[0]) * (high - low)[:, None] / np.ptp(process.setpoints, axis=1)[:, None]
    proportional, integral = diagonals * np.where(eye, 1, matrices) * units
    unwinding, total = 1 / (1 + np.exp(-numbers[1])), np.tile((low + high) / 2, numbers.shape[1])

    def act(setpoints, y):
        total[:] += (integral * (setpoints - y)).sum(axis=1)
        wanted = total + (proportional * (setpoints - y)).sum(axis=1)
        total[:] += unwinding * (wanted.clip(low, high) - wanted)
        return wanted.clip(low, high)

    return act


def best_pi(process):
    """Its error, when it is tuned on the true plant and on the very episodes that judge it."""

    def tried(numbers):
        found = errors(process, pi_controllers(process, numbers), len(numbers) * EPISODES, 0)
        return np.nan_to_num(found.reshape(-1, EPISODES).mean(axis=1), nan=np.inf)

    eye, logs = np.eye(len(process.limits)).ravel(), np.linspace(-5, 3, 9)
    grid = np.array(
        [np.r_[sign * 100, 0, a * eye, (b - 3) * eye] for sign in (1, -1) for a in logs for b in logs]
    )
    search = sg.CMAES(0.6).start(grid[tried(grid).argmin()], 24)
    for _ in range(15 * len(process.limits)):
        search.tell(-tried(search.ask()))
    return tried(search.centre[None])[0]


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
        controller = sg.design_controller(plant, process.setpoints, process.limits)
        seconds, best = time.process_time() - start, best_pi(process)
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
