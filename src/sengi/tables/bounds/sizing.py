"""Learning a regressor's noise from its errors on held-out rows."""

import math
from itertools import product

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.tables.batch import Batch
from sengi.tables.bounds.noise import MOST_ERRORS, Law, Noise
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.search.ensemble import scale_outputs
from sengi.tables.search.goals import SIZES
from sengi.tables.search.members import SPARSE, Recipe
from sengi.tables.search.mixing import Team, wobble
from sengi.tables.search.sparse_adam import SparseAdam
from sengi.tables.search.trials import RecipeTrials

EVIDENT = 2.0  # the gain in log-likelihood that luck seldom gives
_MOST_ROWS, _FEWEST_ROWS = 5000, 100  # for networks to learn from
_HIDDEN, _ROWS_SEEN, _MOST_EPOCHS = (16,), 25_000, 30
_STYLE = SPARSE._replace(trainer=SparseAdam(0.01, beta2=0.99, weight_decay=0.02, z=1.4))
_EVERY_FOLD = 1000  # an effort that holds out each row in turn
_BASES, _POWERS = (0.003, 0.03, 0.3), (0.25, 0.5, 0.75, 1.0, 1.25)
_TRUSTS = np.linspace(0.25, 1.5, 6)  # factors on what the networks say
_LEAST_KEPT = 0.4  # of the variance of held-out errors
_WILDEST = 0.99  # the quantile at which errors are cut for fitting, so that a few cannot steer it


def learn_noise(trials: RecipeTrials, team: Team, levels: Array, errors: Array, are_zero: Array) -> Noise:
    """From the held-out rows of a search. Where most targets are zero, the others alone shape the sizes."""
    some = trials.random.permutation(len(errors))[:_MOST_ROWS]
    levels, errors, are_zero = levels[some], errors[some], are_zero[some]
    is_mostly_zero = 2 * are_zero.sum(axis=0) > (~np.isnan(errors)).sum(axis=0)
    sizes = np.where(are_zero & is_mostly_zero, np.nan, abs(errors))
    law = Law(*np.transpose([_best_law(*pair) for pair in zip(levels.T, sizes.T, strict=True)]))
    fits = [(law, *_local_sizes(trials, trials.held[some], sizes / law(levels)))]
    if law.power.any() and fits[0][1]:  # it may stand in for an input, which networks follow better alone
        fits.append((Law.even(len(law.power)), *_local_sizes(trials, trials.held[some], sizes)))
    law, members, rest = max(fits, key=lambda fit: sum(map(gain, sizes.T, (fit[0](levels) * fit[2]).T)))

    some, sizes, errors = some[:MOST_ERRORS], (law(levels) * rest)[:MOST_ERRORS], errors[:MOST_ERRORS]
    columns = zip(errors.T, sizes.T, wobble(trials, team, some).T, strict=True)
    kept, powers = map(np.array, zip(*(_without_wobble(*column) for column in columns), strict=True))
    for member in members:
        scale_outputs(member, powers)
    law = law._replace(power=law.power * powers)
    return Noise(law, members, errors * kept.T / sizes**powers, are_zero[:MOST_ERRORS])


def gain(sizes: Array, expected: Array) -> float:
    """The log-likelihood that Laplace errors of these `sizes` gain by going as `expected`, and not all alike."""
    known = ~np.isnan(sizes)
    if not sizes[known].any():
        return 0.0
    sizes, expected = sizes[known], expected[known]
    return math.log(_typical(sizes) / _typical(sizes / expected)) * len(sizes) - np.log(expected).sum()


def _typical(sizes: Array) -> float:
    return float(np.mean(_tamed(sizes)))


def _tamed(sizes: Array) -> Array:
    return np.minimum(sizes, np.quantile(sizes[sizes > 0], _WILDEST))


def _without_wobble(errors: Array, sizes: Array, wobbles: Array) -> tuple[Array, float]:
    """The share of each error that the ensemble will still make, and the power on the sizes that follows that.

    Quiet rows owe more of their errors to the wobble, so the share is worked out for each quarter by size.
    """
    kept, known = np.ones(len(errors)), np.flatnonzero(~np.isnan(errors))
    if len(known) < _FEWEST_ROWS:
        return kept, 1.0
    is_even = np.ptp(sizes[known]) < 1e-6
    for rows in np.array_split(known[np.argsort(sizes[known])], 1 if is_even else 4):
        own, whole = (np.mean(squares[rows] / sizes[rows] ** 2) for squares in (wobbles, errors**2))
        kept[rows] = math.sqrt(max(1 - own / (whole + 1e-300), _LEAST_KEPT))
    slope = 0 if is_even else np.polyfit(np.log(sizes[known]), np.log(kept[known]), 1)[0]
    return kept, 1 + float(np.clip(slope, -0.5, 0.5))


def _best_law(levels: Array, sizes: Array) -> Array:
    """The fields of the likeliest law for one target. Its bracket is 1 on average."""
    even = Law.even(1)
    if not len(levels) or not (height := levels.mean() - (low := np.quantile(levels, 0.01))) > 1e-6:
        return np.ravel(even)
    laws = [Law(*np.c_[[low, base, (1 - base) / height, power]]) for base, power in product(_BASES, _POWERS)]
    best = max(laws, key=lambda law: gain(sizes, law(levels)))
    return np.ravel(best if gain(sizes, best(levels)) > EVIDENT else even)


def _local_sizes(search: RecipeTrials, rows: Array, sizes: Array) -> tuple[list[Network], Array]:
    """Networks for the logarithm of the `sizes` on these rows, if they evidently follow the inputs.

    With them comes the size that each row gets from the network that never saw it.
    """
    log_sizes, is_rich = np.zeros(sizes.shape), (sizes > 0).sum(axis=0) >= _FEWEST_ROWS
    if not is_rich.any():
        return [], np.exp(log_sizes)
    y = np.full(sizes.shape, np.nan)
    y[:, is_rich] = np.column_stack([_tamed(own) / _typical(own[own > 0]) for own in sizes.T[is_rich]])
    groups = np.append(search.groups, search.rows + np.arange(len(search.data.y) - search.rows))
    table, weights = [values[rows] for values in search.data.table], search.data.weights[rows]
    effects = search.data.effects
    data = Batch(
        table, y, weights, group_numbers(groups[rows]), effects=None if effects is None else effects[rows]
    )
    options = search.options._replace(effort=_EVERY_FOLD, trainer=None, activation=None, goal=SIZES)
    trials = RecipeTrials(search.encoding, data, options, search.seed(), search.watcher)
    if not trials.folds or any(np.isnan(y[fold.training]).all() for fold in trials.folds):
        return [], np.exp(log_sizes)
    (trial,) = trials.tried(Recipe(_HIDDEN, min(_ROWS_SEEN // len(y), _MOST_EPOCHS), fine=True, style=_STYLE))
    log_sizes[trials.held] = trial.outputs
    trusts = np.array([_best_trust(*pair) for pair in zip(log_sizes.T, y.T, strict=True)])
    members: list[Network] = [member.network for member in trial.members if trusts.any()]
    for member in members:
        scale_outputs(member, trusts)
    return members, np.exp(log_sizes * trusts)


def _best_trust(log_sizes: Array, sizes: Array) -> float:
    gains = [gain(sizes, np.exp(trust * log_sizes)) for trust in _TRUSTS]
    return _TRUSTS[np.argmax(gains)] if max(gains) > EVIDENT else 0.0
