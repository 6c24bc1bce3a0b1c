"""Threads that take the parts of a search side by side. Parts are independent, so their number changes nothing."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sengi.kernels.team import usable

T = TypeVar("T")
R = TypeVar("R")

_here = threading.local()  # in a crew's thread: its `pool`, and the event that asks it to `stop`


def side_by_side(function: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """As `map`. Called within one of its own parts, it shares the items with whichever threads fall idle."""
    if len(items) < 2 or threads == 1:
        return map(function, items)
    if hasattr(_here, "pool"):
        return _with_any_help(function, items)
    return _in_a_pool(function, items, usable(threads)) if usable(threads) > 1 else map(function, items)


def threads_for_one_part(threads: int) -> int:
    return 1 if hasattr(_here, "pool") else threads


def heed_ctrl_c() -> None:
    """Only the main thread is interrupted, so a long part must ask."""
    if hasattr(_here, "stop") and _here.stop.is_set():
        raise KeyboardInterrupt


def _in_a_pool(function: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    def join() -> None:
        _here.pool, _here.stop = pool, stop

    pool, stop = ThreadPoolExecutor(threads, initializer=join), threading.Event()
    try:
        yield from pool.map(function, items)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _with_any_help(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """It takes back all that nobody has begun, and so never waits for a thread that is busy with something else."""
    futures = [_here.pool.submit(function, item) for item in items]
    own: dict[Any, R] = {f: function(item) for f, item in zip(futures, items, strict=True) if f.cancel()}
    return (own[future] if future in own else future.result() for future in futures)
