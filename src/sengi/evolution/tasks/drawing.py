"""How a simulator is shown and played in a page: its traced `draw`, its keys and its pace."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import brief
from sengi.errors import FormulaError, InputError
from sengi.evolution.shapes import NO_ACTION, Shape
from sengi.evolution.tasks.nests import numbers_in, rebuilt
from sengi.evolution.tasks.tracer import traced
from sengi.formula import Formula
from sengi.formula.arrays.cells import cells_of, check_size
from sengi.formula.symbol import DRAWING
from sengi.network.actions import Bounds

Keys = dict[str | None, list[float]]  # the action of each key, and under None that of no key at all
_MOST_SHAPES = 5000
_ARROWS = [("ArrowLeft", "ArrowRight"), ("ArrowDown", "ArrowUp"), ("a", "d"), ("s", "w")]
_SPOKEN = {"space": " "} | {way.lower(): f"Arrow{way}" for way in ("Left", "Right", "Up", "Down")}


class Drawing(NamedTuple):
    """`formula` leads from the state to the numbers of all the `shapes`, which hold their places among its outputs."""

    formula: Formula
    shapes: list[Shape]
    has_clicks: bool


def trace_drawing(draw: Callable[..., Any], first_state: Any) -> Drawing:
    shapes: list[Shape] = []
    clicks: list[bool] = []

    @wraps(draw)
    def drawing(random: Any, *values: Any) -> tuple[Any, ...]:
        places: dict[int, tuple[int, Any]] = {}  # shapes share most of their numbers
        shapes.clear()
        for shape in _single_shapes(draw(rebuilt(first_state, iter(values)))):
            own = (places.setdefault(id(number), (len(places), number))[0] for number in shape.numbers)
            shapes.append(shape._replace(numbers=tuple(own)))
            clicks.append(not shape.numbers[1].is_constant(NO_ACTION))
            if len(shapes) > _MOST_SHAPES:
                raise FormulaError(f"It draws more than {_MOST_SHAPES:,} shapes, which is the limit.")
        return tuple(number for _, number in places.values())

    token = DRAWING.set(True)
    try:
        return Drawing(traced(drawing, len(numbers_in(first_state)))[0], shapes, any(clicks))
    finally:
        DRAWING.reset(token)


def _single_shapes(drawn: Any) -> Iterator[Shape]:
    if isinstance(drawn, Shape):
        numbers = [cells_of(number) for number in drawn.numbers]
        check_size(np.broadcast_shapes(*(cells.shape for cells in numbers)))
        yield from (drawn._replace(numbers=entry) for entry in np.broadcast(*numbers))
    elif isinstance(drawn, tuple | list | Iterator):
        for part in drawn:
            yield from _single_shapes(part)
    else:
        raise FormulaError(f"It must return a list of shapes from sg.shapes, but gave {brief(drawn)}.")


def usual_keys(outputs: int, bounds: Bounds | None, has_clicks: bool, has_rules: bool) -> Keys:
    """Arrows for numbers, or for two or three choices. More choices have the digits, and the game waits for them.

    So do choices that are not always legal, since the one for no key might not be.
    """
    if bounds is not None:
        rest = np.clip(0, bounds.low, bounds.high)
        keys: Keys = {None: rest.tolist()}
        for output, pair in enumerate(_ARROWS[:outputs]):
            for key, bound, step in zip(
                pair, (bounds.low[output], bounds.high[output]), (-1, 1), strict=True
            ):
                pushed = bound if np.isfinite(bound) else rest[output] + step
                keys[key] = np.where(np.arange(outputs) == output, pushed, rest).tolist()
        return keys
    if has_clicks:
        return {}
    if outputs <= 3 and not has_rules:
        return {None: [0], " ": [1]} if outputs == 2 else {"ArrowLeft": [0], None: [1], "ArrowRight": [2]}
    return {key: [choice] for choice, key in enumerate("1234567890"[:outputs])}


def checked_keys(keys: Any, outputs: int, bounds: Bounds | None) -> Keys:
    if not isinstance(keys, Mapping) or not all(
        key is None or (isinstance(key, str) and key) for key in keys
    ):
        raise InputError(
            'keys must give the action for each key, such as {"ArrowLeft": 0, "ArrowRight": 2, None: 1}, '
            f"but it is {brief(keys)}."
        )
    return {
        key and _SPOKEN.get(key.lower(), key): _checked_action(f"keys[{key!r}]", action, outputs, bounds)
        for key, action in keys.items()
    }


def _checked_action(name: str, action: Any, outputs: int, bounds: Bounds | None) -> list[float]:
    if bounds is None:
        return [checks.whole(name, action, 0, outputs - 1)]
    numbers = list(action) if np.iterable(action) else [action]
    if len(numbers) != outputs:
        raise InputError(f"{name} has {len(numbers)} numbers, but an action has {outputs}.")
    return [checks.real(name, number, -1e300) for number in numbers]
