"""A full disk, and a kill in the middle of a write."""

import os
import re
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import numpy as np
import pytest

import sengi as sg
from sengi.cli import main
from sengi.cli.saving import save_here_or_elsewhere
from sengi.storage.atomic import write_atomically, write_together

on_posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no nameless files and no modes.")


@contextmanager
def room_for(size):
    """Writes past `size` bytes of any file fail, as they do on a full disk."""
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files.")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_no_file_of_a_pair_changes_unless_both_fit(tmp_path):
    write_together({tmp_path / "a": b"old", tmp_path / "b": b"old"})
    with pytest.raises(OSError, match=r"Cannot write .*b: File too large"), room_for(100):
        write_together({tmp_path / "a": b"new", tmp_path / "b": bytes(101)})
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


@on_posix
def test_a_file_system_without_nameless_files(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)  # all that an old kernel sees of it
    write_atomically(tmp_path / "a", b"new")
    assert contents(tmp_path) == {"a": b"new"}


def test_a_kill_during_a_write_leaves_only_the_old_file(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        pytest.skip("This file system has no nameless files.")
    script = """
import os, sys
from sengi.storage.atomic import write_atomically
write_atomically(sys.argv[1], b"old")
os.fsync = lambda file: os.kill(os.getpid(), 9)
write_atomically(sys.argv[1], b"new")
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a"]).returncode == -signal.SIGKILL
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.parametrize("name", ["net.zip", "net.mjs"])
def test_an_export_that_does_not_fit_leaves_the_old_one(name, tmp_path):
    sg.export(sg.MLP([1, 1], ["ident"], seed=0), tmp_path / name, precision="double")
    before = contents(tmp_path)
    with pytest.raises(OSError, match="too large"), room_for(100):
        sg.export(sg.MLP([1, 1], ["ident"], seed=1), tmp_path / name, precision="double")
    assert contents(tmp_path) == before


def fit(net, **options):
    return sg.fit(net, np.eye(4), np.eye(4), epochs=3, **options).history


def evolve(net, **options):
    return sg.evolve(net, lambda net: float(net.params[0]), generations=3, **options).history


@pytest.mark.parametrize("run", [fit, evolve])
def test_a_run_outlives_a_checkpoint_that_does_not_fit(run, tmp_path):
    expected = run(sg.MLP([4, 4], ["ident"], seed=0))
    with pytest.warns(UserWarning, match="checkpoint is out of date.*too large"), room_for(100):
        assert run(sg.MLP([4, 4], ["ident"], seed=0), checkpoint=tmp_path / "run.sengi") == expected
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("run", [fit, evolve])
def test_a_run_replaces_no_file_that_it_did_not_resume(run, tmp_path):
    net, path = sg.MLP([4, 4], ["ident"], seed=0), tmp_path / "run.sengi"
    path.touch()  # as tempfile leaves it
    run(net.copy(), checkpoint=path)
    sg.save(net, tmp_path / "model.sengi")
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for name in before:
        with pytest.raises(sg.InputError, match=r"exists.*resume=True.*another file"):
            run(net, checkpoint=tmp_path / name)
    assert (contents(tmp_path), net.origin) == (before, "drawn")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", ["predict net.sengi rows.csv", "show net.sengi"])
def test_output_that_is_cut_short_fails_the_command(line, unbuffered, tmp_path):
    sg.save(net := sg.MLP([1, 1], ["ident"], seed=0), tmp_path / "net.sengi")
    net.predict(np.ones((3000, 1)))  # compiled while there is room
    (tmp_path / "rows.csv").write_text("x\n" + "0.123\n" * 3000)
    command = [sys.executable, "-B", "-m", "sengi", *line.split()]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONUNBUFFERED": unbuffered}, "text": True}
    with (tmp_path / "out").open("w") as out, room_for(20):
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, **options)
    assert done.returncode == 1
    assert done.stderr.endswith("Error: The output is incomplete: File too large.\n")


def test_a_reader_that_has_left_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "sengi", "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@on_posix
@pytest.mark.parametrize("nameless_files", [True, False])
def test_a_rescued_model_is_for_its_owner_alone(nameless_files, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    if not nameless_files:
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)
    with pytest.raises(sg.InputError, match="saved as"):
        save_here_or_elsewhere(sg.MLP([4, 4], ["ident"]), tmp_path / "gone" / "a.sengi")
    (spare,) = tmp_path.iterdir()
    assert (stat.S_IMODE(spare.stat().st_mode), sg.load(spare).kind) == (0o600, "MLP")


def test_a_rescue_that_fails_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(OSError, match="too large"), room_for(100):
        save_here_or_elsewhere(sg.MLP([4, 4], ["ident"]), tmp_path / "a.sengi")
    assert contents(tmp_path) == {}


def test_a_command_rescues_a_model_that_has_lost_its_folder(tmp_path, monkeypatch):
    def evolve_and_lose_the_folder(*arguments, evolve=sg.evolve, **options):
        (tmp_path / "gone").rmdir()
        return evolve(*arguments, **options)

    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sg, "evolve", evolve_and_lose_the_folder)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        sys, "argv", ["sengi", "evolve", "cartpole", "--generations", "1", "-o", "gone/a.sengi"]
    )
    with pytest.raises(SystemExit, match="Cannot write") as stop:
        main()
    assert sg.load(re.search("saved as (.*) instead", stop.value.code)[1]).topology.inputs == 4
