"""The page for a run of `evolve`: the game itself where it can be drawn, and how the champions grew."""

from collections.abc import Mapping

from sengi.evolution.history import EvolveResult
from sengi.evolution.tasks import Simulator, Task
from sengi.report.charts import fitness_curves, rating_curve
from sengi.report.game import game_parts
from sengi.report.page import element, facts

_RATED = (
    "Elo ratings, from games between these champions and a random player, whose rating is 0. "
    "A lead of 200 takes three points in four."
)


def evolution_parts(result: EvolveResult, task: Task, settings: Mapping[str, object]) -> list[str]:
    parts = [element("p", result), facts(settings)]
    if isinstance(task, Simulator) and task.drawing:
        parts += game_parts(result, task)
    if result.ratings:  # the members' fitness says little, since their rivals improve with them
        return [*parts, element("h2", "Rating"), element("p", _RATED), rating_curve(result.ratings)]
    return [*parts, element("h2", "Fitness"), fitness_curves(result.history)]
