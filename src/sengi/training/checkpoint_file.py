"""What the checkpoints of `fit` and `evolve` share: when to write, and whether a file holds this very run."""

import time
import warnings
from typing import Any

from sengi.errors import InputError
from sengi.network.contents import network_from_contents
from sengi.network.network import Network
from sengi.storage import container
from sengi.storage.atomic import PathLike, holds_something, refuse_to_replace, writable_path

_LONGEST_QUOTED = 200
_REMEDIES = (
    "If it is this run's checkpoint, pass resume=True to go on from it. "
    "To start afresh, name another file or delete this one."
)


class CheckpointFile:
    """A model file with one more `section` in its document. Only `call`, under the same conditions, resumes it.

    No run replaces a file that it did not start or resume.
    """

    section: str
    call: str
    seconds_between: float

    def __init__(self, path: PathLike, *, resume: bool) -> None:
        self.path = writable_path(path)
        if not resume:
            refuse_to_replace(path, _REMEDIES)
        self.resuming = holds_something(self.path)
        self._conditions: dict[str, Any] = {}
        self._written = time.monotonic()

    def network_like(self, network: Network) -> Network:
        """The stored network, if it is built as `network` is."""
        with container.reading(self.path) as contents:
            stored = network_from_contents(contents, Network)
        if self.section not in contents.document:
            raise InputError(
                f"{self.path} is a model, not a checkpoint of {self.call}. "
                f"To go on from it, give sg.load(path) to {self.call}."
            )
        if (stored.topology, stored.dtype) != (network.topology, network.dtype):
            raise InputError(
                f"The checkpoint {self.path} is of another network. "
                f"Build the same one, or name another file.\nStored: {stored}\nGiven: {network}"
            )
        return stored

    def _check_conditions(self, stored: dict[str, Any], unquoted: tuple[str, ...] = ()) -> None:
        """Refuse another run. The values of the conditions in `unquoted` mean nothing to a reader."""
        for name, now in self._conditions.items():
            if stored.get(name) != now:
                before = str(stored.get(name))
                is_plain = name not in unquoted and before.isprintable() and len(before) <= _LONGEST_QUOTED
                raise InputError(
                    f"Cannot resume {self.path}: the {name} "
                    f"{f'was {before} and is now {now}' if is_plain else 'differs'}. Repeat the first call, "
                    f"or go on under the new conditions by giving sg.load(path) to {self.call}."
                )

    @property
    def _is_late(self) -> bool:
        return time.monotonic() - self._written >= self.seconds_between

    def _write(self, contents: container.Contents) -> None:
        """A checkpoint protects a run, so a full disk or a vanished folder must not be what ends it."""
        try:
            container.write(self.path, contents)
        except (OSError, InputError) as error:
            reason = getattr(error, "strerror", None) or error
            warnings.warn(f"The checkpoint is out of date. {reason}", stacklevel=1)
        self._written = time.monotonic()
