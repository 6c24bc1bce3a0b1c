"""One sheet of an xlsx workbook, spelled as its clean CSV would be."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import IO, TYPE_CHECKING

import numpy as np

from sengi.checks import brief, suggestion
from sengi.errors import InputError
from sengi.reading import limits
from sengi.reading.delimited import split_blocks
from sengi.reading.dialect import Dialect
from sengi.reading.grid import Sheet

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')


def read_workbook(file: IO[bytes], source: str, dialect: Dialect) -> Sheet:
    """Formulas give their saved values, and errors such as #DIV/0! give empty cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(file, source)
        file.seek(0)
        sheet = _choose(CalamineWorkbook.from_filelike(file), source, dialect.sheet)
    except (CalamineError, zipfile.BadZipFile, RuntimeError):
        raise InputError(
            f"{source} is a binary file, but is damaged or is no xlsx workbook. Unpack it, or save it as CSV."
        ) from None
    cells = split_blocks(_as_csv(sheet, dialect.decimal or "."), ",", source)
    return replace(cells, separator="", lines=np.arange(len(cells.lines)) + 1)


def _check_size(file: IO[bytes], source: str) -> None:
    """Calamine lays out the whole rectangle, so one stray cell far away could fill the memory."""
    with zipfile.ZipFile(file) as archive:
        limits.check_bytes(sum(part.file_size for part in archive.infolist()), source)
        for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            letters, last = set(), b"0"
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                letters.add(cell[1])
                last = cell[2]
            widths = (sum((code - 64) * 26**i for i, code in enumerate(name[::-1])) for name in letters)
            limits.check_shape(int(last), max(widths, default=0), source)


def _choose(workbook: "CalamineWorkbook", source: str, asked: str | None) -> "CalamineSheet":
    names = workbook.sheet_names
    found = [name for name in names if asked is None or name.casefold() == asked.casefold()]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in found]
    sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(sheets) == 1:
        return sheets[0]
    names = [sheet.name for sheet in sheets] or names
    problem = "several sheets." if asked is None else f"no sheet {brief(asked)}.{suggestion(asked, names)}"
    raise InputError(f"{source} has {problem} Choose one with --sheet: {', '.join(map(brief, names))}.")


def _as_csv(sheet: "CalamineSheet", decimal: str) -> Iterator[str]:
    if not sheet.height:
        yield "\n"
        return
    rows = sheet.iter_rows()
    while block := list(islice(rows, 10_000)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [_spell(cell, decimal) for cell in row] for row in block
        )
        yield text.getvalue().replace("\0", "")


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
