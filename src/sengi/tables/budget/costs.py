"""How many numbers each part of an estimator may add to a float export, in its tables or in its code."""

import re
from collections.abc import Sequence

from sengi.tables.columns.codes import CategoryCode, Code, DateCode
from sengi.tables.columns.encoding import Encoding
from sengi.tables.line import Line
from sengi.tables.search.ensemble import Ensemble

PER_TARGET = 4  # of a regression: a scale, an offset in two parts, and whether it stops at zero
_PER_BIN = 4
_NUMERAL = re.compile(r"\s*[-+]?\.?\d")


def code_cost(code: Code) -> int:
    if isinstance(code, CategoryCode):
        is_numbered = any(_NUMERAL.match(label or "") for label in code.labels)
        return code.widths[0] + len(code.labels) * (is_numbered + len(code.effects))
    if isinstance(code, DateCode):
        return code_cost(code.days) + 4 * len(code.periods)
    return 2 + _PER_BIN * code.widths[1]


def encoding_cost(encoding: Encoding, line: Line | None) -> int:
    """Relations are held in double."""
    width = 0 if encoding.relations is None else encoding.width(fine=False)
    codes = sum(map(code_cost, encoding.codes))
    return codes + width * (width + 3) + (line.centres.size + line.slopes.size if line else 0)


def ensembles_cost(ensembles: Sequence[Ensemble]) -> int:
    return sum(network.params.size for ensemble in ensembles for network in ensemble.networks)
