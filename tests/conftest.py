"""Settings that all the tests share."""

import os
import signal

import numpy as np
import pytest
from hypothesis import settings

from sengi.kernels.codegen import cache

settings.register_profile("sengi", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("sengi")


def pytest_configure(config):
    """Keep compiled routines out of the user's own cache, and apart from those of older kernels."""
    os.environ.setdefault("SENGI_CACHE_DIR", str(config.rootpath / ".sengi_cache" / cache.key("tests")))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start out deaf to it


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture(autouse=True)
def _patches_reach_the_plans(request):
    """A spare descent would neither heed what a test patches, nor forget it afterwards."""
    if "monkeypatch" in request.fixturenames:
        request.getfixturevalue("monkeypatch").setattr("sengi.training.trainers.spares._MOST_NUMBERS", 0)
