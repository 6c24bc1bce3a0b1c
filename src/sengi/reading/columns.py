"""One column of text: which kind it is, and its cells as labels."""

from typing import Literal

import polars as pl

from sengi.reading.dates import look_like_dates
from sengi.reading.grid import CellError
from sengi.reading.missing import NO_LABEL, NO_NUMBER
from sengi.reading.numerals import look_like_numbers

MANY_VALUES = 8  # more distinct numbers than a set of labels is likely to hold
_SAMPLE = 2000  # cells, from which the kind of a column is judged


def kind_of(cells: pl.Series) -> Literal["number", "date", "category"]:
    """What at least half of the cells that are not missing look like."""
    present = sample(cells)
    if 2 * look_like_numbers(present).sum() >= len(present):
        return "number"
    if 2 * look_like_dates(present).sum() >= len(present):
        return "date"
    return "number" if _are_measurements(present.unique()) else "category"


def sample(cells: pl.Series) -> pl.Series:
    """Some of the cells that are not missing, from all over the column."""
    some = cells.sample(min(len(cells), _SAMPLE), seed=0)
    present = some.filter(~some.str.contains(NO_NUMBER))
    if 10 * len(present) < len(some):
        present = cells.filter(~cells.str.contains(NO_NUMBER))
    return present


def as_categories(cells: pl.Series) -> pl.Series:
    """Null for missing. Spellings that no reader could tell apart become one."""
    labels = cells.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return labels.set(cells.str.contains(NO_LABEL), None)


def as_classes(cells: pl.Series) -> pl.Series:
    """The labels of a target, which keep their spelling. Those that look the same become the commonest."""
    if (cells == "NA").any() and (cells.str.contains("^[A-Z]{2}$") & (cells != "NA")).any():
        problem = "may be missing, or a code like the other labels. Empty the cell or spell the label out."
        raise CellError((cells == "NA").arg_true()[0], problem)
    others = cells.filter(~cells.str.contains(NO_NUMBER))
    are_numbers = len(others) > 0 and others.str.contains(r"^[-+−]?[\d.,]+$").all()
    frame = cells.set(cells.str.contains(NO_NUMBER if are_numbers else NO_LABEL), None).to_frame("label")
    label = pl.col("label")
    folded = label.str.normalize("NFC").str.replace_all(r"\s+", " ")
    frame = frame.with_columns(count=pl.len().over(label), folded=folded)
    return frame.select(label.get(pl.col("count").arg_max()).over("folded")).to_series()


def refuse_strays(cells: pl.Series, values: pl.Series, problem: str) -> None:
    """Every cell that gave no value must be a missing one."""
    unread = values.is_null().arg_true()
    if len(strays := unread.filter(~cells.gather(unread).str.contains(NO_NUMBER))):
        raise CellError(strays[0], problem)


def _are_measurements(distinct: pl.Series) -> bool:
    """Many numbers beside a word that is repeated, such as "ND"; or many of one unit, as 273K is and 12B is not."""
    if distinct.str.extract(r"\d([A-Z]{1,2})$").n_unique() == 1:
        distinct = distinct.str.replace(r"(\d)[A-Z]{1,2}$", "$1")
    return look_like_numbers(distinct).sum() >= max(MANY_VALUES, len(distinct) / 2)
