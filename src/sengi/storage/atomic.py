"""Writing a file so that it is either replaced whole or left as it was."""

import os
import stat
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from sengi.checks import brief
from sengi.errors import InputError
from sengi.storage import windows

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, but got {brief(path)}.")
    return Path(path).expanduser()


def writable_path(path: PathLike) -> Path:
    """The file that `path` names, behind any links. Call it early to refuse a bad path before long work."""
    if sys.platform == "win32" and (flaw := windows.flaw_in_name(as_path(path).name)):
        raise InputError(f"Cannot write {path}: {flaw}. Choose another name.")
    target = as_path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")
    return target


def refuse_to_replace(path: PathLike, remedy: str) -> None:
    """Raise if the file at `path` holds anything. An empty one, as `tempfile` makes, has nothing to lose."""
    if holds_something(path):
        raise InputError(f"{path} exists, and would be replaced. {remedy}")


def holds_something(path: PathLike) -> bool:
    file = as_path(path)
    return file.exists() and file.stat().st_size > 0


def write_atomically(path: PathLike, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Any, bytes]) -> None:
    """Write a file at each path. None is replaced until all of them are on the disk."""
    targets = [writable_path(path) for path in contents]
    drafts = [target.with_name(f".{uuid.uuid4().hex}.part") for target in targets]
    try:
        for target, draft, content in zip(targets, drafts, contents.values(), strict=True):
            with _naming(target):
                _write_draft(draft, content, stat.S_IMODE(target.stat().st_mode) if target.exists() else None)
        for target in targets[1:]:
            with _naming(target):
                windows.wait_until_closed(target)
        for done, (target, draft) in enumerate(zip(targets, drafts, strict=True)):
            with _naming(target, changed=targets[:done]):
                windows.replace(draft, target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def _naming(target: Path, changed: Sequence[Path] = ()) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        which = f"Only {', '.join(map(str, changed))}" if changed else "No file"
        message = f"Cannot write {target}: {error.strerror or error}. {which} was changed."
        raise OSError(error.errno, message) from error


def _write_draft(draft: Path, content: bytes, mode: int | None) -> None:
    """On Linux the draft has no name until it is whole, so a kill while it is written leaves nothing."""
    if sys.platform == "linux":
        with (
            suppress(OSError),
            os.fdopen(os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file,
        ):
            _fill(file, content, mode)
            # Python follows this link only when it is given a descriptor, which an absolute path overrides.
            os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
            return
    # Not every file system has nameless files. A named one must be private from the start, if it is to be.
    with open(draft, "xb", opener=partial(os.open, mode=0o666 if mode is None else mode)) as file:
        _fill(file, content, mode)


def _fill(file: BinaryIO, content: bytes, mode: int | None) -> None:
    if mode is not None and hasattr(os, "fchmod"):
        os.fchmod(file.fileno(), mode)
    file.write(content)
    file.flush()
    os.fsync(file.fileno())
