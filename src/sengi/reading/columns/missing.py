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
# What an instrument or a plant's historian writes when it has no reading. Each can be a label too, so it is
# missing only beside numbers.
FAULTS = (
    r"[-+#<\[(]?(?:err(?:or|eur|ore)?|fehler|störung|fault|fail(?:ed|ure)?|bad(?: (?:input|data|value|quality))?"
    r"|invalid|void|undef(?:ined)?|no[ _]?(?:data|value|signal|reading)|n\.v\.|nan\((?:ind|snan)\)"
    r"|(?:over|under)(?:[- ]?(?:flow|range|load))?|ovf|ovld|ovr|o\.?l\.?|out of (?:range|service|serv)|offline"
    r"|(?:i/o )?time ?out|(?:comm|calc|sensor|read|crc)[ _]?(?:fail(?:ed|ure)?|error|fault)|scan off"
    r"|not connect(?:ed)?|shutdown|pt created|intf shut|unknown|nil|nan|1\.#(?:ind|qnan)0*|\*+|#+|\?+)[!.>\])]?"
    r"|err(?:or)?(?:[-:_ ]*[0-9]+|[:_] ?[a-z_ ]+)"
)

is_no_number = re.compile(NO_NUMBER).match
is_fault = re.compile(FAULTS, re.IGNORECASE).fullmatch
_ANY_CASE = frozenset(ANY_CASE)


def is_no_label(text: str) -> bool:
    return text.lower() in _ANY_CASE or text in EXACT
