"""The spellings of a missing cell. Files, data frames and exported programs all go by these."""

import re

# "Na" is sodium and "Nat" is a name, so some spellings count in one letter case alone.
EXACT = ("NA", "na", "NaT", "\\N")
ANY_CASE = (
    *("", "?", "n/a", "nan", "-nan", "null", "<na>"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)


def _one_of(words: tuple[str, ...]) -> str:
    return "|".join(map(re.escape, words))


NO_LABEL = rf"^(?:{_one_of(EXACT)}|(?i:{_one_of(ANY_CASE)}))$"
# "None" and "-" can be real labels, so they are missing only among numbers and dates. So are the errors of a
# spreadsheet in any language, such as #WERT! and #NV.
AMONG_NUMBERS = r"none|nat?|n\.a\.?|missing|[-\u2013\u2014.]+|#n[/.]?[avd]|#[^\s!?]+[!?]"
NO_NUMBER = rf"{NO_LABEL}|^(?i:{AMONG_NUMBERS})$"
