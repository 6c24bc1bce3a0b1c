"""A C export as an Arduino library, with a sketch that answers rows of numbers on the serial port."""

import re

from sengi.errors import InputError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.c.files import identifier
from sengi.exporting.checks.running import ExportedProgram
from sengi.exporting.statements.printing import Lines, block, joined, quoted
from sengi.exporting.zipping import zipped
from sengi.network.actions import Choice, action_size

_TAKEN = "arduino", "math", "stdint", "string"  # headers that a sketch or the source includes
_PROPERTIES = """\
name={name}
version=1.0.0
author=sengi
maintainer=sengi
sentence=A neural network, exported by sengi.
paragraph=Its header describes the inputs and outputs.
category=Data Processing
url=
architectures=*
includes={name}.h
"""
_READER = """\
// Fill in the inputs, and say whether there are new ones. This takes a line of numbers with commas between them
// from the serial port. To use a sensor, read it here instead.
bool readInputs({real} *values) {{
    static char text[32];
    static uint8_t length = 0;
    static int count = 0;
    static bool isSound = true;
    while (Serial.available()) {{
        const uint8_t letter = Serial.read();
        if (letter != ',' && letter != '\\n') {{
            if (letter > ' ' && length < sizeof text - 1) text[length++] = letter;
            continue;
        }}
        char *end;
        text[length] = 0;
        const {real} value = strtod(text, &end);
        if (count < {prefix}_INPUTS) values[count] = length ? value : NAN;
        const bool isBlank = !count && !length && letter == '\\n';
        if (*end || length == sizeof text - 1 || isinf(value){gaps}) isSound = false;
        count++, length = 0;
        if (letter == '\\n') {{
            const bool isWhole = isSound && (isBlank ? 0 : count) == {prefix}_INPUTS;
            if (!isWhole && !isBlank) Serial.println(F("Each line needs {inputs} number(s) and commas between."));
            count = 0, isSound = true;
            if (isWhole) return true;
        }}
    }}
    return false;
}}"""


def library_name(stem: str) -> str:
    """That of its header too, which is on the include path of the whole sketch."""
    if (name := identifier(stem)).lower() in _TAKEN:
        raise InputError(
            f"A library named {name} would clash with the board's own {name}.h. Choose another name."
        )
    return name


def library(program: ExportedProgram) -> bytes:
    """What Sketch > Include Library > Add .ZIP Library takes. The program's stem must be an identifier."""
    name = program.stem
    files = {
        "library.properties": _PROPERTIES.format(name=name).encode(),
        **{f"src/{name}{suffix}": content for suffix, content in program.files.items()},
        f"examples/{name}_serial/{name}_serial.ino": _sketch(program).encode(),
    }
    return zipped({f"{name}/{path}": content for path, content in files.items()})


def _sketch(program: ExportedProgram) -> str:
    blueprint, name, prefix = program.blueprint, program.stem, program.stem.upper()
    inputs, real = blueprint.input_names, "double" if program.double_arguments else "float"
    gaps = "" if blueprint.takes_gaps else " || isnan(value) || (!length && !isBlank)"
    opening = [
        f"// An example for the neural network in {name}.h, which describes its inputs and outputs.",
        f"// Open the serial monitor at 115200 baud, and send lines of: {', '.join(map(quoted, inputs)) or 'nothing'}",
        *["// Leave a missing one empty."] * blueprint.takes_gaps,
        *[f"// Its samples must come {blueprint.sample_time or 0:g} apart, in the units of the log's stamps."]
        * bool(blueprint.sample_time),
        f"#include <{name}.h>",
    ]
    return joined(
        opening,
        [f"{name}_state state;"] * bool(blueprint.warmup),
        _READER.format(real=real, prefix=prefix, inputs=len(inputs), gaps=gaps).splitlines(),
        block("void setup()", "Serial.begin(115200);", *[f"{name}_reset(&state);"] * bool(blueprint.warmup)),
        block(
            "void loop()",
            f"static {real} values[{max(len(inputs), 1)}];",
            "if (!readInputs(values)) return;",
            *_answer(program),
        ),
    )


def _answer(program: ExportedProgram) -> Lines:
    blueprint, name, prefix = program.blueprint, program.stem, program.stem.upper()
    x, outputs, lines = "values", [f"y[{i}]" for i in range(len(blueprint.output_names))], []
    if program.coding:
        x, outputs = "x", [f"{prefix}_Y{i}({y})" for i, y in enumerate(outputs)]
        coded = [f"{prefix}_X{i}(values[{i}])" for i in range(len(blueprint.input_names))]
        lines.append(f"const int16_t x[] = {{{', '.join(coded) or 0}}};")
    passed = f"&state, {x}, NULL" if blueprint.warmup else x
    if isinstance(blueprint.actions, Choice):
        return [*lines, f"Serial.println({name}_act({passed}));"]
    outputs = outputs[: action_size(blueprint.actions, len(outputs))] if blueprint.actions else outputs
    call = "act" if blueprint.actions else "step" if blueprint.warmup else "predict"
    lines += [f"{program.arguments} y[{prefix}_OUTPUTS];", f"{name}_{call}({passed}, y);"]
    if blueprint.filters:
        lines += [
            "static long samples = 0;",
            f"if (samples < {prefix}_WINDOW && ++samples < {prefix}_WINDOW) return;  // until the window is full",
        ] * blueprint.filters.is_fixed
    parts = _labels(blueprint, outputs) or [[f"Serial.print({y}, 6);"] for y in outputs]
    return (
        lines
        + [line for part in parts for line in (*part, "Serial.print(',');")][:-1]
        + ["Serial.println();"]
    )


def _labels(blueprint: Blueprint, outputs: list[str]) -> list[Lines]:
    """For each target of a classifier, statements that print its likeliest label, a comma and the probability."""
    parts, start = [], 0
    for head in blueprint.heads:
        if head.classes is None or head.outputs != len(head.classes):
            return []
        search = f"for (int i = {start + 1}; i < {start + head.outputs}; i++) if (y[i] > y[best]) best = i;"
        labels = [
            f"if (best == {start + i}) Serial.print(F({_literal(f'{label},')}));"
            for i, label in enumerate(head.classes)
        ]
        chance = outputs[start].replace(f"y[{start}]", "y[best]")
        parts.append(block("", f"int best = {start};", search, *labels, f"Serial.print({chance}, 3);"))
        start += head.outputs
    return parts


def _literal(text: str) -> str:
    r"""A C string of the text's UTF-8, in which nothing can end the string or make a trigraph.

    >>> print(_literal('é "a"?'))
    "\303\251 \042a\042\077"
    """
    return (
        '"' + re.sub(rb"[^\w ,.:+=()-]", lambda found: b"\\%03o" % found[0][0], text.encode()).decode() + '"'
    )
