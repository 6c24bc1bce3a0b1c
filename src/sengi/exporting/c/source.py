"""A model as C99: a source file and its header."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.c import boards, maths as c_maths
from sengi.exporting.c.files import (
    Module,
    act_functions,
    entries,
    facts_of,
    framed,
    identifier as identifier,
    sizes,
    state_type,
    unused,
)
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
    listed,
)
from sengi.exporting.statements.stages import StepStatements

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
        names |= {} if double else {op: f"inline_{op}" for op in ("exp", "expm1", "log1p", "tanh", "erf")}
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
            "softplus": f"pick({{0}} > {zero}, {{0}}, {zero}) + {names['log1p']}({names['exp']}(-fabs{f}({{0}})))",
        }

    def literal(self, value: float) -> str:
        with np.errstate(over="ignore"):
            rounded = self.dtype.type(value)
        if math.isfinite(rounded):
            return f"{rounded!s}{self._suffix}"
        return f"{'-' * bool(rounded < 0)}({self.real}){'NAN' if math.isnan(rounded) else 'INFINITY'}"

    def table(self, name: str, values: Array) -> Lines:
        kind, spell = ("int32_t", str) if values.dtype.kind == "i" else (self.real, self.literal)
        head = f"static const {kind} {name}[{len(values)}]{' SENGI_FLASH' * (kind != 'double')} = {{"
        return [head, *listed(map(spell, values.tolist())), "};"]

    def at(self, table: str, index: str, *, whole: bool = False) -> str:
        kind = "int32_t" if whole else self.real
        return f"{table}[{index}]" if kind == "double" else f"SENGI_READ({kind}, {table}[{index}])"

    def plus_product(self, total: str, a: str, b: str) -> str:
        if self.real == "double":
            return super().plus_product(total, a, b)
        return f"{total} = plus_product({total}, {a}, {b});"

    def array(self, name: str, size: int) -> str:
        return f"{self.real} {name}[{size}];"

    def scalar_function(self, name: str, body: Lines) -> Lines:
        return block(f"SENGI_INLINE {self.real} {name}({self.real} x)", *unused(["x"], body), *body)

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

    def whole(self, value: str) -> str:
        return f"(int32_t)({value})"

    def in_double(self) -> "C":
        return C(double=True, double_arguments=self.argument_type == "double")

    def as_passed(self, values: Any) -> Any:
        return np.asarray(values, np.float32 if self.argument_type == "float" else float).astype(float)[()]

    def taken(self, value: str) -> str:
        return value if self.real == self.argument_type else f"({self.real}){value}"

    def given(self, value: str) -> str:
        return value if self.real == self.argument_type else f"({self.argument_type})({value})"


class _Untold(C):
    """It spells no table out, which is most of the work."""

    def table(self, name: str, values: Array) -> Lines:
        return []

    def in_double(self) -> C:
        return _Untold(double=True, double_arguments=False)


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
    infers_gaps = blueprint.encoding is not None and blueprint.encoding.relations is not None
    private = [
        [f"#include <{header}.h>" for header in ("math", "stdint", "string")],
        boards.TRUE_DOUBLE * (language.real == "double" or infers_gaps),
        boards.flash(step.table_bytes),
        c_maths.STRICT.splitlines(),
        c_maths.INLINE.splitlines(),
        *step.definitions,
        *acts.tables,
    ]
    fields = [language.array(*field) for field in step.state.items()]
    fields += ["int32_t started;"] * bool(step.state)
    fields += [f"int32_t {field}[{size}];" for field, size in step.counts.items()]
    manual = _manual(blueprint, name, language, step, acts)
    macros, closing = _NO_FLOATS * double_arguments, c_maths.RESTORE.splitlines()
    types = state_type(name, fields)
    return framed(stem, Module(manual, facts_of(blueprint), macros, types, functions, private, closing))


def float_bytes(blueprint: Blueprint) -> int:
    """The size of the constants in a float export."""
    return StepStatements(blueprint, _Untold(double=False, double_arguments=False)).table_bytes


def _functions(blueprint: Blueprint, name: str, step: StepStatements, acts: Listing) -> dict[str, Lines]:
    """The body of each public function, by its signature. `acts` computes in the type of the arguments."""
    number, outputs = acts.language.variable, len(blueprint.output_names)
    functions, main, takes, passed = entries(blueprint, name, number)
    functions[f"void {main}({takes}, {number} *y)"] = unused(passed, step.body) + step.body
    if actions := blueprint.actions:
        functions |= act_functions(blueprint, name, number, acting.take(acts, actions, outputs))
    return functions


def _manual(blueprint: Blueprint, name: str, language: C, step: StepStatements, acts: Listing) -> Lines:
    size = language.dtype.itemsize
    state = (
        size
        * (sum(step.state.values()) + math.ceil(4 * (1 + sum(step.counts.values())) / size))
        * bool(step.state)
    )
    return [
        f"A neural network, exported by sengi. It takes {language.argument_type}s and computes in {language.real}.",
        "It allocates nothing, has no global state and needs only libm.",
        "",
        *legend(blueprint),
        "",
        *sizes(name, step.table_bytes + acts.table_bytes, step.scratch_bytes, state),
    ]
