"""An estimator's column encoding as statements, which fill h0 from x. They mirror the codes' `fill`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.exporting.categories import is_numbered, label_numbers, missing_number
from sengi.exporting.columns import BEND, RAMP, harmonics, marks, origin, ramps_at_centre
from sengi.exporting.statements import gaps
from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import Language, Lines, block, plus, quoted
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode

if TYPE_CHECKING:
    from sengi.tables.columns.encoding import Encoding
    from sengi.tables.line import Line


def encode(listing: Listing, encoding: "Encoding", line: "Line | None", *, fine: bool) -> Lines:
    """A line is summed in the array `line`."""
    language = listing.language
    if not encoding.used:
        return [f"h0[0] = {language.literal(0)};"]
    lines, plain, detail = _blank(listing, line) if line else [], 0, encoding.width(fine=False)
    for number, column in enumerate(encoding.used):
        code: Any = column.code
        name = f"column{number}"
        if column.kind == "category":
            body = _category(listing, name, code, plain, detail if fine else None)
        elif column.kind == "date":
            body = _number(listing, name, code.days, plain, detail if fine else None)
            body += _seasons(listing, name, code, plain + code.days.widths[0])
        else:
            body = _number(listing, name, code, plain, detail if fine else None)
            body += [f"if (!known) gaps[count++] = {plain};"] * encoding.is_inferred(code)
        body += _along(listing, name, line, number) if line else []
        lines += block("", f"/* {quoted(column.name)} */", *read_cell(language, number, code), *body)
        plain, detail = plain + code.widths[0], detail + code.widths[1]
    if most := sum(encoding.is_inferred(column.code) for column in encoding.used):
        assert encoding.relations is not None
        declared = [language.indices("gaps", most), f"{language.counter} count = 0;"]
        return [*declared, *lines, *gaps.infer(listing, encoding.relations, most)]
    return lines


def read_cell(language: Language, number: int, code: Any) -> Lines:
    """Declare `known` and `cell`. A missing cell never enters any arithmetic."""
    given = f"x[{number}]"
    absent = language.as_passed(missing_number(code)) if isinstance(code, CategoryCode) else 0
    tests = [
        f"{language.taken(given)} != {language.literal(m)}"
        for m in np.unique(language.as_passed(marks(code)))
    ]
    return [
        f"{language.counter} known = {' && '.join([language.known(given), *tests])};",
        f"{language.constant} cell = known ? {language.taken(given)} : {language.literal(absent)};",
    ]


def _blank(listing: Listing, line: "Line") -> Lines:
    language, outputs = listing.language, line.slopes.shape[1]
    listing.scratch_bytes += outputs * language.dtype.itemsize
    return [
        language.array("line", outputs),
        *language.loop("i", outputs, f"line[i] = {language.literal(0)};"),
    ]


def _along(listing: Listing, name: str, line: "Line", column: int) -> Lines:
    """Add the column's part of the line, if it has one."""
    lines = []
    for term in np.flatnonzero(line.columns == column):
        away = " - ".join(["cell", *listing.offsets(f"{name}_line", line.centres[term], 0)])
        add = f"line[i] += ({away}) * {listing.entry(f'{name}_slope{term}', line.slopes[term])};"
        lines += block("if (known)", *listing.language.loop("i", line.slopes.shape[1], add))
    return lines


def _number(listing: Listing, name: str, code: NumberCode, plain: int, detail: int | None) -> Lines:
    language, literal = listing.language, listing.language.literal
    bend = listing.function("soft limit", BEND)
    z = listing.standardiser(name, code.centre, code.scale).format("cell")
    lines = [f"h0[{plain}] = known ? {bend}({z}) : {literal(0)};"]
    if code.flags_missing:
        lines.append(f"h0[{plain + 1}] = known ? {literal(0)} : {literal(1)};")
    if detail is not None and code.widths[1]:
        share = listing.standardiser(f"{name}_bin", code.knots[:-1], np.diff(code.knots)).format("cell")
        ramp, centre = listing.function("ramp", RAMP), listing.entry(f"{name}_centre", ramps_at_centre(code))
        feature = f"known ? {ramp}({share}) : {centre}"
        lines += language.loop("i", code.widths[1], f"h0[{plus(detail, 'i')}] = {feature};")
    return lines


def _seasons(listing: Listing, name: str, code: DateCode, start: int) -> Lines:
    if not code.periods:
        return []
    language, periods = listing.language, harmonics(code)
    period = listing.entry(f"{name}_period", periods)
    phase = listing.entry(f"{name}_phase", origin(code) % periods)
    within = language.call("fmod", f"(cell - ({language.literal(origin(code))}))", period)
    waves = (
        f"h0[{plus(first, 'i')}] = known ? {language.call(wave, 'angle')} : {language.literal(0)};"
        for wave, first in (("sin", start), ("cos", start + len(periods)))
    )
    angle = f"{language.constant} angle = ({within} + {phase}) / {period} * {language.literal(math.tau)};"
    return language.loop("i", len(periods), angle, *waves)


def _category(listing: Listing, name: str, code: CategoryCode, start: int, detail: int | None) -> Lines:
    language, literal, size = listing.language, listing.language.literal, code.widths[0]
    share = listing.entry(f"{name}_share", np.array(code.shares[:size]))
    number = "i"
    if is_numbered(code):
        number = listing.entry(f"{name}_number", language.as_passed(label_numbers(code)))
    feature = f"place < 0 ? {literal(0)} : (place == i ? {literal(1)} : {literal(0)}) - {share}"
    effects = {
        place: listing.looked_up(f"{name}_effect{place}", np.array(effect), "place")
        for place, effect in (() if detail is None else enumerate(code.effects, detail))
    }
    return [
        f"{language.counter} place = -1;",
        *language.loop("i", len(code.labels), f"if (cell == {number}) place = i;"),
        *language.loop("i", size, f"h0[{plus(start, 'i')}] = {feature};"),
        *(f"h0[{place}] = place < 0 ? {literal(0)} : {effect};" for place, effect in effects.items()),
    ]
