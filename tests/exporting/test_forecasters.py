"""An exported forecaster gives what `Forecaster.forecast` gives."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from forecasting.shops import monthly, shops
from numpy.testing import assert_allclose

import sengi as sg

ODD = "*/ </script>\n"


@pytest.fixture(scope="module")
def frame():
    return shops(names=("north", ODD)).assign(
        sky=lambda f: np.where(f.promotion & (f.index % 2 == 0), ODD, "sun")
    )


@pytest.fixture(scope="module")
def ahead(frame):
    return sg.forecast(frame, 7, target="units", by="shop", known=["promotion", "sky"])


@pytest.mark.parametrize(("name", "tool"), [("m.c", "cc"), ("m.mjs", "node"), ("m.onnx", "sh")])
def test_every_target_passes_its_check(ahead, name, tool, tmp_path):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is absent")
    assert sg.export(ahead.model, tmp_path / name, check=True).error < 1e-9


@pytest.mark.skipif(not shutil.which("node"), reason="node is absent")
def test_javascript_agrees_with_a_frame_and_with_a_long_series(frame, ahead, tmp_path):
    def run(model, *arguments):
        sg.export(model, tmp_path / "m.mjs")
        script = f"import('./m.mjs').then(m => console.log(JSON.stringify(m.forecast(...{json.dumps(arguments)}))))"
        return list(json.loads(subprocess.check_output(["node", "-e", script], cwd=tmp_path)).values())

    rows = frame[frame.shop == ODD]
    found = run(
        ahead.model, rows.units.dropna().tolist(), rows[["promotion", "sky"]].to_numpy().tolist(), ODD
    )
    assert_allclose(found, [ahead.point[1], ahead.lower[1], ahead.upper[1]], rtol=1e-5)
    y = monthly(700)[1]
    lone = sg.forecast(y, 9)
    assert len(lone.model.weights) == 7
    assert_allclose(run(lone.model, y.tolist()), [lone.point, lone.lower, lone.upper], rtol=1e-5)


def test_what_cannot_be_exported_is_refused(ahead, tmp_path):
    with pytest.raises(sg.InputError, match="double precision"):
        sg.export(ahead.model, tmp_path / "m.c", precision="float")
    with pytest.raises(sg.InputError, match="give 2,000"):
        sg.export(sg.forecast([1, 2], 3000).model, tmp_path / "m.c")
    with pytest.raises(sg.InputError, match="not for a chip"):
        sg.export(ahead.model, tmp_path / "m.zip")


@pytest.mark.skipif(not shutil.which("cc"), reason="cc is absent")
def test_a_source_does_not_compile_with_the_header_of_a_smaller_forecaster(tmp_path):
    """Its work would be too small, and the source would write past its end."""
    sg.export(sg.forecast([1, 2], 1).model, tmp_path / "m.c")
    header = (tmp_path / "m.h").read_bytes()
    sg.export(sg.forecast([1, 2], 9).model, tmp_path / "m.c")
    (tmp_path / "m.h").write_bytes(header)
    done = subprocess.run(["cc", "-E", "m.c", "-o", "m.i"], cwd=tmp_path, capture_output=True)
    assert b"header is from another export" in done.stderr
