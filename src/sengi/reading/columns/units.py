"""The spellings of a unit, and whether two units are the same."""

import re
import unicodedata

import numpy as np

from sengi.checks import Array

_LARGEST_SHARE = 10  # beyond 1,000%, a bare number is no share
_NONE = re.compile(r"[-–—1]?|(?i:none|n/?a|unitless|dimensionless)")
_SYNONYMS = {
    "%": "percent|pct|percentage",
    "°C": "(deg(rees?)?[._]?|°|o)?c(elsius)?",
    "°F": "(deg(rees?)?[._]?|°|o)f|fahrenheit",
    "°": "deg(rees?)?",
    "kg": "kgs?|kilograms?",
    "g": "grams?",
    "lb": "lbs?",
    "L": "l|lit(re|er)s?",
    "m": "met(re|er)s?",
    "s": "sec(ond)?s?",
    "min": "min(ute)?s?",
    "h": "hrs?|hours?",
    "V": "volts?",
    "rpm": "rpm|1/min",
    "bar": "bars?",
    "$": r"usd|us\$",
    "€": "eur",
    "£": "gbp",
}


def bare_unit(cell: str) -> str:
    """The unit in a cell of a row of units, or nothing if the cell says that there is none.

    >>> [bare_unit(cell) for cell in ("[kg]", "( m/s )", "[-]", "W/(m K)")]
    ['kg', 'm/s', '', 'W/(m K)']
    """
    unit = re.sub(r"^(?:\[(.*)\]|\(([^()]*)\))$", r"\1\2", cell.strip()).strip()
    return "" if _NONE.fullmatch(unit) else unit


def usual_spelling(unit: str) -> str:
    """What all the spellings of a unit have in common. Letter case counts, since mW is not MW.

    >>> [usual_spelling(unit) for unit in ("m/s²", "[m / s^2]", "Deg C", "℃", "Percent")]
    ['m/s2', 'm/s2', '°C', '°C', '%']
    """
    unit = re.sub(r"[\s^*·.]", "", unicodedata.normalize("NFKC", bare_unit(unit)))
    return next((usual for usual, others in _SYNONYMS.items() if re.fullmatch(others, unit, re.I)), unit)


def conversion(given: str, fitted: str, values: Array, largest: float) -> float | None:
    """The factor for `values` in a `given` unit, for a model that saw magnitudes up to `largest` in a `fitted` one.

    None if they cannot be trusted to mean the same. Bare numbers are taken to have the other side's unit, except
    that 5% is often written as 0.05.

    >>> conversion("%", "", np.array([5.0]), 0.2), conversion("", "%", np.array([0.05]), 20)
    (0.01, None)
    """
    given, fitted, known = usual_spelling(given), usual_spelling(fitted), abs(values[~np.isnan(values)])
    if given == fitted or not known.any():
        return 1
    if (given, fitted) == ("%", ""):
        return 0.01 if largest <= 1 else 1 if largest > _LARGEST_SHARE else None
    if (given, fitted) == ("", "%"):
        return 1 if known.max() > max(1, largest / _LARGEST_SHARE) else None
    return None if given and fitted else 1


def describe_mismatch(given: str, fitted: str) -> str:
    """What is wrong with a column for which there is no `conversion`, and the remedy."""
    if given and fitted:
        return f"is in {given!r}, but this model was fitted to {fitted!r}. Convert it."
    if given:
        return "is in '%', but this model was fitted to bare numbers: 5% may be 5 or 0.05. Write it as in fitting."
    return "has bare numbers, but this model was fitted to '%', so 0.05 may be 5% or 0.05%. Write them as 5%."
