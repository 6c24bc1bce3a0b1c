"""Checkpoints: the champion's model file, with all that the search needs to go on exactly."""

import math
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.evolution.history import Generation
from sengi.evolution.judging import Grade
from sengi.evolution.run import MOST_FINALISTS, EvolutionPlan, Standing, Verdict
from sengi.evolution.self_play import hall_generations
from sengi.evolution.strategies import STRATEGIES, Search
from sengi.evolution.strategies.base import State
from sengi.evolution.tasks import Match, Task
from sengi.evolution.tasks.base import Workload, name_of
from sengi.evolution.tasks.gym import STEP_LIMIT, Gym
from sengi.network.contents import checked, network_to_contents, table
from sengi.network.network import Network
from sengi.storage import container
from sengi.training.checkpoint_file import CheckpointFile


class EvolutionCheckpoint(CheckpointFile):
    """The file at `path`. It is written after each generation, or once a second if they are faster."""

    section, call, seconds_between = "evolution", "evolve", 1.0

    def defaults(self, network: Network, task: Task) -> tuple[str, Workload]:
        """The strategy and workload for a call that names none. A stored run keeps its own, whatever today's are."""
        if not self.resuming:
            return task.strategy, task.workload
        self.network_like(network)
        with container.reading(self.path) as (document, _):
            stored = document["evolution"]
            names = [name for name, strategy in STRATEGIES.items() if repr(strategy) == stored["strategy"]]
            return (names[0] if names else task.strategy), _workload_from(stored)

    def open(
        self, network: Network, task: Task, plan: EvolutionPlan
    ) -> tuple[Standing, list[Generation]] | None:
        """Keep this run. Gives the stored one, if there is one and it is the same; `network` takes its scaling."""
        self._plan = plan
        self._conditions = {
            "task": name_of(task),
            "step limit": getattr(task, "steps", None),
            "strategy": repr(plan.strategy),
            **plan.workload._asdict(),
            "seed": plan.seed,
        }
        return self._resume(network, task) if self.resuming else None

    def _resume(self, network: Network, task: Task) -> tuple[Standing, list[Generation]]:
        stored = self.network_like(network)
        with container.reading(self.path) as (document, _):
            conditions = dict(document["evolution"])
        if conditions.get("step limit") == STEP_LIMIT and isinstance(task, Gym) and "paced" not in conditions:
            conditions["step limit"] = task.steps  # format 1 knew no limit but a registered one
        self._check_conditions({"paced": False, "budgeted": False} | conditions)
        fresh = self._plan.strategy.start(network.params, self._plan.workload.population).state
        with container.reading(self.path) as (_, arrays):
            rows = table(arrays["evolution.history"], len(Generation._fields)).tolist()
            history = [Generation(number, *row[1:]) for number, row in enumerate(rows, 1)]
            checks.whole("The number of generations", len(history))
            state = {name: _like(array, arrays[f"search.{name}"]) for name, array in fresh.items()}
            self._rehearse(state, len(history))
            standing = self._standing(arrays, state, history, stored.params)
            if isinstance(task, Match):
                hall = checked(
                    arrays["evolution.hall"], (len(hall_generations(len(history))), stored.params.size)
                )
                standing = standing._replace(hall=tuple(hall))
        network.take_from(stored)
        return standing, history

    def _standing(
        self, arrays: dict[str, Array], state: State, history: list[Generation], best: Array
    ) -> Standing:
        stored, workload = arrays["evolution.champions"], self._plan.workload
        count = checks.whole("The number of champions", len(stored), 2, 1 + MOST_FINALISTS)
        champions = checked(stored, (count, best.size))
        played = len(history) * workload.population * workload.episodes
        of_format_1 = np.array([[history[-1].champion, math.nan, 0, 0, -math.inf, played, 1, math.inf]])
        (numbers,) = table(arrays.get("evolution.standing", of_format_1), of_format_1.size).tolist()
        fitness, error, episodes, is_final, reaches, played, noisy, target = numbers
        verdict = Verdict(best, Grade(fitness, error, int(episodes)), bool(is_final), reaches)
        return Standing(
            state, champions[0], champions[1:], verdict, len(history), int(played), bool(noisy), target
        )

    def write(
        self, network: Network, standing: Standing, history: list[Generation], *, if_due: bool = False
    ) -> None:
        if not standing.generation or (if_due and not self._is_late):
            return
        best, grade, is_final, reaches = standing.verdict
        document, arrays = network_to_contents(network.like(best))
        arrays |= {f"search.{name}": array for name, array in standing.state.items()}
        arrays["evolution.history"] = np.array(history[: standing.generation], np.float64)
        arrays["evolution.champions"] = np.array([standing.first, *standing.champions])
        if standing.hall:
            arrays["evolution.hall"] = np.array(standing.hall)
        numbers = *grade, is_final, reaches, standing.played, standing.noisy, standing.target
        arrays["evolution.standing"] = np.array([numbers], np.float64)
        self._write(container.Contents(document | {"evolution": self._conditions}, arrays))

    @np.errstate(all="ignore")
    def _rehearse(self, state: State, generation: int) -> None:
        """Check a stored state by a generation with a made-up fitness, since only a strategy knows what it means."""
        plan = self._plan
        search = Search(plan.strategy, state, plan.workload.population, plan.seed, generation)
        candidates = search.ask()
        search.tell(np.arange(search.population))
        if not (np.isfinite(candidates).all() and np.isfinite(search.ask()).all()):
            raise ValueError("the state of its search gives candidates that are not finite")


def _workload_from(stored: dict[str, Any]) -> Workload:
    episodes, trials = (checks.whole(name, stored[name], 1, 100_000) for name in ("episodes", "trials"))
    flags = (checks.flag(name, stored.get(name, False)) for name in ("paced", "budgeted"))
    ramp = stored.get("ramps_up", 0)  # a flag in format 1
    ramps_up = checks.whole("ramps_up", int(ramp) if isinstance(ramp, bool) else ramp, 0)
    return Workload(checks.whole("population", stored["population"], 4), episodes, trials, ramps_up, *flags)


def _like(fresh: Array, stored: Array) -> Array:
    return stored.reshape(fresh.shape).astype(fresh.dtype)
