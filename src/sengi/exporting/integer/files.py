"""The files of an integer export, and their check."""

from typing import Any

import numpy as np

from sengi.errors import ExportError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.checks.comparing import FAILED
from sengi.exporting.checks.running import ExportedProgram, run
from sengi.exporting.integer.choosing import integer_program
from sengi.exporting.integer.program import coded_probe
from sengi.exporting.integer.source import sources


def integer_files(
    blueprint: Blueprint, stem: str, calibration: Any, *, check: bool
) -> tuple[ExportedProgram, float]:
    """The export, and its largest error as a share of an output's spread.

    That is measured on NumPy's copy of the arithmetic. The `check` is that C gives the very same whole numbers.
    """
    program, probe, error = integer_program(blueprint, calibration)
    files = {suffix: text.encode() for suffix, text in sources(program, stem, error).items()}
    exported = ExportedProgram(blueprint, stem, files, False, False, program.word.bits, program.plan.coding)
    if check:
        expected = program.outputs(probe)
        found = run(exported, coded_probe(probe, program.plan.coding))[..., : expected.shape[2]]
        if not np.array_equal(found, expected):
            raise ExportError(
                f"{FAILED} Its integers differ from Python's by up to {abs(found - expected).max():.0f}."
            )
    return exported, error
