"""A simulator in a page: the very formulas that were evolved on, and the champions, printed as JavaScript."""

import re
from typing import Any

from sengi.evolution.history import EvolveResult
from sengi.evolution.tasks import Simulator
from sengi.exporting.blueprint import blueprint_of
from sengi.exporting.javascript.formulas import functions
from sengi.exporting.javascript.module import source
from sengi.network.actions import Choice
from sengi.network.network import Network
from sengi.report.charts import COLOURS
from sengi.report.page import element, script


def game_parts(result: EvolveResult, task: Simulator) -> list[str]:
    code = game_code(task, [result.first, result.best])
    return [
        element("h2", "The game"),
        '<div id="game"></div>',
        script(["game.js", "play.js"], game_data(task), code),
    ]


def game_code(task: Simulator, players: list[Network]) -> str:
    """It defines `reset`, `step` and `draw`, from an array to an array, and `players`, which each start a player."""
    assert task.drawing is not None
    formulas = {"reset": task.rules.reset, "step": task.rules.step, "draw": task.drawing.formula}
    return f"{functions(formulas)}const players = [{', '.join(map(_player, players))}];"


def _player(network: Network) -> str:
    """The module that `export` writes, as a function that gives the function from an observation to outputs."""
    module = re.sub(r"^export ", "", source(blueprint_of(network)), flags=re.M)
    return f"(() => {{\n{module}return () => {'stream().step' if network.warmup else 'predict'};\n}})()"


def game_data(task: Simulator) -> dict[str, Any]:
    assert task.drawing is not None
    rules = task.rules
    sizes = "seats", "states", "observations", "outputs", "flags", "carried", "reset_draws", "step_draws"
    shapes = [[kind, COLOURS.get(colour, colour), *rest] for kind, colour, *rest in task.drawing.shapes]
    return {name: getattr(rules, name) for name in sizes} | {
        "steps": task.steps,
        "pace": task.pace,
        "chooses": isinstance(task.actions, Choice),
        "keys": [[key, action] for key, action in task.keys.items() if key is not None],
        "rest": task.keys.get(None),
        "clicks": task.drawing.has_clicks,
        "shapes": shapes,
    }
