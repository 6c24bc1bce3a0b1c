"""Filters over a sliding window, in whole numbers. The loops are those of the float export."""

from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.exporting.integer.cells import Cells, Moment, Operation
from sengi.exporting.integer.text import Text, narrowing
from sengi.exporting.integer.words import LARGEST, MISSING, Sums, narrowed
from sengi.exporting.statements import windows
from sengi.exporting.statements.printing import Lines
from sengi.network.scaling import Scale
from sengi.tables.windows.filters import Bank, Filters, held_through_gaps


@dataclass(eq=False)
class Pool(Operation):
    """It is given whole runs, as (runs, steps, channels), and each step of each is a row of `v`."""

    out: Array
    filters: Filters
    coding: Scale  # of the samples

    def real(self, v: Array, moment: Moment) -> None:
        runs = (means for x in moment.x for means in self.filters.sliding(x + self.coding.offset))
        v[:, self.out] = np.vstack(list(runs))

    def size(self, cells: Cells) -> None:
        self._one = min(cells.word.top // 2, 2 ** (30 - self.filters.window.bit_length()))
        cells.tops[self.out] = self._top = min(int(cells.tops[self.out].min()), self._one)
        cells.steps[self.out] = 1 / self._top

    def fix(self, cells: Cells) -> None:
        self._centres = self.coding.applied(self.filters.scale.offset).round().astype(np.int64)
        self._sums = [self._rounded(bank, cells) for bank in self.filters.banks]
        self._share_bits = cells.word.bits - 2  # of the reciprocal of a count
        self._shift = self._share_bits + (self._one // self._top).bit_length() - 1

    def _rounded(self, bank: Bank, cells: Cells) -> Sums:
        channels = np.tile(np.arange(len(self._centres))[bank.shape.columns], bank.shape.taps)
        (offset, scale), matrix = self.filters.scale, bank.matrix.astype(float) * self._one
        biases = matrix[-1] + ((self.coding.offset - offset) / scale)[channels] @ matrix[:-1]
        weights, tops = (
            matrix[:-1] * (self.coding.scale / scale)[channels, None],
            np.full((len(channels), 1), LARGEST),
        )
        return Sums.of(weights, biases, tops, self._centres[channels, None], channels, cells.word)

    def whole(self, v: Array, moment: Moment) -> None:
        runs = (np.where(x == MISSING, np.nan, x - self._centres) for x in moment.x)
        v[:, self.out] = np.vstack(
            [self._means(held_through_gaps(x).astype(np.int64) + self._centres) for x in runs]
        )

    def _means(self, samples: Array) -> Array:
        ends, means = np.arange(len(samples)) + 1, []
        for (shape, _), (weights, biases, shifts) in zip(self.filters.banks, self._sums, strict=True):
            read = samples[np.maximum(ends[:, None] - 1 - shape.lags, 0), shape.columns].reshape(
                len(ends), -1
            )
            wholes = narrowed(read @ weights + biases, shifts, self._one + 1).clip(0)
            totals = np.pad(wholes, ((1, 0), (0, 0))).cumsum(axis=0)
            counts = np.maximum(np.minimum(ends, self.filters.window) - shape.span, 1)
            bits = np.log2(counts).astype(np.int64)[:, None]
            shares = (1 << self._share_bits + bits) // counts[:, None]
            sums = (totals[ends] - totals[ends - counts] >> bits) * shares + (1 << self._shift - 1)
            means.append(narrowed(sums, self._shift, self._top))
        return np.hstack(means)

    def statements(self, text: Text) -> Lines:
        filters, bits = self.filters, text.word.bits
        weights = np.concatenate([sums.weights.T.ravel() for sums in self._sums])
        biases, shifts = (np.concatenate([sums[part] for sums in self._sums]) for part in (1, 2))
        centre = text.looked_up("centres", self._centres, "i")
        sample = f"x[i] != MISSING ? x[i] : seen > 1 ? s->past[before + i] : {centre}"
        shift = text.looked_up("shifts", shifts, "f", 8)
        response = [
            f"const word *w = {text.table('filters', weights)} + start + j * terms;",
            f"const wide sum = dot({text.looked_up('biases', biases, 'f', 2 * bits)}, w, patch, terms);",
            f"const word whole = sum < 0 ? 0 : (word){narrowing('sum', f'(uint8_t){shift}', self._one + 1)};",
        ]
        share = [
            "uint8_t bits = 0;",
            "while (count >> bits > 1) bits++;",
            f"const word share = (word)(((wide)1 << ({self._share_bits} + bits)) / count);",
        ]
        mean = f"(wide)(word)(s->sums[f] >> bits) * share + {1 << self._shift - 1}"
        field = f"(int)SENGI_READ({text.word.type}, {text.table('banks', windows.bank_table(filters))}[{{}}])"
        feature = f"v[{self.out[0]} + f] = (word){narrowing(mean, self._shift, self._top)};"
        return [
            f"word patch[{windows.widest(filters)}];",
            *windows.take_sample(filters, "int", "s->", sample),
            *windows.each_filter(
                filters, "int", "s->", windows.Arithmetic(field, share, response, feature, "terms")
            ),
        ]
