"""Filters over a sliding window as statements, which fill h0 from x. They mirror `Filters.sliding`.

The state holds the last samples in a ring, and each filter's sum over the window. A step adds what a filter gives
at the newest sample, and takes off what it gave at the one that leaves. The sums are whole numbers, so no
rounding builds up, however long the stream.
"""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import Lines, block
from sengi.tables.windows.filters import Filters, Shape

_FIELDS = (*Shape._fields, "units")


def ring_size(filters: Filters) -> int:
    return (filters.window + 1) * len(filters.scale.scale)


def counts(filters: Filters) -> dict[str, int]:
    """The arrays of whole numbers in the state. The clock is the newest sample's place, and the samples so far."""
    return {"sums": filters.width, "clock": 2}


def bank_table(filters: Filters) -> Array:
    return np.array([(*bank.shape, bank.units) for bank in filters.banks]).ravel()


def take_sample(filters: Filters, counter: str, state: str, sample: str) -> Lines:
    """Put `sample`, in terms of the channel i and the place `before`, in the ring. At first, it fills the ring."""
    window, channels, past, clock = filters.window, len(filters.scale.scale), f"{state}past", f"{state}clock"
    fill = (
        f"for ({counter} i = 0; i < {ring_size(filters)}; i++) {past}[i] = {past}[newest + i % {channels}];"
    )
    return [
        f"{counter} before = {clock}[0], newest = before < {window * channels} ? before + {channels} : 0;",
        f"{counter} seen = {clock}[1] + ({clock}[1] <= {window});",
        f"{clock}[0] = newest, {clock}[1] = seen;",
        f"for ({counter} i = 0; i < {channels}; i++) {past}[newest + i] = {sample};",
        f"if (seen == 1) {fill}",
    ]


def widest(filters: Filters) -> int:
    """The size of the array `patch`."""
    return max(bank.shape.taps * bank.shape.channels for bank in filters.banks)


class Arithmetic(NamedTuple):
    """What differs between real and whole numbers."""

    field: str  # a format for an entry in the table of banks
    for_bank: Lines  # given the `count` of steps in its window
    response: (
        Lines  # declares `whole`, for filter j of the bank and f of all, from the `terms` samples in `patch`
    )
    mean: str  # sets feature f from its sum
    size: str  # of a filter's constants, which begin at `start` for the bank's first


def each_filter(filters: Filters, counter: str, state: str, arithmetic: Arithmetic) -> Lines:
    """The loop that keeps the sums."""
    window, channels, total = filters.window, len(filters.scale.scale), f"{state}sums[f]"
    gather = block(
        f"for ({counter} k = 0; k < terms; place -= spacing * {channels})",
        f"if (place < 0) place += {ring_size(filters)};",
        f"for ({counter} i = 0; i < channels; i++) patch[k++] = {state}past[place + first + i];",
    )
    sides = block(
        f"for ({counter} leaves = 0; leaves <= is_full; leaves++)",
        f"{counter} place = leaves ? newest - ({window} - span) * {channels} : newest;",
        *gather,
        *block(
            f"for ({counter} j = 0, f = done; j < units; j++, f++)",
            *arithmetic.response,
            f"{total} = leaves ? {total} - whole : seen > span + 1 ? {total} + whole : whole;",
            f"if (leaves == is_full) {arithmetic.mean}",
        ),
    )
    row = len(_FIELDS)
    return block(
        f"for ({counter} bank = 0, start = 0, done = 0; bank < {row * len(filters.banks)}; bank += {row})",
        *(f"{counter} {name} = {arithmetic.field.format(f'bank + {i}')};" for i, name in enumerate(_FIELDS)),
        f"{counter} terms = taps * channels, span = (taps - 1) * spacing, is_full = seen > {window};",
        f"{counter} count = is_full ? {window} - span : seen > span ? seen - span : 1;",
        *arithmetic.for_bank,
        *sides,
        f"start += {arithmetic.size} * units, done += units;",
    )


def pool(listing: Listing, filters: Filters) -> Lines:
    language = listing.language
    state, counter, literal = language.state, language.counter, language.literal
    one = 2 ** (30 - filters.window.bit_length())
    scaled = listing.standardiser("input", *filters.scale).format(language.taken("x[i]"))
    sample = f"{language.known('x[i]')} ? {scaled} : {state}past[before + i]"
    weights = listing.table("filters", np.concatenate([bank.matrix.T.ravel() for bank in filters.banks]))
    product = language.plus_product("total", "patch[i]", language.at(weights, "at + i"))
    rounded = language.whole(f"total * {literal(one)} + {literal(0.5)}")
    arithmetic = Arithmetic(
        language.at(listing.table("banks", bank_table(filters)), "{}", whole=True),
        [f"{language.constant} share = {literal(1 / one)} / count;"],
        [
            f"{counter} at = start + j * (terms + 1);",
            f"{language.variable} total = {language.at(weights, 'at + terms')};",
            f"for ({counter} i = 0; i < terms; i++) {product}",
            f"{language.long_counter} whole = total >= 1 ? {one} : total > 0 ? {rounded} : 0;",
        ],
        f"h0[f] = {state}sums[f] * share;",
        "(terms + 1)",
    )
    listing.scratch_bytes += widest(filters) * language.dtype.itemsize
    return [
        language.array("patch", widest(filters)),
        *take_sample(filters, counter, state, sample),
        *each_filter(filters, counter, state, arithmetic),
    ]
