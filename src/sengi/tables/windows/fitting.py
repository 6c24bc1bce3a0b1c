"""An estimator's fit to windows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.budget import FLOAT, as_budget
from sengi.network.ranges import ends
from sengi.tables.arguments import check_rows, read_groups, read_time
from sengi.tables.batch import Batch
from sengi.tables.bounds.domain import Domain
from sengi.tables.columns.codes import NumberCode
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.search.splits import FIFTH
from sengi.tables.streams import StreamState
from sengi.tables.windows.drawing import draw_filters
from sengi.tables.windows.heads import fit_head
from sengi.tables.windows.recordings import first_names, read_recordings
from sengi.tables.windows.thinning import least_cost, thinned
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas

if TYPE_CHECKING:
    from sengi.tables.learning import LearningEstimator

_FOR_TABLES = "hidden", "epochs", "activation", "trainer"


def fit_windows(
    model: "LearningEstimator", X: Any, targets: Batch, groups: Any, time: Any, validation: Any, seed: int
) -> None:
    """Draw the filters, fit a last layer for each training set, and thin them out to any budget."""
    options, random = model._options(), np.random.default_rng(seed)
    if given := [name for name in _FOR_TABLES if getattr(model, name) is not None]:
        raise InputError(f"{given[0]} is for tables. A model of windows is sized by effort and max_bytes.")
    recordings = read_recordings(X, names := first_names(X))
    check_rows(len(recordings), targets.y)
    kept = np.flatnonzero(targets.weights)
    groups = _groups(groups, time, len(recordings))[kept]
    recordings, batch = [recordings[row] for row in kept], targets.take(kept)

    with stage_bar(shown=checks.flag("progress", model.progress)) as watcher, serial_blas():
        watcher("Running the filters", 0)
        model.filters_ = filters = draw_filters(recordings, options.effort, random)
        model._refuse_budget(lambda outputs: least_cost(filters, outputs), batch)
        _note_channels(model, recordings, names)
        model._stream, model.full_, model.ensembles_ = StreamState(seed), None, []
        model._scale_targets(batch)
        features = filters.pooled(recordings)
        if validation:
            extra = model._validation(*validation)
            features, batch = np.vstack([features, *extra.table]), batch.joined(extra._replace(table=[]))

        watcher("Fitting the last layer", 0.5)
        heads = [
            fit_head(features, data, groups, model.classifying, random)
            for data in model._training_sets(batch)
        ]
        model.ensembles_ = [model._graded(head.network, head.held_outputs, batch.y) for head in heads]
        if model.max_bytes is None:
            return
        room = int(as_budget(model.max_bytes)) // FLOAT - model._target_cost(batch)
        if small := thinned(filters, heads, recordings, features, room, random):
            model.full_, (model.filters_, heads) = model._full_copy(), small
            model.ensembles_ = [model._graded(head.network, head.held_outputs, batch.y) for head in heads]


def _groups(groups: Any, time: Any, windows: int) -> Array:
    """What is held out together: a group, or else a fifth of the time, or else one window."""
    if isinstance(groups, str) or isinstance(time, str):
        raise InputError(
            "For windows, groups and time are a value for each window, not the name of a column."
        )
    rows = np.arange(windows)
    numbers, moments = read_groups(groups, [], [rows]), read_time(time, [], [rows])
    if numbers is not None or moments is None:
        return rows if numbers is None else numbers
    return np.sort(moments).searchsorted(moments) * FIFTH // windows


def _note_channels(
    model: "LearningEstimator", recordings: list[Array], names: tuple[str, ...] | None
) -> None:
    """They stand where a table's columns do."""
    assert model.filters_ is not None
    codes = [
        NumberCode(centre, scale, [], False) for centre, scale in np.transpose(model.filters_.scale).tolist()
    ]
    titles = names or [f"x{number}" for number in range(len(codes))]
    model.encoding_ = Encoding(
        [Column(name, "number", code) for name, code in zip(titles, codes, strict=True)]
    )
    model.domain_, model.n_features_in_ = Domain.between(*ends(recordings)), len(codes)
    model.__dict__.pop("feature_names_in_", None)
    if names:
        model.feature_names_in_ = np.array(names, object)
