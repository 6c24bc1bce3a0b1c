import pandas as pd
import pytest
from made_plants import tank, valve

import sengi as sg


@pytest.fixture(scope="session")
def plant():
    log = pd.DataFrame({"valve": (u := valve(500, 0)), "level": tank(u)})
    return sg.identify(log.valve, log.level, time=0.5 * log.index, structure="narx", effort=0.1, threads=1)


@pytest.fixture(scope="session")
def with_states():
    """Two inputs and two outputs."""
    a, b = valve(500, 1), valve(506, 2)[6:]
    u, y = pd.DataFrame({"a": a, "b": b}), pd.DataFrame({"p": tank(0.8 * a + 0.2 * b), "q": tank(b, seed=1)})
    return sg.identify(u, y, structure="state_space", effort=0.001, threads=1)


@pytest.fixture(params=["plant", "with_states"])
def either(request):
    return request.getfixturevalue(request.param)
