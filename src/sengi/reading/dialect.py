"""The options that settle what a file leaves ambiguous."""

from dataclasses import dataclass

from sengi.checks import brief
from sengi.errors import InputError


@dataclass(frozen=True)
class Dialect:
    """How to read a file. None leaves a matter to the file itself, which is refused if it does not say."""

    encoding: str = "utf-8"  # --encoding
    header: bool | None = None  # --header, --no-header
    decimal: str | None = None  # --decimal
    day_first: bool | None = None  # --day-first, --month-first
    totals: bool | None = None  # True is --skip-totals, False is --keep-totals
    sheet: str | None = None  # --sheet
    units: bool | None = None  # --units, --no-units
    missing: tuple[str, ...] = ()  # --missing: further words or numbers that mark a missing cell
    guess_missing: bool = True  # False is --no-missing, which keeps -999 and its kin as numbers

    def __post_init__(self) -> None:
        marks = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(mark).strip() for mark in marks))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', but it is {brief(self.decimal)}.")
