"""Estimators in the model file."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import sengi as sg
from sengi.storage import container

SAMPLE = Path(__file__).parents[1] / "data" / "format-1" / "small-regressor.sengi"


def test_a_regressor_round_trips_with_a_custom_activation(regressor, mixed, tmp_path):
    X, y = pl.DataFrame(mixed[0]).with_columns(site=1), mixed[1]
    model = regressor(activation=lambda x: x + np.sin(x) ** 2).fit(X, y)
    assert model.score(X, y) > 0.8
    sg.save(model, tmp_path / "model.sengi")
    loaded = sg.load(tmp_path / "model.sengi")
    assert (loaded.columns_, loaded.summary()) == (model.columns_, model.summary())
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert_array_equal(loaded.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


def test_a_classifier_round_trips(classifier, mixed, tmp_path):
    X, y = pl.DataFrame(mixed[0]), np.where(mixed[1] > 1, "big", "small")
    model = classifier(class_weight={"big": 2}).fit(X, y)
    sg.save(model, tmp_path / "model.sengi")
    loaded = sg.load(tmp_path / "model.sengi")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_the_sample_of_format_1_still_loads():
    """It was fitted to made-up rows where y is `size`, plus 3 if `colour` is red."""
    X = pl.DataFrame({"size": [0.5, -0.5], "colour": ["red", "blue"], "when": ["2024-01-05", None]})
    assert sg.load(SAMPLE).predict(X) == pytest.approx([3.5, -0.5], abs=0.3)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["kind"], "Forest"),
        (["seed"], -1),
        (["columns"], []),
        (["columns", 0, "kind"], "sound"),
        (["columns", 0, "code", "scale"], 0),
        (["columns", 0, "code", "knots"], [2, 1, 0]),
        (["columns", 1, "code", "labels"], ["red"]),
        (["columns", 1, "code"], None),
        (["columns", 2, "code", "periods"], [0]),
        (["ensembles"], []),
        (["ensembles", 0, "members"], []),
        (["target_names"], ["a", "b"]),
        (["options", "effort"], "much"),
        (["options", "activation"], "unheard of"),
        (["options", "trainer"], ["unheard of", {}]),
        (["targets"], np.zeros((2, 1))),
        (["0.errors"], np.zeros((5, 3))),
        (["0.0.params"], np.zeros(3, np.float32)),
    ],
    ids=str,
)
def test_an_invalid_file_with_a_good_checksum_is_refused(path, value, tmp_path):
    with container.reading(SAMPLE) as contents:
        place = contents.arrays if isinstance(value, np.ndarray) else contents.document["estimator"]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    container.write(tmp_path / "bad.sengi", contents)
    with pytest.raises(sg.ModelFileError):
        sg.load(tmp_path / "bad.sengi")
