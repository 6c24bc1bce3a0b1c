from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from training.by_hand import FIRST_ORDER, errors, gradient, mlp, standing, table, tdmlp

import sengi as sg
from sengi.training.plan import TRAINERS
from sengi.training.trainers.schedules import SCHEDULES

# Each rule takes the weights, the gradient as a function of them, and the rate of each step.


def nesterov(w, slope, rates):
    v = 0
    for rate in rates:
        v = 0.8 * v - rate * slope(w + 0.8 * v)
        w = w + v
    return w


def rmsprop(w, slope, rates):
    v, r = 0, 0.5
    for rate in rates:
        g = slope(w + 0.3 * v)
        r = 0.8 * r + 0.2 * g**2
        v = 0.3 * v - rate * 0.7 * g / np.sqrt(r + 1e-3)
        w = w + v
    return w


def adam(w, slope, rates):
    m = v = 0
    for t, rate in enumerate(rates, 1):
        g = slope(w)
        m, v = 0.8 * m + 0.2 * g, 0.95 * v + 0.05 * g**2
        w = w - rate * 0.1 * w - rate * m / (1 - 0.8**t) / (np.sqrt(v / (1 - 0.95**t)) + 1e-3)
    return w


def adagrad(w, slope, rates):
    total = 0
    for rate in rates:
        g = slope(w)
        total = total + g**2
        w = w - rate * g / (np.sqrt(total) + 1e-3)
    return w


def rprop(w, slope, rates):
    size, last = np.full(len(w), 0.05), 0
    for rate in rates:
        g = slope(w)
        size[g * last > 0] *= 1.3
        size[g * last < 0] *= 0.4
        size = size.clip(0.01, 0.1)
        last = np.where(g * last < 0, 0, g)
        w = w - np.sign(last) * size * rate / 0.05
    return w


RULES = {
    "nesterov": (sg.Nesterov(0.05, momentum=0.8), nesterov),
    "rmsprop": (sg.RMSProp(0.05, momentum=0.3, decay=0.8, epsilon=1e-3, initial_square=0.5), rmsprop),
    "adam": (sg.Adam(0.05, beta1=0.8, beta2=0.95, epsilon=1e-3, weight_decay=0.1), adam),
    "adagrad": (sg.Adagrad(0.05, epsilon=1e-3), adagrad),
    "rprop": (sg.RProp(0.05, grow=1.3, shrink=0.4, least_step=0.01, largest_step=0.1), rprop),
}


def slope_of_mse(net, X, Y):
    return lambda w: gradient(lambda params: np.mean(errors(net, params, X, Y) ** 2), w)


@pytest.mark.parametrize("name", FIRST_ORDER)
@pytest.mark.parametrize(("build", "schedule"), [(mlp, None), (tdmlp, "linear")])
def test_a_trainer_follows_its_rule(name, build, schedule):
    (trainer, rule), net, (X, Y) = RULES[name], build(), table()
    rates = 0.05 * (1 - np.arange(12) / 12 if schedule else np.ones(12))
    expected = rule(net.params.copy(), slope_of_mse(net, X, Y), rates)
    sg.fit(net, X, Y, trainer, epochs=12, batch_size=None, schedule=schedule, scale=False)
    assert_allclose(net.params, expected, atol=1e-11)


@pytest.mark.parametrize("name", ["nesterov", "adam"])
def test_state_steps_and_rates_run_on_from_batch_to_batch(name):
    (trainer, rule), net = RULES[name], mlp()
    X, Y = (np.repeat(part, 12, axis=0) for part in table(1))  # equal rows make the shuffle irrelevant
    expected = rule(net.params.copy(), slope_of_mse(net, X, Y), 0.05 * (1 - np.arange(9) / 9))
    sg.fit(net, X, Y, trainer, epochs=3, batch_size=4, schedule="linear", scale=False)
    assert_allclose(net.params, expected, atol=1e-11)


def test_a_second_fit_starts_a_new_state():
    (trainer, rule), net, (X, Y) = RULES["adam"], mlp(), table()
    expected = net.params.copy()
    for _ in range(2):
        expected = rule(expected, slope_of_mse(net, X, Y), [0.05] * 3)
        sg.fit(net, X, Y, trainer, epochs=3, batch_size=None, scale=False)
    assert_allclose(net.params, expected, atol=1e-11)


def fit_briskly(net, X, Y, name, **options):
    if name in FIRST_ORDER:
        trainer = type(TRAINERS[name])(0.2 if name == "adagrad" else 0.02)
        sg.fit(net, X, Y, trainer, epochs=400, schedule="cosine", **options)
    else:
        sg.fit(net, X, Y, name, **options)


@pytest.mark.parametrize("name", TRAINERS)
class TestKnownProblems:
    def test_least_squares(self, name):
        net, (X, Y) = sg.MLP([3, 2], ["ident"], seed=0), table(100)
        design = np.column_stack([X, np.ones(100)])
        fit_briskly(net, X, Y, name)
        assert_allclose(net.predict(X), design @ np.linalg.lstsq(design, Y)[0], atol=0.01)

    def test_xor(self, name):
        net, X = sg.MLP([2, 8, 1], ["tanh", "logis"], seed=0), [[0, 0], [0, 1], [1, 0], [1, 1]]
        fit_briskly(net, X, [0, 1, 1, 0], name, loss="cross_entropy")
        assert net.classify(X).tolist() == [0, 1, 1, 0]

    def test_a_curve(self, name):
        net, X = sg.MLP([1, 12, 1], ["tanh", "ident"], seed=0), np.linspace(-3, 3, 200)[:, None]
        fit_briskly(net, X, np.sin(X), name)
        assert np.std(net.predict(X) - np.sin(X)) < 0.1  # the best line leaves 0.41

    def test_an_echo(self, name):
        net, u = sg.TDMLP([1, 6, 1], [4, 1], ["tanh", "ident"], seed=0), table(200)[0][:, 0]
        y = np.tanh(np.roll(u, 3) - u)
        fit_briskly(net, u, y, name)
        assert np.std((net.predict(u)[:, 0] - y)[3:]) < 0.05


@pytest.mark.parametrize("given", ["Adagrad", "adagrad", sg.Adagrad])
def test_a_name_or_a_class_means_the_defaults(given):
    net, twin = mlp(), mlp()
    sg.fit(net, *table(), given, epochs=2)
    sg.fit(twin, *table(), sg.Adagrad(), epochs=2)
    assert standing(net) == standing(twin)


def test_rprop_takes_the_full_batch():
    net, twin = mlp(), mlp()
    sg.fit(net, *table(), "rprop", epochs=3, batch_size=4)
    sg.fit(twin, *table(), "rprop", epochs=3, batch_size=None)
    assert standing(net) == standing(twin)


@dataclass(frozen=True)
class Clipped(sg.Trainer):
    limit: float = 0.1

    def update(self, w, g, state, rate, step):
        return w - rate / step * np.clip(g, -self.limit, self.limit), ()


@pytest.mark.parametrize("limit", [0.1, 0.02])
def test_a_users_trainer_follows_its_rule_and_resumes(limit, tmp_path):
    net, (X, Y) = mlp(), table()
    w = net.params.copy()
    for step in range(1, 6):
        w -= 0.5 / step * slope_of_mse(net, X, Y)(w).clip(-limit, limit)
    options = {"batch_size": None, "scale": False, "checkpoint": tmp_path / "run.sengi", "resume": True}
    for epochs in (2, 5):
        sg.fit(net, X, Y, Clipped(0.5, limit), epochs=epochs, **options)
    assert_allclose(net.params, w, atol=1e-12)


class Undeclared(Clipped):
    def __init__(self):
        self.floor = 0.1


class Branching(sg.Trainer):
    def update(self, w, g, state, rate, step):
        return w - rate if g > 0 else w + rate, ()


@pytest.mark.parametrize(
    ("trainer", "message"),
    [(Undeclared(), "'floor'.*dataclass"), (Clipped(limit=[1]), "'limit'.*tuple"), (Branching(), "np.where")],
)
def test_a_miswritten_trainer_is_refused(trainer, message):
    net = mlp()
    with pytest.raises(sg.InputError, match=message):
        sg.fit(net, *table(), trainer)
    assert standing(net) == standing(mlp())


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        *((type(TRAINERS[name]), "learning_rate", value) for name in FIRST_ORDER for value in (-1, "0.1")),
        (sg.Nesterov, "momentum", 1),
        (sg.RMSProp, "decay", 1.5),
        (sg.RMSProp, "initial_square", -1),
        (sg.Adam, "beta2", 1),
        (sg.Adam, "weight_decay", np.nan),
        (sg.Adagrad, "epsilon", 0),
        (sg.RProp, "grow", 0.5),
        (sg.RProp, "largest_step", 1e-9),
        (sg.LBFGS, "tolerance", 1),
        (sg.LBFGS, "weight_decay", -1),
        (sg.LevenbergMarquardt, "damping", 0),
    ],
)
def test_an_impossible_setting_is_refused(kind, setting, value):
    with pytest.raises(sg.InputError, match=f"{setting} must be a number"):
        kind(**{setting: value})


FACTORS = {  # with 0, 30, 50 and 80% done
    "linear": [1, 0.7, 0.5, 0.2],
    "cosine": [1, 0.79389, 0.5, 0.095492],
    "one_cycle": [0.04, 1, 0.81174, 0.18826],
    "exponential": [1, 0.25119, 0.1, 0.025119],
    "step": [1, 1, 0.1, 0.01],
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_named_schedule_sets_the_rate(name):
    history = sg.fit(mlp(), *table(), sg.Adam(0.01), epochs=10, batch_size=None, schedule=name).history
    assert_allclose([history[i].learning_rate / 0.01 for i in (0, 3, 5, 8)], FACTORS[name], rtol=1e-4)


def test_a_users_schedule_spans_thousands_of_updates():
    result = sg.fit(mlp(), *table(3000), sg.Adam(0.01), epochs=3, batch_size=1, schedule=np.square)
    done = np.array([2999, 5999, 8999]) / 9000
    assert_allclose([epoch.learning_rate for epoch in result.history], 0.01 * done**2)


@pytest.mark.parametrize(
    ("start", "update"), [(0.0, lambda w: (w, (w,))), ((), lambda w: w), ((0.0,), lambda w: (w, ()))]
)
def test_a_miswritten_rule_is_told_its_form(start, update):
    rule = type("Rule", (sg.Trainer,), {"start": lambda _: start, "update": lambda _, w, *rest: update(w)})
    with pytest.raises(sg.FormulaError, match="must return"):
        sg.fit(sg.MLP([1, 1], ["ident"]), [[0], [1]], [0, 1], rule())
