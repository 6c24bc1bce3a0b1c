"""What every benchmark shares. Import it first: it must limit the threads before any library starts."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

_parser = argparse.ArgumentParser()
_parser.add_argument("--data", type=Path, help="the folder of public data sets")
_parser.add_argument("--cores", type=int, default=1)
_parser.add_argument("--avx2", action="store_true", help="ask every library to use no wider vectors")
_parser.add_argument("--seconds", type=float, help="the time that a long search may take")
_parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
_parser.add_argument("only", nargs="*", help="run only these parts")
OPTIONS = _parser.parse_args()

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-OPTIONS.cores :])
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = str(OPTIONS.cores)
# Peers get the best kernels that their BLAS has for this processor.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
if OPTIONS.avx2:
    os.environ.update(
        SENGI_VECTOR_BITS="256",
        XLA_FLAGS="--xla_cpu_max_isa=AVX2",
        ATEN_CPU_CAPABILITY="avx2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        OPENBLAS_CORETYPE="Haswell",
    )


def race(functions, rounds, typical=statistics.median, clock=time.perf_counter):
    """The typical time of each function. They take turns, after one call each to compile and warm up."""
    for function in functions.values():
        function()
    times = [{name: timed(function, clock)[0] for name, function in functions.items()} for _ in range(rounds)]
    return {name: typical(row[name] for row in times) for name in functions}


def timed(function, clock=time.perf_counter):
    """The time that one call takes, and its result."""
    start = clock()
    result = function()
    return clock() - start, result


def cold_and_warm(scripts):
    """The time of the first script in a new process with an empty compile cache, then of each with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.run, check=True, env={**os.environ, "SENGI_CACHE_DIR": cache})
        runs = {name: partial(run, [sys.executable, "-c", script]) for name, script in scripts.items()}
        return timed(next(iter(runs.values())))[0], race(runs, 5)


def data_file(name):
    if OPTIONS.data is None:
        raise SystemExit(f"This part needs {name}: name its folder with --data.")
    return OPTIONS.data / name


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def run(*parts):
    from sengi.kernels.codegen.target import target

    print(
        f"{target().cpu}, {target().bits}-bit vectors, {OPTIONS.cores} core(s), Python {platform.python_version()}"
    )
    unknown = set(OPTIONS.only) - {part.__name__ for part in parts}
    if unknown:
        raise SystemExit(f"No part {unknown}. There are: {', '.join(part.__name__ for part in parts)}.")
    for part in parts:
        if not OPTIONS.only or part.__name__ in OPTIONS.only:
            part()
