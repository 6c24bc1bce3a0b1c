"""`forecast`: from series to what comes next."""

from collections.abc import Sequence
from typing import Any

from sengi import checks
from sengi.errors import InputError
from sengi.forecasting.asking import start_workers
from sengi.forecasting.drivers import DAY_OF_MONTH, driver_values, drivers_of
from sengi.forecasting.fitting import Job, fitted
from sengi.forecasting.model import MOST_STEPS, Forecast, Forecaster, refuse_too_many
from sengi.forecasting.panel import read_panel
from sengi.forecasting.seasons import checked_seasons, seasons_of
from sengi.forecasting.sources import Names, read_source


def forecast(
    series: Any,
    steps: int,
    season: int | Sequence[int] | None = None,
    level: float = 0.9,
    effort: float = 1.0,
    threads: int = 4,
    seed: int = 0,
    *,
    target: str | None = None,
    time: str | bool | None = None,
    by: str | Sequence[str] = (),
    known: str | Sequence[str] = (),
    holidays: str | None = None,
    executor: Any = None,
) -> Forecast:
    """The next `steps` of one series, of a list of them, or of a data frame's `target`, with bounds and a backtest.

    A series has its oldest value first, and NaN where one is missing. Step 1 follows its last value.

    season: the steps in a season, or in two, or 1 for none. By default from the dates, or else from the data.
    time: the column of stamps, or False for none. By default a date index, or the first column of dates.
    by: the columns that tell several series apart.
    known: columns that are known ahead. Last rows with an empty target carry them for the steps to come.
    holidays: a country or a region, such as "US" or "DE-BY".
    executor: a Dask client or any executor, which shares out the series.

    >>> import numpy as np
    >>> months = np.arange(60)
    >>> ahead = forecast(100 + months + 20 * np.cos(months * np.pi / 6), 6)
    >>> ahead.model.seasons, ahead.point.shape, bool(abs(ahead.point[0] - 180) < 1)
    ((12,), (6,), True)
    """
    steps, level = checks.whole("steps", steps, 1, MOST_STEPS), checks.real("level", level, above=0, below=1)
    effort, seed = checks.real("effort", effort, above=0, most=1000), checks.whole("seed", seed, 0)
    threads, given = (
        checks.whole("threads", threads, 1, 1024),
        None if season is None else checked_seasons(season),
    )
    for name, value in {"target": target, "time": time or None, "holidays": holidays}.items():
        if not isinstance(value, str | None):
            raise InputError(f"{name} must be a name, but it is {checks.brief(value)}.")
    source = read_source(series, Names(target, time, _names("by", by), _names("known", known)))
    panel = read_panel(source)
    refuse_too_many(panel, steps)
    drivers = drivers_of(source, panel, holidays)
    panel, ahead = driver_values(drivers, holidays, source, panel, steps)
    values = [each.values for each in panel.series]
    with start_workers(threads, executor) as workers:
        seasons = seasons_of(values, given, panel.calendar)
        members, coefficients, mix, backtest = fitted(
            Job(values, seasons, drivers, ahead, steps, level, effort, seed, workers)
        )
        if drivers[-1:] == [DAY_OF_MONTH] and not coefficients[:, -DAY_OF_MONTH.size :].any():
            drivers, coefficients, ahead = (
                drivers[:-1],
                coefficients[:, : -DAY_OF_MONTH.size],
                [x[:-1] for x in ahead],
            )
        keys, calendar = [each.key for each in panel.series], panel.calendar if source.shows_stamps else None
        model = Forecaster(
            members, mix, steps, level, source.names, calendar, holidays, drivers, keys, coefficients
        )
        if backtest:
            by_series = {name: panel.among_all(errors) for name, errors in backtest.by_series.items()}
            backtest = backtest._replace(by_series=by_series)
        return model.answered(series, source, panel, ahead, steps, level, workers, backtest)


def _names(option: str, value: Any) -> tuple[str, ...]:
    names = (
        [value]
        if isinstance(value, str)
        else []
        if value is None
        else checks.listed(option, value, '["store"]')
    )
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{option} takes the names of columns, but it is {checks.brief(value)}.")
    return tuple(names)
