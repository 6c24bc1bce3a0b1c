"""A model as an ONNX graph, with a free batch dimension.

It takes `x` and gives `y`. A network with memory is one step: it also takes `state` and gives `next_state`,
and a state of zeros is one just reset. With feedback it takes `measured` too, with NaN for "not measured".
The state has the precision of the arithmetic, and the others that of the arguments.
A champion gives its `action` too, last of all.
"""

import json
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper

from sengi.exporting.blueprint import Blueprint, Head
from sengi.exporting.categories import is_numbered, label_numbers, own_numbers
from sengi.exporting.onnx import windows
from sengi.exporting.onnx.columns import along, encoded, without_marks
from sengi.exporting.onnx.margins import margins_of
from sengi.exporting.onnx.tensors import Graph, Tensor, element_type, floor
from sengi.model.topology import FEEDBACK, Topology
from sengi.network.actions import Actions, Bounds, Choice, action_size, parts_of
from sengi.network.network import Network
from sengi.network.scaling import Scale
from sengi.tables.columns.codes import CategoryCode, DateCode

_LONGEST_LIST = 1000  # of labels, in which each number is to stand at its own place


def model(blueprint: Blueprint, double: bool, double_arguments: bool = False) -> ModelProto:
    graph, argument_type = (
        Graph(np.float64 if double else np.float32),
        np.float64 if double_arguments else np.float32,
    )
    scaling, outputs = blueprint.scaling, len(blueprint.output_names)
    takes, gives = (
        [_port("x", argument_type, len(blueprint.input_names))],
        [_port("y", argument_type, outputs)],
    )
    cells = Tensor(graph, "x").cast()
    if blueprint.encoding:
        cells = without_marks(cells, blueprint.encoding, argument_type)
        x = encoded(cells, blueprint.encoding, argument_type)
    else:
        x = _inward(cells, scaling.inputs)
    if filters := blueprint.filters:
        x = windows.pooled(filters, x)
        takes.append(_port("state", graph.dtype, windows.state_size(filters)))
        gives.append(_port("next_state", graph.dtype, windows.state_size(filters)))
    if blueprint.warmup and not filters:
        (network,) = blueprint.heads[0].members
        memory = _Memory(graph, network.topology)
        y = _step(blueprint, network, x, memory)
        takes += [_port("measured", argument_type, outputs)] * blueprint.has_feedback
        takes.append(_port("state", graph.dtype, memory.size))
        gives.append(_port("next_state", graph.dtype, memory.size))
    else:
        y = graph.join([_head(blueprint, head, x) for head in blueprint.heads])
    y = _results(blueprint, cells, x, y).cast(argument_type, "y")
    if blueprint.actions:
        gives.append(_action(y, blueprint.actions, len(blueprint.output_names), argument_type))

    description = f"{__doc__}\nThe metadata names the columns, as JSON.{_ENCODED * bool(blueprint.encoding)}"
    proto = graph.model(takes, gives, description)
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in _metadata(blueprint).items()})
    return proto


_ENCODED = (
    " A missing cell is NaN, and a date is days since 1970. A category is its place in `categories`, or -1 for any"
    " other label. Where labels are numbers, it is the number itself: `category_numbers` has every label's."
)


def _port(name: str, dtype: Any, columns: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), ["batch", columns])


def _metadata(blueprint: Blueprint) -> dict[str, Any]:
    columns = blueprint.encoding.used if blueprint.encoding else []
    codes = {c.name: c.code for c in columns if isinstance(c.code, CategoryCode)}
    return {
        "inputs": blueprint.input_names,
        "outputs": blueprint.output_names,
        "categories": {name: labels for name, code in codes.items() if (labels := _by_place(code))},
        "category_numbers": {
            name: list(zip(code.labels, label_numbers(code).tolist(), strict=True))
            for name, code in codes.items()
        },
        "dates": [c.name for c in columns if isinstance(c.code, DateCode)],
    } | ({"sample_time": blueprint.sample_time} if blueprint.sample_time else {})


def _by_place(code: CategoryCode) -> list[str | None]:
    """A list in which each label's place is its number, or an empty one if there can be none."""
    if not is_numbered(code):
        return code.labels
    labels = dict(zip(own_numbers(code).tolist(), code.labels, strict=True))
    if not all(number in range(_LONGEST_LIST) for number in labels):
        return []
    return [labels.get(place, str(place)) for place in range(int(max(labels)) + 1)]


def _inward(values: Tensor, scale: Scale) -> Tensor:
    return values if scale.is_neutral else values.shifted(scale.offset) / scale.scale


def _outward(values: Tensor, scale: Scale) -> Tensor:
    return values if scale.is_neutral else (values * scale.scale).unshifted(scale.offset)


def _results(blueprint: Blueprint, cells: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The outputs in the user's units, and any bounds, given the heads' outputs `y`."""
    scale, line, parts = blueprint.target_scale, blueprint.line and along(cells, blueprint.line), [y]
    if blueprint.margins:
        margins = margins_of(blueprint, cells, x, y + line / scale.scale if line else y, _mean)
        parts += [y - margins, y + margins]
    parts = [_outward(part, scale) + line if line else _outward(part, scale) for part in parts]
    if blueprint.nonnegative.any():
        parts = [part.op("Max", np.where(blueprint.nonnegative, 0, -np.inf)) for part in parts]
    return y.graph.join(parts)


def _action(y: Tensor, actions: Actions, outputs: int, argument_type: Any) -> ValueInfoProto:
    """Add the output `action`, which is what `Actions.take` gives."""
    if isinstance(actions, Choice):
        choice = y.op("ArgMax", axis=1, keepdims=0) + y.graph.integers(actions.first)
        return choice.cast(np.int64, "action").port(np.int64, ["batch"])
    parts = parts_of(actions, outputs)
    with y.graph.in_double():
        numbers = y.graph.join(
            [_part(y.columns(own.start, own.stop - own.start).cast(), part) for part, own in parts]
        )
    dtype = np.int64 if all(isinstance(part, Choice) or part.whole for part, _ in parts) else argument_type
    return numbers.cast(dtype, "action").port(dtype, ["batch", action_size(actions, outputs)])


def _part(y: Tensor, part: Choice | Bounds) -> Tensor:
    if isinstance(part, Choice):
        return y.op("ArgMax", axis=1, keepdims=1).cast() + part.first
    within = y.op("Max", part.low).op("Min", part.high)
    return floor(within + 0.5) if part.whole else within


# Networks


class _Memory:
    """The state: 1 once a step has been taken, then the past of each delayed signal, latest first."""

    def __init__(self, graph: Graph, topology: Topology) -> None:
        self.topology, self.size = topology, 1
        self.state = Tensor(graph, "state")
        self.is_reset = self.state.columns(0).op("Equal", 0)
        self.pasts: dict[int, Tensor] = {}

    def recall(self, source: int, at_rest: Tensor) -> None:
        """Read a signal's past from the state. After a reset it has always been `at_rest`."""
        if steps := self.topology.memory[source]:
            stored = self.state.columns(self.size, steps * self.topology.widths[source])
            still = at_rest.op("Tile", at_rest.graph.integers(1, steps))
            self.pasts[source] = self.is_reset.choose(still, stored)
            self.size += steps * self.topology.widths[source]

    def lagged(self, source: int, lag: int) -> Tensor:
        width = self.topology.widths[source]
        return self.pasts[source].columns((lag - 1) * width, width)

    def store(self, signals: dict[int, Tensor]) -> None:
        parts = [self.state.columns(0).op("Max", 1)]
        for source, past in self.pasts.items():
            kept = (self.topology.memory[source] - 1) * self.topology.widths[source]
            parts += [signals[source], past.columns(0, kept)] if kept else [signals[source]]
        self.state.graph.node("Concat", *parts, axis=1, name="next_state")


def _step(blueprint: Blueprint, network: Network, x: Tensor, memory: _Memory) -> Tensor:
    if blueprint.has_feedback:
        memory.recall(FEEDBACK, x.graph.tensor([blueprint.rest]))
    for signal in network.topology.states:
        memory.recall(signal, x.graph.tensor(np.zeros((1, network.topology.widths[signal]))))
    signals = _signals(network, x, memory)
    y = signals[len(network.topology.layers)]
    if blueprint.has_feedback:
        measured = _inward(Tensor(x.graph, "measured").cast(), blueprint.scaling.outputs)
        signals[FEEDBACK] = measured.is_known().choose(measured, y)
    memory.store(signals)
    return y


def _head(blueprint: Blueprint, head: Head, x: Tensor) -> Tensor:
    usual = _mean(head.members, x)
    if not head.fallback:
        return usual
    return x.columns(blueprint.identifier_input).op("Equal", 0).choose(_mean(head.fallback, x), usual)


def _mean(members: Sequence[Network], x: Tensor) -> Tensor:
    outputs = [_signals(m, x.columns(0, m.topology.inputs))[len(m.topology.layers)] for m in members]
    return outputs[0] if len(outputs) == 1 else reduce(add, outputs) / len(outputs)


def _signals(network: Network, x: Tensor, memory: _Memory | None = None) -> dict[int, Tensor]:
    """The inputs and every layer's outputs at this step."""
    topology, signals = network.topology, {0: x}
    for index, layer in enumerate(topology.layers):
        if memory and index not in topology.states:
            memory.recall(index, signals[index])
        seen = [
            memory.lagged(tap.source, lag) if memory and lag else signals[tap.source]
            for tap in layer.taps
            for lag in tap.lags
        ]
        weights = topology.matrix(network.params, index)[: topology.fan_in(layer)]
        sums, formula = (
            x.graph.join(seen).op("Gemm", weights, network.biases[index]),
            layer.activation.formula,
        )
        signals[index + 1] = sums.op("Softmax", axis=1) if formula is None else sums.through(formula)
    return signals
