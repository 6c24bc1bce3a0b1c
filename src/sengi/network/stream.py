"""Feeding a network as the data arrives."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array
from sengi.network.acting import action_for, inputs_for, is_one_row, mask_for
from sengi.network.arrays import as_measured, as_numbers, as_rows, as_sample, blank_inputs
from sengi.network.runner import Runner
from sengi.network.symbolic import as_vector
from sengi.network.transition import Transition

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

    _shown: tuple[Array, Array] | None = None  # the state as the user was given it, and a copy of that

    def __init__(self, network: "Network") -> None:
        self.network = network
        self.reset()

    def reset(self) -> None:
        """Forget the past. The next input is taken to have stood at its value for ever, and a hidden state is zero."""
        self._state: list[Array] = []
        self._stepper: Runner | None = None  # while there is one, it holds the state
        self._shown = None

    @property
    def state(self) -> Array:
        """The memory as a vector: past outputs, any hidden state, then past inputs, each with the newest first.

        Outputs and inputs are in the user's units. Assign to it, or write into it before the next step.
        Before a first step, asking for it fixes the past inputs at their training mean.
        """
        if self._shown is None:
            transition = Transition(self.network)
            if not self._present_state():
                self._restore(transition, transition.at_rest(np.zeros(self.network.topology.inputs)))
            vector = transition.scale.undone(transition.of_signals(self._present_state()))
            self._shown = vector, vector.copy()
        return self._shown[0]

    @state.setter
    def state(self, values: Any) -> None:
        transition = Transition(self.network)
        self._restore(transition, transition.scale.applied(as_vector("state", values, transition.size)))

    def step(self, x: Any = None, measured: Any = None) -> Array:
        """The outputs, as a vector, for one step's inputs. This step's `measured` outputs bear on later steps."""
        network = self.network
        sample = as_sample("x", x, network.topology, " For rows of steps, use run().")
        if measured is not None:
            measured = as_measured(as_numbers("measured", measured).reshape(1, -1), network.topology, None, 1)
        if self._shown is not None:
            self._take_back()
        if self._stepper is not None and self._stepper.scaling is network.scaling:
            return self._stepper.step(sample, "x", measured)
        outputs, state = network.run(sample.reshape(1, sample.size), self._present_state(), "x", measured)
        self._stepper = Runner(network.topology, network.params, network.scaling, 1)
        self._stepper.restore(state)
        return outputs[0]

    def act(self, observation: Any, legal: Any = None) -> Any:
        """A champion's action for this step's observation. As a row, it gives a row."""
        inputs = inputs_for(self.network, observation)
        outputs = self.step(inputs[0])[None] if is_one_row(inputs) else self.step(inputs)
        return action_for(self.network, outputs, mask_for(observation, legal))

    def run(self, chunk: Any, measured: Any = None) -> Array:
        """The outputs, (rows, outputs), for several consecutive steps."""
        topology = self.network.topology
        if chunk is None and not topology.inputs:
            chunk = blank_inputs("measured", measured, topology)
        rows = as_rows("chunk", chunk, topology, self.network.input_names)
        self._take_back()
        outputs, self._state = self.network.run(rows, self._present_state(), "chunk", measured)
        if self._stepper is not None and self._state:
            self._stepper.restore(self._state)
        return outputs

    def _present_state(self) -> list[Array]:
        return self._state if self._stepper is None else self._stepper.state()

    def _restore(self, transition: Transition, state: Array) -> None:
        self._state = [past.astype(self.network.dtype) for past in transition.signals(state)]
        self._stepper = self._shown = None

    def _take_back(self) -> None:
        """Heed what the user wrote into the state. From now on, that vector is only a record of the past."""
        if self._shown is not None and not np.array_equal(*self._shown, equal_nan=True):
            self.state = self._shown[0]
        self._shown = None

    def __getstate__(self) -> dict[str, Any]:
        self._take_back()
        return {"network": self.network, "_state": self._present_state(), "_stepper": None}
