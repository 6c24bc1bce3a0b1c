"""Cycles, flash and RAM for one prediction on simulated boards, beside emlearn's code for the same network.

python benchmarks/chips.py    # needs emlearn, gcc-avr, avr-libc, simavr, gcc-arm-none-eabi and qemu-system-arm
"""

import contextlib
import re
import sys
import tempfile
import warnings
from pathlib import Path

import emlearn
import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

import sengi as sg

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from boards import BOARDS

# emlearn keeps its weights in RAM, so an ATmega328P links only the first three of them.
NETWORKS = [
    ((4, 8, 1), "tanh"),
    ((8, 16, 3), "relu"),
    ((6, 12, 12, 1), "relu"),
    ((16, 24, 16, 4), "logistic"),
]
ROWS = 8


def trained(sizes, activation, X):
    random = np.random.default_rng(1)
    y = np.sin(X @ random.normal(size=(sizes[0], sizes[-1])) / sizes[0] ** 0.5)
    kind, y = (MLPRegressor, y[:, 0]) if sizes[-1] == 1 else (MLPClassifier, y.argmax(axis=1))
    with warnings.catch_warnings(action="ignore"):
        return kind(
            hidden_layer_sizes=sizes[1:-1], activation=activation, learning_rate_init=0.01, random_state=0
        ).fit(X, y)


def ours(folder, theirs, X, precision):
    """The files, the call, the rows as it takes them, and the way from its outputs to the user's units."""
    calibration = X if precision == "int16" else None
    done = sg.export(sg.convert(theirs), folder / "net.c", precision=precision, calibration=calibration)
    assert done.precision == precision
    if precision == "float":
        return ["net.c"], "net_predict(x, y)", X.astype(np.float32), lambda y: y
    inputs, outputs = done.scaling
    rows = inputs.applied(X).round().astype(np.int16)
    return ["net.c"], "net_predict(x, y)", rows, lambda y: y * outputs.scale + outputs.offset


def emlearns(folder, theirs, X, _):
    """Its default, "loadable" code. In 0.23 the "inline" kind cannot be written for a network."""
    with contextlib.chdir(folder):  # where it compiles a copy for itself
        emlearn.convert(theirs).save(name="net", file="net.h")
    call = f"eml_net_infer(&net, x, {X.shape[1]}); memcpy(y, net.activations2, sizeof y)"
    return [f"-I{emlearn.includedir}"], call, X.astype(np.float32), lambda y: y


def program(call, rows, outputs):
    kind = "float" if rows.dtype == np.float32 else "int16_t"
    return f"""
        #include "net.h"
        static const uint8_t rows[] PROGMEM = {{{", ".join(map(str, rows.tobytes()))}}};
        void run(void) {{
            {kind} x[{rows.shape[1]}], y[{outputs}] = {{0}};
            start();
            for (int t = 0; t < {len(rows)}; t++) {{
                memcpy_P(x, rows + t * sizeof x, sizeof x);
                {call};
            }}
            stop();
            emit(y, sizeof y);
        }}"""


def measured(board, folder, files, call, rows, in_units, expected):
    """Cycles, flash and RAM, less those of the same program with no call. RAM counts arrays on the stack too."""
    rows, figures = rows[:ROWS], []
    for statement in ('__asm__ volatile("" : : "r"(x), "r"(y) : "memory")', call):
        board.link(folder, program(statement, rows, len(expected)), *files)
        figures.append([board.cycles(folder) / ROWS, *board.sizes(folder)])
    found = in_units(np.frombuffer(board.run(folder)[0], rows.dtype))
    np.testing.assert_allclose(found, expected, atol=5e-3)
    stack = re.search(r"RAM: (\d+)", (folder / "net.h").read_text())
    return np.subtract(*figures[::-1]) + np.array([0, 0, int(stack[1]) if stack else 0])


def main():
    makers = {"float": ours, "int16": ours, "emlearn": emlearns}
    for sizes, activation in NETWORKS:
        X = np.random.default_rng(0).normal(size=(1000, sizes[0]))
        theirs = trained(sizes, activation, X)
        expected = np.ravel(getattr(theirs, "predict_proba", theirs.predict)(X[ROWS - 1 : ROWS]))
        for name in ("atmega328p", "cortex-m0"):
            print(f"{'-'.join(map(str, sizes))} {activation}, {name}")
            for way, make in makers.items():
                with tempfile.TemporaryDirectory() as folder:
                    code = make(Path(folder), theirs, X, way)
                    try:
                        figures = measured(BOARDS[name], Path(folder), *code, expected)
                        result = "{:9,.0f} cycles {:7,.0f} B flash {:6,.0f} B RAM".format(*figures)
                    except RuntimeError as error:
                        result = f"does not build: {str(error).strip().splitlines()[0][-90:]}"
                print(f"  {way:9}{result}")


if __name__ == "__main__":
    main()
