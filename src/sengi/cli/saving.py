"""Saving a model that took long to find."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from sengi.errors import InputError
from sengi.formats.model_file import Saveable, save


def save_here_or_elsewhere(model: Saveable, path: Path) -> None:
    """If the disk is full or the folder has gone, fail, but leave the model elsewhere and say where."""
    try:
        save(model, path)
    except (OSError, InputError) as error:
        if spare := _save_elsewhere(model):
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{reason} The model was saved as {spare} instead.") from error
        raise


def _save_elsewhere(model: Saveable) -> Path | None:
    for folder in (tempfile.gettempdir, Path.home):
        with suppress(OSError, InputError, RuntimeError):
            return _save_privately(model, folder())
    return None


def _save_privately(model: Saveable, folder: str | Path) -> Path:
    """Only its owner may read the file, since the modes of the target and its folders no longer protect it."""
    descriptor, name = tempfile.mkstemp(".sengi", "rescued-", folder)
    os.close(descriptor)
    try:
        save(model, name)  # which keeps the mode
    except BaseException:
        Path(name).unlink()
        raise
    return Path(name)
