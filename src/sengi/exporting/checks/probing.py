"""Inputs that exercise a model, what Python makes of them, and how far other outputs lie from that."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import label_numbers, unseen_number
from sengi.exporting.columns import holds_floats, marks, number_code
from sengi.network.network import Network
from sengi.network.scaling import Scale
from sengi.reading.columns.marks import without_marks
from sengi.tables.bounds.floor import floored
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode
from sengi.tables.columns.encoding import Encoding

TOLERANCE = 1e-5  # of the output's scale, for one step
BEARABLE = 1e-4  # what rounded arguments, a long free run, or floats in a model for a chip may cost
_STEPS = 102  # in a run, beyond the warm-up; two runs have room for every label of a category
_FAR = 4  # times the usual spread, for the rows that lie outside the data
_USUAL = 3  # deviations, within which a fitted model's outputs mostly lie


class Probe(NamedTuple):
    """Two runs, each from a reset: (2, steps, inputs) and (2, steps, outputs). NaN is not measured."""

    x: Array
    measured: Array

    def in_float(self) -> "Probe":
        return Probe(*map(in_float, self))


@np.errstate(over="ignore")
def in_float(values: Any) -> Array:
    return np.asarray(values).astype(np.float32).astype(float)


def tolerance(blueprint: Blueprint) -> float:
    return BEARABLE if blueprint.filters or blueprint.max_bytes else TOLERANCE


def probe_for(blueprint: Blueprint) -> Probe:
    """Values spread as those of training were. Most steps are measured, so that errors cannot pile up."""
    random, shape = np.random.default_rng(0), (2, _STEPS + blueprint.warmup)
    x, measured = (
        offset + scale * random.normal(size=(*shape, len(scale))) for offset, scale in blueprint.scaling
    )
    if blueprint.encoding and blueprint.encoding.used:
        x = table_rows(blueprint.encoding, 2 * shape[1], random).reshape(x.shape)
    if blueprint.filters:
        x[:, 7::50] = x[1, 0, 0] = np.nan
    measured[:, 4::10] = measured[:, 9::10, 0] = np.nan
    return Probe(x, measured if blueprint.has_feedback else measured * np.nan)


def table_rows(encoding: Encoding, rows: int, random: np.random.Generator) -> Array:
    """Whole rows, rows with a few gaps, two that are half gaps, and one that is nothing else."""
    codes: list[Any] = [column.code for column in encoding.used]
    table = np.column_stack([_column(code, rows, random) for code in codes])
    if encoding.relations is not None:
        _correlate(table[rows // 4 :], encoding, encoding.relations, random)
    chances = np.resize([0, min(0.2, 5 / len(codes))], rows)
    chances[-3:] = 0.5, 0.5, 1
    gaps = random.random(table.shape) < chances[:, None]
    gaps[:-3] &= [not isinstance(code, CategoryCode) for code in codes]  # which have gaps of their own
    return np.where(gaps, np.nan, table)


def _column(code: Any, rows: int, random: np.random.Generator) -> Array:
    """Labels, an unseen one and none; or numbers about the centre, between the knots, far out and marks."""
    if isinstance(code, CategoryCode):
        numbers = label_numbers(code)
        cells = np.resize([*numbers[:: 1 + len(numbers) // (rows - 3)], unseen_number(code), np.nan], rows)
        return np.concatenate([random.permutation(cells[:-3]), cells[-3:]])
    number = number_code(code)
    values = number.centre + number.scale * random.normal(size=rows) * np.resize([1] * 8 + [_FAR], rows)
    if number.knots:
        values[::5] = np.quantile(number.knots, random.random(len(values[::5])))
    values = in_float(values) if holds_floats(code) else values
    absent = marks(code)[: rows // 4]
    values[: 2 * len(absent) : 2] = absent  # in rows that get no gaps
    return values


def _correlate(table: Array, encoding: Encoding, relations: Array, random: np.random.Generator) -> None:
    """Let the numbers move together as they did in training. Other rows are far from any that the model met."""
    inverses, directions = np.linalg.eigh(relations[:-1])
    noise = random.normal(size=(len(table), len(inverses))) / np.sqrt(inverses.clip(1e-6))
    inputs, place = relations[-1] + noise @ directions.T, 0
    for index, code in enumerate(column.code for column in encoding.columns if column.code):
        if isinstance(code, NumberCode):
            values = code.centre + code.scale * inputs[:, place]
            table[:, index] = in_float(values) if holds_floats(code) else values
        place += code.widths[0]


def codes_of(blueprint: Blueprint) -> list[NumberCode | CategoryCode | DateCode]:
    return [column.code for column in blueprint.encoding.columns if column.code] if blueprint.encoding else []


def in_python(blueprint: Blueprint, probe: Probe, dtype: Any = None) -> Array:
    """The outputs, (2, steps, outputs), computed in `dtype` or else in the model's own type."""
    offset, scale = blueprint.target_scale
    if blueprint.filters:
        filters = blueprint.filters.in_type(dtype) if dtype else blueprint.filters
        heads = [twin(head.members[0], dtype) for head in blueprint.heads]
        parts = [
            np.hstack([head.predict(means) for head in heads])
            for x in probe.x
            for means in filters.sliding(x)
        ]
        return floored(np.vstack(parts) * scale + offset, blueprint.nonnegative).reshape(probe.measured.shape)
    if blueprint.encoding is None:
        network = twin(blueprint.heads[0].members[0], dtype)
        network.scaling, network.rest = blueprint.scaling, blueprint.rest * scale + offset
        runs = zip(*probe, strict=True)
        return np.array([network.run(x, [], "x", y if blueprint.has_feedback else None)[0] for x, y in runs])
    rows = np.concatenate(probe.x)
    table = [cells(code, values) for code, values in zip(codes_of(blueprint), rows.T, strict=True)]
    inputs = blueprint.encoding.encode(table, len(rows), fine=True)

    def mean(members: Sequence[Network]) -> Array:
        return np.mean([twin(m, dtype).predict(inputs[:, : m.topology.inputs]) for m in members], 0, float)

    strangers = blueprint.encoding.strangers(table, len(rows))[:, None]
    means = [
        np.where(strangers, mean(head.fallback), mean(head.members)) if head.fallback else mean(head.members)
        for head in blueprint.heads
    ]
    outputs = np.hstack(means) * scale + offset + (blueprint.line(table) if blueprint.line else 0)
    parts = [outputs]
    if blueprint.margins:
        margins = scale * blueprint.margins(blueprint.encoding, table, (outputs - offset) / scale)
        parts += [outputs - margins, outputs + margins]
    return np.hstack([floored(part, blueprint.nonnegative) for part in parts]).reshape(probe.measured.shape)


def twin(network: Network, dtype: Any) -> Network:
    copy = Network(network.topology, dtype or network.dtype, seed=0)
    copy.params = network.params
    return copy


def cells(code: NumberCode | CategoryCode | DateCode, values: Array) -> Array:
    """What a table would hold where an exported program is given `values`."""
    if isinstance(code, CategoryCode):
        numbers, unseen = label_numbers(code), "x" * (1 + max(len(label or "") for label in code.labels))
        labels = dict(zip([*in_float(numbers), *numbers], 2 * code.labels, strict=True))
        return np.array([None if np.isnan(value) else labels.get(value, unseen) for value in values], object)
    if isinstance(code, DateCode):
        return (values * 86_400e6).round().astype("datetime64[us]")
    return without_marks(values, [*code.marks])


@np.errstate(all="ignore")
def errors(found: Array, expected: Array, outputs: Scale, resolution: Any = np.float64) -> Array:
    """Each error as a share of the output's scale, beyond the rounding of the output to `resolution`.

    That scale is the outputs' largest distance from their offset, and at least the deviation that training
    saw. A row far outside the data widens it for that row alone.
    Where Python itself gives no finite number, anything is right.
    """
    finite = np.isfinite(expected)
    was_fitted = not outputs.is_neutral
    distances = np.where(finite, abs(expected - outputs.offset) / outputs.scale, 0)
    size = distances.max(initial=float(was_fitted)) or 1
    if was_fitted:
        size = distances.max(axis=-1, keepdims=True).clip(min(size, _USUAL))
    excess = np.maximum(abs(found - expected) - 2 * float(np.finfo(resolution).eps) * abs(expected), 0)
    shares = excess / outputs.scale / size
    return np.where(finite, np.where(np.isnan(shares), np.inf, shares), 0)
