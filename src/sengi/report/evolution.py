"""The page for a run of `evolve`: its fitness curve, and replays where the task can be drawn."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sengi.evolution.history import EvolveResult
from sengi.evolution.tasks import Simulator, Task
from sengi.network.network import Network
from sengi.report.charts import COLOURS, fitness_curves
from sengi.report.page import element, facts, script

_PLAYER = (
    '<div id="replays"></div><div id="controls"><button type="button">Pause</button>'
    '<input type="range" min="0" value="0" aria-label="Step"></div>'
)


def evolution_parts(result: EvolveResult, task: Task, settings: Mapping[str, object]) -> list[str]:
    parts = [element("p", result), facts(settings)]
    if isinstance(task, Simulator):
        players = {"Best of generation 1": result.first, "Champion": result.best}
        replays = [_replay(task, title, network) for title, network in players.items()]
        if replays[0]["shapes"]:
            parts += [
                element("h2", "The same new episode, before and after"),
                _PLAYER,
                script("replay.js", {"replays": replays, "pace": task.pace}),
            ]
    return [*parts, element("h2", "Fitness"), fitness_curves(result.history)]


def _replay(task: Simulator, title: str, network: Network) -> dict[str, Any]:
    states = task.replay(network).states
    shapes = [
        {
            "kind": kind,
            "colour": COLOURS[role],
            "numbers": [np.round(np.nan_to_num(value), 3).tolist() for value in numbers],
        }
        for kind, role, numbers in task.scene(states.T)
    ]
    return {
        "title": title,
        "fitness": f"{task.evaluate(network):.5g}",
        "steps": len(states),
        "shapes": shapes,
    }
