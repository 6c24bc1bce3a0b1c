"""Strategies search among vectors through ask and tell. They know nothing of networks."""

from typing import Any

from sengi import checks
from sengi.evolution.strategies.base import Search, Strategy
from sengi.evolution.strategies.cellular import Cellular
from sengi.evolution.strategies.cmaes import CMAES
from sengi.evolution.strategies.genetic import Genetic
from sengi.evolution.strategies.mixed import Mixed
from sengi.evolution.strategies.openai import OpenAIES, Restless

__all__ = ["CMAES", "STRATEGIES", "Genetic", "OpenAIES", "Search", "Strategy", "as_strategy"]

STRATEGIES: dict[str, Strategy] = {
    "cmaes": CMAES(),
    "separable_cmaes": CMAES(separable=True),
    "openai_es": OpenAIES(),
    "restless": Restless(),
    "genetic": Genetic(),
    "cellular": Cellular(),
    "mixed": Mixed(),
}


def as_strategy(value: Any) -> Strategy:
    if isinstance(value, type) and issubclass(value, Strategy):
        return value()
    return value if isinstance(value, Strategy) else checks.named("strategy", value, STRATEGIES)
