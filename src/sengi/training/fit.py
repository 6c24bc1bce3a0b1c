"""`fit`: the one call that trains any network."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from sengi import checks
from sengi.errors import InputError
from sengi.kernels.team import Team
from sengi.model.losses import LossLike
from sengi.network.network import Network
from sengi.storage.atomic import PathLike
from sengi.training.callbacks import as_callbacks
from sengi.training.checkpoint import FitCheckpoint
from sengi.training.data.preparation import prepare
from sengi.training.history import Callback, FitResult
from sengi.training.plan import make_plan
from sengi.training.progress import progress_bar
from sengi.training.run import Run
from sengi.training.serial_blas import serial_blas
from sengi.training.trainers.first_order import Trainer
from sengi.training.trainers.schedules import Schedule


def fit(
    network: Network,
    X: Any,
    Y: Any,
    trainer: Trainer | str = "adam",
    *,
    epochs: int = 100,
    batch_size: int | None = 32,
    loss: LossLike | None = None,
    schedule: Schedule | str | None = None,
    free_run: bool | int = False,
    row_weights: Any = None,
    validation: Any = None,
    patience: int | None = 20,
    scale: bool | None = None,
    callbacks: Callback | Iterable[Callback] = (),
    checkpoint: PathLike | None = None,
    checkpoint_every: int | None = None,
    resume: bool = False,
    threads: int = 1,
    progress: bool = False,
    seed: int = 0,
) -> FitResult:
    """Train `network` in place on inputs `X`, (rows, inputs), and targets `Y`, (rows, outputs).

    Both may be lists of recordings. `Y` may be one column of class labels, and NaN targets are skipped.
    Bad input raises before the network is touched. Ctrl-C ends the run and returns its result.

    batch_size: samples for each update; None for all of them.
    loss: "mse", "mae", "huber", "cross_entropy" or "poisson". By default it is cross-entropy where a softmax
        or sigmoid output is taught classes, and otherwise "mse".
    schedule: "cosine", "one_cycle", "linear", "exponential", "step", or a function of the fraction done.
    free_run: for a recurrent network, fit its simulation and not its one-step predictions. True runs
        through whole recordings; a number starts afresh, with a warm-up, after so many steps.
    validation: a fraction of the rows, or (X, Y), or (X, Y, row_weights). The network ends with the weights
        that did best on it, and training stops after `patience` epochs without a gain.
    scale: whether to standardise the inputs, and the targets under a linear output. By default a random start
        is scaled. Weights that were trained or imported, or that already predict `Y`, never are.
    callbacks: functions called with each `Epoch`. One that returns True stops the run.
    checkpoint: a file that is kept up to date. With `resume`, the run goes on from it if it exists.
        Without, an existing file is refused.
    seed: fixes the shuffling, the noise and the validation rows, whatever the number of `threads`.

    >>> import numpy as np, sengi as sg
    >>> X = np.linspace(0, 10, 200)[:, None]
    >>> net = sg.MLP([1, 16, 1], ["tanh", "ident"], seed=0)
    >>> result = sg.fit(net, X, 50 + np.sin(X), sg.Adam(0.03), epochs=300, schedule="cosine")
    >>> result.reason, result.history[-1].loss < 0.01
    ('epochs', True)
    """
    if not isinstance(network, Network):
        raise InputError(
            f"fit takes a sengi network first, such as sg.MLP(...), but got {checks.brief(network)}."
        )
    plan = make_plan(network.topology, trainer, loss, epochs, batch_size, schedule, free_run, seed)
    patience = None if patience is None else checks.whole("patience", patience)
    threads, listeners = checks.whole("threads", threads, 1, 1024), as_callbacks(callbacks)
    progress, resume = checks.flag("progress", progress), checks.flag("resume", resume)
    scale = None if scale is None else checks.flag("scale", scale)
    if checkpoint is None and (resume or checkpoint_every is not None):
        raise InputError("resume and checkpoint_every need a file: pass checkpoint='run.sengi' too.")
    keeper = None if checkpoint is None else FitCheckpoint(checkpoint, checkpoint_every, resume=resume)

    with network.refitting(X, Y), ExitStack() as stack:
        draft = keeper.network_like(network) if keeper and keeper.resuming else network.of(network)
        loss = keeper.loss_for(plan) if keeper else plan.loss
        problem = prepare(
            draft,
            loss,
            X,
            Y,
            row_weights,
            validation,
            scale=scale,
            seed=plan.pace.seed,
            free_run=plan.free_run,
        )
        stored = keeper.begin(draft, problem, plan) if keeper else None
        team = stack.enter_context(Team(threads)) if threads > 1 else None
        if plan.trainer.second_order:
            stack.enter_context(serial_blas())
        run = Run(
            network, problem, plan, draft=draft, team=team, keep_state=keeper is not None, stored=stored
        )
        if progress:
            listeners.insert(0, stack.enter_context(progress_bar(plan.pace.epochs)))
        if keeper:
            listeners.insert(0, lambda _: keeper.write_if_due(run))
        try:
            reason = run.train(listeners, patience)
        except KeyboardInterrupt:
            reason = "interrupted"
        if keeper:
            keeper.write(run)
    best = run.milestone.best
    return FitResult(reason, run.history, best and best.epoch, run.optimiser.effective_parameters)
