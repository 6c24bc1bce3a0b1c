"""The nearest neighbours of a few rows among many."""

import numpy as np

from sengi.checks import Array

_GLANCE = 20_000  # rows, whose nearest bound the distance to the nearest of all
_BLOCK = 2**22  # distances that are held at once


def nearest(points: Array, probes: Array, most: int) -> tuple[Array, Array]:
    """The distances and numbers of each probe's `most` nearest others. For so few, a tree would be slower."""
    halves, found = np.einsum("ij,ij->i", points, points) / 2, []
    for block in np.array_split(probes, min(len(probes), 1 + len(probes) * len(points) // _BLOCK)):
        for probe, products in zip(block, points[block] @ points.T, strict=True):
            order = halves - products  # as that of the distances
            order[probe] = np.inf
            near = np.flatnonzero(order <= np.partition(order[:_GLANCE], most - 1)[most - 1])
            found.append(near[np.argpartition(order[near], most - 1)[:most]])
    distances = np.linalg.norm(points[np.array(found)] - points[probes, None], axis=2)
    return np.sort(distances), np.take_along_axis(np.array(found), distances.argsort(), axis=1)
