"""The options that decide the course of a run, checked against each other and the network."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.model.activations import softmax
from sengi.model.losses import SQUARED, Loss, as_loss
from sengi.model.topology import Layer, Topology
from sengi.training.examples import MAX_ROWS
from sengi.training.lbfgs import LBFGS
from sengi.training.marquardt import LevenbergMarquardt
from sengi.training.schedules import Schedule, as_schedule
from sengi.training.targets import gives_probabilities
from sengi.training.trainers import Adagrad, Adam, Nesterov, RMSProp, RProp, Trainer, check_settings

AnyTrainer: TypeAlias = Trainer | LBFGS | LevenbergMarquardt

TRAINERS: dict[str, AnyTrainer] = {
    kind.__name__.lower(): kind()
    for kind in (Nesterov, RMSProp, Adam, Adagrad, RProp, LBFGS, LevenbergMarquardt)
}


class Plan(NamedTuple):
    trainer: AnyTrainer
    loss: Loss | None  # None if the targets are to decide
    epochs: int
    batch_size: int | None
    schedule: Schedule | None
    free_run: int | None  # the steps in a run
    seed: int


def make_plan(
    topology: Topology,
    trainer: Any,
    loss: Any,
    epochs: Any,
    batch_size: Any,
    schedule: Any,
    free_run: Any,
    seed: Any,
) -> Plan:
    trainer = as_trainer(trainer)
    batch_size = None if batch_size is None else checks.whole("batch_size", batch_size)
    is_switch = isinstance(free_run, bool | np.bool_)
    plan = Plan(
        trainer,
        None if loss is None else as_loss(loss, topology.layers[-1]),
        checks.whole("epochs", epochs, 1, 10**12),
        batch_size if isinstance(trainer, Trainer) and not trainer.full_batch else None,
        as_schedule(schedule),
        (MAX_ROWS if free_run else None) if is_switch else checks.whole("free_run", free_run, 1, MAX_ROWS),
        checks.whole("seed", seed, 0),
    )
    _check_agreement(plan, topology)
    return (
        plan if plan.loss or _allows_cross_entropy(plan, topology.layers[-1]) else plan._replace(loss=SQUARED)
    )


def _allows_cross_entropy(plan: Plan, output: Layer) -> bool:
    is_bayesian = isinstance(plan.trainer, LevenbergMarquardt) and plan.trainer.bayesian
    is_constant = output.activation == softmax and output.units == 1
    return gives_probabilities(output) and not (
        plan.free_run or is_bayesian or is_constant or output.is_random
    )


def as_trainer(value: Any) -> AnyTrainer:
    """A trainer, or the one of that class or name with its default settings."""
    if isinstance(value, type) and issubclass(value, Trainer | LBFGS | LevenbergMarquardt):
        value = value()
    if isinstance(value, Trainer):
        check_settings(value)
    elif not isinstance(value, LBFGS | LevenbergMarquardt):
        return checks.named("trainer", value.lower() if isinstance(value, str) else value, TRAINERS)
    return value


def _check_agreement(plan: Plan, topology: Topology) -> None:
    name, second_order = type(plan.trainer).__name__, not isinstance(plan.trainer, Trainer)
    if second_order and plan.schedule:
        raise InputError(f"{name} has no learning rate, so it takes no schedule.")
    if plan.free_run and not topology.has_feedback:
        raise InputError("free_run is for networks that feed their outputs back, such as a NARX.")
    if plan.free_run and plan.loss and plan.loss.from_logits:
        raise InputError(f"A free run takes the loss 'mse', 'mae' or 'huber', not {plan.loss.name!r}.")
    if (second_order or plan.free_run) and any(layer.is_random for layer in topology.layers):
        raise InputError(
            f"{name if second_order else 'A free run'} needs the same loss at each look, so it cannot train with "
            "dropout or noisy units. Build the network without them, and use weight decay instead."
        )
