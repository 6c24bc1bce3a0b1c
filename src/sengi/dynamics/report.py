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
UNDER_FEEDBACK = (
    "The inputs follow the outputs, so the log was taken under feedback. The model is of the plant alone, and its "
    "free-run error includes the disturbances that the controller held back."
)
AT_ONCE = (
    "An input acts within its own step. If that was a controller's answer to the outputs, pass feedthrough=False "
    "(--no-feedthrough)."
)
WITHIN = "Within "  # how the note on a size budget begins
_MOST_HORIZONS = 8


@dataclass(frozen=True, repr=False)
class Report:
    """`one_step` and `free_run` give an RMSE for each output, in its units, under each key of `RIVALS`.

    A plant runs free through the held-out steps, and a lone series for 1 to `horizon` steps.
    The steps are the last of the log, and the errors those of a twin of the model whose search never saw them.
    `by_horizon` gives a plant's RMSE after so many free steps, and `trusted_steps` how many can be believed.
    """

    verdict: Verdict
    held_out_steps: int
    one_step: dict[str, list[float]]
    free_run: dict[str, list[float]]
    horizon: int | None
    notes: list[str]
    by_horizon: dict[int, list[float]]
    trusted_steps: int | None

    @property
    def interrupted(self) -> bool:
        return INTERRUPTED in self.notes

    @property
    def free_run_title(self) -> str:
        return "free run" if self.horizon is None else f"1 to {self.horizon} ahead"

    @property
    def some_horizons(self) -> dict[int, list[float]]:
        """As much of `by_horizon` as is worth showing."""
        return dict(list(self.by_horizon.items())[:: 1 + len(self.by_horizon) // _MOST_HORIZONS])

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
            if self.trusted_steps is not None:
                errors = (f"{steps:,}: {shown(each[output])}" for steps, each in self.some_horizons.items())
                lines.append(f"  by horizon: {', '.join(errors)}")
        return "\n".join(lines + self.describe_trust())

    def describe_trust(self) -> list[str]:
        if self.trusted_steps is None:
            return []
        return [
            f"Trust a free run for {checks.count(self.trusted_steps, 'step')}. "
            "After that, its errors pass half the outputs' own spread."
        ]

    __repr__ = describe

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so an error that blew up or could not be measured is null."""
        tables = {
            name: {
                str(key): [e if math.isfinite(e) else None for e in errors]
                for key, errors in getattr(self, name).items()
            }
            for name in ("one_step", "free_run", "by_horizon")
        }
        return asdict(self) | tables

    @classmethod
    def from_json(cls, data: dict[str, Any], outputs: int) -> "Report":
        checks.named("verdict", data["verdict"], VERDICTS)  # type: ignore[arg-type]

        measured = ~np.isnan(np.array(data["free_run"]["mean"], float)).reshape(
            outputs
        )  # a mean cannot blow up

        def errors(values: Any) -> list[float]:
            return np.where(
                measured, np.nan_to_num(np.array(values, float), nan=np.inf).reshape(outputs), np.nan
            ).tolist()

        one_step, free_run = (
            {key: errors(data[name][key]) for key in RIVALS} for name in ("one_step", "free_run")
        )
        by_horizon = {
            checks.whole("A horizon", int(key)): errors(values) for key, values in data["by_horizon"].items()
        }
        trusted = (
            None if data["trusted_steps"] is None else checks.whole("trusted_steps", data["trusted_steps"], 0)
        )
        horizon = None if data["horizon"] is None else checks.whole("horizon", data["horizon"])
        notes = [note if str.isprintable(note) else repr(note) for note in data["notes"]]
        steps = checks.whole("held_out_steps", data["held_out_steps"])
        return cls(data["verdict"], steps, one_step, free_run, horizon, notes, by_horizon, trusted)


def describe_poles(
    integrating: tuple[int, ...], is_unstable: bool, names: tuple[str, ...] | None
) -> list[str]:
    """What the report says of a model whose outputs need not stay bounded."""
    outputs = " and ".join(repr(names[output]) if names else f"output {output}" for output in integrating)
    integrates = f"The data show an integrator in {outputs}: it keeps any level, and can drift without bound."
    unstable = "The data show an unstable system, so a long free run can grow without bound."
    return [integrates] * bool(integrating) + [unstable] * is_unstable


def level(value: float, spread: float) -> str:
    """With digits enough to tell it from values that lie about `spread` apart."""
    extra = math.log10(abs(value) / spread) if 0 < spread < abs(value) < math.inf else 0
    return f"{value:.{min(4 + int(extra), 15)}g}"


def from_to(low: float, high: float) -> str:
    spread = high - low or abs(high) / 1e3
    return f"from {level(low, spread)} to {level(high, spread)}"


def shown(error: float) -> str:
    return f"{error:.4g}" if math.isfinite(error) else "blew up" if error > 0 else "unmeasured"
