"""Tables whose columns move together."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.exporting.checks.probing import Probe
from sengi.exporting.checks.running import run
from sengi.exporting.export import program_for
from sengi.tables.columns.whitening import Whitening, infer_gaps


@pytest.fixture(scope="module")
def spectra():
    """A model of a faint peak under a strong, varying baseline, and rows to test it on."""
    rng, place = np.random.default_rng(0), np.linspace(0, 1, 24)
    peaks, amounts = np.exp(-(((place - np.c_[[0.3, 0.5, 0.7]]) / 0.15) ** 2)), rng.uniform(size=(500, 3))
    X = 0.02 * amounts @ peaks + rng.uniform(size=(500, 1)) + 1e-4 * rng.normal(size=(500, 24))
    y = amounts[:, 1] ** 2
    return sg.Regressor(effort=0.3, random_state=0).fit(X[:400], y[:400]), X[400:], y[400:]


def test_a_small_difference_between_columns_is_found(spectra):
    model, X, y = spectra
    assert model.score(X, y) > 0.9


def test_gaps_are_inferred_also_after_saving(spectra, rng, tmp_path):
    model, X, y = spectra
    holed = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    assert model.score(holed, y) > 0.9
    sg.save(model, tmp_path / "model.sengi")
    assert_array_equal(sg.load(tmp_path / "model.sengi").predict(holed), model.predict(holed))
    assert abs(model.predict(np.full((1, 24), np.nan)) - y.mean()) < y.std()


@pytest.mark.parametrize(("suffix", "tool"), [(".c", "cc"), (".mjs", "node"), (".onnx", None)])
def test_an_export_agrees_also_on_a_gap(spectra, suffix, tool, tmp_path):
    if tool and not shutil.which(tool):
        pytest.skip(f"{tool} is not installed.")
    model, X, _ = spectra
    sg.export(model, tmp_path / f"model{suffix}", check=True)
    rows = X[None, :2].copy()
    rows[0, 1, 5] = np.nan
    outputs = run(program_for(model, Path(f"model{suffix}"), None), Probe(rows, np.full((1, 2, 1), np.nan)))
    assert_allclose(outputs.ravel(), model.predict(rows[0]), atol=1e-3)


def test_it_evens_out_the_directions_and_drops_those_that_never_vary(rng):
    assert Whitening.learn(rng.normal(size=(500, 6))) is None
    X = 3 + rng.normal(size=(500, 1)) + 0.1 * rng.normal(size=(500, 6))
    X = np.column_stack([X, -X.sum(axis=1) / 6])
    mean, basis, _ = Whitening.learn(X)
    squares = np.sort(np.mean(((X - mean) @ basis) ** 2, axis=0))
    assert squares[-1] < 1.1 * squares[1]
    assert abs(np.array([*[1 / 6] * 6, 1]) @ basis).max() < 0.01


def test_inferred_values_are_those_of_least_squares(rng):
    X = 1 + 0.5 * rng.normal(size=(300, 1)) + 0.05 * rng.normal(size=(300, 5))
    filled, gaps, known = X.copy(), np.zeros(X.shape, bool), np.column_stack([X[:, 2:], np.ones(300)])
    gaps[:10, :2] = True
    infer_gaps(filled, gaps, Whitening.learn(X).relations)
    assert_allclose(filled[:10, :2], known[:10] @ np.linalg.lstsq(known, X[:, :2])[0], atol=1e-4)
    assert_array_equal(filled[~gaps], X[~gaps])
