"""A safetensors file whose metadata is one JSON document, with a format version and a checksum."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import safe_open

from sengi.checks import Array, brief, whole
from sengi.errors import InputError, ModelFileError
from sengi.storage.atomic import PathLike, as_path, write_atomically
from sengi.storage.damage import refusing_damage
from sengi.storage.migration import FORMAT, migrate

MAX_FILE_BYTES = 8 * 2**30
MAX_DOCUMENT_LENGTH = 16 * 2**20
_TOO_LONG = f"its description is over the limit of {MAX_DOCUMENT_LENGTH >> 20} MiB"


class Contents(NamedTuple):
    """What a file holds: JSON data, and arrays by name."""

    document: dict[str, Any]
    arrays: dict[str, Array]


def write(path: PathLike, contents: Contents) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in contents.arrays.items()}
    document = {"format": FORMAT, **contents.document}
    text = json.dumps({**document, "sha256": _checksum(document, arrays)})
    if flaw := _flaw(text, document, arrays):
        raise InputError(f"This model cannot be saved: {flaw}.")
    write_atomically(path, safetensors.numpy.save(arrays, metadata={"sengi": text}))


@contextmanager
def reading(path: PathLike) -> Iterator[Contents]:
    """The contents of a file, in today's format. Whatever the block fails to make sense of is reported as damage."""
    file = as_path(path)
    if not file.is_file():
        error = IsADirectoryError if file.is_dir() else FileNotFoundError
        raise error(f"There is no model file at {path}.")
    with refusing_damage(file, "a sengi model", MAX_FILE_BYTES):
        yield _read(str(file))


def _read(path: str) -> Contents:
    with safe_open(path, "numpy") as file:
        text = (file.metadata() or {})["sengi"]
        if len(text) > MAX_DOCUMENT_LENGTH:
            raise ValueError(_TOO_LONG)
        document = json.loads(text)
        if whole("its format", document["format"]) > FORMAT:
            raise ModelFileError(
                f"{path} has format {brief(document['format'])}, but this sengi reads format {FORMAT}. "
                "Upgrade sengi to open it."
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if document.pop("sha256") != _checksum(document, arrays):
        raise ValueError("its checksum does not match")
    if flaw := _flaw(text, document, arrays):
        raise ValueError(flaw)
    migrate(document, arrays)
    return Contents(document, arrays)


def _flaw(text: str, document: dict[str, Any], arrays: dict[str, Array]) -> str | None:
    """Reading and writing keep the same rules, so that what loads can be saved and what is saved can load."""
    if len(text) > MAX_DOCUMENT_LENGTH:
        return _TOO_LONG
    try:
        json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    except UnicodeError:
        return "a name or a label is not valid Unicode"
    except ValueError:
        return "its description holds a number that is not finite"
    others = (name for name, array in arrays.items() if array.dtype.kind not in "biuf")
    return next((f"its array {brief(name)} does not hold real numbers" for name in others), None)


def _checksum(document: dict[str, Any], arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(document, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.data)
    return digest.hexdigest()
