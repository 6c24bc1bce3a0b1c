"""One more pass of a fitted ensemble over new rows."""

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.tables.search.ensemble import MOST_ERRORS, Ensemble
from sengi.training.fit import fit
from sengi.training.trainers.first_order import Adam, Trainer


def updated(
    ensemble: Ensemble,
    inputs: Array,
    targets: Array,
    weights: Array,
    is_new: Array,
    *,
    trainer: Trainer | None,
    loss: str,
    seed: int,
) -> Ensemble:
    """A copy after the pass. Its errors before it, on the rows that are new to it, join the held-out ones."""
    errors = ensemble.predict(inputs) - targets
    trainer = trainer or _gentle_adam(errors[weights > 0])

    def trained(member: Network, seed: int) -> Network:
        own = inputs[:, : member.topology.inputs]
        result = fit(member, own, targets, trainer, epochs=1, loss=loss, row_weights=weights, seed=seed)
        if result.reason == "interrupted":
            raise KeyboardInterrupt
        return member

    return ensemble._replace(
        members=[trained(member.copy(), seed + number) for number, member in enumerate(ensemble.members)],
        errors=np.concatenate([ensemble.errors, errors[is_new & (weights > 0)]])[-MOST_ERRORS:],
    )


def _gentle_adam(errors: Array) -> Adam:
    """A new Adam moves every weight by its full rate, however small the gradient. So the rate shrinks with the
    rows and with their errors, or else a few more rows would spoil a precise model."""
    size = np.sqrt(np.nansum(errors**2) / max(len(errors), 1))
    rate = 2e-3 * min(1, len(errors) / 32) ** 0.5 * min(1, 2 * size)
    return Adam(max(rate, 1e-12), beta2=0.95)
