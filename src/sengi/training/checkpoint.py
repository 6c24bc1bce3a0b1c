"""Checkpoints: a model file that also holds all that a run needs to go on exactly."""

import math
import zlib
from typing import Any

import numpy as np

from sengi import checks
from sengi.model.losses import SQUARED, Loss
from sengi.network.contents import checked, network_to_contents, table
from sengi.network.network import Network
from sengi.storage import container
from sengi.storage.atomic import PathLike
from sengi.training.checkpoint_file import CheckpointFile
from sengi.training.data.preparation import Problem
from sengi.training.history import Epoch
from sengi.training.plan import FitPlan
from sengi.training.run import Best, Milestone, Run
from sengi.training.trainers.schedules import factors


class FitCheckpoint(CheckpointFile):
    """The file at `path`, written after every so many epochs, or else every few seconds."""

    section, call, seconds_between = "run", "fit", 5.0

    def __init__(self, path: PathLike, every: int | None, *, resume: bool) -> None:
        super().__init__(path, resume=resume)
        self._every = None if every is None else checks.whole("checkpoint_every", every)

    def loss_for(self, plan: FitPlan) -> Loss | None:
        """With no loss named, a run that began on squared error goes on with it, whatever suits its targets."""
        if plan.loss or not self.resuming:
            return plan.loss
        with container.reading(self.path) as (document, _):
            return SQUARED if document["run"]["conditions"]["loss"] == repr(SQUARED) else None

    def begin(
        self, network: Network, problem: Problem, plan: FitPlan
    ) -> tuple[Milestone, list[Epoch]] | None:
        """Note the conditions of this run. If resuming, return the stored run, which must share them."""
        network_to_contents(network)  # labels that no file can hold are refused before training, not after
        self._conditions = _conditions(problem, plan)
        if not self.resuming:
            return None
        with container.reading(self.path) as (document, arrays):
            conditions = dict(document["run"]["conditions"])
            stored = _stored_run(document["run"], arrays)
        self._check_conditions(conditions, unquoted=("data", "schedule"))
        return stored

    def write_if_due(self, run: Run) -> None:
        if self._is_late if self._every is None else run.milestone.epoch % self._every == 0:
            self.write(run)

    def write(self, run: Run) -> None:
        epoch, params, earlier_params, state, best = run.milestone
        assert state is not None
        document, arrays = network_to_contents(run.network, best.params if best else params)
        document["run"] = {"conditions": self._conditions, "best": best and [best.epoch, best.loss]}
        history = np.array(run.history[:epoch], np.float64).reshape(epoch, len(Epoch._fields))
        arrays |= {
            "run.params": np.stack([params, earlier_params]),
            "run.state": state,
            "run.history": history,
        }
        self._write(container.Contents(document, arrays))


def _stored_run(run: dict[str, Any], arrays: dict[str, Any]) -> tuple[Milestone, list[Epoch]]:
    validated, rows = run["conditions"]["validation"] > 0, table(arrays["run.history"], len(Epoch._fields))
    history = [
        Epoch(number, loss, held_out if validated else None, None if math.isnan(rate) else rate)
        for number, (_, loss, held_out, rate) in enumerate(rows.tolist(), 1)
    ]
    best = None
    if run["best"] is not None:
        epoch, loss = run["best"]
        if not validated:
            raise ValueError("it has a best epoch, but no validation")
        epoch = checks.whole("The best epoch", epoch, 1, len(history))
        best = Best(epoch, checks.real("The best loss", loss, -math.inf), arrays["network.params"])
    kept = arrays["network.params"]
    params, earlier_params = checked(arrays["run.params"].astype(kept.dtype), (2, kept.size))
    return Milestone(len(history), params, earlier_params, arrays["run.state"], best), history


def _conditions(problem: Problem, plan: FitPlan) -> dict[str, Any]:
    """All that must be the same for a resumed run to equal an unbroken one."""
    data = 0
    for samples in filter(None, (problem.training, problem.validation)):
        for array in (samples.inputs, samples.targets, samples.weights, samples.starts, samples.fed):
            data = data if array is None else zlib.crc32(array.data, data)
    return {
        "trainer": repr(plan.trainer),
        "loss": repr(problem.objective.loss),
        "batch_size": plan.pace.batch_size,
        "free_run": plan.free_run,
        "seed": plan.pace.seed,
        "schedule": plan.pace.schedule and factors(plan.pace.schedule).round(9).tolist(),
        "number of epochs that the schedule spans": plan.pace.schedule and plan.pace.epochs,
        "validation": 0 if problem.validation is None else len(problem.validation.starts),
        "data": data,
    }
