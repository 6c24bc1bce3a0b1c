"""The columns, such as a store's name, that tell apart the rows which share a stamp."""

from collections.abc import Iterable, Sequence

import numpy as np

from sengi.checks import Array, as_typed

_MOST_KEYS = 5


def parting_columns(stamps: Array, columns: Iterable[tuple[str, Array]], shortest: int) -> list[str]:
    """A few of the named columns, within each of whose values no stamp repeats. None if there are no such.

    A column counts if its labels have `shortest` rows on average, and are not far more than the rows of a stamp.

    >>> columns = {"sales": np.arange(6), "open": np.arange(6) // 3, "store": np.arange(6) % 2}
    >>> parting_columns(np.arange(6) // 2, columns.items(), 3)
    ['store']
    """
    rows, joint, names = len(stamps), _numbered(stamps), list[str]()
    most = min(2 * np.bincount(joint).max(), rows // shortest)
    labels = {name: codes for name, values in columns if (codes := _numbered(values)).max() < most}
    fewest_first = sorted(labels, key=lambda name: labels[name].max())
    while labels and len(names) < _MOST_KEYS:
        names.append(best := max(fewest_first, key=lambda name: len(np.unique(joint * rows + labels[name]))))
        if (joint := _numbered(joint * rows + labels[best])).max() + 1 == rows:
            return names
    return []


def by_options(names: Sequence[str]) -> str:
    return " ".join(f"--by {as_typed(name)}" for name in names)


def _numbered(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]
