"""What all charts share: their colours and style, and the way to HTML."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sengi.checks import Array
from sengi.report.page import chart

P = ParamSpec("P")

MODEL, DATA, GOAL, BACKDROP = "#d9480f", "#495057", "#2b8a3e", "#adb5bd"
CLASSES = MODEL, "#1971c2", GOAL, "#9c36b5", DATA
_STYLE = {
    "date.converter": "concise",
    "text.parse_math": False,  # a dollar in a name is a dollar
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
}


def drawn(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def html(*args: P.args, **options: P.kwargs) -> str:
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            return chart(draw(*args, **options))

    return html


def new_figure(height: float, **grid: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure((8, height), layout="constrained")
    return figure, list(figure.subplots(squeeze=False, **grid).flat)


def short(name: object, most: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else f"{text[: most - 6]}…{text[-5:]}"


def outline(values: Array, first: int, most: int) -> tuple[Array, Array]:
    """Steps and values. A long series keeps the least and the greatest of each stretch, so no peak is lost."""
    values = np.where(np.isfinite(values), values, np.nan)
    if len(values) <= most:
        return first + np.arange(len(values)), values
    starts = np.linspace(0, len(values), most // 2, endpoint=False).astype(int)
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return first + starts.repeat(2), extremes.ravel()
