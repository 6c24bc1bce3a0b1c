"""How the samples in this folder were made, by release 0.1.0. They must never be written again.

`table.csv` holds the made-up inputs, and `answers.json` what each sample gave for them. The test of stored
files asks the same questions. The samples named `snake*` and `small-*` come from its own tests.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import sengi as sg
from sengi.model.topology import Layer, Tap, Topology
from sengi.storage.container import FORMAT

HERE = Path(__file__).parent
ROWS, ASKED = 120, 12
SENSORS = [f"sensor{i}" for i in range(6)]
MIXED = ["a", "gappy", "town", "day"]
QUICK = {"effort": 0.05, "hidden": [4], "epochs": 20, "random_state": 0}


def made_up_table():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, ROWS))
    towns, valve = random.integers(0, 5, ROWS), np.repeat(random.uniform(-1, 1, ROWS // 4), 4)
    sensors = a + 0.01 * random.normal(size=(6, ROWS))
    numbers = {
        "a": a,
        "b": 1000 + 50 * b,
        "gappy": np.where(np.arange(ROWS) % 7, b, np.nan),
        "y": 20 + np.sin(a) + b + (towns < 2) + 0.1 * noise,
        "z": a * b,
        "valve": valve,
        "level": np.convolve(np.tanh(3 * valve), 0.7 ** np.arange(30))[:ROWS] + 0.01 * noise,
        "sales": 50 + 5 * np.sin(np.arange(ROWS) * np.pi / 6) + 0.3 * noise,
        "contrast": 100 * (sensors[0] - sensors[1]),
        **dict(zip(SENSORS, sensors, strict=True)),
    }
    words = {
        "town": np.array(["Bath", "BATH", "York", "york", "Ely"])[towns],
        "day": (np.datetime64("2020-01-01") + random.integers(0, 1500, ROWS)).astype(str),
        "mass": [f"{5 + value:.2f} kg" for value in a],
        "grade": np.array(["low", "mid", "top"])[np.digitize(a + b, [-0.6, 0.6])],
        "side": np.where(a > 0, "right", "left"),
    }
    return pl.DataFrame({name: values.round(4) for name, values in numbers.items()} | words).fill_nan(None)


def table():
    return pl.read_csv(HERE / "table.csv")


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "sengi", *map(str, arguments)], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


# Models


def fitted(network, X, Y, **options):
    sg.fit(network, X, Y, sg.Adam(0.02), epochs=20, **options)
    return network


def with_a_shortcut():
    layers = Layer(3, sg.tanh, (Tap(0, (0, 2)),)), Layer(1, sg.ident, (Tap(1), Tap(0, (1,))))
    return sg.Network(Topology(2, layers), seed=0).mutate(1)


def by_command(t):
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data.csv"), Path(folder, "model.sengi")
        t["mass", "gappy", "town", "day", "y"].write_csv(data)
        command("fit", data, "--target", "y", "--effort", 0.05, "-o", model)
        return sg.load(model)


def perceptron(outputs=1, last="ident"):
    return sg.MLP([2, 4, outputs], ["tanh", last], seed=0)


def player(inputs, outputs):
    return sg.MLP([inputs, 3, outputs], ["tanh", "ident"], seed=0)


def models(t):
    X, snake = t["a", "b"], sg.activation(lambda x: x + np.sin(x) ** 2 / 3, "snake")
    labeller = sg.MLP([2, 4, 3], [snake, "softmax"], seed=0)
    narx = sg.NARX([1, 3, 1], ["tanh", "ident"], [0, 1], [1, 2], dtype=float, seed=0)
    return {
        "fresh": perceptron(),
        "mlp": fitted(perceptron(2), X, t["y", "z"]),
        "mlp-labels": fitted(labeller, X, t["grade"], loss="cross_entropy"),
        "tdmlp": fitted(sg.TDMLP([2, 3, 1], [3, 2], ["relu", "ident"], dropout=0.1, seed=0), X, t["y"]),
        "narx": fitted(narx, t[["valve"]], t["level"]),
        "network": with_a_shortcut(),
        "nnjs": sg.NeuralNetwork(2, 3, 2, 0.25, "tanh", seed=0),
        "plant": sg.identify(t[["valve"]], t[["level"]], effort=0.1, threads=1),
        "series": sg.identify(None, t[["sales"]], effort=0.1, threads=1),
        "champion": sg.evolve(player(4, 2), sg.tasks.CartPole(), generations=3).best,
        "regressor": sg.Regressor(**QUICK).fit(t[MIXED], t["y"]),
        "regressor-whitened": sg.Regressor(effort=0.3, hidden=[4], random_state=0).fit(
            t[SENSORS], t["contrast"]
        ),
        "regressor-targets": sg.Regressor(**QUICK).fit(X.to_numpy(), t["y", "z"].to_numpy()),
        "regressor-units": by_command(t),
        "classifier": sg.Classifier(class_weight={"top": 2}, **QUICK).fit(t[MIXED], t["grade"]),
        "classifier-targets": sg.Classifier(**QUICK).fit(X, t["grade", "side"]),
    }


def answers_of(name, path):
    """What the model at `path` says about the first rows of the table, as JSON data."""
    model, rows = sg.load(path), table().head(ASKED)
    if name == "regressor-units":
        said = pl.read_csv(command("predict", path, HERE / "table.csv", "--interval", 0.8))
        return {"command": said.head(ASKED).to_numpy().tolist()}
    said = _of_network(model, rows) if isinstance(model, sg.Network) else _of_estimator(model, rows)
    return {question: np.asarray(answer).tolist() for question, answer in said.items()}


def _of_network(network, rows):
    if not network.topology.has_feedback:
        X = rows[list(network.input_names or SENSORS[: network.topology.inputs])]
        return {"predict": network.predict(X), "classify": network.classify(X)}
    if network.topology.inputs:
        u, y = table()["valve"].to_numpy()[:60], table()["level"].to_numpy()[:60]
        return {
            "free run": network.predict(u)[-ASKED:],
            "one step": network.predict(u, y)[-ASKED:],
            "forecast": network.forecast(y[:50], 10, u),
        }
    past = table()["sales"].to_numpy()
    return {"forecast": network.forecast(past, 15), "interval": network.forecast_interval(past, 15)}


def _of_estimator(model, rows):
    rows = rows.with_columns(sensor2=rows["sensor2"].scatter(3, None))  # a gap that is inferred
    X = (
        rows[list(model.feature_names_in_)]
        if hasattr(model, "feature_names_in_")
        else rows["a", "b"].to_numpy()
    )
    if not model.classifying:
        return {"predict": model.predict(X), "interval": model.predict_interval(X, 0.8)}
    chances = model.predict_proba(X)
    return {"predict": model.predict(X), "chances": np.hstack(chances) if type(chances) is list else chances}


# Checkpoints


def training(trainer, target="y", shape=(), **options):
    def run(path, length):
        network, t = perceptron(*shape), table()
        X, y = t["a", "b"], t[target]
        result = sg.fit(network, X, y, trainer, epochs=length, checkpoint=path, resume=True, **options)
        return {"history": [epoch.loss for epoch in result.history], "params": network.params.tolist()}

    return run


def evolution(strategy, task=None, shape=(2, 1), **options):
    def run(path, length):
        settings = {"generations": length, "checkpoint": path, "resume": True, **options}
        result = sg.evolve(player(*shape), task or nearness, strategy, **settings)
        return {"history": [record.mean for record in result.history], "params": result.best.params.tolist()}

    return run


def nearness(network):
    return -float(np.square(network.params - 0.5).sum())


# Each goes on from the file at a path, up to so many epochs or generations.
STORED, RESUMED = 3, 6
RUNS = {
    "fit-adam": training("adam", validation=0.2),
    "fit-softmax": training("adam", "grade", (3, "softmax")),
    "fit-lbfgs": training("lbfgs"),
    "fit-marquardt": training(sg.LevenbergMarquardt(bayesian=True)),
    "evolve-genetic": evolution("genetic", population=8),
    "evolve-cmaes": evolution("cmaes"),
    "evolve-separable": evolution("separable_cmaes", population=8),
    "evolve-openai": evolution("openai_es", population=8),
    "evolve-pendulum": evolution(None, sg.tasks.Pendulum(), (3, 1), population=16),
    "evolve-gym": evolution(None, "CartPole-v1", (4, 2), population=4, episodes=1),
}


def main():
    assert FORMAT == 1, "Only the release that wrote format 1 can make these."
    made_up_table().write_csv(HERE / "table.csv")
    answers = {}
    for name, model in models(table()).items():
        sg.save(model, HERE / f"{name}.sengi")
        answers[name] = answers_of(name, HERE / f"{name}.sengi")
    for name, run in RUNS.items():
        run(HERE / f"{name}.sengi", STORED)
        answers[name] = answers_of(name, HERE / f"{name}.sengi")
        with tempfile.TemporaryDirectory() as folder:
            answers[name]["resumed"] = run(shutil.copy(HERE / f"{name}.sengi", folder), RESUMED)
    lines = (f"{json.dumps(name)}: {json.dumps(said)}" for name, said in answers.items())
    (HERE / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
