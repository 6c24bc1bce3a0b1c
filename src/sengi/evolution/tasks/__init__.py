"""What networks are evolved for. `sg.tasks` shows these."""

import inspect
from typing import Any

from sengi import checks
from sengi.errors import InputError
from sengi.evolution.tasks.base import Task
from sengi.evolution.tasks.control import Acrobot, CartPole, MountainCarContinuous, Pendulum
from sengi.evolution.tasks.function import Function
from sengi.evolution.tasks.games import Flappy, Foraging
from sengi.evolution.tasks.gym import Gym
from sengi.evolution.tasks.match import Match
from sengi.evolution.tasks.simulator import Simulator

__all__ = [
    "Acrobot",
    "CartPole",
    "Flappy",
    "Foraging",
    "Function",
    "Gym",
    "Match",
    "MountainCarContinuous",
    "Pendulum",
    "Simulator",
    "Task",
]

BUILT_IN = {
    kind.__name__.lower(): kind
    for kind in (CartPole, Acrobot, Pendulum, MountainCarContinuous, Flappy, Foraging)
}


def as_task(value: Any) -> Task:
    """A task, a built-in's name or class, a Gymnasium id or factory, or a function of a network."""
    if isinstance(value, str):
        name = value.lower().replace("-", "").replace("_", "")
        try:
            return BUILT_IN[name]() if name in BUILT_IN else Gym(value)
        except InputError as error:
            raise InputError(f"{error}{checks.suggestion(value, BUILT_IN)}") from error.__cause__
    if isinstance(value, Task):
        return value
    if isinstance(value, type) and issubclass(value, Task):
        return value()  # type: ignore[call-arg,unused-ignore]
    if not callable(value):
        remedy = " Pass a function that makes it." if hasattr(value, "action_space") else ""
        raise InputError(
            "task must be one of sg.tasks, a Gymnasium id, a function that makes an environment, or a "
            f"function from a network to its fitness, but it is {checks.brief(value)}.{remedy}"
        )
    return Gym(value) if _is_factory(value) else Function(value)


def _is_factory(function: Any) -> bool:
    """Whether it needs no argument. One that takes `*args` is most likely a fitness behind a decorator."""
    try:
        signature = inspect.signature(function)
        signature.bind()
    except (TypeError, ValueError):
        return False
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    return isinstance(function, type) or inspect.Parameter.VAR_POSITIONAL not in kinds
