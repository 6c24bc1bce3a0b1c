"""Ctrl-C in the commands that search for a dynamic model."""

import json
import sys
from pathlib import Path

import polars as pl
import pytest
from dynamics.plants import plant

import sengi as sg
from sengi.cli import main
from sengi.dynamics import growth

IDENTIFY, FORECAST = "identify log.csv --input u --output y", "forecast log.csv --target y --steps 3"


@pytest.mark.parametrize(
    ("line", "search"),
    [(IDENTIFY, 1), (IDENTIFY, 2), (FORECAST, 1), (FORECAST, 3)],
    ids=["twin", "identify", "forecast", "coverage"],
)
def test_the_best_model_so_far_is_saved_and_replaces_nothing(line, search, tmp_path, monkeypatch, capsys):
    searches = []

    def interrupt(*_):
        searches.append(1)
        if len(searches) == search:
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    pl.DataFrame(dict(zip("uy", plant(), strict=True))).write_csv("log.csv")
    Path("a.sengi").write_text("old")
    monkeypatch.setattr(growth, "best_network", interrupt)
    monkeypatch.setattr(sys, "argv", f"sengi {line} --effort 0.01 -o a.sengi --report a.html --json".split())
    with pytest.raises(SystemExit, match="130"):
        main()
    summary = json.loads(capsys.readouterr().out)
    assert (summary["interrupted"], summary.get("coverage"), len(searches)) == (True, None, search)
    assert (Path("a.sengi").read_text(), Path("a.html").exists()) == ("old", False)
    assert sg.load(summary["model"]).report.interrupted == (search < 3)
