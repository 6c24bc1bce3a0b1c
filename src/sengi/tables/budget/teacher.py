"""A full model, and what it shows of its columns: the worth of each, and a cheap code for it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.codes import CategoryCode, Code, DateCode, as_number
from sengi.tables.columns.encoding import Encoding
from sengi.tables.line import Line
from sengi.tables.search.averaging import mean_outputs
from sengi.tables.search.ensemble import Ensemble

_WORK, _PROBES = 3e10, (16, 1024)  # products spent on ranking the columns; the rows that they are shuffled in
_JUDGES = 3  # members that rank them
_SETTINGS, _MOST_BACKGROUNDS = 20_000, 64  # rows in which a column is set to its labels; and to each
_MOST_EFFECTS = 3
_LEAST_CHANCE = 1e-3


class Teacher(NamedTuple):
    encoding: Encoding
    ensembles: list[Ensemble]
    outputs: Callable[[list[Array], int], list[Array]]  # of each ensemble, given cells and the number of rows
    line: Line | None
    scale: Array | None  # of the targets, in a regression

    def along(self, line: Line | None, table: list[Array]) -> Array:
        """A line's part, in the networks' units."""
        return line(table) / self.scale if line else np.zeros(1)

    def answers(self, table: list[Array], rows: int) -> list[Array]:
        return [outputs + self.along(self.line, table) for outputs in self.outputs(table, rows)]


def column_worth(teacher: Teacher, table: list[Array], rows: int, random: np.random.Generator) -> Array:
    """For each used column, the mean square by which the answers change when it is shuffled."""
    judges = [e.members[:: -(-len(e.members) // _JUDGES)] for e in teacher.ensembles]
    cost = len(table) * sum(network.params.size for members in judges for network in members)
    some = random.integers(rows, size=int(np.clip(_WORK / cost, *_PROBES)))
    table, groups = [values[some] for values in table], teacher.encoding.groups()
    inputs, worth = teacher.encoding.encode(table, len(some), fine=True), np.zeros(len(table))

    def outputs() -> Array:
        return np.hstack([mean_outputs(members, inputs) for members in judges])

    usual = outputs()
    for place in range(len(table)):
        own = inputs[:, groups == place]
        inputs[:, groups == place] = np.roll(own, 1, axis=0)
        change, inputs[:, groups == place] = outputs() - usual, own
        if (line := teacher.line) and place in line.columns:
            values = as_number(table[place])
            moved = np.nan_to_num(np.roll(values, 1) - values)[:, None]
            change += moved * line.slopes[line.columns == place] / teacher.scale
        worth[place] = np.mean(change**2)
    return worth


def bare(code: Code, most_labels: int) -> Code:
    """With no fine features, and no input that the others imply."""
    if isinstance(code, CategoryCode):
        labels = code.labels[:most_labels]
        return CategoryCode(
            labels, code.shares[:most_labels], own=max(1, min(len(code.labels) - 1, code.own))
        )
    return (
        code._replace(days=code.days._replace(knots=[]))
        if isinstance(code, DateCode)
        else code._replace(knots=[])
    )


def summed_up(
    teacher: Teacher, place: int, code: Code, table: list[Array], random: np.random.Generator
) -> Code:
    """A category with a few effects in place of its inputs: the main ways in which its labels move the answers."""
    freedom = sum(ensemble.outputs - (teacher.scale is None) for ensemble in teacher.ensembles)
    if not isinstance(code, CategoryCode) or code.widths[0] <= 1 + (effects := min(freedom, _MOST_EFFECTS)):
        return code
    labels = len(code.labels)
    some = random.integers(len(table[0]), size=np.clip(_SETTINGS // labels, 4, _MOST_BACKGROUNDS))
    cells = [np.tile(values[some], labels) for values in table]
    cells[place] = np.array(code.labels, object).repeat(len(some))
    scores = teacher.answers(cells, labels * len(some))
    if teacher.scale is None:
        logarithms = (np.log(chances + _LEAST_CHANCE) for chances in scores)
        scores = [each - each.mean(axis=1, keepdims=True) for each in logarithms]
    means = np.hstack(scores).reshape(labels, len(some), -1).mean(axis=1)
    means -= np.average(means, axis=0, weights=code.shares)
    directions = np.linalg.svd(means, full_matrices=False)[0].T[:effects]
    return code._replace(own=1, effects=(directions * labels**0.5).tolist())
