"""`save` and `load`. docs/model-file.md describes the format."""

from typing import TYPE_CHECKING, Any, TypeAlias

from sengi import checks
from sengi.classic.nnjs import NeuralNetwork, has_nnjs_form
from sengi.control.controller import Controller
from sengi.dynamics.model import IdentifiedModel
from sengi.errors import InputError
from sengi.forecasting.kinds import is_forecaster
from sengi.formats.nnjs_json import holds_json, read_json
from sengi.model.activations import ActivationLike
from sengi.model.topology import Tap
from sengi.network.builders import MLP, TDMLP
from sengi.network.contents import network_from_contents, network_to_contents
from sengi.network.narx import NARX, has_narx_form
from sengi.network.network import Network
from sengi.network.rnn import RNN, has_rnn_form
from sengi.storage import container
from sengi.storage.atomic import PathLike, as_path
from sengi.tables.kinds import TableModel, is_estimator

if TYPE_CHECKING:
    from sengi.forecasting.model import Forecaster

Saveable: TypeAlias = "Network | TableModel | Forecaster"
_KINDS = {
    kind.kind: kind for kind in (Network, MLP, TDMLP, RNN, NARX, IdentifiedModel, Controller, NeuralNetwork)
}


def save(model: Saveable, path: PathLike) -> None:
    """Write a network, a fitted estimator or a forecaster, whole or not at all."""
    if isinstance(model, Network):
        container.write(path, network_to_contents(model))
    elif is_estimator(model):
        from sengi.tables.contents import estimator_to_contents  # it imports scikit-learn

        container.write(path, estimator_to_contents(model))
    elif is_forecaster(model):
        from sengi.forecasting.contents import forecaster_to_contents

        container.write(path, forecaster_to_contents(model))
    else:
        raise InputError(f"save takes a sengi model and then a path, but got {checks.brief(model)} first.")


def load(path: PathLike, activation: ActivationLike | None = None) -> Any:
    """Read a model, or the model in a checkpoint. The file is data alone: nothing in it is run.

    It also reads the JSON of nn.js and Toy-Neural-Network-JS. That does not record its `activation`,
    which is sigmoid unless you give another.
    """
    if holds_json(as_path(path)):
        return read_json(as_path(path), activation)
    if activation is not None and as_path(path).is_file():
        raise InputError(f"activation is for networks saved as JSON, and {path} is not one. Leave it out.")
    with container.reading(path) as contents:
        if "estimator" in contents.document:
            from sengi.tables.contents import estimator_from_contents

            return estimator_from_contents(contents)
        if "forecaster" in contents.document:
            from sengi.forecasting.contents import forecaster_from_contents

            return forecaster_from_contents(contents)
        kind = checks.named("kind of model", contents.document["network"]["kind"], _KINDS)
        network = network_from_contents(contents, kind)
        if not _is_true_to_its_kind(network):
            raise ValueError(f"its layers are not those of the kind {network.kind}")
        return network


def _is_true_to_its_kind(network: Network) -> bool:
    if isinstance(network, NeuralNetwork):
        return has_nnjs_form(network)
    if isinstance(network, RNN):
        return has_rnn_form(network.topology)
    if isinstance(network, Controller) or (isinstance(network, IdentifiedModel) and network.topology.states):
        return network.topology.has_feedback
    if isinstance(network, NARX):
        return has_narx_form(network.topology)
    taps = [layer.taps for layer in network.topology.layers]
    delays = [1 if isinstance(network, MLP) else len(tap.lags) for tap, *_ in taps]
    chained = [(Tap(index, tuple(range(delay))),) for index, delay in enumerate(delays)]
    return type(network) is Network or taps == chained
