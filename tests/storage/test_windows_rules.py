"""Files that are open, and names that are forbidden. Only Windows minds either."""

import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import sengi as sg
from sengi.storage.atomic import write_atomically, write_together

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="Other systems allow this.")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path):
    write_atomically(path := tmp_path / "a", b"old")
    closing = threading.Timer(0.05, path.open("rb").close)
    closing.start()
    write_atomically(path, b"new")
    closing.join()
    assert contents(tmp_path) == {"a": b"new"}


def test_a_model_is_saved_over_the_file_that_it_came_from(tmp_path):
    sg.save(sg.MLP([2, 1], ["ident"], seed=0), path := tmp_path / "net.sengi")
    (net := sg.load(path)).params = [1, 2, 3]
    sg.save(net, path)
    assert sg.load(path).params.tolist() == [1, 2, 3]


@on_windows
@pytest.mark.parametrize("held", "ab")
def test_no_file_of_a_pair_changes_while_one_stays_open(held, tmp_path):
    write_together({tmp_path / "a": b"old", tmp_path / "b": b"old"})
    with (tmp_path / held).open("rb"), pytest.raises(PermissionError, match=f"{held}: it is open.*No file"):
        write_together({tmp_path / "a": b"new", tmp_path / "b": b"new"})
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


def test_a_pair_that_fails_half_way_says_what_changed(tmp_path, monkeypatch):
    def replace(draft, target, replace=Path.replace):
        if target.name == "b":
            raise OSError(5, "Input/output error")
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(OSError, match=r"b: Input/output error. Only .*a was changed"):
        write_together({tmp_path / "a": b"new", tmp_path / "b": b"new"})
    assert contents(tmp_path) == {"a": b"new"}


@on_windows
def test_a_run_outlives_a_checkpoint_that_stays_open(tmp_path):
    net, path = sg.MLP([4, 4], ["ident"], seed=0), tmp_path / "run.sengi"
    with path.open("wb"), pytest.warns(UserWarning, match="out of date.*is open"):
        assert len(sg.fit(net, np.eye(4), np.eye(4), epochs=2, checkpoint=path).history) == 2


@on_windows
@pytest.mark.parametrize("name", ["run 12:30.sengi", "why?.sengi", "aux.sengi", "NUL", "com1.a.sengi"])
def test_a_forbidden_name_is_refused_before_the_work(name, tmp_path):
    net = sg.MLP([4, 4], ["ident"], seed=0)
    with pytest.raises(sg.InputError, match=r"Windows .* Choose another name"):
        sg.fit(net, np.eye(4), np.eye(4), checkpoint=tmp_path / name)
    assert (contents(tmp_path), net.origin) == ({}, "drawn")
