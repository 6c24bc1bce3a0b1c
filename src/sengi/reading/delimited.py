"""From CSV text to a sheet of cells, a block at a time.

Polars' string functions do the splitting. Its CSV reader pads short rows silently and cannot name a line.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from statistics import median_high
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from sengi.checks import brief
from sengi.errors import InputError
from sengi.reading import limits
from sengi.reading.dialect import Dialect
from sengi.reading.grid import Indices, Sheet

BLOCK = 1 << 22  # characters
HEAD = 100  # rows, from which the layout is judged

_PLAIN = r"(?:[-+]?[0-9.]+(?:[eEdD][-+]?[0-9]+)?|(?i:nan?))"
_QUOTED = r'"(?:[^"]|"")*"'


class _Block(NamedTuple):
    cells: pl.Series  # row after row
    counts: Indices
    lines: Indices


def split_text(stream: IO[str], source: str, dialect: Dialect) -> Sheet:
    """The cells of a text stream that ends its lines with line feeds."""
    texts = _texts(stream, source)
    first = next(texts, "\n").removeprefix("\ufeff")
    texts = chain([first], texts)
    if width := _spaced_width(first):
        limits.check_shape(1, width, source)
        return split_blocks((_tabbed(text, width) for text in texts), "\t", source)
    return split_blocks(texts, _separator(first, dialect, source), source)


def split_blocks(texts: Iterable[str], separator: str, source: str) -> Sheet:
    """The cells of pieces of text that each end with a line.

    A block keeps each of its columns as one string, so the sheet takes no more memory than its text.
    """
    packed, shapes, height, width = [], [], 0, 1
    head: list[list[str]] = []
    for cells, counts, lines in _blocks(texts, separator, source):
        starts = counts.cumsum() - counts
        ends = np.arange(1, len(cells) + 1) * (cells != "").to_numpy()
        used = np.maximum(np.maximum.reduceat(ends, starts) - starts, 0)
        height, width = height + len(counts), max(width, int(used.max()))
        limits.check_shape(height, width, source)
        head += [cells.slice(starts[i], used[i]).to_list() for i in np.flatnonzero(used)[: HEAD - len(head)]]
        packed.append(_pack(cells, starts, used))
        shapes.append(np.stack([counts, used, lines]))
    return Sheet(source, separator, partial(_unpack, packed), head, *np.hstack(shapes))


def _pack(cells: pl.Series, starts: Indices, used: Indices) -> list[str]:
    """The columns, and an empty one to stand for all that lie further right."""
    cells = cells.append(pl.Series([""])).rechunk()
    picks = (np.where(i < used, starts + i, len(cells) - 1) for i in range(used.max() + 1))
    return [cells.gather(pick).str.join("\0").item() for pick in picks]


def _unpack(packed: list[list[str]], position: int) -> pl.Series:
    pieces = pl.Series([columns[min(position, len(columns) - 1)] for columns in packed])
    return pieces.str.split("\0").explode()


def _texts(stream: IO[str], source: str) -> Iterator[str]:
    while text := stream.read(BLOCK) + (rest := stream.readline(limits.MAX_LINE + 1)):
        if "\0" in text:
            raise UnicodeError
        limits.check_line(len(rest), source)
        yield text if text.endswith("\n") else text + "\n"


def _separator(text: str, dialect: Dialect, source: str) -> str:
    """The mark that cuts most of the first lines alike. Commas lose a tie, since they may be decimal."""
    lines = re.sub(r'"[^"]*"', "_", text[: 1 << 20]).strip().split("\n", HEAD)[:HEAD]

    def agreement(mark: str) -> int:
        return max(Counter(line.count(mark) for line in lines if mark in line.strip()).values(), default=0)

    separator = max("\t;,|", key=agreement)
    if not agreement(separator):
        return ","
    limits.check_shape(1, lines[0].rstrip(separator).count(separator) + 1, source)
    is_one_column = dialect.decimal == separator and all(
        re.fullmatch(r"[^,]*(,\d+)?", line) for line in lines
    )
    return ";" if is_one_column else separator


def _spaced_width(text: str) -> int:
    """The number of columns if spaces separate plain numbers, as NumPy and Fortran write them; else 0."""
    lines = text[: 1 << 20].strip().split("\n", HEAD)[:HEAD]
    lines = [line.strip() for line in lines[len(lines) // 2 :] if line.strip()]
    if not all(re.fullmatch(rf"{_PLAIN}(?: +{_PLAIN})*", line) for line in lines):
        return 0
    if all(re.fullmatch(r"[-+]?[0-9]{1,3}( [0-9]{3})*(\.[0-9]+)?", line) for line in lines):
        return 0  # one column, with spaces between thousands
    width = median_high(len(line.split()) for line in lines)
    return width if width > 1 else 0


def _tabbed(text: str, width: int) -> str:
    """A line with another number of words stays one cell, and so is a title or an error. Names may follow a #."""
    lines = text.split("\n")
    rows = ((line, re.sub(r"^[#%] *(?=[^\W\d])", "", line).split(maxsplit=width)) for line in lines)
    return "\n".join("\t".join(words) if len(words) == width else line for line, words in rows)


def _blocks(texts: Iterable[str], separator: str, source: str) -> Iterator[_Block]:
    """A quoted cell may run on into the next text, so a row with an open quote gets a second chance."""
    rest, line, stray = "", 1, ""
    for text in texts:
        (cells, counts, heights), later, stray = _split(rest + text, separator)
        if len(counts):
            yield _Block(cells, counts, line + heights.cumsum() - heights)
        elif rest:
            break
        rest, line = later, line + int(heights.sum())
    if rest:
        raise InputError(
            f"Line {line} of {source} has a stray quotation mark in {brief(stray)}. "
            "Delete it, or put the whole cell in quotes."
        )


def _split(text: str, separator: str) -> tuple[tuple[pl.Series, Indices, Indices], str, str]:
    """The cells, lengths and heights of the rows before any open quote; the text after them; the open cell."""
    if '"' not in text:
        split = pl.Series([text[:-1]]).str.split("\n").explode().str.split(separator)
        counts = _indices(split.list.len())
        return (split.explode().str.strip_chars(), counts, np.ones_like(counts)), "", ""

    cell = rf"(?: *{_QUOTED} *|[^{separator}\n]*)"
    rows = pl.Series([text]).str.extract_all(rf"{cell}(?:[{separator}]{cell})*\n").explode()
    split = rows.str.extract_all(rf"{cell}[{separator}\n]")
    counts, heights = _indices(split.list.len()), _indices(rows.str.count_matches("\n", literal=True))
    cells = split.explode().str.strip_suffix(separator).str.strip_chars()

    opened = cells.str.starts_with('"').arg_true()
    quoted = cells.gather(opened)
    broken = opened.filter(~quoted.str.contains(f"^{_QUOTED}$"))
    stray = cells[broken[0]] if len(broken) else ""
    whole = int(np.searchsorted(counts.cumsum(), broken[0], side="right")) if stray else len(rows)
    inside = quoted.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    cells = cells.scatter(opened, inside.str.strip_chars()).head(counts[:whole].sum())
    return (cells, counts[:whole], heights[:whole]), "".join(rows[whole:]), stray


def _indices(values: pl.Series) -> Indices:
    return values.to_numpy().astype(np.int64)
