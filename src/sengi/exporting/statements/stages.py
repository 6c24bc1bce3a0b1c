"""A blueprint as the statements of one step, from the array x (and `measured`) to the array y.

Signal k is the array hk, and the feedback is `fed`. One that is read at a lag lives in the state,
with its present values first and each earlier step's after them. A reset fills the state with zeros.
"""

from collections.abc import Sequence

import numpy as np

from sengi.exporting.blueprint import Blueprint
from sengi.exporting.statements import windows
from sengi.exporting.statements.features import encode
from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.margins import fill_margins
from sengi.exporting.statements.printing import Language, Lines, block, plus
from sengi.model.activations import ident
from sengi.model.topology import FEEDBACK, Layer, Topology
from sengi.network.network import Network


class StepStatements:
    """`body` follows `definitions`. `state` holds the size of each array that lasts, beside a flag `started`.

    `counts` does so for arrays of whole numbers.
    """

    def __init__(self, blueprint: Blueprint, language: Language) -> None:
        self._blueprint, self._language, self._listing = blueprint, language, Listing(language)
        members = blueprint.networks
        self._topology = topology = max((m.topology for m in members), key=lambda t: t.inputs)
        self.state = {
            _name(signal): (topology.memory[signal] + 1) * topology.signal_widths[signal]
            for signal in range(FEEDBACK, len(topology.widths))
            if topology.memory[signal]
        }
        self.counts: dict[str, int] = {}
        if filters := blueprint.filters:
            self.state, self.counts = {"past": windows.ring_size(filters)}, windows.counts(filters)
        self._functions: dict[Topology, str] = {}
        self._scratch = 0  # numbers in local arrays, at the deepest call
        self.body = self._inputs()
        if len(members) == 1 and not blueprint.margins:
            weights, result = self._listing.table("weights", members[0].params), len(topology.layers)
            self.body += self._rest() + [self._aged(s, topology.widths[s]) for s in topology.states]
            self.body += self._layers(topology, weights) + self._feed_back()
            self.body += self._outputs(f"{self._signal(result)}[i]")
            self._scratch += sum(w for k, w in enumerate(topology.widths) if k and _name(k) not in self.state)
        else:
            self.body += self._ensembles()
            self.body += fill_margins(self._listing, blueprint, self._mean) if blueprint.margins else []
            bounds = ["(mean[i] - margin[i])", "(mean[i] + margin[i])"] * bool(blueprint.margins)
            self.body += self._outputs("mean[i]", *bounds)
            self._scratch += len(blueprint.output_names) + max(head.outputs for head in blueprint.heads)
            self._scratch += max(sum(member.topology.widths[1:]) for member in members)
        if self.state:
            self.body.append(f"{language.state}started = 1;")
        self.definitions = self._listing.definitions(self.body)
        self.table_bytes = self._listing.table_bytes
        self.scratch_bytes = self._scratch * language.dtype.itemsize + self._listing.scratch_bytes

    def _signal(self, signal: int) -> str:
        return self._language.state * (_name(signal) in self.state) + _name(signal)

    def _renewed(self, signal: int, width: int, compute: Lines) -> Lines:
        """Make room for a signal's present values and compute them. At first, they are its past as well.

        A hidden state begins at zero instead, and is aged before any layer, since lower ones may read it.
        """
        language, name, size = self._language, self._signal(signal), self.state.get(_name(signal))
        if size is None:
            return [language.array(name, width), *compute]
        if signal in self._topology.states:
            return compute
        fill = language.loop("i", size, f"{name}[i] = {name}[i - {width}];", start=width)
        return [self._aged(signal, width), *compute, *block(f"if (!{language.state}started)", *fill)]

    def _aged(self, signal: int, width: int) -> str:
        name, last = self._signal(signal), self.state[_name(signal)] - 1
        return (
            f"for ({self._language.counter} i = {last}; i >= {width}; i--) {name}[i] = {name}[i - {width}];"
        )

    def _inputs(self) -> Lines:
        language, encoding, width = self._language, self._blueprint.encoding, self._topology.inputs
        if encoding is not None:
            fine = width > encoding.width(fine=False)
            width, lines = (
                encoding.width(fine=fine),
                encode(self._listing, encoding, self._blueprint.line, fine=fine),
            )
        elif self._blueprint.filters:
            lines = windows.pool(self._listing, self._blueprint.filters)
        elif width:
            scaled = self._listing.standardiser("input", *self._blueprint.scaling.inputs)
            lines = language.loop(
                "i", width, f"{self._signal(0)}[i] = {scaled.format(language.taken('x[i]'))};"
            )
        else:
            return []
        self._scratch += width * (_name(0) not in self.state)
        return self._renewed(0, width, lines)

    def _rest(self) -> Lines:
        if not self._topology.has_feedback:
            return []
        language, fed, width = self._language, self._signal(FEEDBACK), self._topology.outputs
        rest = self._listing.looked_up("rest", self._blueprint.rest, f"i % {width}")
        fill = language.loop("i", self.state[_name(FEEDBACK)], f"{fed}[i] = {rest};")
        return [*block(f"if (!{language.state}started)", *fill), self._aged(FEEDBACK, width)]

    def _feed_back(self) -> Lines:
        if not self._topology.has_feedback:
            return []
        language, own = self._language, self._signal(len(self._topology.layers))
        scaled = self._listing.standardiser("measured", *self._blueprint.scaling.outputs)
        known = (
            f"measured && {language.known('measured[i]')} ? {scaled.format(language.taken('measured[i]'))}"
        )
        return language.loop(
            "i", self._topology.outputs, f"{self._signal(FEEDBACK)}[i] = {known} : {own}[i];"
        )

    def _outputs(self, *results: str) -> Lines:
        """Fill y with each of the `results` in turn, which are in the networks' units."""
        language, (offset, scale), floors = (
            self._language,
            self._blueprint.target_scale,
            self._blueprint.nonnegative,
        )
        factor = "" if (scale == 1).all() else f" * {self._listing.entry('output_scale', scale)}"
        terms = [
            *["line[i]"] * bool(self._blueprint.line),
            *reversed(self._listing.offsets("output_offset", offset, scale)),
        ]
        flag = (
            ""
            if floors.all() or not floors.any()
            else f"{self._listing.looked_up('floors', floors.astype(int), 'i')} && "
        )
        lines = []
        for number, result in enumerate(results):
            y = f"y[{plus(number * len(scale), 'i')}]"
            body = [f"{y} = {language.given(' + '.join([result + factor, *terms]))};"]
            lines += language.loop(
                "i", len(scale), *body, *[f"if ({flag}{y} < 0) {y} = 0;"] * bool(floors.any())
            )
        return lines

    def _ensembles(self) -> Lines:
        lines, start = [self._language.array("mean", len(self._blueprint.output_names))], 0
        for number, head in enumerate(self._blueprint.heads):
            usual = self._mean(head.members, f"weights{number}", start)
            if head.fallback:
                fallback = self._mean(head.fallback, f"fallback{number}", start)
                lines += block(f"if (h0[{self._blueprint.identifier_input}] == 0)", *fallback)
            lines += block("else" if head.fallback else "", *usual)
            start += head.outputs
        return lines

    def _mean(self, members: Sequence[Network], name: str, start: int) -> Lines:
        """Fill the array `mean` from `start` on."""
        language, outputs = self._language, members[0].topology.outputs
        calls = [
            f"{self._function(member.topology)}({self._listing.table(f'{name}_{place}', member.params)}, h0, total);"
            for place, member in enumerate(members)
        ]
        clear = language.loop("i", outputs, f"total[i] = {language.literal(0)};")
        mean = f"mean[{plus(start, 'i')}] = total[i] / {language.literal(len(members))};"
        return [language.array("total", outputs), *clear, *calls, *language.loop("i", outputs, mean)]

    def _function(self, topology: Topology) -> str:
        """The name of a function that adds a network's outputs to `total`. Members of one shape share it."""
        if topology not in self._functions:
            self._functions[topology] = name = f"network{len(self._functions)}"
            add = self._language.loop("i", topology.outputs, f"total[i] += h{len(topology.layers)}[i];")
            body = self._layers(topology, "w") + add
            self._listing.functions.append(self._language.network_function(name, body))
        return self._functions[topology]

    def _layers(self, topology: Topology, weights: str) -> Lines:
        steps = (
            self._renewed(k + 1, layer.units, self._sums(topology, k, weights) + self._activate(layer, k + 1))
            for k, layer in enumerate(topology.layers)
        )
        return [line for lines in steps for line in ("", *lines)] + [""]

    def _sums(self, topology: Topology, index: int, weights: str) -> Lines:
        """The inner loop runs along the units, so it vectorises without reordering any sum."""
        language, layer, out = self._language, topology.layers[index], self._signal(index + 1)
        units, start = layer.units, topology.offsets[index]
        bias = language.at(weights, plus(topology.offsets[index + 1] - units, "j"))
        lines = language.loop("j", units, f"{out}[j] = {bias if layer.bias else language.literal(0)};")
        for tap in layer.taps:
            width, first = topology.widths[tap.source], tap.lags[0]
            if tap.lags == tuple(range(first, first + len(tap.lags))):
                place = plus(first * width, "i")
            else:
                which = "i" if width == 1 else f"(i / {width}) | 0"
                lag = self._listing.looked_up(f"lags{index}_{_name(tap.source)}", np.array(tap.lags), which)
                place = lag if width == 1 else f"{lag} * {width} + i % {width}"
            weight = language.at(weights, plus(start, f"i * {units} + j"))
            term = language.plus_product(f"{out}[j]", "value", weight)
            read = f"{language.constant} value = {self._signal(tap.source)}[{place}];"
            lines += language.loop("i", len(tap.lags) * width, read, *language.loop("j", units, term))
            start += len(tap.lags) * width * units
        return lines

    def _activate(self, layer: Layer, signal: int) -> Lines:
        language, out, formula = self._language, self._signal(signal), layer.activation.formula
        if formula == ident.formula:
            return []
        if formula is not None:
            function = self._listing.function(layer.activation.name, formula)
            return language.loop("j", layer.units, f"{out}[j] = {function}({out}[j]);")
        power = f"{out}[j] == top ? {language.literal(1)} : {language.call('exp', f'{out}[j] - top')}"
        return block(
            "",
            f"{language.variable} top = {out}[0], sum = {language.literal(0)};",
            *language.loop("j", layer.units, f"top = {out}[j] > top ? {out}[j] : top;"),
            *language.loop("j", layer.units, f"sum += {out}[j] = {power};"),
            *language.loop("j", layer.units, f"{out}[j] /= sum;"),
        )


def _name(signal: int) -> str:
    return "fed" if signal == FEEDBACK else f"h{signal}"
