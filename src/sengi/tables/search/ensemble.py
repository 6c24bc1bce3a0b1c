"""An ensemble, and the mix of the trials of a search that it follows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.tables.columns.whitening import Whitening
from sengi.tables.search.goals import CLASSES
from sengi.tables.search.recipes import STEP, explore, usual_epochs, usual_recipe
from sengi.tables.search.trials import RecipeTrial, RecipeTrials
from sengi.training.history import Epoch

if TYPE_CHECKING:
    from sengi.tables.bounds.noise import Noise

_FEW_ROWS = 12_000  # on which members are cheap, and differ more
_SEATS_ON_FEW, _SEATS_ON_MANY = 8, 4  # for members that see every row, at an effort of 1
_GLANCE_FOLDS = 2
_SHARPNESSES = np.exp(np.linspace(-0.7, 0.7, 15))
_SHARPNESS_DOUBT = 0.15  # the deviation of its logarithm, before any row is seen


class Ensemble(NamedTuple):
    """Networks whose outputs are averaged. Each reads as many of the encoded inputs as it has.

    Where an identifier is an input, a row with a new one goes to the `fallback`, which was fitted without them.
    """

    members: list[Network]
    curve: list[Epoch]  # of one member that had rows held out
    noise: "Noise | None" = None  # in a regressor
    fallback: "Ensemble | None" = None

    @property
    def networks(self) -> list[Network]:
        return self.members + (self.fallback.members if self.fallback else [])

    @property
    def outputs(self) -> int:
        return self.members[0].topology.outputs

    def predict(self, inputs: Array) -> Array:
        return mean_outputs(self.members, inputs)


class Found(NamedTuple):
    ensemble: Ensemble
    held_outputs: Array  # of a like mix of networks, on the rows that were held out from them
    whitening: Whitening | None = None  # that some members rely on


def mean_outputs(members: Sequence[Network], inputs: Array) -> Array:
    outputs = (member.predict(inputs[:, : member.topology.inputs]) for member in members)
    return sum(outputs, np.zeros(1)) / max(len(members), 1)


def find_ensemble(trials: RecipeTrials) -> Found:
    """Each seat in the best mix goes to a new network that sees every row, and to one of its trial's own."""
    size = _SEATS_ON_FEW if trials.rows < _FEW_ROWS else _SEATS_ON_MANY
    size = max(1, round(size * trials.options.effort**0.5))
    if not trials.folds:
        usual = usual_recipe(trials)
        members = trials.on_every_row(usual._replace(epochs=usual_epochs(trials, usual)), size)
        return Found(Ensemble([member.network for member in members], []), trials.data.y[:0])
    team = best_mix(trials, explore(trials), size)
    networks = [
        member.network
        for trial, seats in team
        for member in (
            *trials.on_every_row(trial.recipe, seats),
            *trial.members[: 1 if trials.is_in_time else seats],
        )
    ]
    if trials.options.goal is CLASSES:
        sharpness = best_sharpness(trials, team)
        for network in networks:
            network.topology.matrix(network.params, len(network.topology.layers) - 1)[:] *= sharpness
    outputs = sum((seats / size * trial.outputs for trial, seats in team), np.zeros(1))
    whitening = next((trial.recipe.whitening for trial, _ in team if trial.recipe.whitening), None)
    curve = max(team, key=lambda pair: pair[1])[0].members[0].curve
    return Found(Ensemble([*networks], curve), outputs, whitening)


def best_mix(trials: RecipeTrials, done: list[RecipeTrial], size: int) -> list[tuple[RecipeTrial, int]]:
    """Trials and their seats. Each seat in turn goes to the one that helps the mean most (Caruana et al. 2004)."""
    seats, total = Counter[int](), np.zeros(1)
    for taken in range(1, size + 1):
        best = int(np.argmin([trials.error((total + trial.outputs) / taken) for trial in done]))
        seats[best], total = seats[best] + 1, total + done[best].outputs
    return [(done[place], seats[place]) for place in sorted(seats)]


def best_sharpness(trials: RecipeTrials, team: list[tuple[RecipeTrial, int]]) -> float:
    """The likeliest factor on every member's logits, given the held-out rows (Guo et al. 2017)."""

    def surprise(sharpness: float) -> float:
        powers = [trial.outputs**sharpness for trial, _ in team]
        chances = [power / power.sum(axis=1, keepdims=True) for power in powers]
        error = trials.error(np.average(chances, axis=0, weights=[seats for _, seats in team]))
        return len(trials.held) * error + (math.log(sharpness) / _SHARPNESS_DOUBT) ** 2 / 2

    return min(_SHARPNESSES.tolist(), key=surprise)


def glance(trials: RecipeTrials) -> float:
    """The held-out error of one short trial, or 0 if no rows can be held out."""
    if not trials.folds:
        return 0
    usual = usual_recipe(trials)
    epochs, trials = (
        usual.epochs or math.ceil(usual_epochs(trials, usual) / STEP),
        trials.on_folds(_GLANCE_FOLDS),
    )
    return trials.tried(usual._replace(epochs=epochs)).error
