"""A model as C99: a source file and its header."""

import math
import re
import zlib
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.c import maths as c_maths
from sengi.exporting.statements import acting
from sengi.exporting.statements.legend import legend
from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import (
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
)
from sengi.exporting.statements.stages import StepStatements
from sengi.network.actions import Choice

# Many compilers only warn of floats that are passed for doubles, and the program then computes nonsense.
_NO_FLOATS = [
    "#if !defined(__cplusplus) && (defined(__clang__) || __GNUC__ >= 5)",
    '#pragma GCC diagnostic error "-Wincompatible-pointer-types" /* pass doubles, not floats */',
    "#endif",
]


class C(Language):
    counter, long_counter, state = "int", "long", "s->"

    def __init__(self, *, double: bool, double_arguments: bool) -> None:
        self.real, self.argument_type = ("double" if wide else "float" for wide in (double, double_arguments))
        self.dtype, self._suffix = (np.dtype(np.float64), "") if double else (np.dtype(np.float32), "f")
        self.variable, self.constant = self.real, f"const {self.real}"
        self.helpers = {"is_known": c_maths.IS_KNOWN[self.argument_type]}
        self.helpers |= c_maths.DOUBLE if double else c_maths.FLOAT
        f, zero, one = self._suffix, self.literal(0), self.literal(1)
        names = {op: name + f for op, name in (LIBRARY | {"absolute": "fabs", "erf": "erf"}).items()}
        names |= {} if double else {"exp": "inline_exp", "tanh": "inline_tanh"}
        self.operations = {
            **ARITHMETIC,
            **{op: f"{name}({{}})" for op, name in names.items()},
            **{op: f"pick({{}} {sign} {{}}, {one}, {zero})" for op, sign in COMPARISONS.items()},
            "power": f"pow{f}({{}}, {{}})",
            "fmod": f"fmod{f}({{}}, {{}})",
            "where": f"pick({{}} != {zero}, {{}}, {{}})",
            "maximum": "pick(({0} > {1}) | ({0} != {0}), {0}, {1})",
            "minimum": "pick(({0} < {1}) | ({0} != {0}), {0}, {1})",
            "sigmoid": f"{one} / ({one} + {names['exp']}(-{{}}))",
            "softplus": f"pick({{0}} > {zero}, {{0}}, {zero}) + log1p{f}({names['exp']}(-fabs{f}({{0}})))",
        }

    def literal(self, value: float) -> str:
        with np.errstate(over="ignore"):
            rounded = self.dtype.type(value)
        if math.isfinite(rounded):
            return f"{rounded!s}{self._suffix}"
        return f"{'-' * bool(rounded < 0)}({self.real}){'NAN' if math.isnan(rounded) else 'INFINITY'}"

    def table(self, name: str, values: Array) -> Lines:
        kind, spell = ("int32_t", str) if values.dtype.kind == "i" else (self.real, self.literal)
        return [f"static const {kind} {name}[{len(values)}] = {{", *listed(map(spell, values.tolist())), "};"]

    def array(self, name: str, size: int) -> str:
        return f"{self.real} {name}[{size}];"

    def scalar_function(self, name: str, body: Lines) -> Lines:
        return block(f"SENGI_INLINE {self.real} {name}({self.real} x)", *_unused(["x"], body), *body)

    def network_function(self, name: str, body: Lines) -> Lines:
        return block(
            f"static void {name}({self.constant} *w, {self.constant} *h0, {self.real} *total)", *body
        )

    def indices(self, name: str, size: int) -> str:
        return f"int {name}[{size}];"

    def known(self, argument: str) -> str:
        return f"is_known(&{argument})"

    def rounded(self, value: str) -> str:
        return f"{'(double)' * (self.real == 'double')}(float){value}"

    def in_double(self) -> "C":
        return C(double=True, double_arguments=self.argument_type == "double")

    def as_passed(self, values: Any) -> Any:
        return np.asarray(values, np.float32 if self.argument_type == "float" else float).astype(float)[()]

    def taken(self, value: str) -> str:
        return value if self.real == self.argument_type else f"({self.real}){value}"

    def given(self, value: str) -> str:
        return value if self.real == self.argument_type else f"({self.argument_type})({value})"


def identifier(stem: str) -> str:
    """The prefix of every public name. Something always follows it, so it may be a keyword.

    >>> identifier("plant"), identifier("2nd try!"), identifier("_")
    ('plant', 'model_2nd_try', 'model')
    """
    words = re.findall("[A-Za-z0-9]+", stem)
    return "_".join(words if words and words[0][0].isalpha() else ["model", *words])


def sources(blueprint: Blueprint, stem: str, double: bool, double_arguments: bool = False) -> dict[str, str]:
    """The text of the ".c" and ".h" files that are to be named `stem`.

    `double` computes in double behind the usual float arguments. With `double_arguments` those are double too.
    """
    language, name = C(double=double or double_arguments, double_arguments=double_arguments), identifier(stem)
    step, acts = (
        StepStatements(blueprint, language),
        Listing(C(double=double_arguments, double_arguments=double_arguments)),
    )
    functions = _functions(blueprint, name, step, acts)
    fields = [*(language.array(*field) for field in step.state.items()), "int started;"]
    types = ["typedef struct {", *indented(fields), f"}} {name}_state;"] if step.state else []
    manual = comment(_manual(blueprint, name, language, step))
    code = [*step.definitions, *acts.tables, *(block(head, *body) for head, body in functions.items())]
    stamp, checksum = f"SENGI_{name}_STAMP", f"{zlib.crc32(joined(manual, *code).encode()):#010x}"
    sizes = {"INPUTS": len(blueprint.input_names), "OUTPUTS": len(blueprint.output_names)}
    facts = sizes | ({"SAMPLE_TIME": float(blueprint.sample_time)} if blueprint.sample_time else {})
    declarations = joined(
        [f"#ifndef SENGI_{name}_H", f"#define SENGI_{name}_H", f"#define {stamp} {checksum}"],
        [f"#define {name.upper()}_{what} {value}" for what, value in facts.items()],
        _NO_FLOATS * double_arguments,
        ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
        types,
        [f"{signature};" for signature in functions],
        ["#ifdef __cplusplus", "}", "#endif"],
        ["#endif"],
    ).splitlines()
    # An #include has no escapes, so a file with an awkward name repeats its header.
    include = [f'#include "{stem}.h"'] if re.fullmatch("[A-Za-z0-9_ .+-]+", stem) else declarations
    source = joined(
        ["/* A neural network, exported by sengi. Its header describes it. */", *include],
        [
            f"#if {stamp} != {checksum}",
            '#error "The header is from another export. Export both again."',
            "#endif",
        ],
        [f"#include <{header}.h>" for header in ("math", "stdint", "string")],
        c_maths.STRICT.splitlines(),
        c_maths.INLINE.splitlines(),
        *code,
        c_maths.RESTORE.splitlines(),
    )
    return {".c": source, ".h": joined(manual, declarations)}


def _functions(blueprint: Blueprint, name: str, step: StepStatements, acts: Listing) -> dict[str, Lines]:
    """The body of each public function, by its signature. `acts` computes in the type of the arguments."""
    number, outputs = acts.language.variable, len(blueprint.output_names)
    if step.state:
        takes = f"{name}_state *s, const {number} *x, const {number} *measured /* or NULL */"
        functions = {f"void {name}_reset({name}_state *s)": ["memset(s, 0, sizeof *s);"]}
        main, passed = f"{name}_step", ["s", "x", "measured"]
    else:
        takes, functions, main, passed = f"const {number} *x", {}, f"{name}_predict", ["x"]
    functions[f"void {main}({takes}, {number} *y)"] = _unused(passed, step.body) + step.body
    if actions := blueprint.actions:
        start = [acts.language.array("y", outputs), f"{main}({', '.join(passed)}, y);"]
        is_choice = isinstance(actions, Choice)
        head = f"int {name}_act({takes})" if is_choice else f"void {name}_act({takes}, {number} *action)"
        functions[head] = start + acting.take(acts, actions, outputs)
    return functions


def _unused(arguments: list[str], body: Lines) -> Lines:
    code = "\n".join(line for line in body if "/*" not in line)
    return [f"(void){name};" for name in arguments if not re.search(rf"\b{name}\b", code)]


def _manual(blueprint: Blueprint, name: str, language: C, step: StepStatements) -> Lines:
    size = language.dtype.itemsize
    lines = [
        f"A neural network, exported by sengi. It takes {language.argument_type}s and computes in {language.real}.",
        "It allocates nothing, has no global state and needs only libm.",
        "",
        *legend(blueprint),
        "",
        f"Flash: {step.table_bytes} bytes of constants, and the code.",
        f"RAM: {step.scratch_bytes} bytes of arrays on the stack during a call.",
    ]
    if step.state:
        state = (sum(step.state.values()) + 1) * size
        lines += [f"A {name}_state takes {state} bytes more. Reset it before its first step."]
    return lines
