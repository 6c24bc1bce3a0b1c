"""How often a regressor's 90% bounds hold in quiet and in noisy rows, on problems whose noise is known."""

import common  # isort: skip

import numpy as np
import polars as pl

import sengi as sg

NEW_ROWS, SEEDS = 9000, 3


def friedman(x):
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


# For each: the mean and the deviation, of ten uniform inputs and one of 20 shops.
PROBLEMS = {
    "grows along an input": lambda x, shop: (friedman(x), 0.5 + 4 * x[5]),
    "comes in waves": lambda x, shop: (friedman(x), 2 + 1.5 * np.sin(7 * x[0])),
    "grows from the centre": lambda x, shop: (
        friedman(x),
        0.5 + 10 * ((x[5] - 0.5) ** 2 + (x[6] - 0.5) ** 2),
    ),
    "differs by category": lambda x, shop: (friedman(x), 0.5 * 1.12**shop),
    "is in proportion": lambda x, shop: (size := 20 * 1.2**shop * (1 + x[0] * x[1]), size / 5),
    "is far under the signal": lambda x, shop: (friedman(x), 0.1 + 0.5 * x[1]),
}


def _held(X, y, rows, seed):
    lower, upper = sg.Regressor(random_state=seed).fit(X[:rows], y[:rows]).predict_interval(X[rows:])
    return (lower <= y[rows:]) & (y[rows:] <= upper)


def _drawn(rows, seed):
    random = np.random.default_rng([rows, seed])
    x, shop = random.uniform(size=(10, rows + NEW_ROWS)), random.integers(20, size=rows + NEW_ROWS)
    return random, x, shop, pl.DataFrame(x.T).with_columns(shop=pl.Series([f"shop {n}" for n in shop]))


def _shares(shares):
    return (f"{own.mean():.0%} ({own.min():.0%} to {own.max():.0%})" for own in np.transpose(shares))


def thirds():
    common.header("the noise", "rows", "quietest third", "middle", "noisiest")
    for name, problem in PROBLEMS.items():
        for rows in (1000, 4000):
            shares = []
            for seed in range(SEEDS):
                random, x, shop, X = _drawn(rows, seed)
                mean, deviation = problem(x, shop)
                held = _held(X, random.normal(mean, deviation), rows, seed)
                shares.append([held[third].mean() for third in np.split(np.argsort(deviation[rows:]), 3)])
            common.row(name, f"{rows:,}", *_shares(shares))


def mostly_zero():
    common.header("rows, 85% of them zero", "zeros", "the rest")
    for rows in (1000, 4000):
        shares = []
        for seed in range(SEEDS):
            random, x, _, X = _drawn(rows, seed)
            y = (random.random(len(X)) < 0.3 * x[0]) * random.gamma(2, 100 + 400 * x[1])
            held = _held(X, y, rows, seed)
            shares.append([held[y[rows:] == 0].mean(), held[y[rows:] > 0].mean()])
        common.row(f"{rows:,}", *_shares(shares))


if __name__ == "__main__":
    common.run(thirds, mostly_zero)
