"""The part of a plant's page that shows how it behaves, and tests its errors."""

from collections.abc import Sequence

from sengi.checks import Array
from sengi.control.portrait import Portrait, StepTest
from sengi.control.residuals import ResidualTests, residual_tests
from sengi.control.responses import settling_time
from sengi.dynamics.model import IdentifiedModel
from sengi.network.transition import MAX_STATE
from sengi.reading.logs import Log
from sengi.report import loop_charts
from sengi.report.page import element, folded, paragraphs

_MOST_PAIRS = 4  # of an input and an output


def behaviour_parts(model: IdentifiedModel, logs: Sequence[Log], outputs: int, inputs: int) -> list[str]:
    """For the first few outputs and inputs. The later pairs stand behind a fold."""
    portrait = Portrait(model)
    parts = [element("h2", "How it behaves"), *paragraphs(map(str.strip, portrait.describe()))]
    for column in range(inputs):
        tests, curve = portrait.step_tests(column), portrait.static_curve(column)
        bodes = portrait.bode(column) if portrait.states <= MAX_STATE else {}
        for output in range(outputs):
            names = portrait.inputs[column], portrait.outputs[output]
            pair = _steps(portrait, tests[output], column, output)
            if "middle" in tests[output] and not portrait.is_idle(tests[output]["middle"], column, output):
                u, y, is_stable = curve[0], curve[1][:, output], curve[2]
                pair += [
                    element("h3", "Static curve"),
                    element("p", portrait.judge_curve(u, y, is_stable, output)),
                ]
                pair += [loop_charts.static_curve(u, y, is_stable, names)] if len(u) else []
                pair += _bode(portrait, {level: response[:, output] for level, response in bodes.items()})
            title = "From {} to {}".format(*names)
            if column * outputs + output < _MOST_PAIRS:
                parts += [element("h2", title), *pair]
            else:
                parts.append(folded(title, *pair))
    for name, tested in zip(portrait.outputs, residual_tests(model, logs, outputs, inputs), strict=False):
        parts += _residuals(name, tested, portrait.inputs)
    return parts


def _steps(portrait: Portrait, tests: dict[str, StepTest], column: int, output: int) -> list[str]:
    parts = [element("h3", "Step responses"), element("p", portrait.judge_steps(tests, column, output))]
    if all(portrait.is_idle(test, column, output) for test in tests.values()):
        return parts
    shown = 5 + max(3 * settling_time(test.response) // 2 for test in tests.values())
    responses = {f"{name}, from {test.level:.5g}": test.response[:shown] for name, test in tests.items()}
    return [
        *parts,
        loop_charts.step_responses(
            responses, portrait.step_time, "time" if portrait.model.sample_time else "step"
        ),
    ]


def _bode(portrait: Portrait, responses: dict[str, Array]) -> list[str]:
    if "middle" not in responses:
        return []
    time = "a unit of time" if portrait.model.sample_time else "a step"
    return [
        element("h3", "Bode plot"),
        element("p", portrait.judge_bode(responses["middle"])),
        loop_charts.bode(portrait.frequencies / portrait.step_time, responses, time),
    ]


def _residuals(name: str, tests: ResidualTests, inputs: list[str]) -> list[str]:
    by_input = dict(zip(inputs, tests.by_input, strict=False))
    return [
        element("h2", f"Residual tests of {name}"),
        element(
            "p",
            f"These are the {tests.kind} errors, on steps that the model has seen. Chance stays in the band.",
        ),
        loop_charts.correlations(
            {"with themselves": tests.own} | {f"with {n}": test for n, test in by_input.items()}
        ),
        element("p", f"Autocorrelation. {tests.own_verdict}"),
        *(element("p", f"Correlation with {n}. {tests.input_verdict(i)}") for i, n in enumerate(by_input)),
    ]
