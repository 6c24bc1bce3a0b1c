"""The page for a model of a table."""

from collections.abc import Mapping, Sequence

from sengi.report import charts
from sengi.report.effects import calibration, effect
from sengi.report.importance import when_shuffled
from sengi.report.page import element, facts, paragraphs
from sengi.tables.kinds import TableModel
from sengi.tables.workflow.assessing import Trial

_MAIN_INPUTS = 6


def fitting_parts(
    model: TableModel, trial: Trial | None, summary: Sequence[str], columns: Mapping[str, str], seed: int = 0
) -> list[str]:
    """The parts of the page. `summary` is in sentences, and `columns` names those that were read in each way."""
    parts = [*paragraphs(summary), element("h2", "Columns"), facts(columns)]
    if curve := model.ensembles_[0].curve:
        text = "One network of the ensemble, with the rows that were set aside to choose its training."
        loss = "cross-entropy" if model.classifying else "MSE ÷ target's variance"
        parts += [element("h2", "Learning curves"), element("p", text), charts.learning_curves(curve, loss)]
    if not trial:
        return parts
    if model.filters_:
        return parts + _agreement(trial)
    rises = when_shuffled(trial, seed)
    return parts + _agreement(trial) + _importance(trial, rises) + _effects(model, trial, rises)


def _agreement(trial: Trial) -> list[str]:
    noun = "windows" if trial.model.filters_ else "rows"
    unseen = element("p", f"On {len(trial.y):,} held-out {noun}, by a model that was fitted without them.")
    if trial.model.classifying:
        classes = trial.model.classes_
        return [
            element("h2", "Confusion matrix"),
            unseen,
            charts.confusion(trial.y, trial.predicted),
            element("h2", "Calibration"),
            element(
                "p",
                "The same rows, in bins. If the probabilities are true, 19 in 20 dots lie on their grey bars.",
            ),
            charts.calibration(
                *calibration(trial), str(classes[1]) if len(classes) == 2 else "the likeliest class"
            ),
        ]
    return [element("h2", "Predicted against measured"), unseen, *charts.agreement(trial.y, trial.predicted)]


def _importance(trial: Trial, rises: Mapping[str, float]) -> list[str]:
    if not rises:
        return []
    text = "How much the held-out error grows when a column is shuffled. Columns that say the same share the credit."
    text += f" These are the {charts.MOST_BARS} largest." * (len(rises) > charts.MOST_BARS)
    label = f"rise in {trial.assessment.metric}"
    if trial.model.classifying:
        rises, label = {name: 100 * rise for name, rise in rises.items()}, f"{label}, in percentage points"
    return [element("h2", "Importance of each input"), element("p", text), charts.importance(rises, label)]


def _effects(model: TableModel, trial: Trial, rises: Mapping[str, float]) -> list[str]:
    inputs = [column for column in model.encoding_.used if column.name in rises and not column.identifies]
    main = sorted(inputs, key=lambda column: -rises[column.name])[:_MAIN_INPUTS]
    if not (found := {column.name: own for column in main if (own := effect(model, trial, column)).curves}):
        return []
    text = "The saved model's mean answer when one input is set and the rest stay as they are. It need not be a cause."
    label = "mean probability" if model.classifying else "mean prediction"
    return [element("h2", "Effect of the main inputs"), element("p", text), charts.effects(found, label)]
