"""NumPy's functions of whole arrays, on cells."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import FormulaError
from sengi.formula.arrays.cells import accumulated, along, cells_of, check_size, each, elementwise, reduced
from sengi.formula.arrays.indexing import read
from sengi.formula.spellings import SPELLINGS
from sengi.formula.symbol import Symbol, lift

# NumPy's own code serves for these, since it only moves entries about, or adds and multiplies them.
# Each is listed with the number of its first arguments that are arrays.
_MOVES = (
    "reshape ravel transpose swapaxes moveaxis squeeze expand_dims broadcast_to flip fliplr flipud rot90 tile"
)
_MOVES += " repeat pad delete diag diagonal trace tril triu diff copy shape ndim size split array_split"
_OF_TWO = "append dot vdot inner outer matmul cross kron tensordot"
AS_THEY_ARE = dict.fromkeys(_MOVES.split(), 1) | dict.fromkeys(_OF_TWO.split(), 2)
JOINS = ("stack", "concatenate", "hstack", "vstack", "column_stack")  # as they are too, on a list of arrays


def _mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    return elementwise("divide", reduced("add", a, axis, keepdims=keepdims), len(along(cells_of(a), axis)))


def _var(a: Any, axis: Any = None) -> Array:
    return _mean(elementwise("square", elementwise("subtract", a, _mean(a, axis, keepdims=True))), axis)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    if ord is not None and (
        ord not in (1, 2, np.inf) or np.size(axis) > 1 or (axis is None and np.ndim(x) > 1)
    ):
        raise FormulaError("np.linalg.norm takes ord=1, 2 or np.inf here, along one axis.")
    if ord in (1, np.inf):
        return reduced("add" if ord == 1 else "maximum", elementwise("absolute", x), axis, keepdims=keepdims)
    return elementwise("sqrt", reduced("add", elementwise("square", x), axis, keepdims=keepdims))


def _first_best(beats: str, a: Any, axis: int | None = None) -> Array:
    rows = along(cells_of(a), axis)
    best, number = rows[0, ...], cells_of(np.zeros(rows.shape[1:]))
    for row in range(1, len(rows)):
        wins = elementwise(beats, rows[row, ...], best)
        best = elementwise("where", wins, rows[row, ...], best)
        number = elementwise("where", wins, row, number)
    return number


def _sorted(a: Any, axis: int | None = -1) -> tuple[Array, Array]:
    """The values in order, and where each came from. Neighbours swap in turn, so equals keep their order."""
    values = along(cells_of(a), axis).copy()
    check_size((len(values), *values.shape))
    origins = cells_of(np.indices(values.shape)[0])
    for turn in range(len(values)):
        left, right = slice(turn % 2, -1, 2), slice(turn % 2 + 1, None, 2)
        swaps = elementwise("less", values[right], values[left])
        for rows in (values, origins):
            pair = rows[left], rows[right]
            lower, upper = (elementwise("where", swaps, *way) for way in (pair[::-1], pair))
            rows[left], rows[right] = lower, upper
    return np.moveaxis(values, 0, axis or 0), np.moveaxis(origins, 0, axis or 0)


def _take(a: Any, indices: Any, axis: int | None = None) -> Array:
    cells = a if isinstance(a, np.ndarray) and a.dtype != object else cells_of(a)
    if axis is None:
        return read(cells.ravel(), (indices,))
    return read(cells, (*[slice(None)] * (axis % cells.ndim), indices))


def _roll(a: Any, shift: Any, axis: Any = None) -> Array:
    """The shift may be traced."""
    cells = cells_of(a)
    if axis is None:
        return _roll(cells.ravel(), shift, 0).reshape(cells.shape)
    for steps, each_axis in np.broadcast(cells_of(shift), axis):
        size = cells.shape[each_axis]
        places = elementwise("remainder", elementwise("subtract", np.arange(size), steps), size)
        if steps.op == "constant":
            cells = np.roll(cells, int(steps.value), each_axis)
        else:
            cells = _take(cells, places, each_axis)
    return cells


def _searchsorted(a: Any, v: Any, side: str = "left") -> Array:
    """By halving, so that a long table costs little more than a short one."""
    before = {"left": "less", "right": "less_equal"}[side]
    count, size = cells_of(0), len(a)
    for power in reversed(range(size.bit_length())):
        trial = elementwise("add", count, 1 << power)
        passed = elementwise(before, _take(a, elementwise("subtract", trial, 1)), v)
        count = elementwise("where", passed, elementwise("minimum", trial, size), count)
    return count


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Array:
    xp, fp = (
        np.asarray(p) if isinstance(p, np.ndarray) and p.dtype != object else cells_of(p) for p in (xp, fp)
    )
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise FormulaError(f"np.interp takes two vectors of one length, not {xp.shape} and {fp.shape}.")
    after = _searchsorted(xp, x, "right")
    before = elementwise("maximum", elementwise("subtract", after, 1), 0)
    x0, x1, y0, y1 = (_take(points, place) for points in (xp, fp) for place in (before, after))
    share = elementwise(
        "where", elementwise("less", x0, x1), _ratio(x, x0, x1), elementwise("multiply", x, 0)
    )
    share = elementwise("where", elementwise("isinf", x), 0, share)
    y = elementwise("add", y0, elementwise("multiply", share, elementwise("subtract", y1, y0)))
    for beyond, end, value in (("less", xp[0], left), ("greater", xp[-1], right)):
        y = y if value is None else elementwise("where", elementwise(beyond, x, end), value, y)
    return y


def _ratio(x: Any, low: Any, high: Any) -> Array:
    return elementwise("divide", elementwise("subtract", x, low), elementwise("subtract", high, low))


def _where(condition: Any, *branches: Any) -> Array:
    if len(branches) != 2:
        raise FormulaError("np.where needs both of its branches here, since every array has a fixed shape.")
    return elementwise("where", condition, *branches)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = elementwise("where", condition, choice, default)
    return default


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Array:
    for bound, op in ((a_min, "maximum"), (min, "maximum"), (a_max, "minimum"), (max, "minimum")):
        a = a if bound is None else elementwise(op, a, bound)
    return cells_of(a)


def bitwise(op: str, a: Any, b: Any) -> Array:
    """Bit by bit if one side is plain whole numbers, as in `action ^ 1`. Otherwise both are taken for flags."""
    for x, mask in ((a, b), (b, a)):
        if isinstance(mask, int | np.integer | np.ndarray) and np.asarray(mask).dtype.kind in "iu":
            return each(partial(_with_bits, op), cells_of(x), np.asarray(mask))
    return elementwise(op, a, b)


def _with_bits(op: str, x: Symbol, mask: int) -> Symbol:
    bits = int(~mask if mask < 0 else mask)
    shared = sum(np.floor(x / 2**k) % 2 * 2**k for k in range(bits.bit_length()) if bits >> k & 1)
    both = x - shared if mask < 0 else shared
    return lift({"bitwise_and": both, "bitwise_or": x + mask - both, "bitwise_xor": x + mask - 2 * both}[op])


def _array_equal(a: Any, b: Any) -> Array:
    is_alike = cells_of(a).shape == cells_of(b).shape
    return reduced("logical_and", elementwise("equal", a, b)) if is_alike else cells_of(0)


def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Array:
    return np.broadcast_to(cells_of(fill_value), cells_of(a).shape).copy()


_REDUCTIONS = {"sum": "add", "prod": "multiply", "any": "logical_or", "all": "logical_and"}
_REDUCTIONS |= {"max": "maximum", "amax": "maximum", "min": "minimum", "amin": "minimum"}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(elementwise, name) for name in SPELLINGS},
    **{name: partial(reduced, op) for name, op in _REDUCTIONS.items()},
    "cumsum": partial(accumulated, "add"),
    "cumprod": partial(accumulated, "multiply"),
    "count_nonzero": lambda a, axis=None: reduced("add", elementwise("not_equal", a, 0), axis),
    "array_equal": _array_equal,
    "isin": lambda a, among: reduced(
        "logical_or", elementwise("equal", cells_of(a)[..., None], cells_of(among).ravel()), -1
    ),
    "mean": _mean,
    "var": _var,
    "std": lambda a, axis=None: elementwise("sqrt", _var(a, axis)),
    "norm": _norm,
    "argmax": partial(_first_best, "greater"),
    "argmin": partial(_first_best, "less"),
    "sort": lambda a, axis=-1: _sorted(a, axis)[0],
    "argsort": lambda a, axis=-1: _sorted(a, axis)[1],
    "take": _take,
    "roll": _roll,
    "searchsorted": _searchsorted,
    "interp": _interp,
    "where": _where,
    "select": _select,
    "clip": _clip,
    "round": lambda a, decimals=0: _ratio(
        elementwise("rint", elementwise("multiply", a, 10.0**decimals)), 0, 10.0**decimals
    ),
    "full_like": _full_like,
    "zeros_like": partial(_full_like, fill_value=0),
    "ones_like": partial(_full_like, fill_value=1),
}
