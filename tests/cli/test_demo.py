"""`sengi demo`."""

import re
from pathlib import Path

import pytest

import sengi as sg


def test_the_jobs_run_beside_a_folder_that_is_in_use(sengi, monkeypatch):
    Path("sengi-demo").mkdir()
    Path("sengi-demo/digits.csv").write_text("mine")
    status, out, _ = sengi("demo --effort 0.05")
    assert status == 0
    assert [path.read_text() for path in Path("sengi-demo").iterdir()] == ["mine"]
    assert float(re.search(r"error rate on 359 rows: (.*?)%", out)[1]) < 10
    assert "reached the target" in out
    for name in ("digits", "tanks", "loop", "bird"):
        assert Path(f"sengi-demo-2/{name}.html").resolve(strict=True).as_uri() in out

    monkeypatch.chdir(re.search(r"^\$ cd (.*)", out)[1])
    assert "loop_step" in Path("loop.c").read_text()
    errors = sg.load("tanks.sengi").report.free_run
    assert errors["model"][0] < errors["mean"][0] / 4
    made = Path("tanks.sengi").read_bytes()
    Path("tanks.sengi").unlink()
    sengi(re.search(r"^\$ sengi (identify .*)", out, re.M)[1])
    assert Path("tanks.sengi").read_bytes() == made


@pytest.mark.parametrize("folder", [".", "digits.csv"])
def test_a_named_folder_must_be_empty(sengi, folder):
    Path("digits.csv").write_text("mine")
    assert "new or empty folder" in sengi(f"demo --folder {folder}").status
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_ctrl_c_in_one_job_ends_the_demo(sengi, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sengi.cli.fit.read_table", interrupt)
    status, out, _ = sengi("demo --folder a/b")
    assert (status, out.count("$ sengi")) == (130, 1)
    assert Path("a/b/digits.csv").exists()
