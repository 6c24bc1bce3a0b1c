"""`evolve`: the one call that evolves any network for any task."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.evolution.checkpoint import EvolutionCheckpoint
from sengi.evolution.history import EvolveResult, Generation, Rating, Reason
from sengi.evolution.judging import still_rises
from sengi.evolution.run import EvolutionPlan, EvolutionRun, Standing
from sengi.evolution.self_play import SelfPlayRun
from sengi.evolution.strategies import Strategy, as_strategy
from sengi.evolution.tasks import Match, as_task
from sengi.evolution.tasks.base import Workload
from sengi.evolution.units import scale_to_task
from sengi.evolution.workers import start_workers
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
    generations: int | None = None,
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
    strategy: by default `Genetic` for compiled tasks, "restless" for a match, "mixed" for Gymnasium's, and
        `CMAES` for a function.
    generations: the most to run. By default 100; 240 in Gymnasium; 200 or 400 while a compiled task still
        gains; 800 in a match.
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
    lengths = np.ravel(task.generations).tolist() if generations is None else [generations]
    limits = tuple(checks.whole("generations", length) for length in lengths)
    scale, progress, resume = map(checks.flag, ("scale", "progress", "resume"), (scale, progress, resume))
    if resume and checkpoint is None:
        raise InputError("resume needs a file: pass checkpoint='run.sengi' too.")
    file = None if checkpoint is None else EvolutionCheckpoint(checkpoint, resume=resume)
    usual_strategy, usual_workload = file.defaults(network, task) if file else (task.strategy, task.workload)
    task.check(network)
    if not np.isfinite(network.params).all():
        raise InputError("The network holds NaN or infinite parameters. Set them, or build a new network.")
    workload = _workload(usual_workload, population, episodes)
    check_size(network, workload.population)
    strategy = as_strategy(usual_strategy if strategy is None else strategy)
    target = None if target is None else checks.real("target", target, least=-math.inf)
    plan = EvolutionPlan(strategy, workload, target, checks.whole("seed", seed, 0))

    template = network.like(network.params)
    with (
        start_workers(task, workers, executor) as started,
        stage_bar(shown=progress, transient=False) as watcher,
        serial_blas(),
    ):
        run = (SelfPlayRun if isinstance(task, Match) else EvolutionRun)(template, started, plan)
        ratings: tuple[Rating, ...] = ()
        standing, history = _begin(run, file, scale=scale)
        try:
            standing = run.resumed(standing)
            while not (reason := _reason_to_stop(standing, plan, generations := _limit(limits, history))):
                later, record = run.next_generation(standing)
                history.append(record)
                standing = later
                stage = f"generation {record.generation}/{generations}, champion {record.champion:.5g}"
                watcher(stage, record.generation / generations)
                if file:
                    file.write(template, standing, history, if_due=True)
                if asked_to_stop(listeners, record):
                    reason = "callback"
                    break
            standing = run.concluded(standing)
            ratings = run.ratings(standing)
        except KeyboardInterrupt:
            if not standing.generation:
                raise
            reason = "interrupted"
        finally:
            if file:
                file.write(template, standing, history)
    verdict = standing.verdict
    best, first = (template.like(params, plan.seed) for params in (verdict.params, standing.first))
    return EvolveResult(
        best, first, reason, history[: standing.generation], *verdict.grade, task.note, ratings
    )


def _begin(
    run: EvolutionRun, file: EvolutionCheckpoint | None, *, scale: bool
) -> tuple[Standing, list[Generation]]:
    """Resume or start. Either way, the run's network comes to know the task's units and actions."""
    network, task, plan = run.network, run.workers.task, run.plan
    resumed = file.open(network, task, plan) if file else None
    if task.actions is not None:
        network.actions, network.spaces = task.actions, task.spaces
    if resumed:
        return resumed
    scale_to_task(run, inputs_too=scale)
    return Standing.at_start(run.new_search()), []


def _workload(usual: Workload, population: Any, episodes: Any) -> Workload:
    """The `usual` workload, with the population and the episodes that were asked for."""
    if population is not None:
        usual = usual._replace(population=checks.whole("population", population, 4))
    if episodes is None:
        return usual
    episodes = checks.whole("episodes", episodes, 1, 100_000)
    return Workload(usual.population, episodes, max(usual.trials, episodes))


def _limit(limits: tuple[int, ...], history: list[Generation]) -> int:
    """The first limit that is yet to be reached, or by which the champions had stopped getting better."""
    grades = np.array([record.champion for record in history] if len(limits) > 1 else [])
    return next(
        (limit for limit in limits[:-1] if len(grades) < limit or not still_rises(grades[:limit])), limits[-1]
    )


def _reason_to_stop(standing: Standing, plan: EvolutionPlan, generations: int) -> Reason | None:
    if plan.target is not None and standing.verdict.reaches >= plan.target:
        return "target"
    return "generations" if standing.generation >= generations else None
