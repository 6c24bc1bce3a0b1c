"""Scaling a network to a task's units, so that they have no bearing on how easily it learns."""

import numpy as np

from sengi.checks import Array
from sengi.evolution.judging import best_of, leading
from sengi.evolution.run import EvolutionRun, Purpose, Standing
from sengi.evolution.tasks.base import episode_seeds
from sengi.model.activations import Activation, ident
from sengi.network.actions import Actions, Bounds, Choice, Several, parts_of
from sengi.network.network import Network
from sengi.network.origin import FRESH
from sengi.network.scaling import Scale, Scaling

_ENDLESS, _ENDLESS_WHOLE = 1e18, 2**31 - 1  # bounds from here on are a type's limits, and stand for none
_NEAR = 4  # times larger or smaller than its own range, a network learns actions without help
_PROBES = np.concatenate([-np.geomspace(1e-2, 1e6, 400), [0], np.geomspace(1e-2, 1e6, 400)])
_WIDEST_SIGHT = 10  # the length of a scaled observation: small steps show no slope through saturated units
_UNBOUNDED = 100  # an activation that passes this at a probe has no limit on that side


def scale_to_task(run: EvolutionRun, *, inputs_too: bool) -> None:
    """Give the run's network the scaling that it lacks: of its outputs, and if asked of its inputs too.

    Weights from the inputs that were set by hand may be another random start, or may be in the task's units.
    """
    network, actions = run.network, run.workers.task.actions
    is_unscaled = inputs_too and network.scaling is None
    is_blank, was_set = is_unscaled and network.origin in FRESH, is_unscaled and network.origin == "set"
    if isinstance(actions, Bounds | Several) and network.scaling_or_neutral.outputs.is_neutral:
        outputs = _action_scale(actions, network)
        if network.origin == "drawn" and (is_blank or _is_far(outputs)):
            _scale_outputs(network, outputs)
        elif _is_far(outputs):
            _adapt(run, outputs)
    if run.workers.task.is_observed and (is_blank or was_set):
        _scale_inputs(run, must_gain=was_set)


def _scale_inputs(run: EvolutionRun, *, must_gain: bool) -> None:
    """By what the best of a first generation see. One who tumbles says nothing of the small angles that a good
    player must tell apart, and one who hangs still says nothing of its swings."""
    pilots = (search := run.new_search()).ask()
    network, workers, plan = run.facing(Standing.at_start(search), pilots)
    seeds = episode_seeds(plan.workload.population, plan.seed, Purpose.PILOT)
    pilots = pilots[leading(workers.scores(network, pilots, seeds[:1]), len(pilots))]
    inputs = _input_scale(workers.task.observations(network, pilots, seeds))
    scaled = network.like(network.params)
    scaled.scaling = Scaling(inputs, network.scaling_or_neutral.outputs)
    if not must_gain or (_is_far(inputs) and _does_better(scaled, run)):
        network.scaling = scaled.scaling


def _input_scale(episodes: list[Array]) -> Scale:
    """Scale by the median deviation, which the wild values that poor players see do not inflate. But a joint that
    mostly rests against its stop has next to none, so in the median episode no input may stray beyond its share
    of `_WIDEST_SIGHT`.

    Zero often means something to a controller, such as upright or at rest. It is kept unless it is far off.
    """
    episodes = [rows[np.isfinite(rows).all(axis=1)] for rows in episodes]
    seen = np.concatenate(episodes)
    if not len(seen):
        return Scale.neutral(seen.shape[1])
    middle, widest = np.median(seen, axis=0), max(_WIDEST_SIGHT / seen.shape[1] ** 0.5, 1)
    typical, largest = np.quantile(abs(seen - middle), [0.5, 1], axis=0)
    # A flag is mostly constant, and what never varied may yet come to, such as a leg touching the ground.
    fallback = np.where(largest > 1e-30, largest, np.maximum(abs(middle), 1))
    strays = np.median([abs(rows - middle).max(axis=0) for rows in episodes if len(rows)], axis=0)
    scale = np.maximum(np.where(typical > 1e-4 * largest, typical, fallback), strays / widest)
    far = np.minimum(10 * scale, np.maximum(widest * scale, 1.2 * largest))
    return Scale(np.where(abs(middle) > far, middle, 0), scale)


def _action_scale(actions: Actions, network: Network) -> Scale:
    """The outputs that make a choice are only compared, and need none."""
    last = network.topology.layers[-1]
    scales = [
        Scale.neutral(span.stop - span.start)
        if isinstance(part, Choice)
        else _output_scale(part, last.activation)
        for part, span in parts_of(actions, last.units)
    ]
    return Scale(*map(np.concatenate, zip(*scales, strict=True)))


def _output_scale(bounds: Bounds, activation: Activation) -> Scale:
    """Lay the usual range of the last layer over that of each action."""
    endless = _ENDLESS_WHOLE if bounds.whole else _ENDLESS
    least, most = _range_of(activation)
    spans = [_span(*ends, endless, (least, most)) for ends in zip(bounds.low, bounds.high, strict=True)]
    low, high = np.array(spans).T + bounds.whole * np.array([[-0.5], [0.5]])  # an equal share for each whole
    scale = np.where(high > low, high - low, most - least) / (most - least)
    return Scale(low - least * scale, scale)


def _range_of(activation: Activation) -> tuple[float, float]:
    if activation.formula is None:  # softmax
        return 0.0, 1.0
    with np.errstate(all="ignore"):
        values = activation(_PROBES)
    least, most = (round(float(limit(values)), 2) for limit in (np.nanmin, np.nanmax))
    return _span(least, most, _UNBOUNDED, (-1.0, 1.0)) if least < most else (-1.0, 1.0)


def _span(low: float, high: float, endless: float, otherwise: tuple[float, float]) -> tuple[float, float]:
    """A finite range for one that may be open. A lone bound's size is all that is known of the units."""
    if low <= -endless:
        return otherwise if high >= endless else (high - 2 * max(abs(high), 1), high)
    return (low, low + 2 * max(abs(low), 1)) if high >= endless else (low, high)


def _is_far(units: Scale) -> bool:
    offset, scale = units
    return bool(((scale > _NEAR) | (scale < 1 / _NEAR) | (abs(offset) > 2 * scale)).any())


def _scale_outputs(network: Network, outputs: Scale) -> None:
    if not outputs.is_neutral:
        network.scaling = Scaling(network.scaling_or_neutral.inputs, outputs)
        if network.topology.has_feedback and network.rest is None:
            network.rest = outputs.offset


def _adapt(run: EvolutionRun, outputs: Scale) -> None:
    """Scale the outputs of parameters that were set or learned, if a first generation around them does better so.
    Otherwise they are taken to be in the task's units already."""
    scaled = run.network.like(run.network.params)
    _scale_outputs(scaled, outputs)
    if _does_better(scaled, run):
        _scale_outputs(run.network, outputs)
    else:
        _restate(run.network, outputs)


def _does_better(scaled: Network, run: EvolutionRun) -> bool:
    """Whether the best of a first generation with this scaling beats the network as it is, on new episodes."""
    network, workers, plan = run
    candidates = run.new_search().ask()
    heat, final = (episode_seeds(n, plan.seed, Purpose.PILOT, 0, n) for n in (1, plan.workload.trials))
    rival = candidates[best_of(workers.scores(scaled, candidates, heat))]
    own = workers.scores(network, network.params[None], final)
    return bool(best_of(np.concatenate([own, workers.scores(scaled, rival[None], final)])))


def _restate(network: Network, outputs: Scale) -> None:
    """Keep what a linear last layer gives, but move large units from its weights into the scaling."""
    topology, last = network.topology, network.topology.layers[-1]
    if last.activation == ident and last.bias and not topology.reads_its_outputs:
        outputs = Scale(outputs.offset, np.maximum(outputs.scale, 1))
        matrix = topology.matrix(network.params, len(topology.layers) - 1)
        matrix[-1] -= outputs.offset
        matrix /= outputs.scale
        _scale_outputs(network, outputs)
