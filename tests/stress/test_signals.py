"""Ctrl-C and kills, sent to real processes."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

import sengi as sg
from sengi.cli.signals import stopping_quietly

in_a_group = pytest.mark.skipif(os.name != "posix", reason="It sends signals to groups of processes.")


@contextmanager
def python(script, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = f"import logging; logging.getLogger('sengi').disabled = True\n{script}"
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=folder, start_new_session=True, **pipes
    ) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL) if os.name == "posix" else child.kill()


def ending(child):
    """The pipes close only once every worker has ended too."""
    _, remarks = child.communicate(timeout=120)
    return child.returncode, remarks


def test_ctrl_c_while_the_command_is_importing(tmp_path):
    script = """
import runpy, signal, sys
sys.addaudithook(lambda event, about: (event, *about[:1]) == ("import", "numpy") and signal.raise_signal(2))
sys.argv = ["sengi", "show", "absent.sengi"]
runpy.run_module("sengi", run_name="__main__")
"""
    with python(script, tmp_path) as child:
        assert ending(child) == (130, "")


def test_an_interruption_that_turns_into_another_error():
    def import_an_extension():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError from None

    with pytest.raises(SystemExit, match="130"), stopping_quietly():
        import_an_extension()


def test_a_killed_evolution_keeps_its_champion(tmp_path):
    script = """
import functools, signal, sys, sengi.cli
sengi.evolve = functools.partial(sengi.evolve, callbacks=lambda record: signal.raise_signal(signal.SIGTERM))
sys.argv = "sengi evolve cartpole --target 1e9 -o best.sengi".split()
sengi.cli.main()
"""
    with python(script, tmp_path) as child:
        assert ending(child) == (143, "")
    assert sg.load(tmp_path / "best.sengi").topology.inputs == 4


@in_a_group
def test_workers_that_are_still_starting_survive_ctrl_c(tmp_path):
    script = """
import os, signal
from sengi.evolution.processes import local_processes
signal.signal(signal.SIGINT, lambda number, frame: None)
with local_processes(2) as processes:
    os.killpg(0, signal.SIGINT)
    processes.submit(int).result()
"""
    with python(script, tmp_path) as child:
        assert ending(child) == (0, "")


BUSY_WORKERS = """
import sys, time, sengi as sg
def slow(net):
    print(flush=True)
    time.sleep(1000)
try:
    sg.evolve(sg.MLP([1, 1], ["ident"]), slow, workers=3)
except KeyboardInterrupt:
    sys.exit(130)
"""


@in_a_group
def test_ctrl_c_ends_busy_workers_quietly(tmp_path):
    with python(BUSY_WORKERS, tmp_path) as child:
        child.stdout.readline()
        os.killpg(child.pid, signal.SIGINT)
        assert ending(child) == (130, "")


def test_workers_end_when_their_parent_is_killed(tmp_path):
    with python(BUSY_WORKERS, tmp_path) as child:
        child.stdout.readline()
        child.kill()
        assert ending(child)[0] == (-signal.SIGKILL if os.name == "posix" else 1)


def test_ctrl_c_while_jobs_wait_for_workers(tmp_path):
    script = """
import signal
from concurrent.futures import Future
Future.result = lambda future, timeout=None: signal.raise_signal(signal.SIGINT)
"""
    with python(script + BUSY_WORKERS, tmp_path) as child:
        assert ending(child) == (130, "")


def test_no_thread_of_the_workers_is_left_to_race_with_the_exit(tmp_path):
    script = """
import threading, time
from loky.backend.queues import Queue
from sengi.evolution.processes import local_processes
feed = Queue._feed
Queue._feed = staticmethod(lambda *arguments: (feed(*arguments), time.sleep(0.2)))  # as on a busy machine
with local_processes(2) as processes:
    processes.submit(int).result()
assert threading.active_count() == 1, threading.enumerate()
"""
    with python(script, tmp_path) as child:
        assert ending(child) == (0, "")
