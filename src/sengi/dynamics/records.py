"""The user's recordings: checked, split at their gaps, and standardised."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.dynamics.sampling import even_step, refuse_other_sample_time, time_index
from sengi.dynamics.spikes import without_spikes
from sengi.errors import InputError
from sengi.network.arrays import as_numbers, for_each_recording, is_list_of_recordings, refuse_values
from sengi.network.scaling import Scale, Scaling, standardise
from sengi.reading.frames import by_name, column_names
from sengi.reading.time.timing import read_timeline

if TYPE_CHECKING:
    from sengi.dynamics.model import IdentifiedModel

FEWEST_STEPS = 30
MAX_COLUMNS = 100
_SHORTEST_RECORDING = 8


class Records(NamedTuple):
    """Unbroken recordings in standard units. Outputs may hold NaN; inputs do not."""

    u: list[Array]
    y: list[Array]
    scaling: Scaling
    input_names: tuple[str, ...] | None
    output_names: tuple[str, ...] | None
    notes: list[str]  # what was done about gaps and spikes
    sample_time: float | None

    @property
    def inputs(self) -> int:
        return self.u[0].shape[1]

    @property
    def outputs(self) -> int:
        return self.y[0].shape[1]

    @property
    def steps(self) -> int:
        return sum(map(len, self.y))

    @property
    def values(self) -> int:
        return self.steps * self.outputs


def read_records(u: Any, y: Any, time: Any, model: "IdentifiedModel | None" = None) -> Records:
    """Given a `model`, they must suit it, and come in its order of columns and its standard units."""
    several = is_list_of_recordings(y, series=True)

    def parts(name: str, data: Any) -> dict[str, Any]:
        if not several:
            return {name: data}
        return for_each_recording(name, [None] * len(y) if data is None else data, len(y))

    ys, output_names = _columns(parts("y", y), model.output_names if model else None)
    us, input_names = (
        ([part[:, :0] for part in ys], None)
        if u is None
        else _columns(parts("u", u), model.input_names if model else None)
    )
    if not ys[0].shape[1]:
        raise InputError("y has no columns. Pass the measured outputs.")
    if model:
        _refuse_other_columns(model, us[0].shape[1], ys[0].shape[1])
    pieces: list[tuple[Array, Array]] = []
    gaps, notes, sample_time = 0, [], None
    sources = (parts(*side).items() for side in (("u", u), ("y", y), ("time", time)))
    for one_u, one_y, given_u, given_y, given_time in zip(us, ys, *sources, strict=True):
        if len(one_u) != len(one_y):
            raise InputError(
                f"{given_y[0]} has {count(len(one_y), 'row')}, but its inputs have {len(one_u):,}. "
                "Each step needs both."
            )
        time_name, stamps = time_index(given_y, given_u) if given_time[1] is None else given_time
        order, cuts = slice(None), np.zeros(0, int)
        if stamps is not None:
            order, times, cuts, remarks = read_timeline(
                time_name, stamps, len(one_y), driven=one_u.shape[1] > 0
            )
            notes += remarks
            refuse_other_sample_time(
                given_y[0], step := even_step(times), sample_time, "an earlier recording"
            )
            sample_time = sample_time or step
        gaps += len(cuts)
        pieces += zip(np.split(one_u[order], cuts), np.split(one_y[order], cuts), strict=True)

    notes = [*dict.fromkeys(notes)] + [f"Split the data at {count(gaps, 'gap')} in time."] * bool(gaps)
    us, ys = _unbroken(pieces, notes)
    refuse_other_sample_time("The new data", sample_time, model.sample_time if model else None, "this model")
    usual = None if model is None else model.scaling_or_neutral.inputs.undone(model.logged.inputs)
    us, ys, spikes = without_spikes(us, ys, usual) if us[0].shape[1] else (us, ys, 0)
    notes += [f"Left out {count(spikes, 'spike')}, far from the readings on either side."] * bool(spikes)
    own = (standardise(side, np.ones(sum(map(len, ys))))[0] for side in (us, ys))
    scaling = model.scaling_or_neutral if model else Scaling(*own)
    return Records(
        _scaled(us, scaling.inputs),
        _scaled(ys, scaling.outputs),
        scaling,
        input_names,
        output_names,
        notes,
        sample_time,
    )


def rescaled(records: Records, scaling: Scaling) -> Records:
    sides = zip((records.u, records.y), records.scaling, scaling, strict=True)
    u, y = ([new.applied(old.undone(part)) for part in parts] for parts, old, new in sides)
    return records._replace(u=u, y=y, scaling=scaling)


def _refuse_other_columns(model: "IdentifiedModel", inputs: int, outputs: int) -> None:
    for name, given, needed in (("u", inputs, model.topology.inputs), ("y", outputs, model.topology.outputs)):
        if given != needed:
            raise InputError(f"{name} has {count(given, 'column')}, but this model has {needed}.")


def _columns(
    parts: dict[str, Any], wanted: tuple[str, ...] | None
) -> tuple[list[Array], tuple[str, ...] | None]:
    """Each recording as (steps, columns), and the columns' names if they have any."""
    first = next(iter(parts.values()))
    lone_name = getattr(first, "name", None)
    names = (
        wanted or column_names(first) or ((lone_name,) if isinstance(lone_name, str) and lone_name else None)
    )
    arrays: list[Array] = []
    for name, part in parts.items():
        array = as_numbers(name, by_name(name, part, names))
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2 or array.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"{name} has shape {array.shape}, but it must have a row for each step, and at most "
                f"{MAX_COLUMNS} columns. For several recordings, pass lists of arrays as both u and y."
            )
        if arrays and array.shape[1] != arrays[0].shape[1]:
            raise InputError(
                f"{name} has {count(array.shape[1], 'column')}, but the first recording has {arrays[0].shape[1]}."
            )
        if np.isinf(array).any():
            refuse_values(name, [array], np.dtype(float), nan_allowed=True)
        arrays.append(array)
    return arrays, names


def _unbroken(pieces: list[tuple[Array, Array]], notes: list[str]) -> tuple[list[Array], list[Array]]:
    """Split where an input is missing, since nothing can be simulated there, and drop what is left too short."""
    runs, missing = [], 0
    for u, y in pieces:
        known = np.isnan(u).sum(axis=1) == 0
        missing += len(u) - int(known.sum())
        edges = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
        runs += [(u[start:stop], y[start:stop]) for start, stop in edges]
    kept = [(u, y) for u, y in runs if np.isfinite(y).any(axis=1).sum() >= _SHORTEST_RECORDING]
    measured = sum((np.isfinite(y).sum(axis=0) for _, y in kept), np.zeros(pieces[0][1].shape[1], int)).min()
    if measured < FEWEST_STEPS:
        raise InputError(
            f"There are {count(measured, 'usable step')}, but identifying a model needs at least {FEWEST_STEPS} "
            f"with each output measured, in unbroken stretches of {_SHORTEST_RECORDING} or more."
        )
    skipped = sum(int(np.isnan(y).sum()) for _, y in kept)
    if missing:
        notes.append(f"Split the data around {count(missing, 'step')} with a missing input.")
    if dropped := len(runs) - len(kept):
        notes.append(f"Left out {count(dropped, 'piece')} of under {_SHORTEST_RECORDING} measured steps.")
    if skipped:
        notes.append(f"Skipped {count(skipped, 'missing output')}: simulated there, and not scored.")
    trimmed = [_to_last_measurement(u, y) for u, y in kept]
    return [u for u, _ in trimmed], [y for _, y in trimmed]


def _to_last_measurement(u: Array, y: Array) -> tuple[Array, Array]:
    """Later steps teach nothing, and would make the recording seem to afford longer lags than it does."""
    end = np.flatnonzero(np.isfinite(y).any(axis=1))[-1] + 1
    return u[:end], y[:end]


def _scaled(arrays: list[Array], scale: Scale) -> list[Array]:
    return [(array - scale.offset) / scale.scale for array in arrays]
