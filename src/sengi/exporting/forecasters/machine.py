"""Recorded operations as a table, with the loop that runs it in C or JavaScript. All numbers lie in one array `m`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.exporting.forecasters.recording import Row
from sengi.exporting.statements.printing import Language, Lines, block
from sengi.formula.primitives import PRIMITIVES

_FIELDS = (
    "op",
    "out",
    "n",
    "a",
    "da",
    "b",
    "db",
    "c",
    "dc",
)  # each argument has a place, and a stride or a size
_PRODUCT = (
    "{{ m[out + i] = 0; for ({index} k = 0; k < da; k++) "
    "m[out + i] += m[a + k * c + i % c] * {}[b + k * db + {}]; }}"
)


class Machine:
    """The constants come first in the memory, and then the inputs. The rest is used over and over."""

    def __init__(self, operations: Sequence[Row], inputs: dict[str, int]) -> None:
        self._tables: dict[bool, dict[bytes, int]] = {False: {}, True: {}}  # by whether they are weights
        self._sizes = {False: 0, True: 0}
        starts = {
            row: self._stored(row.data) for row in operations if row.data is not None and row.op != "input"
        }
        *firsts, self.size = (self._sizes[False] + np.cumsum([0, *inputs.values()])).tolist()
        self.inputs, self._ops = dict(zip(inputs, firsts, strict=True)), dict[str, int]()
        last_reader = {arg: row for row in operations for arg in row.args}
        places, free, self._code = dict[Row, int](), defaultdict[int, list[int]](list), list[list[int]]()
        for row in operations:
            if not row.args:
                places[row] = self.inputs[row.data] if row.op == "input" else starts[row]
                continue
            if not free[row.width]:
                free[row.width], self.size = [self.size], self.size + row.width
            places[row] = free[row.width].pop()
            self._add(row, places, starts.get(row, 0))
            for arg in dict.fromkeys(row.args):
                if arg.args and last_reader[arg] is row:
                    free[arg.width].append(places[arg])
        self.answer = places[operations[-1]]

    def _stored(self, values: Array) -> int:
        is_weights = values.dtype == np.float32
        table, content = (
            self._tables[is_weights],
            values.astype(np.float32 if is_weights else float).tobytes(),
        )
        if content not in table:
            table[content] = self._sizes[is_weights]
            self._sizes[is_weights] += values.size
        return table[content]

    def _add(self, row: Row, places: dict[Row, int], data: int) -> None:
        def add(op: str, *fields: int) -> None:
            self._code.append(
                [self._ops.setdefault(op, len(self._ops)), *fields, *[0] * (len(_FIELDS) - 1 - len(fields))]
            )

        out, first = places[row], row.args[0]
        if row.op == "join":
            for arg in row.args:
                add("copy", out, arg.width, places[arg])
                out += arg.width
        elif row.op == "product":
            (inputs, units), op = row.data.shape, "layer" if row.data.dtype == np.float32 else "product"
            add(op, out, row.width, places[first], inputs, data, units, first.width // inputs)
        elif row.op in PRIMITIVES:
            add(
                row.op,
                out,
                row.width,
                *(field for arg in row.args for field in (places[arg], int(arg.width > 1))),
            )
        else:
            add(row.op, out, row.width, places[first], first.width, data)

    def tables(self, language: Language, weights: Language) -> list[Lines]:
        constants = np.frombuffer(b"".join(self._tables[False]))
        return [
            language.table("constants", constants),
            weights.table("weights", np.frombuffer(b"".join(self._tables[True]), np.float32)),
            language.table("code", np.ravel(self._code)),
        ]

    def loop(self, language: Language, whole: str) -> Lines:
        """The statements that run the table. `whole` is a format that cuts a number to a whole one."""
        index, cases = language.long_counter, []
        special = {
            "copy": "m[out + i] = m[a + i];",
            "take": f"m[out + i] = m[a + {whole.format('m[b + i]')}];",
            "cumsum": "m[out + i] = m[a + i] + (i ? m[out + i - 1] : 0);",
            "fold": f"{{ m[out + i] = 0; for ({index} k = i; k < da; k += n) m[out + i] += m[a + k]; }}",
            "product": _PRODUCT.format("m", whole.format("i / c"), index=index),
            "layer": _PRODUCT.format("weights", whole.format("i / c"), index=index),
        }
        for op, number in self._ops.items():
            operands = (f"m[{name} + i * d{name}]" for name in "abc")
            statement = special.get(op) or f"m[out + i] = {language.call(op, *operands)};"
            cases.append(f"case {number}: for ({index} i = 0; i < n; i++) {statement} break; /* {op} */")
        fields = ", ".join(f"{name} = code[at + {place}]" for place, name in enumerate(_FIELDS))
        return [
            f"for ({index} i = 0; i < {self._sizes[False]}; i++) m[i] = constants[i];",
            *block(
                f"for ({index} at = 0; at < {len(_FIELDS) * len(self._code)}; at += {len(_FIELDS)})",
                f"{index} {fields};",
                *block("switch (op)", *cases),
            ),
        ]
