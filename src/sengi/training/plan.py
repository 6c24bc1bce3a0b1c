"""The options that decide the course of a run, checked against each other and the network."""

from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.model.activations import softmax
from sengi.model.losses import SQUARED, Loss, as_loss
from sengi.model.topology import Topology
from sengi.training.data.examples import MAX_ROWS
from sengi.training.data.targets import gives_probabilities
from sengi.training.trainers.first_order import (
    Adagrad,
    Adam,
    Nesterov,
    RMSProp,
    RProp,
    Trainer,
    check_settings,
)
from sengi.training.trainers.lbfgs import LBFGS
from sengi.training.trainers.marquardt import LevenbergMarquardt
from sengi.training.trainers.optimiser import Pace
from sengi.training.trainers.schedules import as_schedule

TRAINERS: dict[str, Trainer] = {
    kind.__name__.lower(): kind()
    for kind in (Nesterov, RMSProp, Adam, Adagrad, RProp, LBFGS, LevenbergMarquardt)
}


class FitPlan(NamedTuple):
    trainer: Trainer
    loss: Loss | None  # None if the targets are to decide
    free_run: int | None  # the steps in a run
    pace: Pace


def make_plan(
    topology: Topology,
    trainer: Any,
    loss: Any,
    epochs: Any,
    batch_size: Any,
    schedule: Any,
    free_run: Any,
    seed: Any,
) -> FitPlan:
    trainer = as_trainer(trainer)
    batch_size = None if batch_size is None else checks.whole("batch_size", batch_size)
    is_switch = isinstance(free_run, bool | np.bool_)
    plan = FitPlan(
        trainer,
        None if loss is None else as_loss(loss, topology.layers[-1]),
        (MAX_ROWS if free_run else None) if is_switch else checks.whole("free_run", free_run, 1, MAX_ROWS),
        Pace(
            checks.whole("epochs", epochs, 1, 10**12),
            None if trainer.full_batch else batch_size,
            as_schedule(schedule),
            checks.whole("seed", seed, 0),
        ),
    )
    _check_agreement(plan, topology)
    return plan if plan.loss or _allows_cross_entropy(plan, topology) else plan._replace(loss=SQUARED)


def _feeds_on_its_outputs(plan: FitPlan, topology: Topology) -> bool:
    """Whether training needs the last layer's outputs, where cross-entropy would stop at its sums."""
    return topology.reads_its_outputs and bool(plan.free_run or topology.states)


def _allows_cross_entropy(plan: FitPlan, topology: Topology) -> bool:
    output = topology.layers[-1]
    is_bayesian = isinstance(plan.trainer, LevenbergMarquardt) and plan.trainer.bayesian
    is_constant = output.activation == softmax and output.units == 1
    return gives_probabilities(output) and not (
        _feeds_on_its_outputs(plan, topology) or is_bayesian or is_constant or output.is_random
    )


def as_trainer(value: Any) -> Trainer:
    """A trainer, or the one of that class or name with its default settings."""
    if isinstance(value, type) and issubclass(value, Trainer):
        value = value()
    if not isinstance(value, Trainer):
        return checks.named("trainer", value.lower() if isinstance(value, str) else value, TRAINERS)
    check_settings(value)
    return value


def _check_agreement(plan: FitPlan, topology: Topology) -> None:
    name, second_order = type(plan.trainer).__name__, plan.trainer.second_order
    if second_order and plan.pace.schedule:
        raise InputError(f"{name} has no learning rate, so it takes no schedule.")
    if plan.free_run and not topology.is_recurrent:
        raise InputError("free_run is for networks that feed their outputs back, such as a NARX.")
    if _feeds_on_its_outputs(plan, topology) and plan.loss and plan.loss.from_logits:
        run = "A free run" if plan.free_run else "A hidden state that reads the network's outputs"
        raise InputError(f"{run} takes the loss 'mse', 'mae' or 'huber', not {plan.loss.name!r}.")
    if (second_order or plan.free_run) and any(layer.is_random for layer in topology.layers):
        raise InputError(
            f"{name if second_order else 'A free run'} needs the same loss at each look, so it cannot train with "
            "dropout or noisy units. Build the network without them, and use weight decay instead."
        )
