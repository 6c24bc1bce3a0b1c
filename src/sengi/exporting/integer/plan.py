"""A blueprint as operations on the cells of one array. Every scale and offset is folded into some weights."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import label_numbers, missing_number
from sengi.exporting.columns import BEND, RAMP, number_code
from sengi.exporting.integer.arguments import FLAT_BEYOND
from sengi.exporting.integer.cells import Operation
from sengi.exporting.integer.layers import Dense, Softmax
from sengi.exporting.integer.moves import Age, Begin, FeedBack, Labels, Take, TakeMeasured
from sengi.exporting.integer.pooling import Pool
from sengi.model.activations import ident
from sengi.model.topology import FEEDBACK
from sengi.network.network import Network
from sengi.network.scaling import Scale, Scaling
from sengi.tables.columns.codes import CategoryCode
from sengi.tables.columns.encoding import Encoding


class Plan:
    """`operations` fill the cells `y`. `coding` is that of the arguments, and `given` the steps that it fixes.

    `series` has, for each cell, the one whose past it holds. A cell in `twins` has the step of another.
    """

    def __init__(self, blueprint: Blueprint, coding: Scaling) -> None:
        self.blueprint, self.coding = blueprint, coding
        self.operations: list[Operation] = []
        self.series: list[int] = []
        self.twins: dict[int, int] = {}
        self.given: dict[int, float] = {}
        self._line_terms: list[tuple[Array, Array]] = []
        if blueprint.encoding or blueprint.filters:
            features = self._encoded(blueprint.encoding) if blueprint.encoding else self._pooled()
            heads = [
                [self._network(m, features[None, : m.topology.inputs]) for m in h.members]
                for h in blueprint.heads
            ]
        else:
            heads = [[self._plain(blueprint.networks[0])]]
        self.y = self._cells(len(blueprint.output_names), steps=coding.outputs.scale)[0]
        self._results(heads)

    def _cells(self, width: int, past: int = 0, steps: Array | None = None) -> Array:
        """New ones, as (lags, width)."""
        line = len(self.series) + np.arange((past + 1) * width).reshape(past + 1, width)
        self.series += line[0].tolist() * (past + 1)
        self.given |= {} if steps is None else dict(zip(line[0].tolist(), steps.tolist(), strict=True))
        return line

    def _dense(self, out: Array, sources: Array, weights: Array, biases: Any, **options: Any) -> None:
        """The terms go in the order of their cells, so that they make few runs."""
        sources = sources.reshape(len(weights), -1)
        order = np.argsort(sources[:, 0], kind="stable")
        self.operations.append(Dense(out, sources[order], weights[order].astype(float), biases, **options))

    def _plain(self, network: Network) -> Array:
        topology, (offset, scale) = network.topology, self.blueprint.scaling.inputs
        x = self._cells(topology.inputs, topology.memory[0], self.coding.inputs.scale)
        if x.size:
            self.operations += [*[Age(x)] * (len(x) > 1), Take(x[0]), *[Begin(x)] * (len(x) > 1)]
        return self._network(network, x, Scale(offset - self.coding.inputs.offset, scale))

    def _network(self, network: Network, x: Array, inward: Scale | None = None) -> Array:
        """The cells of its outputs. The cells `x` are its inputs at each lag, before any `inward` scale."""
        topology = network.topology
        lines = [x, *map(self._cells, topology.signal_widths[1:], topology.memory[1:])]
        if topology.has_feedback:
            self.operations.append(Begin(lines[FEEDBACK], self.blueprint.rest))
        self.operations += [Age(line) for line in lines[1:] if len(line) > 1]
        for index, layer in enumerate(topology.layers):
            weights = [own.astype(float) for own in topology.tap_weights(network.params, index)]
            biases = network.biases[index].astype(float)
            for own in (
                own for tap, own in zip(layer.taps, weights, strict=True) if inward and not tap.source
            ):
                assert inward is not None
                own /= inward.scale[:, None]
                biases -= inward.offset @ own.sum(axis=0)
            sources = np.concatenate([lines[tap.source][list(tap.lags)].ravel() for tap in layer.taps])
            matrix, line = np.vstack([own.reshape(-1, layer.units) for own in weights]), lines[index + 1]
            if (formula := layer.activation.formula) is None:
                self._dense(logits := self._cells(layer.units)[0], sources, matrix, biases)
                self.operations.append(Softmax(line[0], logits))
            elif formula != ident.formula:
                is_fed_back = topology.has_feedback and line is lines[-2]
                self._dense(line[0], sources, matrix, biases, formula=formula, is_fed_back=is_fed_back)
            else:
                carries = self._cells(layer.units)[0] if topology.is_recurrent else None
                self._dense(line[0], sources, matrix, biases, carries=carries)
            self.operations += [Begin(line)] * (len(line) > 1 and index + 1 not in topology.states)
        if topology.has_feedback:
            self._feed_back(lines[FEEDBACK][0], lines[-2][0])
        return lines[-2][0]

    def _feed_back(self, fed: Array, own: Array) -> None:
        (offset, scale), coding = self.blueprint.scaling.outputs, self.coding.outputs
        given, measured = self._cells(len(own), steps=coding.scale)[0], self._cells(len(own))[0]
        self.twins |= dict(zip([*fed.tolist(), *measured.tolist()], 2 * own.tolist(), strict=True))
        self.operations.append(TakeMeasured(given))
        self._dense(measured, given[None], 1 / scale[None], (coding.offset - offset) / scale)
        self.operations.append(FeedBack(fed, measured, own))

    def _pooled(self) -> Array:
        assert self.blueprint.filters is not None
        features = self._cells(self.blueprint.filters.width)[0]
        self.operations.append(Pool(features, self.blueprint.filters, self.coding.inputs))
        return features

    def _encoded(self, encoding: Encoding) -> Array:
        """The cell of each of the networks' inputs."""
        codes: list[Any] = [column.code for column in encoding.used]
        offsets, numbers = self.coding.inputs.offset, encoding.number_codes
        centres = np.array(
            [numbers[i].centre if i in numbers else missing_number(c) for i, c in enumerate(codes)]
        )
        x, flags = self._cells(len(codes), steps=self.coding.inputs.scale)[0], self._cells(len(codes))[0]
        self.operations.append(Take(x, flags, centres - offsets))
        if line := self.blueprint.line:  # which is zero where a cell is missing
            self._line_terms = [(x[line.columns], line.slopes)]
            away = line.centres - centres[line.columns]
            self._line_terms.append((flags[line.columns], away[:, None] * line.slopes))
        scaled = self._cells(len(codes) * bool(numbers))[0]
        if numbers:
            factors = np.array([1 / numbers[i].scale if i in numbers else 0 for i in range(len(codes))])
            self._dense(
                scaled,
                x[None],
                factors[None],
                (offsets - centres) * factors,
                formula=BEND,
                farthest=FLAT_BEYOND,
            )
        is_fine = max(network.topology.inputs for network in self.blueprint.networks) > encoding.width(
            fine=False
        )
        plain, fine = list[int](), list[int]()
        for place, code in enumerate(codes):
            if isinstance(code, CategoryCode):
                own, others = np.split(self._labels(code, int(x[place])), [code.widths[0]])
            else:
                own = np.array([scaled[place], flags[place]])[: code.widths[0]]
                others = self._ramps(np.array(number_code(code).knots * is_fine) - offsets[place], x[place])
            plain, fine = [*plain, *own], [*fine, *others]
        return np.array(plain + fine)

    def _labels(self, code: CategoryCode, cell: int) -> Array:
        out, effects = self._cells(sum(code.widths))[0], np.reshape(code.effects, (-1, len(code.labels))).T
        shares = np.array(code.shares[: code.widths[0]])
        self.operations.append(Labels(out, cell, label_numbers(code), shares, effects))
        return out

    def _ramps(self, knots: Array, cell: int) -> Array:
        out = self._cells(max(len(knots) - 1, 0))[0]
        if len(out):
            self._dense(
                out, np.array([cell]), 1 / np.diff(knots)[None], -knots[:-1] / np.diff(knots), formula=RAMP
            )
        return out

    def _results(self, heads: list[list[Array]]) -> None:
        """The mean of each head's members, in the user's units, with any line."""
        (offset, scale), line, start = self.blueprint.scaling.outputs, self.blueprint.line, 0
        biases = offset - self.coding.outputs.offset
        for members in heads:
            own = slice(start, start := start + len(members[0]))
            sources, weights = np.array(members), np.tile(scale[own] / len(members), (len(members), 1))
            if line:
                biases = biases + (self.coding.inputs.offset[line.columns] - line.centres) @ line.slopes
                terms = [
                    (cells, np.diag(row)) for cells, row in zip(members, weights, strict=True)
                ] + self._line_terms
                sources, weights = (np.concatenate(side) for side in zip(*terms, strict=True))
            self._dense(self.y[own], sources, weights, biases[own])
