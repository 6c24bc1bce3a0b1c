"""Exports are built for real processors, run in their simulators, and compared with Python."""

import re
import shutil
import subprocess
import zipfile
from functools import cache

import gestures
import numpy as np
import pytest
from boards import BOARDS

import sengi as sg
from sengi.exporting.integer import choosing, trials
from sengi.formula import erf

AVR = BOARDS["atmega328p"]
every_board = pytest.mark.parametrize(
    "board",
    [
        pytest.param(b, id=name, marks=pytest.mark.skipif(not b.is_installed, reason="no tools"))
        for name, b in BOARDS.items()
    ],
)
on_avr = pytest.mark.skipif(not AVR.is_installed, reason="needs gcc-avr and simavr")
SERIAL = """
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#define F(text) text
struct {
    void begin(long) {}
    bool available() { return ungetc(getchar(), stdin) != EOF; }
    int read() { return getchar(); }
    void print(const char *text) { fputs(text, stdout); }
    void print(char letter) { putchar(letter); }
    void print(double number, int digits) { printf("%.*f", digits, number); }
    void println(const char *text = "") { puts(text); }
} Serial;
void setup(), loop();
int main() { for (setup(); Serial.available();) loop(); }
"""


@pytest.fixture(autouse=True, scope="module")
def _shorter_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trials, "FREE_STEPS", 400)
        yield


@cache
def cases():
    """Each model with some rows, and what Python makes of them. The first has more weights than an Uno has RAM."""
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 3)).astype(np.float32).astype(float)
    lacking = sg.activation(lambda x: erf(x) + np.expm1(-abs(x)) + np.log1p(x * x))  # in avr-libc
    wide = sg.MLP([3, 24, 24, 3], ["tanh", "silu", "softmax"], seed=0)
    loop = sg.NARX([3, 3, 1], [lacking, "ident"], [0, 2], [1, 3], seed=0)
    sg.fit(wide, X, X.argmax(axis=1), epochs=5)
    sg.fit(loop, X, X[:, 0] + 5, epochs=5)
    loop.params *= 0.5  # so that it forgets
    table = [[x, "ab"[int(y > 0)]] for x, y, _ in X]
    rows = sg.Regressor(hidden=[3], epochs=3, effort=0.05, random_state=0).fit(
        table, np.sin(X[:, 0]) + (X[:, 1] > 0)
    )
    cells = np.column_stack([X[:, 0], rows.columns_[1].code.numbers(np.array(table, object)[:, 1])])
    stream, windows = np.vstack(gestures.windows(3, 2)[0])[20:54], gestures.classifier()
    return {
        "wide": (wide, X[:4], wide.predict(X[:4])),
        "loop": (loop, X[:12], loop.predict(X[:12])),
        "rows": (rows, cells[:4], rows.predict(table[:4])[:, None]),
        "windows": (
            windows,
            stream,
            windows.predict_proba([stream[end - 24 : end] for end in range(24, 35)]),
        ),
    }


@pytest.fixture(scope="module", params=["float", "int16"])
def exports(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return folder, {
        name: sg.export(case[0], folder / f"{name}.c", precision=request.param)
        for name, case in cases().items()
    }


def runner(name, done, rows):
    """A function that emits the size of any state, and then the outputs for each row."""
    kind, header = "int16_t" if done.scaling else "float", done.paths[1].read_text()
    call, begin = f"{name}_predict(x, y)", "int32_t size = 0;"
    if f"{name}_state" in header:
        call, begin = (
            f"{name}_step(&s, x, 0, y)",
            f"{name}_state s; int32_t size = sizeof s; {name}_reset(&s);",
        )
    rows = (
        done.scaling.inputs.applied(rows).round().astype(np.int16)
        if done.scaling
        else rows.astype(np.float32)
    )
    return f"""
        #include "{name}.h"
        __attribute__((noinline)) static void {name}(void) {{
            static const uint8_t rows[] PROGMEM = {{{", ".join(map(str, rows.tobytes()))}}};
            {kind} x[{name.upper()}_INPUTS], y[{name.upper()}_OUTPUTS];
            {begin}
            emit(&size, 4);
            for (unsigned at = 0; at < sizeof rows; at += sizeof x)
                memcpy_P(x, rows + at, sizeof x), {call}, emit(y, sizeof y);
        }}"""


def stated(done, pattern):
    found = re.search(pattern, done.paths[1].read_text())
    return int(found[1]) if found else 0


@every_board
def test_the_board_agrees_with_python_and_the_header_with_its_tools(board, exports):
    folder, exported = exports
    board.compile(
        folder, "-Wall", "-Wextra", "-Werror", "-fstack-usage", "-c", *(f"{name}.c" for name in exported)
    )
    runners = [runner(name, done, cases()[name][1]) for name, done in exported.items()]
    program = "\n".join([*runners, f"void run(void) {{ {', '.join(f'{name}()' for name in exported)}; }}"])
    board.link(folder, program, *(f"{name}.o" for name in exported))
    emitted, _ = board.run(folder)
    for name, done in exported.items():
        _, rows, expected = cases()[name]
        y = np.frombuffer(emitted, np.int16 if done.scaling else np.float32, len(rows) * expected.shape[1], 4)
        assert int.from_bytes(emitted[:4], "little") == stated(done, r"_state takes (\d+)")
        emitted, y = emitted[4 + y.nbytes :], y.reshape(len(rows), -1)[-len(expected) :]
        found = y * done.scaling.outputs.scale + done.scaling.outputs.offset if done.scaling else y
        np.testing.assert_allclose(found, expected, rtol=0, atol=5e-3 if done.scaling else 2e-5, err_msg=name)

        sections = re.findall(r"^\.(\w+)\S* +(\d+)", board.tool(folder, "size", "-A", f"{name}.o"), re.M)
        flash, ram = (
            sum(int(n) for kind, n in sections if kind in kinds)
            for kinds in (("progmem", "rodata"), ("data", "bss"))
        )
        assert (
            done.constants - 64 * (board is not AVR) <= flash <= done.constants
        )  # a tiny table may become code
        assert ram == 0
        frames = sum(map(int, re.findall(r"\t(\d+)\t", (folder / f"{name}.su").read_text())))
        assert -32 <= frames - stated(done, r"RAM: (\d+)") < 200  # the compiler's own registers
    assert board is not AVR or board.sizes(folder)[1] < 16


@on_avr
def test_words_of_32_bits_work_on_an_avr(tmp_path, monkeypatch):
    monkeypatch.setattr(choosing, "_WORDS", choosing._WORDS[2:3])
    model, rows, expected = cases()["wide"]
    done = sg.export(model, tmp_path / "wide.c", precision="int16")
    AVR.link(tmp_path, runner("wide", done, rows) + "void run(void) { wide(); }", "wide.c")
    assert done.precision == "int32"
    np.testing.assert_allclose(
        np.frombuffer(AVR.run(tmp_path)[0][4:], np.int16) / 2**14, expected.ravel(), atol=5e-3
    )


@pytest.mark.skipif(not BOARDS["cortex-m0"].is_installed, reason="needs gcc-arm-none-eabi")
def test_only_float_code_calls_floating_point_or_libm(exports):
    folder, exported = exports
    BOARDS["cortex-m0"].compile(folder, "-c", "wide.c", "windows.c")
    called = set(re.findall(r"U (\w+)", BOARDS["cortex-m0"].tool(folder, "nm", "wide.o", "windows.o")))
    assert all(re.fullmatch(r"mem\w+|__aeabi_u?idiv(mod)?", name) for name in called) == bool(
        exported["wide"].scaling
    )


@on_avr
@pytest.mark.parametrize(
    ("sizes", "precision", "cause"), [([2, 2], "double", "64-bit double"), ([130, 130], "float", "max-bytes")]
)
def test_what_an_avr_would_get_wrong_does_not_compile(sizes, precision, cause, tmp_path):
    sg.export(sg.MLP(sizes, ["tanh"]), tmp_path / "model.c", precision=precision)
    with pytest.raises(RuntimeError, match=cause):
        AVR.compile(tmp_path, "-fsyntax-only", "model.c")


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize(("name", "precision"), [("windows", "int16"), ("loop", None)])
def test_the_sketch_of_an_arduino_library_answers_lines_of_numbers(name, precision, tmp_path):
    model, rows, expected = cases()[name]
    sg.export(model, tmp_path / "My model.zip", precision=precision)
    zipfile.ZipFile(tmp_path / "My model.zip").extractall(tmp_path)
    assert "name=My_model\n" in (tmp_path / "My_model/library.properties").read_text()
    (tmp_path / "serial.h").write_text(SERIAL)
    files = ["My_model/examples/My_model_serial/My_model_serial.ino", "My_model/src/My_model.c"]
    (tmp_path / "sketch.cpp").write_text('#include "serial.h"\n' + (tmp_path / files[0]).read_text())
    subprocess.run(
        ["gcc", "-Wall", "-Werror", "-IMy_model/src", "sketch.cpp", files[1], "-lm"], cwd=tmp_path, check=True
    )
    cells = ["1,1", "1x", "\u22121", "inf", "1" * 40, *["", "nan"] * (name != "windows")]
    text = "".join(f"{cell}{',1' * (rows.shape[1] - 1)}\n\n" for cell in cells)
    text += "".join(", ".join(f"{x:.18e}" for x in row) + "\r\n" for row in rows)  # as numpy.savetxt writes
    lines = subprocess.check_output([tmp_path / "a.out"], input=text, encoding="utf-8").splitlines()
    assert all("Each line needs" in lines.pop(0) for _ in cells)
    if name == "windows":
        assert [line.partition(",")[0] for line in lines] == model.classes_[expected.argmax(axis=1)].tolist()
    np.testing.assert_allclose(
        [float(line.rpartition(",")[2]) for line in lines], expected.max(axis=1), atol=5e-3
    )


@pytest.mark.parametrize("name", ["model.c", "model.mjs", "model.onnx"])
def test_every_target_slides_a_window(name, tmp_path):
    assert sg.export(gestures.regressor(), tmp_path / name, check=True).error < 1e-5


@pytest.mark.parametrize("name", ["Arduino.zip", "math.zip"])
def test_a_library_cannot_hide_a_header_of_the_board(name, tmp_path):
    with pytest.raises(sg.InputError, match="Choose another name"):
        sg.export(sg.MLP([1, 1], ["ident"]), tmp_path / name)
