"""From the user's data to samples: holding rows out, and learning the scaling from the rest."""

from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.kernels.plans.scoring import Objective
from sengi.model.losses import Loss
from sengi.model.topology import FEEDBACK
from sengi.network.network import Network
from sengi.network.ranges import Ranges
from sengi.network.scaling import standardise
from sengi.training.data.autoscaling import add_scaling
from sengi.training.data.examples import Examples, read_examples
from sengi.training.data.runs import cut_into_runs, has_measured_past
from sengi.training.data.samples import Samples, pack


class Problem(NamedTuple):
    objective: Objective
    training: Samples
    validation: Samples | None


def prepare(
    network: Network,
    loss: Loss | None,
    X: Any,
    Y: Any,
    row_weights: Any = None,
    validation: Any = None,
    *,
    scale: bool | None = False,
    seed: int = 0,
    free_run: int | None = None,
) -> Problem:
    """Check and pack the data. This teaches `network` its scaling, ranges, names and classes, so pass a draft.

    With a `loss` or `scale` of None, the data decides.
    """
    if not np.isfinite(network.params).all():
        raise InputError("The network holds NaN or infinite parameters. Set them, or build a new network.")
    examples = _scorable(network, read_examples(network, loss, X, Y, row_weights), free_run)
    loss, parts = examples.loss, [examples.weights > 0]
    is_data = isinstance(validation, tuple | list) and len(validation) in (2, 3)
    if validation is not None and not is_data:
        parts = _hold_out(examples, _fraction(validation), seed)
    if scale is not False:
        add_scaling(network, examples, parts[0], insisted=scale is True)
    if network.topology.has_feedback and network.rest is None:
        network.rest = standardise(examples.targets, examples.weights * parts[0])[0].offset
    network.ranges = _ranges(network, examples)

    samples = _packed(network, examples, parts, free_run)
    if is_data:
        held_X, held_Y, held_weights = (*validation, None)[:3]
        held = _scorable(
            network, read_examples(network, loss, held_X, held_Y, held_weights, "validation "), free_run
        )
        samples += _packed(network, held, [held.weights > 0], free_run)
    scales = network.scaling_or_neutral.outputs.scale
    return Problem(Objective(loss, scales), samples[0], samples[1] if len(samples) > 1 else None)


def _ranges(network: Network, examples: Examples) -> Ranges:
    """A row with no weight counts only where later rows remember it."""
    weights = None if network.warmup else examples.weights
    return Ranges.of(examples.inputs, examples.targets, network.ranges, weights)


def _scorable(network: Network, examples: Examples, free_run: int | None) -> Examples:
    """A one-step error needs the measured outputs that are fed back. A run goes on through their gaps."""
    topology = network.topology
    if free_run or topology.states or not topology.has_feedback:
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
        samples._replace(
            runs=cut_into_runs(network.topology, examples, part, free_run), free_run=bool(free_run)
        )
        if free_run or network.topology.states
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
