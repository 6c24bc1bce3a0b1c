"""A network described for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sengi.checks import count
from sengi.model.topology import FEEDBACK, Tap, Topology

if TYPE_CHECKING:
    from sengi.network.network import Network

_MOST_NAMES = 30


def summarise(network: "Network") -> str:
    topology = network.topology
    facts = [
        count(topology.size, "parameter"),
        str(network.dtype),
        "scaled" if network.scaling else "not scaled",
    ]
    if network.multi_label:
        facts.append("multi-label")
    if topology.warmup:
        facts.append(f"warm-up of {count(topology.warmup, 'row')}")
    table = [("layer", "units", "activation", "parameters", "")]
    for index, layer in enumerate(topology.layers):
        size = topology.offsets[index + 1] - topology.offsets[index]
        table.append(
            (
                str(index),
                str(layer.units),
                _printable(layer.activation.name),
                f"{size:,}",
                _notes(topology, index),
            )
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [f"{network.kind} {'-'.join(map(str, topology.widths))}: {', '.join(facts)}"]
    for row in table:
        cells = (f"{cell:{align}{width}}" for cell, align, width in zip(row, ">><><", widths, strict=True))
        lines.append(f"  {'  '.join(cells)}".rstrip())
    named = {"inputs": network.input_names, "outputs": network.output_names, "classes": network.classes}
    return "\n".join(
        lines + [f"  {title}: {_names(list(names))}" for title, names in named.items() if names is not None]
    )


def _notes(topology: Topology, index: int) -> str:
    layer = topology.layers[index]
    kinds = {0: "input lags", FEEDBACK: "feedback lags"} if topology.has_feedback else {}
    if topology.states:
        kinds = {s: f"layer {s - 1} lags" for s in range(1, len(topology.widths))}
        kinds |= {0: "input lags", FEEDBACK: "feedback lags", index + 1: "own lags"}
        named = [tap for tap in layer.taps if tap != Tap(index)]
    else:
        named = [tap for tap in layer.taps if tap.lags != (0,) or tap.source in kinds]
    notes = [f"{kinds.get(tap.source, 'lags')} {_lags(tap.lags)}" for tap in named]
    if 0 < len(named) < len(layer.taps) and topology.has_feedback and not topology.states:
        notes = ["linear shortcut"]
    notes += [f"dropout {layer.dropout:g}"] * (layer.dropout > 0) + ["no bias"] * (not layer.bias)
    return ", ".join(notes)


def _lags(lags: tuple[int, ...]) -> str:
    is_run = len(lags) > 1 and lags == tuple(range(lags[0], lags[-1] + 1))
    return f"{lags[0]} to {lags[-1]}" if is_run else " ".join(map(str, lags))


def _names(names: Sequence[Any]) -> str:
    more = [f"and {len(names) - _MOST_NAMES:,} more"] * (len(names) > _MOST_NAMES)
    return ", ".join([_printable(str(name)) for name in names[:_MOST_NAMES]] + more)


def _printable(text: str) -> str:
    """Users' text must not move a terminal's cursor."""
    return text if text.isprintable() else repr(text)
