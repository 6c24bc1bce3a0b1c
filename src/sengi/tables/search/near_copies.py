"""Groups of points that lie far closer together than chance would put them, and whose targets are alike."""

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.effects import Targets, some_rows
from sengi.tables.columns.identifiers import MANY_GROUPS, group_numbers
from sengi.tables.search.neighbours import nearest

PROBES = 300  # rows, which show whether a tenth of the table has copies
_NEIGHBOURS = 8, 100  # of each: enough to judge their density, and to reach past the largest group
_REACH = 0.9  # the quantile of the groups' radii that is trusted, since the widest may be chance
_LEAST_GAP = 2  # the nearest outsider's distance, over that of the farthest copy
_EDGE = 1.3  # the same, for any one group of a table that is known to have copies
_CHANCE_OF_GAP = 0.01  # for a row among evenly scattered ones
_FEWEST_NEAR = 0.1  # of the rows; so many cannot have near copies by chance
_ALIKE = 0.7  # the most that copies' targets differ, as a share of the squared difference from outsiders'
_SURE = 2  # standard errors, by which they must differ less


def near_groups(points: Array, measured: list[Array], targets: Targets) -> Array:
    """Each point in turn takes its free near copies. No taken point takes others, so nearness does not chain."""
    groups = np.arange(len(points))
    if len(points) < 2 * MANY_GROUPS or not measured:
        return groups
    most = int(np.clip(len(points) // MANY_GROUPS + 1, *_NEIGHBOURS))
    if not (radius := _radius_of_copies(points, most, measured, targets)):
        return groups
    from scipy.spatial import KDTree  # the commands start without SciPy

    tree, is_free = KDTree(points, balanced_tree=False), np.ones(len(points), bool)
    for row, point in enumerate(points):
        if is_free[row]:
            distances, near = tree.query(point, most + 1, distance_upper_bound=_LEAST_GAP * radius)
            edges = (distances[:-1] <= radius) & (distances[1:] > _EDGE * distances[:-1])
            near = near[: np.flatnonzero(edges).max(initial=0) + 1]
            groups[near[is_free[near]]] = row
            is_free[near] = False
    return group_numbers(groups)


def _radius_of_copies(points: Array, most: int, measured: list[Array], targets: Targets) -> float:
    """How far near copies may lie apart, or 0 if there are none.

    A row has some if its neighbours end in a gap too wide for chance. Among points scattered in d dimensions,
    neighbour m + 1 is over g times as far as neighbour m with the probability g^(−m·d).
    """
    probes = some_rows(len(points), PROBES)
    distances, neighbours = nearest(points, probes, most)
    logs = np.log(distances + 1e-12)
    dimensions = np.log(most / (most // 2)) / max(np.median(logs[:, -1] - logs[:, most // 2 - 1]), 1e-3)
    gaps = np.diff(logs)
    least = np.maximum(np.log(_LEAST_GAP), -np.log(_CHANCE_OF_GAP) / (dimensions * np.arange(1, most)))
    rows = np.flatnonzero((gaps > least).any(axis=1))
    if len(rows) < _FEWEST_NEAR * len(probes):
        return 0.0

    last = np.where(gaps > least, gaps, 0).argmax(axis=1)[rows]
    trios = np.concatenate([probes[rows], neighbours[rows, last], neighbours[rows, last + 1]])
    within, beyond = differences(np.column_stack([values[trios] for values in measured]))
    if np.mean(_LEAST_GAP**2 * within < beyond) < 0.5:  # the gaps lie between categories, not measurements
        return 0.0
    if not are_less(*differences(targets.matrix(trios)), _ALIKE):
        return 0.0
    inner, outer = np.quantile(logs[rows, last], _REACH), np.median(logs[rows, last + 1])
    return float(np.exp(min(inner + np.log(_LEAST_GAP), (inner + outer) / 2)))


def differences(trios: Array) -> tuple[Array, Array]:
    """Given some rows, then a copy of each, then an outsider: the squared distances to those two."""
    own, copy, outsider = np.split(trios, 3)
    return np.sum((own - copy) ** 2, axis=1), np.sum((own - outsider) ** 2, axis=1)


def are_less(within: Array, beyond: Array, share: float) -> bool:
    """Whether copies differ less than outsiders do, beyond chance, and by at most this `share` as much."""
    is_sure = np.sum(beyond - within) > _SURE * np.sqrt(np.sum((beyond - within) ** 2))
    return bool(is_sure and within.sum() <= share * beyond.sum())
