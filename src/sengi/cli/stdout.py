"""Standard output that is written whole, or else fails the command."""

import errno
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Print as UTF-8 through a buffer, and flush it while a failure can still be reported.

    Under PYTHONUNBUFFERED, Python's own stream has no buffer, and drops the rest of a short write unnoticed.
    """
    own = sys.stdout
    if own is not sys.__stdout__ or not isinstance(own, io.TextIOWrapper):  # a caller is collecting the text
        yield
        return
    own.flush()
    is_prompt = own.line_buffering or own.write_through
    with (
        open(own.fileno(), "wb", buffering=0, closefd=False) as raw,
        io.TextIOWrapper(_Buffer(raw), "utf-8", newline="\n", line_buffering=is_prompt) as stream,
        redirect_stdout(stream),
    ):
        yield


class _Buffer(io.BufferedWriter):
    """A buffer whose errors say what could not be written."""

    def write(self, data: Any) -> int:
        with _naming_the_stream():
            return super().write(data)

    def flush(self) -> None:
        with _naming_the_stream():
            super().flush()


@contextmanager
def _naming_the_stream() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_unread = sys.platform == "win32" and error.errno == errno.EINVAL  # its word for a broken pipe
        raise OSError(
            errno.EPIPE if is_unread else error.errno, f"The output is incomplete: {error.strerror}."
        ) from error
