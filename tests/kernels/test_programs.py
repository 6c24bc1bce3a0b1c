"""The loops and branches of programs, and the threads that share them."""

import threading

import numpy as np
import pytest

from sengi.kernels import program as programs
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.team import Team


def _adding(terms):
    """A program that adds term t to a total at tick t."""
    program, total = Program(), np.zeros(1)
    elementwise(program, np.add, [total, terms.reshape(-1, 1, 1)], [total])
    return program, total


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("time_slice", [1, 100, 1e9])
def test_nested_loops_run_the_same_ticks_however_they_are_sliced(time_slice, threads, monkeypatch):
    monkeypatch.setattr(programs, "SLICE", time_slice)
    terms, outer = 2.0 ** np.arange(13), Program()
    bodies, totals = zip(_adding(terms), _adding(-terms), strict=True)
    with Team(2) as team:
        outer.repeat(bodies, 3, 5, team if threads else None)
        outer.run(1, 3)
    assert [total[0] for total in totals] == [0b1110011100000, -0b1110011100000]
    with pytest.raises(IndexError, match="outside a program of 3"):
        outer.run(3, 4)


@pytest.mark.parametrize("time_slice", [1, 1e9])
def test_a_raised_flag_holds_a_body_back(time_slice, monkeypatch):
    monkeypatch.setattr(programs, "SLICE", time_slice)
    (body, total), flags, outer = _adding(np.array([1.0, 2, 4])), np.zeros(2), Program()
    outer.unless(flags, body)
    for tick, flag in enumerate([0, 3, 0]):
        flags[1] = flag
        outer.run(tick, tick + 1)
    assert total[0] == 5


@pytest.mark.parametrize(
    ("span", "most", "turns"), [((0, 1), 9, 1), ((3, 7), 9, 4), ((3, 99), 5, 5), ((0, 9), 9, 6)]
)
def test_a_loop_ends_with_its_span_or_the_first_turn_that_raises_no_flag(span, most, turns):
    body, outer, (flag, total), ticks = Program(), Program(), np.zeros((2, 1)), np.zeros(2, np.int64)
    elementwise(body, lambda total: (total + 1, total < 5), [total], [total, flag])
    outer.repeat_while(flag, body, ticks, most)
    ticks[:] = span
    outer.run()
    assert total[0] == turns


def test_a_loop_that_might_outrun_its_operands_is_refused():
    with pytest.raises(ValueError, match="rows for any tick"):
        Program().repeat_while(np.zeros(1), _adding(np.ones(3))[0], np.zeros(2, np.int64), 4)


def test_a_team_takes_each_body_once_at_each_tick_and_then_leaves():
    bodies, totals = zip(*(_adding(np.full(20_000, 1.0 + number)) for number in range(5)), strict=True)
    outer, before = Program(), set(threading.enumerate())
    with Team(3) as team:
        team.size = 3  # even on fewer cores
        outer.repeat(bodies, 2, 2, team)
        outer.run(0, 10_000)
        helpers = set(threading.enumerate()) - before
    assert [total[0] for total in totals] == [20_000 * (1 + number) for number in range(5)]
    assert [helper.is_alive() for helper in helpers] == [False, False]


def test_no_helper_outlives_a_team_that_is_interrupted():
    def interrupted(start, stop):
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    for _ in range(20):
        team = Team(2)
        team.size = 4
        with pytest.raises(KeyboardInterrupt), team:
            team.run(interrupted, 0, 1)
        assert set(threading.enumerate()) <= before
