"""Local worker processes that leave Ctrl-C to their parent, and never outlive it."""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

import loky.backend.utils

_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_FOR_THE_FEEDER = 1  # it never ends if it was sending a large job to a worker that is now dead


@contextmanager
def local_processes(workers: int) -> Iterator[Executor]:
    processes = loky.ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),))
    try:
        with _interrupts_blocked():  # the workers inherit this, and so are deaf even while Python starts
            processes.submit(int)  # the first job starts them all
        if not _can_find_descendants():
            _kill_without_descendants(processes._executor_manager_thread)
        yield processes
    finally:
        _shut_down(processes)


def _shut_down(processes: Any) -> None:
    """Loky does not wait for the daemon thread that feeds its queue. As the queue's last owner, that thread frees
    its semaphores. If Python exits meanwhile, one is left half freed, and loky warns of a leak."""
    queue = processes._call_queue
    processes.shutdown(kill_workers=True)
    if queue._thread:
        queue._thread.join(_SECONDS_FOR_THE_FEEDER)


def _can_find_descendants() -> bool:
    return os.name != "posix" or bool(loky.backend.utils.psutil or shutil.which("pgrep"))


def _kill_without_descendants(manager: Any) -> None:
    """Replace loky's last resort, which calls a method that its processes lack and leaves Python waiting."""

    def kill_workers(reason: str = "") -> None:
        while manager.processes:
            _, worker = manager.processes.popitem()
            if worker.is_alive():
                os.kill(worker.pid, signal.SIGKILL)
            worker.join()

    manager.kill_workers = kill_workers


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # or the first worker starts it, which lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(parent: int) -> None:
    """Ignore the Ctrl-C that a terminal sends to workers too, and end with a parent that is killed."""

    def watch() -> None:
        if sys.platform == "win32":  # where a process keeps its parent's number for life
            import _winapi

            _winapi.WaitForSingleObject(
                _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE
            )
        else:
            while os.getppid() == parent:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
