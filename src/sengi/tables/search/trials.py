"""Judging recipes on held-out rows."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.tables.batch import Batch
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.search.members import Member, MemberTraining, Order, Recipe, SearchOptions
from sengi.tables.search.splits import fold_of, search_folds
from sengi.training.progress import Watcher


class RecipeTrial(NamedTuple):
    recipe: Recipe
    members: list[Member]  # one for each fold
    outputs: Array  # on each held-out row, of the member that never saw it
    error: float


class RecipeTrials:
    """The folds of a search, and the rows `held` out in them. Rows past the last of `data.groups` are the only fold."""

    def __init__(
        self, encoding: Encoding, data: Batch, options: SearchOptions, seed: int, watcher: Watcher
    ) -> None:
        assert data.groups is not None
        groups, time = data.groups, data.time
        if not (kept := data.weights > 0).all():
            data, kept = data._replace(groups=None, time=None).take(kept), kept[: len(groups)]
            groups, time = group_numbers(groups[kept]), None if time is None else time[kept]
        self.encoding, self.data, self.options = encoding._replace(relations=None), data, options
        self.groups, self.rows, self.watcher = groups, len(groups), watcher
        self.is_in_time = time is not None  # so that later folds train on ever older rows
        self.random = np.random.default_rng(seed)
        self.training = MemberTraining(self.encoding, data, self.rows, options, watcher)
        if self.rows < len(data.y):
            self.folds = [fold_of(np.arange(len(data.y)) >= self.rows)]
        else:
            self.folds = search_folds(groups, time, options.effort, self.random)

    @property
    def held(self) -> Array:
        return np.concatenate([np.zeros(0, int), *(fold.held for fold in self.folds)])

    def on_folds(self, most: int) -> "RecipeTrials":
        fewer = copy(self)
        fewer.folds = self.folds[:most]
        return fewer

    def tried(self, *recipes: Recipe) -> list[RecipeTrial]:
        orders = [Order(r, self.seed(), fold, fold is self.folds[0]) for r in recipes for fold in self.folds]
        members, done = self.training.train(orders, f"Trying {count(len(recipes), 'recipe')}"), []
        for start in range(0, len(orders), len(self.folds)):
            own = members[start : start + len(self.folds)]
            outputs = np.concatenate([member.held_outputs for member in own])
            done.append(RecipeTrial(orders[start].recipe, own, outputs, self.error(outputs)))
        return done

    def on_every_row(self, recipes: Sequence[Recipe]) -> list[Member]:
        return self.training.train([Order(recipe, self.seed()) for recipe in recipes], "Fitting every row")

    def error(self, outputs: Array) -> float:
        """That of outputs for the held-out rows."""
        held = self.held
        return self.options.goal.error(outputs, self.data.y[held], self.data.weights[held])

    def seed(self) -> int:
        return int(self.random.integers(2**31))
