"""Compiling while something else happens to the process."""

import multiprocessing
import os
import signal
import threading

import pytest

from sengi.kernels.codegen import cache, linking as routines
from sengi.kernels.routines import control


def test_ctrl_c_while_compiling_arrives_afterwards(monkeypatch):
    fetch, survived = cache.fetch, []

    def interrupted(symbol):
        signal.raise_signal(signal.SIGINT)
        survived.append(symbol)
        return fetch(symbol)

    def empty(emit):
        pass

    monkeypatch.setattr(cache, "fetch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        routines.routine(empty, "float32")
    assert routines.routine(empty, "float32")
    assert len(survived) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_child_forked_while_a_thread_compiles_can_compile():
    routines._lock.acquire()
    threading.Timer(0.2, routines._lock.release).start()
    child = multiprocessing.get_context("fork").Process(
        target=routines.routine.__wrapped__, args=[control.repeat], daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
