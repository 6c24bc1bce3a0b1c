"""The charts of a plant's behaviour, and of a closed loop."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from sengi.checks import Array
from sengi.control.residuals import Correlation
from sengi.report.drawing import BACKDROP, CLASSES, DATA, MODEL, drawn, new_figure, outline, short

_POINTS = 300


@drawn
def step_responses(responses: Mapping[str, Array], step_time: float, time: str) -> Figure:
    figure, (axes,) = new_figure(2.8)
    for (label, response), colour in zip(responses.items(), CLASSES, strict=False):
        steps, values = outline(response, 0, _POINTS)
        axes.plot(steps * step_time, values, color=colour, label=label)
    axes.axhline(0, color=BACKDROP, linewidth=0.8)
    axes.set(xlabel=time, ylabel="change for a unit of input")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@drawn
def static_curve(u: Array, y: Array, is_stable: Array, names: Sequence[str]) -> Figure:
    """A hollow dot is a balance from which the model runs away."""
    figure, (axes,) = new_figure(2.8)
    is_one_line = is_stable.all() and len(set(u)) == len(u)
    axes.plot(u[is_stable], y[is_stable], "o-" if is_one_line else "o", color=MODEL, markersize=4)
    axes.plot(u[~is_stable], y[~is_stable], "o", color=MODEL, markersize=4, markerfacecolor="none")
    axes.set(xlabel=short(names[0], 40), ylabel=short(names[1], 24))
    return figure


@drawn
def bode(frequencies: Array, responses: Mapping[str, Array], time: str) -> Figure:
    figure, (top, bottom) = new_figure(4, nrows=2, sharex=True)
    for (label, response), colour in zip(responses.items(), CLASSES, strict=False):
        top.semilogx(frequencies, 20 * np.log10(abs(response) + 1e-300), color=colour, label=label)
        bottom.semilogx(frequencies, np.degrees(np.unwrap(np.angle(response))), color=colour)
    top.set(ylabel="gain, dB")
    bottom.set(
        xlabel=f"cycles in {time}", ylabel="phase, degrees", ylim=(max(bottom.get_ylim()[0], -540), None)
    )
    bottom.xaxis.set_major_formatter("{x:g}")
    bottom.minorticks_off()
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@drawn
def correlations(tests: Mapping[str, Correlation]) -> Figure:
    """The band is what chance alone would give."""
    figure, panels = new_figure(2.4, ncols=len(tests), sharey=True)
    for axes, (title, (lags, values, bound)) in zip(panels, tests.items(), strict=True):
        axes.axhspan(-bound, bound, color=BACKDROP, alpha=0.4, linewidth=0)
        axes.plot(lags, values, ".-", color=MODEL)
        axes.set(xlabel="lag", title=short(title, 48 // len(tests)))
    panels[0].set(ylabel="correlation")
    return figure


@drawn
def episode(setpoints: Mapping[int, Array], runs: Mapping[str, Array], names: Sequence[str]) -> Figure:
    """A strip for each name. A run has a row for each of them, and some rows have setpoints."""
    figure, strips = new_figure(0.6 + 1.7 * len(names), nrows=len(names), sharex=True)
    for row, (axes, name) in enumerate(zip(strips, names, strict=True)):
        if row in setpoints:
            axes.plot(*outline(setpoints[row], 0, 2 * _POINTS), color=BACKDROP, linewidth=3, label="setpoint")
        for (label, run), colour in zip(runs.items(), (DATA, MODEL), strict=False):
            axes.plot(*outline(run[row], 0, 2 * _POINTS), color=colour, label=label)
        axes.set(ylabel=short(name, 16))
    strips[-1].set(xlabel="step")
    figure.align_ylabels()
    figure.legend(*strips[min(setpoints)].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
