"""Filters over a sliding window as ONNX nodes. They mirror `Filters.sliding`.

The state is the number of samples so far, and then the window, the latest sample first.
"""

import numpy as np

from sengi.exporting.onnx.tensors import Tensor
from sengi.tables.windows.filters import Bank, Filters


def state_size(filters: Filters) -> int:
    return 1 + filters.window * len(filters.scale.scale)


def pooled(filters: Filters, sample: Tensor) -> Tensor:
    """The features, given this step's sample in standard units. It adds the output `next_state`."""
    graph, channels, size = sample.graph, len(filters.scale.scale), state_size(filters) - 1
    state = Tensor(graph, "state")
    sample = sample.is_known().choose(sample, state.columns(1, channels))
    moved = graph.join([sample, state.columns(1, size)]).columns(0, size)
    window = (
        state.columns(0).op("Equal", 0).choose(sample.op("Tile", graph.integers(1, filters.window)), moved)
    )
    seen = (state.columns(0) + 1).op("Min", filters.window)
    graph.node("Concat", seen, window, axis=1, name="next_state")
    return graph.join([_means(bank, filters, window, seen) for bank in filters.banks])


def _means(bank: Bank, filters: Filters, window: Tensor, seen: Tensor) -> Tensor:
    graph, shape, channels = window.graph, bank.shape, len(filters.scale.scale)
    ages = np.arange(filters.window - shape.span)
    reads = np.add.outer(np.multiply(shape.lags, channels), np.arange(channels)[shape.columns]).ravel()
    places = graph.tensor(channels * ages[:, None], np.int64) + graph.tensor(reads, np.int64)
    outputs = (window.op("Gather", places, axis=1).op("MatMul", bank.matrix[:-1]) + bank.matrix[-1]).clip(
        0, 1
    )
    count, second = (seen - shape.span).op("Max", 1), graph.integers(1)
    shares = (count - ages).clip(0, 1) / count
    return shares.op("Unsqueeze", second).op("MatMul", outputs).op("Squeeze", second)
