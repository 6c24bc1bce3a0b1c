"""How far each row's bounds lie from its prediction, in the networks' units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.bounds.domain import Domain
from sengi.tables.bounds.noise import Noise
from sengi.tables.columns.encoding import Encoding
from sengi.tables.search.ensemble import Ensemble


class Margins(NamedTuple):
    """A margin is factor · size + widening · max(remoteness − 1, 0).

    `noises` has the noise and its factors for known identifiers, and then, if there is a fallback, for new ones.
    """

    level: float
    noises: list[tuple[Noise, Array]]
    domain: Domain | None

    @classmethod
    def of(cls, ensemble: Ensemble, domain: Domain | None, level: float) -> "Margins":
        noises = [each.noise for each in (ensemble, ensemble.fallback) if each and each.noise]
        return cls(level, [(noise, noise.factors(level)) for noise in noises], domain)

    @property
    def widening(self) -> float:
        """As if each unit of remoteness added Laplace errors of half the target's scale."""
        return -math.log1p(-self.level) / 2

    def __call__(self, encoding: Encoding, table: Sequence[Array], levels: Array) -> Array:
        """(rows, targets), given the cells of the used columns, and the predictions in the networks' units."""
        margins, strangers = np.empty(levels.shape), encoding.strangers(table, len(levels))[:, None]
        fine = any(noise.members for noise, _ in self.noises)
        for chunk, inputs in encoding.in_chunks(table, len(levels), fine=fine):
            own = [factors * noise.sizes(levels[chunk], inputs) for noise, factors in self.noises]
            margins[chunk] = np.where(strangers[chunk], own[-1], own[0])
            if self.domain:
                remoteness = self.domain.remoteness(encoding, [values[chunk] for values in table], inputs)
                margins[chunk] += self.widening * np.maximum(remoteness - 1, 0)[:, None]
        return margins
