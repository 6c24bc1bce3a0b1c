"""The options that say how a file is written. Every command that reads one has them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from sengi.reading.table import Dialect


def _switch(names: str, help: str) -> Any:
    return typer.Option(names, help=help, show_default=False)


def _dialect(
    encoding: Annotated[str, typer.Option(help="The encoding of the data file.", metavar="NAME")] = "utf-8",
    header: Annotated[
        bool | None, _switch("--header/--no-header", "Whether the columns have names, or go by number.")
    ] = None,
    units: Annotated[
        bool | None, _switch("--units/--no-units", "Whether the row under the header holds units.")
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    day_first: Annotated[
        bool | None, _switch("--day-first/--month-first", "How to read a date such as 03/04/2024.")
    ] = None,
    totals: Annotated[
        bool | None, _switch("--skip-totals/--keep-totals", "What to do with a row that looks like totals.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.", metavar="NAME")] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(help="A word or number that marks a missing cell. Repeatable.", metavar="MARK"),
    ] = None,
    no_missing: Annotated[bool, _switch("--no-missing", "Keep -999 and its kin as numbers.")] = False,
) -> Dialect:
    marks = tuple(missing or ())
    return Dialect(encoding, header, decimal, day_first, totals, sheet, units, marks, not no_missing)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the options above in place of the command's keyword `dialect`."""
    shared = inspect.signature(_dialect).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "dialect"]

    @wraps(command)
    def run(**options: Any) -> None:
        dialect = _dialect(**{name: options.pop(name) for name in shared})
        command(**options, dialect=dialect)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
