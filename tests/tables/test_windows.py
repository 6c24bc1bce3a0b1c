"""Estimators of windows."""

import gestures
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.linear_model import Ridge

import sengi as sg
from sengi.tables.windows import ridge
from sengi.tables.workflow.cutting import clear_of, cut_classes, cut_values

QUICK = {"effort": 0.03, "random_state": 0}


def means_by_hand(filters, recording):
    steps, means = filters.scale.applied(recording), []
    for bank in filters.banks:
        ends = range(min(bank.shape.span, len(steps) - 1), len(steps))
        reads = [
            steps[np.maximum(t - np.array(bank.shape.lags), 0), bank.shape.columns].ravel() for t in ends
        ]
        means.append((reads @ bank.matrix[:-1] + bank.matrix[-1]).clip(0, 1).mean(axis=0))
    return np.concatenate(means)


def test_new_windows_are_classified_by_the_small_model_and_the_full_one():
    X, y = gestures.windows(90, 1)
    model = gestures.classifier()
    assert min(model.score(np.array(X), y), model.full_.score(X, y)) > 0.95
    assert model.predict_proba(X).max(axis=1).mean() > 0.85


def test_recordings_of_any_length_are_regressed_with_bounds_that_hold():
    X, _ = gestures.windows(150, 1, lambda random: random.integers(10, 40))
    model, truth = gestures.regressor(), gestures.sizes(X)
    lower, upper = model.predict_interval(X, 0.9)
    assert model.score(X, truth) > 0.7
    assert 0.8 < np.mean((lower <= truth) & (truth <= upper)) < 1


def test_pooling_and_sliding_agree_with_plain_numpy(rng):
    filters = gestures.regressor().full_.filters_
    recordings = [gestures.movement("wave", steps, rng) for steps in (1, 2, 9, 29, 70)]
    np.testing.assert_allclose(
        filters.pooled(recordings), [means_by_hand(filters, x) for x in recordings], atol=2e-5
    )
    stream = gestures.movement("shake", 2100, rng)  # which is more than a chunk
    ends, found = [0, 3, 28, 29, 2047, 2048, 2060], np.vstack(list(filters.sliding(stream)))
    expected = [means_by_hand(filters, stream[max(0, end + 1 - filters.window) : end + 1]) for end in ends]
    np.testing.assert_allclose(found[ends], expected, atol=2e-5)


@pytest.mark.parametrize(("rows", "columns"), [(12, 30), (40, 3)])
def test_held_out_outputs_are_those_of_a_fit_without_the_group(rows, columns, rng, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([0.1]))
    X, y, weights = rng.random((rows, columns)), rng.normal(size=(rows, 2)), rng.uniform(0.5, 2, rows)
    groups, weights = np.array_split(np.arange(rows), 4), weights / weights.mean()
    fit, standard = ridge.ridge(X, y, weights, groups, rows), X / ridge.deviations(X, weights)[1]
    for held in groups:
        seen = np.setdiff1d(range(rows), held)
        peer = Ridge(0.1 * columns).fit(standard[seen], y[seen], weights[seen])
        np.testing.assert_allclose(fit.held_outputs[held], peer.predict(standard[held]), atol=1e-9)


def test_units_do_not_matter_and_a_missing_sample_repeats_the_last():
    X, y = gestures.windows(12, 0)
    X = np.array(X)
    plain, other = (sg.Classifier(**QUICK).fit(data, y) for data in (X, 1e6 + 1e3 * X))
    np.testing.assert_allclose(plain.predict_proba(X), other.predict_proba(1e6 + 1e3 * X), atol=1e-4)
    gappy, held = X.copy(), X.copy()
    gappy[:, 5], held[:, 5] = np.nan, X[:, 4]
    np.testing.assert_array_equal(plain.predict_proba(gappy), plain.predict_proba(held))
    assert plain.outside([X[0], X[0] + 50]).tolist() == [False, True]


def test_frames_are_matched_by_name_and_the_model_is_saved_whole(tmp_path):
    X, y = gestures.windows(12, 0, lambda random: random.integers(15, 25))
    frames = [pd.DataFrame(x, columns=["ax", "az"]) for x in X]
    model = sg.Classifier(**QUICK).fit(frames, y, X_val=frames[:3], y_val=y[:3])
    sg.save(model, tmp_path / "model.sengi")
    turned = [frame[["az", "ax"]] for frame in frames]
    np.testing.assert_array_equal(
        sg.load(tmp_path / "model.sengi").predict_proba(turned), model.predict_proba(X)
    )
    assert model.fit([[0], [1]], ["a", "b"]).filters_ is None


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 2, 3), (5, 3, 1)])
def test_tiny_and_constant_windows_give_a_model(shape, rng):
    for X in (rng.normal(size=shape), np.ones(shape)):
        assert np.allclose(sg.Regressor(**QUICK).fit(X, np.full(len(X), 7.0)).predict(X), 7)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.ones((3, 2, 24)), "swapaxes"),
        (np.ones((3, 20, 2)), "windows of 24 steps"),
        (np.ones((24, 2)), r"pass \[X\]"),
        (np.ones((0, 24, 2)), "no windows"),
        (np.full((1, 24, 2), np.inf), "infinite"),
    ],
)
def test_other_shapes_are_refused(X, cause):
    with pytest.raises(sg.InputError, match=cause):
        gestures.classifier().predict(X)


def test_what_is_for_tables_is_refused():
    X, y = gestures.windows(6, 0)
    with pytest.raises(sg.InputError, match="hidden is for tables"):
        sg.Classifier(hidden=[4]).fit(X, y)
    with pytest.raises(sg.InputError, match="partial_fit is for tables"):
        sg.Classifier().partial_fit(X, y)


STRETCHES = st.lists(
    st.tuples(st.integers(-1, 2), st.integers(1, 60), st.booleans()), min_size=1, max_size=12
)


@given(STRETCHES, st.integers(2, 20))
def test_a_window_lies_in_one_recording_and_in_its_stretch_or_around_it(stretches, window):
    labels, lengths, breaks = np.transpose(stretches)
    classes, pieces = labels.repeat(lengths), breaks.cumsum().repeat(lengths)
    runs = np.append(0, (np.diff(classes) | np.diff(pieces)) != 0).cumsum()
    cuts = cut_classes(classes, pieces, window)
    for end, source in zip(cuts.ends, cuts.sources, strict=True):
        own = runs == runs[source]
        assert end >= window
        assert classes[source] >= 0
        assert pieces[end - window] == pieces[end - 1]
        assert own[end - window : end].sum() == min(window, own.sum())
    for end in cut_values(classes >= 0, pieces, window).ends:
        assert (end >= window, classes[end - 1] >= 0, pieces[end - window]) == (True, True, pieces[end - 1])


@given(st.lists(st.integers(0, 99), min_size=1), st.lists(st.integers(0, 99), min_size=1), st.integers(1, 20))
def test_windows_are_clear_of_each_other_only_if_they_share_no_row(ends, others, window):
    expected = [all(abs(end - other) >= window for other in others) for end in ends]
    assert clear_of(np.array(ends), np.array(others), window).tolist() == expected


@pytest.mark.parametrize(("steps", "form"), [(2, np.asarray), (50_000, np.asarray), (50_000, list)])
def test_a_huge_sliding_view_is_refused(steps, form):
    log = np.zeros((60_000 if steps > 2 else 1_100_000, 1), np.float32)
    X = form(np.lib.stride_tricks.sliding_window_view(log, steps, axis=0).swapaxes(1, 2))
    with pytest.raises(sg.InputError, match="readings in all; the limits are"):
        sg.Regressor().fit(X, np.arange(len(X)))
