"""Exports give a regressor's bounds, its floor, and the effects of rare labels."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from export_cases import JS, every_target, floats
from numpy.testing import assert_allclose

import sengi as sg
from sengi.exporting.checks.comparing import verify
from sengi.exporting.checks.probing import Probe
from sengi.exporting.checks.running import run
from sengi.exporting.export import program_for

QUICK = {"hidden": [6], "epochs": 30, "effort": 0.3, "random_state": 0}


@cache
def sales():
    """Counts with uneven noise, and a margin on a line, by known shops and new ones. With rows to try it on."""
    random = np.random.default_rng(0)
    (a, b), shop, item = random.uniform(size=(2, 1500)), *(random.integers(n, size=1500) for n in (30, 260))
    X = pl.DataFrame({"a": floats(a), "b": floats(b), "shop_id": shop, "item": item, "till": shop % 2})
    X = X.with_columns(pl.col("item", "till").cast(str).cast(pl.Categorical))
    counts = random.poisson(np.exp(2 * a + np.sin(shop) + np.sin(item) / 2))
    model = sg.Regressor(**QUICK).fit(X, np.c_[counts, random.normal(20 * a - 10, 0.1 + b)])
    odd = {
        "a": [9, -3, None, 0.5, 0.5],
        "b": [0.5] * 5,
        "shop_id": [1, 2, 3, 99, 4],
        "item": [*"1234", "999"],
    }
    return model, pl.concat([X[:100], pl.DataFrame(odd | {"till": [*"70101"]}, X.schema, strict=False)])


def test_the_model_has_every_part():
    model, _ = sales()
    (ensemble,) = model.ensembles_
    assert all(
        [ensemble.noise.members, ensemble.fallback.noise.members, model.line_, model.columns_[3].code.effects]
    )
    assert ensemble.noise.law.power.any()
    assert model.nonnegative_.tolist() == [True, False]


@every_target
def test_bounds_agree_with_python(suffix):
    model, X = sales()
    program = program_for(model, Path(f"model{suffix}"), None, 0.8)
    rows = X.cast(str).cast(pl.Float64).to_numpy()
    (found,) = run(program, Probe(rows[None], np.full((1, len(X), 6), np.nan)))
    assert_allclose(
        found, np.hstack([model.predict(X), *model.predict_interval(X, 0.8)]), rtol=1e-4, atol=1e-3
    )
    assert program.blueprint.output_names == ["y0", "y1", "y0_lower", "y1_lower", "y0_upper", "y1_upper"]
    verify(program)


@every_target
def test_a_model_of_labels_alone_has_bounds(suffix, rng, tmp_path):
    X = rng.choice(["a", "b"], (40, 1))
    model = sg.Regressor(**QUICK | {"effort": 0.01}).fit(X, rng.poisson(1 + (X[:, 0] == "a")))
    assert sg.export(model, tmp_path / f"model{suffix}", interval=0.5, check=True).error < 1e-5


@pytest.mark.parametrize("suffix", [JS])
@pytest.mark.parametrize("part", [b"remoteness = away;", b"y[2 + i] = 0;", b"least = square;"])
def test_the_check_tries_each_part(suffix, part):
    program = program_for(sales()[0], Path(f"model{suffix}"), None, 0.9)
    with pytest.raises(sg.ExportError, match="failed its check"):
        verify(program._replace(files={suffix: program.files[suffix].replace(part, b";")}))


def test_only_a_regressor_has_bounds(tmp_path):
    classifier = sg.Classifier(**QUICK).fit([[0], [1]], ["a", "b"])
    for model in (classifier, sg.MLP([1, 1], ["ident"])):
        with pytest.raises(sg.InputError, match="Only a regression"):
            sg.export(model, tmp_path / "model.c", interval=0.9)
    with pytest.raises(sg.InputError, match="interval"):
        sg.export(sales()[0], tmp_path / "model.c", interval=90)
