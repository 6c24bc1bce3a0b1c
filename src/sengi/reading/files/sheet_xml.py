"""What Calamine does not tell of a workbook: how large it will be, and which cells are shown as percentages."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import IO
from xml.etree import ElementTree

from sengi.reading.files import limits
from sengi.reading.files.archives import checked_archive

# Some writers give each tag a prefix, or its attributes in another order. Some leave out its place.
_ROW_OR_CELL = re.compile(rb'<(?:\w+:)?(?:(row)|c)(?=[ />])(?=[^>]*? r="([A-Z]*)(\d+)"|)([^>]*)>')
_TEXT_CELL = re.compile(rb' t="s"[^>]*><(?:\w+:)?v>(\d+)')
_BUILT_IN = {"9", "10"}  # the formats 0% and 0.00%
_LITERALS = r'"[^"]*"|[\\_*].|\[[^\]]*\]'  # in which a % sign multiplies nothing


def check_size(file: IO[bytes], source: str) -> None:
    """Refuse a huge sheet. Calamine lays out the whole rectangle, and copies a text into each cell that shares it."""
    with checked_archive(file, source) as archive:
        lengths = _text_lengths(archive)
        for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            xml, height, width = archive.read(part), 0, 0
            for row, column, attributes in _cells(xml):
                if not attributes.endswith(b"/"):  # as an empty one does
                    height, width = max(height, row), max(width, column)
            limits.check_shape(height, width, source)
            limits.check_bytes(sum(lengths[int(cell[1])] for cell in _TEXT_CELL.finditer(xml)), source)


def percent_cells(file: IO[bytes], sheet: str) -> list[tuple[int, int]]:
    """The row and column, from 0, of each cell that is shown as a percentage."""
    with zipfile.ZipFile(file) as archive:
        try:
            styles = _percent_styles(ElementTree.fromstring(archive.read("xl/styles.xml")))
            xml = archive.read(_part_of(archive, sheet)) if styles else b""
        except KeyError:  # a workbook need not have styles
            return []
    has_one = re.compile(rb' s="(?:%b)"' % "|".join(styles).encode()).search
    return [(row - 1, column - 1) for row, column, attributes in _cells(xml) if has_one(attributes)]


def _cells(xml: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each cell's row and column, from 1, and its attributes. One that names no place follows the one before."""
    row = column = 0
    for is_row, letters, number, attributes in map(re.Match.groups, _ROW_OR_CELL.finditer(xml)):
        if is_row:
            row, column = int(number or row + 1), 0
        else:
            column = _column_number(letters) if letters else column + 1
            yield int(number or row), column, attributes


def _text_lengths(archive: zipfile.ZipFile) -> defaultdict[int, int]:
    """Those of the shared texts, by their numbers."""
    name = "xl/sharedStrings.xml"
    texts = re.split(rb"<(?:\w+:)?si\b", archive.read(name))[1:] if name in archive.namelist() else []
    return defaultdict(int, enumerate(map(len, texts)))


@lru_cache(maxsize=2**14)
def _column_number(letters: bytes) -> int:
    """The number of a column: A is 1, and AA is 27."""
    return sum((code - 64) * 26**i for i, code in enumerate(letters[::-1]))


def _percent_styles(styles: ElementTree.Element) -> list[str]:
    codes = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/*")}
    formats = _BUILT_IN | {number for number, code in codes.items() if "%" in re.sub(_LITERALS, "", code)}
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/*"))
    return [str(style) for style, number in enumerate(used) if number in formats]


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    links = {s.get("name"): link for s in sheets for key, link in s.items() if key.endswith("}id")}
    parts = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {part.get("Id"): part.get("Target", "") for part in parts}[links[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
