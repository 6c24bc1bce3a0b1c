"""A search reuses blank networks, and nothing of one model may reach the next through them."""

import numpy as np

from sengi.dynamics import narx
from sengi.dynamics.folds import between
from sengi.dynamics.records import read_records


def test_models_of_one_shape_keep_their_own_units():
    records = read_records(*np.random.default_rng(0).normal(size=(2, 200)), None)
    spans = between(records, 0, records.steps)
    narx.constant(records, spans).units["level"] = "m"
    assert narx.constant(records, spans).units == {}
