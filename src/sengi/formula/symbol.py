"""Symbols: stand-ins for numbers that record what is done to them."""

import numbers
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any, ClassVar, NamedTuple, NoReturn
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sengi.errors import FormulaError
from sengi.formula.spellings import SPELLINGS

_LARGEST_EXPANDED_POWER = 64
_MOST_MADE = 300_000  # symbols in one trace with arrays, most of which are repeats or go unused
_METHODS = ("clip", "round", "sum", "min", "max", "any", "all")
ELEMENTWISE = "A formula works on one number at a time; softmax, noise and dropout belong to the layer."
NO_STRING = 'A traced number cannot be put into a string. In a drawing, write text(x, y, "Score {}", score).'


class ArrayCalls(NamedTuple):
    """Where a symbol sends NumPy's calls, while arrays are allowed."""

    ufunc: Callable[..., Any]
    function: Callable[..., Any]
    made: Iterator[int]  # counts the symbols


ARRAYS: ContextVar[ArrayCalls | None] = ContextVar("arrays", default=None)
DRAWING = ContextVar("drawing", default=False)  # where a string would be shown. Elsewhere `print` is harmless


class Symbol(NDArrayOperatorsMixin):
    """The result of the operation `op` on `args`; or an "input" or "constant" with its number or value.

    The value of a "lookup" is its table.

    Symbols are interned, so equal expressions are one object and are computed once.
    """

    _interned: ClassVar["WeakValueDictionary[tuple[Any, ...], Symbol]"] = WeakValueDictionary()
    op: str
    args: "tuple[Symbol, ...]"
    value: Any

    def __new__(cls, op: str, *args: "Symbol", value: Any = 0.0) -> "Symbol":
        if (arrays := ARRAYS.get()) and next(arrays.made) > _MOST_MADE:  # one product may ask for millions
            raise FormulaError(
                "It takes far more operations than the limit. Make its sizes or its loops smaller."
            )
        symbol = super().__new__(cls)
        symbol.op, symbol.args, symbol.value = op, args, value
        return cls._interned.setdefault((op, repr(value), *map(id, args)), symbol)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        is_plain = ufunc.nout == 1 and method == "__call__" and not ufunc.__name__.startswith("bitwise")
        if (arrays := ARRAYS.get()) and (not is_plain or any(map(is_array, args))):
            return arrays.ufunc(ufunc, method, *args, **options)
        # `x += 1` arrives with `out`. It rebinds the name, as it does for a float.
        in_place = options.pop("out", (self,))[0] is self
        if method != "__call__" or options or not in_place:
            raise FormulaError(f"np.{ufunc.__name__} is not called elementwise here. {ELEMENTWISE}")
        return apply(ufunc.__name__, *args)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if arrays := ARRAYS.get():
            return arrays.function(function, args, options)
        name = function.__name__
        if name == "where":
            return apply(name, *args)
        if name in SPELLINGS:
            return lift(SPELLINGS[name](*args, **options))
        raise FormulaError(f"np.{name} cannot be part of a formula. {ELEMENTWISE}")

    def __bool__(self) -> NoReturn:
        raise FormulaError(
            "A Python `if`, `and`, `or`, `max` or `min` cannot be traced. Write np.where(x > 0, a, b) for "
            "`a if x > 0 else b`, np.maximum(x, 0) for max(x, 0), and (x > 0) & (x < 1) for 0 < x < 1."
        )

    def __float__(self) -> NoReturn:
        raise FormulaError(
            "float(), int() and the `math` module cannot be traced. Use NumPy: np.exp(x) for math.exp(x)."
        )

    __int__ = __float__

    def __str__(self) -> str:
        if DRAWING.get():
            raise FormulaError(NO_STRING)
        return repr(self)

    def __format__(self, form: str) -> str:
        if form and ARRAYS.get():
            raise FormulaError(NO_STRING)
        return format(str(self), form)

    def __deepcopy__(self, memo: Any = None) -> "Symbol":
        return self

    __copy__ = __deepcopy__

    def __round__(self, decimals: int = 0) -> "Symbol":
        return lift(SPELLINGS["round"](self, decimals))

    def __index__(self) -> NoReturn:
        raise FormulaError(
            "A traced number cannot index a list or a tuple, nor be a size or the end of a range."
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if not ARRAYS.get():
            raise FormulaError(f"The argument cannot be turned into an array; use it as it is. {ELEMENTWISE}")
        cell = np.empty((), object)
        cell[()] = self
        return cell.astype(dtype or object)

    def __getattr__(self, name: str) -> Any:
        """The methods of NumPy's scalars. And on an array of objects, np.sin calls each one's method `sin`."""
        if ARRAYS.get() and (name in _METHODS or isinstance(vars(np).get(name), np.ufunc)):
            return partial(getattr(np, name), self)
        raise AttributeError(f"'Symbol' object has no attribute {name!r}")

    def astype(self, dtype: Any) -> "Symbol":
        """Lets `(x > 0).astype(float)` through: every symbol is a float already."""
        if (kind := np.dtype(dtype).kind) == "f":
            return self
        if not (ARRAYS.get() and kind in "bi"):
            raise FormulaError(f"A formula cannot convert to {np.dtype(dtype)}; try np.trunc(x).")
        return apply("not_equal", self, 0) if kind == "b" else apply("trunc", self)

    def is_constant(self, value: float) -> bool:
        return self.op == "constant" and self.value == value


def is_array(value: Any) -> bool:
    return isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0


def lift(value: Any) -> Symbol:
    """A symbol as it is, or a number as a constant."""
    if isinstance(value, Symbol):
        return value
    if isinstance(value, np.ndarray | np.bool_) and value.size == 1:
        return lift(value.item())
    if not isinstance(value, numbers.Real):
        raise FormulaError(f"A formula holds single numbers, not {type(value).__name__}. {ELEMENTWISE}")
    return Symbol("constant", value=float(value))


def apply(op: str, *args: Any) -> Symbol:
    """The symbol for `op` applied to symbols or numbers."""
    if op == "lookup":
        return Symbol(op, lift(args[0]), value=args[1])
    symbols = [lift(arg) for arg in args]
    if op in SPELLINGS:
        return lift(SPELLINGS[op](*symbols))
    better = _rewrite(op, *symbols)
    return Symbol(op, *symbols) if better is None else lift(better)


def _rewrite(op: str, *args: Symbol) -> Any:
    """A cheaper or safer form of an operation, if there is one.

    Sigmoid and softplus are found in their textbook spellings, which overflow in value or in slope.
    """
    match op, args:
        case "negative", [Symbol(op="negative", args=[x])]:
            return x
        case "multiply", [Symbol(op="constant", value=1), x] | [x, Symbol(op="constant", value=1)]:
            return x
        case "add", [Symbol(op="constant", value=0), x] | [x, Symbol(op="constant", value=0)]:
            return x
        case "power", [x, Symbol(op="constant", value=power)]:
            return _constant_power(x, power)
        case "divide", [top, bottom] if (power_of_e := _exp_beside_one(bottom)) is not None:
            x = power_of_e.args[0]
            return Symbol("sigmoid", x) if top is power_of_e else top * Symbol("sigmoid", -x)
        case "log", [x] if (power_of_e := _exp_beside_one(x)) is not None:
            return Symbol("softplus", *power_of_e.args)
        case "log1p", [Symbol(op="exp", args=[x])]:
            return Symbol("softplus", x)
    return None


def _exp_beside_one(symbol: Symbol) -> Symbol | None:
    """exp(x), if `symbol` is 1 + exp(x)."""
    if symbol.op == "add":
        for one, other in (symbol.args, symbol.args[::-1]):
            if one.is_constant(1) and other.op == "exp":
                return other
    return None


def _constant_power(x: Symbol, power: float) -> Any:
    if power == 0.5:
        return np.sqrt(x)
    if not power.is_integer() or abs(power) > _LARGEST_EXPANDED_POWER:
        return None
    if power <= 0:
        return 1 / x**-power if power else 1
    root = x ** (power // 2)
    return root * root * (x if power % 2 else 1)


def in_order(roots: Iterable[Symbol]) -> list[Symbol]:
    """Every symbol that `roots` depend on, each once and after its arguments."""
    done: dict[int, Symbol] = {}
    pending = list(roots)[::-1]
    while pending:
        waiting = [arg for arg in pending[-1].args if id(arg) not in done]
        if waiting:
            pending += waiting[::-1]
        else:
            symbol = pending.pop()
            done.setdefault(id(symbol), symbol)
    return list(done.values())
