"""From the mean of many networks to a few of its units that behave as it does."""

from collections.abc import Iterator

import numpy as np

from sengi.checks import Array
from sengi.dynamics import narx
from sengi.dynamics.errors import rms, simulation_errors
from sengi.dynamics.folds import between
from sengi.dynamics.lags import regressors
from sengi.dynamics.records import Records
from sengi.network.network import Network

_PROBES, _GAINS = 5, (0.8, 1.25)
_MORE_UNITS = 1.3  # times as many
_TRACE = 1e-9  # of ridge for each row


def condensed(
    network: Network, records: Records, tolerance: float, largest: int, *, one_step: bool
) -> Network:
    """The smallest part of a NARX that follows it within `tolerance`, or else the closest of up to `largest` weights.

    Its free runs are followed on inputs besides those of the records, so that it keeps its ways beyond them too.
    """
    probes = _answered(network, records, one_step=one_step)
    spans, misses = between(probes, 0, probes.steps), dict[float, Network]()
    own = simulation_errors(network, probes, spans, one_step=True) if one_step else 0
    for part in _parts(network, probes):
        if misses and part.params.size > largest:
            break
        errors = simulation_errors(part, probes, spans, one_step=one_step) - own
        misses[float(np.nan_to_num(rms(errors), nan=np.inf))] = part
        if min(misses) <= tolerance:
            break
    return misses[min(misses)]


def _answered(network: Network, records: Records, *, one_step: bool) -> Records:
    """The network's free runs on the inputs as they are, and as they might be: shifted, reversed and scaled."""
    if one_step:
        return records
    random = np.random.default_rng(0)
    others = [
        np.roll(u[:: (-1) ** probe], random.integers(len(u)), axis=0) * random.uniform(*_GAINS)
        for probe in range(_PROBES)
        for u in records.u
    ]
    runs = network.predict(records.u, [y[: network.warmup] for y in records.y]) + network.predict(others)
    return records._replace(u=[*records.u, *others], y=runs)


def _parts(network: Network, records: Records) -> Iterator[Network]:
    """Ever more of its units, with their output weights fitted to stand in for the rest. The poles do not move."""
    lags, (linear, hidden, output) = narx.lags_of(network), narx.weights_of(network)
    X = regressors(records, between(records, 0, records.steps), *lags)[0]
    refitted = [*range(len(lags.inputs) * records.inputs), -1]
    terms = np.hstack([X[:, refitted], np.tanh(X @ hidden)])
    gram = terms.T @ terms + _TRACE * (len(X) + 1) * np.eye(terms.shape[1])
    wanted, given = gram[:, len(refitted) :] @ output, len(refitted)
    taken, enough = [], 1.0
    for term in _by_worth(gram, wanted, given):
        taken.append(term)
        if len(taken) - given >= min(enough, len(output)):
            weights, shortcut = np.linalg.solve(gram[np.ix_(taken, taken)], wanted[taken]), linear.copy()
            shortcut[refitted] += weights[:given]
            yield narx.build(
                lags, records, shortcut, hidden[:, np.array(taken[given:]) - given], weights[given:]
            )
            enough = (len(taken) - given) * _MORE_UNITS


def _by_worth(gram: Array, wanted: Array, given: int) -> Iterator[int]:
    """Orthogonal least squares (Chen et al. 1989): after the `given` terms, whichever explains most of what is left."""
    left = list(range(len(gram)))
    for step in range(len(gram)):
        worth = (wanted[left] ** 2).sum(axis=1) / gram.diagonal()[left]
        yield (term := left.pop(0 if step < given else int(worth.argmax())))
        share = gram[:, term] / gram[term, term]
        gram, wanted = gram - np.outer(share, gram[term]), wanted - np.outer(share, wanted[term])
