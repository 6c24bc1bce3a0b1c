"""From CSV text to a sheet of cells, a block at a time.

The `csv` module reads whatever has quotes. Polars' CSV reader pads short rows silently and cannot name a line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from sengi.errors import InputError
from sengi.reading.dialect import Dialect
from sengi.reading.files import limits
from sengi.reading.files.grid import Indices, Sheet
from sengi.reading.files.spaced import find_spacing

BLOCK = limits.MAX_LINE  # characters, so that only the line that crosses its end can be too long
HEAD = 100  # rows, from which the layout is judged

_LONG_PREAMBLE = re.compile(r"(?:#(?:[ #].*)?\n){20,}(?=#(?:[ #].*)?\n)")


def split_text(stream: IO[str], source: str, dialect: Dialect) -> Sheet:
    """The cells of a text stream that ends its lines with line feeds."""
    texts = _texts(stream, source)
    first = next(texts, "\n").removeprefix("\ufeff")
    if comments := _LONG_PREAMBLE.match(first):  # it would crowd the table out of the head
        first = "\n" * comments[0].count("\n") + first[comments.end() :]
    if spacing := find_spacing(first.lstrip("\n").split("\n", HEAD)[:-1], source):
        return split_blocks(spacing.separated(first, texts), " ", source)
    return split_blocks(chain([first], texts), _separator(first, dialect, source), source)


def split_blocks(texts: Iterable[str], separator: str, source: str) -> Sheet:
    """The cells of pieces of text that each end with a line. For a space, tabs must stand between the cells.

    A block keeps each of its columns as one string, so the sheet takes no more memory than its text.
    """
    packed, shapes, height, width, line = [], [], 0, 1, 1
    head: list[list[str]] = []
    texts, mark = iter(texts), separator.replace(" ", "\t")
    for text in texts:
        rows, heights = _rows(text, texts, mark, line, source)
        counts = rows.list.len().to_numpy().astype(np.int64)
        cells, starts = rows.explode().str.strip_chars(), counts.cumsum() - counts
        filled = np.arange(1, len(cells) + 1) * (cells != "").to_numpy()
        used = np.maximum(np.maximum.reduceat(filled, starts) - starts, 0)
        height, width = height + len(counts), max(width, int(used.max()))
        limits.check_shape(height, width, source)
        head += [cells.slice(starts[i], used[i]).to_list() for i in np.flatnonzero(used)[: HEAD - len(head)]]
        packed.append(_pack(cells, starts, used))
        shapes.append(np.stack([counts, used, line + heights.cumsum() - heights]))
        line += int(heights.sum())
    unpack = lru_cache(maxsize=1)(partial(_unpack, packed))  # the first column is asked for again and again
    return Sheet(source, separator, lambda position: unpack(position).clone(), head, *np.hstack(shapes))


def _rows(
    text: str, later: Iterator[str], separator: str, line: int, source: str
) -> tuple[pl.Series, Indices]:
    """The cells of each row of a text that begins on this `line`, and how many lines each row takes."""
    if '"' not in text:
        rows = pl.Series([text[:-1]]).str.split("\n").explode()
        return rows.str.split(separator), np.ones(len(rows), np.int64)
    joined: list[str] = []
    parsed: list[str]
    while not _parse(text, separator, parsed := []):  # a quoted cell may run on into the next text
        joined += parsed
        text = text.split("\n", _height(parsed))[-1]
        if len(text) > limits.MAX_LINE or not (more := next(later, "")):
            raise InputError(
                f"Line {line + _height(joined)} of {source} has a stray quotation mark. If it belongs to the "
                "cell, write it twice and put the whole cell in quotes; if not, delete it."
            )
        text += more
    rows = pl.Series(joined + parsed)
    return rows.str.split("\0"), rows.str.count_matches("\n", literal=True).to_numpy().astype(np.int64) + 1


def _parse(text: str, separator: str, rows: list[str]) -> bool:
    """Add the text's rows to `rows`, with NUL between their cells. False if an open quote stops that."""
    if '" ' in text:
        text = re.sub(rf'(?<!")" +(?=[{separator}\n])', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    usual_limit = csv.field_size_limit(limits.MAX_LINE)
    try:
        rows.extend(map("\0".join, reader))
    except csv.Error:
        return False
    finally:
        csv.field_size_limit(usual_limit)
    return True


def _height(rows: list[str]) -> int:
    return len(rows) + "".join(rows).count("\n")


def _pack(cells: pl.Series, starts: Indices, used: Indices) -> list[str]:
    """The columns, and an empty one to stand for all that lie further right."""
    cells = cells.append(pl.Series([""])).rechunk()
    picks = (np.where(i < used, starts + i, len(cells) - 1) for i in range(used.max() + 1))
    return [cells.gather(pick).str.join("\0").item() for pick in picks]


def _unpack(packed: list[list[str]], position: int) -> pl.Series:
    pieces = pl.Series([columns[min(position, len(columns) - 1)] for columns in packed])
    return pieces.str.split("\0").explode()


def _texts(stream: IO[str], source: str) -> Iterator[str]:
    while text := stream.read(BLOCK) + stream.readline(limits.MAX_LINE + 1):
        if "\0" in text:
            raise UnicodeError
        text = text.removesuffix("\n")
        limits.check_line(len(text) - text.rfind("\n") - 1, source)
        yield text.removesuffix("\n```") + "\n"  # pasted text may end with a code fence


def _separator(text: str, dialect: Dialect, source: str) -> str:
    """The mark that cuts most of the first lines alike. Commas lose a tie, since they may be decimal."""
    lines = re.sub(r'"[^"]*"', "_", text[: 1 << 20]).strip().split("\n", HEAD)[:HEAD]
    lines = [line for line in lines if not line.startswith("# ")] or lines

    def agreement(mark: str) -> int:
        return max(Counter(line.count(mark) for line in lines if mark in line.strip()).values(), default=0)

    separator = max("\t;,|", key=agreement)
    if not agreement(separator):
        return ","
    limits.check_shape(1, lines[0].rstrip(separator).count(separator) + 1, source)
    decimals = (re.fullmatch(r"[^,]*(,\d+)?", line) for line in lines)
    is_one_column = dialect.decimal == separator and all(decimals)
    return ";" if is_one_column else separator
