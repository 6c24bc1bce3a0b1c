"""Judging recipes on held-out rows.

Networks that are trained longer differ more from each other, and averaging removes those differences.
So a recipe is judged by a pair of networks, from which the error of the whole ensemble can be worked out.
"""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.batch import Batch
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.search.members import Member, MemberTraining, Recipe, SearchOptions
from sengi.tables.search.splits import fold_of, search_folds
from sengi.training.progress import Watcher

_FEW_ROWS = 5000  # on which members are cheap, and differ more
_MEMBERS_ON_FEW, _MEMBERS_ON_MANY = 8, 4  # that see every row, at an effort of 1


class RecipeTrial(NamedTuple):
    recipe: Recipe
    members: list[Member]  # a pair for each fold
    error: float  # the mean square that the whole ensemble is expected to have
    errors: Array  # of the pair's mean, on each held-out row


class RecipeTrials:
    """The folds of a search, and the trials `done` on them. Rows past the last of `data.groups` are the only fold."""

    def __init__(
        self, encoding: Encoding, data: Batch, options: SearchOptions, seed: int, watcher: Watcher
    ) -> None:
        assert data.groups is not None
        groups, time = data.groups, data.time
        if not (kept := data.weights > 0).all():
            data, kept = Batch(data.table, data.y, data.weights).take(kept), kept[: len(groups)]
            groups, time = group_numbers(groups[kept]), None if time is None else time[kept]
        self.encoding, self.data, self.options = encoding._replace(relations=None), data, options
        self.rows, self.random = len(groups), np.random.default_rng(seed)
        self.training = MemberTraining(self.encoding, data, self.rows, options, watcher)
        usual_size = _MEMBERS_ON_FEW if self.rows < _FEW_ROWS else _MEMBERS_ON_MANY
        self.size = max(1, round(usual_size * options.effort**0.5))
        if self.rows < len(data.y):
            self.folds = [fold_of(np.arange(len(data.y)) >= self.rows)]
        else:
            self.folds = search_folds(groups, time, options.effort, self.random)
        self._held = np.concatenate([np.zeros(0, int), *(fold.held for fold in self.folds)])
        self.done: list[RecipeTrial] = []

    def tried(self, recipe: Recipe) -> RecipeTrial:
        """Train a pair on each fold, and work out the ensemble's error.

        For their errors a and b, mean(a·b) is an endless ensemble's, and mean((a − b)²)/2 one member's variance.
        """
        runs = [(self._seed(), fold) for fold in self.folds for _ in range(2)]
        members = self.training.train(recipe, runs, f"Trying {recipe.epochs:,} epochs")
        outputs = [member.held_outputs for member in members]
        a, b = (np.concatenate(outputs[half::2]) - self.data.y[self._held] for half in range(2))
        error = max(self.mean(a * b), 0) + self.mean((a - b) ** 2 / 2) / (self.size + len(members))
        self.done.append(RecipeTrial(recipe, members, error, (a + b) / 2))
        return self.done[-1]

    def on_every_row(self, recipe: Recipe) -> list[Member]:
        runs = [(self._seed(), None) for _ in range(self.size)]
        return self.training.train(recipe, runs, "Fitting every row")

    def mean(self, squares: Array) -> float:
        """The weighted mean over the held-out rows, of the sum over the outputs."""
        return float(np.average(np.nansum(squares, axis=1), weights=self.data.weights[self._held]))

    def _seed(self) -> int:
        return int(self.random.integers(2**31))
