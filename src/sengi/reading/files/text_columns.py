"""A file's column of text, handed to the reader of columns. Polars does what needs no judgement, for speed."""

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.reading.columns import kinds
from sengi.reading.columns.distinct import CellError, Cells, some_rows
from sengi.reading.columns.kinds import CellRules, Kind, Reading
from sengi.reading.columns.missing import NO_LABEL, NO_NUMBER
from sengi.reading.columns.numerals import DOUBTFUL, decimal_marks, looks_like_number, settle_mark, split_unit

_GLANCE = 200  # cells
_ISO = {
    r"^\d{4}-\d\d-\d\d$": "%Y-%m-%d",
    r"^\d{4}-\d\d-\d\d \d\d:\d\d:[0-5]\d(\.\d{1,6})?$": "%Y-%m-%d %H:%M:%S%.f",
    r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d{1,6})?$": "%Y-%m-%dT%H:%M:%S%.f",
}


def distinct_cells(texts: pl.Series) -> Cells:
    distinct = texts.unique(maintain_order=True)
    if len(distinct) == len(texts):
        return Cells(texts.to_list(), np.arange(len(texts)))
    codes = texts.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    return Cells(distinct.to_list(), codes.to_numpy())


def kind_of(texts: pl.Series) -> Kind:
    """What a glance at the column says."""
    return kinds.kind_of(Cells.of(sample(texts).head(_GLANCE).to_list()))


def sample(texts: pl.Series) -> pl.Series:
    """Some of the cells that are not missing, from all over the column."""
    some = texts.gather(some_rows(len(texts)))
    present = some.filter(~some.str.contains(NO_NUMBER))
    return present if 10 * len(present) >= len(some) else texts.filter(~texts.str.contains(NO_NUMBER))


def proven_marks(texts: pl.Series) -> set[str]:
    """The decimal marks that a column proves, if it holds numbers."""
    some = sample(texts)
    telling = some.filter(some.str.contains("[.,]") & ~some.str.contains(DOUBTFUL))
    marks = decimal_marks(telling.unique(maintain_order=True).head(_GLANCE))
    is_plain = not some.str.contains(r"[^-+0-9.,]|\..*\.").any()
    return marks if marks and (is_plain or kind_of(some) == "number") else set()


def read_plain(texts: pl.Series, rules: CellRules, kind: str | None) -> Reading | None:
    """What the reader would give, if every cell is a plain number, an ISO date or missing. Else None."""
    if kind in (None, "number"):
        bare, unit = _without_unit(texts)
        if (numbers := _plain_numbers(bare, rules)) is not None:
            return Reading(numbers, unit)
    for shape, form in _ISO.items() if kind in (None, "date") else ():
        if (
            texts.head(_GLANCE).str.contains(shape).any()
            and (texts.str.contains(shape) | (texts == "")).all()
        ):
            dates = texts.str.to_datetime(form, time_unit="us", strict=False)
            return Reading(dates.to_numpy()) if _are_missing(texts, dates.is_null()) else None
    return None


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


def _without_unit(texts: pl.Series) -> tuple[pl.Series, str]:
    """The cells without the unit of the first, if all that are not missing end in it."""
    first = texts[0] if len(texts) else ""
    unit = split_unit([first])[1] if looks_like_number(first) else ""
    if not unit or not _are_missing(texts, ~texts.str.contains(rf"[0-9] ?{pl.escape_regex(unit)}$")):
        return texts, ""
    return texts.str.strip_suffix(unit).str.strip_chars_end(), unit


def _plain_numbers(texts: pl.Series, rules: CellRules) -> Array | None:
    glance = texts.head(_GLANCE)
    mark = rules.decimal or ("," if glance.str.contains(",", literal=True).any() else ".")
    for cells in glance, texts:
        pointed = cells if mark == "." else cells.str.replace_many({",": ".", ".": ","})
        values = pointed.cast(pl.Float64, strict=False)
        if not _are_missing(cells, ~values.is_finite().fill_null(False)):
            return None
    return values.to_numpy() if rules.decimal or _is_decimal(mark, texts, rules) else None


def _is_decimal(mark: str, texts: pl.Series, rules: CellRules) -> bool:
    """Whether the only mark in a column is no separator of thousands. One cell of each form is enough to tell."""
    if decimal_marks(texts.head(20)) or not (is_doubtful := texts.str.contains(DOUBTFUL)).any():
        return True
    others = texts.filter(~is_doubtful)
    forms = (others.filter(others.str.contains(form)) for form in (r"\d[.,]|[.,]\d", r"^[-+]?\d+$", r"\d{4}"))
    try:
        witnesses = [cells[0] for cells in (texts.filter(is_doubtful), *forms) if len(cells)]
        return settle_mark(witnesses, rules.usual) == mark
    except CellError:
        return False


def _are_missing(texts: pl.Series, where: pl.Series) -> bool:
    return not where.any() or bool(texts.filter(where).str.contains(NO_NUMBER).all())
