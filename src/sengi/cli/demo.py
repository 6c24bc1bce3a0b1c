"""`sengi demo`: it writes sample data, and runs the very commands that it prints."""

from contextlib import chdir
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import typer

from sengi.checks import as_typed
from sengi.cli.common import Effort
from sengi.cli.outputs import unused
from sengi.errors import InputError


def demo(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--folder",
            help="A new or empty folder for the files. [default: sengi-demo, numbered if that exists]",
            metavar="FOLDER",
        ),
    ] = None,
    effort: Effort = 0.3,
) -> None:
    """Show a table, a plant from its log to a controller in C, and a game.

    It needs no download, and writes the data, the models and their reports into a folder of their own.
    """
    folder = _empty_folder(folder)
    jobs = {
        "A table: read handwritten digits of 8 × 8 pixels (Alpaydin and Kaynak, UCI).": (
            f"fit digits.csv --target digit --task classification --effort {effort:g}{_kept('digits')}"
        ),
        "A plant: simulate the level in the lower of two tanks, from a valve above them.": (
            f"identify tanks.csv --input valve --output level --effort {effort:g}{_kept('tanks')}"
        ),
        "A controller: hold that level at any setpoint from 20 to 50.": (
            f"control tanks.sengi --setpoint level=20:50 --limit valve=0.1:1 --effort {effort:g}{_kept('loop')}"
        ),
        "Firmware: write that controller as C.": "export loop.sengi loop.c",
        "A game: evolve a bird that flies between pipes for 20,000 frames.": f"evolve flappy{_kept('bird')}",
    }
    print(f"$ cd {as_typed(str(folder))}")
    with chdir(folder):
        _digits().write_csv("digits.csv")
        _tanks().write_csv("tanks.csv", float_precision=3)
        for number, (title, line) in enumerate(jobs.items(), 1):
            print(f"\n{number}. {title}\n$ sengi {line}", flush=True)
            if status := context.find_root().command.main(line.split(), "sengi", standalone_mode=False):
                raise typer.Exit(status)
    print(f"\nThe data and the models are in {folder}. Open the reports in a browser:")
    pages = (line.split()[-1] for line in jobs.values() if "--report" in line)
    print(*(f"  {(folder / page).resolve().as_uri()}" for page in pages), sep="\n")


def _kept(name: str) -> str:
    return f" -o {name}.sengi --report {name}.html"


def _empty_folder(asked: Path | None) -> Path:
    folder = asked.expanduser() if asked else unused(Path("sengi-demo"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use, and the demo replaces nothing. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _digits() -> pl.DataFrame:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return pl.DataFrame(digits.data.astype(int), digits.feature_names).with_columns(digit=digits.target)


def _tanks() -> pl.DataFrame:
    """A slow valve fills a tank that drains into another, each by the root of its level. The sensor is noisy."""
    random = np.random.default_rng(0)
    valve = np.repeat(random.uniform(0.1, 1, 40), 15)
    upper, lower, levels = 0.3, 0.3, []
    for step in range(len(valve)):
        levels.append(100 * lower + random.normal(0, 0.5))
        inflow, between, outflow = valve[max(step - 2, 0)], np.sqrt(upper), np.sqrt(lower)
        upper, lower = upper + 0.25 * (inflow - between), lower + 0.2 * (between - outflow)
    return pl.DataFrame({"valve": valve, "level": levels})
