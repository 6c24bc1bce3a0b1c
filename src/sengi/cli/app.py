"""The list of subcommands, and the options that come before them."""

import re
from typing import Annotated

import typer

import sengi
from sengi.cli.control import control
from sengi.cli.demo import demo
from sengi.cli.evolve import evolve
from sengi.cli.export import export
from sengi.cli.fit import fit
from sengi.cli.forecast import forecast
from sengi.cli.identify import identify
from sengi.cli.predict import predict
from sengi.cli.show import show

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (demo, fit, identify, control, forecast, evolve, predict, export, show):
    first_sentence = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]
    app.command(short_help=first_sentence)(command)  # which would else be cut to one line


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sengi {sengi.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Small neural networks on a CPU, for tables, plants and their controllers, forecasts and games.

    For a tour on sample data, run: sengi demo
    """
