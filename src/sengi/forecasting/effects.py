"""The effects of what is known ahead: by regression within each series, drawn towards what the series share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting.drivers import Driver
from sengi.forecasting.features import is_an_amount
from sengi.forecasting.rows import Rows, clipped, mean

_LATEST = 20_000  # steps
_ROUNDS = 9
_LARGEST, _SHUT, _NIL = 7, -3, -4.5  # logarithms of factors
_SPARSE = 0.02  # the share of zeros
_WILD = 6  # deviations
_REDUNDANCY = 1.5  # residuals that say as much as an independent one


class Evidence(NamedTuple):
    """What one series says, for effects that add and for effects that multiply."""

    coefficients: Array  # (2, terms)
    precisions: Array  # (2, terms, terms)
    preference: float  # the logarithm of the odds that they multiply


def terms_of(drivers: Sequence[Driver], values: Sequence[Rows]) -> list[Rows]:
    return [term for driver, x in zip(drivers, values, strict=True) for term in driver.terms(x)]


def effect_of(drivers: Sequence[Driver], values: Array, coefficients: Array) -> Array:
    """At each step of one series, from its drivers' values: (drivers, steps)."""
    return coefficients @ np.vstack(terms_of(drivers, list(values[:, None].astype(float))))


def usual_effect(effect: Rows, values: Rows, *, multiplies: bool) -> Rows:
    """On the steps that have values. Effects count from this one, so a driver's own level plays no part."""
    known = np.where(values == values, 1.0, 0.0)
    effect = np.where(known, effect, 0)
    middle = mean(effect, known)
    return middle + np.log(mean(_factor(effect - middle), known) + 1e-300) if multiplies else middle


def without(values: Rows, effect: Rows, *, multiplies: bool) -> Rows:
    """A step on which the effect all but shuts the series down says nothing of it, and so is missing."""
    return np.where(effect < _SHUT, np.nan, values / _factor(effect)) if multiplies else values - effect


def restored(values: Rows, effect: Rows, *, multiplies: bool) -> Rows:
    return values * np.where(effect < _NIL, 0, _factor(effect)) if multiplies else values + effect


def _factor(effect: Rows) -> Rows:
    return np.exp(clipped(effect, -_LARGEST, _LARGEST))


class _Filter:
    """Takes the season, the running mean and the trend out of values at the `known` steps."""

    def __init__(self, known: Array, seasons: tuple[int, ...]) -> None:
        period = max((s for s in seasons if s <= 14 * seasons[0] and 2 * s <= len(known)), default=1)
        side, self._phases = max(2 * min([*seasons, period]), 6), known % period
        self._firsts, self._ends = known.searchsorted(known - side), known.searchsorted(known + side, "right")
        self._counts, self.freedom = np.bincount(self._phases).clip(1), 0.85 * (len(known) - period - 1)
        self._ramp = np.zeros(len(known))
        ramp = self(known.astype(float))  # what a trend leaves at both ends
        self._ramp = ramp / (np.linalg.norm(ramp) + 1e-9)

    def __call__(self, x: Array) -> Array:
        x = self._unseasoned(x)
        x = self._unseasoned(x - self.running(x))
        return x - self._ramp * (self._ramp @ x)

    def running(self, x: Array) -> Array:
        sums = np.append(0, x.cumsum())
        return (sums[self._ends] - sums[self._firsts]) / (self._ends - self._firsts)

    def _unseasoned(self, x: Array) -> Array:
        return x - (np.bincount(self._phases, x) / self._counts)[self._phases]


def evidence_of(drivers: Sequence[Driver], seasons: tuple[int, ...], y: Array, values: Array) -> Evidence:
    """Both sides are filtered first, so that neither a season nor a trend is taken for an effect."""
    X = np.vstack(terms_of(drivers, list(values[:, None, : len(y)].astype(float))))[:, -_LATEST:]
    y, size = y[-_LATEST:], len(X)
    known = np.flatnonzero(~np.isnan(y))
    if len(known) < 8 or np.ptp(y[known]) == 0:
        return Evidence(np.zeros((2, size)), np.zeros((2, size, size)), 0.0)
    filtered, scale = _Filter(known, seasons), abs(y[known]).max()
    X, y = X[:, known], y[known] / scale
    design = np.array([filtered(x) for x in X])
    design *= (design**2).sum(axis=1, keepdims=True) > 1e-6
    gram = design @ design.T
    inverse = np.linalg.inv(gram + 0.01 * np.eye(size))
    freedom = max(filtered.freedom - (inverse * gram).sum(), 1)

    def regressed(target: Array) -> tuple[Array, Array, float]:
        coefficients = inverse @ (design @ (target := filtered(target)))
        residuals = target - coefficients @ design
        return coefficients, residuals, float(residuals @ residuals / freedom + 1e-12)

    for _ in range(_ROUNDS):  # a spike that happens to fall on a promotion must not pass for its effect
        added, residuals, adding = regressed(y)
        if not (is_wild := residuals**2 > _WILD**2 * adding).any():
            break
        y = (y - is_wild * (residuals - np.sign(residuals) * 2 * adding**0.5)).clip(y.min(), y.max())
    factors, multiplying, preference = np.zeros(size), np.inf, -freedom
    if is_an_amount(y[None]):
        y, X = y.clip(0), X - X.mean(axis=1, keepdims=True)
        for _ in range(_ROUNDS):  # Gauss–Newton
            plain = y / _factor(effect := factors @ X)
            level = 0.8 * (local := filtered.running(plain)) + 0.2 * plain.mean()
            step, _, multiplying = regressed((plain - local) / level)
            preference = freedom * (np.log(adding / multiplying) / 2 - np.mean(np.log(level) + effect))
            factors = factors + np.sign(step) * np.log1p(abs(step))
            if abs(step).max() < 0.02:
                break
        if np.mean(y == 0) > _SPARSE:  # only a factor leaves the zeros as they are
            preference = max(preference, freedom)
    precisions = np.array([gram / adding / scale / scale, gram / multiplying]) / _REDUNDANCY
    return Evidence(np.array([added * scale, factors]), precisions, float(preference))


def pooled(evidence: Sequence[Evidence], proofs: Array) -> tuple[Array, bool]:
    """The coefficients of each series and, last, of a new one; and whether they multiply.

    A term is kept if the square of its z-score, in common or by series, passes its entry in `proofs`.
    """
    both = np.array([each.coefficients for each in evidence])
    weights = np.array([np.einsum("fii->fi", each.precisions) for each in evidence])
    mass, count = weights.sum(axis=0) + 1e-300, (weights > 0).sum(axis=0)
    means = (weights * both).sum(axis=0) / mass
    discord = (weights * (both - means) ** 2).sum(axis=0)
    # A form is likelier if it fits each series better, and if the series agree on its coefficients.
    adding, multiplying = (count / 2 * np.log(np.maximum(discord / count.clip(1), 1))).sum(axis=1)
    form = int(sum(each.preference for each in evidence) + adding - multiplying >= 0)
    own, weights, mass, count = both[:, form], weights[:, form], mass[form], count[form]
    precisions, eye = np.array([each.precisions[form] for each in evidence]), np.eye(len(proofs))

    # How far the series differ, by the moments of DerSimonian and Laird (1986).
    excess = (discord[form] - (count - 1) * proofs**0.5 - proofs * np.sqrt(2 * count)).clip(0) * (count > 1)
    variety = excess / np.maximum(mass - (weights / mass * weights).sum(axis=0), 1e-9 * mass)
    loosened = np.linalg.solve(eye + precisions * variety, precisions)
    shared = _sparse_solution(
        loosened.sum(axis=0), np.einsum("sij,sj->i", loosened, own), means[form], proofs
    )
    if not form:  # an amount in a large series' units would swamp a small one
        shared *= shared**2 / (shared**2 + 4 * variety + 1e-300)
    return np.vstack([shared + variety * np.einsum("sij,sj->si", loosened, own - shared), shared]), bool(form)


def _sparse_solution(precision: Array, pull: Array, guess: Array, proofs: Array) -> Array:
    """With a prior for each term whose width is its own size (Tipping 2001), or zero if it lacks its proof."""
    prior = 100 / (precision.diagonal() + 1e-300) * (precision.diagonal() > 0) + guess**2
    for _ in range(30):
        solved = np.linalg.solve(np.eye(len(pull)) + precision * prior, np.column_stack([pull, precision]))
        solution, certainty = prior * solved[:, 0], solved[:, 1:].diagonal()
        is_proved = solved[:, 0] ** 2 > proofs * certainty * (1 - prior * certainty)
        prior = is_proved * solution**2 / (prior * certainty + 1e-300)
    return solution
