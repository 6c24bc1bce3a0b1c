"""A column as its distinct cells, so that each is read once however often it occurs."""

import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError

_SAMPLE = 2000  # rows, from which the kind of a column is judged


class CellError(Exception):
    """What is wrong with one cell of a column. Whoever asked for the column adds where it is and what it holds.

    `options` is the remedy for a file. `among` is the kind of the other cells, if this one is a stray.
    """

    def __init__(self, row: int, problem: str, options: str = "", *, among: str = "") -> None:
        self.row, self.problem, self.options, self.among = row, problem, options, among


class Cells:
    """Row i holds `texts[codes[i]]`, which is trimmed, and empty for a missing cell.

    A cell that came as a number, a date or a span of time is in `typed` under its code, and its text is empty.
    """

    def __init__(self, texts: list[str], codes: Array, typed: dict[int, Any] | None = None) -> None:
        self.texts, self.codes, self.typed = texts, codes, typed or {}

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Self:
        distinct, codes = factorised(cells)
        texts = [cell.strip() if isinstance(cell, str) else "" for cell in distinct]
        typed = {code: _typed(cell) for code, cell in enumerate(distinct) if not isinstance(cell, str)}
        for code in [code for code, cell in typed.items() if isinstance(cell, str)]:
            texts[code] = typed.pop(code)
        return cls(texts, codes, typed)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.texts))

    def cell(self, code: int) -> Any:
        return self.typed.get(code, self.texts[code])


@contextmanager
def blaming_rows(codes: Array) -> Iterator[None]:
    """Turn a CellError about a distinct cell into one about the first row that has its code."""
    try:
        yield
    except CellError as error:
        error.row = int((codes == error.row).argmax())
        raise


def factorised(cells: Sequence[Any]) -> tuple[list[Any], Array]:
    """The distinct cells in the order in which they come, and each cell's number among them."""
    try:
        distinct = list(dict.fromkeys(cells))
    except TypeError as error:
        raise InputError(
            f"A cell must be a number, text, a boolean or a date, but there is an {error}."
        ) from error
    if len(distinct) == len(cells):
        return distinct, np.arange(len(cells))
    codes = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))


def some_rows(rows: int) -> Array:
    """Rows from all over a column. They are drawn at random, since a stride could fall in step with the data."""
    if rows <= _SAMPLE:
        return np.arange(rows)
    return np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)


def as_datetime(day: date) -> datetime:
    return day if isinstance(day, datetime) else datetime.combine(day, time())


def since_midnight(clock: time) -> timedelta:
    return datetime.combine(date.min, clock, None) - datetime.min


def _typed(cell: Any) -> Any:
    """A number, a datetime or a timedelta. Anything else is text."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, float | int | numbers.Number | np.bool_ | timedelta):
        return cell if cell == cell else ""
    cell = getattr(cell, "start_time", cell)  # of a period of pandas
    if isinstance(cell, date):
        return "" if cell != cell else as_datetime(cell)
    if isinstance(cell, time):
        return since_midnight(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    return "" if cell is None else str(cell).strip()
