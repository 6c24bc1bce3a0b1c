"""Forecasts of plain arrays."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from forecasting.shops import monthly
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import sengi as sg
from sengi.forecasting import asking, general
from sengi.forecasting.features import features_of
from sengi.forecasting.rows import stacked, windows

TRUTH, SALES = monthly()


def answers(ahead):
    return np.array([ahead.point, ahead.lower, ahead.upper])


def test_a_growing_season_is_found_and_continued():
    ahead = sg.forecast(SALES[:84], 12)
    assert ahead.model.seasons == (12,)
    assert abs(ahead.point - TRUTH[84:]).mean() < 4
    assert ahead.backtest.mase["model"] < 0.5 * ahead.backtest.mase["last_season"]
    assert ahead.frame.columns == ["step", "y", "y_lower", "y_upper"]


@pytest.mark.parametrize("seasons", [(), (5,), (37,), (24, 168)])
def test_seasons_are_found_in_the_data(seasons, rng):
    steps = np.arange(590 if seasons[1:] else 300)
    y = rng.normal(0, 0.1, len(steps)).cumsum() + rng.normal(0, 0.3, len(steps))
    y += sum(
        2 * rng.normal(size=season)[steps % season] / (1 + place) for place, season in enumerate(seasons)
    )
    assert sg.forecast(y, 3).model.seasons == seasons


def test_under_two_seasons_are_enough():
    truth = 100 + 40 * np.sin(np.arange(30) * np.pi / 6)
    assert abs(sg.forecast(truth[:18], 12, 12).point - truth[18:]).mean() < 8


@settings(max_examples=25)
@given(
    st.lists(st.floats(-1e6, 1e6) | st.just(np.nan) | st.integers(0, 3), max_size=40),
    st.sampled_from([None, 1, 4, (2, 8)]),
    st.integers(1, 30),
)
def test_any_series_gets_ordered_finite_bounds(values, season, steps):
    ahead = sg.forecast([*values, 1.0], steps, season)
    assert np.isfinite(answers(ahead)).all()
    assert ((ahead.lower <= ahead.point) & (ahead.point <= ahead.upper)).all()
    assert any(value < 0 for value in values) or ahead.lower.min() >= 0


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_do_not_matter(unit):
    assert_allclose(answers(sg.forecast(SALES * unit, 6)) / unit, answers(sg.forecast(SALES, 6)), rtol=1e-4)


def test_padding_does_not_change_what_the_network_reads():
    def inputs(rows):
        features = features_of(windows(rows, 500, 12), (12,), np.arange(1, 20), is_logarithm=False)
        return stacked(features.unit, features.inputs, float)[:19]

    assert_allclose(inputs([SALES[:30]]), inputs([SALES[:30], np.tile(SALES, 4)]), atol=1e-6)
    assert (inputs([SALES]).shape[1], general.shipped().topology.outputs) == general.ENDS


def test_a_series_of_one_value_or_none_stops_no_other():
    ahead = sg.forecast([SALES, [7], [], [np.nan], [3] * 20], 4, 12)
    assert_allclose(ahead.point[[1, 4]], [[7] * 4, [3] * 4])
    assert (ahead.lower[1] < 7).all()
    assert np.isnan(ahead.point[2:4]).all()
    assert "series '2', '3'" in ahead.notes[0]
    assert ahead.frame["series"].unique().sort().to_list() == [0, 1, 4]
    assert len(ahead.backtest.by_series["model"]) == 5


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_a_slow_seller_gets_its_mean(rate, rng):
    pasts = rng.poisson(rate, (12, 280))
    found = [sg.forecast(past, 14, 7) for past in pasts]
    assert np.mean([ahead.point for ahead in found]) == pytest.approx(pasts.mean(), rel=0.25)
    assert all(
        ahead.point.mean() > 0 and not ahead.lower.any() and not (ahead.upper % 1).any() for ahead in found
    )


def test_a_spike_is_forgotten_and_a_new_level_is_kept(rng):
    y = 100 + rng.normal(size=200)
    y[190] = 3000
    assert abs(sg.forecast(y, 10, 1).point - 100).max() < 2
    seasonal = 100 + 10 * np.sin(np.arange(84) * np.pi / 6)
    spiked = np.where(np.arange(72) == 67, 10_000, seasonal[:72] + rng.normal(0, 2, 72))
    assert abs(sg.forecast(spiked, 12, 12).point - seasonal[72:]).max() < 8
    y[185:] = 150 + rng.normal(size=15)
    assert abs(sg.forecast(y, 10, 1).point - 150).max() < 4


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_bounds_hold_their_level_and_the_backtest_is_met_again(level, rng):
    series = lfilter([1], [1, -0.8], rng.standard_t(5, (300, 86))) * rng.lognormal(0, 2, (300, 1))
    ahead = sg.forecast(list(series[:, :80]), 6, level=level, effort=0.2)
    future, scales = series[:, 80:], abs(np.diff(series[:, :80])).mean(axis=1, keepdims=True)
    assert np.mean((ahead.lower < future) & (future < ahead.upper)) == pytest.approx(level, abs=0.04)
    assert ahead.backtest.coverage == pytest.approx(level, abs=0.04)
    assert np.mean(abs(ahead.point - future) / scales) == pytest.approx(
        ahead.backtest.mase["model"], rel=0.12
    )


def test_the_backtest_agrees_with_plain_numpy_and_sees_nothing_of_its_steps():
    y = np.arange(40.0) ** 2
    tested = sg.forecast(y, 1, 4).backtest
    assert (tested.held_out_steps, tested.origins) == (10, 10)
    assert tested.mae["last_season"] == pytest.approx(np.mean(y[30:] - y[26:-4]))
    assert tested.mase["last_value"] == pytest.approx(np.diff(y)[29:].mean() / np.mean(y[4:30] - y[:26]))
    noise = np.random.default_rng(0).normal(size=700)
    tested = sg.forecast(noise, 5, effort=0.9).backtest
    assert tested.mae["model"] > 0.97 * abs(noise[-tested.held_out_steps :]).mean()


def test_a_chaotic_record_is_followed_and_other_data_do_not_mislead_its_networks():
    y = [0.1, 0.2]
    for _ in range(803):
        y.append(1 - 1.4 * y[-1] ** 2 + 0.3 * y[-2])
    ahead = sg.forecast(y[:800], 3)
    assert ahead.model.weights["stepping networks"] > 0.25
    assert abs(ahead.point - y[800:803]).mean() < 0.15
    assert abs(ahead.model.forecast(50 + np.array(y)).point - 50).max() < 2


def test_threads_and_executors_change_nothing(monkeypatch, rng):
    monkeypatch.setattr(asking, "_SERIES_IN_A_PART", 4)
    series = [rng.normal(size=length).cumsum() for length in range(50, 62)]
    alone = answers(sg.forecast(series, 3, threads=1))
    assert_array_equal(answers(sg.forecast(series, 3, threads=3)), alone)
    with ThreadPoolExecutor(2) as executor:
        assert_array_equal(answers(sg.forecast(series, 3, executor=executor)), alone)
    assert not np.array_equal(answers(sg.forecast(series, 3, seed=1)), alone)


def test_a_past_with_no_change_has_no_mase():
    assert sg.forecast([0] * 45 + [3, 0, 5] * 5, 3).backtest.mase["model"] is None


def test_a_far_horizon_stays_sound():
    assert np.isfinite(point := sg.forecast(SALES, 30_000).point).all()
    assert point.max() < 100 * SALES.max()


@pytest.mark.parametrize(
    ("series", "options", "words"),
    [
        ([], {}, "no values"),
        ([1, np.inf], {}, "infinite"),
        (np.ones((5, 3)), {}, r"list\(X\)"),
        (["a", "b"], {}, "number"),
        ([1, 2], {"season": (7, 365)}, r"\(7, 364\)"),
        ([1, 2], {"by": "shop"}, "data frame"),
        ([1, 2], {"holidays": "US"}, "need dates"),
        ([1, 2], {"level": 90}, "level"),
        ([1, 2], {"executor": 4}, "Dask"),
        ([[1]] * 21, {"steps": 10**6}, "limit"),
    ],
)
def test_bad_input_is_named(series, options, words):
    with pytest.raises(sg.InputError, match=words):
        sg.forecast(series, **{"steps": 2} | options)
