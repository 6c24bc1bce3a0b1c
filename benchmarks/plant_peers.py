"""sengi's rivals at identifying a plant. Each takes a log, and gives a function that simulates a test record."""

import contextlib
import io
import warnings

import numpy as np

WINDOW = 50  # measured outputs that a free run starts from


def rmse(predicted, measured, scale=1, start=WINDOW):
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(np.sqrt(np.mean(((predicted - measured)[start:] / scale) ** 2)), nan=np.inf)
        )


def _best(build, settings, u, y, start):
    """By free run on the last quarter of the log (or 4,000 steps), and then fitted to all of it."""
    cut = max(len(u) * 3 // 4, len(u) - 4000)
    tail = slice(cut - start, None)

    def held_out(setting):
        return rmse(build(u[:cut], y[:cut], *setting)(u[tail], y[tail], start), y[tail], y.std(axis=0), start)

    return build(u, y, *min(settings, key=held_out))


def arx(u, y, order, delay=0):
    """A linear ARX model by least squares, in plain NumPy, as a function that simulates after `start` steps."""
    first = order + delay

    def lagged(u, y, t):
        inputs, outputs = (
            data[t[:, None] - lags]
            for data, lags in ((u, delay + np.arange(order + 1)), (y, 1 + np.arange(order)))
        )
        return np.hstack([inputs.reshape(len(t), -1), outputs.reshape(len(t), -1), np.ones((len(t), 1))])

    weights = np.linalg.lstsq(lagged(u, y, np.arange(first, len(y))), y[first:], rcond=None)[0]

    @np.errstate(all="ignore")
    def simulate(u, y, start=WINDOW, one_step=False):
        u, y = (np.pad(data, ((first, 0), (0, 0)), "edge") for data in (u, y))
        steps = np.arange(first + start, len(y))
        for t in [steps] if one_step else steps[:, None]:
            y[t] = lagged(u, y, t) @ weights
        return y[first:]

    return simulate


def best_arx(u, y, start=WINDOW, delays=(0,)):
    orders = (1, 2, 3, 4, 6, 8, 12, 16, 20)
    fits = [
        (n, d)
        for n in orders
        for d in delays
        if 4 * (n * (u.shape[1] + y.shape[1]) + d) < len(u) and n <= start
    ]
    return _best(arx, fits, u, y, start)


def nfoursid(u, y, states, rows):
    """A linear state-space model by PO-MOESP. A run starts from the state that best fits its measured outputs."""
    import pandas as pd
    from nfoursid.nfoursid import NFourSID

    both, inputs = np.hstack([u, y]), u.shape[1]
    mean, scale = both.mean(axis=0), both.std(axis=0)
    frame = pd.DataFrame((both - mean) / scale)
    method = NFourSID(frame, list(frame)[inputs:], list(frame)[:inputs], rows)
    method.subspace_identification()
    model = method.system_identification(states)[0]

    @np.errstate(all="ignore")
    def simulate(u, y, start):
        u, y = np.hsplit((np.hstack([u, y]) - mean) / scale, [inputs])

        def run(x, steps):
            outputs = np.empty((steps, y.shape[1]))
            for t in range(steps):
                outputs[t], x = model.c @ x + model.d @ u[t], model.a @ x + model.b @ u[t]
            return outputs

        seen = np.vstack([model.c @ np.linalg.matrix_power(model.a, t) for t in range(start)])
        first = np.linalg.lstsq(seen, (y[:start] - run(np.zeros(states), start)).ravel())[0]
        return run(first, len(u)) * scale[inputs:] + mean[inputs:]

    return simulate


def best_nfoursid(u, y, start):
    """On up to 20,000 steps."""
    rows = int(np.clip(len(u) // (6 * (u.shape[1] + y.shape[1])), 2, 20))
    settings = [(n, rows) for n in (1, 2, 3, 4, 6, 8, 12) if n < rows * y.shape[1]]
    return _best(nfoursid, settings, u[:20_000], y[:20_000], start)


def deepsi(u, y, start, updates=1000):
    """SUBNET with its default networks, stopped by the last quarter of the log (or 4,000 steps)."""
    import deepSI
    import torch

    def record(u, y):
        return deepSI.Input_output_data(np.ascontiguousarray(u), np.ascontiguousarray(y))

    torch.manual_seed(0)
    torch.set_num_threads(1)
    cut, past = max(len(u) * 3 // 4, len(u) - 4000), min(start, 20, len(u) // 10)
    data = record(u, y)
    model = deepSI.SUBNET(*deepSI.get_nu_ny_and_auto_norm(data), nx=8, nb=past, na=past)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        options = {"T": min(50, cut // 3), "batch_size": min(64, cut // 3), "val_freq": 100}
        model = deepSI.fit(model, data[:cut], data[cut - past :], updates, **options)["best_model"]

    def simulate(u, y, start):
        skipped = start - past
        return np.vstack([y[:skipped], model.simulate(record(u[skipped:], y[skipped:])).y])

    return simulate


def with_sysidentpy(u, y, lags, degree, terms):
    """A polynomial NARX, whose terms are chosen by forward regression."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    basis = Polynomial(degree=degree)
    model = FROLS(
        xlag=lags,
        ylag=lags,
        n_terms=terms,
        order_selection=False,
        estimator=LeastSquares(),
        basis_function=basis,
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(X=u, y=y)
    start = WINDOW - lags

    @np.errstate(all="ignore")
    def simulate(u, y):
        return np.vstack([y[:start], model.predict(X=u[start:], y=y[start:WINDOW])])

    return simulate


def best_sysidentpy(u, y):
    """The best of a small grid, by free run on the last fifth of the training record; on up to 20,000 steps."""
    u, y = u[:20_000], y[:20_000]
    cut = len(u) * 4 // 5

    def held_out(setting):
        return np.nan_to_num(
            rmse(with_sysidentpy(u[:cut], y[:cut], *setting)(u[cut:], y[cut:]), y[cut:]), nan=np.inf
        )

    return with_sysidentpy(
        u, y, *min([(2, 3, 12), (3, 3, 25), (5, 2, 10), (5, 2, 30), (8, 2, 40)], key=held_out)
    )
