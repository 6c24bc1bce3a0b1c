"""Ctrl-C in the command that searches for a dynamic model."""

import json
import sys
from pathlib import Path

import polars as pl
import pytest
from dynamics.plants import plant

import sengi as sg
from sengi.cli import main
from sengi.dynamics import growth

IDENTIFY = "identify log.csv --input u --output y"


@pytest.mark.parametrize("search", [1, 2], ids=["twin", "whole"])
def test_the_best_model_so_far_is_saved_and_replaces_nothing(search, tmp_path, monkeypatch, capsys):
    searches = []

    def interrupt(*_):
        searches.append(1)
        if len(searches) == search:
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    pl.DataFrame(dict(zip("uy", plant(), strict=True))).write_csv("log.csv")
    Path("a.sengi").write_text("old")
    monkeypatch.setattr(growth, "best_network", interrupt)
    monkeypatch.setattr(
        sys, "argv", f"sengi {IDENTIFY} --effort 0.01 -o a.sengi --report a.html --json".split()
    )
    with pytest.raises(SystemExit, match="130"):
        main()
    summary = json.loads(capsys.readouterr().out)
    assert (summary["interrupted"], len(searches)) == (True, search)
    assert (Path("a.sengi").read_text(), Path("a.html").exists()) == ("old", False)
    assert sg.load(summary["model"]).report.interrupted
