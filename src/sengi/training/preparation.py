"""From the user's data to samples: holding rows out, and learning the scaling from the rest."""

from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.kernels.scoring import Objective
from sengi.model import activations
from sengi.model.losses import LOG_POISSON, Loss
from sengi.model.topology import FEEDBACK
from sengi.network.network import Network
from sengi.network.scaling import Scale, Scaling, standardise
from sengi.training.examples import Examples, read_examples
from sengi.training.runs import cut_into_runs, has_measured_past
from sengi.training.samples import Samples, pack


class Problem(NamedTuple):
    objective: Objective
    training: Samples
    validation: Samples | None


def prepare(
    network: Network,
    loss: Loss,
    X: Any,
    Y: Any,
    row_weights: Any = None,
    validation: Any = None,
    *,
    scale: bool = False,
    seed: int = 0,
    free_run: int | None = None,
) -> Problem:
    """Check and pack the data. This teaches `network` its scaling, names and classes, so pass a draft."""
    if not np.isfinite(network.params).all():
        raise InputError("The network holds NaN or infinite parameters. Set them, or build a new network.")
    examples = _scorable(network, read_examples(network, loss, X, Y, row_weights), free_run)
    parts = [examples.weights > 0]
    is_data = isinstance(validation, tuple | list) and len(validation) in (2, 3)
    if validation is not None and not is_data:
        parts = _hold_out(examples, _fraction(validation), seed)
    if scale and network.scaling is None and network.is_fresh:
        _learn_scaling(network, loss, examples, parts[0])
    if network.topology.has_feedback and network.rest is None:
        network.rest = standardise(examples.targets, examples.weights * parts[0])[0].offset
    network.is_fresh = False

    samples = _packed(network, examples, parts, free_run)
    if is_data:
        held_X, held_Y, held_weights = (*validation, None)[:3]
        held = _scorable(
            network, read_examples(network, loss, held_X, held_Y, held_weights, "validation "), free_run
        )
        samples += _packed(network, held, [held.weights > 0], free_run)
    scales = network.scaling_or_neutral.outputs.scale
    return Problem(Objective(loss, scales), samples[0], samples[1] if len(samples) > 1 else None)


def _scorable(network: Network, examples: Examples, free_run: int | None) -> Examples:
    """A one-step error needs the measured outputs that are fed back. A free run goes on through their gaps."""
    topology = network.topology
    if free_run or not topology.has_feedback:
        return examples
    weights = examples.weights * has_measured_past(topology, examples, topology.lags(FEEDBACK))
    if not weights.any():
        raise InputError(
            f"No target in {examples.prefix}Y has measured outputs at all its feedback lags, so there is no "
            "one-step error. Fit with free_run=True, which goes on through gaps."
        )
    return examples._replace(weights=weights)


def _packed(network: Network, examples: Examples, parts: list[Array], free_run: int | None) -> list[Samples]:
    return [
        samples._replace(runs=cut_into_runs(network.topology, examples, part, free_run))
        if free_run
        else samples
        for samples, part in zip(pack(network, examples, parts), parts, strict=True)
    ]


def _fraction(validation: Any) -> float:
    try:
        return checks.real("validation", validation, above=0, below=1)
    except InputError:
        raise InputError(
            "validation must be a fraction between 0 and 1, a pair (X, Y) or None, "
            f"but it is {checks.brief(validation)}."
        ) from None


def _hold_out(examples: Examples, fraction: float, seed: int) -> list[Array]:
    """Masks of the training and the validation rows: the latest steps of a series, else rows at random."""
    scored = examples.weights > 0
    total = int(scored.sum())
    if total < 2:
        raise InputError(
            f"Holding rows out needs at least 2 with a target, but there is {count(total, 'row')}. "
            "Use validation=None."
        )
    chosen = np.zeros(total, bool)
    chosen[-min(max(round(fraction * total), 1), total - 1) :] = True
    if not examples.in_time_order:
        np.random.default_rng(seed).shuffle(chosen)
    held = np.zeros_like(scored)
    held[scored] = chosen
    return [scored & ~held, held]


def _learn_scaling(network: Network, loss: Loss, examples: Examples, training: Array) -> None:
    """Standardise the inputs, and the targets too if the output is linear.

    A constant column says nothing of how it acts, so its weights start at zero, where they will stay.
    The first layer is never left all zero, since its units would be alike and no later fit could part them.
    """
    topology, last = network.topology, len(network.topology.layers) - 1
    weights = input_weights = examples.weights * training
    if topology.warmup:  # rows without a target are still inputs to later rows
        input_weights = np.zeros_like(weights)
        input_weights[: len(training) - training[::-1].argmax()] = 1
    inputs, constant = standardise(examples.inputs, input_weights)
    if constant.any() and (topology.has_feedback or not constant.all()):
        topology.tap_weights(network.params, 0)[0][:, constant] = 0

    outputs, output_layer = Scale.neutral(topology.outputs), topology.layers[last]
    if output_layer.activation == activations.ident and loss.power:
        outputs, constant = standardise(examples.targets, weights)
        topology.matrix(network.params, last)[:, constant] = 0
    elif loss is LOG_POISSON and output_layer.bias:  # counts cannot be scaled, so start at their mean
        network.biases[last] = np.log(np.maximum(standardise(examples.targets, weights)[0].offset, 1e-6))
    network.scaling = Scaling(inputs, outputs)
