"""`sengi show`."""

from sengi.cli.common import Model
from sengi.control.portrait import Portrait
from sengi.dynamics.model import IdentifiedModel
from sengi.formats.model_file import load


def show(model: Model) -> None:
    """Describe a model's layers and columns, and how a plant answers a step."""
    loaded = load(model)
    print(loaded.summary())
    if isinstance(loaded, IdentifiedModel) and loaded.topology.inputs:
        print(*Portrait(loaded).describe(), sep="\n")
