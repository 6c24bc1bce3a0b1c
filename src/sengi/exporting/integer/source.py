"""An integer program as C99: a source file and its header."""

import numpy as np

from sengi.exporting.c import boards
from sengi.exporting.c.files import (
    Module,
    act_functions,
    entries,
    facts_of,
    framed,
    identifier,
    sizes,
    state_type,
    unused,
)
from sengi.exporting.integer import arguments
from sengi.exporting.integer.cells import loop
from sengi.exporting.integer.program import Program, coded
from sengi.exporting.integer.text import Text
from sengi.exporting.integer.words import LARGEST
from sengi.exporting.statements import windows
from sengi.exporting.statements.acting import IMPROVE
from sengi.exporting.statements.legend import legend
from sengi.exporting.statements.printing import Lines, plus
from sengi.network.actions import Bounds, Choice


def sources(program: Program, stem: str, error: float) -> dict[str, str]:
    plan, word, name = program.plan, program.word, identifier(stem)
    blueprint, text, cells = plan.blueprint, Text(word), len(plan.series)
    keeps_cells = bool(blueprint.warmup and not blueprint.filters)
    body = ["word *const v = s->cells;" if keeps_cells else f"word v[{cells}];"]
    body += [line for operation in plan.operations for line in operation.statements(text)]
    body += [*_outputs(program, text), *["s->started = 1;"] * keeps_cells]
    functions, main, takes, passed = entries(blueprint, name, "int16_t")
    functions[f"void {main}({takes}, int16_t *y)"] = unused(passed, body) + body
    if blueprint.actions:
        functions |= act_functions(blueprint, name, "int16_t", _action(program, text))

    fields = _fields(program)
    state = -(-sum(bits // 8 * count for bits, count in fields.values()) // 4) * 4
    patch = windows.widest(blueprint.filters) if blueprint.filters else 0
    manual = [
        f"A neural network, exported by sengi. It computes in integers of {word.bits} bits, which saturate.",
        f"It allocates nothing, has no global state and needs no libm. Its largest error was {error:.2%} of an",
        "output's spread.",
        "",
        *legend(blueprint),
        "",
        *arguments.describe(blueprint, plan.coding, name.upper()),
        "",
        *sizes(name, text.table_bytes, 0 if keeps_cells else (cells + patch) * word.bits // 8, state),
    ]
    private = [
        ["#include <string.h>"],
        boards.flash(text.table_bytes),
        [f"#define MISSING {name.upper()}_MISSING"],
        *text.definitions(body),
    ]
    declared = [
        f"int{bits}_t {field}{f'[{count}]' * (field != 'started')};"
        for field, (bits, count) in fields.items()
    ]
    macros, types = arguments.macros(blueprint, plan.coding, name.upper()), state_type(name, declared)
    return framed(stem, Module(manual, facts_of(blueprint), macros, types, functions, private, []))


def _fields(program: Program) -> dict[str, tuple[int, int]]:
    """The bits and the length of each in the state. Lengths are even, so that no board pads it."""
    blueprint, bits = program.plan.blueprint, program.word.bits
    if filters := blueprint.filters:
        counts = {field: (32, size) for field, size in windows.counts(filters).items()}
        return counts | {"past": (bits, -(-windows.ring_size(filters) // 2) * 2)}
    return (
        {"started": (32, 1), "cells": (bits, -(-len(program.plan.series) // 2) * 2)}
        if blueprint.warmup
        else {}
    )


def _outputs(program: Program, text: Text) -> Lines:
    y, floors = f"v[{program.plan.y[0]} + i]", program.floors
    if (floors == -LARGEST).all():
        return loop(len(floors), f"y[i] = (int16_t){y};")
    floor = f"const word least = {text.looked_up('floors', floors, 'i')};"
    return loop(len(floors), floor, f"y[i] = (int16_t)({y} < least ? least : {y});")


def _action(program: Program, text: Text) -> Lines:
    """Actions within bounds are coded as the outputs are."""
    actions, outputs = program.plan.blueprint.actions, len(program.plan.y)
    assert isinstance(actions, Bounds | Choice)
    if not isinstance(actions, Bounds):
        return ["int best = 0;", *loop(outputs, IMPROVE), f"return {plus(actions.first, 'best')};"]
    coding = program.plan.coding.outputs
    low, high = (
        text.looked_up("bounds", coded(np.array(side), coding), "i", 16)
        for side in (actions.low, actions.high)
    )
    within = [
        f"const int16_t low = {low}, high = {high};",
        "action[i] = y[i] < low ? low : y[i] > high ? high : y[i];",
    ]
    return loop(outputs, *within)
