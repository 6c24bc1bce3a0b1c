"""Reading the columns of new rows together, wherever that gives what reading each alone would."""

from collections.abc import Sequence
from types import NoneType

import numpy as np

from sengi.checks import Array
from sengi.reading import cells
from sengi.tables.columns.codes import CategoryCode, Code, NumberCode

_NUMBERS = {float, int, bool, NoneType, np.float64, np.float32, np.int64}
_LABELS = {str, int, float, NoneType}  # no booleans: True would be taken for another column's 1


class Blocks:
    """The columns of numbers and those of labels, given the code of each column."""

    def __init__(self, codes: Sequence[Code]) -> None:
        marks = {place: code.marks for place, code in enumerate(codes) if isinstance(code, NumberCode)}
        labels = {place: code.labels for place, code in enumerate(codes) if isinstance(code, CategoryCode)}
        self._numbers, self._labels = np.array([*marks], np.intp), np.array([*labels], np.intp)
        highest = np.array([max(own, default=-np.inf) for own in marks.values()])[:, None]
        with np.errstate(over="ignore"):  # a mark may have been through a float32
            self._highest_marks = np.maximum(highest, highest.astype(np.float32))
        known = np.array([label for own in labels.values() for label in own], object)
        self._well_spelled = set(known[cells.as_text(known) == known].tolist())

    def read(self, array: Array, places: Array) -> dict[int, Array]:
        """The cells of some of the columns, by their numbers. They lie at these `places` in an array of rows.

        Dates are left out, and so is whatever may need a closer look: a mark, infinity, or text among numbers.
        """
        numbers = self._read_numbers(array.T[places[self._numbers]]) if len(self._numbers) else {}
        labels = self._read_labels(array.T[places[self._labels]]) if len(self._labels) else {}
        return numbers | labels

    def _read_numbers(self, block: Array) -> dict[int, Array]:
        if not (block.dtype.kind in "biuf" or _holds_only(block, _NUMBERS)):
            return {}
        try:
            numbers, block = self._numbers, block.astype(np.float64, copy=False)
        except OverflowError:
            return {}
        if np.count_nonzero(are_odd := (block <= self._highest_marks) | np.isinf(block)):
            are_plain = ~are_odd.any(axis=1)
            numbers, block = numbers[are_plain], block[are_plain]
        return dict(zip(numbers.tolist(), block, strict=False))

    def _read_labels(self, block: Array) -> dict[int, Array]:
        if not (block.dtype.kind in "biufU" or _holds_only(block, _LABELS)):
            return {}
        if block.dtype != object or not self._well_spelled.issuperset(block.flat):
            block = cells.as_text(block.ravel()).reshape(block.shape)
        return dict(zip(self._labels.tolist(), block, strict=False))


def _holds_only(block: Array, types: set[type]) -> bool:
    return block.dtype == object and types.issuperset(map(type, block.flat))
