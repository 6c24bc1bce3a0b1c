"""`sengi export`."""

from pathlib import Path

import numpy as np
import pytest

import sengi as sg
from sengi.network.scaling import Scale, Scaling


def save(offset=0.0, name="net.sengi"):
    net = sg.MLP([1, 3, 1], ["tanh", "ident"], seed=0)
    net.scaling = Scaling(Scale(np.array([offset]), np.ones(1)), Scale.neutral(1))
    sg.save(net, name)


@pytest.mark.parametrize(
    ("offset", "options", "said"),
    [
        (0, "", "float precision"),
        (0, "--precision double", "double precision"),
        (1e9, "", "double precision"),
    ],
)
def test_it_says_what_it_wrote(offset, options, said, sengi):
    save(float(offset))
    size = f"Size: its constants take {40 if 'float' in said else 80} bytes of flash. The header gives the RAM.\n"
    assert sengi(f"export net.sengi plant.c {options}") == (
        0,
        f"Wrote plant.c and plant.h, in {said}.\n{size}",
        "",
    )
    assert "plant_predict" in Path("plant.h").read_text()


def test_the_check(sengi, monkeypatch):
    save()
    assert "agrees with Python" in sengi("export net.sengi plant.onnx --check").out
    monkeypatch.setenv("CC", "./absent")
    assert "Cannot find './absent'" in sengi("export net.sengi plant.c --check").status
    assert not Path("plant.c").exists()


def test_coarse_floats_are_remarked_on(sengi):
    save(1e9)
    assert "Leave the precision out" in sengi("export net.sengi plant.c --precision float").err


def test_refusals(sengi):
    save(name="net.json")
    assert "would replace the model" in sengi("export net.json net.json").status
    assert "End it in one of" in sengi("export net.json plant.txt").status
    assert sengi("export net.json plant.c --precision half").status == 2


def test_the_activation_of_a_model_in_json(sengi):
    sg.export(sg.MLP([1, 2, 1], ["sigmoid"] * 2, seed=0), "brain.json")
    assert sengi("export brain.json brain.mjs --activation tanh").status == 0
    assert "Math.tanh" in Path("brain.mjs").read_text()
    save()
    assert "saved as JSON" in sengi("export net.sengi net.mjs --activation tanh").status
