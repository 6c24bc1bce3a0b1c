"""The manual keeps up with the code: every public name, signature and option is in it."""

import inspect
import json
import re
from pathlib import Path

import pytest
from typer.main import get_command

import sengi as sg
from sengi.cli.app import app

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
PUBLIC = {f"sg.{name}": getattr(sg, name) for name in sg.__all__}
PUBLIC |= {f"sg.tasks.{name}": getattr(sg.tasks, name) for name in sg.tasks.__all__}
PUBLIC |= {f"sg.shapes.{name}": getattr(sg.shapes, name) for name in sg.shapes.__all__}
CLASSES = [value for value in PUBLIC.values() if inspect.isclass(value)]
# These have no underscore because sengi's own packages share them. They are not for users.
INTERNAL = {
    "bands", "classifying", "findings", "kind", "like", "note", "observations", "of", "optimiser", "origin", "against",
    "record_file", "refitting", "run", "saved_attributes", "scaled_rest", "scaling_or_neutral", "second_order",
    "answered", "describe_backtest", "spaces", "spread", "standardised", "take_from", "workload",
    "is_observed",
    "logged", "signal_names",
}  # fmt: skip


def spelled(name, value):
    """As the reference must have it: with every argument and default, if it can be called."""
    if not callable(value) or isinstance(value, sg.Activation) or _has_no_call_to_show(value):
        return name
    parts = []
    for parameter in inspect.signature(value).parameters.values():
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = "" if parameter.default is parameter.empty else f"={_literal(parameter.default)}"
        parts += [parameter.name + default] * (parameter.name != "self")
    return f"{name}({', '.join(parts)})"


def _has_no_call_to_show(value):
    made_by_sengi = (
        sg.Network,
        sg.Stream,
        sg.Search,
        sg.IdentifiedModel,
        sg.Controller,
        sg.Activation,
        sg.Forecast,
        sg.Forecaster,
    )
    return inspect.isclass(value) and (
        value in made_by_sengi or inspect.isabstract(value) or issubclass(value, Exception)
    )


def _literal(value):
    if isinstance(value, str):
        return json.dumps(value)
    return value.__name__ if inspect.isclass(value) else "all" if value == slice(None) else repr(value)


def members(kind):
    """What a class adds to its public bases, apart from the settings in its signature."""
    known = {name for base in CLASSES if base in kind.__mro__[1:] for name in dir(base)}
    known |= set(getattr(kind, "_fields", ())) | set(getattr(kind, "__dataclass_fields__", ()))
    own = {name for base in kind.__mro__ if base.__module__.startswith("sengi") for name in vars(base)}
    names = own - known - (INTERNAL - {"run"} if kind is sg.Stream else INTERNAL)
    return sorted(name for name in names if not re.fullmatch(r"_.*|set_\w+_request", name))


def entries():
    yield from (spelled(name, value) for name, value in PUBLIC.items())
    for kind in CLASSES:
        yield from (spelled(f"{kind.__name__}.{name}", getattr(kind, name)) for name in members(kind))
    yield from (
        f"Network.{name}" for name in vars(sg.MLP([1, 1], ["ident"])).keys() - INTERNAL if name[0] != "_"
    )


def test_every_public_name_is_in_the_reference_with_its_signature():
    assert [entry for entry in entries() if f"`{entry}`" not in REFERENCE] == []


def test_the_reference_names_nothing_that_is_gone():
    assert set(re.findall(r"`(sg\.[\w.]*\w)", REFERENCE)) <= set(PUBLIC)


def test_every_environment_variable_is_in_the_reference():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    names = re.findall(r'environ(?:\.get\(|\[)"(\w+)"', source)
    assert names
    assert [name for name in names if f"`{name}`" not in REFERENCE] == []


@pytest.mark.parametrize("name", get_command(app).commands)
def test_every_option_of_a_command_is_on_its_page(name):
    page = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    sections = {part.partition("\n")[0]: part for part in page.split("\n## ")}
    shared = [row for row in sections["Shared options"].splitlines() if f"`{name}`" in row]
    text = " ".join([sections[name], sections["Files"], sections["Time stamps"], *shared])
    options = {o for p in get_command(app).commands[name].params for o in p.opts + p.secondary_opts}
    assert {option for option in options if option[0] == "-"} <= set(re.findall(r"--?[a-z][a-z-]*", text))
