"""A champion's action as statements, from the array y of its outputs. They mirror `Actions.take`."""

import numpy as np

from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import Lines, plus
from sengi.network.actions import Actions, Bounds, Choice


def take(listing: Listing, actions: Actions, outputs: int) -> Lines:
    """A choice is returned. Other actions are left in the array `action`."""
    if isinstance(actions, Bounds):
        return _within(listing, actions)
    language = listing.language
    search = language.loop("i", outputs, "if (y[i] > y[best]) best = i;", start=1)
    return [f"{language.counter} best = 0;", *search, f"return {plus(actions.first, 'best')};"]


def describe(actions: Actions, outputs: int) -> str:
    if isinstance(actions, Choice):
        return f"the choice of the largest output, from {actions.first} to {actions.first + outputs - 1}"
    return f"each output within its task's bounds{', as a whole number' * actions.whole}"


def _within(listing: Listing, bounds: Bounds) -> Lines:
    """An endless bound becomes the largest number, since -ffast-math knows no infinity."""
    language, largest = listing.language, float(np.finfo(listing.language.dtype).max)
    low, high = (
        listing.entry(f"action_{name}", np.clip(side, -largest, largest))
        for name, side in (("low", bounds.low), ("high", bounds.high))
    )
    lines = [f"action[i] = y[i] < {low} ? {low} : y[i] > {high} ? {high} : y[i];"]
    if bounds.whole:  # adding a half could itself round
        lines += [
            f"{language.constant} whole = {language.call('floor', 'action[i]')};",
            f"action[i] = action[i] - whole < {language.literal(0.5)} ? whole : whole + 1;",
        ]
    return language.loop("i", len(bounds.low), *lines)
