"""How well a law holds its loop: on fresh episodes, and when it is left in peace."""

import numpy as np

from sengi.checks import Array
from sengi.control.controller import Marks
from sengi.control.loop import ClosedLoop, Episodes, Run
from sengi.control.rig import FLAWS, Rig, Upsets
from sengi.network.network import Network

_BLOCK, _MOST_STEPS, _MOST_BLOCKS = 64, 2**20, 8  # episodes; and their steps, over all blocks
_PEACE = 12  # holds
_RINGING, _OFFSET = 0.02, 0.01  # of the setpoints' span
_LARGEST = 1e30  # a mark that a file can hold


def marks_of(rig: Rig, law: Network, has_settled: bool, steps: int, seed: int) -> Marks:
    """Every law meets the same episodes."""
    random, loop, found = np.random.default_rng([seed, 2]), ClosedLoop(rig, law, steps, _BLOCK), []
    for _ in range(np.clip(_MOST_STEPS // (steps * _BLOCK), 1, _MOST_BLOCKS)):
        cost, run = loop.play(law.params, Episodes.drawn(rig, steps, _BLOCK, random)), loop.last_run()
        found.append(
            np.r_[cost, *(abs(part).mean(axis=(1, 2)) for part in (run.errors, np.diff(run.inputs, axis=1)))]
        )
    held, (seen, inputs) = len(rig.duty.held), rig.scaling
    means = np.fmin(np.mean(found, axis=0) * np.r_[1, seen.scale[:held], inputs.scale], _LARGEST).tolist()
    robustness = float(_in_peace(rig, law, flawed=True)[0].mean())
    return Marks(means[0], means[1 : 1 + held], means[1 + held :], has_settled, robustness)


def settles(rig: Rig, law: Network) -> bool:
    return bool(np.all(_in_peace(rig, law, flawed=False)))


def _in_peace(rig: Rig, law: Network, *, flawed: bool) -> tuple[Array, Array]:
    """For constant setpoints across their range: whether the outputs come to rest, and whether they get there.

    One at the very end of the plant's reach may be missed, with an input at its limit.
    """
    steps, held, inputs = _PEACE * rig.hold, len(rig.duty.held), len(rig.rest)
    random = np.random.default_rng(0)
    shares = random.permuted(np.tile(np.linspace(0, 1, _BLOCK), (held, 1)), axis=1)
    setpoints = rig.setpoints[0, :, None] + shares * np.ptp(rig.setpoints, axis=0)[:, None]
    quiet = (list(np.zeros((size, _BLOCK))) for size in (inputs, len(rig.noises)))
    upsets = Upsets(
        list(setpoints),
        next(quiet),
        next(quiet),
        list(flawed * random.uniform(-1, 1, (FLAWS * inputs, _BLOCK))),
    )
    loop = ClosedLoop(rig, law, steps, _BLOCK)
    loop.play(law.params, Episodes.of(rig, random.random(_BLOCK), upsets, np.array(upsets.flat)[:, None]))
    run = Run(*(part[:, -2 * rig.hold :] for part in loop.last_run()))
    is_pinned = (abs(run.inputs[rig.duty.free] - 0.5) >= 0.5).all(axis=1).any(axis=0)
    is_there = (abs(run.errors[:, -1]) < _OFFSET).all(axis=0) | is_pinned
    return (np.ptp(run.errors, axis=1) < _RINGING).all(axis=0), np.asarray(is_there)
