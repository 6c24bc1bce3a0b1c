"""The network that `identify` returns."""

from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.dynamics.errors import rms
from sengi.dynamics.report import Report
from sengi.dynamics.spread import Spread
from sengi.errors import InputError
from sengi.network.arrays import as_outputs
from sengi.network.narx import NARX
from sengi.network.network import Network

_RECENT = 50  # steps


class IdentifiedModel(NARX):
    """A NARX with the `report` of its search. Fitting it further drops the report, which no longer holds."""

    kind = "IdentifiedModel"
    saved_attributes = ("findings",)
    report: Report | None = None
    spread: Spread | None = None

    def forecast_interval(self, past: Any, steps: int, level: float = 0.9) -> tuple[Array, Array]:
        """Bounds around `forecast(past, steps)` that held a share `level` of the held-out forecasts' targets.

        They widen in proportion where the latest one-step errors in `past` are larger than the held-out ones.
        """
        if self.spread is None:
            raise InputError(
                "Intervals are for a lone series, from sg.identify(None, y), that has not been fitted since."
            )
        forecast = self.forecast(past, steps)
        half_widths = self.spread.half_widths(steps, checks.real("level", level, above=0, below=1))
        recent = as_outputs("past", past, self.topology, self.output_names)[-_RECENT - self.warmup :]
        errors = (self.predict(None, recent) - recent)[self.warmup :]
        half_widths *= np.fmax(rms(errors, 0) / self.spread.sizes[0], 1)
        return forecast - half_widths, forecast + half_widths

    @property
    def findings(self) -> dict[str, Any]:
        """The report and the intervals, as JSON data."""
        return {
            "report": self.report and self.report.to_json(),
            "spread": self.spread and self.spread.to_json(),
        }

    @findings.setter
    def findings(self, data: dict[str, Any]) -> None:
        report, spread, outputs = data["report"], data["spread"], self.topology.outputs
        self.report = None if report is None else Report.from_json(report, outputs)
        self.spread = None if spread is None else Spread.from_json(spread, outputs)

    def take_from(self, other: Network) -> None:
        super().take_from(other)
        self.report = self.spread = None

    def summary(self) -> str:
        return super().summary() + (f"\n{self.report.describe(self.output_names)}" if self.report else "")

    __repr__ = summary
