"""A regressor's margins as statements, which fill the array `margin`. They mirror `Margins` and `Domain`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.statements.features import read_cell
from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import Lines, block, plus
from sengi.network.network import Network
from sengi.tables.bounds.domain import NEW_LABEL, Domain, label_inputs, number_inputs

if TYPE_CHECKING:
    from sengi.tables.bounds.noise import Noise
    from sengi.tables.columns.encoding import Encoding


def fill_margins(
    listing: Listing, blueprint: Blueprint, mean_of: Callable[[Sequence[Network], str, int], Lines]
) -> Lines:
    """The array `mean` starts with the networks' mean. `mean_of` puts that of other networks after it."""
    language, margins, encoding = listing.language, blueprint.margins, blueprint.encoding
    assert margins is not None
    assert encoding is not None
    targets = len(blueprint.target_scale.scale)
    listing.scratch_bytes += targets * language.dtype.itemsize
    lines = [language.array("margin", targets), f"{language.variable} remoteness = {language.literal(1)};"]
    lines += _remoteness(listing, margins.domain, encoding) if margins.domain else []
    beyond = f"{language.literal(margins.widening)} * (remoteness - {language.literal(1)})"

    def sized(name: str, noise: "Noise", factors: Array) -> Lines:
        terms = [listing.entry(f"{name}_factor", factors), _law(listing, name, noise, blueprint)]
        terms += [language.call("exp", f"mean[{plus(targets, 'i')}]")] * bool(noise.members)
        means = mean_of(noise.members, name, targets) if noise.members else []
        return means + language.loop("i", targets, f"margin[i] = {' * '.join(terms)} + {beyond};")

    known, *others = margins.noises
    for other in others:
        lines += block(f"if (h0[{blueprint.identifier_input}] == 0)", *sized("fallback_noise", *other))
    return lines + block("else" if others else "", *sized("noise", *known))


def _law(listing: Listing, name: str, noise: "Noise", blueprint: Blueprint) -> str:
    low, base, slope, power = (
        listing.entry(f"{name}_{key}", own) for key, own in noise.law._asdict().items()
    )
    level = "mean[i]"
    if blueprint.line:
        level += f" + line[i] / {listing.entry(f'{name}_scale', blueprint.target_scale.scale)}"
    height = f"({level} > {low} ? {level} - ({low}) : {listing.language.literal(0)})"
    return listing.language.call("power", f"{base} + {slope} * {height}", power)


def _remoteness(listing: Listing, domain: Domain, encoding: "Encoding") -> Lines:
    """Raise `remoteness` to each of its parts."""
    language, lines = listing.language, []

    def at_least(value: str) -> Lines:
        return [f"{language.constant} away = {value};", "if (away > remoteness) remoteness = away;"]

    for place, middle, reach in zip(encoding.number_codes, domain.middles, domain.reaches, strict=True):
        share = listing.standardiser(f"range{place}", middle, reach).format("cell")
        within = block("if (known)", *at_least(language.call("absolute", share)))
        lines += block("", *read_cell(language, place, encoding.used[place].code), *within)
    for place in label_inputs(encoding):
        lines += block(f"if (h0[{place}] == 0)", *at_least(language.literal(NEW_LABEL)))
    if domain.basis.any():
        distance = language.call("sqrt", language.call("sqrt", "least"))
        lines += block("", *_least_square(listing, domain, number_inputs(encoding)), *at_least(distance))
    return lines


def _least_square(listing: Listing, domain: Domain, places: Array) -> Lines:
    """Declare `least`, the squared distance to the nearest centre."""
    language, (clusters, directions), zero = (
        listing.language,
        domain.centres.shape,
        listing.language.literal(0),
    )
    listing.scratch_bytes += directions * language.dtype.itemsize
    basis, centre = (
        listing.looked_up(f"domain_{key}", getattr(domain, key).ravel(), f"i * {directions} + j")
        for key in ("basis", "centres")
    )
    add = f"point[j] += h0[{listing.looked_up('domain_inputs', places, 'i')}] * {basis};"
    gap = f"{language.constant} gap = point[j] - {centre};"
    return [
        language.array("point", directions),
        f"{language.variable} least = {zero};",
        *language.loop("j", directions, f"point[j] = {zero};"),
        *language.loop("i", len(places), *language.loop("j", directions, add)),
        *language.loop(
            "i",
            clusters,
            f"{language.variable} square = {zero};",
            *language.loop("j", directions, gap, "square += gap * gap;"),
            "if (i == 0 || square < least) least = square;",
        ),
    ]
