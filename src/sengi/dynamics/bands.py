"""Prediction intervals for a plant's free run.

The error of a step has three parts, whose squares add: what held-out runs erred by after as many free steps, what
an unknown start leaves, and what inputs or outputs beyond those of training may bring.
"""

from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.dynamics.errors import BLOWN_UP, correlation_time, rms
from sengi.dynamics.records import Records
from sengi.network.contents import checked
from sengi.network.ranges import Ranges, ends
from sengi.network.scaling import Scaling

_BEYOND = 0.4  # deviations of error, for each deviation that a signal lies outside its range
_SLOW = 4  # times the signals' memory: the span of the running mean that shows how long an input is held
_BRIEF = 0.25  # of that memory: an excess that is over sooner has too little time to do its full harm
NOTABLE = 0.25  # deviations outside a range, from which a step counts as unlike training
_FREEDOM = 10  # of Student's t, since errors have heavier tails than normal
_STEEPEST = {False: 0.5, True: 1.5}  # the most that errors grow by, as a power of time: by `accumulates`
_AMPLE = 2  # deviations, past which a stable model's errors do not grow


class Logged(NamedTuple):
    """What a model's log held, in standard units. The ranges are (2, columns), the least and then the greatest."""

    inputs: Array
    outputs: Array
    moves: Array  # the RMS of each input's changes
    steps: int


def in_user_units(ranges: Ranges, scaling: Scaling) -> Ranges:
    return Ranges(*(scale.undone(side) for scale, side in zip(scaling, ranges, strict=True)))


class Bands(NamedTuple):
    """All in standard units."""

    horizons: Array  # steps since the last measured output, rising from 1
    sizes: Array  # the RMSE at each: (horizons, outputs)
    accumulates: bool  # whether the model integrates or is unstable, so that no error dies away
    memory: float  # steps
    paces: Array  # the least and the greatest of each of `_paces` in training
    moves: Array  # the RMS of each input's changes in training
    steps: int  # of training

    @classmethod
    def of(cls, records: Records, horizons: Array, sizes: Array, *, accumulates: bool) -> "Bands":
        memory = max(correlation_time(np.concatenate(side)) for side in (records.u, records.y)) / 2 + 1
        paces = np.concatenate([_paces(u, memory) for u in records.u])
        sizes = np.nan_to_num(sizes).clip(1e-15, BLOWN_UP)
        # Few runs lie behind each size, so none may dip. But what a start errs by passes, if errors do not accumulate.
        lasting = BLOWN_UP if accumulates else sizes[len(sizes) * 2 // 3 :].max(axis=0)
        sizes = np.fmax(sizes, np.fmin(np.maximum.accumulate(sizes), lasting))
        moves = rms(paces[:, : records.inputs], 0)
        return cls(horizons, sizes, accumulates, memory, ends([paces]), moves, records.steps)

    def half_widths(self, excess: Array, is_measured: Array, warmup: int, level: float) -> Array:
        """(steps, outputs), for a run in which the outputs of some rows were measured and fed back."""
        from scipy.special import stdtrit

        steps = np.arange(len(excess))
        ages = steps + 1 - np.maximum.accumulate(np.where(np.r_[False, is_measured[:-1]], steps, 0))
        settled = np.cumsum(np.r_[False, is_measured[:-1]]) >= max(1, warmup // 2)
        start = ~settled * (1 if self.accumulates else np.exp(-steps / self.memory))
        return stdtrit(_FREEDOM, (1 + level) / 2) * np.sqrt(
            self.after(ages) ** 2 + (start**2 + self.beyond(excess) ** 2)[:, None]
        )

    def beyond(self, excess: Array) -> Array:
        """For each step, the error that leaving the region of training may bring."""
        return _BEYOND * _fading(_lagging(excess.max(axis=1), _BRIEF * self.memory), self.memory)

    def excess(self, logged: Logged, u: Array, predicted: Array) -> Array:
        """How far each step lies outside training, in deviations: by its inputs, their pace and its outputs."""
        outputs = _outside(predicted, logged.outputs) * (not self.accumulates)
        return np.column_stack(
            [_outside(u, logged.inputs), _outside(_paces(u, self.memory), self.paces), outputs]
        )

    def after(self, ages: Array) -> Array:
        """Past the last horizon that was measured, sizes go on growing by the same power of time."""
        known, earlier = self.horizons[-1], max(len(self.horizons) - 3, 0)
        power = np.log(self.sizes[-1] / self.sizes[earlier]) / np.log(max(known / self.horizons[earlier], 2))
        growth = np.maximum(ages / known, 1)[:, None] ** power.clip(
            self.accumulates / 2, _STEEPEST[self.accumulates]
        )
        sizes = np.column_stack([np.interp(ages, self.horizons, column) for column in self.sizes.T])
        return sizes * growth if self.accumulates else np.minimum(sizes * growth, np.maximum(sizes, _AMPLE))

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in self._asdict().items()}

    @classmethod
    def from_json(cls, data: dict[str, Any], inputs: int, outputs: int) -> "Bands":
        horizons = checked(np.array(data["horizons"], float), (max(len(data["horizons"]), 1),))
        sizes = checked(np.array(data["sizes"], float), (len(horizons), outputs))
        if (
            (np.diff(horizons, prepend=0) <= 0).any()
            or horizons[0] < 1
            or not ((sizes > 1e-16) & (sizes <= BLOWN_UP)).all()
        ):
            raise ValueError("its intervals' horizons should rise, and their sizes be positive")
        return cls(
            horizons,
            sizes,
            checks.flag("accumulates", data["accumulates"]),
            checks.real("memory", data["memory"], 1),
            checked(np.array(data["paces"], float), (2, 2 * inputs)).clip(-BLOWN_UP, BLOWN_UP),
            checked(np.array(data["moves"], float), (inputs,)).clip(0, BLOWN_UP),
            checks.whole("steps", data["steps"], 1, 2**40),
        )


def _paces(u: Array, memory: float) -> Array:
    """For each step: the sizes of the inputs' changes, and their running means."""
    return np.hstack([abs(np.diff(u, axis=0, prepend=u[:1])), _lagging(u, _SLOW * memory)])


def _outside(rows: Array, bounds: Array) -> Array:
    rows = np.nan_to_num(rows).clip(-BLOWN_UP, BLOWN_UP)
    return np.maximum(bounds[0] - rows, rows - bounds[1]).max(axis=1, initial=0)


def _lagging(values: Array, memory: float) -> Array:
    from scipy.signal import lfilter

    keep = np.exp(-1 / memory)
    return lfilter([1 - keep], [1, -keep], values, axis=0)


def _fading(values: Array, memory: float) -> Array:
    """At each step, the greatest of the values so far, each of which has faded since."""
    ages = np.arange(len(values)) / memory
    return np.exp(np.maximum.accumulate(np.log(values + 1e-300) + ages) - ages)
