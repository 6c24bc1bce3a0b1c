"""Every kind of data frame gives the columns that its CSV file gives."""

import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_array_equal

import sengi as sg
from sengi.reading import cells
from sengi.reading.frames import as_array, as_frame, by_name

FRAMES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch, dict]
POOLS = [
    ["1", "-2.5", "1e3", "1.234", "987", "0,5", "1,234", ".5", "inf", "3+", "12a", "3o", "ERR", "ND"],
    ["2024-01-31", "2024-02-30", "2024-01-31 10:00:00.5", "31/01/2024", "18.00.00", "soon"],
    ["5 kg", "6 kg", "7 g", "PC 1", "a  b", "1.0", "true", "None"],
]


def outcome(read):
    try:
        return [None if cell != cell else cell for cell in read()]
    except sg.InputError:
        return "refused"


@settings(max_examples=300, deadline=None, database=None, derandomize=True)
@given(
    st.sampled_from(POOLS).flatmap(
        lambda pool: st.lists(st.sampled_from([*pool, "?"]), min_size=1, max_size=5)
    )
)
def test_a_frame_of_text_gives_what_its_file_gives(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "twin.csv"
    pl.DataFrame({"a": texts, "b": "x"}).write_csv(path)
    dialect = sg.Dialect(header=True, units=False, totals=False)
    from_file = outcome(lambda: sg.read_table(str(path), dialect).frame()["a"].to_list())
    for series in pd.Series(texts), pl.Series(texts), pa.chunked_array([texts]):
        assert outcome(lambda series=series: cells.plain("a", series).tolist()) == from_file


@pytest.mark.parametrize("frame", FRAMES)
def test_every_frame_is_matched_by_name(frame):
    data = frame({"b": [1.0, None], "other": ["x", "y"], "a": [3, 4]})
    assert_array_equal(as_array("X", by_name("X", data, ["a", "b"])).astype(float), [[3, 1], [4, np.nan]])
    with pytest.raises(sg.InputError, match="no column 'c'"):
        by_name("X", data, ["c"])


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 60))
    X, Y = pa.table({"a": a, "b": b}), pa.table({"p": a, "q": -b})
    network = sg.MLP([2, 3, 2], ["tanh", "ident"], seed=0)
    sg.fit(network, X, Y, epochs=2)
    return X, [network, sg.Regressor(hidden=[4], epochs=2, random_state=0).fit(X, Y)]


@pytest.mark.parametrize("frame", FRAMES)
def test_models_take_every_frame(fitted, frame):
    X, models = fitted
    for model in models:
        assert_array_equal(model.predict(frame(X.select(["b", "a"]).to_pydict())), model.predict(X))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_zones_and_categories(convert):
    moments = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00", None]).tz_localize("Europe/Berlin")
    at, kind = as_frame(
        convert(pd.DataFrame({"at": moments, "kind": pd.Categorical(["1", None, "2"])}))
    ).series
    assert cells.plain("at", at).tolist() == [datetime(2024, 1, 1, 12), datetime(2024, 7, 1, 12), None]
    assert cells.plain("kind", kind).tolist() == ["1", None, "2"]


def test_new_rows_are_read_as_in_fitting():
    tickets = [f"PC {n}" if n % 4 == 0 else str(n) for n in range(100, 160)]
    model = sg.Regressor(hidden=[4], epochs=2).fit({"seat": [*tickets, *["refused"] * 3]}, range(63))
    assert_array_equal(model.predict({"seat": ["refused", "PC 1"]}), model.predict({"seat": [np.nan] * 2}))


FORKED = """
import os, signal, sys, numpy as np, sengi as sg
sg.fit(sg.MLP([1, 1], ["ident"]), np.eye(3)[:, :1], np.ones(3), epochs=1)
from sengi.reading import cells, frames
assert not {"polars", "pandas"} & {*sys.modules}
import polars as pl
part = pl.DataFrame({"x": [1.5, None], "day": ["31/12/2024", None], "n": [0, None]})
part = part.with_columns(kind=pl.col("day").cast(pl.Categorical), at=pl.col("n").cast(pl.Datetime("us", "Asia/Tokyo")))
frame = pl.concat([part] * 3000, rechunk=False)
frame.group_by("day").len()
if not os.fork():
    signal.alarm(20)
    [cells.plain("", column) for column in frames.as_frame(frame).series]
    frames.as_array("X", frames.by_name("X", frame, ["n", "x"])), frames.as_array("X", frame)
    os._exit(0)
sys.exit(os.wait()[1] != 0)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="This system cannot fork.")
def test_arrays_need_no_polars_and_its_frames_are_read_after_a_fork():
    subprocess.run([sys.executable, "-c", FORKED], check=True)
