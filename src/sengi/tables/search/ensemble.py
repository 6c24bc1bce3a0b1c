"""Choosing a recipe on held-out rows, and training the ensemble that follows it.

Networks that are trained longer differ more from each other, and averaging removes those differences.
So a recipe is judged by a pair of networks, from which the error of the whole ensemble can be worked out.
"""

import math
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.members import MemberPlan, MemberTraining, Recipe, Trained
from sengi.tables.search.relevance import input_gains
from sengi.tables.search.splits import fold_of, search_folds
from sengi.training.history import Epoch

MOST_ERRORS = 2000  # kept for intervals
_STEP = 3  # between the lengths of training that are tried
_SETTLED = 100  # updates; before so many, a rise in the error is luck and not overfitting
_CLEARLY = 0.8  # of the best error; whitening also amplifies a glitch in one column, so it must pay well


class Ensemble(NamedTuple):
    """Networks whose outputs are averaged. Each reads as many of the encoded inputs as it has.

    Where an identifier is an input, a row with a new one goes to the `fallback`, which was fitted without them.
    """

    members: list[Network]
    errors: Array  # on held-out rows, as the ensemble is expected to make them: (rows, outputs)
    curve: list[Epoch]  # of one member that had rows held out
    fallback: "Ensemble | None" = None

    @property
    def inputs(self) -> int:
        own = max(member.topology.inputs for member in self.members)
        return max(own, self.fallback.inputs) if self.fallback else own

    def predict(self, inputs: Array) -> Array:
        outputs = (member.predict(inputs[:, : member.topology.inputs]) for member in self.members)
        return sum(outputs, np.zeros(1)) / len(self.members)


class Wishes(NamedTuple):
    """What the user's options leave to the search. None is for it to choose."""

    effort: float
    hidden: tuple[int, ...] | None
    epochs: int | None
    may_drop: bool  # units, as in dropout
    has_fine: bool  # features to try


class _Trial(NamedTuple):
    recipe: Recipe
    trained: list[Trained]
    error: float  # the mean square that the whole ensemble is expected to have
    errors: Array  # of the pair's mean, on each held-out row


class RecipeSearch:
    """After `run`, `whitening` is the one that the ensemble relies on, if any."""

    def __init__(self, training: MemberTraining, wishes: Wishes, seed: int) -> None:
        self._training, self._wishes, effort = training, wishes, wishes.effort
        self._random, rows = np.random.default_rng(seed), training.rows
        # The members that see every row. On few rows they are cheap, and differ more.
        self._size = max(1, round((8 if rows < 5000 else 4) * effort**0.5))
        data = training.data
        if rows < len(data.targets):
            self._folds = [fold_of(np.arange(len(data.targets)) >= rows)]
        else:
            self._folds = search_folds(data.groups, data.time, effort, self._random)
        self._held = np.concatenate([np.zeros(0, int), *(fold.held for fold in self._folds)])
        self._trials: list[_Trial] = []
        self.whitening: Whitening | None = None

    def glance(self) -> float | None:
        """The held-out mean squared error of one short trial. None if no rows can be held out."""
        if not self._folds:
            return None
        usual = self._usual()
        epochs = self._wishes.epochs or math.ceil(self._affordable_epochs(usual) / _STEP)
        return self._tried(usual._replace(epochs=epochs)).error

    def run(self) -> Ensemble:
        usual, rows, (_, hidden, epochs, *_) = self._usual(), self._training.rows, self._wishes
        if not self._folds:
            usual = usual._replace(epochs=epochs or self._affordable_epochs(usual))
            return Ensemble(
                [one.network for one in self._final(usual)],
                self._training.data.targets[:0].astype(float),
                [],
            )

        best = self._developed(usual, hidden, epochs)
        if whitening := Whitening.learn(self._training.data.encode(fine=False)[:rows]):
            whitened, earlier = usual._replace(fine=False, whitening=whitening), self._trials
            self._trials = []
            rival = self._developed(whitened, hidden, epochs)
            if rival.error < _CLEARLY * best.error:
                best, self.whitening = rival, whitening
                earlier += self._trials
            self._trials = earlier

        groups = [(best.recipe, self._final(best.recipe)), *((t.recipe, t.trained) for t in self._team(best))]
        members = [_on_plain_inputs(one.network, recipe) for recipe, trained in groups for one in trained]
        errors = best.errors * math.sqrt(best.error / (self._mean(best.errors**2) + 1e-300))
        return Ensemble(members, self._random.permutation(errors)[:MOST_ERRORS], best.trained[0].curve)

    def _usual(self) -> Recipe:
        rows, wishes = self._training.rows, self._wishes
        width = 64 if rows < 12_000 else 128 if rows < 40_000 else 256
        hidden = (width, width) if wishes.hidden is None else wishes.hidden
        return Recipe(hidden, 0, wishes.has_fine and bool(self._folds), 0.0)

    def _developed(self, usual: Recipe, hidden: tuple[int, ...] | None, epochs: int | None) -> _Trial:
        """The best of the variations on a recipe, which are tried one after another."""
        usual = usual._replace(epochs=epochs or self._affordable_epochs(usual))
        best = self._tried(usual) if epochs else self._best_length(usual)
        if usual.fine:
            best = min(best, self._tried(best.recipe._replace(fine=False)), key=_error)
        best = self._focused(best)
        if best.recipe.epochs >= usual.epochs:
            return best if epochs else self._longer(best)
        if not (self._wishes.may_drop and usual.hidden):
            return best
        sturdy = best.recipe._replace(  # it overfits early
            hidden=hidden or (4 * usual.hidden[0],), dropout=0.3, epochs=best.recipe.epochs * _STEP
        )
        return min(best, self._tried(sturdy), key=_error)

    def _focused(self, best: _Trial) -> _Trial:
        """Train again with the inputs that matter made louder, and once more if that pays well."""
        for _ in range(2):
            before, rival = best, self._tried(best.recipe._replace(gains=self._gains(best)))
            best = min(best, rival, key=_error)
            if best.error >= 0.9 * before.error:
                break
        return best

    def _gains(self, trial: _Trial) -> Array:
        inputs = self._training.inputs(trial.recipe)
        some = inputs[:: 1 + len(inputs) // 1000] / (1 if trial.recipe.gains is None else trial.recipe.gains)
        pair = [trained.network for trained in trial.trained[:2]]
        columns = np.arange(some.shape[1]) if trial.recipe.whitening else self._training.data.columns
        return input_gains(pair, some, columns[: some.shape[1]], self._random)

    def _affordable_epochs(self, recipe: Recipe) -> int:
        """The usual length of training: work that grows a little slower than the rows, and some epochs at least."""
        training = self._training
        sizes = [training.inputs(recipe).shape[1], *recipe.hidden, training.data.targets.shape[1]]
        cycles_per_epoch = training.rows * (np.dot(sizes[:-1], sizes[1:]) / 8 + 100) + 1e5
        budget = 1.6e8 * (max(training.rows, 200) / 1000) ** 0.9
        return math.ceil(max(budget / cycles_per_epoch, 12) * self._wishes.effort**0.5)

    def _best_length(self, usual: Recipe) -> _Trial:
        """From a 27th of the usual length up to it. Once it is clearly past its best, there is no need to go on."""
        trials: list[_Trial] = []
        for epochs in sorted({math.ceil(usual.epochs / _STEP**power) for power in range(4)}):
            trials.append(self._tried(usual._replace(epochs=epochs)))
            updates = epochs * self._training.rows / self._training.batch
            if updates >= _SETTLED and trials[-1].error > 1.15 * min(map(_error, trials)):
                break
        return min(trials, key=_error)

    def _longer(self, best: _Trial) -> _Trial:
        """Go on past the usual length, twice at most, while the last step paid well."""
        shorter = min(
            (t.error for t in self._trials if t.recipe.epochs < best.recipe.epochs), default=math.inf
        )
        for must_reach in (0.8, 0.7):
            if best.error >= must_reach * shorter:
                break
            longer = self._tried(best.recipe._replace(epochs=best.recipe.epochs * _STEP))
            shorter, best = best.error, min(best, longer, key=_error)
        return best

    def _tried(self, recipe: Recipe) -> _Trial:
        """For errors a and b of a pair, mean(a·b) is that of an endless ensemble, and mean((a − b)²)/2 the
        variance that one member adds."""
        data, held = self._training.data, self._held
        orders = [MemberPlan(recipe, self._seed(), fold) for fold in self._folds for _ in range(2)]
        trained = self._training.train(orders, f"Trying {recipe.epochs:,} epochs")
        a, b = (
            np.concatenate([t.held_outputs for t in trained[half::2]]) - data.targets[held]
            for half in range(2)
        )
        error = max(self._mean(a * b), 0) + self._mean((a - b) ** 2 / 2) / (self._size + len(trained))
        self._trials.append(_Trial(recipe, trained, error, (a + b) / 2))
        return self._trials[-1]

    def _team(self, best: _Trial) -> list[_Trial]:
        """The best trial, and each other one whose networks, already paid for, improve the mix."""
        team: list[_Trial] = []
        total, members = best.errors * self._size, self._size
        for trial in sorted(self._trials, key=lambda trial: (trial is not best, trial.error)):
            joined, more = total + trial.errors * len(trial.trained), members + len(trial.trained)
            if trial is best or self._mean((joined / more) ** 2) < 0.995 * self._mean((total / members) ** 2):
                team, total, members = [*team, trial], joined, more
        return team

    def _final(self, recipe: Recipe) -> list[Trained]:
        orders = [MemberPlan(recipe, self._seed()) for _ in range(self._size)]
        return self._training.train(orders, "Fitting every row")

    def _mean(self, squares: Array) -> float:
        """The weighted mean over the held-out rows, of the sum over the outputs."""
        weights = self._training.data.weights[self._held]
        return float(np.average(np.nansum(squares, axis=1), weights=weights))

    def _seed(self) -> int:
        return int(self._random.integers(2**31))


def _error(trial: _Trial) -> float:
    return trial.error


def _on_plain_inputs(network: Network, recipe: Recipe) -> Network:
    if recipe.whitening:
        network.weights[0] = recipe.whitening.basis @ network.weights[0]
        network.biases[0] -= recipe.whitening.mean @ network.weights[0].astype(np.float64)
    return network
