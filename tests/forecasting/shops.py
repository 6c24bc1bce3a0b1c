"""Sales with a known truth."""

import numpy as np
import pandas as pd


def monthly(steps=96, seed=0):
    """The truth, and the same with noise."""
    months = np.arange(steps)
    truth = (100 + months) * (1 + 0.2 * np.sin(months * np.pi / 6))
    return truth, truth + np.random.default_rng(seed).normal(0, 2, steps)


def shops(days=150, ahead=7, names=("north", "south", "east")):
    """Daily counts, which a promotion raises by half. The last rows have no `units`, but all have their `mean`."""
    random, dates, frames = np.random.default_rng(0), pd.date_range("2024-01-01", periods=days + ahead), []
    for size, name in enumerate(names):
        promotion = random.random(len(dates)) < 0.25
        mean = 100 * 3**size * np.where(dates.day_of_week == 5, 1.4, 1) * np.where(promotion, 1.5, 1)
        units = np.where(np.arange(len(dates)) < days, random.poisson(mean), np.nan)
        frames.append(
            pd.DataFrame({"date": dates, "shop": name, "promotion": promotion, "mean": mean, "units": units})
        )
    return pd.concat(frames, ignore_index=True)
