"""The planned program behind `predict` and streams."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.signals import Signals, block_width
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.gather import gather, transpose
from sengi.model.topology import FEEDBACK, Topology
from sengi.network.arrays import refuse_values
from sengi.network.scaling import Scaling

_STAGED = 2**14  # numbers that wait in the staging buffers


class Runners:
    """A network's idle runners, by width. Each call borrows one that no other thread has."""

    def __init__(self, topology: Topology, params: Array) -> None:
        self._topology, self._params = topology, params
        self._idle: dict[int, list[Runner]] = defaultdict(list)

    def one(self, sample: Array, scaling: Scaling | None, name: str) -> Array:
        """The outputs of a network without memory, for one sample."""
        runner = self._borrow(1, scaling)
        outputs = runner.step(sample, name)
        self._idle[1].append(runner)
        return outputs

    def run(
        self,
        rows: Array,
        state: Sequence[Array],
        scaling: Scaling | None,
        rest: Array | None,
        name: str,
        measured: Array | None,
    ) -> tuple[Array, list[Array]]:
        """As `Runner.run`, from `rest` if `state` is empty."""
        topology = self._topology
        if not len(rows):
            return np.empty((0, topology.outputs), np.float64 if scaling else self._params.dtype), list(state)
        if rows.shape in topology.lone_samples:
            return self.one(rows, scaling, name)[None], []
        runner = self._borrow(self._width(len(rows) + (0 if state else topology.warmup)), scaling)
        if topology.warmup and not state:
            state = runner.at_rest(rows[0], np.zeros(topology.outputs) if rest is None else rest, name)
        result = runner.run(rows, state, name, measured)
        self._idle[runner.width].append(runner)
        return result

    def _width(self, rows: int) -> int:
        """One of three block widths, so that a few rows do not pay for many. Recurrence goes row by row."""
        dtype = self._params.dtype
        if rows <= 2 or self._topology.is_recurrent:
            return 1
        return lanes(dtype) if rows <= 2 * lanes(dtype) else block_width(self._topology, dtype)

    def _borrow(self, width: int, scaling: Scaling | None) -> "Runner":
        try:
            runner = self._idle[width].pop()
            if runner.scaling is scaling:
                return runner
        except IndexError:
            pass
        return Runner(self._topology, self._params, scaling, width)


class Runner:
    """Runs a network over consecutive rows, `width` at a time, and carries the past from block to block.

    It reads the network's own parameters, so it sees every change to them. One thread may use it at a time.
    """

    def __init__(self, topology: Topology, params: Array, scaling: Scaling | None, width: int) -> None:
        self.topology, self.width, self.scaling, dtype = topology, width, scaling, params.dtype
        scale_in, scale_out = scaling or Scaling.neutral(topology)
        ticks = max(1, _STAGED // (width * max(topology.inputs, topology.outputs)))
        ticks = 1 if width == 1 and not topology.is_recurrent else ticks
        inputs, measured = (
            allocate((ticks, width, topology.signal_widths[s]), np.float64) for s in (0, FEEDBACK)
        )
        outputs = allocate((ticks, width, topology.outputs), np.float64 if scaling else dtype)
        self._inputs, self._measured, self._outputs = (
            a.reshape(ticks * width, a.shape[2]) for a in (inputs, measured, outputs)
        )
        self._signals = signals = Signals(topology, dtype, width, remembering=True)
        self._dtype, self._faults = dtype, np.zeros(4)

        scaled, known = allocate(inputs.shape, dtype), allocate(measured.shape, dtype)
        self._program, program = Program(), Program()
        scale_in.inward(self._program, scaled, inputs, self._faults[:2])
        scale_out.inward(self._program, known, measured, self._faults[2:])
        for values, past in self._remembered():
            assign(program, values[:, :past], values[:, width:])
        _turn_in(program, signals.computed(0), scaled)
        forward(program, signals, params)
        if topology.has_feedback:
            elementwise(
                program,
                _measured_or_own,
                [known.transpose(0, 2, 1), signals.outputs],
                [signals.computed(FEEDBACK)],
            )
        scale_out.outward(program, outputs.transpose(0, 2, 1), _turned_out(program, signals.outputs))
        self._program.unless(self._faults[:3], program)  # so that input which is refused changes nothing

        # A step takes about a microsecond, so all that it needs is made ready.
        self._sample, self._result, self._step = self._inputs[0], self._outputs[0], self._program.first_tick()
        self._counts = self._faults.data

    def run(
        self, rows: Array, state: Sequence[Array], name: str, measured: Array | None = None
    ) -> tuple[Array, list[Array]]:
        """The outputs for one or more rows, and the state after them: each signal's last few values."""
        self.restore(state)
        result = np.empty((len(rows), self.topology.outputs), self._outputs.dtype)
        for start in range(0, len(rows), len(self._inputs)):
            piece = rows[start : start + len(self._inputs)]
            ticks = -(-len(piece) // self.width)
            self._inputs[: len(piece)] = piece
            self._inputs[len(piece) : ticks * self.width] = piece[-1]
            if self.topology.has_feedback:
                self._measured[: len(piece)] = np.nan
                if measured is not None:
                    known = measured[start : start + len(piece)]
                    self._measured[: len(known)] = known
            self._program.run(0, ticks)
            if self._faults[:3].any():
                self._refuse(rows, name, measured)
            result[start : start + len(piece)] = self._outputs[: len(piece)]
        return result, self.state(unused=-len(rows) % self.width)

    def step(self, sample: Array, name: str, measured: Array | None = None) -> Array:
        """The outputs for one row, going on from the state within. The width must be 1."""
        self._sample[...] = sample
        if self.topology.has_feedback:
            self._measured[0] = np.nan if measured is None else measured
        self._step()
        if self._counts[0] or self._counts[1] or self._counts[2]:
            self._refuse(self._inputs[:1], name, measured)
        return self._result.copy()

    def at_rest(self, first_row: Array, rest: Array, name: str) -> list[Array]:
        """The state before the first row. Without recurrence, standing still for the warm-up washes out any other."""
        topology = self.topology
        if not topology.is_recurrent:
            return self.run(
                np.broadcast_to(first_row, (topology.warmup, len(first_row))), self.state(), name
            )[1]
        scale_in, scale_out = self.scaling or Scaling.neutral(topology)
        with np.errstate(all="ignore"):  # the run refuses a first row that is out of range
            before = [
                scale_in.applied(first_row),
                *map(np.zeros, topology.widths[1:]),
                scale_out.applied(rest),
            ]
            return [
                row.astype(self._dtype)[:, None]
                for row, past in zip(before, topology.memory, strict=True)
                if past
            ]

    def state(self, unused: int = 0) -> list[Array]:
        """The state after the last block, but for its last `unused` rows."""
        end = self.width - unused
        return [values[:, end : end + past].copy() for values, past in self._remembered()]

    def restore(self, state: Sequence[Array]) -> None:
        for (values, _), past in zip(self._remembered(), state, strict=True):
            values[:, self.width :] = past

    def _remembered(self) -> list[tuple[Array, int]]:
        return [pair for pair in zip(self._signals.values, self.topology.memory, strict=True) if pair[1]]

    def _refuse(self, rows: Array, name: str, measured: Array | None) -> NoReturn:
        large_measured, self._faults[:] = self._faults[2], 0
        if measured is not None and large_measured:
            refuse_values("measured", [measured], self._dtype, nan_allowed=True)
        refuse_values(name, [rows], self._dtype)


def _measured_or_own(measured: Any, own: Any) -> Any:
    return np.where(measured == measured, measured, own)


def _turn_in(program: Program, signal: Array, rows: Array) -> None:
    """Copy the tick's block of rows into the columns of a signal."""
    if min(signal.shape) <= 1:
        assign(program, signal, rows.transpose(0, 2, 1))
    else:
        picks = np.arange(len(rows) * rows.shape[1], dtype=np.int32).reshape(len(rows), -1)
        gather(program, Matrix.of(signal), rows.reshape(picks.size, -1), picks)


def _turned_out(program: Program, signal: Array) -> Array:
    """The same values as a signal, laid out by samples."""
    if 1 in signal.shape:
        return signal
    block = allocate_rows(signal.shape[1], len(signal), signal.dtype)
    transpose(program, Matrix.of(block), Matrix.of(signal))
    return block.T
