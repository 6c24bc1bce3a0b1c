"""Finding the user's compiler."""

import sys
from pathlib import Path

import pytest

import sengi as sg
from sengi.exporting.checks.tools import compiler


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program in a folder whose name has a space, and which is all of the PATH."""
    (folder := tmp_path / "Program Files").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("CC", raising=False)

    def install(name):
        (path := folder / (name + ".exe" * (sys.platform == "win32"))).touch(0o755)
        return path

    return install


@pytest.mark.parametrize(
    ("value", "arguments"),
    [
        ("{}", "-std=c99 -O2"),
        ('"{}" -O0', "-std=c99 -O2 -O0"),
        ("zig cc -target native", "cc -std=c99 -O2 -target native"),
    ],
)
def test_the_variable_holds_a_path_or_a_command(value, arguments, install, monkeypatch):
    monkeypatch.setenv("CC", value.format(path := install("zig")))
    program, *rest = compiler("This")
    assert (Path(program), rest) == (path, arguments.split())


@pytest.mark.skipif(sys.platform != "win32", reason="Elsewhere a backslash is an escape.")
def test_backslashes_stay(install, monkeypatch):
    install("gcc")
    monkeypatch.setenv("CC", r'gcc -IC:\tools\new "-L\\server\my files"')
    assert compiler("This")[-2:] == [r"-IC:\tools\new", r"-L\\server\my files"]


def test_without_the_variable_any_usual_name_will_do(install):
    for name in ("clang", "gcc", "cc"):
        assert install(name) == Path(compiler("This")[0])


def test_an_open_quote_is_explained(monkeypatch):
    monkeypatch.setenv("CC", '"gcc -O0')
    with pytest.raises(sg.ExportError, match="CC holds no command"):
        compiler("This")
