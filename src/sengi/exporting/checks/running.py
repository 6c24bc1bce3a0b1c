"""Running an exported program with the user's own tools."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import ExportError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.c import source as c
from sengi.exporting.categories import own_numbers
from sengi.exporting.checks.probing import Probe, cells, codes_of
from sengi.exporting.checks.tools import MATHS_LIBRARY, compiler, execute, tool
from sengi.extras import import_extra
from sengi.formats.model_file import load
from sengi.network.actions import Choice, action_size
from sengi.network.scaling import Scaling
from sengi.tables.columns.codes import CategoryCode

# Both drivers write rows of doubles: the outputs, then any action. A champion with memory acts on a second state.
# This one reads the inputs, the measured outputs, and whether there are any of those.
_C_DRIVER = """\
#include <stdio.h>
#include "checked.h"

int main(void) {{
    static double row[{inputs} + {outputs} + 1], results[{results}];
    static {real} x[{inputs} + {outputs}], y[{results}];
    FILE *in = fopen("in", "rb"), *out = fopen("out", "wb");
    {declare}
    for (long t = 0; fread(row, sizeof row, 1, in); t++) {{
        for (int i = 0; i < {inputs} + {outputs}; i++) x[i] = ({real})row[i];
        {call}
        for (int i = 0; i < {results}; i++) results[i] = (double)y[i];
        {choose}
        fwrite(results, sizeof results, 1, out);
    }}
    return fclose(out);
}}
"""
_C_STEP = """\
const {real} *measured = row[{inputs} + {outputs}] > 0 ? x + {inputs} : NULL;
        for (int i = 0; i < 2 && t % {steps} == 0; i++) {name}_reset(states + i);
        {name}_step(states, x, measured, y);"""
_NODE_DRIVER = """\
import {{ writeFileSync }} from "node:fs";
import * as model from "./checked.mjs";

const player = model.stream?.() ?? model, results = [];
for (const run of {runs}) {{
  model.reset?.();
  player.reset?.();
  for (const [x, measured] of run) {{
    results.push(model.step ? model.step(x, measured) : model.predict(x), player.act?.(x, measured) ?? []);
  }}
}}
writeFileSync("out", new Float64Array(results.flat()));
"""


class ExportedProgram(NamedTuple):
    """An export before it is written. `files` holds the content for each suffix, the main file first."""

    blueprint: Blueprint
    stem: str
    files: dict[str, bytes]
    double: bool = True
    double_arguments: bool = True
    bits: int | None = None  # in the integers that it computes in, if it does
    coding: Scaling | None = None  # of its arguments then

    @property
    def arguments(self) -> str:
        """Their type in C."""
        return "int16_t" if self.bits else "double" if self.double_arguments else "float"

    @property
    def suffix(self) -> str:
        return next(iter(self.files))


def run(program: ExportedProgram, probe: Probe) -> Array:
    """The program's outputs and then any action, (runs, steps, both). It is reset before each run."""
    if program.suffix == ".onnx":
        return _run_onnx(program, probe)
    with tempfile.TemporaryDirectory(prefix="sengi-") as name:
        folder = Path(name)
        if program.suffix == ".json":
            (folder / "checked.json").write_bytes(program.files[".json"])
            return np.array(load(folder / "checked.json").predict(list(probe.x)))
        (_run_c if program.suffix == ".c" else _run_node)(program, probe, folder)
        return np.fromfile(folder / "out").reshape(*probe.x.shape[:2], -1)


def onnx_module(name: str) -> Any:
    """A module that needs the extra."""
    return import_extra(name, "onnx", "ONNX export", ExportError)


def compile_and_run(driver: str, stem: str, files: dict[str, bytes], folder: Path) -> None:
    """The driver finds the header as checked.h."""
    command = compiler("The check")
    (folder / "driver.c").write_bytes(driver.encode())
    (folder / "checked.h").write_bytes(files[".h"])
    (folder / "model").mkdir()
    for suffix, content in files.items():
        (folder / "model" / f"{stem}{suffix}").write_bytes(content)
    execute([*command, "driver.c", f"model/{stem}.c", "-o", "driver.exe", *MATHS_LIBRARY], folder)
    execute([str(folder / "driver.exe")], folder)


def run_in_node(driver: str, module: bytes, *, folder: Path) -> None:
    """The driver finds the module as checked.mjs."""
    node = tool("node", "The check needs Node.js. Install it, or export without the check.")
    (folder / "checked.mjs").write_bytes(module)
    (folder / "driver.mjs").write_bytes(driver.encode())
    execute([node, "driver.mjs"], folder)


@contextmanager
def onnx_session(content: bytes) -> Iterator[Any]:
    onnx, runtime = onnx_module("onnx"), onnx_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    try:
        onnx.checker.check_model(content, full_check=True)
        yield runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no other base
        raise ExportError(f"ONNX refused the exported graph, so nothing was written: {error}") from error


def _run_c(program: ExportedProgram, probe: Probe, folder: Path) -> None:
    is_measured = ~np.isnan(probe.measured).all(axis=2, keepdims=True)
    np.concatenate([*probe, is_measured], axis=2, dtype=float).tofile(folder / "in")
    compile_and_run(_c_driver(program, probe), program.stem, program.files, folder)


def _c_driver(program: ExportedProgram, probe: Probe) -> str:
    name, actions, outputs = c.identifier(program.stem), program.blueprint.actions, probe.measured.shape[2]
    words = {"name": name, "steps": probe.x.shape[1], "inputs": probe.x.shape[2], "outputs": outputs}
    words["real"] = program.arguments
    if program.blueprint.warmup:
        declare, call, passed = (
            f"static {name}_state states[2];",
            _C_STEP.format(**words),
            "states + 1, x, measured",
        )
    else:
        declare, call, passed = "", f"{name}_predict(x, y);", "x"
    results, choose = outputs, ""
    if isinstance(actions, Choice):
        results, choose = outputs + 1, f"results[{outputs}] = {name}_act({passed});"
    elif actions:
        results = outputs + action_size(actions, outputs)
        call = f"{call} {name}_act({passed}, y + {outputs});"
    return _C_DRIVER.format(declare=declare, call=call, choose=choose, results=results, **words)


def _run_node(program: ExportedProgram, probe: Probe, folder: Path) -> None:
    runs = [
        [
            (x, None if np.isnan(y).all() else y.tolist())
            for x, y in zip(_as_cells(program, rows), ys, strict=True)
        ]
        for rows, ys in zip(*probe, strict=True)
    ]
    run_in_node(_NODE_DRIVER.format(runs=json.dumps(runs)), program.files[program.suffix], folder=folder)


def _as_cells(program: ExportedProgram, rows: Array) -> list[Any]:
    """The rows as JavaScript takes them: a label is text, unless it is a number."""
    table = rows.astype(object)
    for index, code in enumerate(codes_of(program.blueprint)):
        if isinstance(code, CategoryCode):
            words = ~np.isin(rows[:, index], own_numbers(code))
            table[words, index] = cells(code, rows[words, index])
    return table.tolist()


def _run_onnx(program: ExportedProgram, probe: Probe) -> Array:
    """The runs go side by side, as one batch."""
    argument_type = np.float64 if program.double_arguments else np.float32
    with onnx_session(program.files[".onnx"]) as session:
        widths = {port.name: port.shape[1] for port in session.get_inputs()}
        state = np.zeros((len(probe.x), widths.get("state", 0)), float if program.double else np.float32)
        names, outputs = [port.name for port in session.get_outputs()], []
        for x, measured in zip(*(part.swapaxes(0, 1).astype(argument_type) for part in probe), strict=True):
            given = {"x": x, "measured": measured, "state": state}
            found = dict(zip(names, session.run(None, {name: given[name] for name in widths}), strict=True))
            state = found.pop("next_state", state)
            outputs.append(np.column_stack(list(found.values())))
    return np.stack(outputs, axis=1, dtype=float)
