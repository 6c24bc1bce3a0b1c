"""Filters as the contents of a file, and back."""

from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.network.contents import checked, scale_from_array
from sengi.tables.windows.filters import MAX_STEPS, Bank, Filters, Shape

_MOST_BANKS, _MOST_TAPS = 2000, 100


def filters_to_json(filters: Filters, arrays: dict[str, Array]) -> dict[str, Any]:
    """Their part of the document. Their arrays are added to `arrays`."""
    arrays["channels"] = np.stack(filters.scale)
    arrays["filters"] = np.concatenate([bank.network.params for bank in filters.banks])
    return {
        "banks": [[*bank.shape, bank.units] for bank in filters.banks],
        "window": filters.window,
        "is_fixed": filters.is_fixed,
        "sample_time": filters.sample_time,
    }


def filters_from_json(data: dict[str, Any], arrays: dict[str, Array], channels: int) -> Filters:
    window, time = checks.whole("The window", data["window"], 1, MAX_STEPS), data["sample_time"]
    checks.whole("The number of its delay layers", len(data["banks"]), 1, _MOST_BANKS)
    shapes = [_shape(row, channels, window) for *row, _ in data["banks"]]
    units = [checks.whole("A layer's size", row[-1]) for row in data["banks"]]
    sizes = [(shape.taps * shape.channels + 1) * own for shape, own in zip(shapes, units, strict=True)]
    params = np.split(checked(arrays["filters"], (sum(sizes),)), np.cumsum(sizes)[:-1])
    return Filters(
        [
            Bank.of(shape, part.reshape(-1, own))
            for shape, part, own in zip(shapes, params, units, strict=True)
        ],
        scale_from_array(arrays["channels"], channels),
        window,
        checks.flag("is_fixed", data["is_fixed"]),
        None if time is None else checks.real("The sample time", time, above=0),
    )


def _shape(row: list[Any], channels: int, window: int) -> Shape:
    first, read, taps, spacing = row
    shape = Shape(
        checks.whole("A channel", first, 0),
        checks.whole("A layer's channels", read, 1, channels - first),
        checks.whole("A layer's lags", taps, 1, _MOST_TAPS),
        checks.whole("A layer's spacing", spacing, 1, window),
    )
    if shape.span >= window:
        raise ValueError("a layer reads beyond its window")
    return shape
