"""Whether a network gains scaling when it is fitted, and learning that scaling from the training rows.

Scaling changes what the weights compute. That spoils nothing while they are a random start, and all else if not.
"""

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.model import activations
from sengi.model.losses import LOG_POISSON
from sengi.network.network import Network
from sengi.network.origin import FRESH, input_weights
from sengi.network.scaling import Scale, Scaling, standardise
from sengi.training.data.examples import Examples

_ORDINARY = 10  # within this factor of 1, a column needs no scaling, and a parameter may be a random start
_EXPLAINED = 0.9  # of the targets' variance; weights that leave less did not come about by chance


def add_scaling(network: Network, examples: Examples, training: Array, *, insisted: bool) -> None:
    """Scale a random start, and leave weights that mean something. Unless `insisted`, never guess between them."""
    origin, weights = network.origin, examples.weights * training
    if network.scaling is not None or origin == "learned":
        return
    if origin != "drawn" and _explains(network, examples, weights > 0):
        return
    inputs, still_inputs = standardise(examples.inputs, _weights_as_inputs(network, weights, training))
    outputs, still_outputs = _scale_of_targets(network, examples, weights)
    start = _with_standard_biases(network, outputs)
    if not (insisted or _is_random_start(network, start)):
        _refuse_odd_units("X", inputs, still_inputs)
        _refuse_odd_units("Y", outputs, still_outputs)
        return
    network.params[:] = start
    _silence(network, still_inputs, still_outputs)
    if examples.loss is LOG_POISSON and network.topology.layers[-1].bias:
        # Counts cannot be scaled, so start at their mean.
        network.biases[-1] = np.log(np.maximum(standardise(examples.targets, weights)[0].offset, 1e-6))
    network.scaling = Scaling(inputs, outputs)


def _weights_as_inputs(network: Network, weights: Array, training: Array) -> Array:
    """With memory, rows without a target are still inputs to later rows."""
    if not network.warmup:
        return weights
    every = np.zeros_like(weights)
    every[: len(training) - training[::-1].argmax()] = 1
    return every


def _scale_of_targets(network: Network, examples: Examples, weights: Array) -> tuple[Scale, Array]:
    """As `standardise` gives them. Only a linear output can be scaled."""
    topology = network.topology
    if topology.layers[-1].activation == activations.ident and examples.loss.power:
        return standardise(examples.targets, weights)
    return Scale.neutral(topology.outputs), np.zeros(topology.outputs, bool)


def _silence(network: Network, still_inputs: Array, still_outputs: Array) -> None:
    """A constant column says nothing of how it acts, so its weights start at zero, where they will stay.

    The first layer is never left all zero, since its units would be alike and no later fit could part them.
    """
    topology = network.topology
    if still_inputs.any() and (topology.has_feedback or not still_inputs.all()):
        for tap, weights in zip(
            topology.layers[0].taps, topology.tap_weights(network.params, 0), strict=True
        ):
            if tap.source == 0:
                weights[:, still_inputs] = 0
    topology.matrix(network.params, len(topology.layers) - 1)[:, still_outputs] = 0


# Parameters that were set by hand


@np.errstate(all="ignore")
def _explains(network: Network, examples: Examples, rows: Array) -> bool:
    """Whether the network, as it stands, predicts the targets clearly better than their mean does."""
    measured = examples.targets if network.topology.has_feedback else None
    try:
        predicted = np.concatenate(network.predict(examples.inputs, measured))[rows]
    except InputError:  # without scaling, the data does not even fit its type
        return False
    targets = np.ma.masked_invalid(np.concatenate(examples.targets, dtype=np.float64)[rows])
    left = ((targets - predicted) ** 2).mean(axis=0) / targets.var(
        axis=0
    )  # masked where a target is constant
    return bool(np.isfinite(predicted).all() and left.count() and left.mean() < _EXPLAINED)


@np.errstate(over="ignore")
def _with_standard_biases(network: Network, outputs: Scale) -> Array:
    """The parameters, with any output bias that was given in the targets' units, as their mean often is, scaled.

    A bias is read in whichever units put it nearer to the targets.
    """
    topology, params = network.topology, network.params.copy()
    if topology.layers[-1].bias:
        biases = topology.matrix(params, len(topology.layers) - 1)[-1]
        scaled = (biases - outputs.offset) / outputs.scale
        biases[:] = np.where(abs(scaled) < abs(biases), scaled, biases)
    return params


def _is_random_start(network: Network, params: Array) -> bool:
    """Whether nothing in it is made for the data's units: neither its weights from the inputs, nor a large value."""
    is_blind = network.origin in FRESH or not input_weights(network.topology, network.params).any()
    return is_blind and bool(abs(params).max() <= _ORDINARY)


def _refuse_odd_units(name: str, scale: Scale, still: Array) -> None:
    """Unscaled, a random start would learn little from such a column. Scaled, meaningful weights would be lost."""
    mean, deviation = scale.offset, np.where(still, 1, scale.scale)
    is_far = abs(mean) > _ORDINARY * np.minimum(deviation, 1)
    if (odd := is_far | (deviation > _ORDINARY) | (deviation < 1 / _ORDINARY)).any():
        column = int(odd.argmax())
        raise InputError(
            f"Column {column} of {name} is far from standard units, with mean {mean[column]:.3g} and deviation "
            f"{0 if still[column] else deviation[column]:.3g}. This network's weights were set by hand and do not "
            "yet predict Y, so it is unclear which units they are for. If they are a random start, pass "
            "scale=True. If they were made for data in these units, pass scale=False."
        )
