"""The compile cache on disk: one file of object code for each routine.

It only ever saves time. An entry that is missing, damaged or cannot be written is compiled again.
"""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import platformdirs

from sengi.errors import InputError
from sengi.kernels.codegen.target import target
from sengi.storage.atomic import write_atomically

_MOST_BYTES = 50_000_000
_DIGEST_SIZE = hashlib.sha256().digest_size
_ENTRY = re.compile(r"sengi_[0-9a-f]{16}_[0-9a-f]{32}")
_UNUSABLE = OSError, InputError, RuntimeError  # the last is for a user who has no home


def folder() -> Path:
    return Path(os.environ.get("SENGI_CACHE_DIR") or platformdirs.user_cache_dir("sengi")).expanduser()


@cache
def _prefix() -> str:
    """Everything besides a routine's description that decides its code: all kernel sources, and the target."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    toolchain = hashlib.sha256(sources + repr((target(), llvmlite.__version__)).encode())
    return f"sengi_{toolchain.hexdigest()[:16]}_"


def key(description: str) -> str:
    return _prefix() + hashlib.sha256(description.encode()).hexdigest()[:32]


def fetch(key: str) -> bytes | None:
    with suppress(*_UNUSABLE):
        content = (folder() / key).read_bytes()
        code = content[_DIGEST_SIZE:]
        if content[:_DIGEST_SIZE] == _digest(key, code):
            return code
    return None


def keep(key: str, code: bytes) -> None:
    with suppress(*_UNUSABLE):
        write_atomically(_prepared(folder()) / key, _digest(key, code) + code)


def is_cold() -> bool:
    """Whether it holds nothing for these kernels on this processor."""
    with suppress(*_UNUSABLE):
        return not any(folder().glob(f"{_prefix()}*"))
    return True


def is_writable() -> bool:
    """It does without `tempfile`, which on Windows tries two billion names in a folder that is forbidden."""
    with suppress(*_UNUSABLE):
        probe = _prepared(folder()) / key(f"the probe of process {os.getpid()}")
        write_atomically(probe, b"a full disk refuses this")
        probe.unlink()
        return True
    return False


def _prepared(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    _trim(path)
    return path


@cache
def _trim(path: Path) -> None:
    """Once in a process, drop the entries that were used longest ago, until the rest fit the limit."""
    with suppress(OSError):  # another process may be doing the same
        entries = {entry: entry.stat() for entry in path.iterdir() if _ENTRY.fullmatch(entry.name)}
        total = 0
        for entry in sorted(entries, key=lambda e: -max(entries[e].st_atime, entries[e].st_mtime)):
            total += entries[entry].st_size
            if total > _MOST_BYTES:
                entry.unlink()


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
