"""A task from the user's own file, named as `game.py:task`."""

import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from sengi import checks
from sengi.errors import InputError, SengiError
from sengi.evolution.tasks import Task, as_task

_REFERENCE = re.compile(r"(.+\.py)(?::(\w*))?", re.I | re.S)


def named_task(text: str) -> tuple[Task, Path | None]:
    """The task that a command names, and the file that it is from, if any."""
    reference = _REFERENCE.fullmatch(text)
    if reference is None:
        return as_task(text), None
    path, name = Path(reference[1]).expanduser(), reference[2] or "task"
    names = _run(path)
    if name not in names:
        tasks = [f"{path}:{key}" for key, value in names.items() if isinstance(value, Task)]
        remedy = f"Try {' or '.join(tasks)}." if tasks else f"End it with {name} = sg.tasks.Simulator(...)."
        raise InputError(f"{path} defines no {checks.brief(name)}. {remedy}")
    task = as_task(names[name])
    if task.inputs is None or task.outputs is None:
        raise InputError(
            f"{path}:{name} does not say how many inputs and outputs a player has. "
            "Name a Simulator, a Match or a function that makes a Gymnasium environment, or call sg.evolve."
        )
    return task, path


def _run(path: Path) -> dict[str, Any]:
    """Run it as a module that can import its neighbours. What is under `if __name__ == "__main__"` is left out."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    sys.path.insert(0, str(path.resolve().parent))
    try:
        return runpy.run_path(str(path), run_name="<task>")
    except SengiError:
        raise
    except Exception as error:
        lines = [
            call.lineno for call in traceback.extract_tb(error.__traceback__) if call.filename == str(path)
        ]
        place = f", at line {lines[-1]}" if lines else ""
        raise InputError(f"{path} raised {type(error).__name__}{place}: {error}") from error
