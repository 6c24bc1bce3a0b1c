"""The page for a plant."""

from collections.abc import Sequence

import numpy as np

from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.report import RIVALS, VERDICTS, shown
from sengi.dynamics.simulating import scored_run
from sengi.network.summary import summarise
from sengi.reading.logs import Log
from sengi.report import charts
from sengi.report.behaviour import behaviour_parts
from sengi.report.importance import when_held
from sengi.report.page import element, folded, paragraphs, table

_MOST_OUTPUTS, _MOST_INPUTS = 4, 3
_CLOSE_UP = 300  # steps
_SEEN = "The model has seen these steps, so judge it by the held-out errors above."


def plant_parts(model: IdentifiedModel, logs: Sequence[Log], summary: Sequence[str]) -> list[str]:
    names = (model.output_names or ())[:_MOST_OUTPUTS]
    y, simulated = np.concatenate([log.y for log in logs]), scored_run(model, logs)
    parts, points = _opening(model, summary), 1500 // len(names)
    inputs = dict(zip(model.input_names or (), np.concatenate([log.u for log in logs]).T, strict=True))
    rises = when_held(model, logs) if len(inputs) > 1 else None
    drawn = inputs if len(inputs) <= _MOST_INPUTS else None
    if len(names) < y.shape[1]:
        parts.append(element("p", f"The charts are of the first {len(names)} outputs."))
    for output, name in enumerate(names):
        measured, run = y[:, output], simulated[:, output]
        parts += [
            element("h2", f"Simulation of {name}"),
            element("p", f"A free run from the inputs, with recordings end to end. {_SEEN}"),
            charts.simulation(measured, run, 0, max(points, 900), drawn),
        ]
        if len(y) > max(points, 900):
            first = len(y) - _CLOSE_UP
            parts += [
                element("p", "Its last steps:"),
                charts.simulation(measured[first:], run[first:], first),
            ]
        parts += [
            element("h2", f"Simulated against measured {name}"),
            *charts.agreement(measured, run, points),
        ]
        if rises is not None:
            parts += [
                element("h2", f"Importance of each input to {name}"),
                element("p", "How much the error of that run grows when an input is held at its mean."),
                charts.importance(dict(zip(inputs, rises[:, output], strict=True)), "rise in RMSE"),
            ]
    return parts + behaviour_parts(model, logs, len(names), min(len(inputs), _MOST_INPUTS))


def _opening(model: IdentifiedModel, summary: Sequence[str]) -> list[str]:
    """The summary, the held-out errors beside their baselines, and the layers behind a fold."""
    report = model.report
    assert report is not None
    parts = paragraphs([*summary, *report.notes])
    parts += [element("p", f"The sample time is {model.sample_time:g}.")] if model.sample_time else []
    parts += [element("h2", "Held-out errors"), element("p", VERDICTS[report.verdict])]
    for output, name in enumerate(model.output_names or ()):
        rows = {
            title: [shown(errors[key][output]) for errors in (report.one_step, report.free_run)]
            for key, title in RIVALS.items()
        }
        parts += [
            element("p", f"RMSE of {name!r} on {report.held_out_steps:,} held-out steps:"),
            table(["one step", report.free_run_title], rows),
        ]
        if report.trusted_steps is not None:
            by_horizon = {
                f"{steps:,}": [shown(errors[output])] for steps, errors in report.some_horizons.items()
            }
            parts += [element("p", "By the number of free steps:"), table(["RMSE"], by_horizon)]
    layers = folded("Layers and lags", element("pre", summarise(model)))
    return [*parts, *paragraphs(report.describe_trust()), layers]
