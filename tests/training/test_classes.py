"""What `fit` concludes from the targets: the loss, and whether a row has one class or many labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from training.by_hand import mlp, narx, standing, table

import sengi as sg

X, _ = table(200)
TAGS, NUMBERS = X > 0, X.argmax(axis=1)
ONE_HOT, WORDS = np.eye(3)[NUMBERS], np.array(["a", "b", "c"])[NUMBERS]
SHARES = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
GAPPY = np.where(abs(X) < 0.1, np.nan, TAGS)


@pytest.mark.parametrize("trainer", ["adam", "lbfgs", "levenbergmarquardt"])
@pytest.mark.parametrize(
    ("outputs", "last", "Y", "loss"),
    [
        *((3, "softmax", Y, "cross_entropy") for Y in (WORDS, NUMBERS, ONE_HOT, SHARES)),
        *((3, "logis", Y, "cross_entropy") for Y in (WORDS, ONE_HOT, TAGS, GAPPY)),
        *((1, "logis", Y, "cross_entropy") for Y in (TAGS[:, 0], 1.0 * TAGS[:, 0], 2 * TAGS[:, 0] - 1)),
        (3, "softmax", 0.01 + 0.98 * ONE_HOT, "mse"),
        (1, "logis", SHARES[:, 0], "mse"),
        (3, "ident", ONE_HOT, "mse"),
    ],
)
def test_the_default_loss_suits_the_output_and_the_targets(outputs, last, Y, loss, trainer):
    unnamed, named = mlp(outputs, last), mlp(outputs, last)
    history = sg.fit(unnamed, X, Y, trainer, epochs=2, validation=(X, Y)).history
    assert history == sg.fit(named, X, Y, trainer, epochs=2, validation=(X, Y), loss=loss).history
    assert standing(unnamed) == standing(named)


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (lambda: mlp(3, "logis"), {"trainer": sg.LevenbergMarquardt(bayesian=True)}),
        (lambda: mlp(3, "logis", dropout=[0, 0.1]), {}),
        (lambda: narx(3, "logis"), {"free_run": True}),
    ],
    ids=["bayesian", "dropped outputs", "free run"],
)
def test_what_cross_entropy_cannot_serve_trains_on_squared_error(build, options):
    unnamed, named = (sg.fit(build(), X, ONE_HOT, epochs=1, loss=loss, **options) for loss in (None, "mse"))
    assert unnamed.history == named.history


def test_a_run_on_the_default_loss_resumes(tmp_path):
    for epochs in (2, 4):
        sg.fit(resumed := mlp(3, "softmax"), X, WORDS, epochs=epochs, checkpoint=tmp_path / "a", resume=True)
    result = sg.fit(unbroken := mlp(3, "softmax"), X, WORDS, epochs=4, validation=(X, WORDS))
    assert standing(resumed) == standing(unbroken)
    assert_allclose(result.history[-1].validation_loss, -np.log(resumed.predict(X)[ONE_HOT == 1]).mean())


def test_softmax_is_refused_several_labels_on_a_row():
    with pytest.raises(sg.InputError, match="end the network in 'logis'"):
        sg.fit(mlp(3, "softmax"), X, TAGS)


def taught(Y, **options):
    sg.fit(net := mlp(3, "logis"), X, Y, sg.Adam(0.05), epochs=30, **options)
    return net


@pytest.mark.parametrize("loss", [None, "mse"])
@pytest.mark.parametrize("Y", [TAGS, GAPPY, 0.1 + 0.8 * TAGS], ids=["plain", "gaps", "smoothed"])
def test_a_multi_label_network_decides_each_label(Y, loss, tmp_path):
    sg.save(net := taught(Y, loss=loss), tmp_path / "net.sengi")
    for each in (net, net.copy(), sg.load(tmp_path / "net.sengi")):
        assert np.mean(each.classify(X) == TAGS) > 0.95
        assert each.classify([1, -1, 1]).tolist() == [1, 0, 1]
        assert_array_equal(each.classify([X, X])[1], each.predict(X) > 0.5)


def test_rows_with_no_label_make_it_multi_label_too():
    assert taught(ONE_HOT * TAGS).classify([-2, -2, -2]).tolist() == [0, 0, 0]


def test_a_later_batch_with_one_label_on_each_row_changes_nothing():
    sg.fit(net := taught(TAGS), X, ONE_HOT, epochs=1)
    assert net.classify(X).shape == (200, 3)


def test_the_classic_trainers_see_it_too():
    assert sg.gdmtrain(mlp(3, "logis"), X.T, TAGS.T, maxiter=1, verbose=False).classify(X).shape == (200, 3)


@pytest.mark.parametrize(
    ("Y", "expected"),
    [(ONE_HOT, NUMBERS), (0.01 + 0.98 * ONE_HOT, NUMBERS), (SHARES, NUMBERS), (WORDS, WORDS)],
)
def test_sigmoids_that_are_taught_one_class_give_one(Y, expected):
    assert np.mean(taught(Y).classify(X) == expected) > 0.9
