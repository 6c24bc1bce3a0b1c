"""Threads that help a program through its loops."""

import threading
from collections.abc import Callable
from typing import Self

import numpy as np

from sengi.kernels.buffers import allocate
from sengi.kernels.codegen.linking import routine
from sengi.kernels.routines import control
from sengi.kernels.steps import Step


def usable(threads: int) -> int:
    """So many threads, or as many as this process has cores for."""
    if threads == 1:
        return 1
    from loky import cpu_count  # it heeds a container's quota

    return int(min(threads, cpu_count()))


class Team:
    """The calling thread and some helpers, which start when first needed and end with the `with` block.

    Waking a thread takes as long as a small batch, so while a program runs the helpers wait in compiled
    code, watching a board.
    """

    def __init__(self, threads: int) -> None:
        self.size = usable(threads)
        self._board = allocate(8, np.int64)
        self._helpers: list[threading.Thread] = []
        self._called, self._dismissed = threading.Event(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._board[control.ALERT], self._dismissed = 0, True
        self._called.set()
        for helper in self._helpers:  # or a fork that follows would be that of a process with threads
            if helper.is_alive():
                helper.join()

    def sharing(self, steps: list[Step]) -> Step:
        """One step that takes `steps` side by side. They must write to no common memory."""
        return Step.over(control.share, [self._board], steps)

    def run(self, work: Callable[[int, int], None], start: int, stop: int) -> None:
        """Call `work(start, stop)` with the helpers on the alert."""
        while len(self._helpers) < self.size - 1:
            serve = Step.of(routine(control.serve), [self._board])
            self._helpers.append(threading.Thread(target=self._help, args=[serve], daemon=True))
            self._helpers[-1].start()
        try:
            self._board[control.ALERT] = 1
            self._called.set()
            work(start, stop)
        finally:
            self._board[control.ALERT] = 0

    def _help(self, serve: Step) -> None:
        function = serve.as_function()
        while self._called.wait() and not self._dismissed:
            self._called.clear()
            if self._dismissed:  # that call was to dismiss everyone, so pass it on
                self._called.set()
            function(0)
