"""The network that `identify` returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.dynamics.bands import Bands, Logged
from sengi.dynamics.errors import BLOWN_UP, rms
from sengi.dynamics.refitting import harm_of_refitting
from sengi.dynamics.report import Report
from sengi.dynamics.sampling import refuse_other_sample_time, sample_time_of
from sengi.dynamics.spread import Spread
from sengi.dynamics.steady import Statics, linearized
from sengi.dynamics.updating import updated
from sengi.errors import InputError
from sengi.model.topology import Layer
from sengi.network.arrays import as_measured, as_numbers, as_outputs, as_rows, is_list_of_recordings
from sengi.network.narx import NARX
from sengi.network.network import Network
from sengi.reading.frames import by_name

_RECENT = 50  # steps
_USUAL_MOVES = 0.3  # deviations: those of random levels that are held for some 20 steps
_USUAL_STEPS = 2000
_EVEN_SPREAD = np.array([[-1], [1]]) * 3**0.5  # the range of uniform values, in deviations


class IdentifiedModel(NARX):
    """A model with the `report` of its search. It is a NARX, or has a hidden state: see `structure`."""

    kind = "IdentifiedModel"
    saved_attributes = ("findings",)
    report: Report | None = None
    spread: Spread | None = None  # of a series' forecasts
    bands: Bands | None = None  # of a plant's free runs

    @property
    def structure(self) -> str:
        """ "narx" if it reads lagged inputs and outputs alone, and else "state_space"."""
        return "state_space" if self.topology.states else "narx"

    @property
    def logged(self) -> Logged:
        """Where a model does not know, it takes its log to have been an ordinary one."""
        inputs, *_, outputs = self.topology.widths
        low_high = [_EVEN_SPREAD.repeat(columns, axis=1) for columns in (inputs, outputs)]
        if self.ranges:
            with np.errstate(over="ignore"):
                sides = zip(self.scaling_or_neutral, self.ranges, strict=True)
                low_high = [scale.applied(ends).clip(-BLOWN_UP, BLOWN_UP) for scale, ends in sides]
        if self.bands is None:
            return Logged(low_high[0], low_high[1], np.full(inputs, _USUAL_MOVES), _USUAL_STEPS)
        return Logged(low_high[0], low_high[1], self.bands.moves, self.bands.steps)

    def _lagged(self) -> Layer:
        if self.topology.states:
            raise InputError(
                "This model has a hidden state, in place of lags and a shortcut. To get a model with those, "
                'pass structure="narx" to sg.identify.'
            )
        return super()._lagged()

    def _weights_of(self, index: int) -> Array:
        return (Network if self.topology.states else NARX)._weights_of(self, index)

    def predict(self, X: Any, measured: Any = None) -> Any:
        """As for any network. A pandas index of times must have the model's sample time."""
        self._check_sample_time(X=X, measured=measured)
        return super().predict(X, measured)

    def forecast(self, past: Any, steps: int, inputs: Any = None) -> Array:
        self._check_sample_time(past=past, inputs=inputs)
        return super().forecast(past, steps, inputs)

    def _check_sample_time(self, **named: Any) -> None:
        for name, data in named.items() if self.sample_time else ():
            for part in data if is_list_of_recordings(data, series=True) else [data]:
                refuse_other_sample_time(name, sample_time_of(part), self.sample_time, "this model")

    def steady_state(self, u: Any = None, near: Any = None) -> Array:
        """The outputs at which the model settles under the constant inputs `u`, as a vector. Rows give rows.

        It is an error if there are none, or several. Of several, it gives those closest to `near`.
        """
        statics, scale = Statics(self), self.scaling_or_neutral.outputs
        given = np.zeros(0) if u is None else as_numbers("u", by_name("u", u, self.input_names))
        if given.ndim < 2 and (given.size <= 1 or self.topology.inputs != 1):
            return scale.undone(statics.chosen(given, near, must_be_stable=True).y)
        points = [statics.chosen(row, near, must_be_stable=True).y for row in given]
        return scale.undone(np.reshape(points, (len(given), self.topology.outputs)))

    def linearize(self, u: Any = None, near: Any = None) -> Any:
        """A discrete `scipy.signal.StateSpace` of small changes about the steady state at `u`.

        It has the user's units, the state of a stream, and the sample time, or else 1. It also serves an
        integrator, and an unstable balance. Of several balances, it takes that with outputs closest to `near`.
        """
        return linearized(self, u, near)

    def update(self, u: Any, y: Any, *, time: Any = None, seed: int = 0) -> "IdentifiedModel":
        """A new model that has weighed more data, given as to `identify`, against what this one knows."""
        return updated(self, u, y, time, checks.whole("seed", seed, 0))

    def predict_interval(self, u: Any, measured: Any = None, level: float = 0.9) -> tuple[Any, Any]:
        """Bounds around `predict(u, measured)` that hold about a share `level` of the true outputs.

        They widen with the steps since the last measured output, where held-out errors did, and wherever the inputs
        leave the range or the pace of training.
        """
        if self.bands is None:
            raise InputError(
                "predict_interval is for a plant from this version's sg.identify that has not been fitted since. "
                "For a lone series, use forecast_interval."
            )
        level, predicted = checks.real("level", level, above=0, below=1), self.predict(u, measured)
        if isinstance(predicted, list):
            parts = zip(u, [None] * len(u) if measured is None else measured, strict=True)
            lower, upper = zip(*(self.predict_interval(*part, level) for part in parts), strict=True)
            return list(lower), list(upper)
        is_measured = np.zeros(len(predicted), bool)
        if measured is not None:
            known = as_measured(measured, self.topology, self.output_names, len(predicted))
            is_measured[: len(known)] = ~np.isnan(known).any(axis=1)
        if not len(predicted):
            return predicted, predicted
        excess = self.bands.excess(self.logged, *self.standardised(u, predicted))
        half_widths = self.bands.half_widths(excess, is_measured, self.warmup, level)
        half_widths *= self.scaling_or_neutral.outputs.scale
        return predicted - half_widths, predicted + half_widths

    def standardised(self, u: Any, y: Array) -> tuple[Array, Array]:
        inputs, outputs = self.scaling_or_neutral
        return (as_rows("u", u, self.topology, self.input_names) - inputs.offset) / inputs.scale, (
            y - outputs.offset
        ) / outputs.scale

    def forecast_interval(self, past: Any, steps: int, level: float = 0.9) -> tuple[Array, Array]:
        """Bounds around `forecast(past, steps)` that held a share `level` of the held-out forecasts' targets.

        They widen in proportion where the latest one-step errors in `past` are larger than the held-out ones.
        """
        if self.spread is None:
            raise InputError(
                "forecast_interval is for a lone series, from sg.identify(None, y), that has not been fitted since. "
                "For a plant, use predict_interval."
            )
        forecast = self.forecast(past, steps)
        half_widths = self.spread.half_widths(steps, checks.real("level", level, above=0, below=1))
        recent = as_outputs("past", past, self.topology, self.output_names)[-_RECENT - self.warmup :]
        errors = (self.predict(None, recent) - recent)[self.warmup :]
        half_widths *= np.fmax(rms(errors, 0) / self.spread.sizes[0], 1)
        return forecast - half_widths, forecast + half_widths

    @contextmanager
    def refitting(self, X: Any, Y: Any) -> Iterator[None]:
        """A fit that harms the model is undone and refused. Any other drops the report, which no longer holds."""
        self._check_sample_time(X=X, Y=Y)
        before = self.copy()
        self.report = self.spread = self.bands = None
        try:
            yield
            if harm := harm_of_refitting(before, self, X, Y):
                raise InputError(
                    f"This fit would spoil the identified model, which is left as it was: {harm}. To learn from "
                    "more steps, use its update(u, y), or pass all the recordings to sg.identify together, as lists."
                )
        except BaseException:
            self.take_from(before)
            raise

    @property
    def findings(self) -> dict[str, Any]:
        """The report, the intervals and the sample time, as JSON data."""
        parts = {"report": self.report, "spread": self.spread, "bands": self.bands}
        return {name: part and part.to_json() for name, part in parts.items()} | {
            "sample_time": self.sample_time
        }

    @findings.setter
    def findings(self, data: dict[str, Any]) -> None:
        (inputs, *_, outputs), time = self.topology.widths, data["sample_time"]
        self.report = None if data["report"] is None else Report.from_json(data["report"], outputs)
        self.spread = None if data["spread"] is None else Spread.from_json(data["spread"], outputs)
        self.bands = (
            None if data["bands"] is None or not inputs else Bands.from_json(data["bands"], inputs, outputs)
        )
        self.sample_time = None if time is None else checks.real("The sample time", time, above=0)

    def summary(self) -> str:
        time = [f"  sample time: {self.sample_time:g}"] if self.sample_time else []
        return "\n".join(
            [super().summary(), *time, *([self.report.describe(self.output_names)] if self.report else [])]
        )

    __repr__ = summary
