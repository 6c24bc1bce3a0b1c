"""What an RNN learns with the defaults, and how its runs are batched, validated and resumed."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from training.test_derivatives import check, expected, recording

import sengi as sg
from sengi.training.data.runs import cut_into_pieces
from sengi.training.plan import TRAINERS


def rnn(last="ident", outputs=1, units=8, **options):
    return sg.RNN([2, units, outputs], ["tanh", last], seed=0, **options)


def series(rows, seed=0):
    """The present inputs explain a tenth of the target's variance."""
    X = np.random.default_rng(seed).normal(size=(rows, 2))
    return X, 50 + 10 * (lfilter([0.3], [1, -0.9], X[:, 0]) + np.tanh(lfilter([0, 0, 0, 1], 1, X[:, 1])))


def cue(seed):
    """The first row alone tells the label, and the last alone has one."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(10, 20), 2)) * [0, 1]
    X[0, 0] = rng.choice([-1, 1])
    return X, np.array([None] * (len(X) - 1) + ["left" if X[0, 0] < 0 else "right"])


@pytest.mark.parametrize(("count", "rows"), [(1, 1500), (75, 20)])
def test_the_defaults_learn_numbers_that_need_memory(count, rows):
    net, (X, y) = rnn(), series(300, seed=99)
    sg.fit(net, *zip(*(series(rows, seed) for seed in range(count)), strict=True))
    assert np.mean((net.predict(X)[:, 0] - y) ** 2) < 0.05 * y.var()


def test_the_defaults_learn_the_labels_of_one_long_recording():
    net, (X, y) = rnn("softmax", 2), series(2000)
    labels = np.where(y > 50, "high", "low")
    sg.fit(net, X[:1500], labels[:1500])
    assert np.mean(net.classify(X)[1500:] == labels[1500:]) > 0.9


def test_the_defaults_learn_a_label_at_the_end_of_each_recording():
    net, (X, Y) = rnn("logis"), zip(*map(cue, range(350)), strict=True)
    sg.fit(net, X[:300], Y[:300])
    assert [labels[-1] for labels in net.classify(X[300:])] == [labels[-1] for labels in Y[300:]]


@pytest.mark.parametrize("name", TRAINERS)
def test_every_trainer_lowers_the_loss(name):
    history = sg.fit(rnn(), *series(200), name, epochs=8).history
    assert history[-1].loss < history[0].loss


@pytest.mark.parametrize(
    ("loss", "last"), [("binary", "logis"), ("categorical", "softmax"), ("poisson", "exp")]
)
def test_the_derivatives_of_likelihoods(loss, last):
    net = rnn(last, 3, 3, dtype=float)
    check(net, [recording(net, 9, loss), recording(net, 5, loss)], loss)


@pytest.mark.parametrize(("batch", "steps"), [(None, 1), (8, 3), (4, 6)])
def test_batches_add_up_to_the_whole_gradient(batch, steps):
    """The steps are so short that all the batches see the same weights, to about eight digits."""
    net = rnn(dtype=float)
    (X, Y, weights), moved = recording(net, 25), net.copy()
    sg.fit(moved, X, Y, sg.Nesterov(1e-9, 0), epochs=1, batch_size=batch, row_weights=weights, scale=False)
    gradient = expected(net, [(X, Y, weights)])[1]
    assert_allclose((net.params - moved.params) / (1e-9 * steps), gradient, rtol=1e-5, atol=1e-6)


def test_pieces_score_each_target_once_and_leave_no_row_unread():
    scored = np.zeros(1000, bool)
    scored[[200, 201, 202, 203, 600, 601, 602, 603, 604]] = True
    pieces = cut_into_pieces(np.array([[5, 6, 605]]), scored, 1)
    assert pieces.tolist() == [[5, 200, 204], [204, 600, 604], [540, 604, 605]]


def test_dropout_follows_the_gradient_of_a_network_without_some_units():
    net = rnn(units=2, dropout=0.5, dtype=float)
    X, Y, _ = recording(net, 12)

    def gradient(kept):
        def loss(params):
            thinned = net.like(params)
            for weights in (thinned.recurrent_weights[0], thinned.weights[1]):
                weights *= 2 * np.array(kept)[:, None]
            return np.mean((reference.recur(thinned, X) - Y)[1:] ** 2)

        return reference.finite_differences(loss, net.params)

    gradients, met = np.array([gradient(kept) for kept in np.ndindex(2, 2)]), set()
    for seed in range(8):
        moved = net.copy()
        sg.fit(moved, X, Y, sg.Nesterov(1e-6, 0), epochs=1, batch_size=None, scale=False, seed=seed)
        distances = abs((net.params - moved.params) / 1e-6 - gradients).max(axis=1)
        assert distances.min() < 1e-6
        met.add(distances.argmin())
    assert len(met) > 2


def test_validation_is_a_later_block_with_the_state_that_leads_up_to_it():
    net, (X, y) = rnn(dtype=float), series(101)
    result = sg.fit(net, X, y, epochs=1, validation=0.25)
    assert result.history[0][2] == pytest.approx(np.mean((net.predict(X)[:, 0] - y)[76:] ** 2))


@pytest.mark.parametrize(("trainer", "dropout"), [("adam", 0.2), ("levenbergmarquardt", 0)])
def test_a_checkpoint_resumes_exactly(trainer, dropout, tmp_path):
    whole, parted, options = rnn(dropout=dropout), rnn(dropout=dropout), {"validation": 0.2}
    sg.fit(whole, *series(200), trainer, epochs=6, **options)
    for epochs in (3, 6):
        sg.fit(
            parted,
            *series(200),
            trainer,
            epochs=epochs,
            checkpoint=tmp_path / "run.sengi",
            resume=True,
            **options,
        )
    assert_array_equal(parted.params, whole.params)
