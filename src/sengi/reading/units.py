"""The spellings of a unit."""

import re
import unicodedata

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
