"""How columns are read, left out and matched."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import sengi as sg

ZONE = "Asia/Tokyo"
FORMS = {
    "numpy": lambda c: np.array(list(c.values()), object).T,
    "lists": lambda c: [list(row) for row in zip(*c.values(), strict=True)],
    "pandas": pd.DataFrame,
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "NA": lambda c: pd.DataFrame(c).convert_dtypes().astype(object),
    "categorical": lambda c: pd.DataFrame(c).astype({"colour": "category"}),
    "zoned": lambda c: pd.DataFrame(c).assign(when=lambda f: f["when"].dt.tz_localize(ZONE)),
    "text dates": lambda c: pd.DataFrame(c).assign(when=lambda f: f["when"].dt.strftime("%d/%m/%Y %H:%M")),
    "polars categorical": lambda c: pl.DataFrame(c).cast({"colour": pl.Categorical}),
    "polars zoned": lambda c: pl.DataFrame(c).with_columns(pl.col("when").dt.replace_time_zone(ZONE)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_model(regressor, mixed, form):
    columns, y = mixed
    X, twin = FORMS[form](columns), pl.DataFrame(columns)
    model = regressor().fit(X, y)
    assert [column.kind for column in model.columns_] == ["number", "number", "category", "number", "date"]
    assert_array_equal(model.predict(X), regressor().fit(twin, y).predict(twin))
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("mark", ["?", "n/a", " NA ", "#DIV/0!"])
def test_a_stray_mark_is_a_missing_number(regressor, numbers, mark):
    X, y = numbers
    marked = X.astype(str)
    marked[5, 0], X[5, 0] = mark, np.nan
    assert_array_equal(regressor().fit(marked, y).predict(marked), regressor().fit(X, y).predict(X))


def test_a_typo_among_numbers_is_refused(regressor):
    with pytest.raises(sg.InputError, match=r"'size' holds numbers, but also '3o'"):
        regressor().fit(pl.DataFrame({"size": ["1", "2", "3o", "4"]}), [1, 2, 3, 4])


def test_useless_columns_are_left_out_and_real_ones_kept(regressor, rng):
    spread = rng.choice(10**5, 100, replace=False)
    useless = {
        "customer_id": spread,
        "order number": np.arange(5000, 5100),
        "code": [f"A{row}" for row in range(100)],
        "site": ["here"] * 100,
        "note": [f"the parcel {row} came a little late" for row in range(100)],
    }
    real = {"price": spread, "Reynolds number": spread, "town": [f"t{row % 25}" for row in range(100)]}
    model = regressor().fit(pl.DataFrame(useless | real), spread)
    kinds = ["identifier"] * 3 + ["constant", "free text", "number", "number", "category"]
    assert [column.kind for column in model.columns_] == kinds
    assert "'note': left out: free text" in model.summary()
    assert model.score(pl.DataFrame(real), spread) > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(regressor, mixed, frame):
    columns, y = mixed
    model = regressor().fit(frame(columns), y)
    shuffled = {"extra": y} | dict(reversed(columns.items()))
    assert_array_equal(model.predict(frame(shuffled)), model.predict(frame(columns)))
    del shuffled["colour"]
    with pytest.raises(sg.InputError, match="colour"):
        model.predict(frame(shuffled))


def test_unseen_categories_are_counted(regressor, mixed):
    columns, y = mixed
    model = regressor().fit(pl.DataFrame(columns), y)
    new = pl.DataFrame(columns)[:3].with_columns(colour=pl.Series(["pink", " RED ", "grey"]))
    assert model.unseen(new) == {"colour": 2}
    assert np.isfinite(model.predict(new)).all()


CELLS = [st.floats(-1e30, 1e30), st.booleans(), st.sampled_from(["a", "B", "?"]), st.dates()]


@given(st.data(), st.integers(1, 30), st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
def test_any_small_table_gives_probabilities(data, rows, kinds):
    columns = [data.draw(st.lists(kind | st.none(), min_size=rows, max_size=rows)) for kind in kinds]
    X, y = np.array(columns, object).T, np.arange(rows) % 3
    chances = sg.Classifier(effort=0.1, hidden=[4], epochs=2, random_state=0).fit(X, y).predict_proba(X)
    assert chances.shape == (rows, min(rows, 3))
    assert chances.sum(axis=1) == pytest.approx(1)


def test_the_marks_of_a_missing_category_are_those_of_a_file(regressor, mixed):
    columns, y = mixed
    model = regressor().fit(pl.DataFrame(columns), y)
    marks = [None, "NA", " na ", "\\N", "N/A", "#NAME?", "Na"]
    new = pl.DataFrame(columns)[[0] * len(marks)].with_columns(colour=pl.Series(marks))
    *gaps, sodium = model.predict(new)
    assert gaps == [gaps[0]] * len(gaps)
    assert sodium != gaps[0]
    assert model.unseen(new) == {"colour": 1}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024', which may have the day or the month first"),
        (["2024-01-01", "2024-01-02", "soon"], "holds dates, but also 'soon'"),
        (["1,234", "5"], "'1,234', which is ambiguous"),
    ],
)
def test_text_that_could_be_misread_is_refused(regressor, cells, message):
    with pytest.raises(sg.InputError, match=message):
        regressor().fit(pl.DataFrame({"a": cells}), range(len(cells)))


def test_free_text_is_told_from_long_labels_in_any_sample_of_the_rows(regressor, rng):
    usual = ["the seal was not quite tight"] * 35 + ["it was too cold to measure"] * 8
    remarks = usual + [f"the gauge stuck at mark {mark}" for mark in range(7)] + [None] * 100
    answers = [f"I agree with statement number {row % 12}" for row in range(150)]
    X = pl.DataFrame({"remark": remarks, "answer": answers})
    for _ in range(10):
        model = regressor(epochs=1).fit(X[rng.permutation(150)[:120]], range(120))
        assert [column.kind for column in model.columns_] == ["free text", "category"]


def test_the_index_that_pandas_writes_to_parquet_is_no_input(regressor, numbers):
    X, y = numbers
    model = regressor(epochs=1).fit(
        pl.DataFrame({"a": X[:, 0], "__index_level_0__": y.argsort().argsort()}), y
    )
    assert model.columns_[1].kind == "identifier"


def test_text_and_dates_are_read_without_polars_which_hangs_after_a_fork(regressor, mixed, monkeypatch):
    columns, y = mixed
    X = FORMS["text dates"](columns)
    monkeypatch.delattr(pl.Series, "__init__")
    assert regressor().fit(X, y).score(X, y) > 0.8
