"""Descents that outlive their fit. A small job takes longer to plan than to copy into the last of its form."""

import weakref
from collections.abc import Hashable
from typing import TYPE_CHECKING

from sengi.checks import Array
from sengi.kernels.buffers import allocate, copy_of
from sengi.training.data.job import Job
from sengi.training.trainers.descent import Descent
from sengi.training.trainers.tracing import rules_of

if TYPE_CHECKING:
    from sengi.training.trainers.first_order import Trainer

_MOST_IDLE, _MOST_NUMBERS = 16, 2**18  # of spares, and in each
_SCRATCH = 128  # roughly the numbers in a descent's buffers, for each unit and step
_idle: dict[Hashable, "_Spare"] = {}


def descent_for(owner: object, job: Job, trainer: "Trainer", batch: int, factor: float) -> Descent:
    """As `Descent`, for as long as `owner` lives."""
    topology, samples, data = job.topology, job.samples, _data(job)
    scratch = _SCRATCH * sum(topology.widths) * (1 + topology.warmup)
    if job.team or job.params.size + scratch + sum(array.size for array in data.values()) > _MOST_NUMBERS:
        return Descent(job, trainer, batch, factor)
    form = (
        (topology, job.params.dtype, job.objective.loss, rules_of(trainer), batch, factor),
        *((name, array.shape) for name, array in data.items()),
        batch >= len(samples.starts) and samples.starts.tobytes(),  # a full batch is laid out by its samples
    )
    spare = _idle.pop(form, None) or _Spare(job, trainer, batch, factor)
    spare.take_on(job, trainer)
    weakref.finalize(owner, _put_by, form, spare).atexit = False
    return spare


def _data(job: Job) -> dict[str, Array]:
    names = "inputs", "targets", "weights", "fed", "starts"
    return {name: array for name in names if (array := getattr(job.samples, name)) is not None}


def _put_by(form: Hashable, spare: "_Spare") -> None:
    if len(_idle) >= _MOST_IDLE:
        _idle.clear()
    _idle[form] = spare


class _Spare(Descent):
    """Planned on arrays of its own. The job's parameters are copied in and out around each run."""

    def __init__(self, job: Job, trainer: "Trainer", batch: int, factor: float) -> None:
        self._data = {name: allocate(array.shape, array.dtype) for name, array in _data(job).items()}
        self._data["starts"][:], self._params = job.samples.starts, copy_of(job.params)
        samples = job.samples._replace(**self._data)  # type: ignore[arg-type]
        super().__init__(job._replace(params=self._params, samples=samples), trainer, batch, factor)

    def take_on(self, job: Job, trainer: "Trainer") -> None:
        for name, array in self._data.items():
            array[...] = getattr(job.samples, name)
        self._theirs, self.scorer.columns[...] = job.params, job.objective.columns(job.params.dtype)
        self.restart(trainer)

    def run(self, first_batch: int, rates: Array, updates_done: int) -> None:
        self._params[:] = self._theirs
        try:
            super().run(first_batch, rates, updates_done)
        finally:
            self._theirs[:] = self._params

    def probe(self) -> float:
        self._params[:] = self._theirs
        return super().probe()
