"""Traced formulas give NumPy's values, and derivatives that agree with finite differences."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from sengi.formula import Formula, derivative, trace
from sengi.formula.primitives import PRIMITIVES
from sengi.formula.spellings import SPELLINGS

X = np.array([-7.3, -2.5, -1.0, -0.62, -1e-9, 0.0, 1e-9, 0.37, 0.5, 1.0, 1.5, 2.0, 6.1])
SMOOTH = np.array([-2.71, -1.19, -0.62, -0.13, 0.37, 0.83, 1.41, 3.07])  # clear of every kink and step

# The operations that are not simply NumPy's or SciPy's ufunc of that name.
OTHERS = {
    "where": lambda x, y: np.where(x > y, x * x, np.sin(y)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.log1p(np.exp(x)),
    "clip": lambda x: np.clip(x, -1, 0.5) + np.clip(x, None, 2),
    "round": lambda x: np.round(x) + np.round(x, 1),
    "zeros_like": lambda x: np.zeros_like(x),
    "ones_like": lambda x: np.ones_like(x),
    "sinc": lambda x: np.sinc(x),
    "invert": lambda x: ~(x > 0),
    "bitwise_and": lambda x, y: (x > 0) & (y > 0),
    "bitwise_xor": lambda x, y: (x > 0) ^ (y > 0),
    "bitwise_or": lambda x, y: (x > 0) | (y > 0),
}
every_operation = pytest.mark.parametrize("name", [*PRIMITIVES, *SPELLINGS])


def operation(name):
    function = OTHERS.get(name) or getattr(np, name, None) or getattr(special, name)
    return function, function.nin if isinstance(function, np.ufunc) else function.__code__.co_argcount


def in_numpy(function, *inputs):
    with np.errstate(all="ignore"):
        return np.asarray(function(*inputs), float)


def slope(function):
    return Formula.of(lambda x: derivative(function(x), x), 1)


@every_operation
def test_values_are_numpys(name):
    function, arity = operation(name)
    # NumPy takes a remainder exactly, where a formula rounds the quotient first.
    inputs = np.meshgrid(*[X[abs(X) != 1e-9] if name in ("remainder", "floor_divide") else X] * arity)
    assert_allclose(trace(function, arity)(*inputs), in_numpy(function, *inputs), rtol=1e-13, atol=1e-15)


@every_operation
def test_derivatives_match_finite_differences(name):
    function, arity = operation(name)
    inputs = np.array(np.meshgrid(*[SMOOTH, 0.9 * SMOOTH + 0.011][:arity])).reshape(arity, -1)
    inputs = inputs[:, np.isfinite(in_numpy(function, *inputs))]
    formula = trace(function, arity)
    for i, nudge in enumerate(1e-6 * np.eye(arity)[:, :, None]):
        found = Formula.of(lambda *xs, i=i: derivative(formula(*xs), xs[i]), arity)(*inputs)
        expected = (in_numpy(function, *inputs + nudge) - in_numpy(function, *inputs - nudge)) / 2e-6
        assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("power", [-65, -3, -1, 0, 0.5, 1, 2, 2.5, 7, 64, 65])
def test_constant_powers(power):
    x = np.array([-1.3, 0.7, 1.1] if power % 1 == 0 else [0.7, 1.1])
    assert_allclose(trace(lambda x: x**power)(x), x**power, rtol=1e-13)
    assert_allclose(slope(lambda x: x**power)(x), power * x ** (power - 1), rtol=1e-13)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: np.maximum(x, 0), 0),
        (lambda x: np.maximum(0, x), 0),
        (lambda x: np.minimum(0, x), 0),
        (lambda x: np.maximum(x, x), 1),
        (abs, 0),
        (lambda x: np.sqrt(x * x), 0),
        (lambda x: abs(x) ** 1.5, 0),
        (lambda x: np.where(x > 0, np.sqrt(x), x), 1),
        (np.arcsinh, 1),
        (np.sinc, 0),
        (lambda x: np.logaddexp(0, x), 0.5),
    ],
)
def test_slopes_at_zero(function, expected):
    assert slope(function)(0.0) == expected


@pytest.mark.parametrize(
    ("function", "values", "slopes"),
    [
        (lambda x: 1 / (1 + np.exp(-x)), [0, 1], [0, 0]),
        (lambda x: np.exp(x) / (np.exp(x) + 1), [0, 1], [0, 0]),
        (lambda x: x / (1 + np.exp(-x)), [0, 1e30], [0, 1]),
        (lambda x: np.log(1 + np.exp(x)), [0, 1e30], [0, 1]),
        (lambda x: np.logaddexp(x, 0), [0, 1e30], [0, 1]),
        (lambda x: x * np.tanh(np.exp(x)), [0, 1e30], [0, 1]),
        (lambda x: np.exp(-np.exp(x)), [1, 0], [0, 0]),
        (lambda x: 1 / np.cosh(x), [0, 0], [0, 0]),
        (lambda x: np.sqrt(np.maximum(x, 0)), [0, 1e15], [0, 5e-16]),
        (lambda x: np.fmax(np.log(x), 0), [0, np.log(1e30)], [0, 1e-30]),
        (np.arcsinh, [-np.log(2e30), np.log(2e30)], [1e-30, 1e-30]),
    ],
)
def test_huge_inputs_give_no_nan(function, values, slopes, dtype):
    x = np.array([-1e30, 1e30], dtype)
    assert_allclose(trace(function)(x), values, rtol=1e-6)
    assert_allclose(slope(function)(x), slopes, rtol=1e-6)


def test_results_keep_the_shape_and_float_type_of_the_input(dtype):
    for function in (lambda x: 2, lambda x: x > 0, lambda x: 0.1 * np.tanh(x)):
        result = trace(function)(np.ones((2, 3), dtype))
        assert (result.shape, result.dtype) == ((2, 3), dtype)
    assert_array_equal(trace(lambda x: x**-1)([1, 2]), [1, 0.5])


def _applied(operations, *parts):
    return st.builds(lambda op, *fs: lambda x: op(*(f(x) for f in fs)), st.sampled_from(operations), *parts)


expressions = st.recursive(
    st.sampled_from([lambda x: x, lambda x: 1.0, lambda x: 0.0, lambda x: -0.7]),
    lambda part: (
        _applied([np.negative, np.sin, np.tanh, np.square, OTHERS["softplus"], special.expit], part)
        | _applied([np.add, np.subtract, np.multiply, lambda a, b: a / (1 + np.exp(b))], part, part)
    ),
    max_leaves=8,
)


@given(expressions)
def test_rewriting_keeps_the_value_and_the_slope(function):
    x = SMOOTH / 3
    assert_allclose(trace(function)(x), function(x), rtol=1e-12, atol=1e-14)
    expected = (function(x + 1e-6) - function(x - 1e-6)) / 2e-6
    assert_allclose(slope(trace(function))(x), expected, rtol=1e-6, atol=1e-8)
