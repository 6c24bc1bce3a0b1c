"""Where a network's parameters came from, which decides whether it may gain scaling."""

import hashlib
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array

# drawn: at random, when it was built.
# adjusted: some were set by hand or mutated since, but most weights from the inputs are still as drawn.
# set: by hand. They may be another random start, or mean something.
# learned: trained, evolved or imported.
Origin: TypeAlias = Literal["drawn", "adjusted", "set", "learned"]
ORIGINS: dict[str, Origin] = {"drawn": "drawn", "adjusted": "adjusted", "set": "set", "learned": "learned"}


class Draw(NamedTuple):
    """What is remembered of a random start. Parameters are written through views, so only this shows a change."""

    digest: bytes | None  # of all the parameters
    input_weights: Array | None

    @classmethod
    def of(cls, origin: Origin, params: Array, input_weights: Array) -> "Draw | None":
        """The draw by which these parameters have that origin."""
        if origin == "learned":
            return None
        return cls(
            _digest(params) if origin == "drawn" else None, None if origin == "set" else input_weights.copy()
        )

    def origin(self, params: Array, input_weights: Array) -> Origin:
        if self.digest == _digest(params):
            return "drawn"
        kept = np.count_nonzero(input_weights == self.input_weights) if self.input_weights is not None else 0
        return "adjusted" if 2 * kept > input_weights.size else "set"


def _digest(params: Array) -> bytes:
    return hashlib.sha256(params.data).digest()
