"""What the wheel holds and declares, and the names that the package offers."""

import ast
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import sengi as sg

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src" / "sengi"


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kind)]


def test_the_wheel_holds_the_package_and_its_command(tmp_path):
    builder = pytest.importorskip("hatchling.builders.wheel").WheelBuilder(str(ROOT))
    (path,) = builder.build(directory=str(tmp_path), versions=["standard"])
    details = f"sengi-{sg.__version__}.dist-info/"
    with zipfile.ZipFile(path) as wheel:
        held = {name for name in wheel.namelist() if not name.startswith(details)}
        assert b"sengi = sengi.cli:main" in wheel.read(details + "entry_points.txt")
    files = [file for file in SOURCE.rglob("*") if file.is_file() and file.suffix != ".pyc"]
    assert held == {file.relative_to(SOURCE.parent).as_posix() for file in files}
    assert {"sengi/py.typed", "sengi/report/page.css", "sengi/report/play.js"} <= held


def test_the_dependencies_are_what_the_source_imports():
    def names(requirements):
        return {re.match(r"[\w-]+", text)[0].lower().replace("_", "-") for text in requirements}

    modules = {
        (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
        for path in SOURCE.rglob("*.py")
        for node in nodes(path, ast.Import | ast.ImportFrom)
    }
    homes = packages_distributions()
    imported = names(homes.get(module, [module])[0] for module in modules - sys.stdlib_module_names)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = names(text for extra in project["optional-dependencies"].values() for text in extra)
    assert imported - optional - {"sengi"} == names(project["dependencies"]) - {"tzdata"}  # zoneinfo reads it


def test_every_public_name_can_be_imported():
    assert len({getattr(sg, name) for name in sg.__all__}) > 60
    assert set(sg.__all__) <= set(dir(sg))


def test_threads_may_be_the_first_to_use_the_names():
    script = """
import sys, sengi
from concurrent.futures import ThreadPoolExecutor
assert "numpy" not in sys.modules
names = [name for name in sengi.__all__ if name not in ("Classifier", "Regressor")]
list(ThreadPoolExecutor(len(names)).map(lambda name: getattr(sengi, name), names))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
