"""`sengi evolve`."""

import json
import math
import re
from pathlib import Path
from typing import Annotated

import typer

import sengi
from sengi.cli.common import Json, NewModel, Report, Seed
from sengi.cli.outputs import Outputs, same_file, unused
from sengi.cli.task_file import named_task
from sengi.errors import InputError
from sengi.evolution.checkpoint import EvolutionCheckpoint
from sengi.evolution.strategies import STRATEGIES
from sengi.evolution.tasks import BUILT_IN, Match
from sengi.storage.atomic import refuse_to_replace


def _count(help: str, least: int = 1) -> typer.models.OptionInfo:
    return typer.Option(min=least, help=help, metavar="N")


def evolve(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help=f"Your own, as game.py:task; a Gymnasium id; or one of: {', '.join(BUILT_IN)}.",
        ),
    ],
    model: NewModel = None,
    report: Report = None,
    generations: Annotated[int | None, _count("The most generations. [default: by task]")] = None,
    target: Annotated[
        float | None,
        typer.Option(
            help="Stop at this fitness. [default: a perfect score, if there is one]", metavar="FITNESS"
        ),
    ] = None,
    hidden: Annotated[
        list[int] | None, _count("A hidden layer's size. Repeatable. [default: 16, or 32 in a match]")
    ] = None,
    memory: Annotated[
        bool,
        typer.Option(
            "--memory", help="Let the hidden layers remember, for a game that shows only part of its state."
        ),
    ] = False,
    strategy: Annotated[
        str | None, typer.Option(help=f"One of: {', '.join(STRATEGIES)}. [default: by task]", metavar="NAME")
    ] = None,
    population: Annotated[int | None, _count("Members in a generation. [default: by task]", 4)] = None,
    episodes: Annotated[int | None, _count("Episodes for each member. [default: by task]")] = None,
    workers: Annotated[int, _count("Cores to use. The result is the same with any number.")] = 1,
    checkpoint: Annotated[
        Path | None, typer.Option(help="Keep the run in this file.", metavar="FILE")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint, if it exists.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Evolve a network that plays a game or a control task.

    \b
    Examples:
      sengi evolve flappy -o bird.sengi --report bird.html
      sengi evolve game.py:task --report game.html
    """
    chosen, source = named_task(task)
    hidden = hidden or [32 if isinstance(chosen, Match) else 16]
    model = model or unused(Path(re.sub(r"\W", "-", source.stem if source else task) + ".sengi"))
    outputs = Outputs.checked(model, report, *filter(None, [source]))
    name = source.name if source else chosen.name
    _check_checkpoint(checkpoint, resume, outputs)
    sizes = [chosen.inputs or 0, *hidden, chosen.outputs or 0]
    network = (sengi.RNN if memory else sengi.MLP)(sizes, ["tanh"] * len(hidden) + ["ident"], seed=seed)
    file = EvolutionCheckpoint(checkpoint, resume=resume) if checkpoint else None
    usual = file.defaults(network, chosen)[0] if file else chosen.strategy
    result = sengi.evolve(
        network,
        chosen,
        strategy,
        generations=generations,
        target=chosen.perfect if target is None else target,
        population=population,
        episodes=episodes,
        checkpoint=checkpoint,
        resume=resume,
        workers=workers,
        progress=True,
        seed=seed,
    )
    if result.reason == "interrupted":  # what was gained is kept, but replaces nothing
        outputs = outputs.interrupted()

    strategy, parts = strategy or usual, []
    if outputs.report:
        from sengi.report.evolution import evolution_parts

        settings = {"layers": "-".join(map(str, sizes)), "strategy": strategy, "seed": seed}
        parts = evolution_parts(result, chosen, settings)
    outputs.write(result.best, f"Evolving {name}", parts)
    if as_json:
        summary = {
            "task": name,
            "strategy": strategy,
            "layers": sizes,
            "generations": result.generations,
            "reason": result.reason,
            "fitness": _finite(result.fitness),
            "standard_error": _finite(result.standard_error),
            "episodes": result.episodes,
            **({"rating": result.ratings[-1].elo} if result.ratings else {}),
            **outputs.to_json(),
        }
        print(json.dumps(summary, indent=2))
    else:
        print(result, *outputs.describe(), sep="\n")
    if result.reason == "interrupted":
        raise typer.Exit(130)


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _check_checkpoint(checkpoint: Path | None, resume: bool, outputs: Outputs) -> None:
    if checkpoint is None:
        if resume:
            raise InputError("--resume needs a file: add --checkpoint FILE.")
    elif any(same_file(checkpoint, path) for path in outputs if path):
        raise InputError("The model, the report and the checkpoint each need a file of their own.")
    elif not resume:
        refuse_to_replace(checkpoint, "Add --resume to go on from it, or delete it to start afresh.")
