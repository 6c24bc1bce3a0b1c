"""`evolve`: the one call that evolves any network for any task."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.evolution.checkpoint import EvolutionCheckpoint
from sengi.evolution.history import EvolveResult, Generation, Reason
from sengi.evolution.run import Evolution, EvolutionPlan, Progress
from sengi.evolution.strategies import Strategy, as_strategy
from sengi.evolution.tasks import Task, as_task
from sengi.evolution.tasks.base import Workload
from sengi.evolution.units import fit_to_task
from sengi.evolution.workers import workers_for
from sengi.network.network import Network
from sengi.network.population import check_size
from sengi.storage.atomic import PathLike
from sengi.training.callbacks import as_callbacks, asked_to_stop
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas


def evolve(
    network: Network,
    task: Any,
    strategy: Strategy | str | None = None,
    *,
    generations: int = 100,
    target: float | None = None,
    population: int | None = None,
    episodes: int | None = None,
    scale: bool = True,
    callbacks: Callable[[Generation], object] | Iterable[Callable[[Generation], object]] = (),
    checkpoint: PathLike | None = None,
    resume: bool = False,
    workers: int = 1,
    executor: Any = None,
    progress: bool = False,
    seed: int = 0,
) -> EvolveResult:
    """Search for the parameters with the highest fitness, starting from those of `network`, which is left as it is.

    task: one of `sg.tasks`, a Gymnasium id or factory, or a function from a network to a number.
    strategy: by default `Genetic` for compiled tasks, "mixed" for Gymnasium's, and `CMAES` for a function.
    target: stop once new episodes show, beyond luck, that the champion's mean fitness reaches this.
    population, episodes: members in a generation, and the episodes that each plays. The task has defaults.
    scale: whether an untrained network learns to standardise the task's observations. The champion keeps that.
    callbacks: functions called with each `Generation`. One that returns True stops the run, as Ctrl-C does.
    checkpoint: a file that is kept up to date. With `resume`, the run goes on from it. Without, it must be new.
    workers, executor: local cores; or a Dask client or any `concurrent.futures` executor.
    seed: fixes the result, with any number of workers.

    >>> import sengi as sg
    >>> result = evolve(sg.MLP([4, 8, 2], ["tanh", "ident"], seed=0), sg.tasks.CartPole(), target=500)
    >>> result.reason, result.fitness
    ('target', 500.0)
    """
    if not isinstance(network, Network):
        raise InputError(
            f"evolve takes a sengi network first, such as sg.MLP(...), but got {checks.brief(network)}."
        )
    task, listeners = as_task(task), as_callbacks(callbacks)
    generations = checks.whole("generations", generations)
    scale, progress, resume = map(checks.flag, ("scale", "progress", "resume"), (scale, progress, resume))
    if resume and checkpoint is None:
        raise InputError("resume needs a file: pass checkpoint='run.sengi' too.")
    keeper = None if checkpoint is None else EvolutionCheckpoint(checkpoint, resume=resume)
    defaults = keeper.defaults(network, task) if keeper else (task.strategy, task.workload)
    plan = _plan(network, task, defaults, strategy, population, episodes, target, seed)

    template = network.like(network.params)
    history: list[Generation] = []
    with ExitStack() as stack:
        run = Evolution(template, stack.enter_context(workers_for(task, workers, executor)), plan)
        watcher = stack.enter_context(stage_bar(shown=progress, transient=False))
        stack.enter_context(serial_blas())
        reached, history = _begin(run, keeper, scale=scale)
        try:
            reached = run.resumed(reached)
            while not (reason := _reason_to_stop(reached, plan, generations)):
                later, record = run.next_generation(reached)
                history.append(record)
                reached = later
                watcher(
                    f"generation {record.generation}/{generations}, champion {record.champion:.5g}",
                    record.generation / generations,
                )
                if keeper:
                    keeper.write(template, reached, history, if_due=True)
                if asked_to_stop(listeners, record):
                    reason = "callback"
                    break
            reached = run.concluded(reached)
        except KeyboardInterrupt:
            if not reached.generation:
                raise
            reason = "interrupted"
        finally:
            if keeper:
                keeper.write(template, reached, history)
    best, first = (template.like(params, plan.seed) for params in (reached.verdict.params, reached.first))
    return EvolveResult(best, first, reason, history[: reached.generation], *reached.verdict.grade, task.note)


def _begin(
    run: Evolution, keeper: EvolutionCheckpoint | None, *, scale: bool
) -> tuple[Progress, list[Generation]]:
    """Resume or start. Either way, the run's network comes to know the task's units and actions."""
    network, task, plan = run.network, run.workers.task, run.plan
    resumed = keeper.open(network, task, plan) if keeper else None
    if task.actions is not None:
        network.actions, network.spaces = task.actions, task.spaces
    if resumed:
        return resumed
    fit_to_task(network, run.workers, plan, scale=scale)
    search = plan.strategy.start(network.params, plan.workload.population, seed=plan.seed)
    return Progress.at_start(search), []


def _plan(
    network: Network,
    task: Task,
    defaults: tuple[str, Workload],
    strategy: Any,
    population: Any,
    episodes: Any,
    target: Any,
    seed: Any,
) -> EvolutionPlan:
    task.check(network)
    if not np.isfinite(network.params).all():
        raise InputError("The network holds NaN or infinite parameters. Set them, or build a new network.")
    usual_strategy, workload = defaults
    if population is not None:
        workload = workload._replace(population=checks.whole("population", population, 4))
    if episodes is not None:
        episodes = checks.whole("episodes", episodes, 1, 100_000)
        workload = Workload(workload.population, episodes, max(task.workload.trials, episodes))
    check_size(network, workload.population)
    return EvolutionPlan(
        as_strategy(usual_strategy if strategy is None else strategy),
        workload,
        None if target is None else checks.real("target", target, least=-math.inf),
        checks.whole("seed", seed, 0),
    )


def _reason_to_stop(progress: Progress, plan: EvolutionPlan, generations: int) -> Reason | None:
    if plan.target is not None and progress.verdict.reaches >= plan.target:
        return "target"
    return "generations" if progress.generation >= generations else None
