"""The compile cache, the code in it, what a process imports, and narrower processors."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from sengi.kernels.codegen import cache
from sengi.kernels.codegen.target import target

SYMBOL_TABLE = 2  # a kind of section in an ELF file
PREDICT = """
import sengi as sg
from sengi.kernels.codegen import linking
compile, compiled = linking.object_code, []
linking.object_code = lambda *arguments: compiled.append(arguments) or compile(*arguments)
net = sg.MLP([1, 1], ["ident"])
net.params = [2, 1]
print(net.predict([3])[0], bool(compiled))
"""


def python(*arguments, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, sengi; print(*sys.modules)").split()
    assert not {"sklearn", "polars", "scipy", "matplotlib", "onnx"} & set(loaded)


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routines")
    assert python("-c", PREDICT, SENGI_CACHE_DIR=folder) == "7.0 True"
    return folder


def test_a_warm_process_compiles_nothing(warm):
    assert python("-c", PREDICT, SENGI_CACHE_DIR=warm) == "7.0 False"


def test_a_truncated_entry_is_compiled_again(warm, tmp_path):
    folder = shutil.copytree(warm, tmp_path / "copy")
    entry = min(folder.iterdir(), key=lambda path: path.stat().st_size)
    entry.write_bytes(entry.read_bytes()[:100])
    assert python("-c", PREDICT, SENGI_CACHE_DIR=folder) == "7.0 True"
    assert entry.stat().st_size > 100


def test_damaged_and_misnamed_entries_are_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("SENGI_CACHE_DIR", str(tmp_path))
    cache.keep("entry", b"code")
    assert cache.fetch("entry") == b"code"
    content = (tmp_path / "entry").read_bytes()
    for name, damaged in [("entry", b""), ("entry", content[:-1] + b"?"), ("other", content)]:
        (tmp_path / name).write_bytes(damaged)
        assert cache.fetch(name) is None


def test_an_unwritable_folder_only_costs_time(tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder inside a file
    assert python("-c", PREDICT, SENGI_CACHE_DIR=tmp_path / "file" / "cache") == "7.0 True"


def test_a_new_shape_compiles_nothing():
    script = """
import numpy as np, sengi as sg
from sengi.kernels.codegen.linking import routine
for sizes, delay, rows in [([3, 8, 8, 2], 2, 200), ([5, 21, 11, 3], 4, 333)]:
    net = sg.TDMLP(sizes, [1, delay, 1], ["tanh", "tanh", "ident"], dtype="float64", seed=0)
    X, Y = np.hsplit(np.random.default_rng(0).normal(size=(rows, sizes[0] + sizes[-1])), [sizes[0]])
    sg.fit(net, X, Y, sg.Nesterov(0.01 * delay, 0), epochs=1, batch_size=16 * delay, scale=False)
    net.predict(X)
    print(routine.cache_info().misses)
"""
    first, second = python("-c", script).split()
    assert first == second


def undefined_symbols(code):
    """The names that a 64-bit ELF object file needs from elsewhere."""
    start, count = struct.unpack_from("<40xQ12xH", code)
    headers = struct.iter_unpack("<4xI16xQQI20x", code[start : start + 64 * count])
    sections = [(kind, code[offset : offset + size], link) for kind, offset, size, link in headers]
    table, names = next((data, sections[link][1]) for kind, data, link in sections if kind == SYMBOL_TABLE)
    symbols = struct.iter_unpack("<I2xH16x", table)
    return [names[name:].partition(b"\0")[0] for name, section in symbols if name and not section]


@pytest.mark.skipif(sys.platform != "linux", reason="It reads ELF files.")
def test_a_call_to_libm_would_be_seen():
    module = llvm.parse_assembly(
        "define double @f(double %x) { %y = call double @llvm.sin.f64(double %x) ret double %y }"
    )
    assert undefined_symbols(target().machine().emit_object(module)) == [b"sin"]


@pytest.mark.parametrize("bits", [512, 256, 128])
def test_every_vector_width(bits, pytestconfig, monkeypatch):
    """Run the tests that depend on the width, and see that no routine calls libm or anything else."""
    if bits > target().bits or (bits < target().bits and not target().is_x86):
        pytest.skip(f"This processor cannot run {bits}-bit code.")
    here, folder = Path(__file__).parent, cache.folder() / str(bits)
    if bits == target().bits:  # the ordinary tests cover the rest, and have compiled this already
        folder, chosen = cache.folder(), ["test_elementary.py::test_powers"]
    else:
        chosen = [
            "test_elementary.py",
            "test_products.py",
            "test_gather.py",
            "test_gated.py::test_gated_products_in_every_shape_of_tile[add]",
            "test_elementwise.py::test_every_tail_is_written_and_summed_exactly",
            "test_randomness.py::test_numbers_are_uniform_and_independent",
            "test_gradients.py::test_any_layout",
            "test_gradients.py::test_batches_of_one_row_or_of_many_blocks",
            "../network/test_streams.py::test_steps_chunks_and_predict_agree_to_the_bit",
            "../network/test_population.py::test_any_shape_agrees_with_numpy",
            "../evolution/test_simulator.py::test_episodes_agree_with_a_python_loop",
            "../evolution/test_simulator.py::test_draws_are_independent_and_shared_by_the_members",
            "../training/test_derivatives.py::test_any_narx",
            "../training/test_derivatives.py::test_many_blocks_and_shards",
        ]
    script = f"""
import sys, pytest
from sengi.kernels.codegen.target import lanes
assert lanes("float32") == {bits // 32}
sys.exit(pytest.main(["-qx", "-p", "no:cacheprovider", "-c", {str(pytestconfig.inipath)!r}, *sys.argv[1:]]))
"""
    python(
        "-c", script, *(str(here / name) for name in chosen), SENGI_VECTOR_BITS=bits, SENGI_CACHE_DIR=folder
    )
    if sys.platform == "linux":
        monkeypatch.setenv("SENGI_CACHE_DIR", str(folder))
        routines = [code for entry in folder.glob("sengi_*") if (code := cache.fetch(entry.name))]
        assert routines
        assert [name for code in routines for name in undefined_symbols(code)] == []


def test_an_unknown_vector_width_is_refused(monkeypatch):
    monkeypatch.setenv("SENGI_VECTOR_BITS", "64")
    with pytest.raises(ValueError, match="128, 256 or 512, but it is '64'"):
        target.__wrapped__()
