"""The form in which an environment takes its actions and gives its masks, as plain data."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.network.actions import FREE

_TYPES = {np.dtype(code).name: np.dtype(code).name for code in "?bhiqBHIQefd"}


class Form(NamedTuple):
    """An array of a shape and a type; with no type, a choice; or `parts` in a tuple, or under `keys`."""

    outputs: int  # of the network, which decide it
    shape: tuple[int, ...] = ()
    type: str | None = None
    parts: tuple["Form", ...] = ()
    keys: tuple[int | str, ...] | None = None

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts) if self.parts else math.prod(self.shape)

    def action(self, numbers: Any) -> Any:
        """The action that some numbers stand for. Rows of them give arrays with a row for each."""
        if self.type is not None:
            return numbers.astype(self.type).reshape(numbers.shape[:-1] + self.shape)
        if not self.parts:
            return numbers
        pieces = np.split(numbers, list(accumulate(part.size for part in self.parts))[:-1], axis=-1)
        values = [
            part.action(piece if part.type or part.parts else piece[..., 0].astype(np.int64)[()])
            for part, piece in zip(self.parts, pieces, strict=True)
        ]
        return tuple(values) if self.keys is None else dict(zip(self.keys, values, strict=True))

    def flags(self, mask: Any) -> Array:
        """A number for each output, from a mask as Gymnasium's `sample` takes it, or from one that is flat already."""
        if mask is None:
            return np.full(self.outputs, FREE)
        if isinstance(mask, np.ndarray) or not (self.parts or self.type):
            return np.ravel(mask) if np.shape(mask) == self.shape else np.asarray(mask)
        if isinstance(mask, Mapping):
            mask = [mask[key] for key in self.keys or ()]
        if len(mask) == len(self.parts) and not all(map(np.isscalar, mask)):
            return np.concatenate([part.flags(own) for part, own in zip(self.parts, mask, strict=True)])
        return _joined(mask)


def _joined(mask: Any) -> Array:
    return (
        np.concatenate([_joined(part) for part in mask]) if isinstance(mask, tuple | list) else np.ravel(mask)
    )


def form_to_json(form: Form) -> dict[str, Any]:
    return form._asdict() | {"parts": [form_to_json(part) for part in form.parts]}


def form_from_json(data: dict[str, Any]) -> Form:
    outputs = checks.whole("The number of outputs", data["outputs"])
    shape = tuple(checks.whole("A size", size, 0) for size in data["shape"])
    parts, keys = tuple(map(form_from_json, data["parts"])), data["keys"]
    if keys is not None and (len(keys) != len(parts) or not all(isinstance(key, int | str) for key in keys)):
        raise ValueError("each part of an action should have a name or a number")
    name = None if data["type"] is None else checks.named("type", data["type"], _TYPES)
    if (shape and not name) or (parts and (name or outputs != sum(part.outputs for part in parts))):
        raise ValueError("an action should be a choice, an array or several parts")
    return Form(outputs, shape, name, parts, None if keys is None else tuple(keys))
