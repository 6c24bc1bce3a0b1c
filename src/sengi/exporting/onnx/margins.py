"""A regressor's margins as ONNX nodes. They mirror `Margins` and `Domain`."""

from collections.abc import Callable, Sequence
from functools import reduce

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.onnx.tensors import Tensor
from sengi.network.network import Network
from sengi.tables.bounds.domain import NEW_LABEL, Domain, label_inputs, number_inputs
from sengi.tables.bounds.noise import Noise
from sengi.tables.columns.encoding import Encoding


def margins_of(
    blueprint: Blueprint,
    cells: Tensor,
    x: Tensor,
    levels: Tensor,
    mean: Callable[[Sequence[Network], Tensor], Tensor],
) -> Tensor:
    """Given the `cells`, the inputs `x` that they are encoded as, and the predictions in the networks' units."""
    margins, encoding = blueprint.margins, blueprint.encoding
    assert margins is not None
    assert encoding is not None

    def sized(noise: Noise, factors: Array) -> Tensor:
        low, base, slope, power = noise.law
        size = ((levels - low).op("Max", 0) * slope + base).op("Pow", power) * factors
        return size * mean(noise.members, x).op("Exp") if noise.members else size

    known, *others = (sized(*pair) for pair in margins.noises)
    own = x.columns(blueprint.identifier_input).op("Equal", 0).choose(others[0], known) if others else known
    if margins.domain and (parts := _remoteness(margins.domain, encoding, cells, x)):
        return own + (_greatest(x.graph.join(parts)).op("Max", 1) - 1) * margins.widening
    return own


def _remoteness(domain: Domain, encoding: Encoding, cells: Tensor, x: Tensor) -> list[Tensor]:
    """Its parts, of which the greatest counts."""
    parts = []
    if places := list(encoding.number_codes):
        shares = (cells.picked(places).shifted(domain.middles) / domain.reaches).op("Abs")
        parts.append(shares.is_known().choose(shares, 0))
    if len(labels := label_inputs(encoding)):
        parts.append(x.picked(labels).op("Equal", 0).cast() * NEW_LABEL)
    if domain.basis.any():
        point = x.picked(number_inputs(encoding)).op("MatMul", domain.basis)
        squares = ((gap * gap).total() for gap in (point - centre for centre in domain.centres))
        parts.append(reduce(lambda a, b: a.op("Min", b), squares).op("Sqrt").op("Sqrt"))
    return parts


def _greatest(values: Tensor) -> Tensor:
    return values.op("ReduceMax", axes=[1])
