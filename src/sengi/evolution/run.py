"""One generation after another, and the choice of a champion."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.evolution.history import Generation, Rating
from sengi.evolution.judging import (
    FEWEST_NOISY,
    Examination,
    Grade,
    Play,
    best_of,
    cross_graded,
    leading,
    play_off,
    play_off_cost,
    varies,
)
from sengi.evolution.strategies import Search, Strategy
from sengi.evolution.strategies.base import State
from sengi.evolution.tasks.base import Workload, episode_seeds
from sengi.evolution.workers import Workers
from sengi.model.topology import Topology
from sengi.network.network import Network

MOST_FINALISTS = 16
_GENERATIONS_PER_FINALIST = 4  # earlier champions of a short run are far behind
_FEWEST_NOISELESS = 8  # episodes that grade a player whose scores have never varied
_MOST_GRADING, _MOST_EXAMINING = 1024, 4096  # episodes: errors of 1/32 and 1/64 of one episode's spread
_GRADING_SHARE, _PLAY_OFF_SHARE = 1 / 64, 1 / 32  # of the episodes that the members have played
_MOST_IN_FIRST_ROUND = 32
_TELLING = 4  # episodes, below which a generation's best score is mostly luck
_TIMED = 3  # members whose episodes show how long this generation's are


class Purpose(IntEnum):
    """Separate streams of episodes."""

    PILOT, TRAINING, TRIAL, EXAMINATION, PLAY_OFF, GRADING, WATCHING, RATING, SCOUTING, SHORTLIST = range(10)


class EvolutionPlan(NamedTuple):
    """The options that decide the course of a run."""

    strategy: Strategy
    workload: Workload
    target: float | None
    seed: int


class Verdict(NamedTuple):
    """What a run would return if it stopped here. It has no bearing on later generations."""

    params: Array
    grade: Grade
    is_final: bool = False  # or else the grade is the rough one from a trial
    reaches: float = -math.inf  # a target that it was shown to reach


class Standing(NamedTuple):
    """Where a run stands between generations. A generation makes a new one, so an error cannot tear it."""

    state: State
    first: Array  # the champion of the first generation
    champions: Array  # the last few that differ, the latest first
    verdict: Verdict
    generation: int = 0
    played: int = 0  # episodes, by the members
    noisy: bool = False  # whether a player's score has ever varied between episodes
    target: float = math.inf  # that of the last generation
    hall: tuple[Array, ...] = ()  # in a match, champions from all through the run

    @classmethod
    def at_start(cls, search: Search) -> "Standing":
        centre = search.centre
        return cls(search.state, centre, centre[None], Verdict(centre, Grade(math.nan, math.nan, 0)))


class EvolutionRun(NamedTuple):
    """The steps of a run, each from one `Standing` to the next. `network` gives the members their shape."""

    network: Network
    workers: Workers
    plan: EvolutionPlan

    def new_search(self) -> Search:
        plan, params, stride = self.plan, self.network.params, _stride(self.network.topology)
        first = plan.strategy.start(
            params if stride is None else params / stride, plan.workload.population, seed=plan.seed
        )
        return self._search(first.state, 0)

    def _search(self, state: State, generation: int) -> Search:
        plan, stride = self.plan, _stride(self.network.topology)
        return Search(plan.strategy, state, plan.workload.population, plan.seed, generation, stride)

    def next_generation(self, standing: Standing) -> tuple[Standing, Generation]:
        """Play one generation, the members of a heat in the same episodes. Then the new centre, the best member and the
        champion so far meet in a trial on new ones, so that luck in the first does not carry over."""
        plan, workload, number = self.plan, self.plan.workload, standing.generation + 1
        search = self._search(standing.state, number - 1)
        candidates = search.ask()
        episodes = workload.episodes_in(number, lambda: self._steps_in_an_episode(candidates, number))
        contest = self.facing(standing, candidates)
        scores = self._training(contest, search, episodes)
        with np.errstate(all="ignore"):
            fitness = scores.mean(axis=1)
        search.tell(fitness)

        best_member = contest._best_member(candidates, scores, number)
        contenders = np.array([search.centre, standing.champions[0], best_member])
        trial = contest._play(Purpose.TRIAL, number)(contenders, workload.trials_after(episodes), 0)
        champion = contenders[best_of(trial)]
        grade, promise = self._rough_grade(champion, trial, number)
        earlier = [params for params in standing.champions if not np.array_equal(params, champion)]
        later = Standing(
            search.state,
            standing.first if number > 1 else champion,
            np.array([champion, *(earlier if number > 1 else [])][:MOST_FINALISTS]),
            Verdict(champion, grade),
            number,
            standing.played + scores.size,
            standing.noisy or varies(scores) or varies(trial),
            math.inf if plan.target is None else plan.target,
        )
        if plan.target is not None and promise >= plan.target:
            later = self._examined(later, plan.target)
        with np.errstate(all="ignore"):
            best, mean = float(np.nanmax(fitness)), float(np.nanmean(fitness))
        return later, Generation(number, best, mean, later.verdict.grade.fitness)

    def facing(self, standing: Standing, candidates: Array) -> "EvolutionRun":
        """The run whose episodes choose among players. Only in a match does it differ from the one that grades."""
        return self

    def _training(self, contest: "EvolutionRun", search: Search, episodes: int) -> Array:
        """The candidates' scores, (members, episodes)."""
        heats = search.strategy.heats(search.state, search.population)
        key = self.plan.seed, Purpose.TRAINING, search.generation + 1
        seeds = episode_seeds((heats.max() + 1) * episodes, *key).reshape(-1, episodes)
        return contest.workers.scores(self.network, search.ask(), seeds[heats])

    def _best_member(self, candidates: Array, scores: Array, generation: int) -> Array:
        """After few episodes the best few play again, where that costs no more than two places in a trial."""
        episodes = scores.shape[1]
        count = self.plan.workload.trials // (_TELLING * episodes)
        if episodes >= _TELLING or count < 2:
            return candidates[best_of(scores)]
        shortlist = candidates[leading(scores, count)]
        return shortlist[
            best_of(self._play(Purpose.SHORTLIST, generation)(shortlist, 2 * _TELLING * episodes, 0))
        ]

    def _rough_grade(self, champion: Array, trial: Array, generation: int) -> tuple[Grade, float]:
        """A fair grade for the winner of a trial, and the mean that it showed."""
        return cross_graded(trial), Grade.of(trial[best_of(trial)]).fitness

    def ratings(self, standing: Standing) -> tuple[Rating, ...]:
        return ()

    def resumed(self, standing: Standing) -> Standing:
        """Examine a stored champion, if it may already reach a target that is new."""
        target, reached, fitness = self.plan.target, standing.verdict.reaches, standing.verdict.grade.fitness
        if target is None or target == standing.target or not reached < target <= fitness:
            return standing
        return self._examined(standing._replace(target=target), target)

    def _examined(self, standing: Standing, target: float) -> Standing:
        """Find out whether the champion reaches the target, for about the cost of the run so far at most."""
        verdict, number = standing.verdict, standing.generation
        most = min(standing.played, _MOST_EXAMINING)
        examination = Examination(target, number, standing.noisy, self._fewest(standing), most)
        grade, passed = examination.grade(self._play(Purpose.EXAMINATION, number), verdict.params)
        verdict = Verdict(verdict.params, grade, passed, target if passed else -math.inf)
        return standing._replace(verdict=verdict, noisy=standing.noisy or grade.error > 0)

    def concluded(self, standing: Standing) -> Standing:
        """Let the last champions play off, if luck had a part in their trials, and grade the winner."""
        if standing.verdict.is_final:
            return standing
        winner, episodes = standing.champions[0], self._fewest(standing)
        if standing.noisy:
            winner = self._winner(standing)
            episodes = max(episodes, min(int(_GRADING_SHARE * standing.played), _MOST_GRADING))
        scores = self._play(Purpose.GRADING, standing.generation)(winner[None], episodes, 0)
        return standing._replace(verdict=Verdict(winner, Grade.of(scores[0]), is_final=True))

    def _winner(self, standing: Standing) -> Array:
        """The best of as many of the last champions as can play off within a fixed share of the run."""
        finalists = standing.champions[: max(1, standing.generation // _GENERATIONS_PER_FINALIST)]
        budget, fewest = int(_PLAY_OFF_SHARE * standing.played), self.plan.workload.trials
        while fewest * play_off_cost(len(finalists)) > budget:
            finalists = finalists[:-1]
        affordable = min(budget // max(play_off_cost(len(finalists)), 1), _MOST_IN_FIRST_ROUND)
        play = self.facing(standing, finalists)._play(Purpose.PLAY_OFF, standing.generation)
        return play_off(play, finalists, max(fewest, affordable))

    def _fewest(self, standing: Standing) -> int:
        return max(self.plan.workload.trials, FEWEST_NOISY if standing.noisy else _FEWEST_NOISELESS)

    def _play(self, purpose: Purpose, generation: int) -> Play:
        def play(params: Array, episodes: int, round_: int) -> Array:
            key = (purpose, generation, round_) if round_ else (purpose, generation)
            return self.workers.scores(self.network, params, episode_seeds(episodes, self.plan.seed, *key))

        return play

    def _steps_in_an_episode(self, candidates: Array, generation: int) -> float:
        timed = candidates[np.linspace(0, len(candidates) - 1, _TIMED, dtype=int)]
        seeds = episode_seeds(_TIMED, self.plan.seed, Purpose.PILOT, generation)
        return sum(map(len, self.workers.task.observations(self.network, timed, seeds))) / _TIMED


def _stride(topology: Topology) -> Array | None:
    """The size of each parameter's mutations, if they differ. A loop of n units would be chaotic with the usual
    ones, since its gain grows as √n (Sompolinsky, Crisanti and Sommers 1988)."""
    if not topology.states:
        return None
    stride = np.ones(topology.size)
    for index, layer in enumerate(topology.layers):
        for tap, weights in zip(layer.taps, topology.tap_weights(stride, index), strict=True):
            if tap.source > index:
                weights /= math.sqrt(weights[..., 0].size)
    return stride
