"""Training and judging candidate models on the folds, within a budget of work."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from sengi.checks import Array
from sengi.dynamics import crew, structures
from sengi.dynamics.errors import rms, simulation_errors
from sengi.dynamics.folds import Span, TimeFold, length, make_folds, thinned, with_past
from sengi.dynamics.guided import Guided
from sengi.dynamics.lags import Limits, Pattern, wandering
from sengi.dynamics.records import Records
from sengi.dynamics.stability import Confinement
from sengi.dynamics.state_space import Subspace
from sengi.dynamics.work import Work, epoch_cost, stride_for
from sengi.network.budget import network_bytes
from sengi.network.network import Network
from sengi.training.progress import Watcher
from sengi.training.trainers.marquardt import Guidance

T = TypeVar("T")
R = TypeVar("R")

RUN = 1024  # steps in a free run while training
FIRST_ROWS = 16_000  # that the search trains on, until more are shown to pay
MORE_ROWS = 3  # times as many
_VALUES_PER_WEIGHT = 30
WORTH_IT = 0.97  # the share of the error that something more complex must come down to
_SURELY_WORTH_IT = 0.99  # the same on a long log, whose errors are measured closely
_FEW_VALUES = 2000  # measured outputs
_WANDERS_FOR = 0.1  # of a record
NEGLIGIBLE = 1e-9  # an error in standard units
_WORTH_A_THREAD = 9e6  # cycles in an epoch. A lighter one is mostly Python, which holds the GIL.
_ROUGHLY, _CLOSELY = 1e-3, 1e-5  # the least relative gain of an epoch. Only a long log rewards a close fit.
_ENOUGH = (
    0.9  # of a step's promised gain. On a long log, the last corrections keep a slow plant from drifting.
)
_PATIENCE = 12  # epochs
_LARGEST_DAMPING = 0.01


class SearchTerms(NamedTuple):
    """The user's options, and what was found of the whole log, of which a search may get a part."""

    structure: str | None
    feedthrough: bool | None
    horizon: int
    effort: float
    threads: int
    seed: int
    watcher: Watcher
    under_feedback: bool
    is_short: bool


class Candidate(NamedTuple):
    """A model for each fold, and their error on the steps that each did not see: in all, and by quarters."""

    members: list[Network]
    pattern: Pattern
    error: float
    quarters: Array
    run: int | None = None  # the steps in its training runs: 0 for one-step errors, None if untrained

    @property
    def is_exact(self) -> bool:
        return self.error < 2 * NEGLIGIBLE

    @property
    def size(self) -> int:
        return self.members[0].params.size

    @property
    def units(self) -> int:
        return structures.units_of(self.members[0])


class Trials(ABC):
    """What a search asks of its data. A plant and a lone series each answer in their own way."""

    short_orders: ClassVar[tuple[int, ...]]  # of the linear models that networks always start from
    # A wandering output will leave the range of the data, where only an integrator still holds.
    integrator_discount: ClassVar[float]
    proof_of_instability: ClassVar[float]  # the share of the best stable model's error that it takes
    luck: ClassVar[float]  # by so many times the best of many networks may lead their mean, on a short log
    run: int  # how networks are trained, as in `Candidate`
    largest_pole: float
    largest_network, largest_merged = 3000, 12_000  # parameters

    def __init__(self, records: Records, limits: Limits, settings: SearchTerms) -> None:
        self.records, self.limits, self.settings = records, limits, settings
        self.is_short, self.random = settings.is_short, np.random.default_rng(settings.seed)
        self.folds = make_folds(records, limits.any, short=self.is_short)
        self.subspaces: dict[tuple[int, ...], list[Subspace]] = {}  # of the folds, by their dead times
        self.limit_to(math.inf)
        self.wanderers = wandering(records, _WANDERS_FOR)
        self.worth_it = WORTH_IT if self.is_short else _SURELY_WORTH_IT
        # Luck matters most on very little data, and a long log has one fold to train where a short one has four.
        self.tries = 1 if self.is_short and records.values >= _FEW_VALUES else 2
        self.restarts = math.ceil(settings.effort * self.tries)

    @abstractmethod
    def patterns(self) -> list[Pattern]:
        """The lags of the linear models to try."""

    @abstractmethod
    def sizes(self, members: Sequence[Network]) -> tuple[float, Array]:
        """The held-out error by which models are chosen: in all, and by quarters."""

    @abstractmethod
    def refined(self, linear: Candidate, allowance: float) -> Candidate:
        """A least-squares model, made stable and fitted on in the way that it is judged, within so much work."""

    @abstractmethod
    def margin(self, rival: Candidate, simpler: Candidate) -> float:
        """By how much a more complex model must lower the logarithm of the error, to be chosen."""

    @abstractmethod
    def guidance(self, member: Network, pattern: Pattern, run: int, errors: Array) -> Guidance:
        """How to train a member that makes these errors on its training steps."""

    def may_integrate(self) -> list[int]:
        return self.wanderers

    def affords_networks(self) -> bool:
        return self.settings.structure != "linear"

    def baselines(self) -> list[Candidate]:
        """Further linear models that may be chosen."""
        return []

    def judged(self, members: list[Network], pattern: Pattern, run: int | None = None) -> Candidate:
        if not all(map(self.has_room_for, members)):
            return Candidate(members, pattern, math.inf, np.full(4, math.inf), run)
        return Candidate(members, pattern, *self.sizes(members), run)

    def limit_to(self, max_bytes: float) -> None:
        """Start afresh, with no model larger than this."""
        self._max_bytes, self.rows = max_bytes, FIRST_ROWS
        self.work = Work(self.settings.effort, self.records.steps)

    def has_room_for(self, member: Network) -> bool:
        return self._max_bytes == math.inf or network_bytes(member.topology) <= self._max_bytes

    def simulation_errors(self, members: Sequence[Network], *, one_step: bool) -> Array:
        pairs = zip(members, self.folds, strict=True)
        return np.concatenate(
            [simulation_errors(m, self.records, f.held_out, one_step=one_step) for m, f in pairs]
        )

    def charged(self, candidate: Candidate) -> float:
        return candidate.error * (self.integrator_discount if candidate.pattern.integrating else 1)

    def is_clearly_better(self, rival: Candidate, simpler: Candidate) -> bool:
        return self.charged(rival) < self.charged(simpler) * math.exp(-self.margin(rival, simpler))

    def confinement(self, member: Network, pattern: Pattern) -> Confinement:
        return Confinement(member.topology, self.largest_pole, len(pattern.integrating))

    def stabilised(self, candidate: Candidate) -> Candidate:
        """With no pole beyond the largest. If that cannot be done, its error is infinite."""
        found = [self.confinement(m, candidate.pattern).drawn_in(m.params) for m in candidate.members]
        pairs = [
            (m, params) for m, params in zip(candidate.members, found, strict=True) if params is not None
        ]
        if len(pairs) < len(found):
            return candidate._replace(error=math.inf)
        if all(params is member.params for member, params in pairs):
            return candidate
        return self.judged(
            [member.like(params) for member, params in pairs], candidate.pattern, candidate.run
        )

    def trained(self, members: list[Network], pattern: Pattern, run: int, epochs: int) -> Candidate:
        """Each member after up to `epochs` of Levenberg-Marquardt on about `rows` of its training steps."""

        def train(pair: tuple[Network, TimeFold]) -> Network:
            member, (training, held_out) = pair
            return self.train(member, pattern, training, run, epochs, held_out)

        pairs = list(zip(members, self.folds, strict=True))
        return self.judged(list(self.each(train, pairs, members)), pattern, run)

    def each(self, function: Callable[[T], R], items: Sequence[T], models: Sequence[Network]) -> Iterator[R]:
        """As `map`, with threads if the `models` that it trains are worth them. It must not ask what work is left."""
        is_heavy = sum(map(self.epoch_cost, models)) > _WORTH_A_THREAD * len(self.folds) * len(models)
        return crew.side_by_side(function, items, self.settings.threads if is_heavy else 1)

    def feed(self, member: Network) -> None:
        """Train on more rows from now on, if the member has outgrown these."""
        if _VALUES_PER_WEIGHT * member.params.size > self.rows * self.records.outputs:
            self.rows *= MORE_ROWS

    def affordable_epochs(self, member: Network) -> int:
        return math.floor(self.work.left / self.epoch_cost(member))

    def epoch_cost(self, member: Network) -> int:
        """In all the folds."""
        return len(self.folds) * epoch_cost(member.topology, min(self.rows, length(self.folds[0].training)))

    def train(
        self,
        member: Network,
        pattern: Pattern,
        spans: list[Span],
        run: int,
        epochs: int,
        held_out: Sequence[Span] = (),
    ) -> Network:
        """A trained copy. The evidence sets the weight decay, and the damping starts in proportion to the error.

        On a plant's short log, a network also stops early, by the `held_out` steps.
        """
        cost, units = self.epoch_cost(member) // len(self.folds), structures.units_of(member)
        errors = simulation_errors(member, self.records, thinned(spans, 2 * RUN, RUN), one_step=not run)
        pieces = thinned(spans, self.rows, max(2 * RUN, min(run, self.rows // 4)))
        u, y = with_past(self.records, pieces, member.warmup)
        stride = stride_for(member.topology, sum(int(np.isfinite(part).sum()) for part in y))
        guidance = self.guidance(member, pattern, run, errors)
        if self.is_short:
            guidance = guidance._replace(shared=False, enough=_ENOUGH)
        trainer = Guided(
            guidance=partial(guidance._replace, stride=stride),
            bayesian=True,
            damping=float(np.fmin(max(float(rms(errors)) ** 2, 1e-12), _LARGEST_DAMPING)),
            tolerance=_CLOSELY if units and not self.is_short else _ROUGHLY,
        )
        stops_early = held_out and units and self.is_short and self.records.inputs

        def count(_: object) -> None:
            self.work.spend(cost)
            done = min(self.work.spent / self.work.budget, 1)
            self.settings.watcher(f"{units} units, {member.params.size} parameters", done)
            crew.heed_ctrl_c()

        return trainer.trained(
            member,
            u,
            y,
            run,
            epochs=epochs,
            validation=with_past(self.records, list(held_out), member.warmup) if stops_early else None,
            patience=_PATIENCE,
            callbacks=count,
            threads=1 if self.is_short else crew.threads_for_one_part(self.settings.threads),
        )
