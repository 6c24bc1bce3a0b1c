import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from public_data import DATA

import sengi as sg


def write(name, /, **columns):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def read(text):
    header, *rows = csv.reader(io.StringIO(text))
    return dict(zip(header, zip(*rows, strict=True), strict=True))


@pytest.fixture
def ab():
    return np.random.default_rng(0).uniform(-1, 1, (2, 300))


def test_regression_matches_columns_by_name(sengi, ab):
    a, b = ab
    write("d.csv", a=a, height=1000 + 5 * a * b, b=b)
    status, out, _ = sengi("fit d.csv --target height -o m.sengi --effort 0.2 --json")
    held_out = json.loads(out)["held_out"]
    assert (status, held_out["rows"]) == (0, 60)
    assert held_out["model"] < min(held_out["linear"], held_out["constant"]) / 10

    write("new.csv", B=[0.5, -0.5], note=["x", "y"], a=[0.8, 0.4])
    predicted = read(sengi("predict m.sengi new.csv").out)
    assert list(predicted) == ["height"]
    np.testing.assert_allclose(np.float64(predicted["height"]), [1002, 999], atol=0.15)
    assert "'b': number" in sengi("show m.sengi").out


@pytest.mark.parametrize(
    "labels", [("no", "yes"), ("False", "True"), ("3", "7"), ("-0.5", "0.5"), ("01", "02")]
)
def test_two_values_are_classified_and_come_back_as_written(sengi, ab, labels):
    write("d.csv", a=ab[0], kind=np.where(ab[0] > 0, *labels))
    assert "Classification" in sengi("fit d.csv --target kind --epochs 50 --effort 0.2").out
    write("new.csv", a=[0.7, -0.7])
    predicted = read(sengi("predict d.sengi new.csv --probabilities").out)
    assert predicted["kind"] == labels
    assert float(predicted[f"kind={labels[0]}"][0]) > 0.9


def test_task_ignore_and_hidden_are_honoured(sengi, ab):
    write("d.csv", a=ab[0], name=["x"] * 300, grade=np.digitize(ab[0], [-0.3, 0.3]))
    line = "fit d.csv --target grade --ignore name --hidden 5 --epochs 3 --json"
    assert json.loads(sengi(line).out)["layers"][1:] == [5, 1]
    assert json.loads(sengi(f"{line} --task classification").out)["layers"][1:] == [5, 3]


@pytest.mark.parametrize(
    "labels",
    [("1A", "1B", "2A"), ("1 star", "2 stars", "3 stars"), ("1.1", "1.10", "1.2"), ("01", "02", "1")],
)
def test_classes_keep_their_spelling(sengi, ab, labels):
    write("d.csv", a=ab[0], kind=np.array(labels)[np.digitize(ab[0], [-0.3, 0.3])])
    assert (
        sengi("fit d.csv --target kind --task classification --epochs 50 --effort 0.2 --model m.sengi").status
        == 0
    )
    write("new.csv", a=[-0.8, 0, 0.8])
    assert read(sengi("predict m.sengi new.csv").out)["kind"] == labels


def classes_after(sengi, labels, x, options=""):
    write("d.csv", x=x, kind=labels)
    status = sengi(f"fit d.csv --target kind --epochs 1 --effort 0.1 -o m.sengi {options}").status
    return status or sg.load("m.sengi").classes_.tolist()


def test_classes_that_differ_by_case_are_settled_by_the_data_or_refused(sengi, rng):
    kind, noise = rng.integers(4, size=200), rng.normal(size=200)
    genes, towns = np.array(["AA", "Aa", "aa", "b"])[kind], np.array(["Bath", "Bath", "BATH", "Hull"])[kind]
    assert classes_after(sengi, genes, kind + noise) == ["AA", "Aa", "aa", "b"]
    assert classes_after(sengi, towns, noise) == ["Bath", "Hull"]
    assert "'AA' and 'Aa' and 'aa' in 'kind' differ only in letter case" in classes_after(sengi, genes, noise)
    assert "--merge-case or --keep-case" in classes_after(sengi, towns, kind + noise / 9)
    assert classes_after(sengi, towns, noise, "--keep-case") == ["BATH", "Bath", "Hull"]
    assert len(classes_after(sengi, genes, noise, "--merge-case")) == 2
    write("d.csv", x=noise, kind=towns)
    assert "Took the label 'BATH' as 'Bath'" in sengi("fit d.csv --target kind --epochs 1").out


def test_a_row_of_sums_is_refused_by_fit_alone(sengi):
    write("d.csv", x=[0, 10, 20, 30], y=[0, 20, 40, 60])
    assert sengi("fit d.csv --target y --epochs 1").status == 0
    write("sums.csv", x=[1, 2, 3, 4, 10], y=[2, 2, 2, 3, 9])
    assert "totals row" in sengi("fit sums.csv --target y").status
    assert len(read(sengi("predict d.sengi sums.csv").out)["y"]) == 5
    write("chance.csv", x=[1, 2, 3, 4, 10], y=[2, 2, 2, 3, 4])
    assert sengi("fit chance.csv --target y --epochs 1").status == 0


def test_inputs_may_be_named_by_numbers(sengi, ab):
    write("d.csv", **{"400": ab[0], "410": ab[1]}, fat=ab[0])
    sengi("fit d.csv --target fat --epochs 1")
    write("new.csv", **{"410": [0.5], "400": [0.1]})
    assert len(read(sengi("predict d.sengi new.csv").out)["fat"]) == 1
    Path("bare.csv").write_text("0.1,0.5\n")
    assert sengi("predict d.sengi bare.csv").out == sengi("predict d.sengi new.csv").out


@pytest.mark.parametrize("target", ["a", "whole", "text"])
def test_a_row_of_bare_separators_keeps_its_place(sengi, ab, target):
    columns = {"a": ab[0], "whole": (ab[0] > 0) * 1, "text": np.where(ab[0] > 0, "p", "q")}
    write("d.csv", x=ab[0], y=columns[target])
    sengi("fit d.csv --target y --epochs 1")
    Path("full.csv").write_text("x,note\n0.5,\n-0.5,\n")
    Path("holed.csv").write_text("x,note\n0.5,\n,\n\n-0.5,\n,\n")
    first, second = read(sengi("predict d.sengi full.csv").out)["y"]
    assert read(sengi("predict d.sengi holed.csv").out)["y"] == (first, "", second)


def test_an_interrupt_while_the_commands_load_is_quiet(sengi, monkeypatch):
    class Interrupted:
        def __getattr__(self, name):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "sengi.cli.app", Interrupted())
        outcome = sengi("--version")
    assert outcome == (130, "", "")


def test_rows_without_a_target_are_left_out_and_counted(sengi, ab):
    write("d.csv", a=ab[0], y=["?", "", *ab[0][2:]])
    assert "Left out 2 rows with no target" in sengi("fit d.csv --target y --epochs 1").out


@pytest.mark.parametrize("rows", [1, 5])
def test_very_few_rows_give_a_model_and_no_estimate(sengi, rows):
    write("d.csv", a=range(rows), y=np.arange(rows) * 10 + 3)
    assert "Too few rows" in sengi("fit d.csv --target y").out
    np.testing.assert_allclose(sg.load("d.sengi").predict([[0.0]]), 3, atol=0.5)


def test_a_seed_fixes_the_model_and_no_file_is_replaced_unasked(sengi, ab):
    write("d.csv", a=ab[0], y=ab[1])
    for seed in (1, 1, 2):
        sengi(f"fit d.csv --target y --epochs 2 --seed {seed}")
    first, second, third = (Path(name).read_bytes() for name in ("d.sengi", "d-2.sengi", "d-3.sengi"))
    assert first == second != third


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit d.csv --target heigth -o m.sengi", "Did you mean 'height'"),
        ("fit d.csv --target height -o m.sengi --effort 0", "--effort"),
        ("fit d.csv --target height -o m.sengi --report m.sengi", "would replace the model"),
        ("fit d.csv --target height --report d.csv", "report would replace the data"),
        ("fit d.csv --target height -o m.sengi --report nowhere/r.html", "does not exist"),
        ("fit d.csv --target kind --task regression -o m.sengi", "cannot be regressed"),
        ("fit d.csv --target kind --ignore a --ignore height", "no column to predict"),
        ("fit d.csv --target kind -o d.csv", "would replace the data"),
        ("fit d.csv --target kind -o nowhere/m.sengi", "does not exist"),
        ("fit gone.csv --target a", "no such file"),
        ("predict m.sengi d.csv", "exactly its 2 inputs"),
        ("predict m.sengi d.csv --probabilities", "no probabilities"),
        ("predict m.sengi d.csv --interval 0.9", "no intervals"),
        ("predict m.sengi d.csv --interval 90", "--interval"),
        ("predict d.csv m.sengi", "sengi predict m.sengi d.csv"),
        ("predict d.csv d.csv", "not a sengi model"),
        ("predict m.sengi d.csv --one-step", "does not feed its outputs back"),
        ("predict m.sengi d.csv --time a", "no memory"),
        ("show gone.sengi", "no model file"),
    ],
)
def test_a_failure_is_one_message_and_damages_nothing(sengi, line, message):
    write("d.csv", a=[1, 2, 4], height=[3, 1, 2], kind="uvu")
    sg.save(sg.MLP([2, 1], ["ident"]), "m.sengi")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, _ = sengi(line)
    assert message in status
    assert out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_from_python_takes_columns_in_order(sengi):
    net = sg.TDMLP([2, 3, 2], [2, 1], ["tanh", "ident"], dtype="float64", seed=0)
    sg.save(net, "m.sengi")
    write("d.csv", u=[1, 2, 0], v=[0, 1, 5])
    predicted = read(sengi("predict m.sengi d.csv").out)
    np.testing.assert_array_equal(
        np.float64([predicted["y1"], predicted["y2"]]).T, net.predict([[1, 0], [2, 1], [0, 5]])
    )


def test_the_installed_program_reads_standard_input(tmp_path):
    command = [sys.executable, "-m", "sengi", "fit", "-", "--target", "größe", "--epochs", "1"]
    done = subprocess.run(
        command, input="a,größe\n1,2\n2,5\n4,1\n".encode(), capture_output=True, cwd=tmp_path
    )
    assert done.returncode == 0
    assert all(line.startswith(b"sengi is compiling") for line in done.stderr.splitlines())
    assert sg.load(tmp_path / "model.sengi").target_names_ == ("größe",)


@pytest.mark.skipif(not (DATA / "concrete.csv").exists(), reason="the public data folder is absent")
def test_concrete(sengi):
    header, *lines = (DATA / "concrete.csv").read_text().splitlines()
    np.random.default_rng(0).shuffle(lines)
    Path("train.csv").write_text("\n".join([header, *lines[:900]]))
    Path("new.csv").write_text(new := "\n".join([header, *lines[900:]]))
    sengi("fit train.csv --target strength -o concrete.sengi --effort 0.3")
    predicted = np.float64(read(sengi("predict concrete.sengi new.csv").out)["strength"])
    assert np.sqrt(np.mean((predicted - np.float64(read(new)["strength"])) ** 2)) < 5.6


def test_another_unit_than_that_of_fitting_is_refused(sengi, ab):
    write("d.csv", mass=[f"{a:.2f} kg" for a in ab[0]], y=ab[0])
    sengi("fit d.csv --target y --epochs 1 --effort 0.1")
    write("same.csv", mass=["0.5 kg"])
    write("bare.csv", mass=["0.5"])
    write("other.csv", mass=["500 g"])
    assert read(sengi("predict d.sengi same.csv").out) == read(sengi("predict d.sengi bare.csv").out)
    assert "is in 'g', but this model was fitted to 'kg'" in sengi("predict d.sengi other.csv").status


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_model_from_python_answers_the_same_from_a_file(sengi, ab, suffix):
    hours = pl.Series(np.arange(300) * 3_600_000).cast(pl.Datetime("ms", "Asia/Tokyo"))
    X = pl.DataFrame({"on": ab[0] > 0, "when": hours, "site": ["NA", "Na", None] * 100})
    model = sg.Regressor(effort=0.1, epochs=5, random_state=0).fit(X, ab[1])
    sg.save(model, "m.sengi")
    getattr(X, f"write_{suffix}")(f"new.{suffix}")
    np.testing.assert_array_equal(
        np.float64(read(sengi(f"predict m.sengi new.{suffix}").out)["y"]), model.predict(X)
    )


def test_a_first_row_with_no_numbers_is_never_dropped_as_units_on_a_guess(sengi, ab):
    write("d.csv", a=ab[0], b=ab[1], y=ab[0])
    sengi("fit d.csv --target y --epochs 1 --effort 0.1")

    def predict(first, options=""):
        Path("new.csv").write_text(f"a,b,y\n{first}\n1,2,3\n4,5,6\n")
        status, out, _ = sengi(f"predict d.sengi new.csv {options}")
        return status or len(read(out)["y"])

    for first in ("-,-,-", "?,?,pending", "ND,unknown,"):
        assert "--no-units" in predict(first)
        assert predict(first, "--units") == 2
    assert predict("-,-,-", "--no-units") == predict("?,?,pending", "--no-units") == 3
    assert predict("kg/m3,-,MPa") == predict("(furlong),(acre),") == 2


def test_a_point_is_not_assumed_decimal_after_fitting_to_decimal_commas(sengi):
    Path("new.tsv").write_text("a\tb\n1.234\t2\n")
    Path("plain.tsv").write_text("a\tb\n1234\t2\n")
    for name, mark in (("point", "."), ("comma", ",")):
        rows = "".join(f"1.{200 + i}\t{i % 7}{mark}5\t{i}\n" for i in range(50))
        Path(f"{name}.tsv").write_text("a\tb\ty\n" + rows)
        sengi(f"fit {name}.tsv --target y --epochs 1 --effort 0.1")
    assert sengi("predict point.sengi new.tsv").status == 0
    assert "'1.234' is ambiguous" in sengi("predict comma.sengi new.tsv").status
    assert read(sengi("predict comma.sengi new.tsv --decimal ,").out) == read(
        sengi("predict comma.sengi plain.tsv").out
    )


def test_a_point_is_not_assumed_decimal_in_a_log_with_tabs(sengi):
    sg.save(sg.TDMLP([2, 1], [2], ["ident"], seed=0), "m.sengi")
    Path("log.tsv").write_text("a\tb\n1.234\t2\n1.250\t3\n")
    assert "'1.234' is ambiguous" in sengi("predict m.sengi log.tsv").status
    assert sengi("predict m.sengi log.tsv --decimal .").status == 0


def test_gaps_that_the_model_never_saw_are_counted(sengi, ab):
    write("d.csv", a=ab[0], b=["", *ab[1, 1:]], y=ab[0])
    sengi("fit d.csv --target y --epochs 1 --effort 0.1")
    write("new.csv", a=[1, "?", "?"], b=["?", 1, 1])
    (line,) = sengi("predict d.sengi new.csv").err.splitlines()
    assert line.startswith("Took 2 missing cells of 'a' as its median.")


def test_a_command_that_is_put_right_can_be_typed_as_it_stands(sengi):
    sg.save(sg.MLP([1, 1], ["ident"]), "m.sengi")
    mark = '"' if sys.platform == "win32" else "'"
    assert f"sengi predict m.sengi {mark}r&d.csv{mark}" in sengi("predict r&d.csv m.sengi").status
