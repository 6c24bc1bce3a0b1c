"""Simulator and networks in one compiled loop, with an episode in each lane."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.evolution.tasks.rules import TALLY, TracedRules
from sengi.evolution.tasks.seat import Seat
from sengi.kernels.buffers import allocate
from sengi.kernels.plans.lanes import block_of
from sengi.kernels.program import SLICE, Program
from sengi.kernels.routines.board import on_board
from sengi.kernels.routines.elementwise import assign
from sengi.kernels.routines.randomness import uniform_by_lane
from sengi.network.network import Network

_MOST_BLOCKS, _MOST_NUMBERS = 64, 2**21  # that wait to be played
_SHORTEST_ROUND = 12  # steps, so that loading a block's weights is a small part of it
_LEAST_ROUND_COST = 5e5  # so that Python's part in a round is small too


class Episodes(NamedTuple):
    """Episode i has the seed seeds[i] and the terms terms[:, i]. In each seat, params[members[i]] plays it."""

    seats: Sequence[tuple[Array, Array]]  # params and members
    seeds: Array
    terms: Array

    def part(self, start: int, count: int) -> "Episodes":
        own = slice(start, start + count)
        seats = [(params, members[own]) for params, members in self.seats]
        return Episodes(seats, self.seeds[own], self.terms[:, own])


class Arena:
    """Plays up to `capacity` episodes in the first network's precision. One thread may use it at a time.

    All play a round of steps, a block of lanes after another. Then those that go on close ranks, so that few lanes
    are idle. All are at the same step, and none depends on its lane, so that changes no result.
    """

    def __init__(self, rules: TracedRules, networks: Sequence[Network], steps: int) -> None:
        dtype, self._rules, self._steps = networks[0].dtype, rules, steps
        self.width = width = block_of(dtype)
        draws, seats = max(rules.reset_draws, rules.step_draws), rules.seats
        sizes = draws, seats * rules.outputs, TALLY, rules.carried, seats * rules.observations
        self._rows = _Rows(*(range(*ends) for ends in pairwise(accumulate(sizes, initial=0))))
        self._board = allocate((sum(sizes), width), dtype)
        outputs, seen = (
            self._board[rows.start : rows.stop] for rows in (self._rows.outputs, self._rows.seen)
        )

        numbers = len(self._board) + sum(n.params.size + n.warmup * sum(n.topology.widths) for n in networks)
        self.capacity = width * max(1, min(_MOST_BLOCKS, _MOST_NUMBERS // (width * numbers)))
        places = zip(networks, np.split(seen, seats), np.split(outputs, seats), strict=True)
        self._seats = [Seat(*place, self.capacity) for place in places]
        self._seeds, self._keys = allocate(self.capacity, np.int32), allocate(width, np.int32)
        self._span = np.zeros(2, np.int64)  # the steps of a round
        self._playing = allocate(1, np.float64)  # lanes whose episodes go on
        self._plan()

    def _plan(self) -> None:
        """A block keeps its tally, what it carries and sees, and its networks' memory, between rounds."""
        live = [self._board[self._rows.tally.start :], *(m for seat in self._seats for m in seat.memory)]
        ends = list(accumulate((part.size // self.width for part in live), initial=0))
        self._kept = allocate((self.capacity // self.width, ends[-1], self.width), self._board.dtype)
        kept = [
            self._kept[:, a:b].reshape(-1, *p.shape) for (a, b), p in zip(pairwise(ends), live, strict=True)
        ]

        self._begin, resume = Program(), Program()
        for program, parts in ((self._begin, 1), (resume, len(live))):
            for seat in self._seats:
                seat.load(program)
            seeds = self._seeds.view(np.float32).reshape(-1, 1, self.width)
            assign(program, self._keys.view(np.float32), seeds)  # a copy keeps every bit
            for part, stored in zip(live[:parts], kept, strict=False):
                assign(program, part, stored)
        self._reset(self._begin)
        self._step = self._stepping()

        self._longest_round = max(1, min(self._steps, int(SLICE / 2 / self._step.cost)))
        self._first_round, self._later_round = Program(), resume
        self._first_round.repeat([self._begin], 1, 1)
        for program in (self._first_round, self._later_round):
            program.repeat_while(self._playing, self._step, self._span, self._longest_round)
            for part, stored in zip(live, kept, strict=True):
                assign(program, stored, part)

    def _reset(self, program: Program) -> None:
        rules, rows, reset = self._rules, self._rows, Program()
        uniform_by_lane(reset, self._board[: rules.reset_draws], self._keys, stream=0)
        reads = [*range(rules.reset_draws), *rows.carried[rules.carried - rules.terms :]]
        on_board(reset, rules.reset, self._board, reads, [*rows.carried, *rows.seen])
        program.repeat([reset], 1, 0)
        for seat in self._seats:
            seat.settle(program)

    def _stepping(self) -> Program:
        rules, rows, step = self._rules, self._rows, Program()
        for seat in self._seats:
            seat.act(step)
        uniform_by_lane(step, self._board[: rules.step_draws], self._keys, stream=1)
        reads = [*range(rules.step_draws), *rows.outputs, *rows.tally, *rows.carried]
        on_board(
            step, rules.step, self._board, reads, [*rows.tally, *rows.carried, *rows.seen], self._playing
        )
        return step

    def play(self, episodes: Episodes) -> Array:
        """The fitness of the first seat in each episode."""
        self._enter(episodes)
        fitness, numbers = np.empty(len(episodes.seeds)), np.arange(len(episodes.seeds))
        program, step = self._first_round, 0
        while step < self._steps and len(numbers):
            blocks = -(-len(numbers) // self.width)
            self._span[:] = step, (step := min(step + self._round_length(step, blocks), self._steps))
            program.run(0, blocks)
            on, fitness[numbers] = (self._kept[:blocks, row].ravel()[: len(numbers)] for row in (0, 1))
            if np.count_nonzero(on) <= (blocks - 1) * self.width:
                numbers = self._close_ranks(numbers, on != 0)
            program = self._later_round
        return fitness

    def _round_length(self, step: int, blocks: int) -> int:
        if blocks == 1 or not self._rules.may_end:
            return self._longest_round
        worthwhile = int(_LEAST_ROUND_COST / (blocks * self._step.cost))
        return min(max(_SHORTEST_ROUND, worthwhile, step // 4), self._longest_round)

    def _close_ranks(self, numbers: Array, on: Array) -> Array:
        """Move the last episodes that go on into the places of the first that have ended. Gives their numbers."""
        count = np.count_nonzero(on)
        gaps, movers = np.flatnonzero(~on[:count]), count + np.flatnonzero(on[count:])
        for values in (numbers, self._seeds, *(seat.picks for seat in self._seats)):
            values[gaps] = values[movers]
        (to_block, to_lane), (block, lane) = np.divmod(gaps, self.width), np.divmod(movers, self.width)
        self._kept[to_block, :, to_lane] = self._kept[block, :, lane]
        self._kept[block, 0, lane] = 0
        return numbers[:count]

    def record(self, episodes: Episodes, steps: int) -> list[tuple[Array, Array]]:
        """For up to `width` episodes, the states and the first seat's observations before each step."""
        self._enter(episodes)
        self._begin.run()
        rules, frames, live = self._rules, [], self._board[self._rows.tally.start :, : len(episodes.seeds)]
        for step in range(steps):
            frames.append(live.copy())
            self._step.run(step, step + 1)
            if not self._playing[0]:
                break
        lanes = (lane[lane[:, 0] > 0, TALLY:] for lane in np.array(frames, np.float64).transpose(2, 0, 1))
        return [
            (lane[:, : rules.states], lane[:, rules.carried :][:, : rules.observations]) for lane in lanes
        ]

    def _enter(self, episodes: Episodes) -> None:
        count, end = len(episodes.seeds), TALLY + self._rules.carried
        for seat, (params, members) in zip(self._seats, episodes.seats, strict=True):
            seat.enter(params, members)
        self._seeds[:count] = episodes.seeds
        blocks = -(-count // self.width)
        first = np.zeros((TALLY + self._rules.terms, blocks * self.width))
        first[0, :count], first[TALLY:, :count] = 1, episodes.terms
        rows = [*range(TALLY), *range(end - self._rules.terms, end)]
        self._kept[:blocks, rows] = first.reshape(len(rows), blocks, -1).swapaxes(0, 1)


class _Rows(NamedTuple):
    """Of the board, on which a block is played."""

    draws: range
    outputs: range
    tally: range
    carried: range
    seen: range
