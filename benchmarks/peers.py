"""The same training job for sengi and each peer: Adam at 0.001, shuffled batches, float32.

Each function sets a job up and returns `train()`, which runs it from the start and returns a predictor.
Peers compile outside the timing, start from sengi's initial weights where they can, and drop a short last batch.
"""

import warnings
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from sklearn.neural_network import MLPRegressor

import sengi as sg


class Job(NamedTuple):
    network: sg.Network
    X: np.ndarray
    Y: np.ndarray
    batch: int
    epochs: int


def with_sengi(job):
    def train():
        network = job.network.copy()
        sg.fit(network, job.X, job.Y, sg.Adam(1e-3), epochs=job.epochs, batch_size=job.batch)
        return network.predict

    return train


def _jax_forward(activation, params, x):
    """x is (samples, inputs), or (samples, steps, inputs) for a delay network."""
    for index, (weights, bias) in enumerate(params):
        if weights.ndim == 3 and 1 < len(weights) == x.shape[1]:  # the whole window: one matrix product
            x = (x.reshape(len(x), -1) @ weights[::-1].reshape(-1, weights.shape[2]))[:, None] + bias
        elif weights.ndim == 3 and len(weights) > 1:
            numbers = ("NWC", "WIO", "NWC")
            x = (
                jax.lax.conv_general_dilated(x, weights[::-1], (1,), "VALID", dimension_numbers=numbers)
                + bias
            )
        else:
            x = (x.reshape(-1, x.shape[-1]) @ weights.reshape(-1, len(bias))).reshape(
                *x.shape[:-1], -1
            ) + bias
        x = activation(x) if index < len(params) - 1 else x
    return x.reshape(-1, x.shape[-1])


def with_jax(job):
    """A whole epoch in one jitted scan. NumPy shuffles, which is faster than jax.random on a CPU."""
    network, warmup, adam = job.network, job.network.warmup, optax.adam(1e-3)
    X, Y = jnp.asarray(job.X), jnp.asarray(job.Y)
    samples = len(X) - warmup
    forward = partial(_jax_forward, getattr(jax.nn, network.topology.layers[0].activation.name))

    def epoch(params, state, batches, X, Y):
        def step(carry, rows):
            params, state = carry
            x = X[rows[:, None] + jnp.arange(warmup + 1)] if warmup else X[rows]
            gradient = jax.grad(lambda p: jnp.mean((forward(p, x) - Y[rows + warmup]) ** 2))(params)
            updates, state = adam.update(gradient, state)
            return (optax.apply_updates(params, updates), state), None

        return jax.lax.scan(step, (params, state), batches)[0]

    epoch, start = jax.jit(epoch, donate_argnums=(0, 1)), jax.jit(adam.init)

    def train():
        params = [(jnp.array(w), jnp.array(b)) for w, b in zip(network.weights, network.biases, strict=True)]
        state, random = start(params), np.random.default_rng(0)
        for _ in range(job.epochs):
            order = random.permutation(samples)[: samples // job.batch * job.batch].astype(np.int32)
            params, state = epoch(params, state, order.reshape(-1, job.batch), X, Y)
        jax.block_until_ready(params)
        return lambda x: np.asarray(forward(params, x[None] if warmup else x))

    return train


def with_jax_on_full_batches(job):
    """Every epoch in one jitted scan, with nothing to shuffle or gather."""
    network, adam = job.network, optax.adam(1e-3)
    forward = partial(_jax_forward, getattr(jax.nn, network.topology.layers[0].activation.name))
    X, Y = jnp.asarray(job.X), jnp.asarray(job.Y)

    @jax.jit
    def run(params, X, Y):
        def step(carry, _):
            params, state = carry
            updates, state = adam.update(
                jax.grad(lambda p: jnp.mean((forward(p, X) - Y) ** 2))(params), state
            )
            return (optax.apply_updates(params, updates), state), None

        return jax.lax.scan(step, (params, adam.init(params)), length=job.epochs)[0][0]

    def train():
        params = jax.block_until_ready(run(list(zip(network.weights, network.biases, strict=True)), X, Y))
        return lambda x: np.asarray(forward(params, x))

    return train


def _torch_model(network):
    modules = []
    for weights, bias in zip(network.weights, network.biases, strict=True):
        if weights.ndim == 3:
            module, weights = torch.nn.Conv1d(*weights.shape[1:], len(weights)), weights[::-1]
        else:
            module = torch.nn.Linear(*weights.shape)
        module.load_state_dict({"weight": torch.tensor(weights.T.copy()), "bias": torch.tensor(bias)})
        modules += [module, torch.nn.ReLU()]
    return torch.nn.Sequential(*modules[:-1])


def with_torch(job):
    """Eager, with fused Adam and no data loader. A delay network is a stack of Conv1d."""
    warmup = job.network.warmup
    X, Y = torch.tensor(job.X), torch.tensor(job.Y[warmup:])
    X = X.unfold(0, warmup + 1, 1) if warmup else X

    def train():
        model = _torch_model(job.network)
        adam = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
        for _ in range(job.epochs):
            for rows in torch.randperm(len(X))[: len(X) // job.batch * job.batch].view(-1, job.batch):
                adam.zero_grad()
                torch.nn.functional.mse_loss(model(X[rows]).flatten(1), Y[rows]).backward()
                adam.step()
        if warmup:
            return lambda x: model(torch.tensor(x).T).detach().numpy().T
        return lambda x: model(torch.tensor(x)).detach().numpy()

    return train


def with_sklearn(job):
    def train():
        hidden = job.network.topology.widths[1:-1]
        model = MLPRegressor(
            hidden_layer_sizes=hidden,
            alpha=0,
            batch_size=job.batch,
            max_iter=job.epochs,
            n_iter_no_change=job.epochs,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(job.X, job.Y.squeeze())
        return lambda x: model.predict(x).reshape(len(x), -1)

    return train
