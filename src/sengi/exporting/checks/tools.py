"""Finding and starting the user's own compiler and other tools."""

import os
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from sengi.errors import ExportError

_PATIENCE = 600  # seconds for one tool
_COMPILERS = "cc", "gcc", "clang"  # few on Windows go by the first name

# Windows needs neither, and Clang refuses both there.
MATHS_LIBRARY, RELOCATABLE = ([], []) if sys.platform == "win32" else (["-lm"], ["-fPIC"])


def compiler(purpose: str) -> list[str]:
    """The start of a command that compiles C for this computer."""
    name, *rest = _words(os.environ.get("CC", "")) or [next(filter(shutil.which, _COMPILERS), "cc")]
    remedy = f"{purpose} needs a C compiler for this computer. Install one, or name it in the variable CC."
    subcommand = list(
        takewhile(lambda word: not word.startswith("-"), rest)
    )  # as in `zig cc` or `xcrun clang`
    return [tool(name, remedy), *subcommand, "-std=c99", "-O2", *rest[len(subcommand) :]]


def _words(command: str) -> list[str]:
    """A program's path alone may hold spaces without quotes. On Windows a backslash escapes nothing."""
    if shutil.which(command):
        return [command]
    try:
        return shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError as error:
        raise ExportError(f"The variable CC holds no command: {command} ({error}).") from None


def tool(name: str, remedy: str) -> str:
    if (found := shutil.which(name)) is None:
        raise ExportError(f"Cannot find '{name}'. {remedy}")
    return str(Path(found).absolute())


def execute(command: list[str], folder: Path) -> None:
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=_PATIENCE)
    except (subprocess.SubprocessError, OSError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace")[:2000].strip() or error
        raise ExportError(f"{Path(command[0]).name} failed, so nothing was written:\n{said}") from error
