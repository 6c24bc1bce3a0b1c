"""Running an exported forecaster on made-up series, and comparing it with Python."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from sengi.checks import Array
from sengi.errors import ExportError
from sengi.exporting.c.files import identifier
from sengi.exporting.checks.comparing import FAILED
from sengi.exporting.checks.probing import TOLERANCE, twin
from sengi.exporting.checks.running import compile_and_run, onnx_session, run_in_node
from sengi.exporting.forecasters.plan import Plan

_C_DRIVER = """\
#include <stdio.h>
#include "checked.h"

int main(void) {{
    static {name}_work work;
    static double x[{width} + {known} + 1], y[3 * {steps}];
    FILE *in = fopen("in", "rb"), *out = fopen("out", "wb");
    while (fread(x, sizeof x, 1, in)) {{
        {name}_forecast(&work, x, {width}, x + {width}, (int)x[{width} + {known}], y, y + {steps}, y + 2 * {steps});
        fwrite(y, sizeof y, 1, out);
    }}
    return fclose(out);
}}
"""
_NODE_DRIVER = """\
import {{ writeFileSync }} from "node:fs";
import {{ forecast }} from "./checked.mjs";

writeFileSync("out", new Float64Array({calls}.flatMap(call => Object.values(forecast(...call)).flat())));
"""


def verify(plan: Plan, stem: str, files: dict[str, bytes]) -> float:
    """The largest error, as a share of the size of its series."""
    inputs, members = _probe(plan), plan.model.members
    exact = members._replace(  # in double, as the program is
        generals=[twin(network, np.float64) for network in members.generals],
        teams=[
            team._replace(networks=[twin(each, np.float64) for each in team.networks])
            for team in members.teams
        ],
    )
    expected = Plan(replace(plan.model, members=exact)).answer(*inputs)
    sizes = abs(expected).max(axis=1, keepdims=True).clip(1)
    errors = abs(_run(plan, stem, files, inputs) - expected) / sizes
    if not (worst := float(errors.max())) <= TOLERANCE:
        raise ExportError(
            f"{FAILED} It differs from Python by {worst:.2g} of a series' size; the limit is {TOLERANCE:g}."
        )
    return worst


def _probe(plan: Plan) -> list[Array]:
    """A positive series, a short one, one with gaps about zero, and one of rare counts."""
    random, model, steps = np.random.default_rng(0), plan.model, np.arange(plan.width)
    waves = sum(
        (random.normal(size=season)[steps % season] for season in model.seasons), np.zeros(plan.width)
    )
    past = (
        waves
        + random.normal(0, 0.3, (4, plan.width))
        + random.normal(0, 0.05, (4, plan.width)).cumsum(axis=1)
    )
    past[:2] += 20
    past[1, :-15], past[2, ::9], past[3] = np.nan, np.nan, random.poisson(0.4, plan.width)
    shape = 4, plan.width + model.steps
    known = [
        random.integers(len(d.labels), size=shape).astype(float)
        if d.labels
        else random.normal(d.centre, d.scale, shape)
        for d in model.drivers
    ]
    return [past, *known, np.array([[0.0], [len(model.keys) - 1], [-1], [0]])]


def _run(plan: Plan, stem: str, files: dict[str, bytes], inputs: list[Array]) -> Array:
    past, *columns, series = inputs
    if ".onnx" in files:
        with onnx_session(files[".onnx"]) as session:
            return np.hstack(session.run(None, dict(zip(plan.inputs, inputs, strict=True))))
    known = np.stack(columns, axis=2) if columns else np.zeros((len(past), 0))
    with tempfile.TemporaryDirectory(prefix="sengi-") as name:
        folder = Path(name)
        if ".c" in files:
            np.hstack([past, known.reshape(len(past), -1), series]).tofile(folder / "in")
            sizes = {"width": plan.width, "known": known[0].size, "steps": plan.model.steps}
            compile_and_run(_C_DRIVER.format(name=identifier(stem), **sizes), stem, files, folder)
        else:
            calls = json.dumps([*zip(past.tolist(), known.tolist(), series[:, 0].tolist(), strict=True)])
            run_in_node(_NODE_DRIVER.format(calls=calls), *files.values(), folder=folder)
        return np.fromfile(folder / "out").reshape(len(past), -1)
