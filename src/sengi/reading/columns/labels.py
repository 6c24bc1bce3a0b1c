"""The spelling of a category. Files, data frames and exported programs all go by these two functions."""

import re
import unicodedata
from typing import Any

# Both patterns are also valid in JavaScript.
POINT_ZERO = r"^(-?[0-9]+)\.0+$"
PADDED_NUMBER = r"^\+?(-?)0*([0-9]+)(?:\.0*|(\.[0-9]*[1-9])0*)?$"


def spelled(cell: Any) -> str:
    """A label as a reader sees it. Its spacing and its type do not show, so 1, "1" and 1.0 are one label.

    >>> [spelled(cell) for cell in (1.0, "1.0", " New  York", "1.10")]
    ['1', '1', 'New York', '1.10']
    """
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return re.sub(POINT_ZERO, r"\1", " ".join(unicodedata.normalize("NFC", text).split()))


def fold(text: str) -> str:
    """What spellings that may mean the same have in common: no letter case, and no padding of a number.

    >>> [fold(label) for label in ("New York", "007", "1.10")]
    ['new york', '7', '1.1']
    """
    return re.sub(PADDED_NUMBER, r"\1\2\3", spelled(text).casefold())
