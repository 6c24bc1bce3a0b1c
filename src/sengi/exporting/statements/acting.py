"""A champion's action as statements, from its outputs y and any flags `legal`. They mirror `take` and `masked`."""

import numpy as np

from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import Lines, block, plus
from sengi.network.actions import FREE, Actions, Bounds, Choice, Several, action_size

# With no legal choice the first one stands, as it does among equals.
IMPROVE = "if (legal ? legal[i] && (!legal[best] || y[i] > y[best]) : y[i] > y[best]) best = i;"


def take(listing: Listing, actions: Actions, outputs: int) -> Lines:
    """A choice is returned. Other actions are left in the array `action`."""
    if isinstance(actions, Choice):
        return [*_best(listing, slice(0, outputs)), f"return {plus(actions.first, 'best')};"]
    if isinstance(actions, Bounds):
        return _within(listing, actions)
    lines, place = [], 0
    for part, span in actions.spans:
        if isinstance(part, Choice):
            choice = plus(part.first - span.start, "best")
            lines += block("", *_best(listing, span), f"action[{place}] = {choice};")
        else:
            lines += _within(listing, part, span.start, place)
        place += action_size(part, span.stop - span.start)
    return lines


def _best(listing: Listing, span: slice) -> Lines:
    language = listing.language
    search = language.loop("i", span.stop, IMPROVE, start=span.start + 1)
    return [f"{language.counter} best = {span.start};", *search]


def describe(actions: Actions, outputs: int) -> str:
    if isinstance(actions, Several):
        return f"{action_size(actions, outputs)} numbers, one for each choice and each bounded output of its task"
    if isinstance(actions, Choice):
        return f"the choice of the largest output, from {actions.first} to {actions.first + outputs - 1}"
    return f"each output within its task's bounds{', as a whole number' * actions.whole}"


def _within(listing: Listing, bounds: Bounds, start: int = 0, place: int = 0) -> Lines:
    """An endless bound becomes the largest number, since -ffast-math knows no infinity."""
    language, largest = listing.language, float(np.finfo(listing.language.dtype).max)
    low, high = (
        listing.entry(f"action_{name}{start or ''}", np.clip(side, -largest, largest))
        for name, side in (("low", bounds.low), ("high", bounds.high))
    )
    y, action = f"y[{plus(start, 'i')}]", f"action[{plus(place, 'i')}]"
    lines = [f"{action} = {y} < {low} ? {low} : {y} > {high} ? {high} : {y};"]
    if bounds.are_switches:
        flag = f"legal[{plus(start, 'i')}]"
        lines.append(f"if (legal && {flag} < {FREE}) {action} = {flag};")
    if bounds.whole:  # adding a half could itself round
        lines += [
            f"{language.constant} whole = {language.call('floor', action)};",
            f"{action} = {action} - whole < {language.literal(0.5)} ? whole : whole + 1;",
        ]
    return language.loop("i", len(bounds.low), *lines)
