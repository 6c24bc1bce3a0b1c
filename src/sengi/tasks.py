"""What networks are evolved for. This is `sg.tasks`."""

from sengi.control.track import Track
from sengi.evolution.tasks import *  # noqa: F403
from sengi.evolution.tasks import __all__ as _general

__all__ = ["Track"]
__all__ += _general
