"""The whole numbers that stand for a program's inputs and outputs, and the macros that convert them."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import label_numbers, unseen_number
from sengi.exporting.checks.probing import codes_of
from sengi.exporting.columns import marks
from sengi.exporting.integer.words import LARGEST, power_of_two
from sengi.exporting.statements.printing import Lines
from sengi.network.arrays import as_numbers
from sengi.network.ranges import ends
from sengi.network.scaling import Scale, Scaling
from sengi.reading.frames import as_frame, by_name, column_names
from sengi.tables.columns.codes import CategoryCode, as_number
from sengi.tables.columns.encoding import Column

_MARGIN = 0.25  # of a range, on each side. A table's ranges come with one.
FLAT_BEYOND = 64  # scales from its centre, where a column's bend has all but reached its limit


def read_calibration(calibration: Any, blueprint: Blueprint) -> Array:
    """Rows of the numbers that a float export takes, from those or from a frame. Windows are joined end to end."""
    names = blueprint.input_names
    if set(names) <= set(column_names(calibration) or ()):
        calibration = by_name("calibration", calibration, names)
        if blueprint.encoding:
            frame = as_frame(calibration)
            assert frame is not None
            pairs = zip(blueprint.encoding.used, frame.series, strict=True)
            calibration = np.column_stack([_as_passed(column, cells) for column, cells in pairs])
    rows = as_numbers("calibration", calibration)
    rows = rows[:, None] if rows.ndim == 1 and len(names) == 1 else rows
    if rows.ndim < 2 or rows.shape[-1] != len(names) or not rows.size or np.isinf(rows).any():
        raise InputError(
            f"calibration has shape {rows.shape}, but it must be rows of {len(names)} inputs, none infinite."
        )
    rows = rows.reshape(-1, len(names)).astype(float)
    if np.isnan(rows).any() and not blueprint.takes_gaps:
        raise InputError("calibration holds NaN, which this model does not take. Drop those rows.")
    return without_marks(rows, blueprint)


def _as_passed(column: Column, given: Any) -> Array:
    code, cells = column.code, column.read(given)
    if isinstance(code, CategoryCode):
        return np.append(label_numbers(code), unseen_number(code))[code.numbers(cells)]
    return as_number(cells)


def without_marks(rows: Array, blueprint: Blueprint) -> Array:
    """With NaN in their place. The rows are changed."""
    for column, code in zip(rows.T, codes_of(blueprint), strict=False):
        column[np.isin(column, marks(code))] = np.nan
    return rows


def input_ranges(blueprint: Blueprint, rows: Array | None) -> Array:
    """(2, inputs): those of training and of any calibration rows together."""
    known = [part for part in (blueprint.input_ranges, rows) if part is not None]
    if not known and blueprint.input_names:
        raise InputError(
            "This model did not record the ranges of its inputs, which integers are scaled by. Pass some typical "
            "rows as calibration= (--calibration FILE)."
        )
    return ends(known) if known else np.zeros((2, 0))


def input_coding(blueprint: Blueprint, ranges: Array) -> Scale:
    low, high = ranges.copy()
    line = blueprint.line.columns if blueprint.line else ()
    for place, code in blueprint.encoding.number_codes.items() if blueprint.encoding else ():
        if place not in line and not code.knots:  # a long tail would take up all the bits
            low[place], high[place] = ranges[:, place].clip(
                *code.centre + code.scale * FLAT_BEYOND * np.r_[-1, 1]
            )
    offset, scale = coding_for(low, high, 0 if blueprint.encoding else _MARGIN)
    categories = np.flatnonzero([isinstance(own, CategoryCode) for own in codes_of(blueprint)])
    offset[categories], scale[categories] = 0, 1
    return Scale(offset, scale)


def coding_for(low: Array, high: Array, margin: float = _MARGIN) -> Scale:
    """Steps that are powers of two. An offset is a round number, and is 0 wherever that costs at most a bit."""
    middle = low / 2 + high / 2
    reach = (1 + 2 * margin) * (high / 2 - low / 2)
    reach = np.where(reach > 0, reach, np.where(middle == 0, 1, abs(middle)))
    digits = -np.floor(np.log10(reach / 2)).astype(int)
    rounded = [round(centre, own) for centre, own in zip(middle.tolist(), digits.tolist(), strict=True)]
    offset = np.where(abs(middle) <= reach, 0, rounded)
    return Scale(offset, power_of_two((abs(middle - offset) + reach) / LARGEST))


def macros(blueprint: Blueprint, coding: Scaling, prefix: str) -> Lines:
    """They compute in whichever type they are given, so a whole reading needs no other arithmetic."""
    lines = [
        f"#define {prefix}_MISSING (-{LARGEST} - 1)",
        f"#define {prefix}_CODED(v) ((int16_t)((v) != (v) ? {prefix}_MISSING : (v) >= {LARGEST} ? {LARGEST} : \\",
        f"    (v) <= -{LARGEST} ? -{LARGEST} : (long)((v) * 2 + ((v) < 0 ? -1 : 1)) / 2))",
    ]
    absent = [marks(code) for code in codes_of(blueprint)] or [np.zeros(0)] * len(blueprint.input_names)
    for place, (offset, step, own) in enumerate(zip(*coding.inputs, absent, strict=True)):
        tests = "".join(f"(value) == {_number(mark)} ? {prefix}_MISSING : " for mark in own)
        lines.append(f"#define {prefix}_X{place}(value) ({tests}{prefix}_CODED({_inward(offset, step)}))")
    for place, (offset, step) in enumerate(zip(*coding.outputs, strict=True)):
        lines.append(
            f"#define {prefix}_Y{place}(y) ((y) * {float(step)!r}{f' + {_number(offset)}' * bool(offset)})"
        )
        if blueprint.has_feedback:
            lines.append(f"#define {prefix}_MEASURED{place}(value) {prefix}_CODED({_inward(offset, step)})")
    return lines


def describe(blueprint: Blueprint, coding: Scaling, prefix: str) -> Lines:
    lines = [
        f"Each is passed as an int16_t. {prefix}_X0(value) makes x[0] from a value in those units, and",
        f"{prefix}_Y0(y[0]) gives an output in them. They read their argument more than once.",
    ]
    if blueprint.takes_gaps:
        lines.append(f"They turn NaN into {prefix}_MISSING, which you may pass yourself.")
    else:
        lines.append("No input may be missing: NaN counts as the lowest value.")
    if blueprint.has_feedback:
        lines.append(f"{prefix}_MEASURED0(value) makes measured[0], and turns NaN into {prefix}_MISSING.")
    for letter, scale in zip("xy", coding, strict=True):
        for place, (offset, step) in enumerate(zip(*scale, strict=True)):
            limits = f"{offset - (LARGEST + 1) * step:.12g} to {offset + (LARGEST + 1) * step:.12g}"
            formula = _inward(offset, step, "value").replace("LL", "")
            lines.append(f"  {letter}[{place}] = {formula}, which saturates outside {limits}")
    return lines


def _inward(offset: float, step: float, value: str = "(value)") -> str:
    moved = f"({value} {'-' if offset > 0 else '+'} {_number(abs(offset))})" if offset else value
    return f"{moved} * {_number(1 / step)}" if step <= 1 else f"{moved} / {_number(step)}"


def _number(value: float) -> str:
    """Long long, which makes a uint32_t reading signed, and leaves room for any product with one."""
    return f"{int(value)}LL" if value % 1 == 0 and abs(value) < 2**31 else repr(float(value))
