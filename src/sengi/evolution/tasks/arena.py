"""Simulator and networks in one compiled loop, with an episode in each lane."""

import numpy as np

from sengi.checks import Array
from sengi.evolution.tasks.rules import TALLY, TracedRules
from sengi.kernels.buffers import allocate, allocate_rows
from sengi.kernels.plans.lanes import Lanes
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.randomness import uniform_by_lane
from sengi.network.network import Network

_MOST_BLOCKS, _MOST_NUMBERS = 32, 2**18  # that wait to be played


class Arena:
    """Plays up to `capacity` episodes in the network's own precision, a block of lanes after another.

    One thread may use it at a time.
    """

    def __init__(self, rules: TracedRules, network: Network, steps: int) -> None:
        dtype = network.dtype
        self._lanes = lanes = Lanes(network.topology, dtype)
        self.width, self._scaling = lanes.width, network.scaling
        blocks = max(1, min(_MOST_BLOCKS, _MOST_NUMBERS // (self.width * network.params.size)))
        self.capacity = blocks * self.width
        self._params = allocate((self.capacity, network.params.size), dtype)
        self._seeds, keys = allocate((blocks, 1, self.width), np.int32), allocate(self.width, np.int32)
        self._entered, self._results = allocate((2, blocks, 1, self.width), dtype)
        self.state, self.seen, tally, first_draws, draws = (
            allocate_rows(rows, self.width, dtype)
            for rows in (rules.states, rules.observations, TALLY, rules.reset.inputs, rules.step_draws)
        )
        self.on, fitness = tally[:2]
        playing = allocate(1, np.float64)  # lanes in which the last step counted

        reset = Program()
        uniform_by_lane(reset, first_draws, keys, stream=0)
        elementwise(reset, rules.reset, list(first_draws), [*self.state, *self.seen])

        self._begin = program = Program()
        lanes.load(program, self._params, np.arange(self.capacity, dtype=np.int32).reshape(blocks, -1))
        assign(program, keys.view(np.float32), self._seeds.view(np.float32))  # a copy keeps every bit
        assign(program, self.on, self._entered)
        assign(program, tally[1:], 0.0)
        program.repeat([reset], 1, 0)
        self._look(program)
        lanes.settle(program, network.scaled_rest)

        self._step = program = Program()
        self._look(program)
        lanes.step(program)
        outputs = lanes.outputs
        if network.scaling:
            outputs = allocate_rows(len(outputs), self.width, dtype)
            network.scaling.outputs.outward(program, outputs, lanes.outputs)
        uniform_by_lane(program, draws, keys, stream=1)
        elementwise(
            program,
            rules.step,
            [*draws, *self.state, *outputs, *tally],
            [*self.state, *self.seen, *tally],
            playing,
        )

        self._play = program = Program()
        program.repeat([self._begin], 1, 1)
        program.repeat_while(playing, self._step, steps)
        assign(program, self._results, fitness)

    def play(self, params: Array, seeds: Array) -> Array:
        """The fitness of each row of `params` in the episode of its seed."""
        self._enter(params, seeds)
        self._play.run(0, -(-len(seeds) // self.width))
        return self._results.reshape(-1)[: len(seeds)].astype(np.float64)

    def begin(self, params: Array, seeds: Array) -> None:
        """Start up to `width` episodes, to be watched as they `advance`."""
        self._enter(params, seeds)
        self._begin.run()

    def advance(self, step: int) -> None:
        self._step.run(step, step + 1)

    def _enter(self, params: Array, seeds: Array) -> None:
        self._params[: len(seeds)], self._seeds.reshape(-1)[: len(seeds)] = params, seeds
        self._entered.reshape(-1)[:] = np.arange(self.capacity) < len(seeds)

    def _look(self, program: Program) -> None:
        if self._scaling is None:
            assign(program, self._lanes.inputs, self.seen)
        else:
            offset, scale = self._scaling.inputs
            elementwise(
                program, _standardised, [self.seen, offset[:, None], 1 / scale[:, None]], [self._lanes.inputs]
            )


def _standardised(value: Array, offset: Array, factor: Array) -> Array:
    return (value - offset) * factor
