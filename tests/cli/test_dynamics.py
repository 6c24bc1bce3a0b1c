import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import sengi as sg

QUICK = "--effort 0.001"


def write(name, /, **columns):
    pl.DataFrame(columns).write_csv(name)


def read(text):
    return pl.read_csv(io.StringIO(text)).cast(pl.Float64, strict=False)


def plant(rng, steps=200):
    u = np.repeat(rng.uniform(-1, 1, steps // 5), 5)
    return u, 20 + lfilter([0, 1], [1, -0.7], u) + rng.normal(0, 0.01, steps)


def lag(feedback, inputs=1):
    """y[t] = u[t] + feedback · y[t − 2], saved as m.sengi."""
    net = sg.NARX([inputs, 1], ["ident"], feedback_lags=[2], dtype="float64")
    net.params = [1] * inputs + [feedback, 0]
    net.input_names, net.output_names = ("u",) if inputs else None, ("y",)
    sg.save(net, "m.sengi")


def test_an_identified_model_simulates_new_data(sengi, rng):
    for name in ("a", "b", "new"):
        u, y = plant(rng)
        write(f"{name}.csv", time=np.arange(200) / 10, Valve=u, level=y)
    status, out, _ = sengi(f"identify a.csv b.csv --input valve --output level {QUICK}")
    assert status == 0
    for words in ("400 steps in 2 recordings", "'time' in b.csv", "RMSE of 'level'", "as a.sengi"):
        assert words in out
    simulated = read(sengi("predict a.sengi new.csv").out)["level"].to_numpy()
    assert abs(simulated - y)[sg.load("a.sengi").warmup :].max() < 0.1


def test_a_log_with_another_sample_time_is_refused(sengi, rng):
    u, y = plant(rng)
    for name, step in (("a", 0.1), ("slow", 1)):
        write(f"{name}.csv", time=step * np.arange(200), u=u, y=y)
    assert json.loads(sengi(f"identify a.csv --input u --output y {QUICK} --json").out)["sample_time"] == 0.1
    assert "sample time: 0.1" in sengi("show a.sengi").out
    for line in ("predict a.sengi slow.csv", "identify a.csv slow.csv --input u --output y"):
        assert "slow.csv has a sample time of 1," in sengi(line).status
    assert sengi("predict a.sengi slow.csv --no-time").status == 0


def test_predict_gives_bounds_and_says_where_inputs_are_new(sengi, rng):
    u, y = plant(rng)
    write("a.csv", u=u, y=y)
    write("wide.csv", u=np.r_[u[:100], u[100:] + 5], y=y)
    line = f"identify a.csv --input u --output y --structure state_space --feedthrough {QUICK} --json"
    assert json.loads(sengi(line).out)["input_lags"] is None
    assert "training" not in sengi("predict a.sengi a.csv").err
    _, out, err = sengi("predict a.sengi wide.csv --interval 0.9")
    assert "In 100 rows, from line 102 on, the inputs leave the range" in err
    widths = (read(out)["y_upper"] - read(out)["y_lower"]).to_numpy()
    assert widths[110:].min() > 5 * np.median(widths[30:100]) > 0


def test_gaps_are_reported(sengi, rng):
    u, y = plant(rng)
    rows = [f"{a},{b},{2 * b},{a * a}" for a, b in zip(u, y, strict=True)]
    rows[50], rows[120] = ",,,", "0.5,?,40,0.25"
    Path("a.csv").write_text("\n".join(["u,y,z,v", *rows]))
    write("b.csv", t=np.r_[0:100, 150:250], u=u, y=y, z=2 * y, v=u * u)
    line = f"identify a.csv b.csv --input u --input v --output y --output z {QUICK} --threads 1 --json"
    summary = json.loads(sengi(line).out)
    assert (summary["time"], summary["outputs"], summary["steps_read"]) == ([None, "t"], ["y", "z"], 400)
    for words in ("1 gap in time", "1 step with a missing input", "1 missing output"):
        assert words in " ".join(summary["held_out"]["notes"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("identify d.csv --input u --output y", "line 4 of d.csv"),
        ("identify d.csv --input u --output y --no-time", "at least 30"),
        ("identify d.csv --input u --output y --time t --no-time", "contradict"),
        ("identify d.csv --input u --output U", "named twice"),
        ("identify d.csv ./d.csv --input u --output y", "named twice"),
        ("identify u.csv d.csv --input u --output y -o d.csv", "would replace the data"),
        ("identify u.csv --input u --output y", "no column 'y' in u.csv"),
        ("forecast d.csv --target y --steps 3 --interval 90", "--interval"),
        ("forecast d.csv --target y --steps 3 --effort 0", "--effort"),
        ("forecast d.csv --target y --steps 3 --report d.csv", "would replace the data"),
        ("forecast d.csv --target y --steps 3 -o d.csv", "would replace the data"),
        ("predict m.sengi d.csv", "line 4 of d.csv"),
        ("predict m.sengi u.csv --one-step", "no column 'y'"),
        ("predict m.sengi d.csv --no-time --measured 4", "only 3 rows"),
        ("predict m.sengi d.csv --one-step --measured 1", "takes no --measured"),
    ],
)
def test_a_failure_is_one_message_and_damages_nothing(sengi, line, message):
    write("d.csv", t=[0, 2, 1], u=[1, 2, 4], y=[3, 1, 2])
    write("u.csv", u=[1, 2, 4])
    lag(0.5)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, _ = sengi(line)
    assert message in status
    assert out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "expected", "remark"),
    [
        ("d.csv", [1, 1, 5, 9, 3.5], "after 2 rows of measured"),
        ("d.csv --measured 1", [1, 1, 5, 1.5, 3.5], "after 1 row of measured"),
        ("d.csv --measured 0", [1, 1, 1.5, 1.5, 1.75], "from rest"),
        ("u.csv", [1, 1, 1.5, 1.5, 1.75], "from rest"),
        ("d.csv --one-step", [1, 1, 5, 9, 17], "one step ahead"),
    ],
)
def test_predict_says_where_it_started(sengi, arguments, expected, remark):
    write("d.csv", y=[8, 16, 32, 64, 128], u=[1] * 5)
    write("u.csv", u=[1] * 5)
    lag(0.5)
    _, out, err = sengi(f"predict m.sengi {arguments}")
    assert read(out)["y"].to_list() == expected
    assert remark in err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u,y\n1,8\n1,8\n1,8\n,\n1,2\n1,2\n1,2\n", [1, 1, 5, None, 1, 1, 2]),
        ("u,y\n1,8\n1,8\n1,8\n?,8\n1,2\n1,2\n1,2\n", [1, 1, 5, None, 1, 1, 2]),
        ("t,u,y\n0,1,8\n1,1,8\n2,1,8\n7,1,2\n8,1,2\n9,1,2\n", [1, 1, 5, 1, 1, 2]),
    ],
)
def test_a_simulation_starts_afresh_after_a_gap(sengi, text, expected):
    Path("d.csv").write_text(text)
    lag(0.5)
    _, out, err = sengi("predict m.sengi d.csv")
    assert read(out)["y"].to_list() == expected
    assert "after 1 gap" in err


def test_a_simulation_that_blows_up_is_an_error(sengi):
    write("d.csv", u=[1] * 3000)
    lag(3)
    status, out, _ = sengi("predict m.sengi d.csv")
    assert "blows up at line" in status
    assert out == ""


def test_a_model_with_no_inputs_needs_its_series(sengi):
    lag(0.5, inputs=0)
    write("y.csv", y=[8, 16, 0, 0, 0])
    assert read(sengi("predict m.sengi y.csv").out)["y"].to_list()[2:] == [4, 8, 2]
    write("u.csv", u=[1, 2])
    assert "sengi forecast" in sengi("predict m.sengi u.csv").status


def test_predictions_line_up_with_a_file_that_has_the_newest_row_first(sengi):
    write("d.csv", t=[4, 3, 2, 1, 0], y=[128, 64, 32, 16, 8], u=[1] * 5)
    lag(0.5)
    assert read(sengi("predict m.sengi d.csv").out)["y"].to_list() == [3.5, 9, 5, 1, 1]


def test_the_order_of_a_file_does_not_change_its_model(sengi, rng):
    u, y = plant(rng, 60)
    for name, order in [("rising", 1), ("falling", -1)]:
        write("d.csv", elapsed=np.arange(60)[::order], u=u[::order], y=y[::order])
        assert sengi(f"identify d.csv --input u --output y {QUICK} -o {name}.sengi").status == 0
    np.testing.assert_array_equal(sg.load("rising.sengi").params, sg.load("falling.sengi").params)


def test_a_plant_remembers_its_units(sengi):
    rows = "".join(f"{k % 7},{k % 5}\n" for k in range(60))
    for unit in ("bar", "psi"):
        Path(f"{unit}.csv").write_text(f"u,y\n[{unit}],[m]\n{rows}")
    options = "--input u --output y --effort 0.01 -o m.sengi"
    assert "'psi'" in sengi(f"identify bar.csv psi.csv {options}").status
    assert sengi(f"identify bar.csv {options}").status == sengi("predict m.sengi bar.csv").status == 0
    assert "'bar'" in sengi("predict m.sengi psi.csv").status
