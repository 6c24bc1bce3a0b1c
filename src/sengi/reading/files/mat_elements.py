"""The size and the soundness of a MAT-file of version 5 to 7. SciPy trusts its tags, and a wrong one ends the process.

The file is a row of elements, each a type, a size and its data. A variable's data are elements too.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from sengi.reading.files import limits

_HEADER, _TAG, _CHUNK = 128, 8, 1 << 16  # bytes
_VARIABLE, _PACKED = 14, 15  # types
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # those of numbers and text
_CONTAINERS, _ARRAYS, _SPARSE = range(1, 4), range(4, 16), 5  # classes of variable
_COMPLEX = 0x800  # a flag


def check_elements(file: IO[bytes], source: str) -> None:
    """Refuse a file that is too large once unpacked. Raise a `ValueError` or a `zlib.error` for a damaged one."""
    file.seek(_HEADER - 2)
    order, total = "<" if file.read(2) == b"IM" else ">", 0
    for kind, data in _elements(memoryview(file.read()), order, padded=False):
        if kind == _VARIABLE:
            _check_variable(data, order)
        for size in _unpacked_sizes(data) if kind == _PACKED else [len(data)]:
            limits.check_bytes(total := total + size, source)
    file.seek(0)


def _elements(data: memoryview, order: str, *, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
    """The type and the data of each. Up to four bytes of data may share the tag."""
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:
            yield kind & 0xFFFF, data[start + 4 : start + _TAG]
            size = 0
        else:
            yield kind, data[start + _TAG : start + _TAG + size]
        start += _TAG + size + (-size % _TAG if padded else 0)


def _unpacked_sizes(data: memoryview) -> Iterator[int]:
    """Piece by piece. Unpacking tests the checksum, so the contents need no other check."""
    unpacker = zlib.decompressobj()
    for start in range(0, len(data), _CHUNK):
        yield len(unpacker.decompress(data[start : start + _CHUNK]))


def _check_variable(data: memoryview, order: str) -> None:
    """An array has flags, a shape, a name, any indices, and then its real and any imaginary parts."""
    kinds, shape = list[int](), tuple[int, ...]()
    for kind, part in _elements(data, order):
        if kind == _VARIABLE:
            _check_variable(part, order)
        elif len(kinds) == 1:
            shape = struct.unpack_from(f"{order}{len(part) // 4}I", part)
        kinds.append(kind)
    (flags,) = struct.unpack_from(f"{order}I", data, _TAG) if data else (0,)
    parts = 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX)
    if flags & 0xFF in _ARRAYS and (len(kinds) != parts or len(shape) < 2 or not _PLAIN.issuperset(kinds)):
        raise ValueError("An array lacks a part.")
    if flags & 0xFF in _CONTAINERS and math.prod(shape) > len(data):
        raise ValueError("A shape is larger than its contents.")
