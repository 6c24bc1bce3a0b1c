"""The files of an exported forecaster."""

from dataclasses import replace
from pathlib import Path

from sengi import checks
from sengi.errors import InputError
from sengi.exporting.checks.running import onnx_module
from sengi.exporting.forecasters.checking import verify
from sengi.exporting.forecasters.plan import Plan
from sengi.exporting.forecasters.sources import c_sources, javascript_source
from sengi.forecasting.model import Forecaster


def forecaster_files(
    model: Forecaster, path: Path, precision: str | None, level: float | None, *, check: bool
) -> tuple[list[bytes], float | None]:
    """Their contents, and the check's largest error."""
    if level is not None:
        model = replace(model, level=checks.real("interval", level, above=0, below=1))
    plan, suffix = Plan(model), path.suffix.lower()
    if precision == "int16" or suffix == ".zip":
        raise InputError("A forecaster takes megabytes of doubles, so it is not for a chip. Export it as .c.")
    if precision not in (None, "double") or suffix in (".json", ".fmu"):
        raise InputError("A forecaster is exported in double precision, as C, ONNX or JavaScript.")
    if suffix == ".onnx":
        files = {suffix: onnx_module("sengi.exporting.forecasters.graph").model(plan).SerializeToString()}
    else:
        texts = c_sources(plan, path.stem) if suffix == ".c" else {suffix: javascript_source(plan)}
        files = {key: text.encode() for key, text in texts.items()}
    return list(files.values()), verify(plan, path.stem, files) if check else None
