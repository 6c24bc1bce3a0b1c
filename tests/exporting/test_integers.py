"""C with no floating point follows Python within 1% of the outputs' spread, or is refused."""

import ctypes
import shutil
import subprocess

import gestures
import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from recurrent import state_space
from scipy.signal import lfilter

import sengi as sg
from sengi.exporting.blueprint import blueprint_of
from sengi.exporting.integer import trials
from sengi.exporting.integer.curves import curve_of, curve_values, extent
from sengi.exporting.integer.words import Sums, Word
from sengi.model.activations import ACTIVATIONS
from sengi.network.actions import Bounds, Choice

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
STRICT = [
    "-std=c99",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-pedantic",
    "-fsanitize=undefined",
    "-fsanitize-undefined-trap-on-error",
]
SNAKE = sg.activation(lambda x: x + np.sin(x) ** 2)
WORD = Word(16, 2.5e-4)


@pytest.fixture(autouse=True)
def _shorter_runs(monkeypatch):
    monkeypatch.setattr(trials, "FREE_STEPS", 400)


def in_c(model, X, folder, measured=None, *, call=None, **options):
    """The export, and what it gives for some rows in the user's units. An overflow would stop the process."""
    done = sg.export(model, folder / "m.c", precision="int16", check=True, **options)
    subprocess.run(["gcc", *STRICT, "-shared", "-fPIC", "m.c", "-o", "m.so"], cwd=folder, check=True)
    library, (inputs, outputs), state = ctypes.CDLL(str(folder / "m.so")), done.scaling, np.zeros(10_000)
    y = np.zeros((len(X), len(outputs.scale)), np.int16)
    measured = np.full(y.shape, np.nan) if measured is None else measured
    for x, known, out in zip(whole(X, inputs), whole(measured, outputs), y, strict=True):
        if hasattr(library, "m_step"):
            library.m_step(state.ctypes, x.ctypes, known.ctypes, out.ctypes)
        elif call == "choose":
            out[:] = library.m_act(x.ctypes)
        else:
            library[call or "m_predict"](x.ctypes, out.ctypes)
    return done, y if call == "choose" else y * outputs.scale + outputs.offset


def whole(values, scale):
    return np.nan_to_num(scale.applied(values).round().clip(-32767, 32767), nan=-32768).astype(
        np.int16, order="C"
    )


def assert_close(found, expected):
    assert (abs(found - expected).max(axis=0) < 0.01 * expected.std(axis=0)).all()


@given(st.integers(0, 10_000), st.integers(1, 3000), st.floats(-9, 6), st.sampled_from([16, 32]))
def test_no_inputs_can_overflow_a_sum(seed, terms, size, bits):
    random, word = np.random.default_rng(seed), Word(bits, 0)
    weights, tops = 10**size * random.standard_cauchy((terms, 3)), np.full((terms, 1), word.top)
    biases, means = 10**size * random.normal(0, 1e5, 3), random.uniform(-1, 1, (terms, 1)) * word.top
    sums = Sums.of(weights, biases, tops, means, random.integers(terms, size=terms), word)
    worst = abs(sums.weights.astype(object)).sum(axis=0) * word.top + abs(sums.biases.astype(object))
    assert max(worst) < 2 ** (2 * bits - 1)
    assert abs(sums.weights).max() < 2 ** (bits - 1)


@pytest.mark.parametrize(
    "activation", [a for a in dict.fromkeys([*ACTIVATIONS.values(), SNAKE]) if a.formula], ids=str
)
def test_a_table_follows_its_formula(activation):
    x = np.linspace(-3, 3, 1001)
    reach, size = extent(activation.formula, 3, abs(activation(x)).max(), shrinks=True)
    curve = curve_of(activation.formula, reach, size, WORD.top, WORD)
    sums = (x / reach * WORD.fine).round().astype(int)
    found = curve_values(curve, np.array([*curve.table, 0]), sums) * size / WORD.top
    np.testing.assert_allclose(found, activation(x), atol=1e-3 * size)


def test_a_fitted_network_needs_no_calibration_and_saturates_far_outside(rng, tmp_path):
    X = rng.normal([1e6, 0, -40], [3, 1e-4, 900], (400, 3))
    net, z = sg.MLP([3, 8, 6, 2], [SNAKE, "relu", "ident"], seed=0), (X - X.mean(axis=0)) / X.std(axis=0)
    sg.fit(net, X, np.column_stack([5e4 + z[:, 0] * z[:, 1], 1e-3 * z[:, 2]]), epochs=20)
    sg.save(net, tmp_path / "net.sengi")
    far = X[:2] + np.outer([1, -1], [0, 0, 1e9])
    done, found = in_c(sg.load(tmp_path / "net.sengi"), np.vstack([X, far]), tmp_path)
    assert (done.precision, done.arguments) == ("int16", "int16")
    assert_close(found[:-2], net.predict(X))
    limits = done.scaling.inputs.offset[2] + 2**15 * done.scaling.inputs.scale[2] * np.array([1, -1])
    np.testing.assert_allclose(
        found[-2:, 1], net.predict(np.column_stack([far[:, :2], limits]))[:, 1], rtol=0.2
    )


def test_ranges_grow_with_each_fit_and_leave_out_rows_with_no_weight(rng):
    net, X = sg.MLP([2, 1], ["ident"], seed=0), rng.normal(size=(200, 2))
    sg.fit(net, X, X[:, 0], epochs=1)
    sg.fit(net, [[9, 0], [99, 99]], [-9, 99], epochs=1, row_weights=[1, 0])
    assert net.ranges.inputs.tolist() == [X.min(axis=0).tolist(), [9, X[:, 1].max()]]
    assert net.ranges.outputs.tolist() == [[-9], [X[:, 0].max()]]


def test_a_network_with_no_ranges_asks_for_rows(rng, tmp_path):
    net, X = sg.MLP([2, 5, 3], ["gelu", "softmax"], seed=0), rng.normal(size=(100, 2))
    with pytest.raises(sg.InputError, match="calibration="):
        sg.export(net, tmp_path / "m.c", precision="int16")
    assert_close(in_c(net, X, tmp_path, calibration=X)[1], net.predict(X))


@pytest.mark.parametrize("pole", [0.8, 0.995])
def test_feedback_follows_a_long_free_run_and_measured_outputs(pole, rng, tmp_path):
    u = np.repeat(rng.uniform(-1, 1, (40, 1)), 100, axis=0)
    y, net = (
        20 + lfilter([0, 1 - pole], [1, -pole], u, axis=0),
        sg.NARX([1, 3, 1], ["tanh", "ident"], [1], [1, 2], seed=0),
    )
    sg.fit(net, u, y, sg.LevenbergMarquardt(), epochs=15)
    measured = np.where(np.arange(len(u))[:, None] < 50, y, np.nan)
    assert_close(in_c(net, u, tmp_path, measured)[1], net.predict(u, measured))


@pytest.mark.parametrize(
    "build", [state_space, lambda: sg.TDMLP([2, 4, 2], [3, 2], ["elu", "ident"], seed=0)]
)
def test_hidden_states_and_delays(build, rng, tmp_path):
    net = build()
    X = rng.normal(size=(300, net.topology.inputs))
    assert_close(in_c(net, X, tmp_path, calibration=X)[1], net.predict(X))


def test_an_ensemble_reads_gaps_labels_and_a_line(rng, tmp_path):
    X = np.column_stack([rng.normal(100, 5, 300), rng.lognormal(size=300), rng.integers(3, size=300)])
    y, X[::9, :2] = 3 * X[:, 0] + np.sin(3 * X[:, 1]) + 5 * (X[:, 2] == 1), np.nan
    table = [[a, b, "abc"[int(c)]] for a, b, c in X]
    model = sg.Regressor(hidden=[6], epochs=20, effort=0.2, random_state=0).fit(
        [row for i, row in enumerate(table) if i % 9], np.delete(y, np.s_[::9])
    )
    X[:, 2] = model.columns_[2].code.numbers(np.array([row[2] for row in table], object))
    inside = ~model.outside(table)
    frame = pl.DataFrame(table, schema=["x0", "x1", "x2"], orient="row").filter(inside)
    assert model.line_
    assert_close(in_c(model, X[inside], tmp_path, calibration=frame)[1], model.predict(table)[inside, None])


def test_a_table_is_judged_where_its_rows_crowd(rng):
    towns = np.array([[0, 0], [1, 3], [2, 1], [3, 2]])
    X = towns[rng.integers(4, size=400)] + rng.normal(0, 0.05, (400, 2))
    blueprint = blueprint_of(
        sg.Regressor(hidden=[2], epochs=1, effort=0.05, random_state=0).fit(X, X.sum(axis=1))
    )
    trial = trials.trial_for(blueprint, blueprint.input_ranges, None)
    in_town = (abs(trial.probe.x[: trial.judged, :, None] - towns).max(axis=-1) < 0.2).any(axis=-1)
    assert in_town.mean(axis=1).max() > 0.9


def test_a_window_slides(rng, tmp_path):
    model, stream = gestures.regressor(), np.vstack(gestures.windows(6, 2)[0])
    window = model.filters_.window
    expected = model.predict([stream[max(0, end - window) : end] for end in range(1, len(stream) + 1)])
    assert_close(in_c(model, stream, tmp_path)[1][window:], expected[window:])


@pytest.mark.parametrize(
    "actions", [Choice(1), Bounds(np.full(3, -0.3), np.full(3, np.inf), False)], ids=["choice", "bounds"]
)
def test_a_champion_acts(actions, rng, tmp_path):
    net, X = sg.MLP([2, 3], ["ident"], seed=0), rng.normal(size=(50, 2))
    net.actions, is_choice = actions, isinstance(actions, Choice)
    _, found = in_c(net, X, tmp_path, call="choose" if is_choice else "m_act", calibration=X)
    np.testing.assert_allclose(found[:, 0] if is_choice else found, net.act(X), atol=2e-3)


def test_what_integers_cannot_follow_is_refused_with_the_reason(rng, tmp_path):
    steep = sg.MLP([1, 1], [lambda x: x - np.floor(x)], seed=0)
    with pytest.raises(sg.ExportError, match="activation jumps"):
        sg.export(steep, tmp_path / "m.c", precision="int16", calibration=rng.normal(size=99))
    with pytest.raises(sg.ExportError, match="builds up in a free run"):
        sg.export(
            sg.RNN([1, 30, 1], ["tanh", "ident"], seed=0).mutate(1, 1, seed=0),
            tmp_path / "m.c",
            precision="int16",
            calibration=[-0.1, 0.1],
        )
    with pytest.raises(sg.InputError, match="int16 is for C"):
        sg.export(steep, tmp_path / "m.onnx", precision="int16")
    assert list(tmp_path.iterdir()) == []


def test_the_macros_take_readings_of_any_type(tmp_path):
    """Built for a Cortex-M, where a long is no wider than the uint32_t that a converter's driver gives."""
    if not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("needs gcc-arm-none-eabi")
    net, rows = sg.MLP([2, 1], ["ident"], seed=0), [[2000, 0], [2400, 0.001]]
    coding = sg.export(net, tmp_path / "m.c", precision="int16", calibration=rows).scaling.inputs
    readings = {"2100UL": 2100, "2300": 2300, "2100.26": 2100.26, "0U": 0, "4000000000UL": 4e9, "-7L": -7}
    claims = [
        f"M_X{place}({text}) == {code}"
        for text, value in readings.items()
        for place, code in enumerate(whole(np.full(2, value), coding))
    ]
    (tmp_path / "claims.c").write_text(f'#include "m.h"\n_Static_assert({" && ".join(claims)}, "");')
    subprocess.run(["arm-none-eabi-gcc", "-fsyntax-only", "claims.c"], cwd=tmp_path, check=True)


def test_a_very_long_delay_line_is_refused_before_any_trial(tmp_path):
    network = sg.TDMLP([1, 1], [90_000], ["ident"], seed=0)
    with pytest.raises(sg.ExportError, match="looks 89,999 steps back"):
        sg.export(network, tmp_path / "m.c", precision="int16", calibration=np.ones((9, 1)))
