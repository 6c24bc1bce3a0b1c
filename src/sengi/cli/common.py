"""The arguments and options that several commands share, and their remarks to the user."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from sengi import checks
from sengi.errors import InputError

THREADS = 4


def _checked_effort(effort: float) -> float:
    return checks.real("--effort", effort, above=0, most=1000)


def interval_option(help: str) -> Any:
    def checked(level: float | None) -> float | None:
        return None if level is None else checks.real("--interval", level, above=0, below=1)

    return typer.Option("--interval", callback=checked, help=help, metavar="LEVEL")


def column_option(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar="COLUMN")


Data: TypeAlias = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A CSV, TSV, xlsx, Parquet, MATLAB or NumPy file, or - for standard input."
    ),
]
Model: TypeAlias = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Seed: TypeAlias = Annotated[int, typer.Option(min=0, help="Fixes every random choice.", metavar="N")]
Effort: TypeAlias = Annotated[
    float, typer.Option(callback=_checked_effort, help="More is slower and more accurate.", metavar="FACTOR")
]
Threads: TypeAlias = Annotated[
    int,
    typer.Option(min=1, max=1024, help="Cores to use. The result is the same with any number.", metavar="N"),
]
MaxBytes: TypeAlias = Annotated[
    int | None,
    typer.Option(
        min=1,
        help="A size budget, for a chip: the most bytes of constants in a float export.",
        metavar="BYTES",
    ),
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
NewModel: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        "--model",
        "-o",
        help="Save the model here. [default: a new file, named after the first argument]",
        metavar="MODEL",
    ),
]
Report: TypeAlias = Annotated[
    Path | None, typer.Option(help="Write a page of charts that judge the model.", metavar="PAGE.html")
]
Time: TypeAlias = Annotated[
    str | None,
    column_option(
        "Time stamps, which give the order and the gaps. [default: a column that looks like a clock]"
    ),
]
NoTime: TypeAlias = Annotated[
    bool,
    typer.Option("--no-time", help="Read no time stamps: take the rows as even steps, the oldest first."),
]


def time_choice(time: str | None, no_time: bool) -> str | bool:
    """The two options as `read_log` takes them."""
    if time is not None and no_time:
        raise InputError("--time and --no-time contradict each other. Give one.")
    return not no_time if time is None else time


def remark(lines: Iterable[str]) -> None:
    """Tell the user something, apart from the data on standard output."""
    for line in lines:
        print(line, file=sys.stderr)
