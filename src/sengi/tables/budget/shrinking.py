"""An estimator's ensembles, replaced by their best pupil."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.batch import Batch
from sengi.tables.bounds.noise import Noise
from sengi.tables.budget.costs import encoding_cost, ensembles_cost
from sengi.tables.budget.pupils import Reading, School
from sengi.tables.budget.teacher import Teacher
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.search.members import SearchOptions
from sengi.training.progress import Watcher


class Shrunk(NamedTuple):
    reading: Reading
    ensembles: list[Ensemble]


def shrunk(
    teacher: Teacher, batch: Batch, room: int, options: SearchOptions, seed: int, watcher: Watcher
) -> Shrunk | None:
    """A model of up to `room` numbers, or None if the teacher is one. `batch` has the cells of its columns."""
    if encoding_cost(teacher.encoding, teacher.line) + ensembles_cost(teacher.ensembles) <= room:
        return None
    _, reading, networks, _ = School(teacher, batch.table, batch.weights, room, options, seed).best(watcher)
    ensembles = [Ensemble([network], []) for network in networks]
    if teacher.scale is not None:
        ensembles = [ensembles[0]._replace(noise=_noise(teacher, reading, ensembles[0], batch, seed))]
    return Shrunk(reading, ensembles)


def _noise(teacher: Teacher, reading: Reading, pupil: Ensemble, batch: Batch, seed: int) -> Noise:
    """The teacher's held-out errors, each with the pupil's departure from it on some row.

    The networks that sized them read other inputs, so their part goes back into the errors.
    """
    ensemble = teacher.ensembles[0]
    noise = (ensemble.fallback or ensemble).noise
    assert noise is not None
    rows = len(noise.errors)
    table = batch.take(np.random.default_rng(seed).integers(len(batch.y), size=rows)).table
    cells, (levels,) = reading.cells(table), teacher.answers(table, rows)
    own: Array = pupil.predict(reading.encoding.encode(cells, rows, fine=True)) + teacher.along(
        reading.line, cells
    )
    errors = noise.errors * noise.sizes(levels, teacher.encoding.encode(table, rows, fine=True))
    return noise._replace(members=[], errors=(errors + own - levels) / noise.law(levels))
