"""What `fit` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Reason: TypeAlias = Literal["epochs", "converged", "early_stopping", "callback", "interrupted"]

_EXPLANATIONS: dict[Reason, str] = {
    "epochs": "it ran all its epochs",
    "converged": "the loss could fall no further",
    "early_stopping": "the validation loss no longer fell",
    "callback": "a callback asked it to",
    "interrupted": "it was interrupted",
}


class Epoch(NamedTuple):
    """One epoch, numbered from 1. Both losses are the same mean, in the user's units.

    `loss` is taken over the epoch's batches as they were trained on, and `validation_loss` at its end.
    """

    epoch: int
    loss: float
    validation_loss: float | None
    learning_rate: float | None


@dataclass(frozen=True, repr=False)
class FitResult:
    """Why training stopped, and how it went. With validation, the network is that of `best_epoch`."""

    reason: Reason
    history: list[Epoch]
    best_epoch: int | None
    effective_parameters: float | None = None  # how many the data determines, under `bayesian=True`

    @property
    def epochs(self) -> int:
        return len(self.history)

    def __repr__(self) -> str:
        text = f"Training stopped after epoch {self.epochs}: {_EXPLANATIONS[self.reason]}."
        if self.effective_parameters is not None:
            text += f" Effective parameters: {self.effective_parameters:.1f}."
        if self.best_epoch is not None:
            best = self.history[self.best_epoch - 1]
            losses = f"loss {best.loss:.4g}, validation loss {best.validation_loss:.4g}"
            return f"{text} Kept epoch {best.epoch}: {losses}."
        return f"{text} Loss {self.history[-1].loss:.4g}." if self.history else text


Callback: TypeAlias = Callable[[Epoch], object]
