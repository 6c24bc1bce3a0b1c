"""The search for a small network: which columns it reads, and how it spends what they leave."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.model.activations import Activation, leaky_relu, silu
from sengi.network.builders import MLP
from sengi.network.network import Network
from sengi.tables.budget.blending import blended_rows
from sengi.tables.budget.costs import code_cost, encoding_cost
from sengi.tables.budget.teacher import Teacher, bare, column_worth, summed_up
from sengi.tables.columns.codes import Code
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.whitening import Whitening
from sengi.tables.line import Line
from sengi.tables.search.ensemble import scale_outputs
from sengi.tables.search.members import BETA2, SearchOptions
from sengi.training.fit import fit
from sengi.training.progress import Watcher
from sengi.training.trainers.first_order import Adam

LEFT_OUT = "not worth its bytes"
_ROWS, _MOST_CELLS, _JUDGED = 60_000, 20_000_000, 0.1  # that the teacher answers; the share that judges
_TRIAL_ROWS, _FINAL_ROWS = 6e5, 1.5e7  # that a network of the usual size is shown, at an effort of 1
_USUAL_SIZE, _WIDEST, _NARROWEST = 1000, 256, 2
_RATE, _BATCH = 0.02, 128
_DECAYS = 0.005, 0.05  # for values and for classes. They also keep its sums small enough for 16 bits.
_FEWER = 0.7  # times the columns, at each step down
_LABELS_SHARE, _LINE_SHARE = 0.2, 0.25  # of the room: the most for one column's labels, and for a line


class Reading(NamedTuple):
    """How a pupil reads a table. `places` are those of its columns among the teacher's."""

    encoding: Encoding
    places: list[int]
    line: Line | None

    def cells(self, table: Sequence[Array]) -> list[Array]:
        return [table[place] for place in self.places]


class Design(NamedTuple):
    columns: int  # the best so many
    depth: int
    activation: Activation
    sums_up: bool = True  # whether categories are read by their effects


class Pupil(NamedTuple):
    design: Design
    reading: Reading
    networks: list[Network]  # one for each of the teacher's ensembles
    error: float  # beside the teacher, on rows that it was not taught


def least_cost(encoding: Encoding, outputs: int) -> int:
    """That of a linear model of the cheapest column."""
    codes = [bare(code, 2) for code in encoding.codes]
    return min((_linear_cost(code, outputs) for code in codes), default=2 * outputs)


def _linear_cost(code: Code, outputs: int) -> int:
    return code_cost(code) + (sum(code.widths) + 1) * outputs


class School:
    """Teaches pupils that take up to `room` numbers, from the cells of the teacher's columns."""

    def __init__(
        self,
        teacher: Teacher,
        table: list[Array],
        weights: Array,
        room: int,
        options: SearchOptions,
        seed: int,
    ) -> None:
        self._teacher, self._room, self._options = teacher, room, options
        self._random = random = np.random.default_rng(seed)
        self._outputs = [ensemble.outputs for ensemble in teacher.ensembles]
        self._rows = min(_ROWS, _MOST_CELLS // teacher.encoding.width(fine=False))
        worth = column_worth(teacher, table, len(weights), random) if table else np.zeros(0)
        self._table = table and blended_rows(teacher.encoding, table, weights, worth, self._rows, random)
        self._answers = teacher.answers(self._table, self._rows)

        most_labels = max(2, int(_LABELS_SHARE * room))
        codes = [bare(code, most_labels) for code in teacher.encoding.codes]
        ranked = np.argsort(-worth, kind="stable")[:room].tolist()
        self._codes = {
            False: {place: codes[place] for place in ranked},
            True: {place: summed_up(teacher, place, codes[place], table, random) for place in ranked},
        }
        self._ranked = [p for p in ranked if _linear_cost(self._codes[True][p], sum(self._outputs)) <= room]

    def best(self, watcher: Watcher) -> Pupil:
        """Short trials choose the columns, then the depth, the activation and the codes. The best trains longer."""
        watcher("Teaching a small network", 0)
        tried: list[Pupil] = []
        for design in self._narrowing():
            tried.append(self._taught(design, _TRIAL_ROWS))
            if len(tried) > 2 and tried[-3].error < min(tried[-2].error, tried[-1].error):
                break
        changes: list[dict[str, Any]] = [{"depth": depth} for depth in (0, 1, 3)] + [{"sums_up": False}]
        for change in changes + [{"activation": leaky_relu}] * (self._options.activation is None):
            design = min(tried, key=lambda pupil: pupil.error).design._replace(**change)
            if self._is_new(design, tried) and self._hidden(design) is not None:
                tried.append(self._taught(design, _TRIAL_ROWS))
        watcher("Teaching a small network", 0.4)
        best = min(tried, key=lambda pupil: pupil.error)
        return min(best, self._taught(best.design, _FINAL_ROWS), key=lambda pupil: pupil.error)

    def _is_new(self, design: Design, tried: list[Pupil]) -> bool:
        known = ((pupil.design[1:3], pupil.reading.encoding) for pupil in tried)
        return (design[1:3], self._reading(design).encoding) not in known

    def _narrowing(self) -> Iterator[Design]:
        """Ever fewer columns, each time with the most layers that fit, up to two."""
        columns, activation = len(self._ranked), self._options.activation or silu
        while True:
            designs = (Design(columns, depth, activation) for depth in (2, 1, 0))
            yield from [design for design in designs if self._hidden(design) is not None][:1]
            if columns <= 1:
                return
            columns = max(1, min(columns - 1, round(columns * _FEWER)))

    def _reading(self, design: Design) -> Reading:
        places, codes = sorted(self._ranked[: design.columns]), self._codes[design.sums_up]
        kept, numbers = set(places), iter(range(len(self._table)))
        columns = [
            column._replace(code=codes[place])
            if (place := next(numbers) if column.code else None) in kept
            else column._replace(code=None, kind=LEFT_OUT if column.code else column.kind)
            for column in self._teacher.encoding.columns
        ]
        line = self._teacher.line
        if line and (terms := np.isin(line.columns, places)).any():
            line = Line(np.searchsorted(places, line.columns[terms]), line.centres[terms], line.slopes[terms])
            if line.centres.size + line.slopes.size < _LINE_SHARE * self._room:
                return Reading(Encoding(columns), places, line)
        return Reading(Encoding(columns), places, None)

    def _hidden(self, design: Design) -> list[int] | None:
        """The widest hidden layers that fit, or None if none do. The first takes up what the others leave."""
        encoding, _, line = self._reading(design)
        inputs, room = encoding.width(fine=True), self._room - encoding_cost(encoding, line)

        def size(hidden: list[int]) -> int:
            return sum((a + 1) * b for last in self._outputs for a, b in pairwise([inputs, *hidden, last]))

        if not design.depth:
            return [] if size([]) <= room else None
        widths = range(1, _WIDEST + 1)
        later = [bisect_right(widths, room, key=lambda width: size([width] * design.depth))] * (
            design.depth - 1
        )
        first = bisect_right(widths, room, key=lambda width: size([width, *later]))
        return [first, *later] if min([first, *later]) >= _NARROWEST else None

    def _taught(self, design: Design, shown: float) -> Pupil:
        reading, hidden = self._reading(design), self._hidden(design) or []
        cells, judged = reading.cells(self._table), int(_JUDGED * self._rows)
        inputs = reading.encoding.encode(cells, self._rows, fine=True)
        networks, error, goal = [], 0.0, self._options.goal
        for answers in self._answers:
            y = answers - self._teacher.along(reading.line, cells)
            activations = [design.activation] * len(hidden) + [goal.activation]
            network = MLP([inputs.shape[1], *hidden, y.shape[1]], activations, seed=self._random)
            self._train(network, inputs[judged:], y[judged:], shown)
            error += goal.error(network.predict(inputs[:judged]), y[:judged], np.ones(judged))
            networks.append(network)
        return Pupil(design, reading, [*networks], error)

    def _train(self, network: MLP, inputs: Array, y: Array, shown: float) -> None:
        """On standard targets and, for a teacher that needed it, whitened inputs. Both are then folded in."""
        offset, scale = (0, 1) if self._teacher.scale is None else (y.mean(axis=0), y.std(axis=0) + 1e-12)
        whitening = None if self._teacher.encoding.relations is None else Whitening.learn(inputs)
        inputs = (inputs - whitening.mean) @ whitening.basis if whitening else inputs
        shown *= self._options.effort * min(1, _USUAL_SIZE / network.params.size) ** 0.5
        rate = _RATE * min(1, 32 / max(network.topology.widths[1:])) ** 0.5
        result = fit(
            network,
            inputs,
            (y - offset) / scale,
            Adam(rate, beta2=BETA2, weight_decay=_DECAYS[self._teacher.scale is None]),
            epochs=math.ceil(shown / len(y)),
            batch_size=_BATCH,
            loss="cross_entropy" if self._teacher.scale is None else "mse",
            schedule="one_cycle",
            scale=False,
        )
        if result.reason == "interrupted":
            raise KeyboardInterrupt
        scale_outputs(network, scale)
        network.biases[-1] += offset
        if whitening:
            whitening.fold_into(network)
