"""The effects of what is known ahead: by regression within each series, drawn towards what the series share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting.drivers import Driver
from sengi.forecasting.rows import Rows, clipped

_LATEST = 20_000  # steps
_ROUNDS = 8
_LARGEST, _SHUT = 6, -3  # logarithms of factors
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


def without(values: Rows, effect: Rows, *, multiplies: bool) -> Rows:
    """A step on which the effect all but shuts the series down says nothing of it, and so is missing."""
    plain = restored(values, -effect, multiplies=multiplies)
    return np.where(effect < _SHUT, np.nan, plain) if multiplies else plain


def restored(values: Rows, effect: Rows, *, multiplies: bool) -> Rows:
    return values * np.exp(clipped(effect, -_LARGEST, _LARGEST)) if multiplies else values + effect


def evidence_of(drivers: Sequence[Driver], seasons: tuple[int, ...], y: Array, values: Array) -> Evidence:
    """Both sides lose their running mean and their season first, so that neither is taken for an effect."""
    X = np.vstack(terms_of(drivers, list(values[:, None, : len(y)])))[:, -_LATEST:]
    y, size = y[-_LATEST:], len(X)
    known, period = np.flatnonzero(~np.isnan(y)), max([1, *(s for s in seasons if s <= 14 * seasons[0])])
    period = period if len(known) >= 2 * period else 1
    freedom = 0.85 * (len(known) - min(period, len(known) / 2))
    if freedom < 4 or np.ptp(y[known]) == 0:
        return Evidence(np.zeros((2, size)), np.zeros((2, size, size)), -np.inf if (y < 0).any() else 0.0)
    side, phases = max(2 * min([*seasons, period]), 6), known % period
    firsts, ends = known.searchsorted(known - side), known.searchsorted(known + side, "right")
    counts, scale = np.bincount(phases).clip(1), abs(y[known]).max()

    def running(x: Array) -> Array:
        sums = np.r_[0, x.cumsum()]
        return (sums[ends] - sums[firsts]) / (ends - firsts)

    def unusual(x: Array) -> Array:
        return x - (np.bincount(phases, x) / counts)[phases]

    X, y = X[:, known], y[known] / scale
    design = np.array([unusual(x - running(x)) for x in X])
    gram = design @ design.T
    inverse = np.linalg.inv(gram + 0.01 * np.eye(size))
    freedom = max(freedom - (inverse * gram).sum(), 1)

    def variance(residuals: Array) -> float:
        return float(residuals @ residuals / freedom + 1e-12)

    for _ in range(_ROUNDS):  # a spike that happens to fall on a promotion must not pass for its effect
        added = inverse @ (design @ (residuals := unusual(y - running(y))))
        adding = variance(residuals := residuals - added @ design)
        if not (is_wild := residuals**2 > _WILD**2 * adding).any():
            break
        y = (y - is_wild * (residuals - np.sign(residuals) * 2 * adding**0.5)).clip(y.min(), y.max())
    factors = np.zeros(size)
    multiplying, preference = np.inf, -np.inf
    for _ in range(_ROUNDS * bool(y.min() >= 0)):
        plain = restored(y, -factors @ X, multiplies=True)
        level = 0.8 * (local := running(plain)) + 0.2 * plain.mean()
        residuals = unusual((plain - local) / level)
        step = inverse @ (design @ residuals)
        multiplying = variance(residuals - step @ design)
        stretch = np.mean(np.log(level) + factors @ X)
        preference = freedom * (np.log(adding / multiplying) / 2 - stretch)
        factors = (factors + np.sign(step) * np.log1p(abs(step))).clip(-_LARGEST, _LARGEST)
        if abs(step).max() < 0.02:
            break
    if y.min() == 0 and np.mean(y == 0) > _SPARSE:  # only a factor leaves its zeros as they are
        preference = max(preference, freedom)
    precisions = np.array([gram / adding / scale / scale, gram / multiplying]) / _REDUNDANCY
    return Evidence(np.array([added * scale, factors]), precisions, float(preference))


def pooled(evidence: Sequence[Evidence], proofs: Array) -> tuple[Array, bool]:
    """The coefficients of each series and, last, of a new one; and whether they multiply.

    A term is kept if the square of its z-score, in common or by series, passes its entry in `proofs`.
    """
    multiplies = sum(each.preference for each in evidence) >= 0
    own = np.array([each.coefficients[int(multiplies)] for each in evidence])
    precisions = np.array([each.precisions[int(multiplies)] for each in evidence])
    weights, eye = np.einsum("sii->si", precisions), np.eye(own.shape[1])

    # How far the series differ, by the moments of DerSimonian and Laird (1986).
    mass, count = weights.sum(axis=0) + 1e-300, (weights > 0).sum(axis=0)
    mean = (weights * own).sum(axis=0) / mass
    excess = (
        (weights * (own - mean) ** 2).sum(axis=0) - (count - 1) * proofs**0.5 - proofs * np.sqrt(2 * count)
    )
    variety = (
        excess.clip(0) * (count > 1) / np.maximum(mass - (weights / mass * weights).sum(axis=0), 1e-9 * mass)
    )
    loosened = np.linalg.solve(eye + precisions * variety, precisions)

    # What they share, with a prior for each term whose width is its own size (Tipping 2001).
    precision, pull = loosened.sum(axis=0), np.einsum("sij,sj->i", loosened, own)
    prior = 100 / (precision.diagonal() + 1e-300) * (precision.diagonal() > 0) + mean**2
    for _ in range(30):
        shrinking = np.linalg.solve(eye + precision * prior, np.column_stack([pull, precision]))
        shared, certainty = prior * shrinking[:, 0], shrinking[:, 1:].diagonal()
        prior = np.where(
            shrinking[:, 0] ** 2 > proofs * certainty * (1 - prior * certainty), shared**2, 0
        ) / (prior * certainty + 1e-300)
    return np.vstack([shared + variety * np.einsum("sij,sj->si", loosened, own - shared), shared]), multiplies
