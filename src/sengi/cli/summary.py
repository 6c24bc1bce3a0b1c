"""What `sengi fit` says about the model that it has made."""

from collections.abc import Mapping, Sequence
from typing import Any

from sengi.checks import as_typed, brief, count
from sengi.tables.columns.encoding import Column
from sengi.tables.workflow.assessing import Assessments, Trial

_MOST_NAMES = 16
_MOST_READINGS = 12


def describe_fit(summary: dict[str, Any]) -> list[str]:
    """The task, and what was done to the file's rows and labels."""
    task, target, missing = summary["task"].capitalize(), summary["target"], summary["rows_without_target"]
    classes = f" into {len(summary['classes']):,} classes" if summary["classes"] else ""
    sizes = f"{count(len(summary['inputs']), 'input')}, on {count(summary['rows'], 'row')}"
    line = summary["linear_in"]
    return [
        f"{task} of {target!r}{classes} from {sizes}.",
        *summary["notes"],
        *[f"Left out {count(missing, 'row')} with no target."] * bool(missing),
        *(f"Left out column {position}, which has no name." for position in summary["unnamed_columns"]),
        *[f"Predictions follow a straight line in {_listed(line)}."] * bool(line),
        *["Predictions stop at zero. To let them go below, add --allow-negative."] * summary["nonnegative"],
        *(
            f"Took the label {spelling!r} as {label!r}. To keep them apart, add --keep-case."
            for spelling, label in summary["merged_labels"].items()
        ),
    ]


def group_columns(columns: Sequence[Column]) -> dict[str, str]:
    """The names of the columns that are read in each way. If there are many ways, only their kinds count."""
    detailed = len({column.describe() for column in columns}) <= _MOST_READINGS
    groups: dict[str, list[str]] = {}
    for column in sorted(columns, key=lambda column: (column.code is None, column.kind)):
        reading = column.describe() if detailed or not column.code else column.kind
        groups.setdefault(reading, []).append(column.name)
    return {reading: _listed(names) for reading, names in groups.items()}


def describe_columns(groups: Mapping[str, str]) -> list[str]:
    return [f"  {reading:{max(map(len, groups))}}  {names}" for reading, names in groups.items()]


def describe_errors(trials: Assessments, group: str | None, time: str | None) -> list[str]:
    """The held-out errors. `group` names the identifier, and `time` the column that says which rows are latest."""
    if trials.main is None:
        return ["Too few rows to hold any out, so the error is unknown."]
    latest = f", the latest by {time!r}" if time else ""
    scope = "" if trials.forward else latest
    lines = [f"Held-out {_error(trials.main, (f' with a new {group!r}' if group else '') + scope)}"]
    if trials.known:
        lines.append(f"Held-out {_error(trials.known, f' with a known {group!r}{scope}')}")
    if trials.forward:
        lines.append(f"Forward in time, {_error(trials.forward, latest)}")
    if trials.copies:
        lines.append(
            f"{trials.copies:,} rows are copies or near copies of others, and were held out with them."
        )
    return lines


def describe_window_error(trial: Trial | None, group: str | None) -> str:
    if trial is None:
        return "Too few stretches to hold any out, so the error is unknown."
    return f"Held-out {_error(trial, f' with a new {group!r}' if group else ' of new stretches', 'windows')}"


def _error(trial: Trial, scope: str, noun: str = "rows") -> str:
    rows, metric, model, linear, constant, folds, spread, full = trial.assessment
    form, guess = (".4g", "mean") if metric == "RMSE" else (".1%", "commonest class")
    baselines = f"linear baseline {linear:{form}}, always the {guess} {constant:{form}}"
    baselines = baselines if full is None else f"full model {full:{form}}, {baselines}"
    varies = "" if spread is None else f" Over {len(folds)} folds, its standard deviation is {spread:{form}}."
    return f"{metric} on {rows:,} {noun}{scope}: {model:{form}} ({baselines}).{varies}"


def describe_leaks(groups: Sequence[Sequence[str]], target: str) -> list[str]:
    return [
        f"Warning: {' and '.join(map(repr, names))} {'together give' if names[1:] else 'gives'} {target!r} away. "
        f"If {'they' if names[1:] else 'it'} will not be known when you predict, add "
        + " ".join(f"--ignore {as_typed(name)}" for name in names)
        for names in groups[:_MOST_NAMES]
    ]


def _listed(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMES:
        return ", ".join(map(brief, names))
    return f"{', '.join(map(brief, names[:4]))} and {len(names) - 4:,} more"
