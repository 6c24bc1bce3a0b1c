"""The line that announces compiling, the cache's size, and processes that share it."""

import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from sengi.kernels.codegen import cache, notice


@pytest.fixture
def compile_routines(tmp_path, monkeypatch, caplog):
    """Stands in for a new process with an empty cache. It returns all that has been said."""
    monkeypatch.setenv("SENGI_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(notice, "_compiled", 0)
    monkeypatch.setattr(notice, "_has_spoken", False)

    def run(routines):
        for _ in range(routines):
            notice.announce_compiling()
        return caplog.messages

    return run


def test_a_cache_of_other_kernels_is_cold_and_is_announced_once(compile_routines, tmp_path):
    cache.keep(f"sengi_{0:016}_{0:032}", b"code")
    (line,) = compile_routines(1)
    assert str(tmp_path) in line
    assert compile_routines(30) == [line]


def test_a_later_job_is_silent_however_much_it_compiles(compile_routines):
    cache.keep(cache.key("routine"), b"code")
    assert compile_routines(30) == []


def test_a_warm_cache_that_cannot_grow_is_named_once_much_is_missing(compile_routines, monkeypatch):
    cache.keep(cache.key("routine"), b"code")
    monkeypatch.setattr(cache, "is_writable", lambda: False)
    assert compile_routines(4) == []
    (line,) = compile_routines(30)
    assert "SENGI_CACHE_DIR" in line


def test_a_worker_is_silent(compile_routines, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "name", "LokyProcess-1")
    assert compile_routines(30) == []


@pytest.mark.parametrize("folder", ["{}/file/cache", "~no-such-user/cache"])
def test_without_a_folder_the_line_names_the_remedy(folder, compile_routines, tmp_path, monkeypatch):
    if folder[0] == "~" and sys.platform == "win32":
        pytest.skip("On Windows any name has a home.")
    (tmp_path / "file").touch()
    monkeypatch.setenv("SENGI_CACHE_DIR", folder.format(tmp_path))
    (line,) = compile_routines(1)
    assert "SENGI_CACHE_DIR" in line
    cache.keep("entry", b"code")
    assert cache.fetch("entry") is None


def test_the_oldest_entries_make_room_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("SENGI_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_MOST_BYTES", 250)
    names = ["sengi_notes", *(f"sengi_{version:016}_{0:032}" for version in range(4))]
    for day, name in enumerate(names):
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (time.time() + 86400 * day,) * 2)  # ahead, as under Wine a look is a use
    cache.keep(cache.key("new"), b"code")
    assert {path.name for path in tmp_path.iterdir()} == {names[0], *names[-2:], cache.key("new")}


def test_processes_that_compile_at_once_leave_a_sound_cache(tmp_path):
    script = (
        "import sengi as sg; net = sg.MLP([1, 1], ['ident']); net.params = [2, 1]; print(*net.predict([3]))"
    )

    def start():
        environment, pipe = os.environ | {"SENGI_CACHE_DIR": str(tmp_path)}, subprocess.PIPE
        return subprocess.Popen(
            [sys.executable, "-c", script], env=environment, stdout=pipe, stderr=pipe, text=True
        )

    outputs, remarks = zip(*[child.communicate() for child in [start(), start()]], strict=True)
    assert outputs == ("7.0\n", "7.0\n")
    assert [line.startswith("sengi is compiling") for line in max(remarks).splitlines()] == [True]
    assert start().communicate() == ("7.0\n", "")
    assert [path for path in tmp_path.iterdir() if not path.name.startswith("sengi_")] == []
