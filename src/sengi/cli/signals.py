"""Ending a command quietly when it is told to stop."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"  # the last is Ctrl-Break on Windows
_STOPS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


@contextmanager
def stopping_quietly() -> Iterator[None]:
    """Treat `kill` and a closed terminal as Ctrl-C, so that they too save, clean up and end the workers.

    The exit status is 128 plus the signal's number.
    """
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    try:
        with ExitStack() as stack:
            for number in _STOPS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # nohup asks to ignore one
                    stack.callback(signal.signal, number, signal.signal(number, interrupt))
            yield
    except BaseException as error:
        # Inside an import, an interruption can turn into any other error.
        if received or isinstance(error, KeyboardInterrupt):
            sys.exit(128 + (received[0] if received else signal.SIGINT))
        raise
