"""Rows that are copies or near copies of each other, as replicates and an oversampled class are.

A model that has seen one of them knows the others, so they must lie on one side of every split. Rows that
merely share a category or a point of a grid are no copies, since new rows will share those too.
"""

import re
from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.codes import CategoryCode, NumberCode, as_number, bent
from sengi.tables.columns.effects import Targets, some_rows
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.identifiers import MANY_GROUPS, group_numbers
from sengi.tables.search.near_copies import PROBES, are_less, differences, near_groups
from sengi.tables.search.neighbours import nearest

_REPLICATE_NUMBER = re.compile(
    r"(?i)(rep|replicate|repeat|repetition|trial|run|take|scan|copy)[\W_]*(id|no|nr)?"
)
_DIMENSIONS = 16  # of the projection in which neighbours are sought
_MOST_MEASURES = 16  # columns in which near copies must be seen to be near
_BY_CHANCE = 0.05  # of a group's size: the most rows that may be expected where it lies
_FEWEST_SHARED = 3  # measurements, for rows that differ in other columns to be copies all the same
_COMMONEST = 0.2  # of the rows: the most that one value of a fine measurement takes
_UNSHARED = 5  # times the usual column's difference between neighbours
_AGREE = (
    0.25  # the most that such copies' targets differ, as a share of the squared difference from outsiders'
)
_MOST_COLUMNS = 40  # among more, one that copies do not share hardly parts them


@np.errstate(over="ignore")
def find_copies(encoding: Encoding, table: Sequence[Array], targets: Targets) -> Array:
    """A number for each row, which it shares with its copies. `table` has the cells of the used columns."""
    # Copies need not share the identifier, nor a column that numbers them.
    shares = (not (c.identifies or _REPLICATE_NUMBER.fullmatch(c.name)) for c in encoding.used)
    encoding, table = _only([place for place, may_share in enumerate(shares) if may_share], encoding, table)
    copies, shared = _copies_in(encoding, table, targets), _shared_measurements(encoding, table)
    if not _FEWEST_SHARED <= len(shared) < len(table):
        return copies
    # Replicates may each have their own date, visit number or operator, which then leave the targets alone.
    encoding, table = _only(shared, encoding, table)
    wider = _copies_in(encoding, table, targets)
    if 0 < wider.max() < copies.max() and _agree(wider, _prints_and_points(encoding, table)[1], targets):
        return wider
    return copies


def _copies_in(encoding: Encoding, table: Sequence[Array], targets: Targets) -> Array:
    """The groups of rows that lie closer in all these columns than chance would put them."""
    alone = np.arange(len(targets.values))
    has_numbers = any(column.kind != "category" for column in encoding.used)
    if len(table) < 2 and not has_numbers:
        return alone
    prints, points = _prints_and_points(encoding, table)
    same = group_numbers(prints)
    first = np.unique(same, return_index=True)[1]
    measured = [
        _standard(values[first], code)
        for column, values in zip(encoding.used, table, strict=True)
        if isinstance(code := column.code, NumberCode) and code.knots
    ][:_MOST_MEASURES]
    groups = near_groups(points[first], measured, Targets(targets.values[first], targets.are_classes))[same]
    sizes = np.bincount(groups)
    if sizes.max() == 1:
        return alone

    columns = [
        column.code.numbers(values) if isinstance(column.code, CategoryCode) else _without_gaps(values)
        for column, values in zip(encoding.used, table, strict=True)
    ]
    shares = np.prod([np.ones(len(sizes)), *(_share_within(values, groups) for values in columns)], axis=0)
    y = np.nan_to_num(targets.values[:, 0])
    is_exact = has_numbers & np.equal(*_bounds(y, groups))
    if not targets.are_classes:
        shares *= np.where(is_exact, _share_within(y, groups), 1)
    is_small = (len(sizes) >= MANY_GROUPS) & (sizes <= len(groups) / MANY_GROUPS)
    are_copies = (shares * len(groups) < _BY_CHANCE * sizes) & (is_small | is_exact)
    if targets.are_classes:  # a tight cluster that is most of its class is that class
        are_copies &= 2 * sizes <= np.bincount(y)[_bounds(y, groups)[0]]
    return group_numbers(np.where(are_copies[groups], groups, len(sizes) + alone))


def fingerprints(inputs: Array) -> Array:
    """A hash of each row of float32 inputs."""
    factors = np.random.default_rng(0).integers(2**63, size=inputs.shape[1], dtype=np.uint64) * 2 + 1
    return (inputs + np.float32(0)).view(np.uint32).astype(np.uint64) @ factors  # adding turns −0 into 0


def _only(places: list[int], encoding: Encoding, table: Sequence[Array]) -> tuple[Encoding, list[Array]]:
    used = encoding.used
    return Encoding([used[place] for place in places]), [table[place] for place in places]


def _shared_measurements(encoding: Encoding, table: Sequence[Array]) -> list[int]:
    """The places of the finely measured columns, but for any in which neighbours differ far more than in most."""
    if len(table) > _MOST_COLUMNS:
        return []
    fine = {
        place: _standard(values, code)
        for place, (column, values) in enumerate(zip(encoding.used, table, strict=True))
        if isinstance(code := column.code, NumberCode) and _is_fine(values)
    }
    if len(fine) <= _FEWEST_SHARED:
        return list(fine)
    points, probes = np.column_stack(list(fine.values())), some_rows(len(table[0]), PROBES // 5)
    steps = np.median(abs(points[probes] - points[nearest(points, probes, 1)[1][:, 0]]), axis=0)
    return [place for place, step in zip(fine, steps, strict=True) if step <= _UNSHARED * np.median(steps)]


def _standard(values: Array, code: NumberCode) -> Array:
    return bent(np.nan_to_num(values - code.centre) / code.scale)


def _is_fine(values: Array) -> bool:
    counts = np.unique(values[some_rows(len(values))], return_counts=True)[1]
    return len(counts) >= MANY_GROUPS and counts.max() <= _COMMONEST * counts.sum()


def _agree(groups: Array, points: Array, targets: Targets) -> bool:
    """Whether a row's targets are far more like those of its group than like those of the nearest other."""
    first = np.unique(groups, return_index=True)[1]
    later = np.setdiff1d(np.arange(len(groups)), first)
    rows = later[some_rows(len(later), PROBES)]
    outsiders = first[nearest(points[first], groups[rows], 1)[1][:, 0]]
    within, beyond = differences(targets.matrix(np.concatenate([rows, first[groups[rows]], outsiders])))
    return are_less(within, beyond, _AGREE)


def _prints_and_points(encoding: Encoding, table: Sequence[Array]) -> tuple[Array, Array]:
    """Each row's hash, and its place in a space of few dimensions that roughly keeps distances."""
    width = encoding.width(fine=False)
    random = np.random.default_rng(0)
    projection = random.normal(size=(width, _DIMENSIONS)) if width > _DIMENSIONS else np.eye(width)
    prints, points = [], []
    for _, inputs in encoding.in_chunks(table, len(table[0]), fine=False):
        prints.append(fingerprints(inputs))
        points.append(inputs @ projection)
    return np.concatenate(prints), np.concatenate(points)


def _without_gaps(values: Array) -> Array:
    return np.nan_to_num(as_number(values), nan=-1e300)


def _bounds(values: Array, groups: Array) -> tuple[Array, Array]:
    """The least and the greatest value in each group."""
    low, high = (np.full(groups.max() + 1, start) for start in (values.max(), values.min()))
    np.minimum.at(low, groups, values)
    np.maximum.at(high, groups, values)
    return low, high


def _share_within(values: Array, groups: Array) -> Array:
    """For each group, the chance that another row falls within its bounds in this column.

    That is the share of the rows which do. But where many values lie at uneven distances, and few groups
    share one, they are no levels of a grid, and a new row would as likely fall between them.
    """
    ordered, (low, high) = np.sort(values), _bounds(values, groups)
    shares = (ordered.searchsorted(high, "right") - ordered.searchsorted(low)) / len(values)
    steps = np.diff(np.unique(ordered))
    if len(steps) < max(MANY_GROUPS, len(low) / 2):
        return shares
    return shares * np.where(low == high, steps.min() / np.median(steps), 1)
