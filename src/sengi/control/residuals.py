"""The classic tests of a model's errors: whether they foretell each other, and whether an input foretells them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import rms
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.report import UNDER_FEEDBACK
from sengi.dynamics.simulating import scored_run
from sengi.reading.logs import Log

_LAGS = 25  # beyond the model's longest
_CHANCE = 0.01  # that a sound model fails a test at any lag
_SLIGHT = 0.1  # a correlation that explains 1% of the errors


class Correlation(NamedTuple):
    lags: Array
    values: Array
    bound: float  # which chance alone stays within

    @property
    def passes(self) -> bool:
        return bool(abs(self.values).max(initial=0) <= self.bound)

    def verdict(self, passed: str, failed: str) -> str:
        if self.passes:
            return f"Passed: {passed}"
        worst = abs(self.values).argmax()
        found = f"The correlation is {self.values[worst]:.2f} at lag {self.lags[worst]}"
        if abs(self.values[worst]) < _SLIGHT:
            return f"{found}: more than chance, but too little to matter."
        return f"Failed. {found}: {failed}"


class ResidualTests(NamedTuple):
    """Of one output."""

    kind: str  # of the errors
    own: Correlation
    by_input: list[Correlation]

    @property
    def own_verdict(self) -> str:
        return self.own.verdict(
            "the errors look like pure noise.",
            "an error foretells later ones. If the inputs pass, the cause is a disturbance or filtered noise, "
            "and the model may still be right.",
        )

    def input_verdict(self, column: int) -> str:
        return self.by_input[column].verdict(
            "nothing of this input is left in the errors.",
            "the model misses part of this input's effect. More effort, or a log with more moves, may find it.",
        )


def residual_tests(
    model: IdentifiedModel, logs: Sequence[Log], outputs: int, inputs: int
) -> list[ResidualTests]:
    """For the first few outputs and inputs.

    A right model leaves noise in its free run if the sensor is noisy, and in its single steps if the plant is, so the
    smaller errors are tested. Under feedback an input rightly follows the errors before it, and so a free run's.
    """
    u, y = (np.concatenate([getattr(log, side) for log in logs]) for side in "uy")
    runs = {"one-step": scored_run(model, logs, one_step=True)}
    if not (model.report and UNDER_FEEDBACK in model.report.notes):
        runs["free-run"] = scored_run(model, logs)
    lags, tests = np.arange(min(_LAGS + model.topology.memory[0], len(y) // 4) + 1), []
    for output in range(outputs):
        options = {kind: (y - run)[:, output] for kind, run in runs.items()}
        kind = min(options, key=lambda kind: float(np.nan_to_num(rms(options[kind]), nan=np.inf)))
        errors = _standard(options[kind])
        known, own = max(int(np.isfinite(options[kind]).sum()), 1), _correlation(errors, errors, lags)
        by_input = []
        for values in map(_standard, u.T[:inputs]):
            # Bartlett's formula: two signals that each vary slowly agree by chance more often.
            variance = max(2 * own @ _correlation(values, values, lags) - 1, 1) / known
            by_input.append(_tested(lags[1:], _correlation(values, errors, lags[1:]), variance))
        tests.append(ResidualTests(kind, _tested(lags[1:], own[1:], 1 / known), by_input))
    return tests


def _tested(lags: Array, values: Array, variance: float) -> Correlation:
    from scipy.special import ndtri

    return Correlation(lags, values, float(-ndtri(_CHANCE / 2 / max(len(lags), 1)) * variance**0.5))


def _standard(values: Array) -> Array:
    """With a mean of 0 and a length of 1. What is not known counts as the mean."""
    known = np.isfinite(values)
    centred = np.where(known, values - values[known].sum() / max(known.sum(), 1), 0)
    return centred / (np.linalg.norm(centred) or 1)


def _correlation(earlier: Array, later: Array, lags: Array) -> Array:
    return np.array([earlier[: len(earlier) - lag] @ later[lag:] for lag in lags])
