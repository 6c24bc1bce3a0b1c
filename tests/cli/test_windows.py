"""From a log of readings to a model of its windows, and to a chip."""

import io
import json
import re
from pathlib import Path

import gestures
import numpy as np
import polars as pl
import pytest

import sengi as sg
from sengi.reading.sensors import find_layout
from sengi.tables.workflow import windows

FIT = "fit log.csv --target gesture --window 24 --effort 0.03 -o m.sengi"


def test_from_a_log_to_a_library(sengi):
    gestures.log(15).write_csv("log.csv")
    (new := gestures.log(3, seed=1)).select("millis", "az", "ax").write_csv("new.csv")
    said = sengi(f"{FIT} --max-bytes 900 --folds 2 --report page.html").out
    size = re.search(r"Size: its constants take ([\d,]+) bytes", said)
    assert re.search(r"error rate on \d+ windows of new stretches: 0.0% \(full model 0.0%", said)
    assert int(size[1]) <= 900
    assert size[0] in sengi("show m.sengi").out
    assert size[0] in sengi("export m.sengi M.zip").out
    assert (
        "of an output's spread" in sengi("export m.sengi M.zip --precision int16 --calibration new.csv").out
    )
    assert "Confusion matrix" in Path("page.html").read_text()

    labels = pl.read_csv(io.StringIO(sengi("predict m.sengi new.csv --probabilities").out))["gesture"]
    X = new["ax", "az"].to_numpy()
    assert (
        labels.to_list()
        == [None] * 23 + sg.load("m.sengi").predict([X[t : t + 24] for t in range(157)]).tolist()
    )
    new.with_columns(millis=2 * pl.col("millis")).write_csv("slow.csv")
    assert "sample time of 40" in sengi("predict m.sengi slow.csv").status


@pytest.mark.parametrize("stretches", [3, 9])
def test_no_row_is_both_trained_on_and_held_out(stretches, sengi, monkeypatch):
    guesses, shared = windows._guesses, []

    def watched(model, seen, new):
        shared.append(len({*map(tuple, np.vstack(seen.X))} & {*map(tuple, np.vstack(new))}))
        return guesses(model, seen, new)

    monkeypatch.setattr(windows, "_guesses", watched)
    log = gestures.log(stretches, steps=150)
    log.with_columns(ax=pl.col("ax") + np.random.default_rng(0).random(len(log)) / 1000).write_csv("log.csv")
    assert ("only one stretch" in sengi(f"{FIT} --folds 2").out) == (stretches == 3)
    assert shared == [0, 0]


def test_columns_that_are_no_readings_are_no_channels(sengi):
    log = gestures.log(6, steps=30).with_columns(row=pl.int_range(pl.len()), site=1)
    log = log.with_columns(
        take=pl.col("row") // 30, code=pl.col("gesture").rank("dense") / 2, note=pl.format("n{}", "row")
    )
    log.write_csv("log.csv")
    summary = json.loads(sengi(f"{FIT} --json --folds 2").out)
    assert (summary["inputs"], summary["sample_time"]) == (["ax", "az"], 20)
    assert "6 stretches of 6 recordings" in summary["notes"][-1]


def test_a_clock_may_jitter_fall_and_start_again(rng):
    stamps = np.r_[0:1000:20, 5000:6000:20, 0:1000:20] + rng.integers(-4, 5, 150)
    for direction in (1, -1):
        layout = find_layout([pl.Series("time", stamps[::direction])], 24, None)
        assert layout.pieces.tolist() == [0] * 50 + [1] * 50 + [2] * 50
        assert (layout.order.tolist(), round(layout.sample_time)) == ([*range(150)][::direction], 20)


def test_a_number_is_regressed_from_the_window_that_ends_at_its_row(sengi):
    log = gestures.log(12).drop("gesture")
    log.with_columns(gesture=pl.col("ax").rolling_std(24)).write_csv("log.csv")
    held_out = json.loads(sengi(f"{FIT} --json --folds 2").out)["held_out"]
    assert held_out["model"] < 0.5 * held_out["constant"]
    assert sengi("predict m.sengi log.csv --interval 0.8").out.startswith(
        "gesture,gesture_lower,gesture_upper"
    )


def test_a_window_longer_than_the_recordings_is_refused(sengi):
    gestures.log(3, steps=7).write_csv("log.csv")
    assert "Use a shorter --window" in sengi(FIT).status
