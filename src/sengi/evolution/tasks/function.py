"""Any Python function from a network to its fitness."""

import inspect
import numbers
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.evolution.tasks.base import Task
from sengi.network.network import Network


class Function(Task):
    """A fitness function as a task. Each call gets a network of its own, and a parameter `seed` gets the episode's
    seed, which is the same for all members that the strategy compares."""

    name = "a function"

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._takes_seed = function, False
        with suppress(TypeError, ValueError):  # some built-in callables have no signature
            self._takes_seed = "seed" in inspect.signature(function).parameters

    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        pairs = zip(members, seeds.tolist(), strict=True)
        return np.array([self._call(network.like(params[member], seed), seed) for member, seed in pairs])

    def _call(self, network: Network, seed: int) -> float:
        value = self._function(network, seed=seed) if self._takes_seed else self._function(network)
        number = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
        if not isinstance(number, numbers.Real):
            raise InputError(f"The fitness function must return one number, but it returned {brief(value)}.")
        return float(number)
