"""Small simulated systems to identify."""

import numpy as np
from scipy.signal import lfilter

import sengi as sg

NOISE = 0.02


def plant(steps=200, seed=0, *, saturating=True, delay=1, pole=0.7):
    """A first-order lag behind an actuator, measured with a little noise."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(-1, 1, steps).repeat(2)[:steps]
    y = lfilter([0] * delay + [0.3], [1, -pole], np.tanh(3 * u) if saturating else u)
    return u, y + rng.normal(0, NOISE, steps)


def series(steps=400, seed=0):
    """A second-order autoregression, driven by noise of size 1."""
    return 10 + lfilter([1], [1, -1.2, 0.5], np.random.default_rng(seed).normal(size=steps))


def identify(u, y, **options):
    """With so little effort that only linear models are tried, unless more is asked for."""
    return sg.identify(u, y, **{"effort": 0.001, "threads": 1} | options)


def error(model, u, y):
    """The RMS error of a simulation from 50 measured steps."""
    return np.sqrt(np.mean((model.predict(u, measured=y[:50]) - y.reshape(len(y), -1))[50:] ** 2))


def without(values, rows):
    values = values.copy()
    values[rows] = np.nan
    return values
