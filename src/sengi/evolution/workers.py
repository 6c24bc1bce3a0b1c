"""Scoring a generation here, on local cores, or through an executor. The split never changes a result."""

import math
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.tasks import Simulator, Task
from sengi.evolution.tasks.base import checked_scores, every_pair
from sengi.executors import borrowed, gathered
from sengi.network.network import Network

_PARTS_PER_WORKER = 3  # so that one slow part does not leave the others idle for long
_LEAST_COMPILED = 64  # episodes in a part: a block of lanes costs the same however few it holds
_DIED = (
    "A worker process died while it was scoring: it crashed, or ran out of memory. "
    "Run without workers to see where. With a checkpoint, resume=True goes on from the last generation."
)


class Workers(NamedTuple):
    """Scores members on a task: here, or in up to so many `parts` on an executor."""

    task: Task
    executor: Executor | None
    parts: int
    cancels: bool = True  # the jobs left after an error. Loky cannot kill its workers if any is cancelled.

    def scores(self, network: Network, params: Array, seeds: Array) -> Array:
        """The fitness of each row of `params` in each of the same episodes, or in its own row of `seeds`."""
        members, every_seed = every_pair(len(params), seeds)
        if self.executor is None:
            scores = checked_scores(self.task, network, params, members, every_seed)
        else:
            scores = self._shared_out(self.executor, network, params, members, every_seed)
        return scores.reshape(len(params), -1)

    def _shared_out(
        self, executor: Executor, network: Network, params: Array, members: Array, seeds: Array
    ) -> Array:
        least = _LEAST_COMPILED if isinstance(self.task, Simulator) else 1
        parts = min(self.parts, math.ceil(len(seeds) / least))
        shares = zip(np.array_split(members, parts), np.array_split(seeds, parts), strict=True)
        is_local = isinstance(executor, ThreadPoolExecutor)
        score = partial(checked_scores, self.task) if is_local else _portable_score(self.task)
        jobs = ((network, params[own[0] : own[-1] + 1], own - own[0], own_seeds) for own, own_seeds in shares)
        return np.concatenate(gathered(executor, score, jobs, _DIED, cancels=self.cancels))


def _portable_score(task: Task) -> Callable[..., Array]:
    """The task's `score`, which any executor can send to another process even if it holds lambdas or closures."""
    from loky import wrap_non_picklable_objects

    return wrap_non_picklable_objects(partial(checked_scores, task), keep_wrapper=False)


@contextmanager
def start_workers(task: Task, workers: Any, executor: Any) -> Iterator[Workers]:
    """The workers for one run. Compiled tasks release the GIL, and so take threads. The rest take processes."""
    workers = checks.whole("workers", workers, 1, 1024)
    if executor is not None:
        if workers > 1:
            raise InputError("Give workers for local cores, or an executor, but not both.")
        executor, workers = borrowed(executor)
        yield Workers(task, executor, _PARTS_PER_WORKER * workers)
    elif workers == 1:
        yield Workers(task, None, 1)
    elif isinstance(task, Simulator):
        with ThreadPoolExecutor(workers) as threads:
            yield Workers(task, threads, workers)
    else:
        from sengi.evolution.processes import local_processes

        _check_portable(task)
        with local_processes(workers) as processes:
            yield Workers(task, processes, _PARTS_PER_WORKER * workers, cancels=False)


def _check_portable(task: Task) -> None:
    try:
        pickle.dumps(_portable_score(task))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The task cannot be sent to another process: {error}. Make that object inside the function, "
            "or use threads: executor=ThreadPoolExecutor()."
        ) from error
