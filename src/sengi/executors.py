"""A user's executor, whichever library it is from."""

import os
from concurrent.futures import Executor
from typing import Any

from sengi import checks
from sengi.errors import InputError


def borrowed(executor: Any) -> tuple[Executor, int]:
    """It as a standard executor, and its number of workers."""
    if hasattr(executor, "get_executor"):  # a Dask client, which must not take equal calls for one
        return executor.get_executor(pure=False), max(sum(executor.nthreads().values()), 2)
    if not hasattr(executor, "submit"):
        raise InputError(
            f"executor must be a Dask client or a concurrent.futures executor, but it is {checks.brief(executor)}."
        )
    return executor, getattr(executor, "_max_workers", None) or os.cpu_count() or 2
