"""What Windows forbids and other systems allow: some names, and replacing a file that is open."""

import errno
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\..*)?", re.IGNORECASE)
_PAUSES = [0.005 * 2**attempt for attempt in range(8)]  # seconds: 1.3 in all


def flaw_in_name(name: str) -> str | None:
    """Why no file on Windows can be called so.

    >>> flaw_in_name("run 12:30.sengi"), flaw_in_name("Aux.c"), flaw_in_name("auxiliary.c")
    ("Windows allows no ':' in a name", 'Windows keeps the name Aux for a device', None)
    """
    if sign := _FORBIDDEN.search(name):
        return f"Windows allows no {sign[0]!r} in a name"
    if device := _DEVICE.fullmatch(name):
        return f"Windows keeps the name {device[1]} for a device"
    return None


def replace(draft: Path, target: Path) -> None:
    """`draft.replace(target)`, waiting out a program that has either open for a moment, as virus scanners do."""
    if sys.platform != "win32":
        draft.replace(target)
        return
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    raise PermissionError(errno.EACCES, "it is open in a program, or is protected")


def wait_until_closed(target: Path) -> None:
    """Fail as `replace` would, but change nothing: an open file cannot even be given its own name."""
    if sys.platform == "win32" and target.exists():
        replace(target, target)
