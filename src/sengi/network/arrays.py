"""Users' data as arrays, by the rules for shapes. Rows are samples, and orientation is never guessed."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from sengi.checks import Array, brief, count
from sengi.errors import InputError
from sengi.model.topology import Topology
from sengi.reading.frames import as_array, by_name

_CHUNK, _CHUNK_ROWS = 2**20, 2**16  # numbers, and rows


class Recordings(NamedTuple):
    """Inputs as 2-D arrays of any numeric type, and how they arrived."""

    arrays: list[Array]
    several: bool = False  # as a list of recordings
    one_sample: bool = False  # as a vector


def as_numbers(name: str, data: Any) -> Array:
    """A numeric array, with no copy if `data` is one already."""
    array = data if type(data) is np.ndarray else as_array(name, data)
    if array.dtype.kind in "biuf":
        # LAPACK takes no long double, even where that is the size of a double.
        return array.astype(np.float64) if array.dtype.char == "g" else array
    try:
        if array.dtype == object and data is not None:
            return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} must hold real numbers, but {error}. Encode or drop such values."
        ) from error
    example = brief(array.flat[0]) if array.size else array.dtype
    if array.dtype.kind in "UST":  # one word in a list turns all its numbers into text, so quote none
        example = "text"
    raise InputError(f"{name} must hold real numbers, but it holds {example}. Convert it to floats.")


def as_recordings(name: str, data: Any, topology: Topology, names: Sequence[str] | None = None) -> Recordings:
    """Inputs for a network. Their values are checked later, as they are scaled."""
    if is_list_of_recordings(data, series=topology.inputs == 1 and topology.warmup > 0):
        parts = [as_rows(f"{name}[{i}]", part, topology, names) for i, part in enumerate(data)]
        return Recordings(parts, several=True)
    array = as_numbers(name, by_name(name, data, names))
    if array.ndim == 1 and not topology.warmup:
        hint = f" For a sample in each value, try {name}.reshape(-1, 1)." if topology.inputs == 1 else ""
        return Recordings([as_sample(name, array, topology, hint)[None]], one_sample=True)
    return Recordings([as_rows(name, array, topology)])


def is_list_of_recordings(data: Any, *, series: bool) -> bool:
    """Whether `data` lists 2-D arrays, or 1-D arrays where those would be `series`."""
    if not isinstance(data, list | tuple) or not data:
        return False
    dimensions = as_array("the first recording", data[0]).ndim
    is_series = dimensions == 1 and not isinstance(data[0], list | tuple)
    return dimensions > 1 or (is_series and series)


def as_sample(name: str, data: Any, topology: Topology, hint: str = "") -> Array:
    """The inputs of one sample, as a vector."""
    array = as_numbers(name, () if data is None and not topology.inputs else data)
    if array.ndim > 1 or array.size != topology.inputs:
        raise InputError(
            f"{name} has shape {array.shape}, but one sample for this network is a vector of "
            f"{count(topology.inputs, 'input')}.{hint}"
        )
    return array


def as_rows(name: str, data: Any, topology: Topology, names: Sequence[str] | None = None) -> Array:
    """One recording: (rows, inputs)."""
    array, inputs = as_numbers(name, by_name(name, data, names)), topology.inputs
    takes = f"this network takes {count(inputs, 'input')}"
    if array.ndim == 1 and inputs == 1:
        return array[:, None]
    if array.ndim == 1 and topology.warmup:
        raise InputError(
            f"{name} is 1-D, but {takes} and has memory. Pass a row for each time step, "
            "or feed it one step at a time through net.stream().step(x)."
        )
    if array.ndim != 2:
        hint = (
            f" Try list({name}) for separate recordings, or flatten each sample." if array.ndim == 3 else ""
        )
        raise InputError(f"{name} has shape {array.shape}, but it must be (rows, {inputs}).{hint}")
    if array.shape[1] != inputs:
        hint = f"Rows are samples; try {name}.T." if len(array) == inputs else "Give it a column for each."
        raise InputError(f"{name} has {count(array.shape[1], 'column')}, but {takes}. {hint}")
    return array


def as_outputs(name: str, data: Any, topology: Topology, names: Sequence[str] | None = None) -> Array:
    """Measured outputs of one recording, (rows, outputs), in which NaN is a gap."""
    array, outputs = as_numbers(name, by_name(name, data, names)), topology.outputs
    array = array.reshape(-1, outputs) if array.ndim == 1 and (outputs == 1 or not array.size) else array
    if array.ndim != 2 or array.shape[1] != outputs:
        raise InputError(
            f"{name} has shape {array.shape}, but it must be (rows, {outputs}): a row for each step."
        )
    return array


def as_measured(data: Any, topology: Topology, names: Sequence[str] | None, rows: int) -> Array:
    """The outputs to feed back over some `rows` of inputs."""
    if not topology.has_feedback:
        raise InputError("`measured` is for networks that feed their outputs back, and this one does not.")
    array = as_outputs("measured", data, topology, names)
    if len(array) > rows:
        raise InputError(
            f"measured has {count(len(array), 'row')}, but the inputs have only {rows:,}. "
            "Its row t is the output at row t of the inputs, so it cannot be the longer."
        )
    return array


def chunks(arrays: Sequence[Array]) -> Iterator[tuple[slice, Array]]:
    """The rows of several arrays, end to end, as contiguous floats in pieces of bounded size."""
    most = max(1, min(_CHUNK_ROWS, _CHUNK // max(1, arrays[0].shape[1])))
    pieces = [array[i : i + most] for array in arrays for i in range(0, len(array), most)]
    start, waiting, rows = 0, [], 0
    for number, piece in enumerate(pieces, 1):
        waiting.append(piece)
        rows += len(piece)
        if rows >= most or number == len(pieces):
            if len(waiting) > 1 or piece.dtype not in (np.float32, np.float64):
                piece = np.concatenate(waiting, dtype=np.float64)
            yield slice(start, start + rows), np.ascontiguousarray(piece)
            start, waiting, rows = start + rows, [], 0


def refuse_values(
    name: str, arrays: Sequence[Array], dtype: np.dtype[Any], *, nan_allowed: bool = False
) -> NoReturn:
    """Name the value that is not finite, or else the one that is too large for the working type."""
    for number, array in enumerate(arrays):
        bad = np.isinf(array) if nan_allowed else ~np.isfinite(array)
        if bad.any():
            row, column = np.unravel_index(bad.argmax(), array.shape)
            where = f"{name}[{number}]" if len(arrays) > 1 else name
            remedy = "Use NaN for a missing target." if nan_allowed else "Fill in or drop such samples."
            raise InputError(
                f"{where} holds {array[row, column]} at sample {row}, position {column} (counted from 0), "
                f"but it must be finite. {remedy}"
            )
    largest = max(np.nanmax(abs(array), initial=0) for array in arrays)
    wider = ", or build the network with dtype='float64'" if dtype == np.float32 else ""
    raise InputError(
        f"{name} holds values up to {largest:g}, too large for a {dtype} network. Check them{wider}."
    )


def for_each_recording(name: str, data: Any, recordings: int) -> dict[str, Any]:
    """The parts, by name, of something that goes with a list of recordings."""
    if not isinstance(data, list | tuple) or len(data) != recordings:
        got = f"has {len(data)} entries" if isinstance(data, list | tuple) else "is not a list"
        raise InputError(
            f"The inputs are a list of {count(recordings, 'recording')}, but {name} {got}. Give one for each."
        )
    return {f"{name}[{number}]": part for number, part in enumerate(data)}


def blank_inputs(name: str, outputs: Any, topology: Topology) -> Any:
    """Inputs with no columns, for a network that has none, as long as `outputs` or each recording in it."""
    if outputs is None:
        raise InputError(
            f"This network has no inputs, so it needs {name}. To continue a series, use forecast()."
        )
    if is_list_of_recordings(outputs, series=topology.outputs == 1):
        return [blank_inputs(name, np.asarray(part), topology) for part in outputs]
    return np.empty((len(np.atleast_1d(as_array(name, outputs))), 0))
