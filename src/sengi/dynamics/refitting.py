"""Whether further training has harmed an identified model."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import rms
from sengi.dynamics.stability import pole_radius
from sengi.network.arrays import as_outputs, as_recordings, blank_inputs
from sengi.network.network import Network

_SLACK = 1.05  # times the error before
_ON_THE_CIRCLE = 1 + 1e-9
_HOLDS, _LEVELS = (4, 16, 64), 12  # the steps for which a probing input keeps each of so many levels


def harm_of_refitting(before: Network, after: Network, X: Any, Y: Any) -> str | None:
    """What went wrong in a fit to these rows, if anything did.

    The rows show only so much error, so they cannot justify a larger change in how the model behaves elsewhere.
    """
    topology = before.topology
    if pole_radius(topology, after.params) > max(_ON_THE_CIRCLE, pole_radius(topology, before.params)):
        return "it has become unstable"
    given = as_recordings(
        "X", blank_inputs("Y", Y, topology) if X is None else X, topology, before.input_names
    )
    ys = [as_outputs("Y", y, topology, before.output_names) for y in (Y if given.several else [Y])]
    old, new = (_error(model, given.arrays, ys) for model in (before, after))
    if not new <= _SLACK * old:
        return "its errors on these very rows have grown"
    if not rms(_probed(after, before) - _probed(before, before)) <= _SLACK * old:
        return "its response to other data has changed by more than its error on these rows"
    return None


def _probed(model: Network, original: Network) -> Array:
    """In standard units: a plant's answer to held inputs, or a series' next steps after held values."""
    inputs, outputs = original.scaling_or_neutral
    offset, scale = inputs if model.topology.inputs else outputs
    levels = np.random.default_rng(0).uniform(-1.5, 1.5, (len(_HOLDS), _LEVELS, len(scale)))
    probe = offset + scale * np.concatenate(
        [part.repeat(hold, axis=0) for part, hold in zip(levels, _HOLDS, strict=True)]
    )
    return (model.predict(probe) if model.topology.inputs else model.predict(None, probe)) / outputs.scale


@np.errstate(all="ignore")
def _error(model: Network, us: list[Array], ys: list[Array]) -> float:
    """In standard units: of a plant's free runs, or of a series' next steps."""
    known = [y[: model.warmup] if model.topology.inputs else y for y in ys]
    runs = zip(model.predict(us, known), ys, strict=True)
    errors = np.concatenate([(np.nan_to_num(run, nan=np.inf) - y)[model.warmup :] for run, y in runs])
    return float(rms(errors / model.scaling_or_neutral.outputs.scale))
