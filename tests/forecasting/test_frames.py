"""Forecasts of data frames: several series, calendars and what is known ahead."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from forecasting.shops import shops
from numpy.testing import assert_allclose

import sengi as sg

SHOPS = shops()
COLUMNS = {"target": "units", "by": "shop", "known": ["promotion"]}


@pytest.fixture(scope="module")
def ahead():
    return sg.forecast(SHOPS, 7, **COLUMNS)


def test_a_promotion_is_learned_and_the_rows_have_their_dates(ahead):
    future = SHOPS[SHOPS.units.isna()]
    assert_allclose(ahead.frame.units, future["mean"], rtol=0.08)
    assert ahead.frame[["date", "shop"]].to_numpy().tolist() == future[["date", "shop"]].to_numpy().tolist()
    assert ahead.model.seasons == (7,)
    assert "Effect of 'promotion': +" in repr(ahead)


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        pa.table,
        lambda f: f.to_dict("list"),
        lambda f: f.set_index("date"),
        lambda f: f.astype({"date": str}),
    ],
)
def test_every_kind_of_frame_gives_the_same(ahead, form):
    assert_allclose(sg.forecast(form(SHOPS), 7, **COLUMNS).upper, ahead.upper)


def test_the_order_of_the_rows_does_not_matter(ahead):
    found = sg.forecast(SHOPS.sample(frac=1, random_state=0), 7, **COLUMNS).frame
    assert_allclose(
        found.sort_values(["shop", "step"]).units, ahead.frame.sort_values(["shop", "step"]).units, rtol=1e-5
    )


def test_a_model_forecasts_newer_rows_and_a_new_shop_gets_the_shared_effect(ahead, tmp_path):
    sg.save(ahead.model, tmp_path / "m.sengi")
    model = sg.load(tmp_path / "m.sengi")
    assert_allclose(model.forecast(SHOPS).lower, ahead.lower)
    newer = shops(200, 10, ["west", "north"]).query("shop == 'north' or date > '2024-06-25'")
    assert_allclose(model.forecast(newer, 10).frame.units, newer[newer.units.isna()]["mean"], rtol=0.2)
    with pytest.raises(sg.InputError, match="are 1 week, but the model's are 1 day"):
        model.forecast(SHOPS[SHOPS.date.dt.day_of_week == 0])


def test_labels_curves_and_closed_days_are_learned(rng):
    heat, sky, is_open = (
        rng.uniform(0, 30, 320),
        rng.choice(["sun", "rain", "snow"], 320),
        rng.random(320) > 0.15,
    )
    mean = (50 + 0.1 * (heat - 15) ** 2) * np.where(sky == "snow", 0.7, 1) * is_open
    y = np.where(np.arange(320) < 300, mean * rng.normal(1, 0.02, 320), np.nan)
    frame = {"y": y, "heat": heat, "sky": sky, "open": is_open}
    assert abs(sg.forecast(frame, 20, target="y", known=["heat", "sky", "open"]).point - mean[300:]).max() < 4


def test_holidays_and_paydays_are_learned(rng):
    days = pd.date_range("2023-07-01", "2024-07-10")
    closed = [
        "2023-07-04",
        "2023-09-04",
        "2023-11-23",
        "2023-12-25",
        "2024-01-01",
        "2024-01-15",
        "2024-02-19",
    ]
    closed += ["2023-10-09", "2023-11-10", "2023-11-11", "2024-05-27", "2024-06-19", "2024-07-04"]
    mean = 100 - 50 * days.isin(pd.to_datetime(closed)) + 20 * (days.day == 1)
    y = pd.Series(mean + rng.normal(0, 2, len(days)), days)
    assert abs(sg.forecast(y[:-14], 14, holidays="US").point - mean[-14:]).max() < 10
    with pytest.raises(sg.InputError, match="No holidays are known for 'Narnia'"):
        sg.forecast(y, 3, holidays="Narnia")


OPENING_HOURS = pd.date_range("2024-01-01", periods=900, freq="h")
OPENING_HOURS = OPENING_HOURS[
    (OPENING_HOURS.hour >= 9) & (OPENING_HOURS.hour < 17) & (OPENING_HOURS.day_of_week < 6)
]


@pytest.mark.parametrize(
    ("stamps", "seasons"),
    [
        *(
            (pd.date_range("2020-01-01", periods=70, freq=step), seasons)
            for step, seasons in {
                "B": (5,), "W": (52,), "ME": (12,), "MS": (12,), "BME": (12,), "BMS": (12,), "QS": (4,),
                "YE": (), "6h": (4, 28)
            }.items()
        ),
        (OPENING_HOURS, (8, 48)),
        (pd.date_range("2024-10-20", periods=240, freq="h", tz="Europe/Berlin"), (24, 168)),
        (pd.date_range("2024-03-25", periods=400, freq="15min", tz="Europe/Berlin")[-300:], (96,)),
        (pd.date_range("2024-02-20", periods=60, freq="D", tz="America/New_York"), (7,)),
        (pd.bdate_range("2024-01-01", periods=60, freq="C", weekmask="Mon Wed Fri"), (3,)),
        (pd.bdate_range("2024-01-01", periods=60, freq="C", weekmask="Tue Fri"), (2,)),
        (pd.date_range("2024-10-20", periods=100, freq="3h", tz="Europe/Berlin"), (8, 56)),
        (pd.date_range("2024-10-28", periods=150, freq="h", tz="Africa/Cairo"), (24,)),
        (pd.date_range("2024-01-01", periods=40, freq="28D"), (13,)),
        (pd.Index(range(1990, 2020)), ()),
    ],
)  # fmt: skip
def test_a_calendar_goes_on_as_pandas_says(stamps, seasons, rng):
    frame = pd.DataFrame({"time": stamps[:-9], "y": rng.normal(size=len(stamps) - 9)}).drop([3, 11])
    found = sg.forecast(frame[::-1], 9)
    assert (found.model.seasons, found.frame.time.tolist()) == (seasons, stamps[-9:].tolist())


def test_two_columns_tell_series_apart():
    both = pd.concat([SHOPS.assign(item=1), SHOPS.assign(item=2, units=SHOPS.units * 2)]).query(
        "date > '2024-04-01'"
    )
    with pytest.raises(sg.InputError, match="--by shop --by item"):
        sg.forecast(both, 2, target="units")
    found = (
        sg.forecast(both, 2, target="units", by=["shop", "item"])
        .frame.set_index(["item", "shop", "step"])
        .units
    )
    assert_allclose(found[2], 2 * found[1], rtol=0.05)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda f: f, {"steps": 8}, "'promotion' is not known for step 8 ahead of the series 'north'"),
        (lambda f: f, {"target": "unit"}, "no column 'unit'.*'units'"),
        (lambda f: f, {"target": None}, "which column"),
        (lambda f: f, {"known": "units"}, "named twice"),
        (lambda f: f, {"by": ()}, "--by shop"),
        (lambda f: pd.concat([f, f[9:10]]), {}, "repeats a stamp of the series 'north'.*2024-01-10"),
        (lambda f: f.assign(shop=f.shop.where(f.index != 4)), {}, "'shop' is empty on row 4"),
        (lambda f: f.assign(date=f.date.where(f.index != 4)), {}, "no stamp at row 4"),
        (lambda f: f.assign(date=f.index**1.5 % 977), {"time": "date"}, "uneven steps|repeats"),
        (lambda f: f.assign(date=f.index + 10**7 * (f.index == 4)), {"time": "date"}, "leaps"),
    ],
)
def test_a_faulty_frame_is_named(change, options, words):
    with pytest.raises(sg.InputError, match=words):
        sg.forecast(change(SHOPS), **{"steps": 7} | COLUMNS | options)


def stores(rng, effects, days=70, ahead=2):
    """Counts of 10 to 3,000. `effects` takes a store's number, and gives a column and its factor for each day."""
    frames = []
    for store, size in enumerate(np.geomspace(10, 3000, 6)):
        x, factor = effects(store, days + ahead)
        units = np.where(np.arange(days + ahead) < days, rng.poisson(size * factor), np.nan)
        frames.append(
            pd.DataFrame(
                {
                    "day": np.arange(days + ahead),
                    "store": store,
                    "x": x,
                    "mean": size * factor,
                    "units": units,
                }
            )
        )
    return pd.concat(frames, ignore_index=True)


def test_a_new_item_gets_a_factor_and_one_with_no_rows_ahead_stops_no_other(rng):
    frame = stores(rng, lambda _, days: (x := rng.random(days) < 0.3, np.where(x, 1.6, 1)))
    frame.loc[5, "units"] = -1
    new = pd.DataFrame(
        {
            "day": range(66, 72),
            "store": 6,
            "x": [False] * 5 + [True],
            "units": [20, 22, 19, 21, np.nan, np.nan],
        }
    )
    found = sg.forecast(
        pd.concat([frame, new, new[:1].assign(store=7)]), 2, target="units", by="store", known="x"
    )
    assert_allclose(found.point[6], [20.5, 33], rtol=0.15)
    assert np.isnan(found.point[7]).all()
    assert "no forecast for the series '7'. 'x' is not known for step 1" in found.notes[-1]


def test_a_price_counts_for_a_cheap_item_beside_a_dear_one(rng):
    frame = stores(rng, lambda store, days: (400 / 4**store * (x := rng.choice([1, 0.85, 0.7], days)), x**-2))
    found = sg.forecast(frame, 2, target="units", by="store", known="x")
    assert_allclose(found.point[3:].ravel(), frame["mean"][frame.units.isna()][6:], rtol=0.06)


@pytest.mark.parametrize("options", [{"holidays": "GB"}, {"known": "december"}])
def test_a_trend_and_a_season_are_not_taken_for_effects(options, rng):
    months, truth = pd.date_range("2020", periods=39, freq="MS"), 100 + 5.0 * np.arange(39)
    y = [np.where(np.arange(39) < 36, truth + rng.normal(0, 2, 39), np.nan) for _ in range(7)]
    frame = pd.concat(
        pd.DataFrame({"month": months, "k": k, "december": months.month == 12, "y": y[k]}) for k in range(7)
    )
    assert abs(sg.forecast(frame, 3, target="y", by="k", **options).point - truth[36:]).max() < 8


DAYS = pd.date_range("2024-01-01", periods=60, freq="W-MON")


@pytest.mark.parametrize(
    "clock",
    [
        {"d": DAYS.date},
        {"order_date": DAYS.astype(str)},
        {"p": DAYS.strftime("%G-W%V")},
        {"week": DAYS.strftime("%G%V").astype(int)},
    ],
)
def test_dates_are_found_in_any_form(clock):
    frame = pd.DataFrame({**clock, "y": np.arange(60.0)})[::-1]
    found = sg.forecast(frame, 1, target="y")
    assert (found.point[0], found.frame.iloc[0, -1]) == (pytest.approx(60, abs=1), DAYS[-1] + DAYS.freq)
    indexed = frame.assign(shop="a").set_index(["shop", *clock])
    assert_allclose(sg.forecast(indexed, 1, target="y", by="shop").point[0], found.point)


def test_a_stray_saturday_is_left_out_and_polars_keeps_its_dates():
    days = np.append(pd.bdate_range("2024-01-01", periods=100), np.datetime64("2024-02-03")).astype("M8[D]")
    found = sg.forecast(pl.DataFrame({"day": days, "y": np.arange(101.0)}), 6)
    assert (found.model.seasons, found.frame["day"].dtype) == ((5,), pl.Date)
    assert "Left out 1 row" in found.notes[0]


@pytest.mark.parametrize(
    ("stamps", "words"),
    [
        (pd.date_range("2024", periods=40, freq="SMS"), "no even step"),
        (np.r_[32:53, 1:16], "starts again on row 21"),
    ],
)
def test_stamps_that_would_be_misread_are_refused(stamps, words):
    with pytest.raises(sg.InputError, match=words):
        sg.forecast({"week": stamps, "y": np.arange(len(stamps))}, 2)


def test_the_summary_counts_the_steps_of_a_working_week():
    series = pd.Series(np.arange(30.0), pd.bdate_range("2024-01-01", periods=30))
    assert "2 steps of 1 day (5 to the week) ahead" in sg.forecast(series, 2).model.summary()
