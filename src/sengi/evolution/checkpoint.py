"""Checkpoints: the champion's model file, with all that the search needs to go on exactly."""

import math
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.evolution.history import Generation
from sengi.evolution.judging import Grade
from sengi.evolution.run import MOST_FINALISTS, EvolutionPlan, Progress, Verdict
from sengi.evolution.strategies import STRATEGIES, Search
from sengi.evolution.strategies.base import State
from sengi.evolution.tasks import Task
from sengi.evolution.tasks.base import Workload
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
    ) -> tuple[Progress, list[Generation]] | None:
        """Keep this run. Gives the stored one, if there is one and it is the same; `network` takes its scaling."""
        self._plan = plan
        self._conditions = {
            "task": task.name,
            "step limit": getattr(task, "steps", None),
            "strategy": repr(plan.strategy),
            **plan.workload._asdict(),
            "seed": plan.seed,
        }
        return self._resume(network, task) if self.resuming else None

    def _resume(self, network: Network, task: Task) -> tuple[Progress, list[Generation]]:
        stored = self.network_like(network)
        with container.reading(self.path) as (document, _):
            conditions = dict(document["evolution"])
        if conditions.get("step limit") == STEP_LIMIT and isinstance(task, Gym) and "paced" not in conditions:
            conditions["step limit"] = task.steps  # format 1 knew no limit but a registered one
        self._check_conditions({"paced": False} | conditions)
        fresh = self._plan.strategy.start(network.params, self._plan.workload.population).state
        with container.reading(self.path) as (_, arrays):
            rows = table(arrays["evolution.history"], len(Generation._fields)).tolist()
            history = [Generation(number, *row[1:]) for number, row in enumerate(rows, 1)]
            checks.whole("The number of generations", len(history))
            state = {name: _like(array, arrays[f"search.{name}"]) for name, array in fresh.items()}
            self._rehearse(state, len(history))
            progress = self._progress(arrays, state, history, stored.params)
        network.take_from(stored)
        return progress, history

    def _progress(
        self, arrays: dict[str, Array], state: State, history: list[Generation], best: Array
    ) -> Progress:
        stored, workload = arrays["evolution.champions"], self._plan.workload
        count = checks.whole("The number of champions", len(stored), 2, 1 + MOST_FINALISTS)
        champions = checked(stored, (count, best.size))
        played = len(history) * workload.population * workload.episodes
        ungraded = [
            history[-1].champion,
            math.nan,
            0,
            0,
            -math.inf,
            played,
            1,
            math.inf,
        ]  # as format 1 left it
        (standing,) = table(arrays.get("evolution.standing", np.array([ungraded])), len(ungraded)).tolist()
        fitness, error, episodes, is_final, reaches, played, noisy, target = standing
        verdict = Verdict(best, Grade(fitness, error, int(episodes)), bool(is_final), reaches)
        return Progress(
            state, champions[0], champions[1:], verdict, len(history), int(played), bool(noisy), target
        )

    def write(
        self, network: Network, progress: Progress, history: list[Generation], *, if_due: bool = False
    ) -> None:
        if not progress.generation or (if_due and not self._is_late):
            return
        best, grade, is_final, reaches = progress.verdict
        document, arrays = network_to_contents(network.like(best))
        arrays |= {f"search.{name}": array for name, array in progress.state.items()}
        arrays["evolution.history"] = np.array(history[: progress.generation], np.float64)
        arrays["evolution.champions"] = np.array([progress.first, *progress.champions])
        standing = *grade, is_final, reaches, progress.played, progress.noisy, progress.target
        arrays["evolution.standing"] = np.array([standing], np.float64)
        self._write(container.Contents(document | {"evolution": self._conditions}, arrays))

    @np.errstate(all="ignore")
    def _rehearse(self, state: State, generation: int) -> None:
        """Only a strategy knows what its state means. Its functions are pure, so try them on a made-up fitness."""
        plan = self._plan
        search = Search(plan.strategy, state, plan.workload.population, plan.seed, generation)
        candidates = search.ask()
        search.tell(np.arange(search.population))
        if not (np.isfinite(candidates).all() and np.isfinite(search.ask()).all()):
            raise ValueError("the state of its search gives candidates that are not finite")


def _workload_from(stored: dict[str, Any]) -> Workload:
    episodes, trials = (checks.whole(name, stored[name], 1, 100_000) for name in ("episodes", "trials"))
    ramps_up, paced = (checks.flag(name, stored.get(name, False)) for name in ("ramps_up", "paced"))
    return Workload(checks.whole("population", stored["population"], 4), episodes, trials, ramps_up, paced)


def _like(fresh: Array, stored: Array) -> Array:
    return stored.reshape(fresh.shape).astype(fresh.dtype)
