import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

ODD = ["<script>a</script>", r"$\x{$'&", "温度"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        links = [value for name, value in attributes if name.endswith(("href", "src"))]
        assert all(link.startswith(("#", "data:")) for link in links)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize(
    ("line", "charts", "names"),
    [
        (f"fit d.csv --target {ODD[2]} --epochs 5", 5, ODD[:2]),
        ("fit d.csv --target kind --epochs 5", 5, ODD),
        (f"identify d.csv --input {ODD[0]} --input {ODD[1]} --output {ODD[2]}", 8, ODD[:2]),
        (f"forecast d.csv --target {ODD[0]} --steps 5", 2, []),
        (f"forecast d.csv --target {ODD[0]} --by kind --steps 5", 3, [*map(repr, ODD[:2])]),
    ],
    ids=["regression", "classification", "identify", "forecast", "forecasts"],
)
def test_a_page_stands_alone_and_text_stays_text(sengi, rng, line, charts, names):
    a, b = rng.normal(size=(2, 150))
    columns = dict(zip(ODD, [a, b, lfilter([1], [1, -0.5], a)], strict=True))
    pl.DataFrame(columns | {"kind": np.where(b > 0, *ODD[:2])}).write_csv("d.csv")
    assert sengi(f"{line} --effort 0.002 --report r.html").status == 0
    page = Page("r.html")
    assert page.tags.count("svg") == charts
    assert "script" not in page.tags
    assert set(names) <= set(page.texts)


def test_a_plant_page_has_the_held_out_errors_and_ranks_no_lone_input(sengi, rng):
    u = rng.normal(size=150)
    pl.DataFrame({"valve": u, "y": lfilter([1], [1, -0.5], u) + rng.normal(0, 0.1, 150)}).write_csv("d.csv")
    line = "identify d.csv --input valve --output y --effort 0.001 --report r.html --json"
    summary = json.loads(sengi(line).out)
    texts = Page(summary["report"]).texts
    row = texts.index("linear ARX")
    errors = [summary["held_out"][kind]["linear"][0] for kind in ("one_step", "free_run")]
    assert [float(text) for text in texts[row + 1 : row + 3]] == pytest.approx(errors, rel=1e-3)
    assert "valve" in texts
    assert not any("Importance" in text for text in texts)


@pytest.mark.parametrize("y", [[1, 5, 2], [7] * 30], ids=["tiny", "constant"])
def test_a_dull_table_still_has_a_page(sengi, y):
    pl.DataFrame({"x": [1] * len(y), "y": y}).write_csv("d.csv")
    assert sengi("fit d.csv --target y --epochs 1 --report r.html").status == 0


def test_a_failure_while_drawing_damages_nothing(sengi, rng, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("sengi.report.charts.importance", fail)
    pl.DataFrame(rng.normal(size=(30, 2)), ["x", "y"]).write_csv("d.csv")
    for name in ("m.sengi", "r.html"):
        Path(name).write_text("old")
    assert "memory" in sengi("fit d.csv --target y --epochs 1 -o m.sengi --report r.html").status
    assert Path("m.sengi").read_text() == Path("r.html").read_text() == "old"
