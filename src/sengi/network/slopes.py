"""How the outputs of a network without memory change with its inputs."""

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate_rows
from sengi.kernels.plans.backward import deltas
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.randomness import Noise
from sengi.network.network import Network


def input_slopes(network: Network, inputs: Array, direction: Array) -> Array:
    """For each row, the derivative by each input of the last layer's sums along that row of `direction`.

    Both are in the network's own units.
    """
    topology, program = network.topology.without_noise(), Program()
    signals = Signals(topology, network.dtype, len(inputs))
    error, slopes = (
        allocate_rows(columns, len(inputs), network.dtype) for columns in (topology.outputs, topology.inputs)
    )
    signals.values[0][:], error[:] = inputs.T, direction.T
    traces = forward(program, signals, network.params, Noise(), logits=True)
    for _ in deltas(program, signals, network.params, traces, error, {0: slopes}):
        pass
    program.run()
    return np.array(slopes.T, np.float64)
