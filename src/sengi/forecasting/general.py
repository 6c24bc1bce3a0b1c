"""The general network: one that forecasts any series, since it was trained on generated ones of every kind."""

from functools import cache
from importlib.resources import as_file, files
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.forecasting.features import features_of
from sengi.forecasting.rows import stacked
from sengi.model.losses import Loss
from sengi.network.builders import MLP
from sengi.network.contents import network_from_contents
from sengi.network.network import Network
from sengi.storage import container

QUANTILES = 0.005, 0.05, 0.2, 0.5, 0.8, 0.95, 0.995  # the outputs, before the mean of a series with zeros
ENDS = 102, len(QUANTILES) + 1  # its inputs and outputs
_WILD = 50  # units


def _pinball(y: Any, target: Any, share: Any) -> Any:
    """Each output's knee is its quantile. A knee of zero stands for the mean."""
    miss = target - y
    squared = np.where(abs(miss) < 20, 0.1 * miss * miss, 4 * abs(miss) - 40)
    return np.where(share > 0, np.maximum(share * miss, (share - 1) * miss), squared)


LOSS = Loss("pinball", _pinball, lambda *_: 1, knee=(*QUANTILES, 0))


@cache
def shipped() -> Network:
    with as_file(files(__package__) / "general.sengi") as path, container.reading(path) as contents:
        return network_from_contents(contents, MLP)


def examples(past: Array, future: Array, seasons: tuple[int, ...], steps: Array) -> tuple[Array, Array]:
    """Inputs and targets to train on: of the series as they are, and as logarithms where they are positive."""
    tables = [_examples(past, future, seasons, steps, is_logarithm=False)]
    if (positive := ~(past <= 0).any(axis=1) & ~(future <= 0).any(axis=1)).any():
        tables.append(
            _examples(np.log(past[positive]), np.log(future[positive]), seasons, steps, is_logarithm=True)
        )
    X, Y = map(np.concatenate, zip(*tables, strict=True))
    return X, Y


def _examples(
    past: Array, future: Array, seasons: tuple[int, ...], steps: Array, *, is_logarithm: bool
) -> tuple[Array, Array]:
    inputs, anchor, unit, zeros, _, varies = features_of(past, seasons, steps, is_logarithm=is_logarithm)
    with np.errstate(over="ignore"):
        targets = np.where(varies | (unit > 1e-6 * abs(anchor) + 1e-100), (future - anchor) / unit, np.nan)
    targets, is_known = targets.clip(-_WILD, _WILD), ~np.isnan(targets).ravel()
    outputs = [*[targets] * len(QUANTILES), np.where(zeros > 0, targets, np.nan)]
    return stacked(future, inputs)[is_known], stacked(future, outputs)[is_known]
