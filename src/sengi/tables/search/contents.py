"""An ensemble and its noise as part of a model file, and back."""

import math
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.model.topology import Tap, Topology
from sengi.network.builders import MLP
from sengi.network.contents import (
    checked,
    network_from_contents,
    network_to_contents,
    table,
)
from sengi.network.network import Network
from sengi.storage.container import Contents
from sengi.tables.bounds.noise import Law, Noise
from sengi.tables.columns.encoding import Encoding
from sengi.tables.search.ensemble import Ensemble
from sengi.training.history import Epoch


def ensemble_to_json(ensemble: Ensemble, number: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """The part of the document for an ensemble. Its arrays are added to `arrays`."""
    if noise := ensemble.noise:
        arrays[f"{number}.errors"], arrays[f"{number}.zeros"] = (
            noise.errors,
            noise.are_zero.astype(np.float32),
        )
        arrays[f"{number}.law"] = np.stack(noise.law)
    return {
        "members": _members_to_json(ensemble.members, number, arrays),
        "noise": noise and _members_to_json(noise.members, f"{number}.noise", arrays),
        "curve": ensemble.curve,
        "fallback": ensemble.fallback and ensemble_to_json(ensemble.fallback, f"{number}.fallback", arrays),
    }


def _members_to_json(members: list[Network], name: str, arrays: dict[str, Array]) -> list[Any]:
    parts = [network_to_contents(member) for member in members]
    arrays |= {f"{name}.{i}.params": part.arrays["network.params"] for i, part in enumerate(parts)}
    return [part.document for part in parts]


def ensemble_from_json(
    data: dict[str, Any],
    arrays: dict[str, Any],
    number: str,
    encoding: Encoding,
    widths: tuple[int, int],
    outputs: int,
) -> Ensemble:
    noise, fallback = None, None
    if not (members := _members(data["members"], arrays, number, widths, outputs)):
        raise ValueError("an ensemble has no networks")
    if data["noise"] is not None:
        noise = _noise(
            _members(data["noise"], arrays, f"{number}.noise", widths, outputs), arrays, number, outputs
        )
    if data["fallback"] is not None:
        if data["fallback"]["fallback"] is not None or encoding.identifier_input is None:
            raise ValueError("only an identifier has a fallback")
        fallback = ensemble_from_json(
            data["fallback"], arrays, f"{number}.fallback", encoding, widths, outputs
        )
    return Ensemble(members, [_epoch(*row) for row in data["curve"]], noise, fallback)


def _members(
    documents: list[Any], arrays: dict[str, Any], name: str, widths: tuple[int, ...], outputs: int
) -> list[Network]:
    members: list[Network] = [
        network_from_contents(Contents(document, {"network.params": arrays[f"{name}.{i}.params"]}), MLP)
        for i, document in enumerate(documents)
    ]
    if not all(_is_member(member.topology, widths, outputs) for member in members):
        raise ValueError("its networks do not fit its columns")
    return members


def _noise(members: list[Network], arrays: dict[str, Any], number: str, outputs: int) -> Noise:
    errors = table(arrays[f"{number}.errors"], outputs)
    law = Law(*checked(arrays[f"{number}.law"], (len(Law._fields), outputs)).astype(np.float64))
    if not ((law.base > 0) & (law.slope >= 0)).all():
        raise ValueError("the law of its errors cannot be right")
    return Noise(law, members, errors, checked(arrays[f"{number}.zeros"], errors.shape) != 0)


def _is_member(topology: Topology, widths: tuple[int, ...], outputs: int) -> bool:
    is_chain = all(layer.taps == (Tap(index),) for index, layer in enumerate(topology.layers))
    return is_chain and topology.inputs in widths and topology.outputs == outputs


def _epoch(number: Any, loss: Any, held_out: Any, rate: Any) -> Epoch:
    loss, held_out = (checks.real("A loss", value, -math.inf) for value in (loss, held_out))
    rate = None if rate is None else checks.real("A learning rate", rate)
    return Epoch(checks.whole("An epoch", number), loss, held_out, rate)
