"""`max_bytes`: the most that a model's constants take in a float export."""

import math
from typing import Any

from sengi import checks
from sengi.errors import InputError
from sengi.model.topology import Topology

FLOAT = 4  # bytes
# For each column: an offset, what rounding it loses, and a scale. A fed-back one has two such sets, and a rest.
_PER_INPUT, _PER_OUTPUT = 3, 7


def as_budget(max_bytes: Any) -> float:
    return math.inf if max_bytes is None else checks.whole("max_bytes", max_bytes)


def refuse_below(least: int, budget: float) -> None:
    if budget < least:
        raise InputError(
            f"No model of this data fits in {checks.count(int(budget), 'byte')}. The least that works is {least}: "
            "raise max_bytes (--max-bytes) to that or more."
        )


def network_bytes(topology: Topology) -> int:
    """Its parameters, its scaling, and a list of any lags that are not consecutive."""
    lags = (tap.lags for layer in topology.layers for tap in layer.taps)
    listed = sum(len(own) for own in lags if own != tuple(range(own[0], own[0] + len(own))))
    return FLOAT * (topology.size + listed + _PER_INPUT * topology.inputs + _PER_OUTPUT * topology.outputs)
