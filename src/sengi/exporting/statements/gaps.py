"""Inferring the missing cells of a row from the rest of it, as statements. They mirror `infer_gaps`.

The same equations are solved by conjugate gradients (Hestenes and Stiefel 1952), which need a few numbers of
memory for each column, where a factorisation needs a matrix. They are ill-conditioned, so it is done in double.
"""

import numpy as np

from sengi.checks import Array
from sengi.exporting.statements.listing import Listing
from sengi.exporting.statements.printing import Lines, block

SETTLED = 1e-30  # the squared residual, as a share of the first, that leaves only rounding errors
FARTHEST = 5  # that an inferred input may lie from zero

# The matrix is symmetric, so the table holds its lower triangle.
_SOLVER = """\
{away}
{residual}
{direction}
{pull}
{variable} size = 0;
for ({counter} j = 0; j < {width}; j++) away[j] = {rounded_input} - {mean}[j];
for ({counter} a = 0; a < count; a++) away[gaps[a]] = 0;
for ({counter} a = 0; a < count; a++) {{
    residual[a] = 0;
    for ({counter} i = gaps[a], j = 0; j < {width}; j++) residual[a] -= {entry} * away[j];
    direction[a] = residual[a];
    size += residual[a] * residual[a];
}}
{constant} settled = size * {settled};
for ({long_counter} turn = 0; turn < {turns} && size > settled; turn++) {{
    {variable} curvature = 0, next = 0;
    for ({counter} a = 0; a < count; a++) {{
        pull[a] = 0;
        for ({counter} b = 0; b < count; b++) {{
            {counter} i = gaps[a], j = gaps[b];
            pull[a] += {entry} * direction[b];
        }}
        curvature += pull[a] * direction[a];
    }}
    for ({counter} a = 0; a < count; a++) {{
        away[gaps[a]] += size / curvature * direction[a];
        residual[a] -= size / curvature * pull[a];
        next += residual[a] * residual[a];
    }}
    for ({counter} a = 0; a < count; a++) direction[a] = residual[a] + next / size * direction[a];
    size = next;
}}
for ({counter} a = 0; a < count; a++) {{
    {constant} value = {mean}[gaps[a]] + away[gaps[a]];
    h0[gaps[a]] = {result};
}}"""


def most_turns(width: int) -> int:
    """Exact arithmetic would need a turn for each gap. With rounding, a row that is nearly all gaps needs many more."""
    return 1000 + 100 * width


def infer(listing: Listing, relations: Array, most: int) -> Lines:
    """Replace the `count` inputs in h0 whose places are in `gaps`. There are never more than `most`.

    Python holds the inputs as floats, and such a model magnifies the least difference. So they are rounded first.
    """
    language, wide, width = listing.language, listing.language.in_double(), relations.shape[1]
    table = listing.table("relations", relations[np.tril_indices(width)], wide)
    within = f"value < -{FARTHEST} ? -{FARTHEST} : value > {FARTHEST} ? {FARTHEST} : value"
    listing.scratch_bytes += 8 * width + (3 * 8 + 4) * most
    text = _SOLVER.format(
        **{name: wide.array(name, most) for name in ("residual", "direction", "pull")},
        **{name: getattr(wide, name) for name in ("variable", "constant", "counter", "long_counter")},
        away=wide.array("away", width),
        width=width,
        mean=listing.table("relations_mean", relations[-1], wide),
        entry=f"{table}[i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i]",
        rounded_input=wide.rounded("h0[j]"),
        result=language.rounded(f"({within})"),
        settled=wide.literal(SETTLED),
        turns=most_turns(width),
    )
    solve = block("if (count)", "/* The likeliest values of the missing cells. */", *text.splitlines())
    return [*language.loop("j", width, f"h0[j] = {language.rounded('h0[j]')};"), *solve]
