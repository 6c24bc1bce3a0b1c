"""`Forecaster`, a fitted model of some series, and `Forecast`, its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.forecasting.asking import Question, Workers, ask, start_workers
from sengi.forecasting.backtest import Backtest
from sengi.forecasting.drivers import Driver, driver_values
from sengi.forecasting.members import Members, blended
from sengi.forecasting.mixing import Mix
from sengi.forecasting.outlook import as_frame_like, columns_of
from sengi.forecasting.panel import Panel, read_panel, title
from sengi.forecasting.sources import Names, Source, read_source
from sengi.reading.frames import is_pandas
from sengi.reading.time.calendars import Calendar

MOST_STEPS, _MOST_VALUES = 1_000_000, 20_000_000  # ahead of a series, and of all


@dataclass(frozen=True, repr=False)
class Forecast:
    """`point`, `lower` and `upper` are (steps,) for one series, and (series, steps) for a list or with `by`."""

    point: Array
    lower: Array
    upper: Array
    level: float
    model: "Forecaster"
    backtest: Backtest | None  # None if the series are too short, or the model was fitted before
    columns: dict[str, Array]  # of the `frame`
    panel: Panel
    _time: tuple[str, Any] | None  # the column of the stamps, and the type that the user's had
    _is_for_pandas: bool

    @property
    def notes(self) -> list[str]:
        return self.panel.notes

    @cached_property
    def frame(self) -> Any:
        """A row for each step of each series: of pandas if the data were, and otherwise of Polars."""
        return as_frame_like(self.columns, self._time, is_for_pandas=self._is_for_pandas)

    def describe_backtest(self) -> str:
        return (
            repr(self.backtest)
            if self.backtest
            else "The series is too short to measure errors in a backtest."
        )

    def __repr__(self) -> str:
        lines = [*self.notes, self.model.summary()]
        return "\n".join([*lines, repr(self.backtest)] if self.backtest else lines)


@dataclass(repr=False)
class Forecaster:
    """What `sg.forecast` has learned. It holds none of the series, and can be saved and exported."""

    members: Members
    mix: Mix
    steps: int
    level: float
    names: Names
    calendar: Calendar | None
    holidays: str | None
    drivers: list[Driver]
    keys: list[tuple[str, ...]]  # of the series that it was fitted to
    coefficients: Array  # of the drivers' terms, for each of those and last for any other

    @property
    def seasons(self) -> tuple[int, ...]:
        return self.members.seasons

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.members.names, self.mix.weights.tolist(), strict=True))

    def forecast(
        self,
        series: Any,
        steps: int | None = None,
        *,
        level: float | None = None,
        threads: int = 4,
        executor: Any = None,
    ) -> Forecast:
        """Continue newer data with no fitting. They take the same form, and may hold other series."""
        steps = self.steps if steps is None else checks.whole("steps", steps, 1, MOST_STEPS)
        level = self.level if level is None else checks.real("level", level, above=0, below=1)
        categories = [driver.name for driver in self.drivers if driver.labels]
        source = read_source(series, self._names_for(series), categories)
        panel = read_panel(source, self.calendar if source.shows_stamps else None)
        refuse_too_many(panel, steps)
        panel, values = driver_values(self.drivers, self.holidays, source, panel, steps)
        with start_workers(checks.whole("threads", threads, 1, 1024), executor) as workers:
            return self.answered(series, source, panel, values, steps, level, workers)

    def _names_for(self, data: Any) -> Names:
        """Plain arrays will do wherever the model needs no other column."""
        is_plain = (
            isinstance(data, list | tuple) or getattr(data, "ndim", 2) == 1 or isinstance(data, pl.Series)
        )
        return Names(self.names.target) if is_plain and not self.names.known else self.names

    def answered(
        self,
        data: Any,
        source: Source,
        panel: Panel,
        values: Sequence[Array],
        steps: int,
        level: float,
        workers: Workers,
        backtest: Backtest | None = None,
    ) -> Forecast:
        # Series in a list are known by their places only while it is as long.
        is_other_list = bool(source.keys) and not source.names.by and len(panel.series) != len(self.keys)
        places = {} if is_other_list else {key: place for place, key in enumerate(self.keys)}
        own = np.array([places.get(series.key, -1) for series in panel.series])
        questions = [
            Question(series.values, np.array([len(series.values)]), x, self.coefficients[place])
            for series, x, place in zip(panel.series, values, own, strict=True)
        ]
        ahead, drivers = np.arange(1, steps + 1), self.drivers if self.coefficients.any() else []
        opinions = ask(workers, self.members, drivers, questions, ahead, level)
        widths = self.mix.stretches(ahead, np.append(self.mix.own_widths, 1)[own, None])
        with np.errstate(all="ignore"):
            found = np.array(blended(opinions, self.mix.weights, widths))
        if not (is_sound := np.isfinite(found).all(axis=(0, 2))).all():
            name = title(panel.series[is_sound.argmin()].key) or checks.brief(source.names.target)
            raise InputError(
                f"The values of the series {name} are too large to compute with. Change their unit."
            )
        answers = np.array([*map(panel.among_all, found)])
        columns, time = columns_of(source, panel, found)
        is_for_pandas = is_pandas(data[0] if isinstance(data, list | tuple) else data)
        point, lower, upper = answers if source.keys else answers[:, 0]
        return Forecast(point, lower, upper, level, self, backtest, columns, panel, time, is_for_pandas)

    def summary(self) -> str:
        seasons = (
            f"season{'s' * len(self.seasons[1:])} of {' and '.join(f'{each:,}' for each in self.seasons)}"
        )
        pace = f" of {self.calendar.describe()}" if self.calendar and self.calendar.unit != "number" else ""
        shares = sorted(self.weights.items(), key=lambda pair: -pair[1])
        lines = [
            f"Forecaster of {self.names.target!r} in {len(self.keys):,} series, {count(self.steps, 'step')}{pace} "
            f"ahead, with {f'the {seasons} steps' if self.seasons else 'no season'}.",
            "Mix: " + ", ".join(f"{share:.0%} {name}" for name, share in shares if share >= 0.005) + ".",
        ]
        return "\n".join([*lines, *self._describe_effects()])

    __repr__ = summary

    def _describe_effects(self) -> list[str]:
        lines, first = [], 0
        for driver in self.drivers:
            own, first = self.coefficients[:, first : first + driver.size], first + driver.size
            typical = own[:-1].mean(axis=0)
            if driver.labels:
                largest = np.argsort(-abs(typical))[:3]
                parts = [
                    f"{self._shown(typical[k])} for {driver.labels[k + 1]!r}" for k in largest if typical[k]
                ]
            else:
                parts = [f"{self._shown(typical[0])} for a rise of {_rise(driver)}"] if typical[0] else []
                parts += [f"{self._shown(typical[1])} a step later"] * bool(typical[1]) + ["curved"] * bool(
                    typical[2:].any()
                )
            lines.append(f"Effect of {driver.name!r}: {', '.join(parts) or 'none found'}.")
        return lines

    def _shown(self, coefficient: float) -> str:
        if not self.members.multiplies:
            return f"{coefficient:+.3g}"
        return f"{np.expm1(coefficient):+.1%}" if coefficient < 2 else f"×{np.exp(min(coefficient, 700)):.3g}"


def _rise(driver: Driver) -> str:
    return f"{np.expm1(min(driver.scale, 700)):.1%}" if driver.shape == "logarithm" else f"{driver.scale:.3g}"


def refuse_too_many(panel: Panel, steps: int) -> None:
    if len(panel.series) * steps > _MOST_VALUES:
        raise InputError(
            f"{len(panel.series):,} series of {steps:,} steps are over the limit of {_MOST_VALUES:,} values."
        )
