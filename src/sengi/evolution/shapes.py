"""What a simulator's `draw` returns. This is `sg.shapes`.

The picture is a square from (0, 0) at the bottom left to (1, 1). Any number may be traced, and arrays of them give
a shape for each entry. A `colour` is "player", "rival", "goal", "world" or any of CSS's, and an `opacity` of 0
hides a shape. In the page, a click on a shape with an `action` makes that choice.
"""

from string import Formatter
from typing import Any, NamedTuple

from sengi.checks import brief
from sengi.errors import InputError

__all__ = ["circle", "line", "rectangle", "text"]
NO_ACTION = -1


class Shape(NamedTuple):
    kind: str
    colour: str
    numbers: tuple[Any, ...]  # its opacity, its action, and then its own
    words: tuple[
        tuple[str, int | None], ...
    ] = ()  # pieces of text, each with the decimals of any number after it


def circle(
    x: Any, y: Any, radius: Any, *, colour: str = "world", opacity: Any = 1, action: Any = None
) -> Shape:
    """A disc about (x, y)."""
    return _shape("circle", colour, opacity, action, x, y, radius)


def rectangle(
    x: Any, y: Any, width: Any, height: Any, *, colour: str = "world", opacity: Any = 1, action: Any = None
) -> Shape:
    """A filled rectangle whose bottom left corner is (x, y)."""
    return _shape("rectangle", colour, opacity, action, x, y, width, height)


def line(
    x0: Any, y0: Any, x1: Any, y1: Any, width: Any = 0.005, *, colour: str = "world", opacity: Any = 1
) -> Shape:
    """A line with round ends."""
    return _shape("line", colour, opacity, None, x0, y0, x1, y1, width)


def text(
    x: Any,
    y: Any,
    words: str,
    numbers: Any = (),
    *,
    size: Any = 0.05,
    colour: str = "world",
    opacity: Any = 1,
) -> Shape:
    """Words centred on (x, y). Each `{}` shows one of `numbers` as a whole number, and `{:.2f}` with decimals."""
    numbers = tuple(numbers) if isinstance(numbers, tuple | list) else (numbers,)
    pieces = _pieces(words) if numbers or not isinstance(words, str) else ((words, None),)
    if sum(decimals is not None for _, decimals in pieces) != len(numbers):
        raise InputError(f"The text {brief(words)} needs one {{}} for each of its {len(numbers)} numbers.")
    return _shape("text", colour, opacity, None, x, y, size, *numbers)._replace(words=pieces)


def _pieces(words: Any) -> tuple[tuple[str, int | None], ...]:
    if not isinstance(words, str):
        raise InputError('The words of a text are a string. For a number, write text(x, y, "{}", number).')
    decimals = {None: None, "": 0, "d": 0} | {f".{count}f": count for count in range(10)}
    parts = list(Formatter().parse(words))
    if any(name or conversion or form not in decimals for _, name, form, conversion in parts):
        raise InputError(
            f"The text {brief(words)} may show numbers as {{}} or as {{:.2f}}, and in no other way."
        )
    return tuple((literal, decimals[form]) for literal, _, form, _ in parts)


def _shape(kind: str, colour: Any, opacity: Any, action: Any, *numbers: Any) -> Shape:
    if not isinstance(colour, str):
        raise InputError(
            f'colour must be a name such as "teal", but it is {brief(colour)}. '
            "For one that changes, draw a shape in each colour, and hide one with opacity=."
        )
    return Shape(kind, colour, (opacity, NO_ACTION if action is None else action, *numbers))
