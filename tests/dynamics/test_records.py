"""The data that `identify` takes: its forms, its gaps and its time stamps."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from dynamics.plants import NOISE, error, identify, plant, without
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_array_equal

import sengi as sg
from sengi.dynamics.records import read_records

U, Y = plant(100, saturating=False)
STEPS = np.arange(100)


def lengths(records):
    return [len(y) for y in records.y]


@pytest.mark.parametrize(
    "form", [list, lambda x: x[:, None], lambda x: [x], lambda x: (x[:, None],), pl.Series]
)
def test_every_form_is_read_alike(form):
    records, plain = read_records(form(U), form(Y), None), read_records(U, Y, None)
    assert_array_equal([records.u, records.y], [plain.u, plain.y])


def test_frames_are_matched_by_name():
    frame = pl.DataFrame({"valve": U, "spare": U[::-1], "level": Y})
    first, second = frame[:60], frame[60:]
    model = identify([first["valve", "spare"], second["spare", "valve"]], [first["level"], second["level"]])
    assert (model.input_names, model.output_names) == (("valve", "spare"), ("level",))
    assert np.std(model.predict(frame, measured=frame[:50])[:, 0] - Y) < 2 * NOISE
    assert "RMSE of 'level'" in repr(model)


def test_a_missing_input_splits_the_data_and_a_missing_output_is_skipped():
    u, y = without(U, [50, 51, 95]), without(Y, [20, 70])
    model = identify(u, y)
    assert lengths(read_records(u, y, None)) == [50, 43]
    for note, words in zip(
        model.report.notes, ("3 steps with a", "1 piece", "2 missing outputs"), strict=True
    ):
        assert words in note
    assert error(model, *plant(seed=1, saturating=False)) < 1.5 * NOISE


@pytest.mark.parametrize(
    "clock",
    [
        lambda steps: steps.astype(np.uint8),
        lambda steps: 0.1 * steps + 0.005 * np.sin(steps),
        lambda steps: 1_700_000_000 * 10**9 + 1000 * steps,
        lambda steps: (np.datetime64("2001-01") + steps).astype("datetime64[D]"),
        lambda steps: (np.datetime64("2001-01-01") + steps).astype(str),
        lambda steps: (np.datetime64("2001-01-01T00:00") + steps).tolist(),
    ],
    ids=["bytes", "jitter", "nanoseconds", "months", "text", "datetimes"],
)
def test_a_gap_in_time_splits_the_data(clock):
    assert read_records(U, Y, clock(STEPS)).notes == []
    records = read_records(U, Y, clock(STEPS + (STEPS >= 40)))
    assert (lengths(records), records.notes) == ([40, 60], ["Split the data at 1 gap in time."])


class Labelled(np.ndarray):
    """Stands in for a pandas series or index."""

    inferred_type = "period"


@pytest.mark.parametrize("side", [0, 1], ids=["u", "y"])
def test_a_time_index_on_either_side_serves_as_the_stamps(side):
    data = [U.view(Labelled), Y.view(Labelled)]
    data[side].index = np.array([SimpleNamespace(ordinal=t + (t >= 40)) for t in STEPS]).view(Labelled)
    assert lengths(read_records(*data, None)) == [40, 60]


def test_each_recording_has_its_own_stamps_and_may_be_empty():
    days = np.datetime64("2001-01-01") + STEPS
    assert lengths(read_records([U, U[:0], U], [Y, Y[:0], Y], [days, days[:0], None])) == [100, 100]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": np.r_[1, 0, 2:100]}, "not sorted: it goes from 1 to 0 at row 1"),
        ({"time": np.minimum(STEPS, 98)}, "repeats a stamp.* at row 99"),
        ({"time": STEPS + 0.5 * (STEPS > 9)}, "uneven steps.* at row 10"),
        ({"time": STEPS + STEPS // 3}, "uneven steps"),
        ({"time": without(STEPS / 1, 7)}, "no stamp at row 7"),
        ({"time": STEPS[1:]}, "one stamp for each of 100 rows"),
        ({"time": ["soon"] * 100}, "numbers or dates"),
        ({"u": U[1:]}, "y has 100 rows, but its inputs have 99"),
        ({"u": [U, U[1:]], "y": [Y, Y]}, r"y\[1\] has 100 rows"),
        ({"u": [U], "y": [Y, Y]}, "one for each"),
        ({"u": [U, np.ones((100, 2))], "y": [Y, Y]}, "the first recording has 1"),
        ({"u": U[:29], "y": Y[:29]}, "29 usable steps.* at least 30"),
        ({"u": without(U, STEPS % 5 == 0)}, "stretches of 8"),
        ({"y": Y * np.inf}, "must be finite"),
        ({"y": np.ones((100, 0))}, "no columns"),
        ({"y": None}, "real numbers"),
        ({"effort": 0}, "effort must be"),
    ],
)
def test_bad_data_is_explained(change, message):
    with pytest.raises(sg.InputError, match=message):
        identify(**{"u": U, "y": Y} | change)


def test_recordings_that_are_measured_only_at_their_start():
    u, y = plant(240, saturating=False)
    assert error(identify([u, u], [without(y, slice(18, None))] * 2), u, y) < 0.5 * y.std()


@settings(max_examples=6)
@given(
    inputs=st.integers(0, 2),
    outputs=st.integers(1, 2),
    steps=st.lists(st.integers(0, 20), max_size=4),
    gap=st.sampled_from([slice(0), slice(1, None, 2), slice(32, -1), slice(-32)]),
)
def test_odd_but_legal_data_gives_a_model_that_runs(inputs, outputs, steps, gap):
    rng = np.random.default_rng(0)
    u = [rng.normal(size=(rows, inputs)) for rows in (*steps, 64)]
    y = [without(rng.normal(size=(len(part), outputs)).cumsum(axis=0), gap) for part in u]
    model = identify(u if inputs else None, y)
    assert np.isfinite(model.predict(u[-1], measured=y[-1][:50])).all()
    assert np.isfinite(model.report.free_run["model"]).all()
