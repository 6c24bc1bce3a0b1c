"""Training many small networks on one packed copy of a table, side by side."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.team import usable
from sengi.model.activations import Activation, ident, softmax
from sengi.model.losses import CATEGORICAL, SQUARED
from sengi.network.builders import MLP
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

_CURVE_POINTS = 30


class Recipe(NamedTuple):
    hidden: tuple[int, ...]
    epochs: int
    fine: bool  # whether it reads the fine features
    dropout: float
    gains: Array | None = None  # on the inputs while training, to steer it towards those that matter
    whitening: Whitening | None = None  # of the inputs, before the gains


class MemberPlan(NamedTuple):
    """One network to train. On a `fold` it keeps a learning curve; with none it sees every training row."""

    recipe: Recipe
    seed: int
    fold: Fold | None = None


class Trained(NamedTuple):
    network: MLP
    curve: list[Epoch]
    held_outputs: Array | None


class TrainingSet(NamedTuple):
    """What the networks are to learn: standardised targets, or a column of ones for each class."""

    encode: Callable[..., Array]  # the inputs, with or without the `fine` features
    targets: Array
    weights: Array
    classifying: bool
    columns: Array  # for each input, the number of the column that it comes from
    groups: Array  # for each training row; the rows after those are for validation alone
    time: Array | None


class MemberTraining:
    def __init__(
        self,
        data: TrainingSet,
        activation: Activation,
        trainer: Trainer | None,
        threads: int,
        watcher: Watcher,
    ) -> None:
        self.data, self.rows = data, len(data.groups)
        self.batch = int(np.clip(2 ** round(math.log2(self.rows**0.5)), 64, 512))
        self._activation, self._trainer, self._watcher = activation, trainer, watcher
        self._threads = usable(threads)
        self._packed: tuple[Recipe, Problem] | None = None
        self._stop = threading.Event()

    def inputs(self, recipe: Recipe) -> Array:
        """The inputs as networks of this recipe see them in training."""
        return self._problem(recipe).training.inputs[: self.rows]

    def train(self, orders: Sequence[MemberPlan], stage: str) -> list[Trained]:
        """Each network takes one thread, so the result does not depend on their number."""
        for order in orders:
            self._problem(order.recipe)
        done, total = [0] * len(orders), sum(order.recipe.epochs for order in orders)

        def one(number: int) -> Trained:
            def tell(epoch: int) -> None:
                done[number] = epoch
                self._watcher(stage, sum(done) / total)

            return self._train(orders[number], tell)

        if self._threads == 1:
            return list(map(one, range(len(orders))))
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                return list(pool.map(one, range(len(orders))))
            except BaseException:
                self._stop.set()
                raise

    def _problem(self, recipe: Recipe) -> Problem:
        """The packed table. Only the latest is kept, since it is by far the largest thing in memory."""
        if self._packed and _have_the_same_inputs(self._packed[0], recipe):
            return self._packed[1]
        self._packed, data = None, self.data
        inputs = data.encode(fine=recipe.fine)
        if recipe.whitening:
            inputs -= recipe.whitening.mean
            inputs = inputs @ recipe.whitening.basis
        inputs *= 1 if recipe.gains is None else recipe.gains
        stand_in = self._network(inputs.shape[1], Recipe((), 0, recipe.fine, 0), 0)
        loss = CATEGORICAL if data.classifying else SQUARED
        self._packed = recipe, prepare(stand_in, loss, inputs, data.targets, data.weights)
        return self._packed[1]

    def _network(self, inputs: int, recipe: Recipe, seed: int) -> MLP:
        sizes = [inputs, *recipe.hidden, self.data.targets.shape[1]]
        last = softmax if self.data.classifying else ident
        return MLP(sizes, [self._activation] * len(recipe.hidden) + [last], dropout=recipe.dropout, seed=seed)

    def _run(self, network: MLP, order: MemberPlan, problem: Problem) -> Run:
        """Wider layers take a lower learning rate."""
        recipe, (objective, samples, _) = order.recipe, problem
        rate = 0.015 * (64 / max(recipe.hidden, default=64)) ** 0.5
        trainer = self._trainer or Adam(rate, beta2=0.95, weight_decay=0.05)
        schedule = None if trainer.full_batch else "one_cycle"
        options = recipe.epochs, self.batch, schedule, False, order.seed
        plan = make_plan(network.topology, trainer, objective.loss, *options)
        if order.fold or self.rows < len(self.data.targets):
            kept = order.fold.training if order.fold else np.arange(self.rows)
            problem = problem._replace(training=_subset(samples, kept))
        return Run(network, problem, plan)

    def _train(self, order: MemberPlan, tell: Callable[[int], None]) -> Trained:
        recipe, seed, held = order.recipe, order.seed, order.fold.held if order.fold else None
        objective, samples, _ = problem = self._problem(recipe)
        network = self._network(samples.inputs.shape[1], recipe, seed)
        run, validate = self._run(network, order, problem), None
        if held is not None:
            validate = Evaluation(Job(network.topology, network.params, objective, _subset(samples, held)))

        curve: list[Epoch] = []
        between = math.ceil(recipe.epochs / _CURVE_POINTS)

        def is_stopped(epoch: Epoch) -> bool:
            if epoch.epoch % between == 0 or epoch.epoch == recipe.epochs:
                tell(epoch.epoch)
                curve.extend([epoch._replace(validation_loss=validate().scaled)] if validate else [])
            return self._stop.is_set()

        run.train([is_stopped])
        outputs = None if held is None else network.predict(samples.inputs[held])
        if recipe.gains is not None:  # from here on it takes the inputs as they are
            network.weights[0] *= recipe.gains[:, None]
        return Trained(network, curve, outputs)


def _have_the_same_inputs(a: Recipe, b: Recipe) -> bool:
    return a.fine == b.fine and a.gains is b.gains and a.whitening is b.whitening


def _subset(samples: Samples, rows: Array) -> Samples:
    weights = 1.0 if samples.weights is None else samples.weights[rows, 0]
    mass = np.sum(weights * np.isfinite(samples.targets[rows]).sum(axis=1), dtype=np.float64)
    return samples._replace(starts=rows.astype(np.int32), mass=float(mass))
