"""An exported champion acts as it does in Python."""

import shutil
import subprocess
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from export_cases import C, every_target, floats, outputs_of
from numpy.testing import assert_allclose

import sengi as sg
from sengi.exporting.checks.comparing import verify
from sengi.exporting.export import program_for
from sengi.network.actions import Bounds, Choice, Several

ACTIONS = {
    "choice": Choice(-1),
    "bounds": Bounds((-0.3, -np.inf, 0.1), (0.7, 0.2, np.inf)),
    "whole": Bounds((-2, 0, -np.inf), (1, 5, np.inf), whole=True),
    "choice first": Several((Choice(4), Bounds((-0.3,), (0.2,))), (2, 1)),
    "choice last": Several((Bounds((0,), (1,), whole=True), Choice(-1)), (1, 2)),
}


def champion(actions, memory=False):
    shape = [2, 5, 3], ["tanh", "ident"]
    net = sg.NARX(*shape, [0, 2], [1], seed=0) if memory else sg.MLP(*shape, seed=0)
    net.weights[1] *= 1 if memory else 3
    net.actions = actions
    return net


@every_target
@pytest.mark.parametrize(
    ("kind", "memory"),
    [*((kind, False) for kind in ACTIONS), ("choice", True), ("bounds", True), ("whole", True)],
)
def test_it_gives_the_outputs_and_the_action(kind, memory, suffix, rng):
    net, rows = champion(ACTIONS[kind], memory), floats(rng.normal(size=(30, 2)))
    expected = np.column_stack([net.predict(rows), net.act(rows)])
    assert_allclose(outputs_of(net, suffix, rows), expected, atol=1e-5)


@every_target
@pytest.mark.parametrize("kind", ["choice", "whole"])
def test_ties_fall_as_in_python_and_near_ties_pass_the_check(kind, suffix, tmp_path):
    net = sg.MLP([1, 3], ["ident"])
    net.params, net.actions = [1, 1, 1 + 1e-7, 0, 0, 0], ACTIONS[kind]
    rows = np.c_[[0, -0.5, -1.5]]
    assert outputs_of(net, suffix, rows)[:, 3].tolist() == net.act(rows).reshape(3, -1)[:, 0].tolist()
    sg.export(net, tmp_path / f"player{suffix}", check=True)


@every_target
def test_a_wrong_action_fails_the_check(suffix):
    right, wrong = (program_for(champion(Choice(n), True), Path(f"player{suffix}"), None) for n in (0, 1))
    verify(right)
    with pytest.raises(sg.ExportError, match="takes the action"):
        verify(right._replace(files=wrong.files))


@pytest.mark.parametrize("suffix", [C])
def test_the_c_draws_no_warning(suffix, tmp_path):
    for number, actions in enumerate(ACTIONS.values()):
        sg.export(champion(actions, number == 1), tmp_path / f"player{number}{suffix}")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror", "-pedantic", "-fsyntax-only"]
    subprocess.run(["cc", *flags, *tmp_path.glob("*.c")], check=True)


def test_a_sketch_prints_each_part_of_an_action_and_integers_refuse_them(tmp_path):
    net = champion(ACTIONS["choice first"])
    with zipfile.ZipFile(sg.export(net, tmp_path / "Player.zip").paths[0]) as library:
        (sketch,) = (library.read(name).decode() for name in library.namelist() if name.endswith(".ino"))
    assert sketch.count("Serial.print(y[") == 2
    with pytest.raises(sg.SengiError, match="several parts"):
        sg.export(net, tmp_path / "player.c", precision="int16", calibration=np.eye(2))


@pytest.mark.parametrize(
    ("kind", "suffix", "precision"),
    [
        ("choice", ".c", None),
        ("choice", ".c", "int16"),
        ("choice last", ".c", None),
        ("choice last", ".mjs", None),
    ],
)
def test_every_mask_gives_the_action_that_python_gives(kind, suffix, precision, tmp_path, rng):
    if not shutil.which("cc" if suffix == ".c" else "node"):
        pytest.skip(f"nothing here runs {suffix}")
    net, masks = champion(ACTIONS[kind]), [list(mask) for mask in product(range(3), repeat=3)]
    options = {"precision": precision, "calibration": rng.normal(size=(200, 2))} if precision else {}
    net.biases[1][:] = 0.6, 0.2, 0.9
    sg.export(net, tmp_path / f"p{suffix}", check=False, **options)
    if suffix == ".mjs":
        script = f"import {{ act }} from './p.mjs'; for (const m of {masks}) console.log(...act([0, 0], m));"
        command = ["node", "--input-type=module", "-e", script]
    else:
        x = "int16_t x[] = {P_X0(0), P_X1(0)}" if precision else "float x[2] = {0}, a[2]"
        show = 'printf("%d ", p_act_legal(x, m[i]));'
        show = show if kind == "choice" else 'p_act_legal(x, m[i], a), printf("%g %g ", a[0], a[1]);'
        table = str(masks).replace("[", "{").replace("]", "}")
        main = f"int main(void) {{ {x}; uint8_t m[][3] = {table}; for (int i = 0; i < 27; i++) {show} }}"
        (tmp_path / "main.c").write_text(f'#include <stdio.h>\n#include "p.h"\n{main}\n')
        subprocess.run(["cc", "main.c", "p.c", "-lm"], cwd=tmp_path, check=True)
        command = ["./a.out"]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert_allclose(np.array(printed.split(), float), np.ravel([net.act([0, 0], mask) for mask in masks]))
