"""What must not set a floor, or loosen the domain."""

import numpy as np

from sengi.tables.bounds.floor import stops_at_zero


def test_a_skewed_temperature_has_no_floor(rng):
    mean = 18 - 0.0065 * rng.uniform(0, 1500, 1000) + 1.5 * rng.exponential(1, 1000)
    errors = rng.normal(0, 0.5, 1000)
    assert not stops_at_zero(mean + errors, mean, errors)
    assert stops_at_zero(np.exp((mean + errors) / 4), np.exp(mean / 4), errors)


def test_one_wild_row_in_a_stream_does_not_hide_new_combinations(regressor, rng):
    X, apart = rng.normal(size=(550, 1)) + rng.normal(0, 0.1, (550, 3)), rng.normal(size=(200, 3))
    model = regressor().fit(X[:500], X[:500, 0])
    before, X[520, 1] = model.outside(apart).mean(), 100
    assert model.partial_fit(X[500:], X[500:, 0]).outside(apart).mean() > 0.9 * before > 0.3
