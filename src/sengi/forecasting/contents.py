"""A forecaster as the contents of a file, and back."""

import math
from typing import Any

from sengi import checks
from sengi.checks import Array
from sengi.forecasting import general
from sengi.forecasting.drivers import Driver
from sengi.forecasting.members import Members
from sengi.forecasting.mixing import Mix
from sengi.forecasting.model import MOST_STEPS, Forecaster
from sengi.forecasting.own import REACH, Team
from sengi.forecasting.seasons import checked_seasons
from sengi.forecasting.sources import Names
from sengi.model.description import topology_from_json, topology_to_json
from sengi.network.contents import checked
from sengi.network.network import Network
from sengi.reading.time.calendars import Calendar
from sengi.storage.container import Contents


def forecaster_to_contents(model: Forecaster) -> Contents:
    members, arrays = model.members, {"coefficients": model.coefficients, **model.mix._asdict()}

    def stored(network: Network) -> dict[str, Any]:
        arrays[name := f"params{len(arrays)}"] = network.params
        return {"topology": topology_to_json(network.topology), "params": name}

    document = {
        **{
            name: getattr(model, name)
            for name in ("steps", "level", "calendar", "holidays", "drivers", "keys")
        },
        **members._asdict(),
        "names": model.names._asdict(),
        "generals": [*map(stored, members.generals)],
        "teams": [{"networks": [*map(stored, team.networks)], "units": team.units} for team in members.teams],
    }
    return Contents({"forecaster": document}, {f"forecaster.{name}": array for name, array in arrays.items()})


def forecaster_from_contents(contents: Contents) -> Forecaster:
    document = contents.document["forecaster"]
    arrays = {name.removeprefix("forecaster."): array for name, array in contents.arrays.items()}
    members, names = _members(document, arrays), _names(**document["names"])
    drivers, keys = (
        [*map(Driver.from_json, document["drivers"])],
        [(*map(str, key),) for key in document["keys"]],
    )
    if [driver.name for driver in drivers[: len(names.known)]] != list(names.known):
        raise ValueError("its drivers should begin with its known columns")
    knots = max(len(arrays["steps"]), 1)
    shapes = (len(members.names),), (knots,), (2, knots), (len(keys),)
    mix = Mix(*(checked(arrays[name], shape) for name, shape in zip(Mix._fields, shapes, strict=True)))
    if any((part < 0).any() for part in mix) or abs(mix.weights.sum() - 1) > 1e-6:
        raise ValueError("its weights should be shares, and its widths positive")
    return Forecaster(
        members,
        mix,
        checks.whole("steps", document["steps"], 1, MOST_STEPS),
        checks.real("level", document["level"], above=0, below=1),
        names,
        None if document["calendar"] is None else Calendar.from_json(document["calendar"]),
        None if document["holidays"] is None else str(document["holidays"]),
        drivers,
        keys,
        checked(arrays["coefficients"], (len(keys) + 1, sum(driver.size for driver in drivers))),
    )


def _names(target: Any, time: Any, by: Any, known: Any) -> Names:
    return Names(str(target), bool(time) and str(time), (*map(str, by),), (*map(str, known),))


def _units(level: Any, scale: Any, reach: Any) -> tuple[float, ...]:
    return checks.real("level", level, -math.inf), *(
        checks.real("scale", each, above=0) for each in (scale, reach)
    )


def _members(document: dict[str, Any], arrays: dict[str, Array]) -> Members:
    def restored(data: dict[str, Any]) -> Network:
        topology = topology_from_json(data["topology"])
        params = checked(arrays[data["params"]], (topology.size,))
        if topology.warmup or topology.inputs < 3 or any(len(layer.taps) > 1 for layer in topology.layers):
            raise ValueError("its networks should be perceptrons")
        network = Network(topology, params.dtype, 0)
        network.params = params
        return network

    generals = [*map(restored, document["generals"])]
    teams = [
        Team([*map(restored, team["networks"])], _units(*team["units"]) if team["units"] else ())
        for team in document["teams"]
    ]
    ends = {(network.topology.inputs, network.topology.outputs) for network in generals}
    if ends != {general.ENDS} or len(generals) > 2 or not all(team.networks for team in teams):
        raise ValueError("its networks are not those of a forecaster")
    return Members(
        checked_seasons(document["seasons"]),
        generals,
        teams,
        checks.whole("reach", document["reach"], 1, REACH),
        *(checks.flag(name, document[name]) for name in ("takes_logarithms", "multiplies")),
    )
