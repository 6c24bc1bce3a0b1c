"""What `identify` found, and how well the model did on steps that it did not see."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from sengi import checks

Verdict: TypeAlias = Literal["network", "linear", "mean"]

RIVALS = {"model": "this model", "linear": "linear ARX", "last_value": "last value", "mean": "mean"}
VERDICTS: dict[Verdict, str] = {
    "network": "A network did best.",
    "linear": "No network did clearly better than a linear model, so this model is linear.",
    "mean": "Nothing did better than the mean, so this model gives the mean.",
}
INTERRUPTED = (
    "The search was interrupted: this is the best model so far, and a whole search may find a better one."
)


@dataclass(frozen=True, repr=False)
class Report:
    """`one_step` and `free_run` give an RMSE for each output, in its units, under each key of `RIVALS`.

    A plant runs free through each held-out block, and a lone series for 1 to `horizon` steps.
    The same held-out steps guided the search, so the model's own errors are a little optimistic.
    """

    verdict: Verdict
    held_out_steps: int
    one_step: dict[str, list[float]]
    free_run: dict[str, list[float]]
    horizon: int | None
    notes: list[str]

    @property
    def interrupted(self) -> bool:
        return INTERRUPTED in self.notes

    @property
    def free_run_title(self) -> str:
        return "free run" if self.horizon is None else f"1 to {self.horizon} ahead"

    def describe(self, output_names: tuple[str, ...] | None = None) -> str:
        lines = self.notes.copy() if self.interrupted else [VERDICTS[self.verdict], *self.notes]
        for output in range(len(self.one_step["model"])):
            name = repr(output_names[output]) if output_names else f"output {output}"
            lines += [
                f"RMSE of {name} on {self.held_out_steps:,} held-out steps:",
                f"  {'':12}{'one step':>12}{self.free_run_title:>18}",
            ]
            for key, title in RIVALS.items():
                one_step, free_run = (shown(table[key][output]) for table in (self.one_step, self.free_run))
                lines.append(f"  {title:12}{one_step:>12}{free_run:>18}")
        return "\n".join(lines)

    __repr__ = describe

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so an error that blew up or could not be measured is null."""
        tables = {
            name: {
                key: [e if math.isfinite(e) else None for e in errors]
                for key, errors in getattr(self, name).items()
            }
            for name in ("one_step", "free_run")
        }
        return asdict(self) | tables

    @classmethod
    def from_json(cls, data: dict[str, Any], outputs: int) -> "Report":
        checks.named("verdict", data["verdict"], VERDICTS)  # type: ignore[arg-type]
        one_step, free_run = (
            {
                key: np.nan_to_num(np.array(data[name][key], float), nan=np.inf).reshape(outputs).tolist()
                for key in RIVALS
            }
            for name in ("one_step", "free_run")
        )
        horizon = None if data["horizon"] is None else checks.whole("horizon", data["horizon"])
        notes = [note if str.isprintable(note) else repr(note) for note in data["notes"]]
        steps = checks.whole("held_out_steps", data["held_out_steps"])
        return cls(data["verdict"], steps, one_step, free_run, horizon, notes)


def shown(error: float) -> str:
    return f"{error:.4g}" if math.isfinite(error) else "blew up" if error > 0 else "unmeasured"
