"""The number that stands for each label of a category, in a program that takes only numbers."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.reading.columns.labels import spelled
from sengi.tables.columns.codes import CategoryCode


def label_numbers(code: CategoryCode) -> Array:
    """Each label's place; or, if any label is a number, that very number.

    A caller who passes 1 for the label "1" is then right. The words among such labels count down from
    below all of them. NaN always stands for a missing cell, whatever number that is given here.

    >>> label_numbers(CategoryCode(["b", "a"], [0.6, 0.4])).tolist()
    [0.0, 1.0]
    >>> label_numbers(CategoryCode(["21", "50plus", "0.5"], [0.5, 0.3, 0.2])).tolist()
    [21.0, -2.0, 0.5]
    """
    numbers = own_numbers(code)
    words = np.isnan(numbers)
    if words.all():
        return np.arange(float(len(numbers)))
    numbers[words] = _below(numbers[~words]) - 1 - np.arange(words.sum())
    return numbers


def unseen_number(code: CategoryCode) -> float:
    """A number that stands for no label: −1, unless the labels are negative."""
    numbers = own_numbers(code)
    return _below(numbers[~np.isnan(numbers)])


def own_numbers(code: CategoryCode) -> Array:
    """For each label, the number that Python would take for it, or NaN if there is none."""
    numbers = np.array([_parsed(label) for label in code.labels])
    found = code.numbers(np.array([spelled(number) for number in numbers.tolist()], object))
    return np.where(found == np.arange(len(numbers)), numbers, np.nan)


def is_numbered(code: CategoryCode) -> bool:
    return not np.isnan(own_numbers(code)).all()


def missing_number(code: CategoryCode) -> float:
    """What a missing cell counts as."""
    return label_numbers(code)[code.labels.index(None)] if None in code.labels else unseen_number(code)


def _parsed(label: Any) -> float:
    """Near 2⁵³, a double stops telling a whole number from its neighbours."""
    try:
        return float(label) if abs(float(label)) < 2**52 else math.nan
    except (TypeError, ValueError):
        return math.nan


def _below(numbers: Array) -> float:
    return math.floor(numbers.min(initial=0)) - 1.0
