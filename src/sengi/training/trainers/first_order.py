"""`Trainer`, and the first-order ones. Each of those is a formula for one parameter, and knows nothing of networks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeAlias

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.training.data.job import Job
from sengi.training.trainers.epochs import OnRuns, OnSamples
from sengi.training.trainers.optimiser import Optimiser, Pace

State: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Trainer(checks.Settings, ABC):
    """An update rule. To add one, subclass this as a frozen dataclass and write the rule with NumPy's
    elementwise functions; it is traced and compiled like an activation."""

    learning_rate: float = 1e-3
    full_batch: ClassVar[bool] = False
    second_order: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._check("learning_rate")

    def start(self) -> tuple[float, ...]:
        """The numbers that the rule keeps for each parameter, as they are at first."""
        return ()

    @abstractmethod
    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        """The next weight and state, from the gradient, the scheduled learning rate and the step, from 1."""

    def look_ahead(self, w: Any, state: State) -> Any:
        """Where the gradient is taken."""
        return w

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        """This trainer at work on a job."""
        return (OnSamples if job.samples.runs is None else OnRuns)(job, self, pace)


@dataclass(frozen=True)
class SecondOrder(Trainer):
    """A trainer whose `optimiser` moves all the parameters at once, and finds the length of each step itself."""

    learning_rate: ClassVar[float] = 0.0  # type: ignore[misc]
    full_batch: ClassVar[bool] = True
    second_order: ClassVar[bool] = True

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        raise TypeError(f"{type(self).__name__} has no rule for one parameter alone.")


@dataclass(frozen=True)
class Nesterov(Trainer):
    """Gradient descent with Nesterov's momentum m (Sutskever et al. 2013). With m = 0 it is plain descent.

    g = ∇(w + m·v),  v ← m·v − η·g,  w ← w + v. PyTorch takes the same steps, but stores w + m·v.
    """

    learning_rate: float = 0.01
    momentum: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("momentum", below=1)

    def start(self) -> tuple[float, ...]:
        return (0.0,)

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        velocity = self.momentum * state[0] - rate * g
        return w + velocity, (velocity,)

    def look_ahead(self, w: Any, state: State) -> Any:
        return w + self.momentum * state[0] if self.momentum else w


@dataclass(frozen=True)
class RMSProp(Nesterov):
    """Nesterov's rule on a gradient divided by its running size (Tieleman and Hinton 2012).

    r ← decay·r + (1 − decay)·g², from r = `initial_square`, and the step is η·(1 − m)·g / √(r + ε).
    """

    learning_rate: float = 1e-3
    momentum: float = 0.0
    decay: float = 0.9
    epsilon: float = 1e-8
    initial_square: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("decay", below=1)
        self._check("epsilon", above=0)
        self._check("initial_square")

    def start(self) -> tuple[float, ...]:
        return (0.0, self.initial_square)

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        square = self.decay * state[1] + (1 - self.decay) * g * g
        w, moved = super().update(
            w, g / np.sqrt(square + self.epsilon), state, rate * (1 - self.momentum), step
        )
        return w, (*moved, square)


@dataclass(frozen=True)
class Adam(Trainer):
    """Adam (Kingma and Ba 2015), with decoupled decay λ of every parameter (Loshchilov and Hutter 2019).

    m ← β₁·m + (1 − β₁)·g,  v ← β₂·v + (1 − β₂)·g²,  w ← (1 − η·λ)·w − η·m̂ / (√v̂ + ε),
    where m̂ = m / (1 − β₁ᵗ) and v̂ = v / (1 − β₂ᵗ). This is PyTorch's AdamW.
    """

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("beta1", "beta2", below=1)
        self._check("epsilon", above=0)
        self._check("weight_decay")

    def start(self) -> tuple[float, ...]:
        return (0.0, 0.0)

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        mean = self.beta1 * state[0] + (1 - self.beta1) * g
        square = self.beta2 * state[1] + (1 - self.beta2) * g * g
        first, second = (-np.expm1(step * math.log(beta or 1e-300)) for beta in (self.beta1, self.beta2))
        move = (rate / first) * mean / (np.sqrt(square) * (1 / np.sqrt(second)) + self.epsilon)
        return w * (1 - rate * self.weight_decay) - move, (mean, square)


@dataclass(frozen=True)
class Adagrad(Trainer):
    """Adagrad (Duchi, Hazan and Singer 2011): s ← s + g²,  w ← w − η·g / (√s + ε)."""

    learning_rate: float = 0.05
    epsilon: float = 1e-10

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("epsilon", above=0)

    def start(self) -> tuple[float, ...]:
        return (0.0,)

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        total = state[0] + g * g
        return w - rate * g / (np.sqrt(total) + self.epsilon), (total,)


@dataclass(frozen=True)
class RProp(Trainer):
    """Resilient propagation, in the form iRprop⁻ (Igel and Hüsken 2000). It always takes the full batch.

    Each parameter moves against its gradient by a step of its own, at first the learning rate. The step
    grows while the gradient keeps its sign. When the sign flips it shrinks, and the parameter rests once.
    """

    learning_rate: float = 0.01
    grow: float = 1.2
    shrink: float = 0.5
    least_step: float = 1e-6
    largest_step: float = 50.0
    full_batch: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._check("learning_rate", "least_step", above=0)
        self._check("grow", least=1)
        self._check("shrink", above=0, below=1)
        self._check("largest_step", least=self.least_step)

    def start(self) -> tuple[float, ...]:
        return (self.learning_rate, 0.0)

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        sign = np.sign(g) + 0 * g  # a gradient that is not finite must show as divergence
        agreement = sign * state[1]
        factor = np.where(agreement > 0, self.grow, np.where(agreement < 0, self.shrink, 1))
        size = np.clip(state[0] * factor, self.least_step, self.largest_step)
        sign = np.where(agreement < 0, 0, sign)
        return w - sign * size * (rate / self.learning_rate), (size, sign)


def check_settings(value: Trainer) -> None:
    """Compiled rules and checkpoints tell trainers apart by their fields, and would miss any other setting."""
    declared = {field.name for field in fields(value)}
    for name, setting in vars(value).items():
        if name not in declared or not isinstance(setting, Hashable):
            raise InputError(
                f"The setting {name!r} of {type(value).__name__} must be a field that holds a number, text "
                "or a tuple. Declare it in the class, under @dataclass(frozen=True)."
            )
