"""The page for a forecast."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import count
from sengi.forecasting.backtest import RIVALS, Backtest, shown
from sengi.forecasting.model import Forecast
from sengi.forecasting.panel import title
from sengi.report import charts
from sengi.report.page import element, paragraphs, table

_MOST_DRAWN, _MOST_LISTED = 4, 10


def forecast_parts(ahead: Forecast, summary: Sequence[str]) -> list[str]:
    series, tested = ahead.panel.series, ahead.backtest
    parts = paragraphs([*summary, *ahead.model.summary().splitlines()])
    parts += [
        element("h2", "Backtest"),
        *(_backtest(tested) if tested else [element("p", ahead.describe_backtest())]),
    ]
    largest = np.argsort([-np.nanmean(abs(each.values)) for each in series], kind="stable")[:_MOST_DRAWN]
    parts.append(element("h2", "Forecasts of the largest series" if series[_MOST_DRAWN:] else "Forecast"))
    parts += [part for place in largest for part in _outlook(ahead, place)]
    if tested and series[1:]:
        errors = {name: values[ahead.panel.places] for name, values in tested.by_series.items()}
        worst = [k for k in np.argsort(-errors["model"])[:_MOST_LISTED] if not np.isnan(errors["model"][k])]
        rows = {title(series[k].key): [f"{errors[name][k]:.3f}" for name in RIVALS] for k in worst}
        parts += [element("h2", "The worst series"), element("p", "By their MASE in the backtest:")]
        parts.append(table(list(RIVALS.values()), rows))
        parts += [
            part for place in worst[:_MOST_DRAWN] if place not in largest for part in _outlook(ahead, place)
        ]
    return parts


def _backtest(tested: Backtest) -> list[str]:
    heading, *_, held = repr(tested).splitlines()
    rows = {name: [f"{tested.mae[key]:.4g}", shown(tested.mase[key])] for key, name in RIVALS.items()}
    parts = [element("p", heading), table(["MAE", "MASE"], rows), element("p", held)]
    if len(tested.by_step["model"]) > 1:
        parts += [element("p", f"The error by how far ahead, up to {count(tested.steps, 'step')}:")]
        parts += [charts.errors_by_step({name: tested.by_step[key] for key, name in RIVALS.items()})]
    return parts


def _outlook(ahead: Forecast, place: int) -> list[str]:
    series, row = ahead.panel.series[place], ahead.panel.places[place]
    point, lower, upper = (np.atleast_2d(part)[row] for part in (ahead.point, ahead.lower, ahead.upper))
    recent = series.values[-max(100, 4 * len(point)) :]
    return [
        *[element("h3", title(series.key))] * bool(series.key),
        charts.outlook(recent, point, lower, upper, ahead.level),
    ]
