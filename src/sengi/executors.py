"""A user's executor, whichever library it is from."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from typing import Any, TypeVar

from sengi import checks
from sengi.errors import InputError, WorkerError

T = TypeVar("T")


def borrowed(executor: Any) -> tuple[Executor, int]:
    """It as a standard executor, and its number of workers."""
    if hasattr(executor, "get_executor"):  # a Dask client, which must not take equal calls for one
        return executor.get_executor(pure=False), max(sum(executor.nthreads().values()), 2)
    if not hasattr(executor, "submit"):
        raise InputError(
            f"executor must be a Dask client or a concurrent.futures executor, but it is {checks.brief(executor)}."
        )
    return executor, getattr(executor, "_max_workers", None) or os.cpu_count() or 2


def gathered(
    executor: Executor,
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    died: str,
    *,
    cancels: bool = True,
) -> list[T]:
    """The function's answer to each job's arguments. `died` is the message for a worker's death.

    After an error, the jobs that are left are cancelled if it `cancels`.
    """
    futures = []
    try:
        for job in jobs:
            futures.append(executor.submit(function, *job))
        return [_awaited(future) for future in futures]
    except BrokenExecutor as error:
        raise WorkerError(died) from error
    finally:
        for future in futures:
            if cancels and not future.done():
                future.cancel()


def _awaited(future: Future[T]) -> T:
    """Its result. On Windows, Ctrl-C is noticed only between waits."""
    while not future.done():
        with suppress(TimeoutError):
            future.result(timeout=0.2)
    return future.result()
