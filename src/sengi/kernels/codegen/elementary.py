"""The primitives of a formula on vectors, with no call to libm.

Each reduces its argument to a short interval and sums a series there, with as many terms as the
precision needs. The methods are those of Cody and Waite, *Software Manual for the Elementary Functions*.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from sengi.formula import Formula
from sengi.formula.table import Table
from sengi.kernels.codegen.target import target
from sengi.kernels.codegen.values import Value

# ln 2 and π in pieces so short that a whole multiple of each but the last is exact.
_LN2 = {32: (0.693359375, -2.1219444005469057e-4), 64: (0.6931471803691238, 1.9082149292705877e-10)}
_PI = (3.1415926218032837, 3.1786509424591713e-08, 1.2246467991473532e-16)
_SINGLE_PI = (3.1415927410125732, -8.742277657347586e-08, -3.4302490200117637e-15)  # for fused multiply-adds
# tanh(x) / x as a ratio of polynomials in x², with the least relative error up to 9: a fifth of float32's.
_TANH = (
    (1, 0.133839801, 0.00349899583, 2.06612586e-05, 1.34198166e-08),
    (1, 0.467173015, 0.0258902054, 0.000329103798, 7.80472716e-07),
)
# eˣ up to ln 2 / 2 either way, with the least relative error: three quarters of float32's.
_EXP = (1, 0.999999707, 0.499991483, 0.166676375, 0.0418980973, 0.00829028751)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Σ coefficients[k] · xᵏ, by Horner's rule."""
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.times_plus(x, coefficient)
    return total


def _series(x: Value, term: Callable[[int], float], single: int, double: int) -> Value:
    """Σ term(k) · xᵏ, with `single` or `double` terms according to the precision."""
    return _polynomial(x, [term(k) for k in range(single if x.bits == 32 else double)])


def _at_most(x: Value, limit: float) -> Value:
    return (x > limit).select(limit, x)  # NaN fails the test, and so stays


def _at_least(x: Value, limit: float) -> Value:
    return (x < limit).select(limit, x)


def _with_sign_of(x: Value, size: Value) -> Value:
    return size.intrinsic("copysign", x)


def _nearest(x: Value, factor: float, offset: float = 0.0) -> tuple[Value, Value]:
    """x · factor + offset rounded to a whole number, as a float and as an integer."""
    shifter = x.like(1.5 * 2.0**x.info.nmant)  # adding it pushes the fraction off the end
    shifted = x.times_plus(factor, offset) + shifter if offset else x.times_plus(factor, shifter)
    return shifted - shifter, shifted.reinterpret() - shifter.reinterpret()


def _two_to_the(n: Value) -> Value:
    return ((n + (n.info.maxexp - 1)) << n.info.nmant).reinterpret()


def _split_exponential(x: Value) -> tuple[Value, Value]:
    """p and the integer n in eˣ = (1 + p) · 2ⁿ."""
    multiple, n = _nearest(x, 1 / math.log(2))
    for piece in _LN2[x.bits]:
        x = multiple.times_plus(-piece, x)
    return (x * x).times_plus(_series(x, lambda k: 1 / math.factorial(k + 2), 6, 12), x), n


def exp(x: Value) -> Value:
    limit = 1.5 * math.log(x.info.max)
    p, n = _split_exponential(_at_least(_at_most(x, limit), -limit))
    return (1 + p) * _two_to_the(n >> 1) * _two_to_the(n - (n >> 1))  # two steps, to overflow properly


def _moderate_expm1(x: Value) -> Value:
    p, n = _split_exponential(x)
    scale = _two_to_the(n)
    return p.times_plus(scale, scale - 1)


def expm1(x: Value) -> Value:
    moderate = _moderate_expm1(_at_least(_at_most(x, 40), -40))
    return (x > 40).select(exp(x), moderate)


def tanh(x: Value) -> Value:
    if x.bits == 32:
        x = _at_least(_at_most(x, 9), -9)
        top, bottom = (_polynomial(x * x, coefficients) for coefficients in _TANH)
        return _at_least(_at_most(x * top / bottom, 1), -1)
    grown = _moderate_expm1(2 * _at_most(abs(x), 20))
    return _with_sign_of(x, grown / (grown + 2))


def sigmoid(x: Value) -> Value:
    """In single precision, e⁻ˣ = p · 2ⁿ needs no care at its ends, where 2ⁿ is zero or infinite."""
    if x.bits == 64:
        return 1 / (1 + exp(-x))
    x = _at_least(_at_most(x, 88), -88.7)
    shifter = x.like(1.5 * 2**23 + 127)  # leaves n in the low bits, as the exponent of a float
    shifted = x.times_plus(-1 / math.log(2), shifter)
    for piece in _LN2[32]:
        x = (shifted - shifter).times_plus(piece, x)
    p = _polynomial(x, [c * (-1) ** k for k, c in enumerate(_EXP)])
    return 1 / p.times_plus((shifted.reinterpret() << 23).reinterpret(), 1)


def _log_near_one(f: Value) -> Value:
    """log(1 + f) = 2 atanh(f / (2 + f)), for 1 + f between √½ and √2."""
    s = f / (2 + f)
    tail = s * s * _series(s * s, lambda k: 2 / (2 * k + 3), 4, 10)
    return s.times_plus(tail - f, f)


def log(x: Value) -> Value:
    bits = x.reinterpret()
    n = (bits - x.like(math.sqrt(0.5)).reinterpret()) >> x.info.nmant
    result = _log_near_one((bits - (n << x.info.nmant)).reinterpret() - 1)
    for piece in _LN2[x.bits][::-1]:
        result = n.to_integer(32).to_float(x.bits).times_plus(piece, result)
    special = (x < 0).select(math.nan, (x < 1).select(-math.inf, x))
    return ((x >= x.info.tiny) & (x < math.inf)).select(result, special)


def log1p(x: Value) -> Value:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + (abs(lost) < 1).select(lost, 0)


def softplus(x: Value) -> Value:
    return _at_least(x, 0) + log1p(exp(-abs(x)))


def power(base: Value, exponent: Value) -> Value:
    size = exponent.equals(0).select(1, exp(exponent * log(abs(base))))
    parity = exponent - 2 * floor(exponent / 2)
    return (base < 0).select(parity.equals(0).select(size, parity.equals(1).select(-size, math.nan)), size)


def _sine(x: Value, half_turns: float) -> Value:
    """sin(x + half_turns · π), accurate up to 10⁶ in single precision and 10⁸ in double."""
    wide = x if target().has_fused_multiply_add else x.to_float(64)
    multiple, n = _nearest(wide, 1 / math.pi, half_turns)
    for piece in _SINGLE_PI if wide.bits == 32 else _PI:
        wide = (multiple - half_turns).times_plus(-piece, wide)
    r = wide.to_float(x.bits)
    sine = (r * r * r).times_plus(
        _series(r * r, lambda k: -((-1) ** k) / math.factorial(2 * k + 3), 6, 11), r
    )
    sine = _at_least(_at_most(sine, 1), -1)  # rounding may overshoot, and then √(1 − sin²) is NaN
    return (sine.reinterpret() ^ (n.to_integer(x.bits) << (x.bits - 1))).reinterpret()


def arctan(x: Value) -> Value:
    size = abs(x)
    large, middle = size > math.tan(3 * math.pi / 8), size > math.tan(math.pi / 8)
    t = large.select(-1, middle.select(size - 1, size)) / large.select(size, middle.select(size + 1, 1))
    start = large.select(math.pi / 2, middle.select(x.like(math.pi / 4), 0))
    return _with_sign_of(x, t.times_plus(_series(t * t, lambda k: (-1) ** k / (2 * k + 1), 9, 20), start))


@cache
def _erfc_polynomial(degree: int) -> list[float]:
    """erfc(x) · exp(x²) for x from 1 to 6, as a polynomial in t = (3.8 − 1.8 x) / (1 + x), from 1 to −1."""

    def scaled(t: float) -> float:
        x = (3.8 - t) / (1.8 + t)
        return math.erfc(x) * math.exp(x * x)

    chebyshev = np.polynomial.chebyshev
    return [float(c) for c in chebyshev.cheb2poly(chebyshev.chebinterpolate(np.vectorize(scaled), degree))]


def erf(x: Value) -> Value:
    def term(k: int) -> float:
        return 2 / math.sqrt(math.pi) * (-1 if k % 2 else 1) / (math.factorial(k) * (2 * k + 1))

    size = _at_most(abs(x), 6)
    scaled = _polynomial((3.8 - 1.8 * size) / (1 + size), _erfc_polynomial(7 if x.bits == 32 else 17))
    far = 1 - exp(-(size * size)) * scaled
    return (size < 1).select(x * _series(x * x, term, 11, 19), _with_sign_of(x, far))


def floor(x: Value) -> Value:
    shifter = _with_sign_of(x, x.like(2.0**x.info.nmant))
    nearest = (abs(x) < abs(shifter)).select((x + shifter) - shifter, x)
    return (nearest > x).select(nearest - 1, nearest)


def _lookup(place: Value, table: Table) -> Value:
    """The place is brought within the table here, whatever it is. NaN fails the first test."""
    last = len(table.values) - 1
    return _at_least((place < last).select(place, last), 0).entries_of(table.digest, table.values)


def _number(test: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda a, b: test(a, b).select(a.like(1), 0)


def _extreme(beats: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    """A maximum or minimum that keeps NaN. Against a constant it is a single instruction."""
    return lambda a, b: (beats(b, a) | ~b.equals(b)).select(b, a)


PRIMITIVES: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
    "maximum": _extreme(operator.gt),
    "minimum": _extreme(operator.lt),
    "less": _number(operator.lt),
    "less_equal": _number(operator.le),
    "equal": _number(Value.equals),
    "where": lambda test, a, b: test.equals(0).select(b, a),
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "sin": lambda x: _sine(x, 0.0),
    "cos": lambda x: _sine(x, 0.5),
    **{f.__name__: f for f in (exp, expm1, log, log1p, tanh, sigmoid, softplus, arctan, erf, floor)},
    "power": power,
}


def evaluate(formula: Formula, inputs: Sequence[Value], model: Value) -> list[Value]:
    """Emit a formula whose values have the type of `model`, and return its outputs."""
    operations = PRIMITIVES | {"lookup": _lookup}
    return formula.interpret(inputs, model.like, lambda op, *arguments: operations[op](*arguments))
