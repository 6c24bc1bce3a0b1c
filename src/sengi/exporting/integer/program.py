"""Running a plan: on real numbers, to see how large each cell gets, and then on whole ones, as C will."""

from collections.abc import Iterator

import numpy as np

from sengi.checks import Array
from sengi.exporting.checks.probing import Probe
from sengi.exporting.integer.cells import HEADROOM, HEADROOM_IN_TIME, Cells, Moment
from sengi.exporting.integer.layers import Dense
from sengi.exporting.integer.plan import Plan
from sengi.exporting.integer.words import LARGEST, MISSING, Word
from sengi.network.scaling import Scale, Scaling

_BLOCK = 2**21  # cells that are held at once


def coded(values: Array, coding: Scale) -> Array:
    """The whole numbers that stand for these arguments."""
    whole = coding.applied(values).round().clip(-LARGEST, LARGEST)
    return np.where(np.isnan(values), MISSING, whole).astype(np.int64)


def coded_probe(probe: Probe, coding: Scaling) -> Probe:
    return Probe(*map(coded, probe, coding))


class Program:
    """A plan that was calibrated on those steps of a probe that `count`. Later steps of a run never count alone."""

    def __init__(self, plan: Plan, probe: Probe, counts: Array) -> None:
        self.plan, size = plan, len(plan.series)
        (self._peaks, sums, squares), rows = np.zeros((3, size)), 0
        centred = Probe(*(part - scale.offset for part, scale in zip(probe, plan.coding, strict=True)))
        with np.errstate(all="ignore"):
            for v in self._cells_through(centred, counts):
                self._peaks = np.fmax(self._peaks, np.fmax.reduce(abs(v), initial=0))
                sums, squares, rows = sums + v.sum(axis=0), squares + (v * v).sum(axis=0), rows + len(v)
            self._means = np.nan_to_num(sums / rows, posinf=0, neginf=0)
            self._loads = np.nan_to_num(np.sqrt(squares / rows - self._means**2) / self._peaks, posinf=1)

    def fix(self, word: Word) -> None:
        """Give each cell its step, and round every constant."""
        plan, series = self.plan, np.array(self.plan.series)
        owners = np.array([plan.twins.get(cell, cell) for cell in plan.series])
        peaks, loads = np.full((2, len(series)), 1e-9)
        np.maximum.at(peaks, owners, np.minimum(self._peaks, 1e30))
        peaks *= HEADROOM_IN_TIME if self._is_stepwise else HEADROOM
        layers = [each for each in plan.operations if isinstance(each, Dense)]
        for layer in layers:
            np.maximum.at(loads, owners[layer.sources], self._loads[layer.sources].sum(axis=0).max())
        tops = word.top_for(loads)
        for layer in layers:
            tops[layer.out] = tops[owners[layer.out]].min()
        cells = Cells(peaks / tops, tops, self._means, peaks, series, word)
        cells.steps[list(plan.given)], tops[list(plan.given)] = list(plan.given.values()), LARGEST + 1
        for operation in plan.operations:
            operation.size(cells)
        cells = cells._replace(steps=cells.steps[owners], tops=tops[owners])
        for operation in plan.operations:
            operation.fix(cells)
        self.word = word

    @property
    def floors(self) -> Array:
        """The least whole number that each output may be."""
        zeros = coded(np.zeros(len(self.plan.y)), self.plan.coding.outputs)
        return np.where(self.plan.blueprint.nonnegative, zeros, -LARGEST)

    def outputs(self, probe: Probe) -> Array:
        """The whole numbers that C gives, shaped as `probe.measured`."""
        parts = [v[:, self.plan.y] for v in self._cells_through(coded_probe(probe, self.plan.coding))]
        y = np.stack(parts, axis=1) if self._is_stepwise else np.vstack(parts).reshape(probe.measured.shape)
        return np.maximum(y, self.floors)

    @property
    def _is_stepwise(self) -> bool:
        return bool(self.plan.blueprint.warmup and not self.plan.blueprint.filters)

    def _cells_through(self, probe: Probe, counts: Array | None = None) -> Iterator[Array]:
        """The cells after each step of all the runs, or else after all the steps of a few rows or of one run."""
        (x, measured), size = probe, len(self.plan.series)
        if self._is_stepwise:
            v = np.zeros((len(x), size), x.dtype)
            for step in range(x.shape[1]):
                going = slice(None) if counts is None or counts[:, step].all() else counts[:, step]
                v[going] = own = self._step(
                    v[going], Moment(x[going, step], measured[going, step], step == 0)
                )
                yield own
        elif self.plan.blueprint.filters:
            yield from (
                self._step(np.zeros((len(run), size), x.dtype), Moment(run[None], run, True)) for run in x
            )
        else:
            rows = np.concatenate(x)
            for part in np.array_split(rows, min(len(rows), 1 + len(rows) * size // _BLOCK)):
                yield self._step(np.zeros((len(part), size), x.dtype), Moment(part, part, True))

    def _step(self, v: Array, moment: Moment) -> Array:
        for operation in self.plan.operations if len(v) else ():
            (operation.real if v.dtype.kind == "f" else operation.whole)(v, moment)
        return v
