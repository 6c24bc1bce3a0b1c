"""Identified models with weights that were set by hand, so that what they should do is known."""

import numpy as np

import sengi as sg
from sengi.network.scaling import Scale, Scaling


def made(feedback, inputs, *, bend=None, sample_time=None):
    """y[t] = Σ feedback[lag]·y[t − lag] + Σ inputs[lag]·u[t − lag], plus a·tanh(b·y[t − 1]) for a `bend` of (a, b)."""
    sizes, activations = ([1, 1, 1], ["tanh", "ident"]) if bend else ([1, 1], ["ident"])
    network, linear = (
        sg.NARX(sizes, activations, [*inputs], [*feedback], dtype=float),
        [*inputs.values(), *feedback.values()],
    )
    hidden = [0] * len(inputs) + [bend[1]] + [0] * len(feedback) + [bend[0]] if bend else []
    network.params = [*hidden, *linear, 0]
    model = sg.IdentifiedModel.of(network)
    model.sample_time = sample_time
    return model


def in_other_units(model, inputs=(50.0, 10.0), outputs=(300.0, 4.0)):
    model.scaling = Scaling(
        *(Scale(np.array([offset]), np.array([scale])) for offset, scale in (inputs, outputs))
    )
    model.rest = model.scaling.outputs.offset
    return model


def tank(u, gain=1.0, seed=0, noise=0.01):
    """It drains by the root of its level, and its valve acts a step late. The steady level is (gain·u)²."""
    level, levels = 1.0, []
    for before in np.r_[u[0], u[:-1]]:
        levels.append(level)
        level += 0.4 * (gain * before - np.sqrt(level))
    return np.array(levels) + np.random.default_rng(seed).normal(0, noise, len(u))


def valve(steps, seed):
    return np.random.default_rng(seed).uniform(0.5, 1.6, steps).repeat(12)[:steps]
