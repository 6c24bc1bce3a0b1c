"""Where a network's parameters came from, which decides whether it may gain scaling."""

import hashlib
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array
from sengi.model.topology import Topology

# drawn: at random, when it was built.
# adjusted: some were set by hand or mutated since, but most weights from the inputs are still as drawn.
# set: by hand. They may be another random start, or mean something.
# learned: trained, evolved or imported.
Origin: TypeAlias = Literal["drawn", "adjusted", "set", "learned"]
ORIGINS: dict[str, Origin] = {"drawn": "drawn", "adjusted": "adjusted", "set": "set", "learned": "learned"}
FRESH = (
    "drawn",
    "adjusted",
)  # it still reads its inputs through random weights, so scaling them spoils nothing


class Draw(NamedTuple):
    """What is remembered of a random start. Parameters are written through views, so only this shows a change."""

    digest: bytes | None  # of all the parameters
    input_weights: Array | None

    @classmethod
    def of(cls, origin: Origin, topology: Topology, params: Array) -> "Draw | None":
        """The draw by which these parameters have that origin."""
        if origin == "learned":
            return None
        return cls(
            _digest(params) if origin == "drawn" else None,
            None if origin == "set" else input_weights(topology, params),
        )

    def origin(self, topology: Topology, params: Array) -> Origin:
        if self.digest == _digest(params):
            return "drawn"
        weights = input_weights(topology, params)
        kept = 0 if self.input_weights is None else np.count_nonzero(weights == self.input_weights)
        return "adjusted" if 2 * kept > weights.size else "set"


def input_weights(topology: Topology, params: Array) -> Array:
    """A copy of the first layer's weights from the inputs and the feedback, whatever their lags."""
    pairs = zip(topology.layers[0].taps, topology.tap_weights(params, 0), strict=True)
    return np.concatenate([params[:0], *(weights.ravel() for tap, weights in pairs if tap.source <= 0)])


def _digest(params: Array) -> bytes:
    return hashlib.sha256(params.data).digest()
