"""Feeding a network as the data arrives."""

from typing import TYPE_CHECKING, Any

from sengi.checks import Array
from sengi.network.acting import action_for, inputs_for, mask_for
from sengi.network.arrays import as_measured, as_numbers, as_rows, as_sample, blank_inputs
from sengi.network.runner import Runner

if TYPE_CHECKING:
    from sengi.network.network import Network


class Stream:
    """A network's memory of the steps so far. Steps and chunks, in any mix, give what `predict` gives.

    It uses the network's present weights. Input that is refused leaves it as it was.

    >>> import sengi as sg
    >>> stream = sg.TDMLP([1, 4, 1], [3, 1], ["tanh", "ident"], seed=0).stream()
    >>> stream.step(0.5).shape, stream.run([0.6, 0.7]).shape
    ((1,), (2, 1))
    """

    def __init__(self, network: "Network") -> None:
        self.network = network
        self.reset()

    def reset(self) -> None:
        """Forget the past. The next input is taken to have stood at its value for ever, and a hidden state is zero."""
        self._state: list[Array] = []
        self._stepper: Runner | None = None  # while there is one, it holds the state

    def step(self, x: Any = None, measured: Any = None) -> Array:
        """The outputs, as a vector, for one step's inputs. This step's `measured` outputs bear on later steps."""
        network = self.network
        sample = as_sample("x", x, network.topology, " For rows of steps, use run().")
        if measured is not None:
            measured = as_measured(as_numbers("measured", measured).reshape(1, -1), network.topology, None, 1)
        if self._stepper is not None and self._stepper.scaling is network.scaling:
            return self._stepper.step(sample, "x", measured)
        outputs, state = network.run(sample.reshape(1, sample.size), self._present_state(), "x", measured)
        self._stepper = Runner(network.topology, network.params, network.scaling, 1)
        self._stepper.restore(state)
        return outputs[0]

    def act(self, observation: Any, legal: Any = None) -> Any:
        """A champion's action for this step's observation."""
        return action_for(
            self.network, self.step(inputs_for(self.network, observation)), mask_for(observation, legal)
        )

    def run(self, chunk: Any, measured: Any = None) -> Array:
        """The outputs, (rows, outputs), for several consecutive steps."""
        topology = self.network.topology
        if chunk is None and not topology.inputs:
            chunk = blank_inputs("measured", measured, topology)
        rows = as_rows("chunk", chunk, topology, self.network.input_names)
        outputs, self._state = self.network.run(rows, self._present_state(), "chunk", measured)
        if self._stepper is not None and self._state:
            self._stepper.restore(self._state)
        return outputs

    def _present_state(self) -> list[Array]:
        return self._state if self._stepper is None else self._stepper.state()

    def __getstate__(self) -> dict[str, Any]:
        return {"network": self.network, "_state": self._present_state(), "_stepper": None}
