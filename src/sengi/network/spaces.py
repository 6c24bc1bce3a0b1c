"""The form in which an environment gives its observations and takes its actions, as plain data."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.actions import Actions, Choice, action_size
from sengi.network.forms import Form, form_from_json, form_to_json

MISFIT = (TypeError, ValueError, LookupError)  # what `flatten` raises for a value of another form


class Numbers(NamedTuple):
    """An array, which is read in C order."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def flatten(self, value: Any) -> Array:
        array = np.array(value, np.float64)
        if array.shape != self.shape and not (array.size == self.size == 1 and array.ndim <= 1):
            raise ValueError(f"its shape is {array.shape}, not {self.shape}")
        return array.ravel()


class OneHot(NamedTuple):
    """An array of whole numbers. Each has one of `counts` values from its `firsts` on, and an input for each."""

    shape: tuple[int, ...]
    firsts: tuple[int, ...]
    counts: tuple[int, ...]

    @property
    def size(self) -> int:
        return sum(self.counts)

    def flatten(self, value: Any) -> Array:
        numbers = [value] if type(value) is int and not self.shape else self._numbers(value)
        flags, start = np.zeros(self.size), 0
        for number, first, count in zip(numbers, self.firsts, self.counts, strict=True):
            if not first <= number < first + count or number % 1:
                raise ValueError(f"{number:g} is not a whole number from {first} to {first + count - 1}")
            flags[start + int(number) - first] = 1
            start += count
        return flags

    def _numbers(self, value: Any) -> Any:
        if np.shape(value) != self.shape:
            raise ValueError(f"its shape is {np.shape(value)}, not {self.shape}")
        return np.asarray(value, np.float64).ravel().tolist()


class Group(NamedTuple):
    """A tuple or a dictionary, whose parts are read in the order of `keys`."""

    keys: tuple[int | str, ...]
    parts: tuple["Layout", ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def flatten(self, value: Any) -> Array:
        if not isinstance(value, Mapping) and len(value) != len(self.keys):
            raise ValueError(f"it has {len(value)} parts, not {len(self.keys)}")
        return np.concatenate(
            [part.flatten(value[key]) for key, part in zip(self.keys, self.parts, strict=True)]
        )


Layout: TypeAlias = Numbers | OneHot | Group


class Spaces(NamedTuple):
    """How an observation becomes a network's inputs, and the form of an action."""

    observation: Layout
    action: Form

    def inputs(self, observation: Any) -> Any:
        """The inputs for an observation, or for rows of them. What is flat already stays as it is."""
        try:
            return self.observation.flatten(observation)
        except MISFIT as error:
            if self._is_flat(observation):
                return observation
            with suppress(*MISFIT):
                return np.stack([self.observation.flatten(row) for row in observation])
            raise InputError(
                f"act takes an observation of the champion's environment, or rows of them, but it got "
                f"{checks.brief(observation)}: {describe_misfit(error)}."
            ) from None

    def _is_flat(self, value: Any) -> bool:
        """A vector of states may be as long as one state's flags, so those must be a single 1 among zeros."""
        try:
            array = np.asarray(value, np.float64)
        except MISFIT:
            return False
        if array.ndim == 1 and isinstance(self.observation, OneHot) and not self.observation.shape:
            return len(array) == self.observation.size and np.count_nonzero(array) == array.sum() == 1
        return array.ndim in (1, 2) and array.shape[-1] == self.observation.size


def describe_misfit(error: Exception) -> str:
    return f"it lacks the part {error}" if isinstance(error, KeyError) else str(error).rstrip(".")


def spaces_to_json(spaces: Spaces) -> dict[str, Any]:
    return {"observation": _layout_to_json(spaces.observation), "action": form_to_json(spaces.action)}


def spaces_from_json(data: dict[str, Any], inputs: int, outputs: int, actions: Actions) -> Spaces:
    layout, form = _layout_from_json(data["observation"]), form_from_json(data["action"])
    fits = form.size == action_size(actions, outputs) and isinstance(actions, Choice) != bool(
        form.type or form.parts
    )
    if layout.size != inputs or form.outputs != outputs or not fits:
        raise ValueError(f"its spaces should hold {inputs} inputs and {outputs} outputs, and fit its actions")
    return Spaces(layout, form)


def _layout_to_json(layout: Layout) -> dict[str, Any]:
    if isinstance(layout, Group):
        return {"keys": layout.keys, "parts": [_layout_to_json(part) for part in layout.parts]}
    return layout._asdict()


def _layout_from_json(data: dict[str, Any]) -> Layout:
    if "keys" in data:
        keys, parts = tuple(data["keys"]), tuple(map(_layout_from_json, data["parts"]))
        if len(keys) != len(parts) or not all(isinstance(key, int | str) for key in keys):
            raise ValueError("each part of an observation should have a name or a number")
        return Group(keys, parts)
    shape = _wholes(data["shape"])
    if "counts" not in data:
        return Numbers(shape)
    firsts, counts = _wholes(data["firsts"], -(2**63)), _wholes(data["counts"])
    if not len(firsts) == len(counts) == math.prod(shape):
        raise ValueError("each whole number of an observation should have a first value and a count")
    return OneHot(shape, firsts, counts)


def _wholes(values: Any, least: int = 0) -> tuple[int, ...]:
    return tuple(checks.whole("A size", value, least) for value in values)
