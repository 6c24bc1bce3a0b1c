"""NumPy's and SciPy's elementwise functions that are not primitives, spelled in terms of those that are."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for bound, limit in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        x = x if bound is None else limit(x, bound)
    return x


def _arctan2(y: Any, x: Any) -> Any:
    half_turn = np.where(y < 0, -math.pi, math.pi)
    flat = np.arctan(y / x) + np.where(x < 0, half_turn, 0)
    steep = np.where(y == 0, 0, half_turn / 2 - np.arctan(x / y))
    return np.where(abs(x) > abs(y), flat, steep)


def _arcsinh(x: Any) -> Any:
    sign = np.where(x < 0, -1, 1)
    size = sign * x
    moderate = np.log1p(size + x * x / (1 + np.sqrt(1 + x * x)))
    return sign * np.where(size > 1e9, np.log(size) + math.log(2), moderate)  # there x² may overflow


def _rint(x: Any) -> Any:
    below = np.floor(x)
    return below + np.where(x - below == 0.5, below % 2, x - below > 0.5)


SPELLINGS: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "zeros_like": lambda x: 0,
    "ones_like": lambda x: 1,
    "fabs": abs,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "float_power": lambda x, y: x**y,
    "cbrt": lambda x: np.sign(x) * abs(x) ** (1 / 3),
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "exp2": lambda x: np.exp(x * math.log(2)),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "logaddexp": lambda x, y: np.where(x < y, y + np.log1p(np.exp(x - y)), x + np.log1p(np.exp(y - x))),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "log_expit": lambda x: -np.log1p(np.exp(-x)),
    "radians": lambda x: x * (math.pi / 180),
    "deg2rad": lambda x: x * (math.pi / 180),
    "degrees": lambda x: x * (180 / math.pi),
    "rad2deg": lambda x: x * (180 / math.pi),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "sinc": lambda x: np.where(x == 0, 1, np.sin(math.pi * x) / (math.pi * x)),
    "arcsin": lambda x: 2 * np.arctan(x / (1 + np.sqrt((1 - x) * (1 + x)))),
    "arccos": lambda x: 2 * np.arctan(np.sqrt((1 - x) / (1 + x))),
    "arctan2": _arctan2,
    "sinh": lambda x: (np.expm1(x) - np.expm1(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "arcsinh": _arcsinh,
    "arccosh": lambda x: 2 * _arcsinh(np.sqrt((x - 1) / 2)),
    "arctanh": lambda x: (np.log1p(x) - np.log1p(-x)) / 2,
    "ceil": lambda x: -np.floor(-x),
    "trunc": lambda x: np.sign(x) * np.floor(abs(x)),
    "rint": _rint,
    "round": lambda x, decimals=0: _rint(x * 10.0**decimals) / 10.0**decimals,
    "floor_divide": lambda x, y: np.floor(x / y),
    "remainder": lambda x, y: x - y * np.floor(x / y),
    "clip": _clip,
    "fmax": lambda x, y: np.where((x > y) | np.isnan(y), x, y),
    "fmin": lambda x, y: np.where((x < y) | np.isnan(y), x, y),
    "sign": lambda x: np.where(x < 0, -1, x > 0),
    "copysign": lambda x, y: np.where(y < 0, -abs(x), abs(x)),
    "heaviside": lambda x, at_zero: np.where(x == 0, at_zero, x > 0),
    # A comparison is the number 1 or 0, and logic is arithmetic on those.
    "greater": lambda x, y: np.less(y, x),
    "greater_equal": lambda x, y: np.less_equal(y, x),
    "not_equal": lambda x, y: np.where(x == y, 0, 1),
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "logical_not": lambda x: x == 0,
    "logical_and": lambda x, y: np.where(x, y != 0, 0),
    "logical_or": lambda x, y: np.where(x, 1, y != 0),
    "logical_xor": lambda x, y: np.where(x, y == 0, y != 0),
    "bitwise_xor": np.logical_xor,
    "invert": np.logical_not,
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
}
