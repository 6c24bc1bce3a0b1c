"""What `partial_fit` keeps between calls: the first rows of a stream, and a sketch of the rows that it has met."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.batch import Batch
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode, as_number
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.columns.screening import ENOUGH_ROWS
from sengi.tables.search.copies import fingerprints

MOST_STAND_INS = 3 * ENOUGH_ROWS  # a model that has seen more keeps its encoding, however often it was saved
_STAND_IN_WEIGHT = 0.5  # beside a true row's 1
_SKETCH = 4096  # hashes


class Early(NamedTuple):
    """The rows of a stream so far, while they are too few to fix an encoding.

    A model file holds no rows, only how many were `lost` so. Stand-ins take their place until enough have come.
    """

    rows: Batch | None
    lost: int = 0
    stand_ins: Batch | None = None

    @property
    def total(self) -> int:
        return self.lost + (len(self.rows.y) if self.rows else 0)

    def with_rows(self, batch: Batch) -> "Early":
        return self._replace(rows=self.rows.joined(batch) if self.rows else batch)


def stand_ins(
    columns: list[Column], like: Batch, rows: int, answer: Callable[[list[Array]], Array], seed: int
) -> Batch:
    """Made-up rows that carry what a model knows: cells drawn from its codes, and its `answer` for each."""
    random = np.random.default_rng(seed)
    table = [_drawn(column, cells, rows, random) for column, cells in zip(columns, like.table, strict=True)]
    return Batch(table, answer(table), np.full(rows, _STAND_IN_WEIGHT * like.weights.mean()))


def _drawn(column: Column, cells: Array, rows: int, random: np.random.Generator) -> Array:
    match column.code:
        case CategoryCode(labels, shares):
            return random.choice(np.array(labels, object), rows, p=np.divide(shares, sum(shares)))
        case NumberCode() as code:
            return _drawn_numbers(code, column.read(cells), rows, random)
        case DateCode(code):
            days = _drawn_numbers(code, as_number(column.read(cells)), rows, random)
            return np.datetime64(0, "us") + days * np.timedelta64(86_400_000_000, "us")
    return random.choice(cells, rows)


def _drawn_numbers(code: NumberCode, cells: Array, rows: int, random: np.random.Generator) -> Array:
    """Numbers spread as the knots are. A code with none has met one or two values, and says nothing more."""
    if not code.knots:
        return random.choice(np.append(cells, code.centre), rows)
    return np.interp(random.uniform(0, len(code.knots) - 1, rows), range(len(code.knots)), code.knots)


class StreamState(NamedTuple):
    """Where a model stands between calls. Its `sketch` is the least hashes of the rows that it has trained on.

    Below the greatest of them it holds every one, so a row whose hash is less and absent is surely new.
    """

    seed: int
    updates: int = 0
    early: Early | None = None
    sketch: Array = np.zeros(0, np.uint64)

    def surely_new(self, hashes: Array) -> Array:
        is_covered = hashes <= self.sketch[-1] if len(self.sketch) == _SKETCH else True
        return is_covered & ~np.isin(hashes, self.sketch)

    def having_met(self, hashes: Array) -> "StreamState":
        return self._replace(sketch=np.union1d(self.sketch, hashes)[:_SKETCH])


def row_hashes(encoding: Encoding, table: list[Array], rows: int) -> Array:
    return np.concatenate([fingerprints(inputs) for _, inputs in encoding.in_chunks(table, rows, fine=False)])
