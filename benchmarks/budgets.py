"""Models within 4 kB beside the full ones that taught them, on a fifth of each table that neither saw.

python benchmarks/budgets.py --data FOLDER [NAME ...]
"""

import statistics
import tempfile
from pathlib import Path

from common import OPTIONS  # isort: skip

import numpy as np
import polars as pl

import sengi as sg

BUDGET = 4096
# The file, the target, and columns to leave out.
VALUES = {
    "concrete": ("concrete.csv", "strength"),
    "energy": ("energy.csv", "heating_load"),
    "airfoil": ("tables/airfoil.csv", "sound_pressure"),
    "power plant": ("power_plant.csv", "power"),
    "Ames": ("tables/ames.csv.gz", "price", "Order", "PID"),
    "California": ("tables/california_housing.csv.gz", "medianHouseValue"),
    "red wine": ("winequality-red.csv", "quality"),
    "white wine": ("winequality-white.csv", "quality"),
    "bike sharing": ("bike_sharing_day.csv", "cnt", "casual", "registered", "instant"),
}
CLASSES = {
    "splice": ("tables/splice.csv.gz", "Class", "Instance_name"),
    "spambase": ("spambase.csv", "spam"),
    "sick": ("tables/sick.csv.gz", "Class"),
    "penguins": ("penguins.csv", "species"),
    "credit": ("tables/credit_g.csv", "class"),
    "adult": ("adult_train.csv.gz", "15"),
    "bank": ("tables/bank_marketing.csv.gz", "y", "duration"),
    "letter": ("letter.csv", "letter"),
}


def compared(kind, file, target, *left_out):
    """The errors of the full model and the small one, their sizes, and what an integer export computes in."""
    frame = sg.read_table(OPTIONS.data / file).frame().drop(left_out).sample(fraction=1, shuffle=True, seed=0)
    X, y, rows = frame.drop(target).cast({pl.String: pl.Categorical}), frame[target], len(frame) * 4 // 5
    small = kind(max_bytes=BUDGET, random_state=0).fit(X[:rows], y[:rows])
    guesses, truth = [model.predict(X[rows:]) for model in (small.full_, small)], y[rows:].to_numpy()
    errors = [
        100 * np.mean(g != truth) if small.classifying else np.sqrt(np.mean((g - truth) ** 2))
        for g in guesses
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.c"
        sizes = [sg.export(model, path, precision="float").constants for model in (small.full_, small)]
        try:
            return errors, sizes, sg.export(small, path, precision="int16", check=True).precision
        except sg.ExportError:
            return errors, sizes, "refused"


def main():
    for kind, tables in ((sg.Regressor, VALUES), (sg.Classifier, CLASSES)):
        gaps = []
        for name in (name for name in tables if name in (OPTIONS.only or tables)):
            (full, small), sizes, words = compared(kind, *tables[name])
            gaps.append(small / full if kind is sg.Regressor else small - full)
            print(
                f"{name:14}{full:10.4g}{small:10.4g}{gaps[-1]:8.3f}{sizes[0]:10,}{sizes[1]:7,}  {words}",
                flush=True,
            )
        if gaps and kind is sg.Regressor:
            print(f"RMSE over the full model's, geometric mean: {statistics.geometric_mean(gaps):.3f}")
        elif gaps:
            print(f"Points of accuracy lost: mean {np.mean(gaps):.2f}, median {np.median(gaps):.2f}")


if __name__ == "__main__":
    main()
