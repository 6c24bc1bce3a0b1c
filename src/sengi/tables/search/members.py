"""Training many small networks on one packed copy of a table, side by side."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.team import usable
from sengi.model.activations import ActivationLike, as_activation, ident, softmax
from sengi.model.losses import CATEGORICAL, SQUARED
from sengi.network.builders import MLP
from sengi.tables.batch import Batch
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.splits import Fold
from sengi.training.data.job import Job
from sengi.training.data.preparation import Problem, prepare
from sengi.training.data.samples import Samples
from sengi.training.evaluation import Evaluation
from sengi.training.history import Epoch
from sengi.training.plan import make_plan
from sengi.training.progress import Watcher
from sengi.training.run import Run
from sengi.training.trainers.first_order import Adam, Trainer

USUAL_WIDTH = 64  # units in a hidden layer
BETA2 = 0.95  # Adam's memory of the gradient's size, which is short because the runs are
_RATE = 0.015  # at the usual width. A wider layer sums more steps, so it takes less.
_WEIGHT_DECAY = 0.05  # lets weights that the data do not hold up fade
_BATCH_SIZES = 64, 512  # fewer rows waste the kernels, and more leave too few updates
_CURVE_POINTS = 30  # each costs a pass over the held-out rows


class SearchOptions(NamedTuple):
    """An estimator's options, once checked. None is for the search to choose."""

    effort: float
    hidden: tuple[int, ...] | None
    epochs: int | None
    trainer: Trainer | None
    activation: ActivationLike
    threads: int
    classifying: bool


class Recipe(NamedTuple):
    """All that the search chooses about a network and its training."""

    hidden: tuple[int, ...]
    epochs: int
    fine: bool  # whether it reads the fine features
    dropout: float = 0.0
    gains: Array | None = None  # on the inputs while training, to steer it towards those that matter
    whitening: Whitening | None = None  # of the inputs, before the gains


class Member(NamedTuple):
    """A trained network. If rows were held out from it, it has a learning curve and its outputs for them."""

    network: MLP
    curve: list[Epoch]
    held_outputs: Array


class MemberTraining:
    """Trains networks on the first `rows` of `data`, whose `y` is standardised or has a column for each class."""

    def __init__(
        self, encoding: Encoding, data: Batch, rows: int, options: SearchOptions, watcher: Watcher
    ) -> None:
        self._encoding, self._data, self._rows = encoding, data, rows
        self._options, self._activation, self._watcher = options, as_activation(options.activation), watcher
        self.batch_size = int(np.clip(2 ** round(math.log2(rows**0.5)), *_BATCH_SIZES))
        self._packed: tuple[Recipe, Problem] | None = None
        self._stop = threading.Event()

    def inputs(self, recipe: Recipe) -> Array:
        """The inputs as networks of this recipe see them in training."""
        return self._problem(recipe).training.inputs[: self._rows]

    def train(self, recipe: Recipe, runs: Sequence[tuple[int, Fold | None]], stage: str) -> list[Member]:
        """A member for each seed and fold. Each takes one thread, so the result does not depend on their number."""
        self._problem(recipe)  # packed once, before the threads share it
        done = [0] * len(runs)

        def one(number: int) -> Member:
            def tell(epoch: int) -> None:
                done[number] = epoch
                self._watcher(stage, sum(done) / (len(runs) * recipe.epochs))

            return self._member(recipe, *runs[number], tell)

        if (threads := usable(self._options.threads)) == 1:
            return list(map(one, range(len(runs))))
        with ThreadPoolExecutor(threads) as pool:
            try:
                return list(pool.map(one, range(len(runs))))
            except BaseException:
                self._stop.set()
                raise

    def _problem(self, recipe: Recipe) -> Problem:
        """The packed table. Only the latest is kept, since it is by far the largest thing in memory."""
        if self._packed and _have_the_same_inputs(self._packed[0], recipe):
            return self._packed[1]
        self._packed, data = None, self._data
        inputs = self._encoding.encode(data.table, len(data.y), fine=recipe.fine)
        if recipe.whitening:
            inputs -= recipe.whitening.mean
            inputs = inputs @ recipe.whitening.basis
        inputs *= 1 if recipe.gains is None else recipe.gains
        stand_in = self._network(inputs.shape[1], Recipe((), 0, recipe.fine), 0)
        loss = CATEGORICAL if self._options.classifying else SQUARED
        self._packed = recipe, prepare(stand_in, loss, inputs, data.y, data.weights)
        return self._packed[1]

    def _network(self, inputs: int, recipe: Recipe, seed: int) -> MLP:
        sizes = [inputs, *recipe.hidden, self._data.y.shape[1]]
        last = softmax if self._options.classifying else ident
        return MLP(sizes, [self._activation] * len(recipe.hidden) + [last], dropout=recipe.dropout, seed=seed)

    def _run(self, network: MLP, recipe: Recipe, seed: int, fold: Fold | None) -> Run:
        """The training of a network on a fold, or with none on every training row."""
        problem = self._problem(recipe)
        rate = _RATE * (USUAL_WIDTH / max(recipe.hidden, default=USUAL_WIDTH)) ** 0.5
        trainer = self._options.trainer or Adam(rate, beta2=BETA2, weight_decay=_WEIGHT_DECAY)
        pace = recipe.epochs, self.batch_size, None if trainer.full_batch else "one_cycle"
        plan = make_plan(network.topology, trainer, problem.objective.loss, *pace, free_run=False, seed=seed)
        if fold or self._rows < len(self._data.y):
            kept = fold.training if fold else np.arange(self._rows)
            problem = problem._replace(training=_subset(problem.training, kept))
        return Run(network, problem, plan)

    def _member(self, recipe: Recipe, seed: int, fold: Fold | None, tell: Callable[[int], None]) -> Member:
        objective, samples, _ = self._problem(recipe)
        network = self._network(samples.inputs.shape[1], recipe, seed)
        run, validate = self._run(network, recipe, seed, fold), None
        if fold:
            held = _subset(samples, fold.held)
            validate = Evaluation(Job(network.topology, network.params, objective, held))

        curve: list[Epoch] = []
        between = math.ceil(recipe.epochs / _CURVE_POINTS)

        def is_stopped(epoch: Epoch) -> bool:
            if epoch.epoch % between == 0 or epoch.epoch == recipe.epochs:
                tell(epoch.epoch)
                curve.extend([epoch._replace(validation_loss=validate().scaled)] if validate else [])
            return self._stop.is_set()

        run.train([is_stopped])
        outputs = network.predict(samples.inputs[fold.held]) if fold else np.zeros(0)
        if recipe.gains is not None:  # from here on it takes the inputs as they are
            network.weights[0] *= recipe.gains[:, None]
        return Member(network, curve, outputs)


def _have_the_same_inputs(a: Recipe, b: Recipe) -> bool:
    return a.fine == b.fine and a.gains is b.gains and a.whitening is b.whitening


def _subset(samples: Samples, rows: Array) -> Samples:
    weights = 1.0 if samples.weights is None else samples.weights[rows, 0]
    mass = np.sum(weights * np.isfinite(samples.targets[rows]).sum(axis=1), dtype=np.float64)
    return samples._replace(starts=rows.astype(np.int32), mass=float(mass))
