"""The vector primitives against NumPy and SciPy."""

from functools import cache

import numpy as np
import pytest
from fences import run_once
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from sengi.formula import Formula, primitives
from sengi.formula.symbol import apply
from sengi.kernels.codegen import elementary

APPROXIMATE = {
    **{f.__name__: f for f in (np.exp, np.expm1, np.log, np.log1p, np.tanh, np.sin, np.cos, np.arctan)},
    "erf": special.erf,
    "sigmoid": special.expit,
    "softplus": lambda x: np.logaddexp(0, x),
}
EXACT = [name for name in primitives.PRIMITIVES if name not in (*APPROXIMATE, "power")]
SPECIAL = [0.0, 1, -1, 0.5, -2.5, 3, 2.0**23 + 1, -(2.0**52) - 1, 1e30, -1e30, np.inf, -np.inf, np.nan]


@cache
def all_at_once():
    """One formula with every primitive as an output, so that they are compiled together."""
    table = primitives.PRIMITIVES.items()
    return Formula.of(lambda *xs: tuple(apply(name, *xs[: entry.arity]) for name, entry in table), 3)


def compiled(name, *inputs):
    outputs = {name: np.empty_like(inputs[0]) for name in primitives.PRIMITIVES}
    run_once(all_at_once(), (inputs * 3)[:3], list(outputs.values()))
    return outputs[name]


def test_every_primitive_has_a_kernel():
    assert set(elementary.PRIMITIVES) == set(primitives.PRIMITIVES)


@pytest.mark.parametrize("name", APPROXIMATE)
def test_functions_are_within_a_few_ulp(name, dtype, rng):
    info = np.finfo(dtype)
    top = np.log(1e6) if name in ("sin", "cos") else np.log(info.max) - 1e-3
    sizes = np.exp(rng.uniform(np.log(info.tiny) + 1, top, 10_000))
    spans = [rng.uniform(-limit, limit, 10_000) for limit in (1, 7, 45, 1.1 * np.log(info.max))]
    x = np.concatenate([sizes, -sizes, *spans, 1 + rng.normal(0, 1e-4, 1000)]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = APPROXIMATE[name](x.astype(float)).astype(dtype)
    # Subnormal results count as zero. A sine near its zero keeps the rounding of the reduction by π.
    floor = 1e-24 if name in ("sin", "cos") else 4 * info.tiny
    assert_allclose(compiled(name, x), expected, rtol=4 * info.eps, atol=floor)


@pytest.mark.parametrize("name", APPROXIMATE)
def test_functions_at_zero_infinity_and_nan(name, dtype):
    x = np.array([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        assert_allclose(compiled(name, x), APPROXIMATE[name](x), rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_of_huge_angles_stay_bounded(name, dtype):
    x = np.geomspace(1e6, np.finfo(dtype).max / 2, 5000).astype(dtype)
    assert (abs(compiled(name, x)) <= 1).all()


@pytest.mark.parametrize(("name", "peak"), [("sin", np.pi / 2), ("cos", 0), ("cos", np.pi)])
def test_sines_do_not_overshoot_their_peaks(name, peak, dtype):
    x = (peak + np.linspace(-5, 5, 50_001) * np.sqrt(np.finfo(dtype).eps)).astype(dtype)
    assert abs(compiled(name, x)).max() == 1


def test_tanh_reaches_one_and_never_falls_by_more_than_its_rounding(dtype):
    values = compiled("tanh", np.linspace(-20, 20, 200_001, dtype=dtype))
    assert (values.min(), values[0], values[-1], values.max()) == (-1, -1, 1, 1)
    assert (np.maximum.accumulate(values) - values).max() <= 5 * np.finfo(dtype).eps


@pytest.mark.parametrize("name", EXACT)
def test_arithmetic_is_exact(name, dtype):
    arity, value, _ = primitives.PRIMITIVES[name]
    inputs = [grid.ravel() for grid in np.meshgrid(*[np.array(SPECIAL, dtype)] * arity)]
    with np.errstate(all="ignore"):
        assert_array_equal(compiled(name, *inputs), value(*inputs))


def test_powers(dtype):
    bases, exponents = [0, 1, -1, 0.3, -2.5, 7, np.inf, np.nan], [0, 1, -1, 2, -3, 0.4, -2.5]
    base, exponent = (grid.ravel().astype(dtype) for grid in np.meshgrid(bases, exponents))
    # The error of exp(y log x) grows with y log x.
    with np.errstate(all="ignore"):
        assert_allclose(compiled("power", base, exponent), base**exponent, rtol=8 * np.finfo(dtype).eps)
