"""What inputs of a network one column gives. Each code has plain features, and may have fine ones too."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array
from sengi.reading.columns.labels import fold

OWN_INPUTS = 200  # for the commonest labels of a column
MOST_LABELS, FEWEST_RARE = 10_000, 2  # that a column keeps; the rows that a label needs if it has no input
_DEVIATIONS_PER_SPREAD = 0.75  # of a normal distribution, where the spread is that between the quartiles
_PERIODS = 1.0, 7.0, 365.2425  # days
_LEAST_PHASE = 1e-3  # of a period; times that differ less within it, as midnights do, say nothing of it


def bent(z: Any) -> Any:
    """z itself up to ±3, so that linear relations between columns survive, and then a smooth bend towards ±5."""
    z = np.clip(z, -1e15, 1e15)  # flat long before this, and its square still fits a float
    within = np.clip(z, -3, 3)
    return within + (z - within) / np.sqrt(1 + np.square(z - within) / 4)


class NumberCode(NamedTuple):
    """The plain feature is z = (x − centre) / scale, bent softly beyond the bulk of the data.

    The fine ones rise from −½ to ½ between each pair of `knots`, which are quantiles. They let a small
    network follow sharp local changes, as trees do (Gorishniy, Rubachev and Babenko 2022).
    A missing number stands at the centre, and has a flag of its own if training saw any.
    """

    centre: float
    scale: float
    knots: list[float]
    flags_missing: bool
    marks: tuple[float, ...] = ()  # values such as -999, which `Column.read` takes for missing

    @classmethod
    def learn(cls, values: Array, bins: int) -> "NumberCode":
        known = np.sort(values[~np.isnan(values)])
        if not len(known):
            return cls(0.0, 1.0, [], True)
        lower, centre, upper = _quantiles(known, 4)[1:4].tolist()
        # The quartiles ignore outliers, but in a column that is mostly one value they lie together.
        others = abs(known[known != centre] - centre)
        usual = float(np.median(others)) if len(others) else abs(centre) or 1.0
        scale = _DEVIATIONS_PER_SPREAD * (upper - lower) or usual
        # No one value may take up more than a bin.
        distinct, counts = np.unique(known, return_counts=True)
        capped = np.repeat(distinct, counts.clip(max=1 + len(known) // (4 * max(bins, 1))))
        knots = np.unique(_quantiles(capped, bins)).tolist()
        return cls(centre, scale, knots if len(knots) > 2 else [], len(known) < len(values))

    @property
    def widths(self) -> tuple[int, int]:
        return 1 + self.flags_missing, max(len(self.knots) - 1, 0)


class _CategoryFields(NamedTuple):
    labels: list[str | None]
    shares: list[float]
    effects: Sequence[list[float]] = ()  # a number for each label, in each
    own: int = OWN_INPUTS  # the most labels that have an input


class CategoryCode(_CategoryFields):
    """An input for each common label, less its share of the rows. So a label never seen, all zeros, is the average.

    The label None stands for a missing cell. With rare labels too, the fine features are each label's `effects`.
    """

    @classmethod
    def learn(cls, labelled: Mapping[str, int], rows: int) -> "CategoryCode":
        """From the number of rows with each label. The rest of the `rows` have none."""
        counts: dict[str | None, int] = dict(labelled.items())
        if gaps := rows - sum(labelled.values()):
            counts[None] = gaps
        ranked = sorted(counts, key=lambda label: (-counts[label], fold(label or ""), label))
        rare = (label for label in ranked[OWN_INPUTS:MOST_LABELS] if counts[label] >= FEWEST_RARE)
        labels = [*ranked[:OWN_INPUTS], *rare]
        return cls(labels, [counts[label] / rows for label in labels])

    @property
    def widths(self) -> tuple[int, int]:
        return min(len(self.labels), self.own), len(self.effects)

    def places(self, cells: list[str | None]) -> list[int]:
        """Each cell's place among the labels: that of its spelling, or the first that folds alike, or −1."""
        places = self._by_spelling
        try:
            return [*map(places.__getitem__, cells)]
        except KeyError:
            found = {c: places[c] if c in places else self._by_fold.get(c and fold(c), -1) for c in {*cells}}
            return [*map(found.__getitem__, cells)]

    def numbers(self, values: Array) -> Array:
        return np.array(self.places(values.tolist()), np.intp)

    def effects_at(self, places: list[int]) -> Array:
        """(effects, places), with zeros for the place −1."""
        return self._effects_and_zeros.take(places, axis=1)

    @cached_property
    def _effects_and_zeros(self) -> Array:
        return np.pad(self.effects, [(0, 0), (0, 1)])

    @cached_property
    def _by_spelling(self) -> dict[str | None, int]:
        return {label: place for place, label in enumerate(self.labels)}

    @cached_property
    def _by_fold(self) -> dict[str | None, int]:
        return {label and fold(label): self._by_spelling[label] for label in reversed(self.labels)}

    def __getstate__(self) -> None:
        """A pickle holds the fields alone, and nothing that was worked out from them."""


class DateCode(NamedTuple):
    """Days since 1970 as a number, and the sine and cosine of the first two harmonics of each of `periods`.

    Those are the day, the week and the year, where the data varies within one and spans more than one.
    """

    days: NumberCode
    periods: list[float]

    @classmethod
    def learn(cls, values: Array, bins: int) -> "DateCode":
        times = as_number(values)
        known = times[~np.isnan(times)]
        spanned = [period for period in _PERIODS if len(known) and np.ptp(known) > period]
        periods = [period for period in spanned if np.ptp(known % period) > _LEAST_PHASE * period]
        return cls(NumberCode.learn(times, bins), periods)

    @property
    def widths(self) -> tuple[int, int]:
        plain, fine = self.days.widths
        return plain + 4 * len(self.periods), fine

    def cycles(self, values: Array) -> Array:
        """(rows, 4 · periods): the plain features that follow those of the `days`."""
        angles = 2 * np.pi * as_number(values)[:, None] / np.outer(self.periods, [1, 0.5]).ravel()
        return np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))


Code: TypeAlias = NumberCode | CategoryCode | DateCode


def as_number(values: Array) -> Any:
    """Dates as days since 1970. Numbers pass as they are."""
    return (values - np.datetime64(0, "us")) / np.timedelta64(1, "D") if values.dtype.kind == "M" else values


def _quantiles(ordered: Array, parts: int) -> Array:
    """The values that cut a sorted array into equal parts, with its two ends."""
    return ordered[np.linspace(0, len(ordered) - 1, parts + 1).round().astype(int)]
