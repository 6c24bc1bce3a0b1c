"""What an exported file says about its inputs and outputs."""

from typing import Any

from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import label_numbers, unseen_number
from sengi.exporting.statements.acting import describe
from sengi.exporting.statements.printing import Lines, quoted
from sengi.network.actions import takes_a_mask
from sengi.reading.columns.labels import spelled
from sengi.tables.columns.codes import CategoryCode

_KINDS = {
    "number": "a number, or NaN if it is missing",
    "date": "days since 1970-01-01, or NaN if it is missing",
}


def legend(blueprint: Blueprint) -> Lines:
    lines = ["Inputs, in the units of the training data:" if blueprint.input_names else "It has no inputs."]
    columns: list[Any] = blueprint.encoding.used if blueprint.encoding else []
    for number, name in enumerate(blueprint.input_names):
        lines.append(f"  x[{number}]  {quoted(name)}")
        if columns and columns[number].kind == "category":
            lines[-1] += (
                f": one of these numbers, or {unseen_number(columns[number].code):.0f} for any other label"
            )
            lines += _labels(columns[number].code)
        elif columns:
            lines[-1] += f": {_KINDS[columns[number].kind]}"
            if marks := getattr(columns[number].code, "marks", ()):
                lines[-1] += f", as is {' or '.join(f'{mark:.12g}' for mark in marks)}"
    lines += ["", "Outputs:" if blueprint.heads[0].classes is None else "Outputs, one for each class named:"]
    lines += [f"  y[{number}]  {quoted(name)}" for number, name in enumerate(blueprint.output_names)]
    if blueprint.margins:
        lines.append(f"The bounds hold about {100 * blueprint.margins.level:g}% of true values.")
    if filters := blueprint.filters:
        lines += [
            "",
            f"Pass one sample at each step. The outputs are those for the last {filters.window} samples, or for all",
            "since the reset while there are fewer. A missing reading repeats the one before.",
        ]
    elif blueprint.networks[0].topology.states:
        lines += ["", "It has a hidden state. After a reset that is zero, and the inputs are taken"]
    elif blueprint.warmup:
        lines += ["", f"It looks {blueprint.warmup} step(s) back. After a reset, the inputs are taken"]
    lines += ["to have always stood at their first values."] * bool(blueprint.warmup and not filters)
    if blueprint.sample_time:
        lines.append(
            f"Take a step every {blueprint.sample_time:.12g}, in the units of the log's stamps (seconds for dates)."
        )
    if blueprint.has_feedback:
        lines += [
            "`measured` holds this step's true outputs, and bears on later steps only.",
            "Without it, or where it is NaN, the model feeds back its own outputs.",
        ]
    if blueprint.actions:
        lines += ["", f"`act` gives the action: {describe(blueprint.actions, len(blueprint.output_names))}."]
        if takes_a_mask(blueprint.actions, len(blueprint.output_names)):
            lines.append("`legal` has a flag for each output: 0 bars a choice, and 0 or 1 sets a switch.")
        lines += ["It takes a step itself, so call it in place of `step`."] * bool(blueprint.warmup)
    return lines


def _labels(code: CategoryCode) -> Lines:
    pairs = zip(label_numbers(code).tolist(), code.labels, strict=True)
    return [
        f"{spelled(n):>11}  {'missing, as is NaN' if label is None else quoted(label)}" for n, label in pairs
    ]
