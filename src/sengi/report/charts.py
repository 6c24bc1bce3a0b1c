"""The charts that judge a model. Each returns HTML, of a size that does not grow with the data."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sengi.checks import Array
from sengi.evolution.history import Generation, Rating
from sengi.report.drawing import BACKDROP, CLASSES, DATA, GOAL, MODEL, drawn, new_figure, outline, short
from sengi.report.effects import Effect
from sengi.report.page import element
from sengi.training.history import Epoch

MOST_BARS, MOST_CLASSES = 20, 30
COLOURS = {"player": MODEL, "rival": CLASSES[1], "goal": GOAL, "world": DATA}  # for the roles in a game


@drawn
def learning_curves(curve: Sequence[Epoch], loss: str) -> Figure:
    figure, (axes,) = new_figure(3.2)
    epochs, training, held_out = np.array([epoch[:3] for epoch in curve], float).T
    axes.plot(epochs, training, ".-", color=DATA, label="training rows")
    axes.plot(epochs, held_out, ".-", color=MODEL, label="validation rows")
    axes.set(xlabel="epoch", ylabel=loss)
    if 0 < 30 * training.min() < training.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        floor = held_out.min() / 300  # a training loss near zero would flatten the rest
        if training.min() < floor:
            axes.set_ylim(floor, 1.5 * max(training.max(), held_out.max()))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@drawn
def fitness_curves(history: Sequence[Generation]) -> Figure:
    figure, (axes,) = new_figure(3.5)
    number, best, mean, champion = np.array(history).T
    line = ".-" if len(number) < 30 else "-"
    axes.plot(number, mean, line, color=DATA, label="mean member")
    axes.plot(number, best, line, color=GOAL, label="best member")
    axes.plot(number, champion, line, color=MODEL, label="champion, on new episodes")
    axes.set(xlabel="generation", ylabel="fitness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@drawn
def rating_curve(ratings: Sequence[Rating]) -> Figure:
    figure, (axes,) = new_figure(3.5)
    axes.plot(*np.transpose(ratings), ".-", color=MODEL)
    axes.axhline(0, color=BACKDROP, linewidth=0.8)
    axes.set(xlabel="generation", ylabel="rating of its champion")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def agreement(measured: Array, predicted: Array, points: int = 1500) -> list[str]:
    """One against the other, and then the residuals."""
    known = np.isfinite(measured) & np.isfinite(predicted)
    pairs = measured[known], predicted[known]
    return [_scatter(*pairs, points), element("h2", "Residuals"), _residuals(*pairs, points)]


@drawn
def _scatter(measured: Array, predicted: Array, points: int) -> Figure:
    figure, (axes,) = new_figure(4)
    _dots(axes, measured, predicted, points)
    ends = [measured.min(), measured.max()] if len(measured) else []
    axes.plot(ends, ends, color=DATA, linewidth=0.8)
    axes.set(xlabel="measured", ylabel="predicted")
    return figure


@drawn
def _residuals(measured: Array, predicted: Array, points: int) -> Figure:
    figure, (left, right) = new_figure(3.2, ncols=2, sharey=True, width_ratios=[3, 1])
    errors = measured - predicted
    _dots(left, predicted, errors, points)
    left.axhline(0, color=DATA, linewidth=0.8)
    left.set(xlabel="predicted", ylabel="measured − predicted")
    reach = abs(errors).max(initial=0) or 1
    right.hist(
        errors, 41, range=(-reach, reach), orientation="horizontal", histtype="stepfilled", color=MODEL
    )
    right.set(xlabel="rows")
    return figure


@drawn
def confusion(truth: Array, predicted: Array) -> Figure:
    """Counts, shaded by their share of the true class. Beyond the commonest classes, the rest are pooled."""
    classes, numbers = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    kept = np.sort(np.argsort(-np.bincount(numbers), kind="stable")[:MOST_CLASSES])
    labels = [short(label, 20) for label in classes[kept]] + ["all others"] * (len(kept) < len(classes))
    places, size = np.full(len(classes), len(kept)), len(labels)
    places[kept] = range(len(kept))
    counts = np.zeros((size, size), int)
    np.add.at(counts, tuple(places[numbers].reshape(2, -1)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    figure, (axes,) = new_figure(min(3 + size / 5, 8))
    axes.imshow(shares, cmap="Oranges", vmin=0, vmax=1, interpolation="none", aspect="auto")
    for row, column in np.argwhere(counts):
        colour, points = "w" if shares[row, column] > 0.6 else "k", min(11, 190 / size)
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=points)
    axes.set_xticks(range(size), labels, rotation=90 * (size * max(map(len, labels)) > 64))
    axes.set_yticks(range(size), labels)
    axes.set(xlabel="predicted", ylabel="true")
    return figure


@drawn
def importance(rises: Mapping[str, float], label: str) -> Figure:
    """Bars for the largest few rises. A rise that is not finite is that of a simulation that blew up."""
    names = sorted(rises, key=lambda name: -rises[name])[:MOST_BARS]
    values = np.array([rises[name] for name in names])
    figure, (axes,) = new_figure(0.9 + 0.28 * len(names))
    bars = axes.barh(range(len(names)), np.where(np.isfinite(values), values, 0), 0.7, color=MODEL)
    texts = [f"{float(f'{value:.3g}'):g}" if np.isfinite(value) else "blew up" for value in values]
    for place, (bar, text) in enumerate(zip(bars, texts, strict=True)):
        axes.annotate(text, (max(bar.get_width(), 0), place), (4, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(names)), [short(name, 32) for name in names])
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
    return figure


@drawn
def effects(by_input: Mapping[str, Effect], label: str) -> Figure:
    """A panel for each input, all on one scale: a curve for numbers and dates, and a dot for each label."""
    across = min(len(by_input), 3)
    down = -(-len(by_input) // across)
    figure, panels = new_figure(0.3 + 2.5 * down, nrows=down, ncols=across, sharey=True)
    for axes, (name, (values, curves)) in zip(panels, by_input.items(), strict=False):
        are_labels = values.dtype == object
        for (title, means), colour in zip(curves.items(), CLASSES, strict=False):
            x, line = (np.arange(len(values)), "o") if are_labels else (values, ".-")
            axes.plot(x, means, line, color=colour, label=short(title, 20))
        if are_labels:
            labels = ["(missing)" if value is None else short(value, 12) for value in values]
            axes.set_xticks(range(len(values)), labels, rotation=90 * (sum(map(len, labels)) > 20))
            axes.margins(x=0.15)
        elif values.dtype.kind == "M":
            axes.tick_params("x", labelrotation=90)
        axes.set(xlabel=short(name, 28))
    for axes in panels[len(by_input) :]:
        axes.remove()
    figure.supylabel(label, size="medium")
    if any(next(iter(by_input.values())).curves):
        lines = panels[0].get_lines()
        figure.legend(
            lines, [str(line.get_label()) for line in lines], loc="outside upper center", ncols=len(CLASSES)
        )
    return figure


@drawn
def calibration(said: Array, found: Array, rows: Array, label: str) -> Figure:
    """Each bar is two standard errors to either side, if the probability is true."""
    figure, (axes,) = new_figure(4)
    axes.plot([0, 1], [0, 1], color=DATA, linewidth=0.8)
    doubt = 2 * np.sqrt((said * (1 - said)).clip(0) / rows)
    axes.vlines(said, (said - doubt).clip(0), (said + doubt).clip(max=1), color=BACKDROP, linewidth=3)
    axes.plot(said, found, "o-", color=MODEL)
    axes.set(xlabel=f"probability given to {short(label, 40)}", ylabel="share of rows in which it was true")
    return figure


@drawn
def simulation(
    measured: Array,
    simulated: Array,
    first: int = 0,
    points: int = 1500,
    inputs: Mapping[str, Array] | None = None,
) -> Figure:
    """A strip for each of `inputs`, then the output, then its residual."""
    inputs = inputs or {}
    heights = [0.8] * len(inputs) + [3, 1]
    figure, (*strips, top, bottom) = new_figure(
        0.2 + sum(heights), nrows=len(heights), sharex=True, height_ratios=heights
    )
    for strip, (name, values) in zip(strips, inputs.items(), strict=True):
        strip.plot(*outline(values, first, points // len(inputs)), color=DATA)
        strip.set(ylabel=short(name, 10))
    top.plot(*outline(measured, first, points), color=BACKDROP, label="measured", linewidth=3)
    top.plot(*outline(simulated, first, points), color=MODEL, label="simulated", linewidth=1)
    bottom.plot(*outline(measured - simulated, first, points), color=MODEL)
    bottom.set(xlabel="step", ylabel="residual")
    figure.align_ylabels()
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@drawn
def outlook(past: Array, values: Array, lower: Array, upper: Array, level: float) -> Figure:
    figure, (axes,) = new_figure(3.6)
    axes.plot(*outline(past, 1 - len(past), 1500), color=DATA, label="measured")
    steps = np.unique(np.linspace(0, len(values), 1000).astype(int))
    band = (np.r_[past[-1], bound][steps] for bound in (lower, upper))
    axes.plot(*outline(np.r_[past[-1], values], 0, 1500), color=MODEL, label="forecast")
    axes.fill_between(steps, *band, color=MODEL, alpha=0.2, linewidth=0, label=f"{100 * level:g}% bounds")
    axes.set(xlabel="steps after the last value")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@drawn
def errors_by_step(errors: Mapping[str, Mapping[int, float]]) -> Figure:
    figure, (axes,) = new_figure(3)
    for (name, by_step), colour in zip(errors.items(), (MODEL, DATA, BACKDROP), strict=True):
        axes.plot(list(by_step), list(by_step.values()), color=colour, label=name)
    axes.set(xlabel="steps ahead", ylabel="MASE", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _dots(axes: Axes, x: Array, y: Array, most: int) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:most]
    axes.plot(x[shown], y[shown], "s", color=MODEL, markersize=3, markeredgewidth=0, alpha=0.5)
