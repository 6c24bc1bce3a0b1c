"""How exported JavaScript reads what its caller passes. It mirrors `reading.labels` and `reading.missing`."""

from collections.abc import Iterable
from typing import Any

from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import is_numbered, label_numbers, unseen_number
from sengi.exporting.statements.printing import Lines, indented, quoted
from sengi.reading.columns import labels, missing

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

_LABELLED = r"""
/* A label as Python spells it. Its spacing and its type do not show, so 1, "1" and "1.0" are one label. */
function spelled(cell) {
    if (typeof cell == "boolean") return cell ? "True" : "False";
    if (Number.isInteger(cell)) return String(BigInt(cell));
    if (typeof cell == "number" && Math.abs(cell) < 1e-4) return cell.toExponential().replace(/-(\d)$/, "-0$1");
    return String(cell).normalize().replace(/[\s\x1c-\x1f\x85]+/g, " ").trim().replace(pointZero, "$1");
}

/* With no letter case, and no padding of a number. */
const folded = (cell) => spelled(cell).toLowerCase().toUpperCase().toLowerCase().replace(paddedNumber, "$1$2$3");

/* For each category, the place of the first label with each spelling, and with each fold. */
const places = categories.map((labels) => labels && [(label) => label, folded].map((form) =>
    new Map(labels.map((label, i) => [label === null ? null : form(label), i]).reverse())));

function category(cell, column) {
    const [exact, loose] = places[column], { numbers, unseen } = numbering[column];
    return numbers[exact.get(spelled(cell)) ?? loose.get(folded(cell))] ?? unseen;
}

function input(cell, column) {
    if (cell == null || Number.isNaN(cell)) return NaN;
    if (typeof cell == "number" && Number.isFinite(cell) && !numbering[column]?.isNumbered) return cell;
    if (missing.includes(spelled(cell)) || missingInAnyCase.includes(folded(cell))) return NaN;
    if (places[column]) return category(cell, column);
    if (missingAmongNumbers.test(spelled(cell))) return NaN;
    if (Number.isFinite(number(cell)) || cell instanceof Date) return number(cell);
    throw new RangeError(`x[${column}] is ${cell}, but it must be a number, a Date or null.`);
}"""


def readers(blueprint: Blueprint) -> list[Lines]:
    """The functions `row`, `number` and `input`, and all that they need."""
    if blueprint.filters:
        return [_ROW.splitlines(), ["const input = number;"]]
    if blueprint.encoding is None:
        return [_ROW.splitlines(), _FINITE.splitlines()]
    codes: list[Any] = [c.code if c.kind == "category" else None for c in blueprint.encoding.used]
    tables = [
        "/** For each input that is a category, its labels. */",
        *array("export const categories", (_inline(code.labels) if code else "null" for code in codes)),
        *array("const numbering", (_numbering(code) if code else "null" for code in codes)),
        f"const missing = {_inline(missing.EXACT)}, missingInAnyCase = {_inline(missing.ANY_CASE)};",
        f'const missingAmongNumbers = new RegExp({quoted(f"^(?:{missing.AMONG_NUMBERS}|{missing.FAULTS})$")}, "i");',
        f"const pointZero = /{labels.POINT_ZERO}/, paddedNumber = /{labels.PADDED_NUMBER}/;",
    ]
    return [_ROW.splitlines(), tables + _LABELLED.splitlines()]


def array(declaration: str, items: Iterable[str]) -> Lines:
    return [f"{declaration} = [", *indented(f"{item}," for item in items), "];"]


def _inline(texts: Any) -> str:
    return f"[{', '.join(map(quoted, texts))}]"


def _numbering(code: Any) -> str:
    numbers, flag = (
        ", ".join(map(labels.spelled, label_numbers(code).tolist())),
        str(is_numbered(code)).lower(),
    )
    return f"{{ isNumbered: {flag}, unseen: {unseen_number(code):.0f}, numbers: [{numbers}] }}"
