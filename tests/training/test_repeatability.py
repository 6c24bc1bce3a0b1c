"""A seed fixes the result: across threads, copies, checkpoints and processes."""

import contextlib
import copy
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from training.by_hand import FIRST_ORDER, mlp, narx, standing, table, tdmlp

import sengi as sg
from sengi.storage import container
from sengi.training.plan import TRAINERS
from sengi.training.trainers import descent

X, Y = table()


def fitted(net, *arguments, **options):
    result = sg.fit(net, *arguments, **options)
    return standing(net), result.history, result.reason, result.best_epoch


def test_the_seed_alone_fixes_a_run_and_global_state_is_untouched():
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state(), np.geterr()))  # noqa: NPY002

    before, inputs, targets = states(), X.copy(), Y.copy()
    runs = [fitted(mlp(dropout=0.3), inputs, targets, epochs=3, seed=seed) for seed in (1, 2, 1)]
    assert runs[0] == runs[2] != runs[1]
    assert states() == before
    assert (inputs.tolist(), targets.tolist()) == (X.tolist(), Y.tolist())


@pytest.mark.parametrize("batch_size", [1500, None])
@pytest.mark.parametrize("delays", [[1, 1, 1], [3, 2, 1]], ids=str)
def test_threads_change_nothing(delays, batch_size, monkeypatch):
    shards, scorer = [], descent.Scorer
    monkeypatch.setattr(descent, "Scorer", lambda *args: shards.append(args[1].shards) or scorer(*args))

    def run(threads):
        net = sg.TDMLP([3, 200, 200, 2], delays, ["nrelu", "relu", "ident"], dropout=0.1, seed=0)
        return fitted(net, *table(5000), epochs=2, batch_size=batch_size, validation=0.3, threads=threads)

    assert run(1) == run(2) == run(3)
    assert min(shards) > 1


@pytest.mark.parametrize("name", TRAINERS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_clone_trains_on_as_its_original_does(name, clone):
    net, trainer = mlp(dropout=0.2 * (name in FIRST_ORDER)), TRAINERS[name]
    result = sg.fit(net, X, Y, trainer, epochs=2)
    assert clone(result) == result
    assert fitted(clone(net), X, Y, clone(trainer), epochs=2) == fitted(net, X, Y, trainer, epochs=2)


RESUME = """
import pickle, sys
import sengi as sg
for net, options in pickle.load(sys.stdin.buffer):
    epochs = []
    sg.fit(net, **options, resume=True, callbacks=epochs.append)
    assert [epoch.epoch for epoch in epochs] == [4, 5, 6, 7]
"""


def test_a_new_process_resumes_every_trainer_bit_for_bit(tmp_path):
    jobs = []
    for name, trainer in (TRAINERS | {"bayesian": sg.LevenbergMarquardt(bayesian=True)}).items():
        validated = {"validation": 0.25, "schedule": "one_cycle" if name in FIRST_ORDER else None}
        for build, extra in [(mlp, {}), (tdmlp, validated), (narx, {"free_run": 4})]:
            options = {"X": X, "Y": Y, "trainer": trainer, "epochs": 7, "batch_size": 8, **extra}
            dropout = 0.2 * (name in FIRST_ORDER and build is not narx)
            net, path = build(dtype=np.float32, dropout=dropout), tmp_path / f"{name}-{build.__name__}"
            sg.fit(net.copy(), **options, checkpoint=path.with_suffix(".whole"))
            sg.fit(net.copy(), **options, checkpoint=path, callbacks=lambda epoch: epoch.epoch == 3)
            jobs.append((net, options | {"checkpoint": path}))
    subprocess.run([sys.executable, "-c", RESUME], input=pickle.dumps(jobs), check=True, timeout=300)
    for path in (options["checkpoint"] for _, options in jobs):
        assert path.read_bytes() == path.with_suffix(".whole").read_bytes(), path.name


@settings(max_examples=15)
@given(stops=st.lists(st.integers(1, 11), max_size=3), validation=st.sampled_from([None, 0.3]))
def test_any_stops_on_the_way_change_nothing(stops, validation, tmp_path_factory):
    options = {"X": X, "Y": Y, "trainer": sg.Adam(0.3), "validation": validation, "patience": 2}
    resuming = {"checkpoint": tmp_path_factory.mktemp("run") / "run.sengi", "resume": True}
    for epochs in stops:
        sg.fit(mlp(), epochs=epochs, **options, **resuming)
    assert fitted(mlp(), epochs=12, **options, **resuming) == fitted(mlp(), epochs=12, **options)


@pytest.mark.parametrize(("error", "kept"), [(KeyboardInterrupt, 5), (MemoryError, 4)])
def test_a_broken_run_resumes_from_its_last_checkpoint(error, kept, tmp_path):
    def fail(epoch):
        if epoch.epoch == 5:
            raise error

    options, seen = {"epochs": 8, "checkpoint": tmp_path / "run.sengi", "checkpoint_every": 2}, []
    with contextlib.suppress(MemoryError):
        sg.fit(mlp(), X, Y, callbacks=fail, **options)
    assert fitted(mlp(), X, Y, resume=True, callbacks=seen.append, **options) == fitted(mlp(), X, Y, epochs=8)
    assert seen[0].epoch == kept + 1


def test_a_checkpoint_loads_as_the_best_model(tmp_path):
    net = mlp()
    result = sg.fit(net, X, Y, sg.Adam(0.3), validation=0.3, patience=2, checkpoint=tmp_path / "run.sengi")
    assert result.best_epoch < result.epochs
    assert standing(sg.load(tmp_path / "run.sengi")) == standing(net)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": tdmlp()}, "another network"),
        ({"network": mlp(dtype=np.float32)}, "another network"),
        ({"trainer": sg.Adam(0.5)}, "trainer was Adam"),
        ({"loss": "mae"}, "loss was mse and is now mae"),
        ({"batch_size": 5}, "batch_size was 32"),
        ({"seed": 1}, "seed was 0"),
        ({"schedule": "linear"}, "schedule differs"),
        ({"epochs": 3}, "number of epochs"),
        ({"validation": 0.2}, "validation was 0"),
        ({"Y": Y + 1}, "data differs"),
        ({"row_weights": np.arange(40)}, "data differs"),
    ],
)
def test_resuming_under_other_conditions_is_refused(change, message, tmp_path):
    path = tmp_path / "run.sengi"
    options = {"X": X, "Y": Y, "epochs": 2, "schedule": "cosine", "checkpoint": path, "resume": True}
    sg.fit(mlp(), **options)
    options, before = {"network": mlp()} | options | change, path.read_bytes()
    with pytest.raises(sg.InputError, match=message):
        sg.fit(**options)
    assert options["network"].origin == "drawn"
    assert path.read_bytes() == before


def test_a_plain_model_cannot_be_resumed(tmp_path):
    sg.save(mlp(), tmp_path / "net.sengi")
    with pytest.raises(sg.InputError, match="a model, not a checkpoint"):
        sg.fit(mlp(), X, Y, checkpoint=tmp_path / "net.sengi", resume=True)


@pytest.mark.parametrize("name", ["run.params", "run.state", "run.history"])
def test_a_checkpoint_with_a_misshapen_array_is_refused(name, tmp_path):
    net, path = mlp(), tmp_path / "run.sengi"
    sg.fit(mlp(), X, Y, epochs=2, checkpoint=path)
    with container.reading(path) as contents:
        contents.arrays[name] = contents.arrays[name][:, 1:]
    container.write(path, contents)
    with pytest.raises(sg.ModelFileError, match="damaged"):
        sg.fit(net, X, Y, checkpoint=path, resume=True)
    assert net.origin == "drawn"
