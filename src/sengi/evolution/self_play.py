"""Evolution in a match: whom the members play, the hall of past champions, and their ratings."""

import math

import numpy as np

from sengi.checks import Array
from sengi.evolution.history import Generation, Rating
from sengi.evolution.judging import Grade
from sengi.evolution.run import EvolutionRun, Purpose, Standing
from sengi.evolution.strategies import OpenAIES, Search
from sengi.evolution.tasks import Match
from sengi.evolution.tasks.base import episode_seeds

MOST_IN_HALL = 32
_SCOUTED_SHARE = 1 / 8  # of the games that the members play
_RATING_GAMES = 16  # for each player in each seat against each other
_ELO = 400 / math.log(10)


class SelfPlayRun(EvolutionRun):
    """Members play each other, and champions from the whole run, so that what once won is not forgotten.

    A random player takes no part in any choice. It only grades the champion, as `Match.evaluate` does.
    """

    def next_generation(self, standing: Standing) -> tuple[Standing, Generation]:
        later, record = super().next_generation(standing)
        known = dict(zip(hall_generations(standing.generation), standing.hall, strict=True))
        known[later.generation] = later.champions[0]
        return later._replace(
            hall=tuple(known[number] for number in hall_generations(later.generation))
        ), record

    def facing(self, standing: Standing, candidates: Array) -> EvolutionRun:
        past = [*standing.hall, *standing.champions]
        peers = candidates[np.linspace(0, len(candidates) - 1, max(len(past), MOST_IN_HALL), dtype=int)]
        return self._against(np.array([*past, *peers]))

    def _training(self, contest: EvolutionRun, search: Search, episodes: int) -> Array:
        """Half of the games are ones that the search's centre has just lost, since those it wins teach little.

        Mirrored pairs are only compared within each pair, so each has games of its own, and together they see many.
        """
        population, key = search.population, (self.plan.seed, Purpose.SCOUTING, search.generation + 1)
        groups = population // 2 if isinstance(search.strategy, OpenAIES) else 1
        scouted = episode_seeds(max(episodes, int(_SCOUTED_SHARE * population * episodes)), *key)
        lost = scouted[contest.workers.scores(self.network, search.centre[None], scouted)[0] < 0]
        random = np.random.default_rng(key)
        seeds = random.integers(2**31, size=(groups, episodes))
        if len(lost):
            seeds[:, : episodes // 2] = random.choice(lost, (groups, episodes // 2))
        return contest.workers.scores(self.network, search.ask(), np.tile(seeds, (population // groups, 1)))

    def _against(self, rivals: Array) -> EvolutionRun:
        match = self.workers.task
        assert isinstance(match, Match)
        return EvolutionRun(self.network, self.workers._replace(task=match.against(rivals)), self.plan)

    def _rough_grade(self, champion: Array, trial: Array, generation: int) -> tuple[Grade, float]:
        grade = Grade.of(self._play(Purpose.WATCHING, generation)(champion[None], trial.shape[1], 0)[0])
        return grade, grade.fitness

    def ratings(self, standing: Standing) -> tuple[Rating, ...]:
        """Elo ratings from a round robin of the first champion, the hall, the last champion and a random player."""
        known = dict(zip(hall_generations(standing.generation), standing.hall, strict=True))
        known = {1: standing.first} | known | {standing.generation: standing.verdict.params}
        players = np.array(list(known.values()))
        runs = [self, *(self._against(rival[None]) for rival in players)]
        scores = [run._play(Purpose.RATING, turn)(players, _RATING_GAMES, 0) for turn, run in enumerate(runs)]
        points = (np.sign(np.nan_to_num(scores, nan=-1)) + 1).sum(axis=2).T / 2
        wins, games = np.zeros((2, len(runs), len(runs)))
        wins[1:], games[1:] = points, _RATING_GAMES
        return tuple(map(Rating, known, elo(wins + (games - wins).T)[1:].tolist()))


def hall_generations(generation: int) -> range:
    """The generations whose champions are in the hall. They are evenly spread, and thin out as the run goes on."""
    stride = 1 << (generation // (MOST_IN_HALL + 1)).bit_length()
    return range(stride, generation + 1, stride)


def elo(wins: Array) -> Array:
    """The ratings that best explain how often each player beat each other, with the first at 0.

    This is Bradley and Terry's model, fitted by Zermelo's iteration. A tenth of a win each way keeps them finite.
    """
    wins, strengths = (wins + 0.1) * (1 - np.eye(len(wins))), np.ones(len(wins))
    for _ in range(2000):
        strengths = wins.sum(axis=1) / ((wins + wins.T) / (strengths + strengths[:, None])).sum(axis=1)
    return _ELO * np.log(strengths / strengths[0])
