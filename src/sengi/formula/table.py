"""A table of constants, which a formula reads at a place that it computes."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import FormulaError

MAX_ENTRIES = 1_000_000


@dataclass(frozen=True)
class Table:
    """Its digest stands for it wherever formulas are compared or named."""

    digest: str
    data: bytes = field(repr=False, compare=False)

    @staticmethod
    def of(values: Array) -> "Table":
        if values.size > MAX_ENTRIES:
            raise FormulaError(f"A table has {values.size:,} entries; the limit is {MAX_ENTRIES:,}.")
        return _shared(np.asarray(values, np.float64).tobytes())

    @property
    def values(self) -> Array:
        return np.frombuffer(self.data)

    def at(self, place: Any) -> Any:
        """The entry at `place`, rounded down. Past either end it is the nearest, and for NaN the last."""
        within = np.maximum(np.fmin(place, len(self.values) - 1), 0)
        return self.values.astype(within.dtype)[within.astype(int)]


@lru_cache(maxsize=8)
def _shared(data: bytes) -> Table:
    return Table(hashlib.sha256(data).hexdigest(), data)
