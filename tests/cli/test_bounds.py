"""The floor at zero, rows outside the data, and exported bounds, through the command."""

import io
from pathlib import Path

import polars as pl
import pytest

import sengi as sg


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


def test_a_bound_does_not_replace_an_output_of_its_name(sengi, rng):
    x = rng.normal(size=60)
    table = pl.DataFrame({"x": x, "y": x, "y_lower": 100 + x})
    model = sg.Regressor(hidden=[2], epochs=2, effort=0.05, random_state=0).fit(table[["x"]], table[:, 1:])
    sg.save(model, "m.sengi")
    table.write_csv("d.csv")
    found = pl.read_csv(io.StringIO(sengi("predict m.sengi d.csv --interval 0.5").out))
    assert found.columns == ["y", "y_lower", "y_lower_", "y_upper", "y_lower_lower", "y_lower_upper"]
    assert found["y_lower"].min() > 90 > found["y_lower_"].max()


def test_bounds_are_exported(sengi, fit):
    fit("--target y")
    assert sengi("export m.sengi m.c --interval 0.8").status == 0
    assert all(words in Path("m.h").read_text() for words in ('y[2]  "y_upper"', "80% of true values"))


def test_classes_have_no_floor(fit):
    assert "are for a regression" in fit("--target big --nonnegative").status
