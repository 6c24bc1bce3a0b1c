"""Columns that name or count things, and so measure nothing."""

import re
from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.reading.columns.labels import fold

MANY_GROUPS = 20  # with fewer, rows share a category, and new rows will share it too
_LARGEST_GROUP = 0.2  # of the rows
_FEWEST_REPEATS = 0.05  # of the rows; fewer are slips in a column that names each row
_SPREAD = 1.5  # times the rows: a counter spans no more, even where some rows were dropped
_NARROW = 4  # columns; among so few, an unnamed run of whole numbers may well be the input
_LATEST_START = 10  # of an unnamed counter, whose first rows may have been dropped
_GLANCE = 100  # cells, which show whether a column holds hashes

_NAMES_ROWS = re.compile(r"(?i:(^|[\W_])(id|key|serial)\.?$|^unnamed|^__index_level_|^rownames$)|[a-z]I[Dd]$")
_COUNTS_ROWS = re.compile(r"(?i)(^|[\W_])(index|idx|no|nr|number|row)\.?$")
_NAMED_AS_MEASURE = re.compile(r"(?i)\w[\W_]+(index|number)$")  # Reynolds number, price index
_TIME = re.compile(
    r"(?i)(^|[\W_])(t|time|date|day|week|month|year|hour|minute|period|step|cycle)s?($|[\W_]|id$)"
)
_INDIVIDUALS = (
    "patient|pat|subject|subj|participant|respondent|person|individual|child|student|employee|customer|client|"
    "user|member|account|household|family|donor|animal|mouse|rat|speaker|writer|sample|specimen|batch|lot|wafer|"
    "device|engine|serial|session|recording|mrn|proband|volunteer|pupil|worker|player|athlete|cust|pt|usubj|"
    "cow|pig|dog|chick"
)
# Each is an identifier with "id" run on, as in storeid. Alone it is a category, and "paid" or "lipid" is neither.
_OWNERS = (
    "p|s|u|hh|case|store|shop|school|firm|company|site|plot|unit|group|item|product|movie|order|trial|run"
)
_NAMES_GROUPS = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|identifier)\.?$|^id[\W_]|^({_INDIVIDUALS})[\W_]*(id|no|nr|num|number|code|name|key|ref|e?mail)?\W?$"
    rf"|^({_OWNERS})id$)|[a-z]I[Dd]$"
)
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{12,}")


def group_numbers(values: Array) -> Array:
    """A number for each row, in order of appearance, which equal values share. A gap shares it with none."""
    if values.dtype == object:
        places: dict[object, int] = {}
        found = [row if cell is None else places.setdefault(cell, row) for row, cell in enumerate(values)]
        first = np.array(found, np.intp)
    else:
        _, places_, kinds = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
        first = places_[kinds]
    return np.unique(first, return_inverse=True)[1]


def folded(values: Array) -> Array:
    """Identifiers without their letter case. Numbers pass as they are."""
    if values.dtype != object:
        return values
    folds = {cell: cell and fold(cell) for cell in set(values.tolist())}
    return np.array([folds[cell] for cell in values.tolist()], object)


def are_labels(values: Array) -> bool:
    """Whether the cells are text or whole numbers."""
    return values.dtype == object or (values.dtype.kind == "f" and not (values % 1 > 0).any())


def find_identifier(names: Sequence[str], table: Sequence[Array], left_out: Sequence[bool]) -> str | None:
    """The column that says whose each row is, as a patient's number does. Of several, the coarsest.

    It must leave many small groups, and be named or written as an identifier, or be `left_out` as one.
    """
    sizes = {}
    for name, values, is_left_out in zip(names, table, left_out, strict=True):
        if is_left_out or _is_written_as_identifier(name, values):
            known = values[values.astype(bool) if values.dtype == object else values == values]
            counts = np.bincount(group_numbers(folded(known)), minlength=1)
            repeats = MANY_GROUPS <= len(counts) <= (1 - _FEWEST_REPEATS) * len(known)
            if repeats and counts.max() <= _LARGEST_GROUP * len(values) and 2 * len(known) > len(values):
                sizes[name] = len(counts)
    return min(sizes, key=sizes.__getitem__, default=None)


def names_rows(name: str, known: Array) -> bool:
    """Whether distinct whole numbers are, by their name, labels that no model should read."""
    if _NAMES_ROWS.search(name) and not _TIME.search(name):
        return _are_distinct_and_whole(known)
    is_spread = np.ptp(known) > _SPREAD * len(known)
    is_label = is_spread and _COUNTS_ROWS.search(name) and not _NAMED_AS_MEASURE.search(name)
    return bool(is_label) and _are_distinct_and_whole(known)


def counts_rows(name: str, known: Array, columns: int) -> bool:
    """Whether whole numbers count the rows, by their name or because they run up from near 0 in a wide table."""
    is_named = _COUNTS_ROWS.search(name) or _NAMES_ROWS.search(name)
    is_likely = is_named or (columns > _NARROW and 0 <= known.min() <= _LATEST_START)
    return bool(is_likely and np.ptp(known) <= _SPREAD * len(known)) and _are_distinct_and_whole(known)


def follows_a_sort(name: str, counter: Array, targets: Array, are_classes: bool) -> bool:
    """Whether the rows were sorted by a target and then numbered, so that the number gives it away.

    Sorted classes lie in one run each. Sorted numbers rise by uneven steps, where a trend's are even.
    """
    if _TIME.search(name):
        return False
    for y in targets[np.argsort(counter)].T:
        steps = np.diff(y[y == y])
        if are_classes and 0 < np.count_nonzero(steps) < len(np.unique(y)):
            return True
        is_monotone = len(steps) > 1 and ((steps >= 0).all() or (steps <= 0).all())
        if is_monotone and not are_classes and np.median(abs(np.diff(steps))) >= np.median(abs(steps)) / 2:
            return True
    return False


def _is_written_as_identifier(name: str, values: Array) -> bool:
    is_named = bool(_NAMES_GROUPS.search(name)) and not _TIME.search(name)
    if values.dtype == object:
        return is_named or all(cell and _HASH.fullmatch(cell.lower()) for cell in values[:_GLANCE])
    return is_named and are_labels(values)


def _are_distinct_and_whole(known: Array) -> bool:
    return bool((known == known.round()).all() and len(np.unique(known)) == len(known))
