"""The tables and the threads that a search is made of."""

import time

import numpy as np
import pytest
from dynamics.plants import plant

from sengi.dynamics import crew
from sengi.dynamics.folds import Span
from sengi.dynamics.lags import regressors
from sengi.dynamics.records import read_records


@pytest.mark.parametrize("seed", range(5))
def test_regressors_cross_no_gap_and_no_end_of_a_span(seed):
    random = np.random.default_rng(seed)
    u, y = ([random.normal(size=(steps, 2)) for steps in (60, 40)] for _ in "uy")
    y[0][random.integers(60, size=seed), 1] = np.nan
    records = read_records(*plant(), None)._replace(u=u, y=y)
    spans = [Span(0, 0, 25), Span(0, 31, 60), Span(1, 0, 3), Span(1, 9, 40)]
    rows = np.array(
        [
            [*u[i][t], *u[i][t - 4], *y[i][t - 1], *y[i][t - 3], 1, *y[i][t]]
            for i, start, stop in spans
            for t in range(max(start, 4), stop)
        ]
    )
    assert np.array_equal(
        np.hstack(regressors(records, spans, [0, 4], [1, 3])), rows[np.isfinite(rows).all(axis=1)]
    )


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_parts_within_parts_come_back_in_order(threads, monkeypatch):
    def product(pair):
        time.sleep(0.001 * (pair[1] % 2))
        return pair[0] * pair[1]

    def row(i):
        return list(crew.side_by_side(product, [(i, j) for j in range(4)], threads))

    monkeypatch.setattr(crew, "usable", int)
    assert list(crew.side_by_side(row, range(3), threads)) == np.outer(range(3), range(4)).tolist()


def test_a_part_that_fails_stops_the_others(monkeypatch):
    stopped = []

    def part(number):
        time.sleep(0.05)
        if not number:
            raise MemoryError
        try:
            for _ in range(5000):
                time.sleep(0.001)
                crew.heed_ctrl_c()
        except KeyboardInterrupt:
            stopped.append(number)

    monkeypatch.setattr(crew, "usable", int)
    with pytest.raises(MemoryError):
        list(crew.side_by_side(part, range(20), 2))
    assert stopped in ([1], [1, 2], [2, 1])
