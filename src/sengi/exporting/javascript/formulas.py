"""Formulas of many numbers as JavaScript functions, each from an array to an array."""

from collections.abc import Mapping
from typing import Any

from sengi.exporting.javascript.module import JavaScript
from sengi.exporting.statements.printing import Lines, block, joined
from sengi.formula import Formula
from sengi.formula.table import Table

_LOOKUP = "{1}[{0} < {1}.length - 1 ? Math.max(Math.floor({0}), 0) : {1}.length - 1]"


def functions(formulas: Mapping[str, Formula]) -> str:
    """A function for each name, after the tables and helpers that they need."""
    language, tables = JavaScript(), dict[Table, str]()
    parts = [
        block(f"function {name}(x)", *_body(formula, language, tables)) for name, formula in formulas.items()
    ]
    constants = [language.table(name, table.values) for table, name in tables.items()]
    return joined(*constants, *language.helpers_for(parts), *parts)


def _body(formula: Formula, language: JavaScript, tables: dict[Table, str]) -> Lines:
    lines: Lines = []

    def operate(op: str, *args: Any) -> str:
        if op == "lookup":
            value = _LOOKUP.format(args[0], tables.setdefault(args[1], f"table{len(tables)}"))
        else:
            value = language.call(op, *args)
        lines.append(f"const v{len(lines)} = {value};")
        return f"v{len(lines) - 1}"

    inputs = [f"x[{number}]" for number in range(formula.inputs)]
    outputs = formula.interpret(inputs, lambda value: f"({language.literal(value)})", operate)
    return [*lines, f"return [{', '.join(outputs)}];"]
