"""Trains the general network that ships in `sengi.forecasting`, on generated series alone."""

from pathlib import Path

import numpy as np
from generated_series import Generator, draw_kind

import sengi as sg
from sengi.checks import Array
from sengi.forecasting import general
from sengi.forecasting.features import window_for
from sengi.forecasting.rows import windows

ROWS, EPOCHS, HIDDEN, SEED = 8_000_000, 5, (192, 128), 0
SERIES, STEPS, BURN_IN = 96, 6, 20  # in each batch


def batch(random: np.random.Generator) -> tuple[Array, Array]:
    kind = draw_kind(random)
    longest = round(np.exp(random.uniform(*np.log(np.add(kind.lengths, 3)))) - 3)
    horizon = kind.horizon * (4 if random.random() < 0.08 else 1)
    drawn = STEPS * (2 if longest > 400 else 1)
    steps = 1 + (horizon * random.random(drawn) ** 1.5).astype(int)
    series = Generator(random, kind, SERIES * STEPS // drawn, BURN_IN + longest + steps.max()).series()[
        :, BURN_IN:
    ]
    past = series[:, :longest].copy()
    is_lost = random.random(past.shape) < 0.3 * random.random((len(past), 1)) ** 2
    starts = np.ceil(longest * random.uniform(0, 0.3, (len(past), 1))) - 1
    past[is_lost & (random.random((len(past), 1)) < 0.12) & (np.arange(longest) > starts)] = np.nan
    past[np.arange(longest) < starts] = np.nan
    past = windows(list(past), window_for(kind.seasons), max([1, *kind.seasons]))
    return general.examples(past, series[:, longest - 1 + steps], kind.seasons, steps)


def examples(rows: int) -> tuple[Array, Array]:
    random, filled = np.random.default_rng(SEED), 0
    X, Y = (np.empty((rows, part.shape[1]), np.float32) for part in batch(random))
    while filled < rows:
        x, y = (part[: rows - filled] for part in batch(random))
        X[filled : filled + len(x)], Y[filled : filled + len(x)], filled = x, y, filled + len(x)
    return X, Y


def trained(X: Array, Y: Array, hidden: tuple[int, ...], epochs: int) -> sg.Network:
    network = sg.MLP([X.shape[1], *hidden, Y.shape[1]], ["relu"] * len(hidden) + ["ident"], seed=SEED)
    trainer = sg.Adam(0.003, beta2=0.99, weight_decay=0.02)
    sg.fit(
        network,
        X,
        Y,
        trainer,
        epochs=epochs,
        batch_size=256,
        loss=general.LOSS,
        schedule="one_cycle",
        scale=False,
    )
    return network


if __name__ == "__main__":
    sg.save(trained(*examples(ROWS), HIDDEN, EPOCHS), Path(general.__file__).with_suffix(".sengi"))
