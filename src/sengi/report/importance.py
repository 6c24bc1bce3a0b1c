"""How much a model's error grows without each of its inputs."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.dynamics.simulating import scored_run
from sengi.network.network import Network
from sengi.reading.logs import Log
from sengi.tables.workflow.assessing import Trial, error

# Work is counted in multiply-adds, not on the clock, so that a seed fixes the page.
_BUDGET = 2e11  # several seconds
_PER_CELL, _PER_COLUMN = 3e3, 3e6  # reading and encoding
_ROWS, _MOST_REPEATS = (300, 5000), 5  # fewer rows are noise; more rows or shuffles would not move a bar


def when_shuffled(trial: Trial, seed: int = 0) -> dict[str, float]:
    """The rise in the held-out error when a column is shuffled (Breiman 2001).

    Where there are too many columns to take one at a time, neighbours are shuffled together.
    """
    model, random = trial.model, np.random.default_rng(seed)
    names = [column.name for column in model.encoding_.used]
    if not names:
        return {}
    per_row = sum(member.params.size for member in model.ensembles_[0].members) + _PER_CELL * len(names)
    rows = min(int(np.clip(_BUDGET / len(names) / per_row, *_ROWS)), len(trial.y))
    calls = max(2, int(_BUDGET / (rows * per_row + _PER_COLUMN * len(names))))
    X, y = trial.X[:rows], trial.y[:rows]

    def shuffled(group: Sequence[str]) -> float:
        order = random.permutation(rows)
        return error(model.predict(X.with_columns(X[name][order] for name in group)), y, model.classifying)

    groups = [group.tolist() for group in np.array_split(np.array(names, object), min(len(names), calls))]
    repeats, usual = min(_MOST_REPEATS, calls // len(groups)), shuffled([])
    return {
        group[0] if len(group) == 1 else f"{group[0]} to {group[-1]}": (
            sum(shuffled(group) for _ in range(repeats)) / repeats - usual
        )
        for group in groups
    }


def when_held(network: Network, logs: Sequence[Log]) -> Array:
    """The rise in the free-run RMSE when an input stands at its mean: (inputs, outputs)."""
    y, means = np.concatenate([log.y for log in logs]), np.nanmean(np.vstack([log.u for log in logs]), axis=0)

    @np.errstate(all="ignore")
    def held(which: Array) -> Array:
        changed = [log._replace(u=np.where(which & ~np.isnan(log.u), means, log.u)) for log in logs]
        squares = (scored_run(network, changed) - y) ** 2
        return np.sqrt(np.nansum(squares, axis=0) / (~np.isnan(squares)).sum(axis=0))

    usual = held(np.zeros(len(means), bool))
    return np.array([held(which) - usual for which in np.eye(len(means), dtype=bool)])
