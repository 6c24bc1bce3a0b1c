"""Opening a file or standard input. Its first bytes say what format it has, whatever its name."""

import gzip
import io
import sys
import tempfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from sengi.checks import brief
from sengi.errors import InputError
from sengi.reading.dialect import Dialect
from sengi.reading.files import limits
from sengi.reading.files.delimited import split_text
from sengi.reading.files.grid import Grid
from sengi.reading.files.layout import find_table
from sengi.reading.files.matrices import holds_arrays, read_matlab, read_numpy
from sengi.reading.files.parquet import read_parquet

_GZIP, _ZIP, _OLD_OFFICE, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_MATLAB, _NUMPY = b"MATLAB 5.0 MAT-file", b"\x93NUMPY"


def read_grid(path: Path, dialect: Dialect, expected: frozenset[str]) -> Grid:
    """The names and data rows of a file of any format."""
    source = "standard input" if str(path) == "-" else str(path)
    try:
        with ExitStack() as stack:
            file = _open(path, source, stack)
            if _begins(file, _OLD_OFFICE):
                raise InputError(f"{source} is an xls workbook, or has a password. Save it as xlsx or CSV.")
            if _begins(file, _MATLAB) or path.suffix.lower() == ".mat":
                return read_matlab(file, source, dialect)
            if _begins(file, _NUMPY) or (_begins(file, _ZIP) and holds_arrays(file)):
                return read_numpy(file, source, dialect, is_archive=_begins(file, _ZIP))
            if _begins(file, _ZIP):
                from sengi.reading.files.workbooks import read_workbook

                return read_workbook(file, source, dialect, expected)
            if _begins(file, _PARQUET) or path.suffix.lower() == ".parquet":
                return read_parquet(file, source, dialect)
            text = stack.enter_context(_decoded(file, dialect.encoding))
            return find_table(split_text(text, source, dialect), dialect, expected)
    except FileNotFoundError:
        raise InputError(f"There is no such file as {source}. Check its name and folder.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{source} is damaged. Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(
            f"{source} is binary, or not {dialect.encoding} text. Save it as UTF-8 CSV, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None


def _open(path: Path, source: str, stack: ExitStack) -> IO[bytes]:
    """Open the unpacked bytes, known to be within the limit, in a file that can be rewound."""
    piped = str(path) == "-"
    if not piped and path.is_dir():
        raise InputError(f"{source} is a folder. Name a file in it.")
    file: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
    if piped or not file.seekable():
        file = _copied(file, source, stack)
    limits.check_bytes(file.seek(0, io.SEEK_END), source)
    if _begins(file, _GZIP):
        return _copied(cast(IO[bytes], stack.enter_context(gzip.open(file))), source, stack)
    return file


def _copied(stream: IO[bytes], source: str, stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while chunk := stream.read(1 << 20):
        copy.write(chunk)
        limits.check_bytes(copy.tell(), source)
    return copy


def _begins(file: IO[bytes], signature: bytes) -> bool:
    file.seek(0)
    start = file.read(len(signature))
    file.seek(0)
    return start == signature


def _decoded(file: IO[bytes], encoding: str) -> IO[str]:
    try:
        return io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InputError(f"--encoding {brief(encoding)} is unknown. Try utf-8, cp1252 or utf-16.") from None
