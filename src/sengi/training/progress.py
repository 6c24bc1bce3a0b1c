"""Progress bars, on a terminal or in a notebook. A log file gets nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from sengi.training.history import Epoch

Watcher: TypeAlias = Callable[[str, float], None]  # is told the stage of the work, and the share that is done


@contextmanager
def stage_bar(*, shown: bool = True, transient: bool = True) -> Iterator[Watcher]:
    if not shown:
        yield lambda stage, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield lambda stage, done: None
        return
    columns = BarColumn(), TimeElapsedColumn(), "{task.description}"
    with Progress(*columns, console=console, redirect_stdout=False, transient=transient) as bar:
        task = bar.add_task("Preparing", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


@contextmanager
def progress_bar(epochs: int) -> Iterator[Callable[[Epoch], None]]:
    """A callback for `fit`."""
    with stage_bar(transient=False) as watcher:

        def show(epoch: Epoch) -> None:
            held_out = "" if epoch.validation_loss is None else f", validation {epoch.validation_loss:.4g}"
            watcher(f"epoch {epoch.epoch}/{epochs}, loss {epoch.loss:.4g}{held_out}", epoch.epoch / epochs)

        yield show
