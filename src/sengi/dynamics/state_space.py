"""State-space models as networks, in standard units:

    h[t] = tanh(x[t − 1]·V + u·U + a)
    x[t] = x[t − 1]·A + u·B + h[t]·W + (measured − y)[t − 1]·K + b
    y[t] = x[t]·C + u[t]·D + c

Here u is the inputs at their dead times. The term in K is zero in a free run, and otherwise pulls the state
into place as an observer does.
"""

import numpy as np

from sengi.checks import Array
from sengi.dynamics.folds import Span
from sengi.dynamics.lags import Pattern, regressors
from sengi.dynamics.records import Records
from sengi.dynamics.spikes import bridged
from sengi.model.activations import ident, tanh
from sengi.model.topology import FEEDBACK, Layer, Tap, Topology
from sengi.network.network import Network

STATES = (1, 2, 3, 4, 6, 8, 12)  # of the linear models
_RESOLUTION = 1e-8  # of a regression's largest singular value
_NEW_POLE = 0.5
_SHARPER = 3  # times the usual weights, for units that read a few states alone


def build(records: Records, pattern: Pattern, units: int) -> Network:
    """A model whose weights are all zero."""
    state = 1 + bool(units)
    reads = Tap(state, (1,)), Tap(0, _input_lags(pattern))
    observer = Tap(FEEDBACK, (1,)), Tap(state + 1, (1,))
    layers = [
        *([Layer(units, tanh, reads[:1] if pattern.affine else reads)] if units else []),
        Layer(pattern.states, ident, (*reads, *observer, *[Tap(1)] * bool(units))),
        Layer(records.outputs, ident, (Tap(state), *[Tap(0)] * (0 in pattern.dead_times))),
    ]
    network = Network(Topology(records.inputs, tuple(layers), settling=pattern.order), np.float64, 0)
    network.rest = np.zeros(records.outputs)
    return network


def matrices(topology: Topology, params: Array) -> dict[str, Array]:
    """Writable views by the names above, where L is the weight of the model's own outputs, −K."""
    views: dict[str, Array] = {}
    for index, (taps, bias) in enumerate([("VU", "a"), ("ABKLW", "b"), ("CD", "c")][-len(topology.layers) :]):
        weights = (each.reshape(-1, each.shape[-1]) for each in topology.tap_weights(params, index))
        views |= dict(zip(taps, weights, strict=False)) | {bias: topology.matrix(params, index)[-1:]}
    return views


def least_squares(records: Records, spans: list[Span], pattern: Pattern) -> Network:
    return Subspace(records, spans, pattern).model(pattern)


class Subspace:
    """Predictor-based subspace identification (Chiuso 2007), which holds under feedback too.

    A long ARX model says what the past predicts of each later output. The state is the main components of those
    predictions, and the matrices follow from it by least squares.
    """

    def __init__(self, records: Records, spans: list[Span], pattern: Pattern) -> None:
        window, delays = pattern.order, _input_lags(pattern)
        lags = sorted({0, *(delay + k for delay in delays for k in range(-1, window))})
        X, Y = regressors(records._replace(y=[*map(bridged, records.y)]), spans, lags, range(1, window + 1))
        u = dict(zip(lags, np.hsplit(X[:, : len(lags) * records.inputs], len(lags)), strict=True))
        y = [Y, *np.hsplit(X[:, len(lags) * records.inputs : -1], window)]
        steps = [np.hstack([*(u[delay + lag - 1] for delay in delays), y[lag]]) for lag in range(window + 1)]
        past, later_past, width = np.hstack(steps[1:]), np.hstack(steps[:-1]), steps[0].shape[1]
        self._records, self._outputs, self._inputs = records, Y.copy(), steps[0][:, : -records.outputs]
        self._direct, self._ones = [u[0].copy()] * (0 in pattern.dead_times), np.ones((len(Y), 1))

        markov = _solved([past, *self._direct, self._ones], Y)[0]
        ahead = np.hstack([np.pad(markov[k * width :], ((0, k * width), (0, 0))) for k in range(window)])
        sizes, directions = np.linalg.eigh(np.cov((past @ ahead).T).reshape(ahead.shape[1], -1))
        main = (directions / np.sqrt(abs(sizes) + 1e-14 * sizes.max() + 1e-300))[:, ::-1][:, : STATES[-1]]
        self._components = [each @ (ahead @ main) for each in (past, later_past)]

    def model(self, pattern: Pattern) -> Network:
        """The linear model of a pattern that differs only in its states and its integrators."""
        x, later_x = (each[:, : pattern.states] for each in self._components)
        network = build(self._records, pattern, 0)
        m = matrices(network.topology, network.params)
        read, causes = [x, *self._direct, self._ones], [x, self._inputs, self._ones]
        reading, moving = _solved(read, self._outputs), _solved(causes, later_x)
        for name, weights in zip("ABbCDc" if self._direct else "ABbCc", moving + reading, strict=True):
            m[name][:] = weights
        shocks = later_x - np.hstack(causes) @ np.vstack(moving)
        m["K"][:] = _kalman_gain(m["A"], m["C"], shocks, self._outputs - np.hstack(read) @ np.vstack(reading))
        m["L"][:] = -m["K"]
        _make_integrators(m, pattern.integrating)
        return network


def with_more_units(
    network: Network, records: Records, pattern: Pattern, units: int, random: np.random.Generator
) -> Network:
    """New units start with no say in the state, so the model is as before, and blind to its integrators."""
    before = sum(network.topology.widths[1:-2])
    larger = _transplanted(network, build(records, pattern, before + units))
    m = matrices(larger.topology, larger.params)
    reads = [m[name] for name in "VU" if name in m]
    for weights in reads:
        weights[:, before:] = random.normal(
            0, (_SHARPER if pattern.affine else 1) * sum(map(len, reads)) ** -0.5, (len(weights), units)
        )
    m["a"][:, before:], m["V"][: len(pattern.integrating)] = random.uniform(-1, 1, units), 0
    return larger


def enlarged(network: Network, records: Records, pattern: Pattern, random: np.random.Generator) -> Network:
    """The same model, with the further states of `pattern`. They follow its units, and nothing reads them yet."""
    before = network.topology.widths[-2]
    larger = _transplanted(network, build(records, pattern, sum(network.topology.widths[1:-2])))
    m = matrices(larger.topology, larger.params)
    m["A"][before:, before:] = _NEW_POLE * np.eye(pattern.states - before)
    for name in m.keys() & {"W"} or {"B"}:
        m[name][:, before:] = random.normal(0, len(m[name]) ** -0.5, (len(m[name]), pattern.states - before))
    return larger


def frozen(network: Network, records: Records, pattern: Pattern, *, observer: bool = False) -> Array:
    """The directions that training must leave alone: K + L, what an integrator feeds, and perhaps the `observer`."""
    places = matrices(network.topology, np.arange(network.params.size))
    every = np.eye(network.params.size)
    K, L = (every[places[name].ravel()] for name in "KL")
    fed = [every[places[name][: len(pattern.integrating)].ravel()] for name in "AV" if name in places]
    return np.vstack([*([K, L] if observer else [(K + L) / np.sqrt(2)]), *fed])


def _input_lags(pattern: Pattern) -> tuple[int, ...]:
    return tuple(sorted({max(dead, 1) for dead in pattern.dead_times}))


def _solved(parts: list[Array], Y: Array) -> list[Array]:
    """The least-squares weights of each part."""
    X = np.hstack(parts)
    weights = np.linalg.lstsq(X, Y, _RESOLUTION)[0]
    return np.split(weights, np.cumsum([part.shape[1] for part in parts[:-1]]))


def _kalman_gain(A: Array, C: Array, shocks: Array, errors: Array) -> Array:
    """The gain that settles the state soonest, given the residuals of the states and of the outputs."""
    from scipy.linalg import solve_discrete_are

    Q, R = (e.T @ e / max(len(e), 1) + _RESOLUTION**2 * np.eye(e.shape[1]) for e in (shocks, errors))
    try:
        P = solve_discrete_are(A, C, Q / R.trace(), R / R.trace())
    except (np.linalg.LinAlgError, ValueError):  # the outputs do not show some state
        return np.zeros(C.shape[::-1])
    return np.linalg.solve(C.T @ P @ C + R / R.trace(), C.T @ P @ A)


def _make_integrators(m: dict[str, Array], outputs: tuple[int, ...]) -> None:
    """Turn the first states into those that hold each of these outputs at a level, and let them keep their values."""
    if not outputs:
        return
    states, count = len(m["A"]), len(outputs)
    wanted = np.pad(np.eye(m["C"].shape[1])[list(outputs)], ((0, 0), (states, 0)))
    levels = np.linalg.lstsq(np.hstack([m["A"] - np.eye(states), m["C"]]).T, wanted.T)[0].T
    basis = np.vstack([levels, np.linalg.svd(levels)[2][count:]])
    inverse = np.linalg.pinv(basis)
    m["A"][:], m["C"][:] = basis @ m["A"] @ inverse, basis @ m["C"]
    for name in "BKLb":
        m[name][:] = m[name] @ inverse
    m["A"][:count] = np.eye(count, states)


def _transplanted(network: Network, larger: Network) -> Network:
    views = matrices(larger.topology, larger.params)
    for name, weights in matrices(network.topology, network.params).items():
        views[name][: len(weights), : weights.shape[1]] = weights
    return larger
