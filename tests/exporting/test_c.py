"""Exported C is compiled, run, and compared with Python."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest
from export_cases import AWKWARD, FAST, NAMES, cases

import sengi as sg
from sengi.exporting.blueprint import blueprint_of
from sengi.exporting.c import source as c
from sengi.formula import erf

STRICT = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror", "-pedantic"]
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
VARIED = ["activation_custom", "random_4", "series", "precise", "names", "regressor", "classifier"]
ELEMENTARY = {"tanh": np.tanh, "exp": np.exp, "expm1": np.expm1, "log1p": np.log1p, "erf": erf}


def build(folder, compiler, *arguments):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    done = subprocess.run([compiler, *STRICT, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def write(folder, blueprint, stem, double=False, **options):
    for suffix, text in c.sources(blueprint, stem, double, **options).items():
        (folder / (stem + suffix)).write_text(text, "ascii")
    return f"{stem}.c"


def load(folder, files):
    build(folder, "gcc", "-std=c99", "-O2", "-shared", "-fPIC", "-o", "models.so", *files, "-lm")
    return ctypes.CDLL(str(folder / "models.so"))


def run(library, name, case, state=None, dtype=np.float32):
    """The outputs from a reset on. Where a whole row of `measured` is unknown, it passes NULL."""
    inputs, outputs = np.ascontiguousarray(case.inputs, dtype), np.empty(case.expected.shape, dtype)
    if not case.blueprint.warmup:
        for x, y in zip(inputs, outputs, strict=True):
            library[f"{name}_predict"](x.ctypes, y.ctypes)
        return outputs
    state = np.full(10_000, np.nan) if state is None else state
    measured = np.full_like(outputs, np.nan) if case.measured is None else case.measured.astype(dtype)
    library[f"{name}_reset"](state.ctypes)
    for x, known, y in zip(inputs, measured, outputs, strict=True):
        library[f"{name}_step"](
            state.ctypes, x.ctypes, None if np.isnan(known).all() else known.ctypes, y.ctypes
        )
    return outputs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    for name, case in cases().items():
        write(folder, case.blueprint, name)
    for name in VARIED:
        write(folder, cases()[name].blueprint, f"{name}_double", double=True)
    write(folder, cases()["precise"].blueprint, "wide", double_arguments=True)
    for name in ELEMENTARY:
        net = sg.MLP([1, 1], [ELEMENTARY[name]], bias=False)
        net.params[:] = 1
        write(folder, blueprint_of(net), f"just_{name}")
    return folder


@pytest.fixture(scope="module")
def library(folder):
    return load(folder, folder.glob("*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_it_agrees_with_python_from_the_first_sample_and_after_a_reset(library, name):
    state = np.full(10_000, np.nan)
    for _ in range(2):
        cases()[name].check(run(library, name, cases()[name], state))


@pytest.mark.parametrize("name", VARIED)
def test_double_arithmetic_keeps_the_float_arguments(library, name):
    cases()[name].check(run(library, f"{name}_double", cases()[name]))


@pytest.mark.parametrize("command", FAST)
def test_fast_math_changes_nothing(folder, command, tmp_path):
    """Missing cells, values that overflow on the way, and offsets that are taken off in two parts."""
    names = ["saturated", "huge_logits", "offset", "precise", "regressor", "activation_custom"]
    files = [*(f"{name}.c" for name in names), "precise_double.c"]
    compiler, *flags = command.split()
    # Linked with those flags, the library would make this process flush tiny numbers to zero.
    build(tmp_path, compiler, *flags, "-fPIC", "-c", *(folder / file for file in files))
    fast = load(tmp_path, tmp_path.glob("*.o"))
    for file in files:
        case = cases()[file[:-2].removesuffix("_double")]
        case.check(run(fast, file[:-2], case))


def test_floats_passed_for_doubles_do_not_compile(folder, tmp_path):
    def compiles(number):
        call = f"void f(wide_state *s, {number} *x) {{ wide_step(s, x, 0, x); }}"
        (tmp_path / "main.c").write_text(f'#include "wide.h"\n{call}')
        return not subprocess.run(["gcc", "-fsyntax-only", f"-I{folder}", tmp_path / "main.c"]).returncode

    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    assert (compiles("double"), compiles("float")) == (True, False)


def test_double_throughout_is_exact(library):
    case = cases()["precise"]
    case.check(run(library, "wide", case, dtype=np.float64), 1e-13)


@pytest.mark.parametrize("name", ELEMENTARY)
def test_the_inline_functions_are_within_four_units_in_the_last_place(library, name):
    sizes = np.concatenate([np.geomspace(1e-30, 88, 2000), np.linspace(0, 12, 4000)])
    points = np.float32([*sizes, *-sizes, -100, 100, -1e30, 1e30, -np.inf, np.inf, np.nan])
    found, function = np.empty_like(points), library[f"just_{name}_predict"]
    for x, y in zip(points[:, None], found[:, None], strict=True):
        function(x.ctypes, y.ctypes)
    with np.errstate(all="ignore"):
        expected = ELEMENTARY[name](points.astype(float)).astype(np.float32)
    np.testing.assert_array_max_ulp(found[:-1], expected[:-1], 4)
    assert np.isnan(found[-1])


@pytest.mark.parametrize(
    "command",
    [["g++", "-O3"], ["arm-none-eabi-gcc", "-std=c99", "-Os", *CORTEX_M4]],
    ids=["c++", "cortex-m4"],
)
def test_other_compilers_have_no_complaint(folder, command):
    files = [f"{name}.c" for name in [*VARIED, "huge_logits", "activation_constant", "regressor_double"]]
    build(folder, *command, "-c", *files, "activation_custom_double.c")


@pytest.mark.usefixtures("library")
def test_cpp_links_to_it_and_the_header_gives_the_true_sizes(folder):
    header = (folder / "precise.h").read_text()
    size = re.search(r"precise_state takes (\d+) bytes", header)[1]
    (folder / "main.cpp").write_text(
        '#include "precise.h"\n#include "precise.h"\n'
        f'static_assert(sizeof(precise_state) == {size} && PRECISE_INPUTS == 2, "");\n'
        "int main() { precise_state s; precise_reset(&s); }\n"
    )
    build(folder, "g++", "main.cpp", "models.so")
    assert int(re.search(r"Flash: (\d+)", header)[1]) >= cases()["precise"].model.params.size * 4


def test_the_header_lists_columns_and_categories(folder):
    header = (folder / "classifier.h").read_text()
    assert all(text in header for text in ['x[0]  "size"', '"Dark Red"', "days since 1970", '"y1=yes"'])
    assert '"same"' not in header


def test_any_stem_gives_code_that_compiles(tmp_path):
    case, files = cases()["champion"], []
    stems = ["int", "3d", "my model", "_", "模型x", *(name.replace("/", "|") for name in AWKWARD[2:4]), 'a"b']
    for stem in stems:
        files.append(write(tmp_path, case.blueprint, stem))
    library = load(tmp_path, files)
    for stem in stems:
        case.check(run(library, c.identifier(stem), case))
