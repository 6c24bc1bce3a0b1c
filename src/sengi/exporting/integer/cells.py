"""The one array `v` of an integer program: what each cell holds, and the whole number that stands for it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.exporting.integer.text import Text
from sengi.exporting.integer.words import Word
from sengi.exporting.statements.printing import Lines, block

HEADROOM = 1.25  # times the largest value that calibration met
HEADROOM_IN_TIME = 2.0  # with memory, whose extremes it is less sure to meet


class Cells(NamedTuple):
    """For each cell: value = whole number × step, and the whole number is less than `top` in size."""

    steps: Array
    tops: Array
    means: Array  # of the values in calibration
    peaks: Array  # with their headroom
    series: Array  # the cell whose past it holds, or else its own number
    word: Word

    def whole(self, values: Array, cells: Array) -> Array:
        most = self.tops[cells] - 1
        return (values / self.steps[cells]).round().clip(-most, most).astype(np.int64)


class Moment(NamedTuple):
    """What one step is given, with a row for each run."""

    x: Array
    measured: Array
    is_first: bool


class Operation(ABC):
    """A part of a step. It runs on real numbers for calibration, and on whole ones just as its statements do."""

    def size(self, cells: Cells) -> None:  # noqa: B027
        """Set the steps of its results, where their peaks alone do not decide them."""

    def fix(self, cells: Cells) -> None:  # noqa: B027
        """Round its constants, once every cell has its step."""

    @abstractmethod
    def real(self, v: Array, moment: Moment) -> None: ...

    def whole(self, v: Array, moment: Moment) -> None:
        self.real(v, moment)

    @abstractmethod
    def statements(self, text: Text) -> Lines: ...


def run_of(cells: Array) -> slice:
    return slice(cells[0], cells[-1] + 1)


def loop(count: int, *body: str) -> Lines:
    head = f"for (int i = 0; i < {count}; i++)"
    return [f"{head} {body[0]}"] if len(body) == 1 else block(head, *body)
