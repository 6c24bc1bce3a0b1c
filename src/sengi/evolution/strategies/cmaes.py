"""CMA-ES. Equation numbers are those of Hansen, *The CMA Evolution Strategy: A Tutorial* (2016)."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.strategies.base import State, Strategy, by_rank

_FULL_UP_TO = 400  # parameters, unless it is asked for
_MOST_IN_FULL = 5000


class _Rates(NamedTuple):
    weights: Array  # by rank
    sigma: float  # c_σ
    damping: float  # d_σ
    path: float  # c_c
    rank_one: float  # c₁
    rank_mu: float  # c_μ


@dataclass(frozen=True)
class CMAES(Strategy):
    """Candidates are drawn from a normal distribution that learns its centre, its size and its shape.

    `sigma` is the first size. With `separable` the shape is diagonal (Ros and Hansen 2008), which costs
    time and memory in proportion to the parameters; by default it is so above 400 of them. A full shape
    is kept as its Cholesky factor, in place of an eigendecomposition (Krause, Arbonès and Igel 2016).
    """

    sigma: float = 0.5
    separable: bool | None = None

    def __post_init__(self) -> None:
        self._check("sigma", above=0, most=1e30)
        if self.separable is not None:
            checks.flag("separable", self.separable)

    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        n = len(centre)
        separable = n > _FULL_UP_TO if self.separable is None else self.separable
        if not separable and n > _MOST_IN_FULL:
            raise InputError(
                f"A full covariance of {n:,} parameters would need {n * n * 32 / 1e9:,.1f} GB; the limit is "
                f"{_MOST_IN_FULL:,} parameters. Use separable=True."
            )
        factor = np.ones(n) if separable else np.eye(n)
        return {
            "centre": centre,
            "sigma": np.array([self.sigma]),
            "factor": factor,
            "paths": np.zeros((2, n)),
            "generation": np.zeros(1),
        }

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        normal = random.standard_normal((population, len(state["centre"])))
        factor = state["sigma"] * state["factor"]
        return state["centre"] + (normal * factor if factor.ndim == 1 else normal @ factor.T)  # (38) to (40)

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        centre, sigma, factor = state["centre"], state["sigma"], state["factor"]
        size_path, shape_path = state["paths"]
        n, separable, generation = len(centre), factor.ndim == 1, state["generation"] + 1
        rates = _rates(n, len(fitness), separable)
        weights = by_rank(fitness, rates.weights)
        steps, weights = (candidates[weights > 0] - centre) / sigma, weights[weights > 0]
        step, selected = weights @ steps, 1 / (weights @ weights)  # (41); ties select less sharply

        gain = math.sqrt(rates.sigma * (2 - rates.sigma) * selected)
        size_path = (1 - rates.sigma) * size_path + gain * _whitened(step, factor)  # (43)
        length = np.linalg.norm(size_path) / (math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n)))
        steady = length / math.sqrt(1 - (1 - rates.sigma) ** (2 * generation[0])) < 1.4 + 2 / (n + 1)
        share = rates.path * (2 - rates.path)
        shape_path = (1 - rates.path) * shape_path + steady * math.sqrt(share * selected) * step  # (45)

        # (47), as a sum of squares of rows: the old shape, the path, and the selected steps.
        kept = 1 + rates.rank_one * (not steady) * share - rates.rank_one - rates.rank_mu
        rows = np.vstack(
            [math.sqrt(rates.rank_one) * shape_path, np.sqrt(rates.rank_mu * weights)[:, None] * steps]
        )
        factor, size = _reshaped(factor, kept, rows)
        growth = math.exp(min(rates.sigma / rates.damping * (length - 1), 1)) * math.sqrt(size)  # (44)
        least = 1e-12 * abs(centre).max() + 1e-100  # below this, rounding would swallow the steps
        return {
            "centre": centre + sigma * step,  # (42)
            "sigma": np.clip(sigma * growth, least, max(1e6, self.sigma)),
            "factor": factor,
            "paths": np.array([size_path, shape_path / math.sqrt(size)]),
            "generation": generation,
        }


def _whitened(step: Array, factor: Array) -> Array:
    from scipy.linalg import solve_triangular

    return (
        step / factor if factor.ndim == 1 else solve_triangular(factor, step, lower=True, check_finite=False)
    )


def _reshaped(factor: Array, kept: float, rows: Array) -> tuple[Array, float]:
    """The new shape's factor at a mean variance of 1, and the variance that σ takes over, so neither drifts."""
    if factor.ndim == 1:
        shape = kept * factor**2 + (rows**2).sum(axis=0)
        size = float(shape.mean())
        return np.sqrt(shape / size + 1e-14), size
    shape = kept * factor @ factor.T + rows.T @ rows
    size = float(shape.diagonal().mean())
    return np.linalg.cholesky(shape / size + 1e-14 * np.eye(len(shape))), size


@cache
def _rates(n: int, population: int, separable: bool) -> _Rates:
    """The defaults of (49) to (58), with no negative weights."""
    weights = np.maximum(math.log((population + 1) / 2) - np.log(np.arange(1, population + 1)), 0)
    weights /= weights.sum()
    selected = float(1 / (weights @ weights))
    sigma = (selected + 2) / (n + selected + 5)
    faster = (n + 2) / 3 if separable else 1
    rank_one = min(faster * 2 / ((n + 1.3) ** 2 + selected), 0.5)
    return _Rates(
        weights,
        sigma,
        damping=1 + 2 * max(0, math.sqrt((selected - 1) / (n + 1)) - 1) + sigma,
        path=(4 + selected / n) / (n + 4 + 2 * selected / n),
        rank_one=rank_one,
        rank_mu=min(0.99 - rank_one, faster * 2 * (selected - 2 + 1 / selected) / ((n + 2) ** 2 + selected)),
    )
