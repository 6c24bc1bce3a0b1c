"""The frame of every page, and the pieces that go in it. Users' text is escaped here and nowhere else."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from sengi.storage.atomic import PathLike, write_atomically

_HEAD = (
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,">'
)


def write_page(path: PathLike, title: str, parts: Iterable[str]) -> None:
    head = f"{_HEAD}{element('title', title)}<style>{_asset('page.css')}</style>"
    body = f"{element('h1', title)}\n{''.join(parts)}"
    page = f'<!doctype html>\n<html lang="en"><head>{head}</head>\n<body>{body}</body></html>\n'
    write_atomically(path, page.encode())


def element(tag: str, text: object) -> str:
    return f"<{tag}>{escape(str(text))}</{tag}>"


def paragraphs(lines: Iterable[str]) -> list[str]:
    return [element("p", line) for line in lines]


def folded(title: str, *parts: str) -> str:
    """Parts that show only once their title is clicked."""
    return f"<details>{element('summary', title)}{''.join(parts)}</details>"


def facts(rows: Mapping[str, object]) -> str:
    cells = (element("th", name) + element("td", value) for name, value in rows.items())
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def table(header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    """Named rows of numbers."""
    lines = ["".join(element("th", title) for title in ("", *header))]
    lines += [element("th", name) + "".join(element("td", n) for n in row) for name, row in rows.items()]
    return '<table class="numbers">' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def chart(figure: Figure) -> str:
    text = io.StringIO()
    with rc_context({"svg.hashsalt": "sengi"}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"<figure>{text.getvalue()[text.getvalue().index('<svg') :]}</figure>"


def script(names: Sequence[str], data: Any, code: str = "") -> str:
    """Some of this package's scripts, which find `data` in a constant of that name, and what `code` defines."""
    literal = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return f"<script>{{const data = {literal};\n{code}\n{''.join(map(_asset, names))}}}</script>"


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
