import numpy as np
from scipy.signal import lfilter

import sengi as sg
from sengi.forecasting.coverage import measure_coverage


def fit(y, time):
    return sg.identify(None, y, time=time, horizon=3, effort=0.01)


def series(rng, steps):
    return lfilter([1], [1, -0.7], rng.normal(size=steps))


def test_bounds_hold_about_as_often_as_they_claim(rng):
    coverage = measure_coverage(fit, series(rng, 1500), 3, 0.8)
    assert coverage[1:] == (3, 298, 300)
    assert 0.72 < coverage.share < 0.88


def test_the_last_fifth_never_reaches_the_model(rng):
    y, seen = series(rng, 300), []
    assert (
        measure_coverage(lambda past, time: seen.append(past) or fit(past, time), y, 3).held_out_steps == 60
    )
    assert np.array_equal(seen, [y[:240]])


def test_bounds_widen_after_large_errors(rng):
    y = series(rng, 300)
    model = fit(y, None)
    calm, wild = (
        np.ptp(model.forecast_interval(past, 3), axis=0)
        for past in (y, y + 10 * y.std() * rng.normal(size=300))
    )
    assert (wild > 5 * calm).all()


def test_no_forecast_crosses_a_gap(rng):
    y, time = series(rng, 300), np.arange(300)
    y[250], time[280:] = np.nan, time[280:] + 50
    assert measure_coverage(fit, y, 5, time=time).origins < 56 - 4


def test_a_short_series_has_no_estimate(rng):
    assert measure_coverage(fit, series(rng, 40), 3) is None
