"""Exported C: its speed beside FANN's, and the Silverbox model on a Cortex-M4.

apt-get install libfann-dev gcc-arm-none-eabi libnewlib-arm-none-eabi
python benchmarks/exports.py --data FOLDER
"""

import common  # isort: skip

import ctypes
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import sengi as sg
from sengi.exporting.blueprint import blueprint_of
from sengi.exporting.c import source as c

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"]

RACE = """
#include <floatfann.h>
#include "model.h"

static struct fann *peer;

/* FANN keeps each unit's weights together, with the bias last. At steepness 1 its function is tanh. */
void prepare(const float *weights) {
    peer = fann_create_standard(4, 8, 32, 32, 1);
    fann_set_activation_function_hidden(peer, FANN_SIGMOID_SYMMETRIC);
    fann_set_activation_function_output(peer, FANN_LINEAR);
    fann_set_activation_steepness_hidden(peer, 1);
    fann_set_activation_steepness_output(peer, 1);
    for (unsigned i = 0; i < peer->total_connections; i++) peer->weights[i] = weights[i];
}

void with_fann(int rows, float *x, float *y) {
    for (int t = 0; t < rows; t++) y[t] = *fann_run(peer, x + 8 * t);
}

void with_sengi(int rows, float *x, float *y) {
    for (int t = 0; t < rows; t++) model_predict(x + 8 * t, y + t);
}
"""

FREE_RUN = """
#include "model.h"

void simulate(int rows, int known, const float *u, const float *measured, float *y) {
    model_state state;
    model_reset(&state);
    for (int t = 0; t < rows; t++) model_step(&state, u + t, t < known ? measured + t : 0, y + t);
}
"""


def tool(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(folder, model, double=False):
    for suffix, text in c.sources(blueprint_of(model), "model", double).items():
        Path(folder, f"model{suffix}").write_text(text)


def load(folder, driver, *flags):
    Path(folder, "driver.c").write_text(driver)
    tool(folder, "gcc", "-shared", "-fPIC", "-o", "model.so", "driver.c", "model.c", *flags, "-lm")
    return ctypes.CDLL(str(Path(folder, "model.so")))


def speed():
    net = sg.MLP([8, 32, 32, 1], ["tanh", "tanh", "ident"], seed=0).mutate(1, 0.05)
    weights = np.concatenate([net.topology.matrix(net.params, k).T.ravel() for k in range(3)])
    X = np.random.default_rng(0).normal(size=(20_000, 8)).astype(np.float32)
    common.header("8-32-32-1, tanh, a row at a time", "sengi, ns", "fann_run, ns", "ratio", "largest error")
    for flags in ("-O2", "-O3", "-O3 -march=native"):
        with tempfile.TemporaryDirectory() as folder:
            write(folder, net)
            library = load(folder, RACE, *flags.split(), "-lfloatfann")
        library.prepare(weights.ctypes)
        outputs = {name: np.empty(len(X), np.float32) for name in ("with_sengi", "with_fann")}
        runs = {name: partial(library[name], len(X), X.ctypes, y.ctypes) for name, y in outputs.items()}
        ours, theirs = (seconds / len(X) * 1e9 for seconds in common.race(runs, 31).values())
        errors = " / ".join(f"{abs(y - net.predict(X)[:, 0]).max():.0e}" for y in outputs.values())
        common.row(f"gcc {flags}", f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}", errors)


def footprint(folder):
    """Bytes of flash when linked with all that it calls, of state, and of the step's own stack frame."""
    link = ["-nostartfiles", "-Wl,--gc-sections,-e,model_step,-u,model_reset", "--specs=nano.specs"]
    tool(folder, "arm-none-eabi-gcc", *CORTEX_M4, "-fstack-usage", "-c", "model.c")
    tool(folder, "arm-none-eabi-gcc", *CORTEX_M4, *link, "-o", "model.elf", "model.o", "-lm")
    text, data = map(int, tool(folder, "arm-none-eabi-size", "model.elf").splitlines()[1].split()[:2])
    header = Path(folder, "model.h").read_text()
    constants, state = (re.search(rf"{word} (\d+) bytes", header)[1] for word in ("Flash:", "takes"))
    stack = re.search(r"model_step\t(\d+)", Path(folder, "model.su").read_text())[1]
    return text + data, constants, state, stack


def silverbox():
    data = np.loadtxt(common.data_file("silverbox.csv.gz"), delimiter=",", skiprows=1)
    model, known = sg.identify(*data[40650:105712].T, seed=0), 50
    u, y = np.ascontiguousarray(data[105712:127400].T)

    def rmse(outputs):
        return f"{1000 * np.sqrt(np.mean((outputs - y)[known:] ** 2)):.4f}"

    columns = "free run, mV", "flash, bytes", "of which constants", "state", "stack frame"
    common.header(f"Silverbox, {model.params.size} parameters, Cortex-M4 at -Os", *columns)
    common.row("Python", rmse(model.predict(u, measured=y[:known])[:, 0]), *[""] * 4)
    for double in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            write(folder, model, double)
            arrays = [array.astype(np.float32) for array in (u, y, 0 * y)]
            load(folder, FREE_RUN, "-O2").simulate(len(u), known, *(array.ctypes for array in arrays))
            common.row(f"C, {'double' if double else 'float'}", rmse(arrays[2]), *footprint(folder))


if __name__ == "__main__":
    common.run(speed, silverbox)
