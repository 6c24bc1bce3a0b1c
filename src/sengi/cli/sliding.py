"""`sengi predict` for a model of windows, which slides along a log as its export does."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from sengi.checks import Array, count
from sengi.cli.common import remark
from sengi.cli.matching import estimator_inputs
from sengi.dynamics.sampling import refuse_other_sample_time
from sengi.errors import InputError
from sengi.reading.sensors import Layout, find_layout
from sengi.reading.table import Table
from sengi.tables.kinds import TableModel
from sengi.tables.windows.filters import Pooled
from sengi.tables.workflow.ordering import ignored_columns


def slide(model: TableModel, table: Table, time: str | bool) -> Iterator[tuple[Pooled, Array]]:
    """The windows that end at a few rows at a time, and the numbers of those rows."""
    filters, used = model.filters_, model.encoding_.used
    assert filters is not None
    frame = estimator_inputs(model, table)
    values = np.column_stack([column.read(frame[column.name]) for column in used])
    order, pieces, _, sample_time = _layout(model, table, time)
    refuse_other_sample_time(table.source, sample_time, filters.sample_time, "this model")
    least = filters.window if filters.is_fixed else 1
    recordings = [rows for rows in np.split(order, np.flatnonzero(np.diff(pieces)) + 1) if len(rows) >= least]
    if not recordings:
        raise InputError(
            f"This model needs {count(least, 'unbroken row')} for a window, and {table.source} has fewer."
        )
    empty = len(table) - sum(len(rows) - least + 1 for rows in recordings)
    remark(
        [
            f"Each row has the answer for the window that ends there. "
            f"Left {count(empty, 'row')} empty, before one was full."
        ]
    )
    for rows in recordings:
        steps = np.zeros(1, int) - 1
        for means in filters.sliding(values[rows]):
            steps = steps[-1] + 1 + np.arange(len(means))
            if (is_full := steps >= least - 1).any():
                yield Pooled(means[is_full]), rows[steps[is_full]]


def _layout(model: TableModel, table: Table, time: str | bool) -> Layout:
    assert model.filters_ is not None
    known = {
        table.find(name)
        for name in (*(c.name for c in model.encoding_.used), *(model.target_names_ or ()))
        if name in table
    }
    named = table.find(time) if isinstance(time, str) else None
    others = (
        ignored_columns(table, [name for name in table.names if name not in known], np.ones(len(table), bool))
        if time and known
        else []
    )
    return find_layout(others or [pl.zeros(len(table), eager=True)], model.filters_.window, named)
