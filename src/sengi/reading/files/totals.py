"""Rows that sum up the others, and are no samples."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError

LABEL_COLUMNS = 3  # the first columns, in which a row's label is looked for

_TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt)\s*:?$"
_MENTIONS_TOTAL = r"(?i)\b((sub)?totals?|sum|summe|gesamt\w*)\b"
_CENTRE = r"average|avg|mean|median"
_SPREAD = r"sd|sem?|(std?|standard)[. ]*(dev|deviation|err|error)?|var|variance|count|n|range"
_STATISTIC = rf"(?i)^({_CENTRE}|{_SPREAD}|min|max|minimum|maximum|totals?|sum)\s*[.:]?$"
_MOST_STATISTICS = 12


def refusal(evidence: str) -> InputError:
    remedy = "Add --skip-totals to leave it out, or --keep-totals if it is a sample."
    return InputError(f"{evidence}, so it looks like a totals row. {remedy}")


def row_labels(leading: Sequence[pl.Series]) -> pl.Series:
    """The first cell of each row that is not empty."""
    return pl.select(pl.coalesce(*(cells.replace("", None) for cells in leading), pl.lit(""))).to_series()


def named_totals(labels: pl.Series) -> list[int]:
    """The rows called "Total", and last ones such as "Mean" and "SD", unless that word recurs as a label."""
    totals = labels.str.contains(_TOTAL).scatter(_last_statistics(labels), True)
    if totals.all() or not totals.any():
        return []
    return (totals & (labels.is_unique() | labels.str.contains("(?i)^sub"))).arg_true().to_list()


def subtotals(labels: pl.Series, columns: Iterable[Array]) -> list[int]:
    """The rows such as "North total", if most of their numbers sum the rows since the last one, or all above.

    The word alone proves nothing: "Total nitrogen" is a sample.
    """
    is_named = labels.str.contains(_MENTIONS_TOTAL).to_numpy()
    if not is_named.any():
        return []
    rows, sums = np.flatnonzero(is_named), []
    for column in columns:
        with np.errstate(all="ignore"):
            above = np.where(is_named, 0, np.nan_to_num(column)).cumsum()[rows]
            is_sum = np.isclose(above, column[rows], rtol=1e-4, atol=0)
            is_sum |= np.isclose(np.diff(above, prepend=0), column[rows], rtol=1e-4, atol=0)
        sums += is_sum[np.nan_to_num(column[rows]) != 0].tolist()
    return rows.tolist() if 2 * sum(sums) > len(sums) else []


def _last_statistics(labels: pl.Series) -> list[int]:
    """The closing rows of statistics. A lone "Max" or "SD" may be a name, so they need an average or both extremes."""
    last = labels.tail(_MOST_STATISTICS).reverse()
    last = last.head(int((last.str.contains(_STATISTIC) & last.is_unique()).cast(pl.Int8).cum_min().sum()))
    centre, least, most = (last.str.contains(f"(?i)^({word})").any() for word in (_CENTRE, "min", "max"))
    return list(range(len(labels) - len(last), len(labels))) if centre or (least and most) else []


def share_of_sums(columns: Iterable[Array]) -> float:
    """The share of the columns that end in their sum, among those that end in a number.

    Among very few rows that is chance, and a grid that doubles or counts up from zero does it too.
    """
    sums, stands_out = [], False
    for column in columns:
        above, last = np.nan_to_num(column[:-1]), column[-1]
        if len(above) >= 4 and not np.isnan(last):
            with np.errstate(all="ignore"):
                sums.append(np.isclose(above.sum(), last, rtol=1e-4, atol=0))
            stands_out |= sums[-1] and abs(last) / 2 > abs(above).max()
    return float(np.mean(sums)) if stands_out else 0.0
