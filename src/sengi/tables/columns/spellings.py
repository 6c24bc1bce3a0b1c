"""Labels that differ only in letter case or in the padding of a number: one thing, or several?"""

from collections import Counter
from collections.abc import Callable, Iterable

from sengi.reading.columns.labels import fold

FEWEST_ROWS = 5  # of a spelling, for the data to say anything about it
_LONGEST_CODE = 3  # letters
_SHORT_WORDS = frozenset(
    ("yes", "no", "y", "n", "m", "f", "t", "ok", "on", "off", "low", "mid", "bad", "red")
)


def families(labels: Iterable[str | None], key: Callable[[str], str] = fold) -> list[Counter[str]]:
    """The spellings that share a `key`, with their counts."""
    found: dict[str, Counter[str]] = {}
    for label, rows in Counter(labels).items():
        if label is not None:
            found.setdefault(key(label), Counter())[label] = rows
    return list(found.values())


def leader(family: Counter[str]) -> str:
    """The commonest spelling, whatever the order of the rows."""
    return min(family, key=lambda label: (-family[label], label))


def common_spellings(family: Counter[str]) -> list[str]:
    return [label for label, rows in family.items() if rows >= FEWEST_ROWS]


def are_codes(family: Counter[str]) -> bool:
    """Whether they are written as genotypes, units and versions are, and not as a word is in several styles.

    >>> [are_codes(Counter(labels.split())) for labels in ("Aa aa", "AaBb AABB", "Bath BATH", "No no")]
    [True, True, False, False]
    """
    if fold(leader(family)) in _SHORT_WORDS:
        return False
    is_styled = all(s in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in family)
    return not is_styled or sum(map(str.isalpha, leader(family))) <= _LONGEST_CODE


def significance(family: Counter[str]) -> float:
    """The p-value below which the data tell these spellings apart. A word's styles need far more proof."""
    return 1e-2 if are_codes(family) else 1e-5
