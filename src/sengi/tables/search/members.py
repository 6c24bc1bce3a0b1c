"""Training many small networks on one packed copy of a table, side by side."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.team import usable
from sengi.model.activations import Activation, leaky_relu, silu
from sengi.model.topology import Topology
from sengi.network.builders import MLP
from sengi.tables.batch import Batch
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.goals import Goal
from sengi.tables.search.sparse_adam import SparseAdam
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
_BATCH_SIZES = 64, 512  # fewer rows waste the kernels, and more leave too few updates
_CURVE_POINTS = 30  # each costs a pass over the held-out rows


class SearchOptions(NamedTuple):
    """An estimator's options, once checked. None is for the search to choose."""

    effort: float
    hidden: tuple[int, ...] | None
    epochs: int | None
    trainer: Trainer | None
    activation: Activation | None
    threads: int
    goal: Goal


class Style(NamedTuple):
    """How a network is built and trained, unless the user says otherwise."""

    activation: Activation
    trainer: Adam  # at the usual width. A wider layer sums more steps, so it takes a lower rate.
    first_gain: float = 1.0  # on the first layer's weights as they are drawn


SPARSE = Style(leaky_relu, SparseAdam(0.01, beta2=0.99, weight_decay=0.02))  # for thresholds and noise
SHARP = Style(leaky_relu, Adam(0.012, beta2=BETA2, weight_decay=0.02), first_gain=2)  # for fine detail
SMOOTH = Style(silu, Adam(0.015, beta2=BETA2, weight_decay=0.05))


class Recipe(NamedTuple):
    """All that the search chooses about a network and its training."""

    hidden: tuple[int, ...]
    epochs: int
    fine: bool  # whether it reads the fine features
    style: Style = SMOOTH
    whitening: Whitening | None = None  # of the inputs


class Order(NamedTuple):
    """A network to train: on a fold, or with none on every training row."""

    recipe: Recipe
    seed: int
    fold: Fold | None = None
    wants_curve: bool = False


class Member(NamedTuple):
    """A trained network. If rows were held out from it, it has its outputs for them, and may have a curve."""

    network: MLP
    curve: list[Epoch]
    held_outputs: Array


class MemberTraining:
    """Trains networks on the first `rows` of `data`, whose `y` is in the networks' own units."""

    def __init__(
        self, encoding: Encoding, data: Batch, rows: int, options: SearchOptions, watcher: Watcher
    ) -> None:
        self._encoding, self._data, self._rows = encoding, data, rows
        self._options, self._watcher = options, watcher
        self.batch_size = int(np.clip(2 ** round(math.log2(rows**0.5)), *_BATCH_SIZES))
        self._packed: list[tuple[Recipe, Problem]] = []
        self._stop = threading.Event()
        self._spares: dict[tuple[int, Topology], MLP] = {}

    def train(self, orders: Sequence[Order], stage: str) -> list[Member]:
        """A member for each order. Each takes one thread, so the result does not depend on their number."""
        self._pack([order.recipe for order in orders])
        done, epochs = [0] * len(orders), [order.recipe.epochs for order in orders]

        def one(number: int) -> Member:
            def tell(epoch: int) -> None:
                done[number] = epoch
                self._watcher(stage, sum(done) / sum(epochs))

            return self._member(orders[number], tell)

        if (threads := usable(self._options.threads)) == 1:
            return list(map(one, range(len(orders))))
        with ThreadPoolExecutor(threads) as pool:
            try:
                longest_first = sorted(range(len(orders)), key=lambda number: -epochs[number])
                members = dict(zip(longest_first, pool.map(one, longest_first), strict=True))
                return [members[number] for number in range(len(orders))]
            except BaseException:
                self._stop.set()
                raise

    def outputs(self, network: MLP, inputs: Array) -> Array:
        """Those of `predict`. Planning that would take longer than running it, so one copy serves each shape."""
        if (key := (threading.get_ident(), network.topology)) not in self._spares:
            self._spares[key] = network.copy()
        self._spares[key].params[:] = network.params
        return self._spares[key].predict(inputs[:, : network.topology.inputs])

    def _pack(self, recipes: Sequence[Recipe]) -> None:
        """Pack the table as these recipes read it. No other copy is kept, as they are the largest things in memory."""
        self._packed = [
            pair for pair in self._packed if any(_read_alike(pair[0], other) for other in recipes)
        ]
        for recipe in recipes:
            if not any(_read_alike(recipe, other) for other, _ in self._packed):
                inputs, (_, y, weights, *_) = self._inputs(recipe), self._data
                stand_in = self._network(inputs.shape[1], Recipe((), 0, recipe.fine), 0)
                self._packed.append((recipe, prepare(stand_in, self._options.goal.loss, inputs, y, weights)))

    def _problem(self, recipe: Recipe) -> Problem:
        return next(problem for other, problem in self._packed if _read_alike(recipe, other))

    def _inputs(self, recipe: Recipe) -> Array:
        data, places = self._data, self._encoding.effect_inputs
        inputs = self._encoding.encode(data.table, len(data.y), fine=recipe.fine)
        if recipe.fine and data.effects is not None:
            own = inputs[:, places]  # zero for an identifier that is hidden
            inputs[:, places] = np.where((own == 0) | np.isnan(data.effects), own, data.effects)
        if recipe.whitening:
            inputs -= recipe.whitening.mean
            return inputs @ recipe.whitening.basis
        return inputs

    def _network(self, inputs: int, recipe: Recipe, seed: int) -> MLP:
        sizes = [inputs, *recipe.hidden, self._data.y.shape[1]]
        activation = self._options.activation or recipe.style.activation
        network = MLP(sizes, [activation] * len(recipe.hidden) + [self._options.goal.activation], seed=seed)
        network.weights[0] *= recipe.style.first_gain
        return network

    def _run(self, network: MLP, recipe: Recipe, seed: int, fold: Fold | None) -> Run:
        """The training of a network on a fold, or with none on every training row."""
        problem, usual = self._problem(recipe), recipe.style.trainer
        rate = usual.learning_rate * (USUAL_WIDTH / max(recipe.hidden, default=USUAL_WIDTH)) ** 0.5
        trainer = self._options.trainer or replace(usual, learning_rate=rate)
        pace = recipe.epochs, self.batch_size, None if trainer.full_batch else "one_cycle"
        plan = make_plan(network.topology, trainer, problem.objective.loss, *pace, free_run=False, seed=seed)
        if fold or self._rows < len(self._data.y):
            kept = fold.training if fold else np.arange(self._rows)
            problem = problem._replace(training=_subset(problem.training, kept))
        return Run(network, problem, plan)

    def _member(self, order: Order, tell: Callable[[int], None]) -> Member:
        recipe, seed, fold, wants_curve = order
        objective, samples, _ = self._problem(recipe)
        network = self._network(samples.inputs.shape[1], recipe, seed)
        run, validate = self._run(network, recipe, seed, fold), None
        if fold and wants_curve:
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
        outputs = self.outputs(network, samples.inputs[fold.held]) if fold else np.zeros(0)
        if recipe.whitening:
            recipe.whitening.fold_into(network)
        return Member(network, curve, outputs)


def _read_alike(a: Recipe, b: Recipe) -> bool:
    return a.fine == b.fine and a.whitening is b.whitening


def _subset(samples: Samples, rows: Array) -> Samples:
    weights = 1.0 if samples.weights is None else samples.weights[rows, 0]
    mass = np.sum(weights * np.isfinite(samples.targets[rows]).sum(axis=1), dtype=np.float64)
    return samples._replace(starts=rows.astype(np.int32), mass=float(mass))
