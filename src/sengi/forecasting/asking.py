"""Asking the members about many pasts, in parts that threads or an executor share. The split never changes a result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sengi.checks import Array
from sengi.executors import borrowed, gathered
from sengi.forecasting.drivers import Driver
from sengi.forecasting.effects import effect_of
from sengi.forecasting.members import Members, Opinions
from sengi.forecasting.rows import windows
from sengi.kernels.team import usable
from sengi.training.serial_blas import serial_blas

T = TypeVar("T")
_CELLS, _ROWS = 30_000, 20_000  # of windows, and of the network's inputs, at once: so many stay in the cache
_SERIES_IN_A_PART = 200


class Question(NamedTuple):
    """One series, and the lengths of its past from which to look ahead."""

    values: Array
    ends: Array
    drivers: Array  # (drivers, steps), which may go on past the values
    coefficients: Array


class Workers(NamedTuple):
    executor: Executor | None

    def map(self, function: Callable[[list[Any]], T], items: Sequence[Any]) -> list[T]:
        """The function's answer for each part of the items."""
        parts = [
            list(items[first : first + _SERIES_IN_A_PART])
            for first in range(0, len(items), _SERIES_IN_A_PART)
        ]
        if self.executor is None or (len(parts) == 1 and isinstance(self.executor, ThreadPoolExecutor)):
            return [function(part) for part in parts]
        died = "A worker process died while it was forecasting. It may have run out of memory."
        return gathered(self.executor, function, [(part,) for part in parts], died)


@contextmanager
def start_workers(threads: int, executor: Any) -> Iterator[Workers]:
    with serial_blas():
        if executor is not None:
            yield Workers(borrowed(executor)[0])
        elif (threads := usable(threads)) == 1:
            yield Workers(None)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield Workers(pool)


def ask(
    workers: Workers,
    members: Members,
    drivers: Sequence[Driver],
    questions: Sequence[Question],
    steps: Array,
    level: float,
) -> Opinions:
    """With a row for each end of each question."""
    table = np.concatenate(workers.map(partial(_answers, members, drivers, steps, level), questions), axis=1)
    return Opinions(list(table[:-6]), *table[-6:])


def _answers(
    members: Members, drivers: Sequence[Driver], steps: Array, level: float, questions: list[Question]
) -> Array:
    """(the members and the other opinions, pasts, steps)."""
    effects = [effect_of(drivers, q.drivers, q.coefficients) if drivers else q.values for q in questions]
    cuts = [
        (q.values[:end], effect, end) for q, effect in zip(questions, effects, strict=True) for end in q.ends
    ]
    table, (width, multiple) = np.empty((len(members.names) + 6, len(cuts), len(steps))), members.window
    order = np.argsort([len(past) for past, *_ in cuts], kind="stable")[::-1]
    while len(order):
        most = min(_CELLS // min(len(cuts[order[0]][0]) + multiple, width), _ROWS // len(steps))
        rows, order = np.split(order, [max(most, 1)])
        past = windows([cuts[row][0] for row in rows], width, multiple)
        before = windows([cuts[row][1][: cuts[row][2]] for row in rows], width, multiple) if drivers else past
        for first in range(0, len(steps), _ROWS):
            some, both = steps[first : first + _ROWS], None
            if drivers:
                both = (
                    before,
                    np.array([cuts[row][1].take(cuts[row][2] - 1 + some, mode="clip") for row in rows]),
                )
            points, *others = members.opinions(past, some, level, both)
            for place, values in zip(table, [*points, *others], strict=True):
                place[rows, first : first + _ROWS] = values
    return table
