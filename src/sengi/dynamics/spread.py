"""Prediction intervals from the errors of held-out forecasts."""

from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import BLOWN_UP, rms
from sengi.network.contents import checked

_LEVELS = np.linspace(0, 1, 201)


class Spread(NamedTuple):
    """An error is its horizon's typical size times a draw from one distribution, which all horizons share."""

    sizes: Array  # (horizons, outputs)
    quantiles: Array  # of |error| / size: (levels, outputs)

    @classmethod
    def of(cls, errors: Array, scale: Array) -> "Spread":
        """From errors of shape (origins, horizons, outputs), in standard units."""
        from scipy.optimize import isotonic_regression

        errors = errors.clip(-BLOWN_UP, BLOWN_UP)
        typical = np.nan_to_num(rms(errors, 0), nan=1.0)
        sizes = np.column_stack([isotonic_regression(column).x for column in typical.T]) + 1e-15
        ratios = abs(errors / sizes).reshape(-1, len(scale))
        quantiles = [np.quantile(np.append(column[~np.isnan(column)], 1), _LEVELS) for column in ratios.T]
        return cls(sizes * scale, np.column_stack(quantiles))

    def half_widths(self, steps: int, level: float) -> Array:
        """(steps, outputs). Past the last horizon measured, sizes go on growing by the same power of time."""
        known = len(self.sizes)
        power = np.log2(self.sizes[-1] / self.sizes[(known - 1) // 2]) if known > 1 else 0.5
        horizons = np.arange(1, steps + 1)
        growth = np.maximum(horizons[:, None] / known, 1) ** np.clip(power, 0, 2)
        sizes = self.sizes[np.minimum(horizons, known) - 1] * growth
        return sizes * [np.interp(level, _LEVELS, column) for column in self.quantiles.T]

    def to_json(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in self._asdict().items()}

    @classmethod
    def from_json(cls, data: dict[str, Any], outputs: int) -> "Spread":
        sizes, quantiles = (np.array(data[name], float) for name in cls._fields)
        if not ((sizes > 0).all() and (quantiles >= 0).all()):
            raise ValueError("an interval's size is not positive")
        return cls(checked(sizes, (max(len(sizes), 1), outputs)), checked(quantiles, (len(_LEVELS), outputs)))
