"""Rarer spellings of a moment, rewritten as the usual ones."""

import re
from collections.abc import Callable, Sequence

_DAY = "[0-9]{1,4}[-/.][0-9a-z]{1,3}[-/.][0-9]{1,4}|[0-9]{1,2}[a-z]{3}[0-9]{2,4}"
_HOUR, _SIXTY = "(?:[01]?[0-9]|2[0-3])", "[0-5][0-9]"
_CLOCK = rf"{_HOUR}:{_SIXTY}(?::{_SIXTY}(?:\.[0-9]+)?)?"
_PACKED_DAY = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_PACKED_CLOCK = rf"([01][0-9]|2[0-4])({_SIXTY})({_SIXTY}(?:\.[0-9]+)?)?(z?)"
PACKED = rf"({_PACKED_DAY}){_PACKED_CLOCK}"  # a number, unless a date is called for


def _unpacked(parts: re.Match[str]) -> str:
    return f"{parts[1]} {parts[2]}:{parts[3]}:{parts[4] or '00'}{parts[5]}"


def _elapsed(parts: re.Match[str]) -> str:
    return f"{24 * int(parts[1]) + int(parts[2])}:{parts[3]}"


_USUAL: dict[str, str | Callable[[re.Match[str]], str]] = {
    rf"({_PACKED_DAY})[t_ -]{_PACKED_CLOCK}": _unpacked,  # 20241231T140530
    rf"({_DAY})[t_ ]({_HOUR})-({_SIXTY})-({_SIXTY})": r"\1 \2:\3:\4",  # as in the name of a file
    rf"({_DAY}):({_CLOCK}(?: [-+][0-9]{{4}})?)": r"\1 \2",  # SAS and web servers
    rf"({_CLOCK}(?: ?[ap]m)?),? ({_DAY})": r"\2 \1",
    rf"[a-z]{{3}} ([a-z]{{3}} +[0-9]{{1,2}}) ({_CLOCK}(?: [a-z]{{3,4}})?) ([0-9]{{4}})": r"\1 \3 \2",  # C's ctime
    rf"((?:(?:{_DAY}) )?{_HOUR}:{_SIXTY}:{_SIXTY}):([0-9]{{3}})": r"\1.\2",  # milliseconds
    rf"((?:(?:{_DAY}) )?{_HOUR})h({_SIXTY})": r"\1:\2",
    rf"([0-5]?[0-9]):({_SIXTY}[.,][0-9]+)": lambda parts: f"00:{parts[1]:0>2}:{parts[2]}",  # a stopwatch
    rf"([0-9]{{1,3}}) days?,? ({_HOUR}):({_SIXTY}:{_SIXTY}(?:\.[0-9]+)?)": _elapsed,  # Python and pandas
}
RARE = "|".join(_USUAL)
_REWRITES = [(re.compile(f"(?i)^{rare}$"), usual) for rare, usual in (_USUAL | {PACKED: _unpacked}).items()]


def respelled(texts: Sequence[str], some: Sequence[str]) -> Sequence[str]:
    """With the usual spelling for each rare one that `some` of the texts have.

    >>> respelled(texts := ["20241231T1405", "1 day, 2:00:00", "4:05.5", "soon"], texts)
    ['20241231 14:05:00', '26:00:00', '00:04:05.5', 'soon']
    """
    for rare, usual in _REWRITES:
        if any(map(rare.match, some)):
            texts = [rare.sub(usual, text) for text in texts]
    return texts
