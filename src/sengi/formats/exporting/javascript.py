"""A model as one ES module with no dependency. It computes in double, as JavaScript does."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.formats.exporting.blueprint import Blueprint
from sengi.formats.exporting.legend import legend
from sengi.formats.exporting.printing import (
    ARITHMETIC,
    COMPARISONS,
    LIBRARY,
    Language,
    Lines,
    block,
    comment,
    indented,
    joined,
    listed,
    quoted,
)
from sengi.formats.exporting.stages import Step

_OPERATIONS = {
    **ARITHMETIC,
    **{op: f"Math.{name}({{}})" for op, name in (LIBRARY | {"absolute": "abs"}).items()},
    **{op: f"{{}} {sign} {{}} ? 1 : 0" for op, sign in COMPARISONS.items()},
    "power": "Math.pow({}, {})",
    "fmod": "{} % {}",
    "where": "{} != 0 ? {} : {}",
    "maximum": "Math.max({}, {})",
    "minimum": "Math.min({}, {})",
    "sigmoid": "1 / (1 + Math.exp(-{}))",
    "softplus": "Math.max({0}, 0) + Math.log1p(Math.exp(-Math.abs({0})))",
    "erf": "erf({})",
}

_ERF = """
    /* A series whose terms all have one sign, so that nothing cancels. */
    function erf(x) {
        if (!(Math.abs(x) < 6)) return Math.sign(x);
        let sum = 0;
        for (let term = x, n = 3; sum + term != sum; term *= 2 * x * x / n, n += 2) sum += term;
        return 2 / Math.sqrt(Math.PI) * Math.exp(-x * x) * sum;
    }"""

_ROW = """\
/* One number for each name. A lone value needs no array. */
function row(what, values, names, read) {
    const isList = Array.isArray(values) || ArrayBuffer.isView(values);
    const cells = isList ? values : values === undefined ? [] : [values];
    if (cells.length != names.length) {
        throw new RangeError(`${what} has ${cells.length} value(s), but this model takes ${names.length}.`);
    }
    return Array.from(cells, read);
}

function number(cell) {
    if (cell instanceof Date) return cell.getTime() / 86400000;
    return cell == null || (typeof cell == "string" && !cell.trim()) ? NaN : Number(cell);
}"""

_FINITE = """\
function input(cell, column) {
    const value = number(cell);
    if (Number.isFinite(value)) return value;
    throw new RangeError(`x[${column}] is ${cell}, but it must be a finite number.`);
}"""

_LABELLED = """\
const folded = (label) => String(label).normalize().toUpperCase().toLowerCase().trim().replace(/\\s+/g, " ");
const places = categories.map((labels) => labels && new Map(labels.map((l, i) => [l && folded(l), i])));

/* A category is its label, whatever the case and spacing, or else its number. */
function input(cell, column) {
    if (cell == null || typeof cell == "number") return number(cell);
    if (missing.includes(String(cell).trim()) || missingInAnyCase.includes(folded(cell))) return NaN;
    if (places[column]) return places[column].get(folded(cell)) ?? -1;
    if (missingAmongNumbers.test(String(cell).trim())) return NaN;
    if (!Number.isNaN(number(cell))) return number(cell);
    throw new RangeError(`x[${column}] is ${cell}, but it must be a number, a Date or null.`);
}"""

_PREDICT = """\
/** The outputs, as an array, for one row of inputs. */
export function predict(x) {
    return compute(row("x", x, inputNames, input));
}"""

_STREAM = """\
/** A memory of its own: step(x, measured) gives one step's outputs, and reset() forgets the past. */
export function stream() {
    let s = blankState();
    return {
        step(x, measured) {
            const known = measured == null ? null : row("measured", measured, outputNames, number);
            return compute(row("x", x ?? undefined, inputNames, input), known, s);
        },
        reset() {
            s = blankState();
        },
    };
}

/** A stream that is ready to use. */
export const { step, reset } = stream();"""


class JavaScript(Language):
    dtype = np.dtype(np.float64)
    counter, variable, constant, state = "let", "let", "const", "s."
    operations = _OPERATIONS

    def __init__(self) -> None:
        self.helpers = {"erf": _ERF}

    def literal(self, value: float) -> str:
        if math.isfinite(value):
            return repr(float(value)).removesuffix(".0")
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"

    def table(self, name: str, values: Array) -> Lines:
        """A Float32Array rounds the short spelling of a float back to the very same number."""
        kind = "Int32" if values.dtype.kind == "i" else values.dtype.name.title()
        items = (self.literal(float(str(value))) for value in values)
        return [f"const {name} = new {kind}Array([", *listed(items), "]);"]

    def array(self, name: str, size: int) -> str:
        return f"const {name} = new Array({size});"

    def scalar_function(self, name: str, body: Lines) -> Lines:
        return block(f"function {name}(x)", *body)

    def network_function(self, name: str, body: Lines) -> Lines:
        return block(f"function {name}(w, h0, total)", *body)


def source(blueprint: Blueprint) -> str:
    """A module that exports `inputNames`, `outputNames`, and `predict` or else `stream`, `step` and `reset`."""
    language = JavaScript()
    step = Step(blueprint, language)
    body = [*step.body, "return y;"]
    fields = "".join(f"{name}: new Float64Array({size}), " for name, size in step.state.items())
    return joined(
        comment(["A neural network, exported by sengi.", "", *legend(blueprint)]),
        _array("export const inputNames", [quoted(name) for name in blueprint.input_names]),
        _array("export const outputNames", [quoted(name) for name in blueprint.output_names]),
        *step.definitions,
        block(
            f"function compute({'x, measured, s' if step.state else 'x'})",
            language.array("y", len(blueprint.output_names)),
            *body,
        ),
        _ROW.splitlines(),
        _FINITE.splitlines() if blueprint.encoding is None else _labelled(blueprint.encoding.used),
        [f"const blankState = () => ({{ {fields}started: 0 }});"] if step.state else [],
        (_STREAM if step.state else _PREDICT).splitlines(),
    )


def _array(declaration: str, items: list[str]) -> Lines:
    return [f"{declaration} = [", *indented(f"{item}," for item in items), "];"]


def _inline(labels: Any) -> str:
    return f"[{', '.join(map(quoted, labels))}]"


def _labelled(columns: list[Any]) -> Lines:
    from sengi.reading import missing

    labels = [_inline(column.code.labels) if column.kind == "category" else "null" for column in columns]
    return [
        "/** For each input that is a category, its labels. Give one as text, since a number is its place here. */",
        *_array("export const categories", labels),
        f"const missing = {_inline(missing.EXACT)}, missingInAnyCase = {_inline(missing.ANY_CASE)};",
        f"const missingAmongNumbers = /^(?:{missing.AMONG_NUMBERS})$/i;",
        *_LABELLED.splitlines(),
    ]
