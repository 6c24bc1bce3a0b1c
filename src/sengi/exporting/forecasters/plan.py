"""What an exported forecaster takes, and its whole arithmetic."""

from typing import NamedTuple

import numpy as np

from sengi.errors import InputError
from sengi.exporting.forecasters.recording import Row, in_order
from sengi.exporting.statements.printing import Lines, quoted
from sengi.forecasting.effects import terms_of
from sengi.forecasting.members import blended
from sengi.forecasting.model import Forecaster
from sengi.forecasting.rows import Rows, ages_of

_MOST_READ, _MOST_STEPS = 12_000, 2000


class Plan(NamedTuple):
    model: Forecaster

    @property
    def width(self) -> int:
        """Of the input `past`."""
        read, multiple = self.model.members.window
        return (read // multiple + 1) * multiple

    @property
    def inputs(self) -> dict[str, int]:
        """The columns of each. A known input covers the past and the steps ahead."""
        known = {f"known{k}": self.width + self.model.steps for k in range(len(self.model.drivers))}
        return {"past": self.width, **known, "series": 1}

    def answer(self, past: Rows, *others: Rows) -> Rows:
        """The forecast and its bounds, end to end."""
        model, (*known, series) = self.model, others
        ahead, count = np.arange(1, model.steps + 1), len(model.keys)
        is_own = np.where((series if count > 1 else 0 * (series < 0)) == np.arange(count), 1.0, 0.0)
        effects = None
        if model.coefficients.any():
            own = is_own @ (model.coefficients[:-1] - model.coefficients[-1]) + model.coefficients[-1]
            effect: Rows = sum(own[:, [k]] * term for k, term in enumerate(terms_of(model.drivers, known)))
            effects = effect[:, np.arange(self.width)], effect[:, self.width - 1 + ahead]
        past = np.where(ages_of(past) < model.members.window[0], past, np.nan)
        opinions = model.members.opinions(past, ahead, model.level, effects)
        widths = model.mix.stretches(ahead, is_own @ (model.mix.own_widths[:, None] - 1) + 1)
        return np.hstack(blended(opinions, model.mix.weights, widths))

    def recorded(self) -> list[Row]:
        """The operations in order. The last gives the answer."""
        if self.model.members.window[0] > _MOST_READ or self.model.steps > _MOST_STEPS:
            raise InputError(
                f"This forecaster reads {self.model.members.window[0]:,} values and gives {self.model.steps:,}, but an "
                f"export can read {_MOST_READ:,} and give {_MOST_STEPS:,}. Use coarser steps or a shorter season."
            )
        return in_order(
            [self.answer(*(Row("input", width, (), name) for name, width in self.inputs.items()))]
        )

    def legend(self) -> Lines:
        model = self.model
        lines = [
            f"It gives {model.steps} steps of {quoted(model.names.target)}, with {100 * model.level:g}% bounds.",
            "past: the values so far, the oldest first, with NaN for a missing one.",
        ]
        if model.drivers:
            lines.append(
                "known: these columns, for each of those steps and each step ahead. A label is its place, from 0."
            )
            lines += [
                f"  {quoted(d.name)}{': ' * bool(d.labels)}{', '.join(map(quoted, d.labels))}"
                for d in model.drivers
            ]
        if model.keys[1:]:
            lines.append("series: the place of the series in this list, from 0, or -1 for any other.")
            lines += [f"  {place} {quoted(' / '.join(key))}" for place, key in enumerate(model.keys)]
        return lines
