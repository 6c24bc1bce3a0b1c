"""`prop`, `gdmtrain` and `rmsproptrain`, the interface of NeuralNets.jl. Here columns are samples."""

from typing import Any, TypeVar

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.classic.updates import ByUpdates
from sengi.errors import InputError
from sengi.model.losses import SQUARED
from sengi.network.arrays import as_numbers
from sengi.network.network import Network
from sengi.training.data.job import Job
from sengi.training.data.preparation import Problem, prepare
from sengi.training.evaluation import Evaluation
from sengi.training.history import Epoch
from sengi.training.plan import FitPlan
from sengi.training.run import Run
from sengi.training.trainers.first_order import Nesterov, RMSProp
from sengi.training.trainers.optimiser import Pace

N = TypeVar("N", bound=Network)


def prop(net: Network, x: Any) -> Array:
    """The outputs for a vector of inputs, or (outputs, samples) for a matrix (inputs, samples).

    >>> import sengi as sg
    >>> prop(sg.MLP([3, 5, 2], [sg.relu, sg.ident]), np.ones((3, 10))).shape
    (2, 10)
    """
    net, array = _checked(net), as_numbers("x", x)
    outputs, _ = net.run(_as_rows("x", array, net.topology.inputs, "input"), [], "x")
    return outputs.T if array.ndim == 2 else outputs[0]


def gdmtrain(
    net: N,
    x: Any,
    t: Any,
    *,
    batch_size: int | None = None,
    maxiter: int = 1000,
    tol: float = 1e-5,
    learning_rate: float = 0.3,
    momentum_rate: float = 0.6,
    eval: int = 10,
    verbose: bool = True,
    seed: int = 0,
) -> N:
    """Train in place by gradient descent with Nesterov's momentum, and return the network.

    `x` is (inputs, samples) and `t` is (outputs, samples), with NaN for a target to skip. Each of up to
    `maxiter` updates takes `batch_size` samples at random, or all. The loss, half the squared error of a
    sample on average, is evaluated every `eval` updates and after the last. Training stops when it changes
    by less than `tol`, and the network keeps the best weights that were evaluated.
    """
    trainer = Nesterov(learning_rate, checks.real("momentum_rate", momentum_rate, below=1))
    return _train(net, x, t, trainer, batch_size, maxiter, tol, eval, verbose, seed)


def rmsproptrain(
    net: N,
    x: Any,
    t: Any,
    *,
    batch_size: int | None = None,
    maxiter: int = 1000,
    tol: float = 1e-5,
    learning_rate: float = 0.3,
    momentum_rate: float = 0.6,
    eval: int = 10,
    verbose: bool = True,
    seed: int = 0,
) -> N:
    """As `gdmtrain`, with the steps of `RMSProp`, whose mean square starts at 1."""
    trainer = RMSProp(learning_rate, checks.real("momentum_rate", momentum_rate, below=1), initial_square=1)
    return _train(net, x, t, trainer, batch_size, maxiter, tol, eval, verbose, seed)


def _checked(net: N) -> N:
    if not isinstance(net, Network):
        raise InputError(f"Expected a sengi network first, such as sg.MLP(...), but got {checks.brief(net)}.")
    return net


def _as_rows(name: str, array: Array, size: int, noun: str) -> Array:
    if array.ndim not in (1, 2) or len(array) != size:
        hint = (
            f"try {name}.T" if array.ndim == 2 and array.shape[1] == size else f"it must be ({size}, samples)"
        )
        raise InputError(
            f"{name} has shape {array.shape}, but this network has {count(size, noun)}. "
            f"Here columns are samples; {hint}."
        )
    return array.T if array.ndim == 2 else array[None]


def _examples(net: Network, x: Any, t: Any) -> tuple[Array, Array]:
    inputs, targets = _as_rows("x", as_numbers("x", x), net.topology.inputs, "input"), as_numbers("t", t)
    one_output = targets.ndim == 1 and net.topology.outputs == 1
    targets = _as_rows("t", targets[None] if one_output else targets, net.topology.outputs, "output")
    if len(inputs) != len(targets):
        raise InputError(
            f"x has {count(len(inputs), 'column')}, but t has {len(targets):,}. Each sample needs both."
        )
    return inputs, targets.astype(np.int8) if targets.dtype == bool else targets


def _train(
    net: N,
    x: Any,
    t: Any,
    rule: Nesterov,
    batch_size: Any,
    maxiter: Any,
    tol: Any,
    every: Any,
    verbose: Any,
    seed: Any,
) -> N:
    maxiter, every = checks.whole("maxiter", maxiter, 0), checks.whole("eval", every)
    tol, seed = checks.real("tol", tol), checks.whole("seed", seed, 0)
    say = print if checks.flag("verbose", verbose) else lambda text: None
    draft = _checked(net).copy()
    objective, samples, _ = prepare(draft, SQUARED, *_examples(net, x, t))
    total = len(samples.starts)
    batch = total if batch_size is None else min(checks.whole("batch_size", batch_size), total)
    problem = Problem(objective, samples._replace(mass=2 * total), None)
    plan = FitPlan(
        ByUpdates(rule.learning_rate, rule=rule, updates=maxiter, every=every),
        SQUARED,
        None,
        Pace(-(-maxiter // every), batch, None, seed),
    )
    run, losses = Run(net, problem, plan), [Evaluation(Job(net.topology, net.params, *problem[:2]))().scaled]
    best = net.params.copy()

    def has_settled(epoch: Epoch) -> bool:
        say(f"update {min(epoch.epoch * every, maxiter)}: loss {epoch.loss:.6g}")
        if epoch.loss < min(losses):
            best[:] = net.params
        losses.append(epoch.loss)
        return abs(losses[-1] - losses[-2]) < tol

    say(f"update 0: loss {losses[0]:.6g}")
    try:
        is_converged = run.train([has_settled]) == "callback"
    finally:
        net.params[:] = best
        if draft.multi_label:
            net.multi_label, net.classes = True, None
    done = count(min(len(run.history) * every, maxiter), "update")
    ending = f"Converged after {done}" if is_converged else f"Stopped at maxiter={maxiter}"
    say(f"{ending}; kept the weights with loss {min(losses):.6g}.")
    return net
