"""What the name of a column says about time."""

import re
from typing import Literal

_TIME = (
    "t tout time times timestamp timestamps stamp datetime date dates ts ds tstamp epoch elapsed clock utc gmt unix "
    "unixtime millis micros timestep zeit zeitstempel zeitpunkt uhrzeit datum temps heure horodatage tiempo "
    "fecha hora tempo tijd tid aika czas čas zaman waktu idő timp время дата час 时间 日期 時間 時刻 日付 시간"
)
_PARTS = {
    "year": "year years yr yyyy jahr année annee año ano anno",
    "quarter": "quarter qtr quartal trimestre",
    "month": "month months mon mo monat mois mes mese",
    "week": "week weeks wk woche kw semaine semana",
    "day": "day days dy doy tag jour día dia giorno",
    "hour": "hour hours hr hrs stunde stunden",
    "minute": "minute minutes minuten",
    "second": "second seconds sec secs sekunde sekunden secondes",
}
_PART_OF = {word: part for part, words in _PARTS.items() for word in words.split()}
_WHOLE = {*_TIME.split(), *_PART_OF, "milliseconds", "msec"}
_PERIODS = {"period", "periode", "période", "periodo"}
_SPANS = (  # words for a time that is measured or counted down
    "cycle lap response reaction delay duration wait waiting dead rise settling residence lead travel exposure "
    "dwell constant left remaining until till to countdown per"
)
_QUALIFIERS = (
    "s ms us µs ns min mins h d in of since start local iso abs absolute rel relative sim simulation log "
    "sample record measurement obs observation system device test index no nr number ending end cet est"
)
_UNIT = "(?:[mµun]?s|secs?|mins?)"
_HINTS = r"steps?|ticks?|scans?|frames?|time\w+|\w+(time|zeit)"


def claim(name: str) -> Literal["time", "period", "mention"] | None:
    """Whether a name means the time (`Time_sec`), may mean it (`period`) or mentions it (`plc_time`)."""
    words = set(_words(name))
    if re.match(r"T(?![A-Za-z])", name) and not re.search(rf"[\W_]{_UNIT}\W*$", name):
        words.discard("t")  # a capital T is more often a temperature
    if words & set(_SPANS.split()):
        return None
    rest = words - _WHOLE - set(_QUALIFIERS.split())
    if words & _PERIODS:
        return "period" if rest <= _PERIODS else "mention"
    if words & _WHOLE:
        return "mention" if rest else "time"
    is_hinted = len(rest) == 1 and re.fullmatch(_HINTS, min(rest))
    return "mention" if is_hinted or re.search(rf"(?i)^{_UNIT}$|[(\[]{_UNIT}[)\]]", name) else None


def calendar_part(name: str) -> str | None:
    """The part of a date that a column is named for, such as "month" for `Monat` or `month_no`."""
    words = [word for word in _words(name) if word not in ("no", "nr", "number", "of", "ending")]
    if words in (["hour", "day"], ["day", "year"], ["day", "month"], ["week", "year"]):
        return words[0]
    return _PART_OF.get(words[0]) if len(words) == 1 else None


def _words(name: str) -> list[str]:
    """In lower case, and without a unit in brackets."""
    bare = re.sub(r"(?<=.)[(\[].*[)\]]", "", name)
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).lower())
