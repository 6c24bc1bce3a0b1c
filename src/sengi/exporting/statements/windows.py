"""Filters over a sliding window as statements, which fill h0 from x. They mirror `Filters.sliding`.

The state holds the last samples in a ring, and each filter's sum over the window. A step adds what a filter gives
at the newest sample, and takes off what it gave at the one that leaves. The sums are whole numbers, so no
rounding builds up, however long the stream.
"""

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


def each_filter(
    filters: Filters,
    counter: str,
    state: str,
    field: str,
    for_bank: Lines,
    response: Lines,
    mean: Lines,
    *,
    biases: bool = True,
) -> Lines:
    """The loop that keeps the sums. `field` is a format for an entry of the table of banks.

    `response` declares `whole` from the samples that end at `place`, for filter j of a bank whose weights
    begin at `start`, with its `biases` or without.
    `mean` sets the feature f from its sum and the `count` of steps.
    """
    window, channels, total = filters.window, len(filters.scale.scale), f"{state}sums[f]"
    sides = block(
        f"for ({counter} leaves = 0; leaves <= (seen > {window}); leaves++)",
        f"{counter} place = newest - leaves * ({window} - span) * {channels};",
        *response,
        f"{total} = leaves ? {total} - whole : seen > span + 1 ? {total} + whole : whole;",
    )
    row = len(_FIELDS)
    return block(
        f"for ({counter} bank = 0, start = 0, f = 0; bank < {row * len(filters.banks)}; bank += {row})",
        *(f"{counter} {name} = {field.format(f'bank + {place}')};" for place, name in enumerate(_FIELDS)),
        f"{counter} span = (taps - 1) * spacing;",
        f"{counter} count = seen > {window} ? {window} - span : seen > span ? seen - span : 1;",
        *for_bank,
        *block(f"for ({counter} j = 0; j < units; j++, f++)", *sides, *mean),
        f"start += (taps * channels{' + 1' * biases}) * units;",
    )


def each_tap(filters: Filters, counter: str, *body: str) -> Lines:
    """A loop over the lags k, in which the first channel's sample lies at `place`."""
    head = f"for ({counter} k = 0; k < taps; k++, place -= spacing * {len(filters.scale.scale)})"
    return block(head, f"if (place < 0) place += {ring_size(filters)};", *body)


def pool(listing: Listing, filters: Filters) -> Lines:
    language = listing.language
    state, counter, literal = language.state, language.counter, language.literal
    one = 2 ** (30 - filters.window.bit_length())
    scaled = listing.standardiser("input", *filters.scale).format(language.taken("x[i]"))
    sample = f"{language.known('x[i]')} ? {scaled} : {state}past[before + i]"
    weights = listing.table("filters", np.concatenate([bank.matrix.T.ravel() for bank in filters.banks]))
    product = language.plus_product("total", f"{state}past[place + first + i]", language.at(weights, "at++"))
    response = [
        f"{counter} at = start + j * (taps * channels + 1);",
        f"{language.variable} total = {language.at(weights, 'at + taps * channels')};",
        *each_tap(filters, counter, f"for ({counter} i = 0; i < channels; i++) {product}"),
        f"{language.long_counter} whole = total >= 1 ? {one} : total > 0 ? "
        f"{language.whole(f'total * {literal(one)} + {literal(0.5)}')} : 0;",
    ]
    return take_sample(filters, counter, state, sample) + each_filter(
        filters,
        counter,
        state,
        language.at(listing.table("banks", bank_table(filters)), "{}", whole=True),
        [f"{language.constant} share = {literal(1 / one)} / count;"],
        response,
        [f"h0[f] = {state}sums[f] * share;"],
    )
