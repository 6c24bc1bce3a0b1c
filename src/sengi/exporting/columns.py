"""What every target needs to know of a column's code. It mirrors the codes' `fill`."""

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode, bent

BEND = Formula.of(bent, 1)
RAMP = Formula.of(lambda x: np.clip(x, 0, 1) - 0.5, 1)


def number_code(code: NumberCode | DateCode) -> NumberCode:
    return code.days if isinstance(code, DateCode) else code


@np.errstate(over="ignore")
def marks(code: NumberCode | CategoryCode | DateCode) -> Array:
    """The numbers that count as missing, as `without_marks` has them."""
    exact = np.array(code.marks if isinstance(code, NumberCode) else ())
    return np.union1d(exact, exact.astype(np.float32))


def harmonics(code: DateCode) -> Array:
    """The period of each wave, in days."""
    return np.outer(code.periods, [1, 0.5]).ravel()


def origin(code: DateCode) -> float:
    """A day amid the data. Angles are measured from it, so that a float can resolve them."""
    return float(round(code.days.centre))


def ramps_at_centre(code: NumberCode) -> Array:
    """The fine features of a missing number."""
    return RAMP((code.centre - np.array(code.knots[:-1])) / np.diff(code.knots))


@np.errstate(over="ignore")
def holds_floats(code: NumberCode | DateCode) -> bool:
    """Whether a float is exact for the column's values, as for counts, years and whole days.

    The centre and the knots are a sample of them. A centre with no knots counts if it looks like a count.
    """
    if isinstance(code, DateCode):
        return 1.0 not in code.periods and holds_floats(code.days)
    sample = np.array([code.centre, *code.knots])
    is_count = code.centre % 1 == 0 and abs(code.centre) < 2**24 and code.scale > 0.5
    return bool((sample.astype(np.float32) == sample).all() and (code.knots or is_count))
