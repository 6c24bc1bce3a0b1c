"""`Regressor` and `Classifier` with their defaults, beside boosted trees, CatBoost and pytabkit's RealMLP."""

import common  # isort: skip

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import unseen_tables
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold
from sklearn.utils import _safe_indexing

import sengi as sg


def read(name, target, dropped=(), **options):
    table = pl.read_csv(common.data_file(name), infer_schema_length=None, **options)
    return table.drop(target, *dropped).with_columns(pl.col(pl.String).cast(pl.Categorical)), table[
        target
    ].to_numpy()


def published_splits(name, target, **options):
    X, y = read(f"{name}.csv", target, **options)
    tests = np.loadtxt(common.data_file(f"{name}_test_rows.csv"), int, delimiter=",", skiprows=1).T
    return X, y, [(np.setdiff1d(np.arange(len(y)), test), test) for test in tests]


def folds(X, y, count=5):
    return X, y, list(KFold(5, shuffle=True, random_state=100).split(y))[:count]


def cut_at(X, y, row):
    return X, y, [(np.arange(row), np.arange(row, len(y)))]


def adult():
    parts = [
        pl.read_csv(common.data_file(f"adult_{part}.csv.gz"), has_header=False, infer_schema=False)
        for part in ("train", "test")
    ]
    table = pl.concat(parts).drop_nulls().select(pl.all().str.strip_chars(" ."))
    numeric = [
        column.cast(pl.Float64) if column[0].isdigit() else column.cast(pl.Categorical)
        for column in table[:, :-1]
    ]
    return cut_at(pl.DataFrame(numeric), table[:, -1].to_numpy(), 32_561)


def mnist():
    data = np.load(common.data_file("mnist.npz"))
    X, y = (np.concatenate([data[f"{side}_train"], data[f"{side}_test"]]) for side in "xy")
    return cut_at(X.reshape(-1, 784), y, 60_000)


# For each table: whether it is classified, and how to load it with its splits.
TABLES = {
    "concrete": (False, lambda: published_splits("concrete", "strength")),
    "energy": (False, lambda: published_splits("energy", "heating_load")),
    "power plant": (False, lambda: published_splits("power_plant", "power")),
    "red wine": (False, lambda: published_splits("winequality-red", "quality", separator=";")),
    "white wine": (False, lambda: folds(*read("winequality-white.csv", "quality", separator=";"))),
    "bike sharing": (
        False,
        lambda: folds(*read("bike_sharing_day.csv", "cnt", ["casual", "registered", "dteday"])),
    ),
    "diabetes": (False, lambda: folds(*datasets.load_diabetes(return_X_y=True))),
    "letter": (True, lambda: cut_at(*read("letter.csv", "letter"), 16_000)),
    "adult": (True, adult),
    "spambase": (True, lambda: folds(*read("spambase.csv", "spam"))),
    "penguins": (True, lambda: folds(*read("penguins.csv", "species", null_values="NA"))),
    "digits": (True, lambda: folds(*datasets.load_digits(return_X_y=True))),
    "breast cancer": (True, lambda: folds(*datasets.load_breast_cancer(return_X_y=True))),
    "wine": (True, lambda: folds(*datasets.load_wine(return_X_y=True))),
    "iris": (True, lambda: folds(*datasets.load_iris(return_X_y=True))),
    "MNIST": (True, mnist),
}


def _one_split(name, split):
    """sengi's error, the trees', sengi's seconds, and the share that its 90% intervals cover."""
    from threadpoolctl import threadpool_limits

    classified, load = TABLES[name]
    X, y, splits = load()
    train, test = splits[split]
    ours = (sg.Classifier if classified else sg.Regressor)(random_state=split)
    trees = (HistGradientBoostingClassifier if classified else HistGradientBoostingRegressor)(
        random_state=split
    )
    seconds, _ = common.timed(lambda: ours.fit(X[train], y[train]))
    with threadpool_limits(1):
        guesses = ours.predict(X[test]), trees.fit(X[train], y[train]).predict(X[test])
    if classified:
        return *(100 * np.mean(guess != y[test]) for guess in guesses), seconds, np.nan
    lower, upper = ours.predict_interval(X[test])
    covered = np.mean((lower <= y[test]) & (y[test] <= upper))
    return *(np.sqrt(np.mean((guess - y[test]) ** 2)) for guess in guesses), seconds, covered


def accuracy():
    """Each fit takes one core."""
    common.header(
        "table", "splits", "sengi", "boosted trees", "ratio", "seconds a fit", "90% intervals cover"
    )
    ratios = []
    with ProcessPoolExecutor(common.OPTIONS.cores, multiprocessing.get_context("spawn")) as pool:
        jobs = {
            name: [pool.submit(_one_split, name, s) for s in range(len(TABLES[name][1]()[2]))]
            for name in reversed(TABLES)
        }
        for name, (classified, _) in TABLES.items():
            ours, trees, seconds, covered = np.mean([job.result() for job in jobs[name]], axis=0)
            ratios.append(ours / trees)
            errors = (f"{error:.2f}%" if classified else f"{error:.4g}" for error in (ours, trees))
            common.row(
                name,
                len(jobs[name]),
                *errors,
                f"{ratios[-1]:.2f}",
                f"{seconds:.1f}",
                "" if classified else f"{covered:.1%}",
            )
    common.row(
        "geometric mean; worst",
        "",
        "",
        "",
        f"{statistics.geometric_mean(ratios):.2f}; {max(ratios):.2f}",
        "",
        "",
    )


def _sengi(classified, X):
    return (sg.Classifier if classified else sg.Regressor)(random_state=0), X


def _catboost(classified, X):
    import catboost

    labels = [name for name, kind in X.schema.items() if kind == pl.Categorical]
    kind = catboost.CatBoostClassifier if classified else catboost.CatBoostRegressor
    model = kind(cat_features=labels, thread_count=1, verbose=False, allow_writing_files=False)
    return model, X.cast({pl.Categorical: pl.String}).to_pandas().astype(dict.fromkeys(labels, object))


def _realmlp(classified, X):
    """It takes no gaps. For log loss, its authors advise that metric for stopping, and no label smoothing."""
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    options = {"device": "cpu", "n_threads": 1, "random_state": 0}
    X = X.with_columns(pl.col(pl.Float64).fill_nan(None).pipe(lambda x: x.fill_null(x.median()))).to_pandas()
    if classified:
        return RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **options), X
    return RealMLP_TD_Regressor(**options), X


def _fitted(make, classified, X, y, train, test):
    """The RMSE or the log loss on the test rows, and the processor's seconds for the fit."""
    model, X = make(classified, X)
    start = time.process_time()
    model.fit(_safe_indexing(X, train), y[train])
    seconds, new = time.process_time() - start, _safe_indexing(X, test)
    if classified:
        chances = np.float64(model.predict_proba(new))
        return log_loss(y[test], chances / chances.sum(axis=1, keepdims=True), labels=model.classes_), seconds
    return root_mean_squared_error(y[test], model.predict(new)), seconds


def _beside(peer, title, count_folds):
    """sengi and a peer take turns on each fold of the unseen tables."""
    common.header("table", "rows", "folds", "sengi", title, "ratio", "sengi, s", f"{title}, s")
    X, y = datasets.make_friedman1(300, random_state=0)
    sg.Regressor().fit(X, y), sg.Classifier().fit(X, y > 14)  # which compiles the kernels
    ratios = []
    for name, classified in unseen_tables.CLASSIFIED.items():
        X, y = unseen_tables.load(name)
        if splits := folds(X, y, count_folds(len(y)))[2]:
            results = [
                [_fitted(make, classified, X, y, *split) for make in (_sengi, peer)] for split in splits
            ]
            ours, theirs = np.mean(results, axis=0)
            ratios.append(ours / theirs)
            errors, seconds = zip(ours, theirs, strict=True)
            cells = (
                *(f"{error:.4g}" for error in errors),
                f"{ratios[-1][0]:.2f}",
                *(f"{s:.1f}" for s in seconds),
            )
            common.row(name, f"{len(y):,}", len(splits), *cells)
    errors, seconds = np.transpose(ratios)
    print(
        f"Over {title}, the error is {statistics.geometric_mean(errors):.3f} and at worst {errors.max():.2f}."
    )
    print(f"The time is {statistics.geometric_mean(seconds):.3f}.")


def unseen():
    _beside(_catboost, "CatBoost", lambda rows: 5 if rows <= 2000 else 2)


def realmlp():
    _beside(_realmlp, "RealMLP", lambda rows: int(rows <= 1000))


def _many_rows(rows):
    X, y = datasets.make_friedman1(rows, 20, noise=1, random_state=0)
    seconds, _ = common.timed(lambda: sg.Regressor(random_state=0, threads=common.OPTIONS.cores).fit(X, y))
    return seconds, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def many_rows():
    common.header("rows of 20 columns", "seconds", "peak of the whole process, MB")
    for rows in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            common.row(f"{rows:,}", *(f"{figure:,.0f}" for figure in fresh.submit(_many_rows, rows).result()))


if __name__ == "__main__":
    common.run(accuracy, unseen, realmlp, many_rows)
