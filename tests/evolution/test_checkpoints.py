"""A resumed evolution equals an unbroken one."""

import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import sengi as sg
from sengi.evolution.strategies import STRATEGIES

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.sengi"


def closeness(net):
    return -np.sum((net.params - [1, 2, 3]) ** 2)


def run(task=closeness, network=None, **options):
    network = network or sg.MLP([2, 1], ["ident"], seed=0)
    return sg.evolve(network, task, **{"generations": 6, "population": 8} | options)


def assert_same(result, expected):
    assert (repr(result), result.history) == (repr(expected), expected.history)
    for ours, theirs in [(result.best, expected.best), (result.first, expected.first)]:
        np.testing.assert_equal((ours.params, ours.scaling), (theirs.params, theirs.scaling))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_resuming_is_exact_and_repeats_no_evaluation(strategy, path):
    calls = []

    def noisy(net, seed):
        calls.append((seed, *net.params))
        return closeness(net) + np.random.default_rng(seed).normal() * net.params[0]

    whole = run(noisy, strategy=strategy)
    unbroken, calls[:] = calls[:], []
    for generations in (1, 4, 6, 6):
        resumed = run(noisy, strategy=strategy, generations=generations, checkpoint=path, resume=True)
    assert_same(resumed, whole)
    assert len(set(calls)) == len(set(unbroken)) + 2 * 64  # each earlier stop graded its own champion
    graded = {seed for seed, *_ in calls} - {seed for seed, *_ in unbroken}
    assert [call for call in calls if call[0] not in graded] == unbroken


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_compiled_task_resumes_with_its_scaling(strategy, path):
    options = {
        "task": "pendulum",
        "network": sg.MLP([3, 4, 1], ["tanh", "ident"], seed=0),
        "strategy": strategy,
    }
    early = run(**options, generations=2, checkpoint=path)
    assert np.array_equal(sg.load(path).predict([1, 2, 3]), early.best.predict([1, 2, 3]))
    assert_same(run(**options, checkpoint=path, resume=True), run(**options))


def test_a_process_that_dies_leaves_a_checkpoint(path):
    script = f"""
import os, numpy as np, sengi as sg, sengi.evolution.checkpoint as checkpoint
checkpoint.EvolutionCheckpoint.seconds_between = 0
sg.evolve(
    sg.MLP([2, 1], ["ident"], seed=0), lambda net: -np.sum((net.params - [1, 2, 3]) ** 2), population=8,
    checkpoint={str(path)!r}, callbacks=lambda record: record.generation == 3 and os._exit(9),
)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    seen = []
    assert_same(run(checkpoint=path, resume=True, callbacks=seen.append), run())
    assert seen[0].generation == 4


def test_an_exception_keeps_its_traceback_and_the_checkpoint(path):
    seen = []

    def fragile(net):
        return closeness(net) if len(seen) < 3 else 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        run(fragile, checkpoint=path, callbacks=seen.append)
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"
    assert_same(run(checkpoint=path, resume=True, callbacks=seen.append), run())
    assert seen == run().history


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": sg.MLP([2, 3, 1], ["tanh", "ident"])}, "(?s)Stored: Network 2-1.*Given: MLP 2-3-1"),
        ({"network": sg.MLP([2, 1], ["tanh"])}, "another network"),
        ({"network": sg.MLP([2, 1], ["ident"], dtype="float64")}, "another network"),
        ({"population": 10}, "population was 8 and is now 10"),
        ({"strategy": sg.CMAES(sigma=1)}, "strategy was"),
        ({"episodes": 2}, "episodes was 1"),
        ({"seed": 1}, "seed was 0"),
        ({"task": "mountaincarcontinuous"}, "task was a function"),
    ],
)
def test_another_run_is_refused_and_left_whole(change, message, path):
    run(checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(sg.InputError, match=message):
        run(checkpoint=path, resume=True, **change)
    assert path.read_bytes() == before


def test_a_forgotten_resume_is_refused_before_any_work(path):
    run(checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(sg.InputError, match="resume=True"):
        run(lambda net: 1 / 0, checkpoint=path)
    assert path.read_bytes() == before


def test_a_stored_run_keeps_the_defaults_that_it_began_with(path, monkeypatch):
    net = sg.MLP([2, 1], ["ident"], seed=0)
    whole = sg.evolve(net, closeness, generations=4)
    sg.evolve(net, closeness, generations=2, checkpoint=path)
    monkeypatch.setattr(sg.tasks.Function, "strategy", "genetic")
    monkeypatch.setattr(sg.tasks.Function, "workload", sg.tasks.Gym.workload)
    for generations in (3, 4):
        resumed = sg.evolve(net, closeness, generations=generations, checkpoint=path, resume=True)
    assert_same(resumed, whole)


def test_a_finished_run_stays_finished_and_may_meet_a_new_target(path):
    done = run(checkpoint=path, target=-1, generations=100)
    assert_same(run(lambda net: 1 / 0, checkpoint=path, resume=True, target=-1, generations=100), done)
    path.unlink()
    early = run(checkpoint=path)
    resumed = run(checkpoint=path, resume=True, target=early.fitness - 1, generations=100)
    assert (resumed.reason, resumed.generations) == ("target", early.generations)


def test_the_file_holds_the_winner_of_the_play_off(path):
    def noisy(net, seed):
        return closeness(net) + 5 * np.random.default_rng(seed).normal() * net.params[0]

    run(noisy, generations=12, checkpoint=path)
    resumed = run(noisy, generations=20, checkpoint=path, resume=True)
    assert_same(resumed, run(noisy, generations=20))
    assert np.array_equal(sg.load(path).params, resumed.best.params)


def test_other_files_are_refused(path):
    shutil.copy(DATA / "format-1/snake-checkpoint.sengi", path)
    with pytest.raises(sg.InputError, match="not a checkpoint of evolve"):
        run(checkpoint=path, resume=True)
    path.write_bytes((DATA / "format-1/small-evolution.sengi").read_bytes()[:-1])
    with pytest.raises(sg.ModelFileError, match="damaged"):
        run(checkpoint=path, resume=True)


def test_a_checkpoint_of_format_1_still_resumes(path):
    """The sample is `run(generations=3, checkpoint=...)`. Another BLAS may round differently."""
    shutil.copy(DATA / "format-1/small-evolution.sengi", path)
    seen = []
    resumed = run(checkpoint=path, resume=True, callbacks=seen.append)
    assert [record.generation for record in seen] == [4, 5, 6]
    np.testing.assert_allclose(resumed.history, run().history, rtol=1e-5)


def test_the_first_call_resumes_after_the_default_for_trials_has_changed(path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(sg.tasks.Task, "workload", sg.tasks.Task.workload._replace(trials=12))
        run(checkpoint=path, generations=3, episodes=2)
        unbroken = run(episodes=2)
    assert run(checkpoint=path, resume=True, episodes=2).history == unbroken.history
