"""The features that codes describe, as one compiled formula whose constants differ from input to input."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.tables.columns.codes import CategoryCode, Code, DateCode, NumberCode, as_number, bent

_VALUE, _FLAG, _BIN, _LABEL, _AS_IT_IS = range(5)
_STAGED = 2**14  # inputs that are computed at once


class _Input(NamedTuple):
    source: int  # the one that it reads, of the numbers that stand for a row
    kind: int
    centre: float = 0.0
    start: float = 0.0  # of a value or a bin; a label's place
    size: float = 1.0  # likewise; a label's share


def _feature(x: Any, kind: Any, centre: Any, start: Any, size: Any) -> Any:
    z = (np.where(np.isnan(x), centre, x) - start) / size
    options = {
        _VALUE: bent(z),
        _FLAG: np.isnan(x),
        _BIN: np.clip(z, 0, 1) - 0.5,
        _LABEL: np.where(x < 0, 0, (x == start) - size),
    }
    for own, option in options.items():
        x = np.where(kind == own, option, x)
    return x


class Features:
    """Computes a network's inputs, given the code of each column, with or without the `fine` ones."""

    def __init__(self, codes: Sequence[Code], *, fine: bool) -> None:
        self._numbers = [place for place, code in enumerate(codes) if isinstance(code, NumberCode)]
        self._others = [(place, code) for place, code in enumerate(codes) if not isinstance(code, NumberCode)]
        parts, source = {}, 0
        for place in [*self._numbers, *dict(self._others)]:
            parts[place] = _inputs(codes[place], source)
            source = 1 + max(each.source for each in chain(*parts[place]))
        plain, detail = zip(*(parts[place] for place in range(len(codes))), strict=True)
        self._inputs = [*chain(*plain, *detail * fine)]
        self._idle: list[_Stage] = []  # each call borrows one that no other thread has

    def fill(self, table: Sequence[Array], out: Array) -> None:
        """`table` has the cells of each column, and `out` is (rows, inputs)."""
        sources: list[Any] = [table[place] for place in self._numbers]
        for place, code in self._others:
            sources += _sources(code, table[place])
        try:
            stage = self._idle.pop()
        except IndexError:
            stage = _Stage(self._inputs)
        stage.run(np.array(sources, np.float64).T, out)
        self._idle.append(stage)


def _sources(code: CategoryCode | DateCode, values: Array) -> list[Any]:
    """The numbers that stand for cells which are none: a label's place and effects, or a date's days and cycles."""
    if isinstance(code, DateCode):
        return [as_number(values), *code.cycles(values).T]
    places = code.places(values.tolist())
    return [places, *code.effects_at(places)] if code.effects else [places]


def _inputs(code: Code, source: int) -> tuple[list[_Input], list[_Input]]:
    """The plain and the fine inputs of a column whose numbers start at this `source`."""

    def further(count: int) -> list[_Input]:
        return [_Input(source + 1 + number, _AS_IT_IS) for number in range(count)]

    if isinstance(code, DateCode):
        plain, fine = _inputs(code.days, source)
        return plain + further(4 * len(code.periods)), fine
    if isinstance(code, CategoryCode):
        shares = enumerate(code.shares[: code.own])
        return [_Input(source, _LABEL, 0, *pair) for pair in shares], further(len(code.effects))
    value = _Input(source, _VALUE, code.centre, code.centre, code.scale)
    bins = [_Input(source, _BIN, code.centre, low, high - low) for low, high in pairwise(code.knots)]
    return [value, *[_Input(source, _FLAG)] * code.flags_missing], bins


class _Stage:
    """The compiled formula and its buffers, with a row for each tick. One thread may use it at a time."""

    def __init__(self, inputs: list[_Input]) -> None:
        sources, *constants, sizes = np.array(inputs).T.copy()
        sizes = np.maximum(sizes, np.finfo(float).tiny)  # a program takes anything less for zero
        shape = max(1, _STAGED // len(inputs)), len(inputs)
        self._sources, self._program = sources.astype(np.intp), Program()
        self._given, self._found = np.empty(shape), np.empty(shape, np.float32)
        elementwise(
            self._program, _feature, [self._given[:, None], *constants, sizes], [self._found[:, None]]
        )

    def run(self, numbers: Array, out: Array) -> None:
        for start in range(0, len(out), len(self._given)):
            rows = numbers[start : start + len(self._given)]
            given = self._given[: len(rows)]
            rows.take(self._sources, axis=1, out=given, mode="clip")  # the default mode goes through a copy
            self._program.run(0, len(rows))
            out[start : start + len(rows)] = self._found[: len(rows)]
