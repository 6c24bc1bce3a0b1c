"""A model as one ES module with no dependency. It computes in double, as JavaScript does."""

import math

import numpy as np

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.javascript.cells import array, readers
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
    joined,
    listed,
    quoted,
)
from sengi.exporting.statements.stages import StepStatements
from sengi.network.actions import Choice, action_size

_OPERATIONS = {
    **ARITHMETIC,
    **{op: f"Math.{name}({{}})" for op, name in (LIBRARY | {"absolute": "abs"}).items()},
    **{op: f"{{}} {sign} {{}} ? 1 : 0" for op, sign in COMPARISONS.items()},
    "power": "Math.pow({}, {})",
    "fmod": "{} % {}",
    "where": "{} != 0 ? {} : {}",
    "maximum": "Math.max({}, {})",
    "minimum": "Math.min({}, {})",
    "sigmoid": "1 / (1 + Math.exp(-{}))",
    "softplus": "Math.max({0}, 0) + Math.log1p(Math.exp(-Math.abs({0})))",
    "erf": "erf({})",
}

_ERF = """
    /* A series whose terms all have one sign, so that nothing cancels. */
    function erf(x) {
        if (!(Math.abs(x) < 6)) return Math.sign(x);
        let sum = 0;
        for (let term = x, n = 3; sum + term != sum; term *= 2 * x * x / n, n += 2) sum += term;
        return 2 / Math.sqrt(Math.PI) * Math.exp(-x * x) * sum;
    }"""

_PREDICT = """\
/** The outputs, as an array, for one row of inputs. */
export function predict(x) {
    return compute(row("x", x, inputNames, input));
}"""

_MEMORY = """\
function memory() {
    let s = blankState();
    return {
        step(x, measured) {
            const known = measured == null ? null : row("measured", measured, outputNames, number);
            return compute(row("x", x ?? undefined, inputNames, input), known, s);
        },
        reset() {
            s = blankState();
        },
    };
}"""

_STREAM = """\
/** A memory of its own: step(x, measured) gives one step's outputs, and reset() forgets the past. */
export const stream = memory;

/** A stream that is ready to use. */
export const { step, reset } = stream();"""

_FLAGS = """\
function flags(legal) {
    return legal == null ? null : row("legal", legal, outputNames, Number);
}"""

_ACT = """\
/** The action for one row of inputs. `legal` may give a flag for each output. */
export function act(x, legal) {
    const allowed = flags(legal);
    return take(predict(x), allowed);
}"""

_ACTING_STREAM = """\
/** A player with a memory of its own: act(x, measured, legal) takes a step, as step does, and gives the action. */
export function stream() {
    const { step, reset } = memory();
    function act(x, measured, legal) {
        const allowed = flags(legal);
        return take(step(x, measured), allowed);
    }
    return { step, reset, act };
}

/** A stream that is ready to use. */
export const { step, reset, act } = stream();"""


class JavaScript(Language):
    dtype = np.dtype(np.float64)
    counter, variable, constant, state = "let", "let", "const", "s."
    long_counter = counter
    operations = _OPERATIONS

    def __init__(self) -> None:
        self.helpers = {"erf": _ERF}

    def literal(self, value: float) -> str:
        if math.isfinite(value):
            return repr(float(value)).removesuffix(".0")
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"

    def table(self, name: str, values: Array) -> Lines:
        """A Float32Array rounds the short spelling of a float back to the very same number."""
        kind = "Int32" if values.dtype.kind == "i" else values.dtype.name.title()
        items = (self.literal(float(str(value))) for value in values)
        return [f"const {name} = new {kind}Array([", *listed(items), "]);"]

    def array(self, name: str, size: int) -> str:
        return f"const {name} = new Array({size});"

    def indices(self, name: str, size: int) -> str:
        return self.array(name, size)

    def known(self, argument: str) -> str:
        return f"!Number.isNaN({argument})"

    def rounded(self, value: str) -> str:
        return f"Math.fround({value})"

    def scalar_function(self, name: str, body: Lines) -> Lines:
        return block(f"function {name}(x)", *body)

    def network_function(self, name: str, body: Lines) -> Lines:
        return block(f"function {name}(w, h0, total)", *body)


def source(blueprint: Blueprint) -> str:
    """A module that exports `inputNames`, `outputNames`, and `predict` or else `stream`, `step` and `reset`.

    A champion's exports `act` too.
    """
    language = JavaScript()
    step = StepStatements(blueprint, language)
    body = [*step.body, "return y;"]
    return joined(
        comment(["A neural network, exported by sengi.", "", *legend(blueprint)]),
        array("export const inputNames", [quoted(name) for name in blueprint.input_names]),
        array("export const outputNames", [quoted(name) for name in blueprint.output_names]),
        [f"export const sampleTime = {blueprint.sample_time};"] * bool(blueprint.sample_time),
        *step.definitions,
        block(
            f"function compute({'x, measured, s' if step.state else 'x'})",
            language.array("y", len(blueprint.output_names)),
            *body,
        ),
        *readers(blueprint),
        *_take(blueprint),
        *(text.splitlines() for text in _entries(blueprint, step)),
    )


def _entries(blueprint: Blueprint, step: StepStatements) -> list[str]:
    if not step.state:
        return [_PREDICT, _ACT] if blueprint.actions else [_PREDICT]
    fields = "".join(
        f"{name}: new Float64Array({size}), " for name, size in (step.state | step.counts).items()
    )
    blank = f"const blankState = () => ({{ {fields}started: 0 }});"
    return [blank, _MEMORY, _ACTING_STREAM if blueprint.actions else _STREAM]


def _take(blueprint: Blueprint) -> list[Lines]:
    """The function from outputs to an action."""
    if not blueprint.actions:
        return []
    listing, outputs = Listing(JavaScript()), len(blueprint.output_names)
    body = acting.take(listing, blueprint.actions, outputs)
    if not isinstance(blueprint.actions, Choice):
        body = [
            listing.language.array("action", action_size(blueprint.actions, outputs)),
            *body,
            "return action;",
        ]
    return [*listing.tables, _FLAGS.splitlines(), block("function take(y, legal)", *body)]
