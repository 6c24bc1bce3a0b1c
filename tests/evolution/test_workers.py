"""One seed gives one result, however the work is shared out, and whatever happens to a worker."""

import _thread
import multiprocessing
import os
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from distributed import Client, LocalCluster

import sengi as sg


def closure():
    goal = np.array([1, 2])
    return lambda net, seed: -np.sum((net.predict([1, 0, 1, seed % 3]) - goal) ** 2)


TASKS = {
    "closure": closure,
    "compiled": sg.tasks.CartPole,
    "factory": lambda: lambda: gymnasium.make("CartPole-v1", max_episode_steps=30),
}


def outcome(task, **options):
    net = sg.MLP([4, 3, 2], [lambda x: np.tanh(x), "ident"], seed=0)
    result = sg.evolve(net, task, generations=3, population=26, episodes=3, **options)
    return result.history, result.best.params.tolist()


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("kind", TASKS)
def test_workers_and_executors_change_nothing(kind, processes):
    task = TASKS[kind]()
    expected = outcome(task)
    assert outcome(task, workers=2) == expected
    assert outcome(task, executor=processes) == expected
    with ThreadPoolExecutor(5) as threads:
        assert outcome(task, executor=threads) == expected


def test_an_exception_in_a_worker_brings_its_traceback():
    def fragile(net):
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        outcome(fragile, workers=2)
    assert "in fragile" in "".join(traceback.format_exception(caught.value))


def test_ctrl_c_is_noticed_while_a_worker_is_busy():
    """This interruption wakes no thread that waits, and on Windows none does."""
    first, noticed, waits = threading.Lock(), threading.Event(), []

    def busy(net):
        if first.acquire(blocking=False):
            noticed.wait(0.1)
            _thread.interrupt_main()
            waits.append(noticed.wait(10))
        return 0

    with ThreadPoolExecutor(1) as thread:
        with suppress(KeyboardInterrupt):
            outcome(busy, executor=thread)
        noticed.set()
    assert waits == [True]


def test_a_fitness_that_cannot_travel_is_explained():
    lock = threading.Lock()
    with pytest.raises(sg.InputError, match=r"cannot be sent to another process.*lock"):
        outcome(lambda net: lock.locked(), workers=2)


def test_a_dead_local_worker_is_an_error_and_the_run_resumes(tmp_path):
    fitness, doom = closure(), tmp_path / "doom"

    def mortal(net, seed):
        return os._exit(1) if doom.exists() else fitness(net, seed)

    with pytest.raises(sg.WorkerError, match="died"):
        outcome(mortal, workers=2, checkpoint=tmp_path / "run", callbacks=lambda record: doom.touch())
    assert outcome(fitness, checkpoint=tmp_path / "run", resume=True) == outcome(fitness)


@pytest.mark.skipif(os.name != "posix", reason="Windows ends processes in another way.")
def test_workers_end_without_pgrep_and_psutil(tmp_path):
    script = """
import os, sys
sys.modules["psutil"], os.environ["PATH"] = None, ""
import sengi as sg
net = sg.MLP([1, 1], ["ident"])
print(sg.evolve(net, lambda net: 1, generations=1, workers=2).fitness)
try:
    sg.evolve(net, lambda net: os._exit(1), workers=2)
except sg.WorkerError:
    print("died")
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60, cwd=tmp_path
    )
    assert (done.returncode, done.stdout.split()) == (0, ["1.0", "died"])
    assert "Traceback" not in done.stderr


def test_a_dask_cluster_survives_the_death_of_a_worker(tmp_path):
    fitness, doom = closure(), tmp_path / "doom"

    def mortal(net, seed):
        try:
            doom.rename(doom.with_name("died"))  # only one worker can succeed
        except FileNotFoundError:
            return fitness(net, seed)
        os._exit(1)

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local, **quiet) as cluster,
        Client(cluster) as client,
    ):
        found = outcome(
            mortal, executor=client, callbacks=lambda record: record.generation == 1 and doom.touch()
        )
        assert (tmp_path / "died").exists()
        assert found == outcome(fitness)
        assert outcome(sg.tasks.CartPole(), executor=client) == outcome(sg.tasks.CartPole())
        with pytest.raises(ZeroDivisionError):
            outcome(lambda net: 1 / 0, executor=client)
        client.wait_for_workers(2)  # closing a worker that is still restarting is slow
