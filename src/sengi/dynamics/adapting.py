"""Weighing new steps against what a model knows. All is in that model's standard units."""

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.drift import Drift, Explanation, explanations
from sengi.dynamics.errors import BLOWN_UP, correlation_time, rms, simulation_errors
from sengi.dynamics.folds import Span, between, cut_to, last_fold, thinned, with_past
from sengi.dynamics.records import Records, rescaled
from sengi.dynamics.rehearsing import rehearsal, rehearsed
from sengi.dynamics.report import Report
from sengi.dynamics.steady import in_standard_units
from sengi.dynamics.trials import FIRST_ROWS, RUN
from sengi.network.network import Network

if TYPE_CHECKING:
    from sengi.dynamics.model import IdentifiedModel

_SHORTEST_RUN, _LONGEST_RUN = 32, 256
_SLACK = 2  # times its known error, up to which a model is taken to be as right as ever
_TELLING = 0.25  # of the old log's steps: from so many, new ones teach even a model that is as right as ever
_MEMORIES = 4  # times its signals' memory: how long a model's own faults last
_USUAL_SPAN = 50  # steps for which they do, if that memory is unknown
_STIRRED = 2.5  # times the errors, by which an output must move to show anything
_CLEARLY = 0.8  # of the errors on the last steps, which new weights must come down to
_EXACT = 1e-6  # deviations


class Adapted(NamedTuple):
    """Each network has a scaling, which leads from the old model's units to its own."""

    network: Network
    outcome: Literal["changed", "same", "outside", "still"]
    drifts: list[tuple[Drift, float]]
    is_retrained: bool
    rivals: list[tuple[Network, float]]  # other accounts of the same steps, and their odds beside this one


class Adapter:
    """A plant is judged by free runs of `run` steps. That is 0, for single steps, where no run can be trusted."""

    def __init__(self, model: "IdentifiedModel", report: Report, steps: int, seed: int) -> None:
        self._network, self._model, self._seed = in_standard_units(model), model, seed
        trusted = _LONGEST_RUN if report.trusted_steps is None else min(report.trusted_steps, _LONGEST_RUN)
        self.run = trusted * (model.topology.inputs > 0 and trusted >= _SHORTEST_RUN)
        scale = model.scaling_or_neutral.outputs.scale
        self._noise, free = (_sound(errors["model"] / scale) for errors in (report.one_step, report.free_run))
        if model.bands and self.run:
            free = rms(model.bands.after(1 + np.arange(min(self.run, steps))), 0)
        self._known = _sound(free if self.run else self._noise)
        self._span = _MEMORIES * model.bands.memory if model.bands else _USUAL_SPAN

    def adapted(self, records: Records) -> Adapted:
        best, *others = self._explained(records, 1)
        # Where even its best account has the model off its ground, larger errors are due, and show no change.
        weights = self._known / np.hypot(self._known, self._beyond(best.network, records)[:, None])
        if weights.min() < 1:
            best, *others = self._explained(records, weights)
        trained = self._retrained(best, records)
        if trained is None and not best.drifts and self._excess(best) == 0:
            return Adapted(self._network, "same" if weights.mean() > 1 / _SLACK else "outside", [], False, [])
        if (trained is None and not best.drifts) or not self._is_shown(trained or best.network, records):
            return Adapted(self._network, "still", [], False, [])
        rivals = [(other.network, other.odds) for other in others] + [(self._network, 1.0)] * bool(
            self._excess(best)
        )
        drifts = list(zip(best.drifts, best.sizes.tolist(), strict=True))
        return Adapted(trained or best.network, "changed", drifts, trained is not None, rivals)

    def errors(self, network: Network, records: Records, spans: list[Span] | None = None) -> Array:
        """As shares of those that the model has always made."""
        errors = simulation_errors(network, records, self._runs(records, spans), one_step=not self.run)
        return errors.clip(-BLOWN_UP, BLOWN_UP) / self._known

    def doubt(self, adapted: Adapted, records: Records) -> Array:
        """How far its rivals stray from it under other inputs. That tells less, the more the new steps show."""
        network, random = adapted.network, np.random.default_rng(0)
        signals = rehearsal(in_standard_units(network), self._model.logged, 0 * self._noise, random)
        u, y = (
            [*map(scale.undone, parts)]
            for scale, parts in zip(network.scaling_or_neutral, signals, strict=True)
        )
        rivals, others = adapted.rivals if y else [], records._replace(u=u, y=y)
        squares = sum(
            (odds * rms(self.errors(rival, others), 0) ** 2 for rival, odds in rivals), 0 * self._known
        )
        return np.sqrt(squares / (1 + sum(odds for _, odds in rivals))) / max(records.steps / self._span, 1)

    def _explained(self, records: Records, weights: Array | float) -> list[Explanation]:
        def errors_of(trial: Network) -> Array:
            return np.nan_to_num(self.errors(trial, records)) * weights

        return explanations(self._network, records.scaling, errors_of, self._span, paced=bool(self.run))

    def _excess(self, explanation: Explanation) -> float:
        return max(float(np.square(explanation.errors).mean(axis=0).max()) - _SLACK**2, 0)

    def _retrained(self, start: Explanation, records: Records) -> Network | None:
        """What errors remain after the drifts show how wrong the old knowledge has become, and so what it is worth.

        They may also come from a disturbance, which is why they must teach something about the last steps.
        """
        logged, excess, network = self._model.logged, self._excess(start), start.network
        if not excess and records.steps < _TELLING * logged.steps:
            return None
        worth = 1 / (1 / logged.steps + excess * max(correlation_time(start.errors), 1) / records.steps)

        def trained(steps: Records) -> Network:
            own = rescaled(steps, steps.scaling.then(network.scaling_or_neutral))
            return network.like(
                rehearsed(
                    in_standard_units(network), own, logged, self.run, worth, self._noise, self._seed
                ).params
            )

        earlier, last = last_fold(records, network.warmup)
        before, after = (
            rms(self.errors(each, records, last)) for each in (network, trained(cut_to(records, earlier)))
        )
        return trained(records) if after < (_CLEARLY if excess else 1) * before else None

    def _is_shown(self, network: Network, records: Records) -> bool:
        """Whether each output that it changes has moved, and moved as it says.

        Behind a regulator or a stuck sensor an output stands still, and a model that ignores its inputs does best.
        """
        if not records.inputs:
            return True
        before, after = (self.errors(each, records) for each in (self._network, network))
        y = np.concatenate(with_past(records, self._runs(records), 0)[1]) / self._known
        spread = np.sqrt(np.fmax(rms(y, 0) ** 2 - (np.nansum(y, 0) / np.isfinite(y).sum(0).clip(1)) ** 2, 0))
        is_stirred = spread > _STIRRED * np.fmax(rms(after, 0), 1)
        return bool(is_stirred.any() and is_stirred[rms(before - after, 0) > 1].all())

    def _beyond(self, network: Network, records: Records) -> Array:
        bands, logged, warmup, parts = self._model.bands, self._model.logged, network.warmup, []
        inputs, outputs = network.scaling_or_neutral
        for u, y in zip(*with_past(records, self._runs(records), warmup), strict=True):
            predicted = outputs.applied(network.predict(u, y[:warmup] if self.run else y))
            beyond = (
                bands.beyond(bands.excess(logged, inputs.applied(u), predicted))
                if bands
                else np.zeros(len(u))
            )
            parts.append(beyond[warmup:])
        return np.concatenate(parts)

    def _runs(self, records: Records, spans: list[Span] | None = None) -> list[Span]:
        spans, run = thinned(spans or between(records, 0, records.steps), FIRST_ROWS, RUN), self.run or RUN
        return [
            Span(recording, first, min(first + run, stop))
            for recording, start, stop in spans
            for first in range(max(start, self._network.warmup), stop, run)
        ]


def _sound(errors: Array) -> Array:
    return np.nan_to_num(errors, nan=1).clip(_EXACT, BLOWN_UP)
