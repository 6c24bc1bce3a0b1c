"""The errors that `sengi fit` prints are those that new rows will have."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sengi as sg


@pytest.fixture
def fit(sengi):
    def run(frame, options=""):
        frame.to_csv("d.csv", index=False)
        status, out, _ = sengi(f"fit d.csv --target y --effort 0.2 -o m.sengi {options}")
        return status or (json.loads(out) if "--json" in options else out)

    return run


@pytest.fixture
def visits(rng):
    who = np.repeat(np.arange(50), 8)
    frame = pd.DataFrame(rng.normal(size=(50, 3))[who], columns=list("abc")).assign(dose=rng.normal(size=400))
    return frame.assign(subject=100 + who, y=rng.normal(size=50)[who] + 0.1 * rng.normal(size=400))


def test_replicates_of_noise_stay_unpredictable(fit, rng):
    frame = pd.DataFrame(rng.normal(size=(100, 5)).repeat(5, axis=0), columns=list("abcdy"))
    summary = fit(frame + 0.01 * rng.normal(size=(500, 5)), "--json")
    assert summary["held_out"]["model"] > 0.7
    assert summary["copies"] == 500


def test_an_oversampled_class_is_not_recognised(fit, rng):
    source = np.r_[np.arange(230), rng.integers(30, size=170)]
    frame = pd.DataFrame(rng.normal(size=(230, 6))[source]).add_prefix("x").assign(y=source < 30)
    assert fit(frame, "--json")["held_out"]["model"] > 0.25


@pytest.mark.parametrize(
    ("name", "options"), [("subject", ""), ("subject", "--ignore subject"), ("cage", "--group cage")]
)
def test_the_main_error_is_that_on_new_identifiers(fit, visits, name, options):
    summary = fit(visits.rename(columns={"subject": name}), f"{options} --json")
    assert summary["group"] == name
    assert summary["held_out"]["model"] > 0.65
    assert summary["held_out_known"]["model"] < (summary["held_out"]["model"] if "ignore" in options else 0.4)


def test_both_errors_are_printed_and_reported(fit, visits):
    out = fit(visits, "--report page.html")
    assert "rows with a new" in Path("page.html").read_text(encoding="utf-8")
    assert "rows with a new 'subject'" in out
    assert "rows with a known 'subject'" in out


def test_a_date_column_adds_the_error_forward_in_time(fit, rng):
    frame = pd.DataFrame({"born": "1980-01-01", "day": pd.date_range("2023-01-01", periods=300)})
    frame = frame.assign(y=10 * (np.arange(300) > 240) + rng.normal(size=300)).sample(frac=1, random_state=0)
    plain, timed = fit(frame, "--json"), fit(frame, "--time day --json")
    assert plain["time"] == "day"
    assert plain["held_out"]["model"] < 3 < 8 < plain["held_out_forward"]["model"]
    assert (timed["held_out"]["model"] > 8, timed["held_out_forward"]) == (True, None)
    assert "Forward in time, RMSE on 60 rows, the latest by 'day'" in fit(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--time kind", "holds labels"), ("--time t", "Line 3 of d.csv"), ("--group y", "is the target")],
)
def test_senseless_splits_are_refused(fit, options, message):
    assert message in fit(
        pd.DataFrame({"kind": list("abab"), "t": [1, None, 3, 4], "y": [1, 5, 2, 9]}), options
    )


def test_missing_marks_are_named_and_remembered(fit, rng):
    x = rng.uniform(1, 9, 200)
    frame = pd.DataFrame({"x": np.where(np.arange(200) % 20, x, [-999, 0] * 100).astype(float), "y": x})
    frame.loc[5, "x"] = 0
    assert "-999" in fit(frame, "--missing 0")
    assert np.ptp(sg.load("m.sengi").predict(pd.DataFrame({"x": [-999, 0, np.nan]}))) == 0
    assert fit(frame, "--no-missing --json")["columns"] == {"x": "number"}


def test_no_error_on_known_identifiers_where_all_later_ones_are_new(fit, visits):
    out = fit(visits.assign(day=np.arange(400) // 8), "--time day")
    assert "with a new 'subject'" in out
    assert "known" not in out


def test_folds_give_the_error_on_every_row_and_its_spread(fit, visits):
    held = fit(visits, "--folds 5 --epochs 5 --json")["held_out"]
    assert (held["rows"], len(held["folds"])) == (400, 5)
    assert held["model"] == pytest.approx(np.sqrt(np.mean(np.square(held["folds"]))))
    assert held["spread"] == pytest.approx(np.std(held["folds"], ddof=1))
    assert held["model"] > 0.7  # no subject lies on both sides
    assert "51 folds need" in fit(visits, "--folds 51 --epochs 1")


def test_folds_go_forward_in_time(fit, rng):
    frame = pd.DataFrame({"t": np.arange(120) / 7, "y": np.cumsum(rng.normal(size=120))})
    said = fit(frame, "--time t --folds 3 --epochs 5")
    assert "on 60 rows, the latest by 't'" in said
    assert "Over 3 folds, its standard deviation is" in said
