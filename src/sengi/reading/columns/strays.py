"""The cells in a column of numbers that are no numbers: bounds such as 50plus, codes such as PC 17599, and typos."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from sengi.reading.columns.numerals import looks_like_number

MANY_VALUES = 8  # more distinct numbers than a set of labels is likely to hold
_FEW_LEVELS = 20  # as categories, so few values lose next to nothing
_HABIT = 3  # rows. Fewer odd cells than this are taken for slips.

_BOUND = re.compile(
    r"(?i)(?:[<>]=?|[≤≥~≈]|under |over |above |below |less than |more than |up to |ca\. ?)\s*(?=[-+$€£]?[.,]?\d)(.+)"
    r"|(.*\d) ?(?:\+|plus|more|(?:and|or|&) (?:over|more|older|above|up|under|less|younger|below))( \D+)?"
)
_LETTERED = re.compile(r"(?i)([0-9]+) ?(?:[a-h]|bis|ter)")
_CODE = re.compile(r"[^\W\d].*\d|\d+[-–/]\d+$")  # PC 17599 and 3-5, which no slip of a finger gives
# What a laboratory writes for a result that it has not got.
_NO_RESULT = re.compile(
    r"(?i)n\.?[dr]\.?|bdl|bl[dq]|<? ?(?:l?lo[dq]|m?dl)|not (?:detected|measured|recorded)"
)
_LOOKALIKES = str.maketrans("oOlI", "0011")


class Strays(NamedTuple):
    """Each stray cell of the column `name` with the number of its rows, and what the other cells are like."""

    counts: Mapping[str, int]
    are_whole: bool  # the numbers
    name: str

    def numbers(self) -> dict[str, str]:
        """The number in each cell that holds one: in a bound, and in a house number such as 12a.

        >>> Strays({"50plus": 9, "<1": 2, "12a": 1, "3o": 1}, True, "age").numbers()
        {'50plus': '50', '<1': '1', '12a': '12'}
        """
        found = {text: match.expand(r"\1\2\3") for text in self.counts if (match := _BOUND.fullmatch(text))}
        lettered = {text: match[1] for text in self.counts if (match := _LETTERED.fullmatch(text))}
        counts_from_a = any(text.lower().endswith((*"abcd", "bis")) for text in lettered)  # 500g is a weight
        return found | (lettered if self.are_whole and counts_from_a else {})

    def typo(self, *, expected: bool) -> str | None:
        """The first cell that is no code. Words are codes if they are a habit, or if codes are `expected`."""
        is_habit = expected or sum(self.counts.values()) >= _HABIT
        readable = self.numbers()
        for text in (text for text in self.counts if text not in readable):
            is_code = is_habit or _NO_RESULT.fullmatch(text) or (self.are_whole and _CODE.match(text))
            if not is_code or self._is_garbled(text) or looks_like_number(text):
                return text
        return None

    def are_categories(self, distinct: int, rows: int) -> bool:
        """Whether the column loses less as categories than as numbers with gaps, given its size."""
        if any(map(self._is_garbled, self.counts)):
            return False
        are_codes = self.typo(expected=False) is None
        if distinct <= _FEW_LEVELS and self.are_whole:
            return are_codes or min(self.counts.values()) > 1
        return are_codes and len(self.counts) >= MANY_VALUES and 2 * distinct <= rows

    def _is_garbled(self, text: str) -> bool:
        """Whether it is a number gone wrong, as 3o and 1.2.3 are, or the header over again."""
        if text == self.name or re.fullmatch(r"(?i)[-+]?inf(inity)?", text):
            return True
        is_mistyped = re.search(r"\d", text) and re.fullmatch(
            r"[-+\s.,]*[\d\s.,;']+", text.translate(_LOOKALIKES)
        )
        return bool(is_mistyped or (not self.are_whole and re.match(r"[-+.]?\d", text)))
