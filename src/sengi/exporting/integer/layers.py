"""The operations that compute: weighted sums through a curve, and softmax."""

from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.exporting.integer.cells import HEADROOM_IN_TIME, Cells, Moment, Operation, loop, run_of
from sengi.exporting.integer.curves import curve_of, curve_values, extent, is_homogeneous
from sengi.exporting.integer.text import Text, narrowing
from sengi.exporting.integer.words import EXTRA_BITS, Sums, narrowed, power_of_two
from sengi.exporting.statements.printing import Lines, block
from sengi.formula import Formula
from sengi.model.activations import softmax

_DECAY = Formula.of(lambda x: np.exp(np.minimum(x, 0)), 1)
_LEAST_GAIN = 0.25  # a unit that was quiet in calibration may yet wake
_LEAST_LOGITS = 32.0  # the range that they always get


@dataclass(eq=False)
class Dense(Operation):
    """out = formula(biases + Σ weights · v[sources]).

    `sources` is (terms, 1) if every unit reads the same cells, or (terms, units) if each reads the next ones along.
    """

    out: Array
    sources: Array
    weights: Array
    biases: Array
    formula: Formula | None = None
    carries: Array | None = (
        None  # cells that hand each rounding on to the next step, so that a slow loop never sticks
    )
    farthest: float = np.inf  # a sum beyond which the formula may be taken as flat
    is_fed_back: bool = False  # so that measured outputs take its steps, and may lie beyond its bounds
    _peaks: Array | float = 0.0  # of the sums, in calibration

    def real(self, v: Array, moment: Moment) -> None:
        sums = self._summed(v, self.weights) + self.biases
        self._peaks = np.fmax(self._peaks, np.fmax.reduce(abs(sums)))
        v[:, run_of(self.out)] = self.formula(sums) if self.formula else sums

    def size(self, cells: Cells) -> None:
        """Units share a curve, and so a range, unless it looks the same at any scale, as a ReLU does."""
        if not self.formula:
            return
        peaks = cells.peaks[self.out]
        self._gains = (peaks / peaks.max()).clip(_LEAST_GAIN) if is_homogeneous(self.formula) else np.ones(1)
        reach = min(HEADROOM_IN_TIME * np.max(self._peaks / self._gains), self.farthest, 1e30)
        self._reach, self._size = extent(
            self.formula, float(reach), peaks.max(), shrinks=not self.is_fed_back
        )
        cells.steps[self.out] = self._gains * self._size / cells.tops[self.out]

    def fix(self, cells: Cells) -> None:
        word, steps = cells.word, cells.steps[self.sources]
        self._curve, self._out_top, step = None, int(cells.tops[self.out].min()), cells.steps[self.out]
        self._top = self._out_top
        if self.formula:
            self._curve = curve_of(self.formula, self._reach, self._size, self._top, word)
            self._table = np.array([*self._curve.table, self._curve.table[-1]])
            self._top, step = word.fine, self._gains * self._reach / word.fine
        elif self.carries is not None:
            self._top, step = self._top << EXTRA_BITS, step / 2**EXTRA_BITS
        tops, means = cells.tops[self.sources], cells.means[self.sources] / steps
        series = cells.series[self.sources[:, 0]]
        self._sums = Sums.of(self.weights * steps / step, self.biases / step, tops, means, series, word)

    def whole(self, v: Array, moment: Moment) -> None:
        weights, biases, shifts = self._sums
        sums = narrowed(self._summed(v, weights) + biases, shifts, self._top)
        if self.carries is not None:
            sums = sums + v[:, self.carries]
            v[:, self.carries], sums = sums % 2**EXTRA_BITS, narrowed(sums, EXTRA_BITS, self._out_top)
        v[:, run_of(self.out)] = curve_values(self._curve, self._table, sums) if self._curve else sums

    def statements(self, text: Text) -> Lines:
        (weights, biases, shifts), firsts = self._sums, self.sources[:, 0]
        along, lines = " + i" * (self.sources.shape[1] > 1), []
        for run in np.split(firsts, np.flatnonzero(np.diff(firsts) != 1) + 1):
            lines.append(f"sum = dot(sum, w, v + {run[0]}{along}, {len(run)}), w += {len(run)};")
        value = narrowing("sum", f"(uint8_t){text.looked_up('shifts', shifts, 'i', 8)}", self._top)
        if self.carries is not None:
            carry = f"v[{self.carries[0]} + i]"
            lines += [f"sum = {value} + {carry};", f"{carry} = (word)(sum & {2**EXTRA_BITS - 1});"]
            value = narrowing("sum", EXTRA_BITS, self._out_top)
        return block(
            "",
            f"const word *w = {text.table('weights', weights.T)};",
            *loop(
                len(self.out),
                f"wide sum = {text.looked_up('biases', biases, 'i', 2 * text.word.bits)};",
                *lines,
                f"v[{self.out[0]} + i] = {text.curve(self._curve) if self._curve else '(word)'}({value});",
            ),
        )

    def _summed(self, v: Array, weights: Array) -> Array:
        if self.sources.shape[1] > 1:
            return (v[:, self.sources] * weights).sum(axis=1)
        return v[:, self.sources[:, 0]] @ weights


@dataclass(eq=False)
class Softmax(Operation):
    out: Array
    logits: Array

    def real(self, v: Array, moment: Moment) -> None:
        v[:, run_of(self.out)] = softmax(v[:, self.logits])

    def size(self, cells: Cells) -> None:
        self._reach = float(power_of_two(max(cells.peaks[self.logits].max(), _LEAST_LOGITS)))
        cells.tops[self.logits], cells.steps[self.logits] = cells.word.top, self._reach / cells.word.top
        cells.tops[self.out] = top = cells.tops[self.out].min()
        cells.steps[self.out] = 1 / top

    def fix(self, cells: Cells) -> None:
        self._top, self._bits = (
            int(cells.tops[self.out[0]]),
            cells.word.bits,
        )  # of the reciprocal of their sum
        self._curve = curve_of(_DECAY, 2 * self._reach, 1.0, cells.word.top, cells.word)
        self._table = np.array([*self._curve.table, self._curve.table[-1]])

    def whole(self, v: Array, moment: Moment) -> None:
        logits = v[:, self.logits]
        below = (logits - logits.max(axis=1, keepdims=True)) * 2 ** (EXTRA_BITS - 1)
        powers = curve_values(self._curve, self._table, below)
        shares = ((self._top - 1) << self._bits) // powers.sum(axis=1, keepdims=True)
        v[:, run_of(self.out)] = narrowed(powers * shares + 2**self._bits // 2, self._bits, self._top)

    def statements(self, text: Text) -> Lines:
        count, logit, out = len(self.out), f"v[{self.logits[0]} + i]", f"v[{self.out[0]} + i]"
        power = f"{text.curve(self._curve)}(((wide){logit} - top) * {2 ** (EXTRA_BITS - 1)})"
        return block(
            "",
            f"word top = v[{self.logits[0]}];",
            "wide sum = 0;",
            *loop(count, f"if ({logit} > top) top = {logit};"),
            *loop(count, f"sum += {out} = {power};"),
            f"sum = {(self._top - 1) << self._bits} / sum;",
            *loop(count, f"{out} = (word)shifted({out} * sum + {2**self._bits // 2}, {self._bits});"),
        )
