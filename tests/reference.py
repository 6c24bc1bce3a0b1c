"""Networks and losses in plain NumPy and float64. They share no formula or kernel with sengi."""

import numpy as np
from scipy import special


def _elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


ACTIVATIONS = {
    "ident": lambda x: x,
    "logis": special.expit,
    "logissafe": special.expit,
    "srelu": lambda x: np.logaddexp(0, x),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "nrelu": lambda x: np.maximum(x, 0),
    "donrelu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": _elu,
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "gelu": lambda x: x * special.ndtr(x),
    "silu": lambda x: x * special.expit(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "sine": np.sin,
    "exp": np.exp,
    "softmax": lambda x: special.softmax(x, axis=-1),
    "snake": lambda x: x + np.sin(x) ** 2,  # not built in: it stands for a user's formula
}

# The loss of each output y against its target t.
LOSSES = {
    "mse": lambda y, t: (y - t) ** 2,
    "mae": lambda y, t: abs(y - t),
    "huber": lambda y, t: special.huber(1.0, y - t),
    "binary": lambda y, t: -t * np.log(y) - (1 - t) * np.log1p(-y),
    "categorical": lambda y, t: -t * np.log(y),
    "poisson": lambda y, t: y - t + special.xlogy(t, t / y),
}


def forward(net, X, params=None):
    """The outputs of an MLP or TDMLP, without its scaling. Inputs stood at the first row before it."""
    rest = np.asarray(net.params if params is None else params, float)
    signal = np.asarray(X, float)
    steps = np.arange(len(signal))
    for layer in net.topology.layers:
        (tap,) = layer.taps
        seen = [signal[np.maximum(steps - lag, 0)] for lag in tap.lags]
        seen = np.hstack(seen + [np.ones((len(signal), 1))] * layer.bias)
        matrix, rest = np.split(rest, [seen.shape[1] * layer.units])
        signal = ACTIVATIONS[layer.activation.name](seen @ matrix.reshape(-1, layer.units))
    return signal


def simulate(net, U, measured=(), params=None):
    """The outputs of a NARX, with its scaling. It feeds back `measured` where that is given and not NaN."""
    (u_offset, u_scale), (y_offset, y_scale) = net.scaling or ((0, 1), (0, 1))
    U = (np.asarray(U, float) - u_offset) / u_scale
    rest = (np.zeros(net.topology.outputs) + (0 if net.rest is None else net.rest) - y_offset) / y_scale
    fed, outputs = [], []
    for t in range(len(U)):
        lagged = [U[max(t - lag, 0)] for lag in net.input_lags]
        lagged += [fed[t - lag] if lag <= t else rest for lag in net.feedback_lags]
        outputs.append(_narx_step(net, np.concatenate(lagged), net.params if params is None else params))
        known = (measured[t] - y_offset) / y_scale if t < len(measured) else np.nan
        fed.append(np.where(np.isnan(known), outputs[-1], known))
    return np.array(outputs) * y_scale + y_offset


def _narx_step(net, lagged, params):
    signal, start = lagged, 0
    for index, layer in enumerate(net.topology.layers):
        has_shortcut = index > 0 and len(layer.taps) > 1
        seen = np.concatenate([signal, lagged if has_shortcut else [], [1] * layer.bias])
        matrix = params[start : (start := start + len(seen) * layer.units)]
        signal = ACTIVATIONS[layer.activation.name](seen @ matrix.reshape(-1, layer.units))
    return signal


def recur(net, U, measured=(), params=None):
    """The outputs of any recurrent network without scaling. Its layers gave zeros before the first step."""
    topology, params = net.topology, net.params if params is None else params
    past = {signal: [] for signal in range(-1, len(topology.widths))}
    before = {signal: np.zeros(topology.widths[signal]) for signal in past} | {0: U[0]}
    before[-1] = before[-1] if net.rest is None else net.rest
    for t, inputs in enumerate(U):
        past[0].append(inputs)
        start = 0
        for index, layer in enumerate(topology.layers):
            read = [(tap.source, lag) for tap in layer.taps for lag in tap.lags]
            seen = np.concatenate(
                [*(past[s][t - lag] if lag <= t else before[s] for s, lag in read), [1] * layer.bias]
            )
            matrix = params[start : (start := start + len(seen) * layer.units)]
            outputs = ACTIVATIONS[layer.activation.name](seen @ matrix.reshape(-1, layer.units))
            past[index + 1].append(outputs)
        known = measured[t] if t < len(measured) else np.nan
        past[-1].append(np.where(np.isnan(known), outputs, known))
    return np.array(past[len(topology.layers)])


def scored_outputs(net, X, Y, free_run=False, params=None):
    """What training compares with the rows of `Y` after the warm-up, in a network of any kind."""
    warmup, run_on = net.warmup, recur if net.topology.states else simulate
    if not net.topology.is_recurrent:
        return forward(net, X, params)[warmup:]
    if not free_run:
        return run_on(net, X, Y, params)[warmup:]
    steps = len(X) if free_run is True else free_run
    runs = [slice(start, start + warmup + steps) for start in range(0, len(X) - warmup, steps)]
    return np.concatenate([run_on(net, X[run], Y[run][:warmup], params)[warmup:] for run in runs])


def loss(net, X, Y, name="mse", row_weights=None, params=None):
    """The weighted mean over the targets that are not NaN and lie after the warm-up.

    Under "categorical" it is the mean over rows of the sum over classes.
    """
    weights = np.ones(len(Y)) if row_weights is None else np.array(row_weights, float)
    weights[: net.warmup] = 0
    weights = weights[:, None] * ~np.isnan(Y)
    mean = np.average(LOSSES[name](forward(net, X, params), np.nan_to_num(Y)), weights=weights)
    return mean * Y.shape[1] if name == "categorical" else mean


def finite_differences(function, params, step=1e-6):
    """The gradient of `function` at `params`, by central differences."""
    nudges = step * np.eye(len(params))
    return np.array([function(params + nudge) - function(params - nudge) for nudge in nudges]) / (2 * step)
