"""`sengi show`."""

from sengi.cli.common import Model
from sengi.cli.sizes import describe_size
from sengi.control.portrait import Portrait
from sengi.dynamics.model import IdentifiedModel
from sengi.forecasting.kinds import is_forecaster
from sengi.formats.model_file import load


def show(model: Model) -> None:
    """Describe a model's layers, columns and size, and how a plant answers a step."""
    loaded = load(model)
    print(loaded.summary(), *[] if is_forecaster(loaded) else [describe_size(loaded)], sep="\n")
    if isinstance(loaded, IdentifiedModel) and loaded.topology.inputs:
        print(*Portrait(loaded).describe(), sep="\n")
