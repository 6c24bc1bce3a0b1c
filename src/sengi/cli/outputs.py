"""The files that a run leaves: checked before the work, and written only after all of it."""

import os
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from sengi.cli.saving import save_here_or_elsewhere
from sengi.errors import InputError
from sengi.formats.model_file import Saveable
from sengi.storage.atomic import writable_path


def unused(path: Path) -> Path:
    """`path`, or if that exists a numbered name beside it. Only a file that the user names is ever replaced."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in chain([path], numbered) if not os.path.lexists(name.expanduser()))


def named_after(data: Path) -> Path:
    """A new model file in the working folder."""
    stem = "" if str(data) == "-" else data.name.partition(".")[0]
    return unused(Path(f"{stem or 'model'}.sengi"))


def same_file(first: Path, second: Path) -> bool:
    first, second = first.expanduser(), second.expanduser()
    return (
        first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
    )


class Outputs(NamedTuple):
    model: Path | None
    report: Path | None

    @classmethod
    def checked(cls, model: Path | None, report: Path | None, *data: Path) -> "Outputs":
        """Refuses a path that cannot be written, or that would replace the data or the other output."""
        for what, option, path in (("model", "-o", model), ("report", "--report", report)):
            if path is None:
                continue
            writable_path(path)
            if source := next((source for source in data if same_file(path, source)), None):
                raise InputError(
                    f"The {what} would replace the data in {source}. Give {option} another name."
                )
        if model and report and same_file(model, report):
            raise InputError(f"The report would replace the model in {model}. Give --report another name.")
        return cls(model, report)

    def interrupted(self) -> "Outputs":
        """After Ctrl-C, the best model so far is kept but replaces nothing, and no report is written."""
        return Outputs(self.model and unused(self.model), None)

    def write(self, model: Saveable, title: str, parts: Sequence[str]) -> None:
        if self.model:
            save_here_or_elsewhere(model, self.model)
        if self.report:
            from sengi.report.page import write_page

            write_page(self.report, title, parts)

    def to_json(self) -> dict[str, str | None]:
        return {key: str(path) if path else None for key, path in self._asdict().items()}

    def describe(self) -> list[str]:
        saved, wrote = f"Saved the model as {self.model}", f"Wrote the report to {self.report}"
        return [saved] * bool(self.model) + [wrote] * bool(self.report)
