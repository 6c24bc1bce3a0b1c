"""`sengi control`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from sengi import checks
from sengi.cli.common import Effort, Json, NewModel, Report, Seed
from sengi.cli.outputs import Outputs, unused
from sengi.control.duty import MOVE_COST, check_plant
from sengi.errors import InputError
from sengi.formats.model_file import load


def control(
    plant: Annotated[Path, typer.Argument(metavar="PLANT", help="A model file from identify.")],
    setpoints: Annotated[
        list[str],
        typer.Option(
            "--setpoint",
            help="An output to hold, and the range of its setpoints. Repeatable.",
            metavar="NAME=LOW:HIGH",
        ),
    ],
    limits: Annotated[
        list[str] | None,
        typer.Option(
            "--limit",
            help="The range of an input. Repeatable. [default: for a lone input, that of the log]",
            metavar="NAME=LOW:HIGH",
        ),
    ] = None,
    model: NewModel = None,
    report: Report = None,
    law: Annotated[
        Literal["pi", "network"] | None, typer.Option(help="Save this one. [default: the better]")
    ] = None,
    move_cost: Annotated[
        float, typer.Option(min=0, max=1000, help="More makes the inputs move less.", metavar="COST")
    ] = MOVE_COST,
    effort: Effort = 1.0,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Design a controller for an identified plant.

    It tunes a PI controller, trains a small network, and saves the one that does better.

    \b
    Example:
      sengi control plant.sengi --setpoint level=4:8 --limit valve=0:6 -o controller.sengi
    """
    from sengi.control.design import design
    from sengi.control.track import Track

    destinations = Outputs.checked(model or unused(Path(f"{plant.stem}-controller.sengi")), report, plant)
    loaded = check_plant(load(plant))
    outputs = loaded.output_names or [f"y{i}" for i in range(loaded.topology.outputs)]
    inputs = loaded.input_names or [f"x{i}" for i in range(loaded.topology.inputs)]
    ranges = (
        _by_name("--setpoint", setpoints, "output", outputs),
        _by_name("--limit", limits or [], "input", inputs),
    )
    if inputs[1:] and (
        unsaid := [name for name, pair in zip(inputs, ranges[1], strict=True) if pair is None]
    ):
        raise InputError(
            f"This plant has several inputs, so give {unsaid[0]!r} a --limit too: LOW:HIGH if the controller may move "
            "it, or its usual value if it is only measured, such as the weather."
        )
    done = design(Track(loaded, *ranges, move_cost=move_cost), law, effort, True, seed)
    controller, parts = done.controller, []
    if destinations.report:
        from sengi.report.control import loop_parts

        parts = loop_parts(done)
    held = [name for name, pair in zip(outputs, ranges[0], strict=True) if pair]
    destinations.write(controller, f"Controlling {', '.join(held)}", parts)
    if as_json:
        names = {"held": held, "measured": outputs, "inputs": inputs, "sample_time": controller.sample_time}
        print(json.dumps(names | controller.findings["report"] | destinations.to_json(), indent=2))
    else:
        print(controller.summary(), *destinations.describe(), sep="\n")


def _by_name(
    option: str, given: list[str], side: str, names: Sequence[str]
) -> list[tuple[float, float] | None]:
    """A range, or None, for each name. One number is a range too."""
    ranges: dict[str, tuple[float, float]] = {}
    for text in given:
        name, sign, ends = text.rpartition("=")
        try:
            low, high = map(float, ends.split(":") if ":" in ends else [ends] * 2)
        except ValueError:
            sign = ""
        if not sign:
            raise InputError(
                f"{option} takes a name and a range, as in {names[0] + '=4:8'!r}, but got {checks.brief(text)}."
            )
        name = name if name in names else name.strip()
        checks.named(side, name, dict.fromkeys(names))
        if name in ranges:
            raise InputError(f"{option} is given twice for {name!r}. Give one range.")
        ranges[name] = low, high
    return [ranges.get(name) for name in names]
