"""A simulator's state and observation are nests: numbers and arrays, within tuples, lists and dictionaries."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from itertools import islice
from typing import Any

import numpy as np

from sengi.checks import brief
from sengi.errors import FormulaError
from sengi.formula import Symbol
from sengi.formula.arrays import TracedArray, array
from sengi.formula.arrays.cells import cells_of, check_size


def numbers_in(nest: Any) -> list[Symbol]:
    """Its numbers in order, those of an array row by row."""
    if not isinstance(nest, Mapping | tuple | list):
        if nest is None or isinstance(nest, str) or is_dataclass(nest):
            raise FormulaError(
                f"It gives {brief(nest)}, but may give only numbers and arrays, within tuples, named tuples, "
                "lists or dictionaries."
            )
        return list(cells_of(nest).flat)
    numbers = []
    for part in nest.values() if isinstance(nest, Mapping) else nest:
        numbers += numbers_in(part)
        check_size((len(numbers),))
    return numbers


def numbers_like(first: Any, nest: Any, name: str) -> list[Symbol]:
    """The numbers of a nest, in the order of the `first` one, which `reset` gave."""
    if isinstance(first, Mapping):
        if not isinstance(nest, Mapping) or set(nest) != set(first):
            raise FormulaError(f"Its {name} must have the keys that reset gave it: {brief(list(first))}.")
        if name.startswith("observation") and list(nest) != list(first):  # `act` reads them as they come
            raise FormulaError(f"Its {name} must keep the order that reset gave it: {brief(list(first))}.")
        return [n for key in first for n in numbers_like(first[key], nest[key], f"{name}[{key!r}]")]
    numbers, count = numbers_in(nest), len(numbers_in(first))
    if len(numbers) != count:
        raise FormulaError(f"Its {name} has {len(numbers)} numbers, but that of reset has {count}.")
    shapes = [np.squeeze(cells_of(a)).shape for a in (nest, first) if getattr(a, "ndim", 0) > 1]
    if len(set(shapes)) > 1:
        raise FormulaError(f"Its {name} has the shape {nest.shape}, but that of reset has {first.shape}.")
    if isinstance(first, tuple | list) and isinstance(nest, tuple | list) and len(first) == len(nest):
        pairs = enumerate(zip(first, nest, strict=True))
        return [n for place, pair in pairs for n in numbers_like(*pair, f"{name}[{place}]")]
    return numbers


def rebuilt(first: Any, numbers: Iterator[Any]) -> Any:
    """A nest like the `first`, of the next `numbers`. A list becomes a tuple."""
    if isinstance(first, Mapping):
        return {key: rebuilt(part, numbers) for key, part in first.items()}
    if isinstance(first, tuple | list):
        return getattr(first, "_make", tuple)([rebuilt(part, numbers) for part in first])
    if isinstance(first, np.ndarray | TracedArray) and first.ndim:
        return array(list(islice(numbers, first.size))).reshape(first.shape)
    return next(numbers)
