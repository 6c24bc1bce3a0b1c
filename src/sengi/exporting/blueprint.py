"""What every exporter reads: any model, as the same few stages.

    inputs → encoding or input scale → each head's mean → output scale → plus any line → any floor at zero

A model of windows has filters after its input scale, and its heads read their means.
A plain network is one head with one member. No other head has memory. With margins, a regressor's
predictions are followed by their lower bounds, and then by their upper ones.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.actions import Actions
from sengi.network.network import Network
from sengi.network.scaling import Scale, Scaling
from sengi.tables.bounds.margins import Margins
from sengi.tables.kinds import TableModel, is_estimator

if TYPE_CHECKING:
    from sengi.tables.bounds.domain import Domain
    from sengi.tables.columns.encoding import Encoding
    from sengi.tables.line import Line
    from sengi.tables.windows.filters import Filters


class Head(NamedTuple):
    """Networks whose outputs are averaged. Each reads as many of the leading inputs as it has.

    Only their topology and parameters count: the scaling is the blueprint's. A `fallback` takes their place in
    a row whose identifier is new, as `Encoding.identifier_input` shows.
    """

    members: list[Network]
    classes: Array | None
    fallback: Sequence[Network] = ()

    @property
    def outputs(self) -> int:
        return self.members[0].topology.outputs


class Blueprint(NamedTuple):
    """An exported program takes one number for each of `input_names`, and gives the heads' outputs end to end.

    With an encoding, the inputs are its used columns: a number as it is, a date as days since 1970, and
    NaN for a missing one; a category as one of its `label_numbers`.
    """

    input_names: list[str]
    output_names: list[str]
    encoding: "Encoding | None"
    scaling: Scaling  # of the inputs only if there is no encoding
    heads: list[Head]
    rest: Array  # what is fed back before the first step, in the network's own units
    line: "Line | None" = None
    nonnegative: Array = np.zeros(1, bool)  # for each target, or for all
    margins: Margins | None = None
    filters: "Filters | None" = None
    input_ranges: Array | None = None  # (2, inputs), if fitting noted them. Those of a category are zeros.
    max_bytes: int | None = None
    domain: "Domain | None" = None  # where an estimator's rows lay

    @property
    def target_scale(self) -> Scale:
        """That of the heads' outputs, which any bounds repeat."""
        return Scale(*(values[: sum(head.outputs for head in self.heads)] for values in self.scaling.outputs))

    @property
    def networks(self) -> list[Network]:
        for_noise = (
            [network for noise, _ in self.margins.noises for network in noise.members] if self.margins else []
        )
        return [network for head in self.heads for network in (*head.members, *head.fallback)] + for_noise

    @property
    def identifier_input(self) -> int:
        """For a blueprint with a fallback."""
        place = self.encoding.identifier_input if self.encoding else None
        assert place is not None
        return place

    @property
    def warmup(self) -> int:
        return self.filters.window if self.filters else self.heads[0].members[0].warmup

    @property
    def sample_time(self) -> float | None:
        return (self.filters or self.heads[0].members[0]).sample_time

    @property
    def actions(self) -> Actions | None:
        return self.heads[0].members[0].actions

    @property
    def takes_gaps(self) -> bool:
        """Whether an input may be missing."""
        return bool(self.encoding or self.filters)

    @property
    def has_feedback(self) -> bool:
        return self.heads[0].members[0].topology.has_feedback


def blueprint_of(model: object, interval: float | None = None) -> Blueprint:
    """With an `interval`, the outputs include a regressor's bounds at that level."""
    if interval is not None and (isinstance(model, Network) or getattr(model, "classifying", False)):
        raise InputError("Only a regression on a table has bounds to export. Leave the interval out.")
    if isinstance(model, Network):
        head, scaling = Head([model], model.classes), model.scaling_or_neutral
        inputs = list(model.input_names or (f"x{i}" for i in range(model.topology.inputs)))
        plain = Blueprint(
            inputs, _output_names([head], model.output_names), None, scaling, [head], model.scaled_rest
        )
        return plain._replace(input_ranges=model.ranges and model.ranges.inputs, max_bytes=model.max_bytes)
    if not (is_estimator(model) and model.__sklearn_is_fitted__()):
        remedy = "Fit it first." if is_estimator(model) else "sg.convert takes other libraries' models."
        raise InputError(
            f"export takes a sengi network or a fitted estimator, but got {checks.brief(model)}. {remedy}"
        )
    if model.filters_ and interval is not None:
        raise InputError(
            "The bounds of a model of windows have one width, and are not exported. Leave the interval out."
        )
    blueprint = _of_estimator(model, interval)._replace(
        input_ranges=_ranges(model), max_bytes=model.max_bytes, domain=model.domain_
    )
    if filters := model.filters_:
        return blueprint._replace(
            encoding=None, filters=filters, scaling=blueprint.scaling._replace(inputs=filters.scale)
        )
    return blueprint


def _ranges(model: TableModel) -> Array | None:
    if not (domain := model.domain_):
        return None
    ranges = np.zeros((2, len(model.encoding_.used)))
    ranges[:, list(model.encoding_.number_codes)] = (
        domain.middles - domain.reaches,
        domain.middles + domain.reaches,
    )
    return ranges


def _of_estimator(model: TableModel, interval: float | None) -> Blueprint:
    classes: Any = model.classes_ if model.classifying else None  # a list only for several targets
    heads = [
        Head(ensemble.members, labels, ensemble.fallback.members if ensemble.fallback else ())
        for ensemble, labels in zip(
            model.ensembles_, classes if model.ensembles_[1:] else [classes], strict=True
        )
    ]
    inputs = [column.name for column in model.encoding_.used]
    names, rest = _output_names(heads, model.target_names_), np.zeros(sum(head.outputs for head in heads))
    if model.classifying:
        scaling = Scaling(Scale.neutral(len(inputs)), Scale.neutral(len(names)))
        return Blueprint(inputs, names, model.encoding_, scaling, heads, rest)
    margins = None
    if interval is not None:
        margins = Margins.of(
            model.ensembles_[0], model.domain_, checks.real("interval", interval, above=0, below=1)
        )
        names += [f"{name}_{side}" for side in ("lower", "upper") for name in names]
    outputs = Scale(*(np.resize(values, len(names)) for values in model.target_scale_))
    scaling = Scaling(Scale.neutral(len(inputs)), outputs)
    return Blueprint(
        inputs, names, model.encoding_, scaling, heads, rest, model.line_, model.nonnegative_, margins
    )


def _output_names(heads: list[Head], targets: tuple[str, ...] | None) -> list[str]:
    """A probability is named "target=label". A lone one is that of the second class."""
    if heads[0].classes is None:
        return list(targets or (f"y{i}" for i in range(heads[0].outputs)))
    names = []
    for number, head in enumerate(heads):
        assert head.classes is not None
        labels = [*head.classes.tolist(), None][head.outputs == 1 :][: head.outputs]
        names += [f"{targets[number] if targets else f'y{number}'}={label}" for label in labels]
    return names
