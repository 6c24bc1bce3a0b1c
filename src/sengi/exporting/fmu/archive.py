"""The unit's archive: its description, its C sources, and a library built from them for this computer."""

import hashlib
import sys
import tempfile
import uuid
from importlib.resources import files
from pathlib import Path

from sengi.exporting.blueprint import Blueprint
from sengi.exporting.c import source as c
from sengi.exporting.checks.tools import MATHS_LIBRARY, RELOCATABLE, compiler, execute
from sengi.exporting.fmu.description import description, variables_of
from sengi.exporting.zipping import zipped

_SYSTEM, _LIBRARY = {"win32": ("win", ".dll"), "darwin": ("darwin", ".dylib")}.get(
    sys.platform, ("linux", ".so")
)
_PLATFORM = f"{_SYSTEM}{64 if sys.maxsize > 2**32 else 32}"


def archive(blueprint: Blueprint, stem: str, double: bool, double_arguments: bool) -> bytes:
    name = c.identifier(stem)
    network = f"{name}_network"
    sources = {
        network + suffix: text
        for suffix, text in c.sources(blueprint, network, double, double_arguments).items()
    }
    guid = f"{{{uuid.UUID(bytes=hashlib.sha256(repr(sources).encode()).digest()[:16])}}}"
    sources["facts.h"] = _facts(blueprint, network, guid, double_arguments)
    sources["unit.c"] = files(__package__).joinpath("unit.c").read_text(encoding="utf-8")
    compiled = [f"{network}.c", "unit.c"]
    members = {"modelDescription.xml": description(blueprint, stem, name, guid, compiled)}
    members |= {f"sources/{file}": text.encode() for file, text in sources.items()}
    members[f"binaries/{_PLATFORM}/{name}{_LIBRARY}"] = _library(sources, compiled)
    return zipped(members)


def _facts(blueprint: Blueprint, network: str, guid: str, double_arguments: bool) -> str:
    outputs, remembers = len(blueprint.output_names), bool(blueprint.warmup)
    facts = {
        "GUID": f'"{guid}"',
        "INPUTS": len(blueprint.input_names),
        "OUTPUTS": outputs,
        "STARTS": outputs * blueprint.has_feedback,
        "START_VALUES": f"{{{', '.join(repr(variable.start) for variable in variables_of(blueprint))}}}",
        "SAMPLE_TIME": repr(float(blueprint.sample_time or 1)),
        "WARMUP": blueprint.warmup,
        "TAKES_GAPS": int(blueprint.takes_gaps),
        "ARGUMENT": "double" if double_arguments else "float",
        "MEMORY": f"{network}_state" if remembers else "char",
        "RESET(s)": f"{network}_reset(s)" if remembers else "(void)(s)",
        "STEP(s, x, measured, y)": f"{network}_step(s, x, measured, y)"
        if remembers
        else f"{network}_predict(x, y)",
    }
    lines = ["/* What unit.c must know of its network. */", f'#include "{network}.h"']
    return "\n".join([*lines, *(f"#define {name} {value}" for name, value in facts.items()), ""])


def _library(sources: dict[str, str], compiled: list[str]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="sengi-") as name:
        folder = Path(name)
        for file, text in sources.items():
            (folder / file).write_bytes(text.encode())
        flags = ["-shared", *RELOCATABLE, "-fvisibility=hidden", "-o", "library.out"]
        execute([*compiler("An FMU"), *flags, *compiled, *MATHS_LIBRARY], folder)
        return (folder / "library.out").read_bytes()
