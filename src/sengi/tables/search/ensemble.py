"""Networks whose outputs are averaged."""

from typing import TYPE_CHECKING, NamedTuple

from sengi.checks import Array
from sengi.network.network import Network
from sengi.tables.search.averaging import mean_outputs
from sengi.training.history import Epoch

if TYPE_CHECKING:
    from sengi.tables.bounds.noise import Noise


class Ensemble(NamedTuple):
    """Networks whose outputs are averaged. Each reads as many of the encoded inputs as it has.

    Where an identifier is an input, a row with a new one goes to the `fallback`, which was fitted without them.
    """

    members: list[Network]
    curve: list[Epoch]  # of one member that had rows held out
    noise: "Noise | None" = None  # in a regressor
    fallback: "Ensemble | None" = None

    @property
    def networks(self) -> list[Network]:
        return self.members + (self.fallback.members if self.fallback else [])

    @property
    def outputs(self) -> int:
        return self.members[0].topology.outputs

    def predict(self, inputs: Array) -> Array:
        return mean_outputs(self.members, inputs)


def scale_outputs(network: Network, factors: float | Array) -> None:
    """Multiply the last layer's sums, in place."""
    network.topology.matrix(network.params, len(network.topology.layers) - 1)[:] *= factors
