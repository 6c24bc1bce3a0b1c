"""Finding a loop's gains: those of a PI controller by evolution, and a network's by gradients through the plant."""

import math

import numpy as np

from sengi.checks import Array
from sengi.control.judging import settles
from sengi.control.laws import Gains, features, network_law, pi_law, trainable
from sengi.control.loop import ClosedLoop, Episodes
from sengi.control.rig import Rig
from sengi.control.track import Track
from sengi.evolution.strategies import CMAES
from sengi.evolution.tasks.base import episode_seeds, every_pair
from sengi.network.network import Network
from sengi.training.progress import Watcher
from sengi.training.trainers.first_order import Adam

_GRID = np.log(np.geomspace(0.01, 30, 12))  # of the loop gain, and of the integral's in the time to respond
_POPULATION, _EPISODES, _GENERATIONS = 16, 32, 12
_CALMER = 0.8 ** np.arange(8)
_LANES = 32
_WORK, _STEP_WORK = 6e10, 1500  # multiply-adds at an effort of 1, and what else a step of an episode costs
_FEWEST_UPDATES, _MOST_UPDATES = 20, 3000
_POOL = 2**19  # steps of the episodes that training draws on
_RATE, _WARM_UP = 0.02, 30  # and the updates over which it rises
_SETBACK = 1.3  # times the least cost, from which training goes back and halves its rate
_FLOOR = (
    0.03  # of the features' spread, so that what a PI controller never stirs is not magnified without end
)
_CHECKS = 20  # times in training at which the law is judged


def tuned_pi(task: Track, seed: int) -> tuple[Gains, bool]:
    """The loops are parted by the inverse of the plant's push. A grid finds their size, and CMA-ES all the rest.

    What is best on average may ring where the plant's gain is highest. It is then turned down.
    With the gains comes whether they settle.
    """
    rig, size = task.rig, len(task.rig.duty.held)
    parting = np.linalg.pinv(rig.pace.push, rcond=1e-3).T

    def gains(numbers: Array) -> Gains:
        """Each matrix has logarithms on its diagonal, and elsewhere shares of that."""
        logs = numbers[1:].reshape(2, size, size).diagonal(axis1=1, axis2=2)
        shares = np.where(np.eye(size, dtype=bool), 1, numbers[1:].reshape(2, size, size) / 3)
        proportional, integral = np.exp(logs.clip(-20, 20))[..., None] * shares @ parting
        return Gains(proportional, integral / rig.hold, 1 / (1 + math.exp(-np.clip(numbers[0], -6, 6))))

    def fitness(candidates: Array, episodes: int, *key: int) -> Array:
        laws = [pi_law(rig, gains(numbers)) for numbers in candidates]
        pairs = every_pair(len(laws), episode_seeds(episodes, seed, *key))
        scores = task.score(laws[0], np.array([law.params for law in laws]), *pairs)
        return np.nan_to_num(scores.reshape(len(laws), -1).mean(axis=1), nan=-np.inf)

    eye = np.eye(size).ravel()
    grid = np.array([np.r_[0, a * eye, (b + 2) * eye] for a in _GRID for b in _GRID])
    search = CMAES(0.5).start(grid[fitness(grid, _EPISODES // 4, 0).argmax()], _POPULATION, seed=seed)
    for generation in range(_GENERATIONS * size):
        search.tell(fitness(search.ask(), _EPISODES, 1, generation))
    best = gains(search.centre)
    calmer = (Gains(share * best.proportional, share * best.integral, best.unwinding) for share in _CALMER)
    return next(((each, True) for each in calmer if settles(rig, pi_law(rig, each))), (best, False))


def trained_network(
    rig: Rig, gains: Gains, steps: int, effort: float, seed: int, watcher: Watcher
) -> tuple[Network, bool]:
    """It starts as the PI controller, and ends as it was when it did best on other episodes, and still settled.

    With it comes whether it ever did.
    """
    random = np.random.default_rng([seed, 1])
    count = max(_POOL // steps, 4 * _LANES)
    pool, aside = (Episodes.drawn(rig, steps, n, random) for n in (count, 4 * _LANES))
    law = network_law(rig, gains, *_whitening(rig, gains, aside, random), random)
    loop, judge = (ClosedLoop(rig, law, steps, lanes) for lanes in (_LANES, 4 * _LANES))
    affordable = _WORK / (steps * _LANES * (loop.size + _STEP_WORK))
    updates = max(round(effort * min(affordable, _MOST_UPDATES)), _FEWEST_UPDATES)
    params, mask, adam = law.params.copy(), trainable(law, rig), Adam(beta2=0.99)
    state, usual, least, boldness, age = adam.start(), math.inf, math.inf, _RATE, 0
    best = [law]  # each did better than those before
    for update in range(updates + 1):
        if update % max(1, updates // _CHECKS) == 0 or update == updates:
            if (cost := judge.play(params, aside)) < least:
                best.append(law.like(params, 0))
                least = cost
            elif not cost < _SETBACK * least:
                params, state, boldness, age = best[-1].params.copy(), adam.start(), boldness / 2, 0
        watcher("training a network", update / updates)
        if update == updates:
            break
        loop.play(params, pool.some(random.integers(count, size=_LANES)))
        gradient = loop.gradient()[mask].astype(np.float64)
        if not 0 < (size := float(np.linalg.norm(gradient))) < math.inf:
            continue
        # An episode that has gone unstable has an enormous gradient, which must not drown all those after it.
        gradient *= min(1, 2 * usual / size)
        usual = size if usual == math.inf else 0.9 * usual + 0.1 * min(size, 2 * usual)
        age += 1
        rate = boldness * min(age / _WARM_UP, 1) * (1 + math.cos(math.pi * update / updates)) / 2
        params[mask], state = adam.update(params[mask], gradient, state, rate, age)
    return next(((each, True) for each in reversed(best) if settles(rig, each)), (best[-1], False))


def _whitening(
    rig: Rig, gains: Gains, episodes: Episodes, random: np.random.Generator
) -> tuple[Array, Array]:
    """The mean of the features under the PI controller, and a mixing that makes them unrelated and equally large."""
    keep = features(rig)[1]
    plain = network_law(rig, gains, 0 * keep, np.eye(len(keep)), random)
    loop = ClosedLoop(rig, plain, *episodes.upsets.shape[1:])
    loop.play(plain.params, episodes)
    values = np.nan_to_num(loop.signal(1).reshape(len(keep), -1).astype(np.float64)).clip(-10, 10)
    mean = values.mean(axis=1) * (keep == 0)
    sizes, directions = np.linalg.eigh(np.cov(values))
    return mean, directions / np.sqrt(sizes + _FLOOR**2)
