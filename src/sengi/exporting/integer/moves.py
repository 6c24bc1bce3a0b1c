"""The operations that move numbers: into the cells, along the delays, and out of a category's tables.

While calibrating, an argument is its value less its offset, or NaN. Later it is a whole number, or `MISSING`.
"""

from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.exporting.integer.cells import Cells, Moment, Operation, loop, run_of
from sengi.exporting.integer.text import Text
from sengi.exporting.integer.words import MISSING
from sengi.exporting.statements.printing import Lines, block


def _is_missing(arguments: Array) -> Array:
    return np.isnan(arguments) if arguments.dtype.kind == "f" else arguments == MISSING


@dataclass(eq=False)
class Take(Operation):
    """The inputs. With `flags`, a missing one is flagged, and replaced by its stand-in."""

    out: Array
    flags: Array | None = None
    stand_ins: Array | float = 0.0

    def size(self, cells: Cells) -> None:
        if self.flags is not None:
            cells.steps[self.flags] = 1 / (cells.tops[self.flags].min() - 1)

    def fix(self, cells: Cells) -> None:
        if self.flags is not None:
            self._stand_ins = cells.whole(np.asarray(self.stand_ins), self.out)
            self._one = round(1 / cells.steps[self.flags[0]])

    def real(self, v: Array, moment: Moment) -> None:
        v[:, self.out] = moment.x
        if self.flags is not None:
            stand_ins, one = (self.stand_ins, 1) if v.dtype.kind == "f" else (self._stand_ins, self._one)
            gaps = _is_missing(moment.x)
            v[:, self.out], v[:, self.flags] = np.where(gaps, stand_ins, moment.x), gaps * one

    def statements(self, text: Text) -> Lines:
        if self.flags is None:
            return loop(len(self.out), f"v[{self.out[0]} + i] = x[i];")
        return loop(
            len(self.out),
            f"v[{self.out[0]} + i] = x[i] == MISSING ? {text.looked_up('centres', self._stand_ins, 'i')} : x[i];",
            f"v[{self.flags[0]} + i] = x[i] == MISSING ? {self._one} : 0;",
        )


@dataclass(eq=False)
class Labels(Operation):
    """A category's inputs: one for each of the `shares`, and then its `effects`, which are (labels, inputs)."""

    out: Array
    cell: int
    numbers: Array
    shares: Array
    effects: Array

    def size(self, cells: Cells) -> None:
        sizes = np.append(np.ones(len(self.shares)), abs(self.effects).max(axis=0) + 1e-9)
        cells.steps[self.out] = sizes / (cells.tops[self.out].min() - 1)

    def fix(self, cells: Cells) -> None:
        own, others = np.split(self.out, [len(self.shares)])
        one = round(1 / cells.steps[own[0]])
        self._whole = one, cells.whole(self.shares, own), cells.whole(self.effects, others)

    def real(self, v: Array, moment: Moment) -> None:
        one, shares, effects = (1, self.shares, self.effects) if v.dtype.kind == "f" else self._whole
        matches = v[:, self.cell, None] == self.numbers
        features = np.hstack([matches[:, : len(shares)] * one - shares, effects[matches.argmax(axis=1)]])
        v[:, self.out] = features * matches.any(axis=1, keepdims=True)

    def statements(self, text: Text) -> Lines:
        (one, shares, effects), first, count = self._whole, self.out[0], len(self.numbers)
        is_place = np.array_equal(self.numbers, range(count))
        number = "i" if is_place else text.looked_up("numbers", self.numbers.astype(int), "i")
        feature = f"(word)((place == i ? {one} : 0) - {text.looked_up('shares', shares, 'i')})"
        lines = loop(len(shares), f"v[{first} + i] = place < 0 ? 0 : {feature};")
        if width := effects.shape[1]:
            effect = text.looked_up("effects", effects, f"place * {width} + i")
            lines += loop(width, f"v[{first + len(shares)} + i] = place < 0 ? 0 : {effect};")
        return block(
            "", "int place = -1;", *loop(count, f"if (v[{self.cell}] == {number}) place = i;"), *lines
        )


@dataclass(eq=False)
class Age(Operation):
    """Each row of a delay line, which is (lags, width), takes the values of the row before."""

    line: Array

    def real(self, v: Array, moment: Moment) -> None:
        v[:, run_of(self.line[1:].ravel())] = v[:, self.line[:-1].ravel()]

    def statements(self, text: Text) -> Lines:
        return [f"memmove(v + {self.line[1, 0]}, v + {self.line[0, 0]}, {self.line[1:].size} * sizeof *v);"]


@dataclass(eq=False)
class Begin(Operation):
    """At the first step, a delay line's past is its present, or else these `values`."""

    line: Array
    values: Array | None = None

    def fix(self, cells: Cells) -> None:
        if self.values is not None:
            self._values = cells.whole(self.values, self.line[0])

    def real(self, v: Array, moment: Moment) -> None:
        if moment.is_first and self.values is None:
            v[:, self.line] = v[:, self.line[:1]]
        elif moment.is_first:
            v[:, self.line] = self.values if v.dtype.kind == "f" else self._values

    def statements(self, text: Text) -> Lines:
        first, place = self.line[0, 0], f"i % {self.line.shape[1]}"
        value = (
            f"v[{first} + {place}]" if self.values is None else text.looked_up("rest", self._values, place)
        )
        return block("if (!s->started)", *loop(self.line.size, f"v[{first} + i] = {value};"))


@dataclass(eq=False)
class TakeMeasured(Operation):
    out: Array

    def real(self, v: Array, moment: Moment) -> None:
        v[:, run_of(self.out)] = np.where(_is_missing(moment.measured), 0, moment.measured)

    def statements(self, text: Text) -> Lines:
        return loop(
            len(self.out), f"v[{self.out[0]} + i] = measured && measured[i] != MISSING ? measured[i] : 0;"
        )


@dataclass(eq=False)
class FeedBack(Operation):
    """The measured outputs where there are any, and else its `own`. All three have the same steps."""

    out: Array
    measured: Array
    own: Array

    def real(self, v: Array, moment: Moment) -> None:
        v[:, run_of(self.out)] = np.where(_is_missing(moment.measured), v[:, self.own], v[:, self.measured])

    def statements(self, text: Text) -> Lines:
        which = f"measured && measured[i] != MISSING ? {self.measured[0]} : {self.own[0]}"
        return loop(len(self.out), f"v[{self.out[0]} + i] = v[({which}) + i];")
