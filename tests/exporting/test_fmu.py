"""Units for co-simulation, in FMPy."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import gestures
import numpy as np
import pytest
from made_plants import in_other_units, made
from numpy.testing import assert_allclose

import sengi as sg
from sengi.exporting.fmu import archive

fmpy = pytest.importorskip("fmpy")
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
PLANT = in_other_units(made({1: 0.5, 2: 0.2}, {1: 0.3, 3: 0.1}, bend=(0.1, 2), sample_time=0.1))
PLANT.input_names, PLANT.output_names, PLANT.units = ("valve",), ("level",), {"level": "m"}
U = np.random.default_rng(0).uniform(40, 60, 7)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    done = sg.export(PLANT, tmp_path_factory.mktemp("fmu") / "my plant.fmu", check=True)
    assert done.error < 1e-12
    return str(done.paths[0])


@pytest.fixture
def unit(path, tmp_path):
    unit = fmpy.instantiate_fmu(
        fmpy.extract(path, tmp_path), fmpy.read_model_description(path), logger=lambda *_: None
    )
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    yield unit
    unit.freeInstance()


@pytest.mark.parametrize("step", [0.1, 0.3, 0.6, 0.025])
def test_it_runs_with_any_step(path, step):
    signal = np.rec.fromarrays([(0.6 * np.arange(8)).repeat(2)[1:-1], U.repeat(2)], names="time,valve")
    found = fmpy.simulate_fmu(path, stop_time=3.6, output_interval=step, input=signal)
    assert_allclose(found["level"], PLANT.predict(U.repeat(6))[(found["time"] / 0.1 + 1e-6).astype(int), 0])
    assert len(found) == round(3.6 / step) + 1


def test_it_names_its_variables_and_can_start_at_any_level(path):
    described = fmpy.read_model_description(path)
    variables = [(v.name, v.causality, v.unit) for v in described.modelVariables]
    assert variables == [
        ("valve", "input", None),
        ("level", "output", "m"),
        ("initial_level", "parameter", "m"),
    ]
    assert described.outputs[0].dependencies == []
    found = fmpy.simulate_fmu(path, stop_time=1, start_values={"initial_level": 310, "valve": 52})
    assert_allclose(found["level"], PLANT.predict(np.full(14, 52), [310] * 3)[3:, 0])


def test_its_state_can_be_put_back(unit):
    unit.doStep(0, 0.3)
    saved, before = unit.getFMUstate(), unit.getReal([1])
    unit.setReal([0], [70])
    unit.doStep(0.3, 1)
    assert unit.getReal([1]) != before
    unit.setFMUstate(saved)
    unit.freeFMUstate(saved)
    assert unit.getReal([1]) == before


def test_bad_calls_are_refused(unit):
    for call, *arguments in [
        (unit.setReal, [1], [0]),
        (unit.setReal, [2**31 + 5], [0]),
        (unit.setReal, [0], [np.nan]),
        (unit.getReal, [3]),
        (unit.getInteger, [0]),
        (unit.doStep, 0, -1),
    ]:
        with pytest.raises(Exception, match="status 3"):
            call(*arguments)
    assert np.isfinite(unit.getReal([0, 1])).all()


def test_its_source_is_clean_c_with_every_function_of_the_standard(path, tmp_path):
    zipfile.ZipFile(path).extractall(tmp_path)
    flags = "-std=c99 -pedantic -Wall -Wextra -Werror -DFMI2_FUNCTION_PREFIX=my_ -c unit.c"
    subprocess.run(["cc", *flags.split()], cwd=tmp_path / "sources", check=True)
    header = (Path(fmpy.__file__).parent / "c-code" / "fmi2Functions.h").read_text()
    common, _, for_co_simulation = re.split(
        r"Functions for FMI2 for (?:Model Exchange|Co-Simulation)", header
    )[-3:]
    names = re.findall(r"FMI2_Export \w+\s+(\w+);", common + for_co_simulation)
    assert len(names) == 34
    assert all(f"my_{name}".encode() in (tmp_path / "sources" / "unit.o").read_bytes() for name in names)


@pytest.mark.parametrize(
    "model",
    [
        sg.MLP([2, 3, 2], ["tanh", "ident"], seed=0),
        sg.RNN([2, 3, 2], ["tanh", "ident"], seed=0),
        sg.NARX([0, 2, 2], ["tanh", "ident"], seed=0),
    ],
    ids=lambda model: model.kind,
)
def test_other_models_and_awkward_names(model, tmp_path):
    model.input_names, model.output_names = (
        ('a"<&\x00\n%n', "time")[: model.topology.inputs] or None,
        ("time", ""),
    )
    assert sg.export(model, tmp_path / "unit.fmu", check=True).error < 1e-6


def test_a_model_of_windows_takes_missing_readings(tmp_path):
    assert sg.export(gestures.classifier(), tmp_path / "unit.fmu", check=True).error < 1e-5


def test_the_check_notices_a_wrong_unit(tmp_path, monkeypatch):
    facts = archive._facts
    monkeypatch.setattr(
        archive, "_facts", lambda *given: facts(*given).replace("SAMPLE_TIME 0.1", "SAMPLE_TIME 0.2")
    )
    with pytest.raises(sg.ExportError, match="strays from Python"):
        sg.export(PLANT, tmp_path / "plant.fmu", check=True)
    assert not list(tmp_path.iterdir())
