"""Which cells of a workbook are shown as percentages. Calamine gives their values, but not their formats."""

import re
import zipfile
from typing import IO
from xml.etree import ElementTree

_BUILT_IN = {"9", "10"}  # the formats 0% and 0.00%
_LITERALS = r'"[^"]*"|[\\_*].|\[[^\]]*\]'  # in which a % sign multiplies nothing


def percent_cells(file: IO[bytes], sheet: str) -> list[tuple[int, int]]:
    """The row and column, from 0, of each cell that is shown as a percentage."""
    with zipfile.ZipFile(file) as archive:
        try:
            styles = _percent_styles(ElementTree.fromstring(archive.read("xl/styles.xml")))
            xml = archive.read(_part_of(archive, sheet)) if styles else b""
        except KeyError:  # a workbook need not have styles
            return []
    cells = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]*? s="(?:%b)"' % "|".join(styles).encode(), xml)
    return [(int(row) - 1, column_number(letters) - 1) for letters, row in cells]


def column_number(letters: bytes) -> int:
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
