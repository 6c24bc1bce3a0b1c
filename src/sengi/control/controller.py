"""The network that `design_controller` returns, and how it did beside its rival."""

import zlib
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.control.duty import shown_names
from sengi.dynamics.report import from_to
from sengi.network.contents import checked
from sengi.network.network import Network

LAWS = {"pi": "PI", "network": "network"}
SETPOINT = "_setpoint"  # after the name of an output


class Marks(NamedTuple):
    """One law's, on the model. `errors` and `moves` are mean sizes in a step, in the user's units."""

    cost: float
    errors: list[float]  # of each output that is held
    moves: list[float]  # of each input
    settles: bool  # at every setpoint, with no offset and no ringing, if the model is right
    robustness: float  # the share of flawed plants on which it stops ringing


@dataclass(frozen=True, repr=False)
class LoopReport:
    """`law` was chosen, by the `marks` of each. The PI controller's gains have a row for each input, and a column
    for each output that is held. Its integral gains are for one step."""

    law: str
    marks: dict[str, Marks]
    proportional: list[list[float]]
    integral: list[list[float]]
    setpoints: list[list[float]]
    limits: list[list[float]]
    notes: list[str]

    def rows(self, held: list[str], inputs: list[str]) -> dict[str, list[str]]:
        """A table with a column for each law."""
        marks = self.marks.values()
        rows = {"cost": [f"{m.cost:.4g}" for m in marks]}
        rows |= {
            f"mean error of {name}": [f"{m.errors[i]:.4g}" for m in marks] for i, name in enumerate(held)
        }
        rows |= {
            f"mean move of {name}": [f"{m.moves[i]:.4g}" for m in marks] for i, name in enumerate(inputs)
        }
        rows["settles with no offset"] = ["yes" if m.settles else "no" for m in marks]
        return rows | {"calm if the model errs": [f"{m.robustness:.0%}" for m in marks]}

    def sentences(self, held: list[str], inputs: list[str]) -> list[str]:
        lines = [f"This is the {LAWS[self.law]} controller.", *self.notes]
        for names, ranges, verb in ((held, self.setpoints, "holds"), (inputs, self.limits, "moves")):
            lines += [
                f"It {verb} {name} {from_to(a, b)}." for name, (a, b) in zip(names, ranges, strict=True)
            ]
        for name, *gains in zip(inputs, self.proportional, self.integral, strict=True):
            lines += [
                f"The PI controller's gains from {output} to {name} are Kp = {p:.4g}, and Ki = {i:.4g} a step."
                for output, p, i in zip(held, *gains, strict=True)
                if p or i
            ]
        return lines

    def describe(self, held: list[str], inputs: list[str]) -> str:
        rows = {"": [LAWS[law] for law in self.marks]} | self.rows(held, inputs)
        width = max(map(len, rows))
        table = [
            f"  {title:{width}}" + "".join(f"{cell:>12}" for cell in cells) for title, cells in rows.items()
        ]
        return "\n".join([*self.sentences(held, inputs), "On fresh episodes of the model:", *table])

    def __repr__(self) -> str:
        return self.describe(
            shown_names(None, "setpoint", len(self.setpoints)), shown_names(None, "input", len(self.limits))
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"marks": {law: marks._asdict() for law, marks in self.marks.items()}}

    @classmethod
    def from_json(cls, data: dict[str, Any], seen: int, inputs: int) -> "LoopReport":
        held = checks.whole("The number of setpoints", len(data["setpoints"]), 1, seen // 2)

        def numbers(values: Any, *shape: int) -> Any:
            return checked(np.array(values, float), shape).tolist()

        def marks(law: str) -> Marks:
            own = data["marks"][law]
            sizes = numbers(own["cost"]), numbers(own["errors"], held), numbers(own["moves"], inputs)
            return Marks(*sizes, checks.flag("settles", own["settles"]), numbers(own["robustness"]))

        checks.named("law", data["law"], LAWS)
        return cls(
            data["law"],
            {law: marks(law) for law in LAWS if law in data["marks"]},
            numbers(data["proportional"], inputs, held),
            numbers(data["integral"], inputs, held),
            numbers(data["setpoints"], held, 2),
            numbers(data["limits"], inputs, 2),
            [note if str.isprintable(note) else repr(note) for note in data["notes"]],
        )


class Controller(Network):
    """It reads the setpoints and then the measured outputs, and gives the plant's inputs, within their limits.

    A stream's `measured` is for the inputs that the plant really got, where something overrode these.
    """

    kind = "Controller"
    saved_attributes = ("findings",)
    _judged: tuple[int, LoopReport] | None = None

    @property
    def report(self) -> LoopReport | None:
        """None once its weights have been changed."""
        return self._judged[1] if self._judged and self._judged[0] == zlib.crc32(self.params.data) else None

    @report.setter
    def report(self, report: LoopReport | None) -> None:
        self._judged = None if report is None else (zlib.crc32(self.params.data), report)

    @property
    def findings(self) -> dict[str, Any]:
        return {"report": self.report and self.report.to_json(), "sample_time": self.sample_time}

    @findings.setter
    def findings(self, data: dict[str, Any]) -> None:
        topology, report, time = self.topology, data["report"], data["sample_time"]
        self.report = (
            None if report is None else LoopReport.from_json(report, topology.inputs, topology.outputs)
        )
        self.sample_time = None if time is None else checks.real("The sample time", time, above=0)

    def signal_names(self, report: LoopReport) -> tuple[list[str], list[str]]:
        """Of the outputs that are held, and of the inputs, as messages show them."""
        held = [name.removesuffix(SETPOINT) for name in (self.input_names or ())[: len(report.setpoints)]]
        return shown_names(held, "setpoint", len(report.setpoints)), shown_names(
            self.output_names, "input", len(report.limits)
        )

    def summary(self) -> str:
        time = [f"  sample time: {self.sample_time:g}"] if self.sample_time else []
        judged = [self.report.describe(*self.signal_names(self.report))] if self.report else []
        return "\n".join([super().summary(), *time, *judged])

    __repr__ = summary
