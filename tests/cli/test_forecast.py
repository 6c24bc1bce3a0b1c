"""`sengi forecast`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasting.shops import monthly, shops
from numpy.testing import assert_allclose

import sengi as sg

TRUTH, SALES = monthly()


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_a_forecast_continues_from_the_last_value(sengi):
    months = (np.datetime64("2000-01") + np.arange(92)).astype(str)
    pd.DataFrame({"month": months, "sales": [*SALES[:90], None, None]}).to_csv("d.csv", index=False)
    _, out, err = sengi("forecast d.csv --target sales --steps 6")
    table = read(out)
    assert list(table) == ["step", "sales", "sales_lower", "sales_upper", "month"]
    assert (table.step.tolist(), table.month[0]) == ([1, 2, 3, 4, 5, 6], "2007-07-01")
    assert_allclose(table.sales, TRUTH[90:], rtol=0.04)
    for words in ("'month'", "Left out 2 rows", "last season repeated", "90% bounds held"):
        assert words in err
    assert [path.name for path in Path().iterdir()] == ["d.csv"]


def test_many_series_are_forecast_saved_and_forecast_again(sengi):
    frame = shops(names=("007", "=A1", "NA"))
    frame.drop(columns="mean").to_csv("d.csv", index=False)
    line = "forecast d.csv --target units --known promotion --steps 7"
    assert "--by shop" in sengi(line).status
    out = sengi(f"{line} --by shop -o m.sengi").out
    assert [line.split(",")[-1] for line in out.splitlines()[1::7]] == ["007", "'=A1", "NA"]
    assert_allclose(read(out).units, frame["mean"][frame.units.isna()], rtol=0.08)
    assert sengi("predict m.sengi d.csv").out == out
    assert (read(sengi("predict m.sengi d.csv --interval 0.5").out).units_upper < read(out).units_upper).all()
    assert "Effect of 'promotion'" in sengi("show m.sengi").out
    summary = json.loads(sengi(f"{line} --by shop --json").out)
    assert (summary["rows"]["date"][0], summary["seasons"], len(summary["lower"])) == ("2024-05-30", [7], 21)
    assert summary["backtest"]["mase"]["model"] < summary["backtest"]["mase"]["last_season"]


@pytest.mark.parametrize(
    ("clock", "after"),
    [
        ({"year": 2000 + np.arange(96) // 12, "month": np.arange(96) % 12 + 1}, "2008-01-01"),
        ({"month": np.arange(96) % 12 + 1}, None),
        ({"t": np.arange(96) * 0.5}, 48),
        ({"time": [f"{hour % 24:02}:00" for hour in range(96)]}, None),
        ({}, None),
    ],
)
@pytest.mark.parametrize("order", [1, -1], ids=["rising", "falling"])
def test_any_clock_gives_the_same_forecast(sengi, clock, after, order):
    pd.DataFrame({**clock, "y": SALES})[:: order if clock else 1].to_csv("d.csv", index=False)
    table = read(sengi("forecast d.csv --target y --steps 2").out)
    assert_allclose(table.y, sg.forecast(SALES, 2).point, rtol=1e-6)
    assert table.iloc[0, 4:].tolist() == [after] * (after is not None)


def test_a_series_of_two_values_has_no_backtest(sengi):
    Path("d.csv").write_text("step\n4\n5\n")
    _, out, err = sengi("forecast d.csv --target step --steps 2")
    assert list(read(out)) == ["forecast_step", "step", "step_lower", "step_upper"]
    assert "too short to measure" in err
    summary = json.loads(
        sengi("forecast d.csv --target step --steps 2 --json -o m.sengi --report r.html").out
    )
    assert (summary["coverage"], summary["backtest"], summary["model"]) == (None, None, "m.sengi")
