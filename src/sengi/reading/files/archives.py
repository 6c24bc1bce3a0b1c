"""The size and the soundness of a zip archive, such as an npz file or a workbook.

Its parts have checksums, but its directory has none, and damage there can hide a part.
"""

import io
import zipfile
from typing import IO

from sengi.reading.files import limits

_END, _COUNT = b"PK\x05\x06", slice(10, 12)  # the last record's signature, and where it counts the parts
_TAIL = 1 << 17  # bytes, that hold that record and any comment after it
_UNCOUNTED = 0xFFFF  # in a very large archive


def checked_archive(file: IO[bytes], source: str) -> zipfile.ZipFile:
    """Refuse one that is too large once unpacked. Raise a `BadZipFile` for a damaged directory."""
    archive = zipfile.ZipFile(file)
    parts = archive.infolist()
    if _stated_count(file) not in (len(parts), _UNCOUNTED):
        raise zipfile.BadZipFile("The directory lacks a part.")
    for part in parts:
        archive.open(part).close()  # which compares the name in the directory with the part's own
    limits.check_bytes(sum(part.file_size for part in parts), source)
    return archive


def _stated_count(file: IO[bytes]) -> int:
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL))
    tail = file.read()
    return int.from_bytes(tail[tail.rindex(_END) :][_COUNT], "little")
