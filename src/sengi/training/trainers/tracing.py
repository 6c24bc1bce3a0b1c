"""A first-order trainer's rules, traced into formulas."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from sengi.checks import Array
from sengi.errors import FormulaError
from sengi.formula import Formula
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise

if TYPE_CHECKING:
    from sengi.training.trainers.first_order import Trainer


class Rule(NamedTuple):
    """A formula whose settings are passed as data, so that new settings compile nothing."""

    formula: Formula
    settings: tuple[float, ...]

    @classmethod
    def of(cls, formula: Formula) -> "Rule":
        bare, settings = formula.without_constants()
        return cls(bare, tuple(settings))

    def add_to(self, program: Program, inputs: list[Array], outputs: list[Array]) -> None:
        elementwise(program, self.formula, [*inputs, *self.settings], outputs)


class UpdateRules(NamedTuple):
    """What is the same for every parameter, such as Adam's corrections, is worked out apart, as `factors`."""

    look_ahead: Rule | None  # of (w, *state)
    factors: Rule  # of (rate, step)
    update: Rule  # of (w, g, *state, *factors)


@lru_cache(maxsize=64)
def rules_of(trainer: "Trainer") -> UpdateRules:
    name, start = type(trainer).__name__, trainer.start()
    if not isinstance(start, tuple):
        raise FormulaError(f"{name}.start() must return a tuple, such as (0.0,).")

    def update(rate: Any, step: Any, w: Any, g: Any, *state: Any) -> tuple[Any, ...]:
        match trainer.update(w, g, state, rate, step):
            case [w, [*after]] if len(after) == len(state):
                return w, *after
        raise FormulaError(f"{name}.update() must return (w, state), with a state as long as start() gives.")

    ahead = Formula.of(lambda w, *state: trainer.look_ahead(w, state), 1 + len(start))
    whole, settings = Rule.of(Formula.of(update, 4 + len(start)))
    own, fixed = range(2, 4 + len(start)), range(4 + len(start), whole.inputs)
    varying = whole.depending_on(own)
    used = {
        arg for number in varying if number >= whole.inputs for arg in whole.nodes[number - whole.inputs].args
    }
    factors = sorted((whole.depending_on([0, 1]) - varying) & {*used, *whole.outputs})
    return UpdateRules(
        None if ahead.outputs == (0,) else Rule.of(ahead),
        Rule(whole.part([0, 1, *fixed], factors), settings),
        Rule(whole.part([*own, *factors, *fixed], whole.outputs), settings),
    )
