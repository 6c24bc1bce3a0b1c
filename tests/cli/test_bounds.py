"""The floor at zero, rows outside the data, and exported bounds, through the command."""

import io
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def fit(sengi, rng):
    x = rng.uniform(0, 5, 200)
    pl.DataFrame({"x": x, "y": rng.poisson(x), "big": x > 2}).write_csv("d.csv")
    return lambda options: sengi(f"fit d.csv --effort 0.1 --epochs 20 -o m.sengi {options}")


@pytest.mark.parametrize(("option", "stops"), [("", True), ("--allow-negative", False)])
def test_predict_counts_rows_outside_the_data(sengi, fit, option, stops):
    assert ("stop at zero" in fit(f"--target y --ignore big {option}").out) == stops
    Path("new.csv").write_text("x\n2\n50\n3\n-50\n")
    _, out, err = sengi("predict m.sengi new.csv --interval 0.9")
    assert "2 rows outside the training data" in err
    assert "rows 2, 4." in err
    assert (pl.read_csv(io.StringIO(out))["y_lower"].min() == 0) == stops
    assert "outside" not in sengi("predict m.sengi d.csv").err


def test_bounds_are_exported(sengi, fit):
    fit("--target y")
    assert sengi("export m.sengi m.c --interval 0.8").status == 0
    assert all(words in Path("m.h").read_text() for words in ('y[2]  "y_upper"', "80% of true values"))


def test_classes_have_no_floor(fit):
    assert "are for a regression" in fit("--target big --nonnegative").status
