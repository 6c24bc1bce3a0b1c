"""A forecaster as C and as JavaScript."""

from sengi.exporting.c import boards, maths
from sengi.exporting.c.files import Module, framed, identifier
from sengi.exporting.c.source import C
from sengi.exporting.forecasters.machine import Machine
from sengi.exporting.forecasters.plan import Plan
from sengi.exporting.javascript.cells import array
from sengi.exporting.javascript.module import JavaScript
from sengi.exporting.statements.printing import Language, Lines, block, comment, joined, quoted

_TITLE = "A forecaster, exported by sengi."
_PARTS = "point", "lower", "upper"
_CODED = """\
function coded(cell, names) {
    return typeof cell == "string" && names.length ? names.indexOf(cell) : Number(cell ?? NaN);
}"""


def c_sources(plan: Plan, stem: str) -> dict[str, str]:
    """The text of the ".c" and ".h" files that are to be named `stem`."""
    language, name = C(double=True, double_arguments=True), identifier(stem)
    machine, steps, known = Machine(plan.recorded(), plan.inputs), plan.model.steps, len(plan.model.drivers)
    head = (
        f"void {name}_forecast({name}_work *work, const double *past, long count, const double *known,\n"
        "    int series, double *point, double *lower, double *upper)"
    )
    body = [
        "double *m = work->cells;",
        "(void)known;",
        *_run(plan, machine, language, "(long)({})", f"known[t * {known} + {{}}]"),
    ]
    body += [
        f"memcpy({part}, m + {machine.answer + place * steps}, {steps} * sizeof *m);"
        for place, part in enumerate(_PARTS)
    ]
    sizes = {"STEPS": steps, "READS": plan.width, "KNOWN": known}
    manual = [
        _TITLE,
        *plan.legend(),
        "",
        f"past has `count` values, of which the last {plan.width} are read. known has a row for each step,",
        f"or is NULL. The work takes {8 * machine.size} bytes, so make it static. It needs only libm.",
    ]
    private = [
        [f"#include <{header}.h>" for header in ("math", "stdint", "string")],
        boards.TRUE_DOUBLE,
        boards.FLASH,
        maths.STRICT.splitlines(),
        maths.INLINE.splitlines(),
        *machine.tables(language, C(double=False, double_arguments=False)),
        *language.helpers_for([body]),
    ]
    work = [f"typedef struct {{ double cells[{machine.size}]; }} {name}_work;"]
    return framed(stem, Module(manual, sizes, [], work, {head: body}, private, maths.RESTORE.splitlines()))


def javascript_source(plan: Plan) -> str:
    language, machine, model = JavaScript(), Machine(plan.recorded(), plan.inputs), plan.model
    refusal = 'throw new RangeError("known needs a row for each value and each step ahead.");'
    starts = {part: machine.answer + place * model.steps for place, part in enumerate(_PARTS)}
    parts = (
        f"{part}: Array.from(m.subarray({start}, {start + model.steps}))" for part, start in starts.items()
    )
    return joined(
        comment(
            [_TITLE, *plan.legend(), "A label or a series may be given by its name too, and null is missing."]
        ),
        array("export const seriesNames", [quoted(" / ".join(key)) for key in model.keys]),
        array("export const knownNames", [quoted(driver.name) for driver in model.drivers]),
        array("const labels", [f"[{', '.join(map(quoted, driver.labels))}]" for driver in model.drivers]),
        _CODED.splitlines(),
        *machine.tables(language, language),
        block(
            "export function forecast(values, known = [], name = -1)",
            "const past = Array.from(values, value => value ?? NaN), count = past.length;",
            "const series = coded(name, seriesNames);",
            f"const m = new Float64Array({machine.size});",
            *[f"if (known.length != count + {model.steps}) {refusal}"] * bool(model.drivers),
            *_run(plan, machine, language, "Math.floor({})", "coded(known[t][{0}], labels[{0}])"),
            f"return {{ {', '.join(parts)} }};",
        ),
    )


def _run(plan: Plan, machine: Machine, language: Language, whole: str, known: str) -> Lines:
    """Load the inputs, with NaN before the first value, and run."""
    cells = {"past": "past[t]"} | {f"known{k}": known.format(k) for k in range(len(plan.model.drivers))}
    loads = [
        f"for ({language.long_counter} i = 0, t = count - {plan.width}; i < {plan.inputs[name]}; i++, t++) "
        f"m[{machine.inputs[name]} + i] = t < 0 ? {language.literal(float('nan'))} : {cell};"
        for name, cell in cells.items()
    ]
    return [*loads, f"m[{machine.inputs['series']}] = series;", *machine.loop(language, whole)]
