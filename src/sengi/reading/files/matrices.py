"""The arrays in a MATLAB or NumPy file, as the columns of one table. Nothing in such a file is ever run."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.dialect import Dialect
from sengi.reading.files import limits
from sengi.reading.files.archives import checked_archive
from sengi.reading.files.grid import Grid
from sengi.reading.files.mat_elements import check_elements
from sengi.reading.files.typed import refusing_damage, typed_grid


def holds_arrays(archive: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(archive) as opened:
            return all(name.endswith(".npy") for name in opened.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):  # as a damaged version or name gives
        return False
    finally:
        archive.seek(0)


def read_numpy(file: IO[bytes], source: str, dialect: Dialect, *, is_archive: bool) -> Grid:
    """Read an npy or npz file."""
    with refusing_damage(source, "a NumPy file"):
        try:
            arrays = _stored_arrays(file, source) if is_archive else {"": _array(file)}
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                f"{source} holds Python objects, and opening those could run a program. Save arrays of numbers, "
                "dates or text, as with array.astype(str)."
            ) from None
    return _as_grid(arrays, source, dialect)


def _stored_arrays(file: IO[bytes], source: str) -> dict[str, Array]:
    with checked_archive(file, source) as archive:
        return {name.removesuffix(".npy"): _array(archive.open(name)) for name in archive.namelist()}


def _array(file: IO[bytes]) -> Array:
    """It is read to its end, where an archive tests its checksum, even if a damaged shape asks for less."""
    array: Array = np.lib.format.read_array(file, allow_pickle=False)
    file.read()
    return array


def read_matlab(file: IO[bytes], source: str, dialect: Dialect) -> Grid:
    """Read a MAT-file up to version 7."""
    from scipy.io import matlab

    with refusing_damage(source, "a MAT-file"):
        if (version := matlab.matfile_version(file)[0]) == 2:
            remedy = "Save it with save(..., '-v7'), or as CSV."
            raise InputError(f"{source} is a MAT-file of version 7.3. {remedy}")
        if version:
            check_elements(file, source)
        variables = matlab.loadmat(file, simplify_cells=True)
    arrays = {name: value for name, value in variables.items() if not name.startswith("__")}
    return _as_grid(arrays, source, dialect)


def _as_grid(variables: Mapping[str, Any], source: str, dialect: Dialect) -> Grid:
    """The table of the arrays of the commonest length. Only a list of words can name a lone matrix's columns."""
    leaves = dict(_leaves("", variables))
    arrays = {name: array for name, array in leaves.items() if _is_usable(array)}
    if not arrays:
        raise InputError(
            f"There is no vector or matrix of real numbers, dates or text in {source}. Save each column as one, "
            "or write a CSV file, as MATLAB's writetable does."
        )
    height = _height(list(arrays.values()))
    labels = {name: a for name, a in arrays.items() if a.dtype.kind == "U" and a.ndim == 1}
    arrays = {name: a if len(a) == height else a.T for name, a in arrays.items() if height in a.shape}
    limits.check_shape(height, sum(array.size // height for array in arrays.values()), source)
    is_lone_matrix = len(arrays) == 1 and ("" in arrays or next(iter(arrays.values())).ndim == 2)
    columns = [column for array in arrays.values() for column in array.reshape(height, -1).T]
    header = [str(i + 1) for i in range(len(columns))] if is_lone_matrix else _header(arrays)
    naming = [name for name, words in labels.items() if height != len(words) == len({*words}) == len(columns)]
    if is_lone_matrix and len(naming) == 1:
        header, is_lone_matrix = np.strings.strip(leaves.pop(naming[0])).tolist(), False
    frame = pl.DataFrame([_series(column).alias(str(i)) for i, column in enumerate(columns)])
    others = ", ".join(brief(name) for name in leaves if name not in arrays)
    notes = [f"Left out {others}, since a column is a vector of {height:,} numbers, dates or words."]
    grid = typed_grid(frame, header, source, dialect, {})
    return replace(grid, has_header=not is_lone_matrix, notes=notes * bool(others))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays within structures, named as in log.level."""
    if isinstance(value, list) and value and all(isinstance(record, dict) for record in value):
        value = {field: _gathered([record[field] for record in value]) for field in value[0]}
    elif type(value) is np.ndarray and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    if isinstance(value, Mapping):
        for field, part in value.items():
            yield from _leaves(f"{name}.{field}" if name else field, part)
    elif type(value) is np.ndarray:
        is_cell_array = value.dtype == object and value.ndim == 1
        yield name, _gathered(value.tolist()) if is_cell_array else value.squeeze()
    else:
        yield name, None


def _gathered(cells: list[Any]) -> Array | None:
    """A cell array, or one field of an array of structures, as a vector. MATLAB's [] is a missing cell."""
    cells = [np.nan if isinstance(cell, np.ndarray) and not cell.size else cell for cell in cells]
    return np.array(cells) if all(map(np.isscalar, cells)) else None


def _is_usable(array: Array | None) -> bool:
    return array is not None and array.ndim in (1, 2) and array.size > 0 and array.dtype.kind in "biufmMUS"


def _height(arrays: list[Array]) -> int:
    """The length that most numbers have. Rows are samples, unless a matrix is wide and a vector is as long.

    A square matrix is more often a plant's coefficients than its samples.
    """
    vectors = {len(array) for array in arrays if array.ndim == 1}
    sizes: Counter[int] = Counter()
    for array in arrays:
        is_square = array.shape == (len(array),) * 2
        sizes[max([len(array), *vectors & {*array.shape}])] += len(array) if is_square else array.size
    return sizes.most_common(1)[0][0]


def _header(arrays: Mapping[str, Array]) -> list[str]:
    """The columns' names. A field goes by its own if no other has it, and those of a matrix u are u_1, u_2, ..."""
    fields = Counter(name.rpartition(".")[2] for name in arrays)
    header = []
    for name, array in arrays.items():
        name = field if fields[field := name.rpartition(".")[2]] == 1 and not field.isdecimal() else name
        header += [name] if array.ndim == 1 else [f"{name}_{i + 1}" for i in range(array.shape[1])]
    return header


def _series(column: Array) -> pl.Series:
    kind = column.dtype.kind
    if kind in "US":
        return pl.Series((np.strings.decode(column, errors="replace") if kind == "S" else column).tolist())
    plain = {"m": "m8[us]", "M": "M8[us]", "f": "f8"}.get(kind, column.dtype.newbyteorder("="))
    return pl.Series(column.astype(plain), nan_to_null=True)
