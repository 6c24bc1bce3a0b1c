"""The frame of a C source and its header, whatever the arithmetic within."""

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sengi.exporting.blueprint import Blueprint
from sengi.exporting.statements.printing import Lines, block, comment, indented, joined
from sengi.network.actions import Choice, takes_a_mask


class Module(NamedTuple):
    manual: Lines
    facts: Mapping[str, float]  # each a macro, behind the module's name
    macros: Lines  # in the header, after those
    types: Lines  # that the functions take
    functions: Mapping[str, Lines]  # the body of each public one, by its signature
    private: Sequence[Lines]  # all that comes before them in the source
    closing: Lines


def identifier(stem: str) -> str:
    """The prefix of every public name. Something always follows it, so it may be a keyword.

    >>> identifier("plant"), identifier("2nd try!"), identifier("_")
    ('plant', 'model_2nd_try', 'model')
    """
    words = re.findall("[A-Za-z0-9]+", stem)
    return "_".join(words if words and words[0][0].isalpha() else ["model", *words])


def framed(stem: str, module: Module) -> dict[str, str]:
    """The text of the ".c" and ".h" files that are to be named `stem`."""
    name, manual = identifier(stem), comment(module.manual)
    code = [*module.private, *(block(head, *body) for head, body in module.functions.items())]
    stamp, checksum = f"SENGI_{name}_STAMP", f"{zlib.crc32(joined(manual, *code).encode()):#010x}"
    declarations = joined(
        [f"#ifndef SENGI_{name}_H", f"#define SENGI_{name}_H", f"#define {stamp} {checksum}"],
        ["#include <stdint.h>"],
        [f"#define {name.upper()}_{what} {value}" for what, value in module.facts.items()],
        module.macros,
        ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
        module.types,
        [f"{signature};" for signature in module.functions],
        ["#ifdef __cplusplus", "}", "#endif"],
        ["#endif"],
    ).splitlines()
    # An #include has no escapes, so a file with an awkward name repeats its header.
    include = [f'#include "{stem}.h"'] if re.fullmatch("[A-Za-z0-9_ .+-]+", stem) else declarations
    source = joined(
        ["/* A model, exported by sengi. Its header describes it. */", *include],
        [
            f"#if {stamp} != {checksum}",
            '#error "The header is from another export. Export both again."',
            "#endif",
        ],
        *code,
        module.closing,
    )
    return {".c": source, ".h": joined(manual, declarations)}


def state_type(name: str, fields: Lines) -> Lines:
    """Nothing, for a model with no state."""
    return ["typedef struct {", *indented(fields), f"}} {name}_state;"] * bool(fields)


def entries(blueprint: Blueprint, name: str, number: str) -> tuple[dict[str, Lines], str, str, list[str]]:
    """Any function that resets. Then the main one's name, its parameters but the last, and their names."""
    if not blueprint.warmup:
        return {}, f"{name}_predict", f"const {number} *x", ["x"]
    reset = {f"void {name}_reset({name}_state *s)": ["memset(s, 0, sizeof *s);"]}
    takes = f"{name}_state *s, const {number} *x, const {number} *measured /* or NULL */"
    return reset, f"{name}_step", takes, ["s", "x", "measured"]


def act_functions(blueprint: Blueprint, name: str, number: str, choosing: Lines) -> dict[str, Lines]:
    """`act`, and `act_legal` if a mask can bear on the action. `choosing` leads from y and `legal` to that."""
    assert blueprint.actions
    _, main, takes, passed = entries(blueprint, name, number)
    outputs, arguments = len(blueprint.output_names), ", ".join(passed)
    body = [f"{number} y[{outputs}];", f"{main}({arguments}, y);", *choosing]
    if isinstance(blueprint.actions, Choice):
        head, tail, call = f"int {name}_act", ")", f"return {name}_act_legal({arguments}, NULL);"
    else:
        head, tail = f"void {name}_act", f", {number} *action)"
        call = f"{name}_act_legal({arguments}, NULL, action);"
    if not takes_a_mask(blueprint.actions, outputs):
        return {f"{head}({takes}{tail}": body}
    return {f"{head}_legal({takes}, const uint8_t *legal{tail}": body, f"{head}({takes}{tail}": [call]}


def unused(arguments: list[str], body: Lines) -> Lines:
    code = "\n".join(line for line in body if "/*" not in line)
    return [f"(void){name};" for name in arguments if not re.search(rf"\b{name}\b", code)]


def flash_bytes(header: bytes) -> int:
    """The size of the constants, as a header gives it."""
    return int(re.findall(rb"^ \* Flash: (\d+) bytes", header, re.MULTILINE)[-1])


def sizes(name: str, flash: int, stack: int, state: int) -> Lines:
    return [
        f"Flash: {flash} bytes of constants, and the code.",
        f"RAM: {stack} bytes of arrays on the stack during a call.",
        *[f"A {name}_state takes {state} bytes more. Reset it before its first step."] * bool(state),
    ]


def facts_of(blueprint: Blueprint) -> dict[str, float]:
    facts: dict[str, float] = {"INPUTS": len(blueprint.input_names), "OUTPUTS": len(blueprint.output_names)}
    facts |= {"WINDOW": blueprint.filters.window} if blueprint.filters else {}
    return facts | ({"SAMPLE_TIME": float(blueprint.sample_time)} if blueprint.sample_time else {})
