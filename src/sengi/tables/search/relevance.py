"""Which inputs matter, judged by what two independently trained networks agree on."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.network.slopes import input_slopes

_FLOOR = 0.001  # of the mean effect, so that no input is silenced for good


def input_gains(pair: Sequence[Network], inputs: Array, groups: Array, random: np.random.Generator) -> Array:
    """A factor for each input that grows with its effect on the outputs, as in recursive feature machines
    (Radhakrishnan et al. 2024). The slopes of the two networks are multiplied, so that what each owes to
    its random start cancels. Inputs in one of `groups`, the features of one column, partly share theirs.
    """
    direction = random.standard_normal((len(inputs), pair[0].topology.outputs))
    if direction.shape[1] > 1 and pair[0].topology.layers[-1].activation.formula is None:
        direction = (direction - direction.mean(axis=1, keepdims=True)) * np.sqrt(pair[0].predict(inputs))
    first, second = (input_slopes(network, inputs, direction) for network in pair)
    variances = inputs.var(axis=0, dtype=np.float64)
    effects = np.maximum((first * second).mean(axis=0), 0) * variances
    if not effects.sum() > 0:
        return np.ones(len(effects), np.float32)
    by_column = (np.bincount(groups, effects) / np.bincount(groups))[groups]
    mixed = np.sqrt(effects * by_column)
    gains = np.sqrt(mixed / mixed.mean() + _FLOOR)
    return (gains * np.sqrt(variances.sum() / (gains**2 @ variances))).astype(np.float32)
