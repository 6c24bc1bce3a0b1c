"""Functions that are told of each epoch or generation, and may stop the run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sengi import checks
from sengi.errors import InputError


def as_callbacks(callbacks: Any) -> list[Callable[[Any], object]]:
    found = [callbacks] if callable(callbacks) else checks.listed("callbacks", callbacks, "[print]")
    if not all(map(callable, found)):
        raise InputError(f"callbacks must be functions of one record, but they are {checks.brief(found)}.")
    return found


def asked_to_stop(callbacks: Sequence[Callable[[Any], object]], record: object) -> bool:
    """Call them all. Only True stops a run, so that a callback may end in a call that returns something."""
    answers = [callback(record) for callback in callbacks]
    return any(isinstance(answer, bool | np.bool_) and answer for answer in answers)
