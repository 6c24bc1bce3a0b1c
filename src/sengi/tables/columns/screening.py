"""Learning an encoding: which columns of a table are inputs, and by what code."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.columns.marks import find_marks, usual_marks, without_marks
from sengi.tables.columns import identifiers, spellings
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode
from sengi.tables.columns.effects import Targets, chance_of_no_effect, side_effects, some_rows, unexplained
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.columns.identifiers import are_labels, folded, group_numbers

MAX_CELLS = 2_000_000_000  # rows × encoded inputs
ENOUGH_ROWS = 100  # to learn an encoding that later rows will fit
_FINE_CELLS, _FINE_INPUTS = 100_000_000, 600  # what fine features may add up to
_BINS = 4, 64  # of a column's fine features: more with more rows, so that each has rows to learn from
_WORDY = 3  # spaces in a label, above which it is a sentence
_FEWEST_LONE = 3  # sentences that occur once, for a column to be free text
_LABELS_PER_LONE, _ROWS_PER_LONE = 3, 20  # with more, they are remarks among true categories
_FEWEST_NUMBERED = 20  # rows; fewer may well be distinct whole numbers by chance
_COUNTER_STRETCHES, _COUNTER_SIGNIFICANCE = 8, 1e-3  # strict, since a counter is seldom a true input
_IDENTIFIER_SIGNIFICANCE = 1e-2  # milder, since new identifiers have a fallback
_COUNTER = "counter"  # the kind of a column until it is judged


def learn_encoding(
    names: Sequence[str],
    table: Sequence[Array],
    targets: Targets,
    groups: Array | None = None,
    keep_all: bool = False,
    guess_missing: bool = True,
) -> Encoding:
    """The encoding of a table. With `keep_all`, as when more rows are to come, no column of numbers is left out.

    A column that matches the user's `groups` is the identifier. With no groups, one is looked for.
    """
    rows = len(table[0])
    affordable = min(_FINE_INPUTS, _FINE_CELLS // rows) // len(table)
    bins = min(int(np.clip(math.sqrt(rows) / 2, *_BINS)), affordable)
    columns = [
        _text_column(name, values)
        if values.dtype == object
        else _number_column(name, values, bins, len(table), keep_all, guess_missing)
        for name, values in zip(names, table, strict=True)
    ]
    identifier = _identifier(columns, table, groups)
    columns = [Column(c.name, "identifier", identifies=True) if c.name == identifier else c for c in columns]
    evidence = _Evidence(Encoding(columns), table, targets)
    encoding = Encoding([evidence.judged(*pair, bins) for pair in zip(columns, table, strict=True)])
    if rows * encoding.width(fine=True) > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {encoding.width(fine=True):,} encoded inputs are over the limit of "
            f"{MAX_CELLS:,} numbers. Leave out columns with many categories, or use partial_fit."
        )
    return encoding


def _text_column(name: str, values: Array) -> Column:
    """How a column of text is read, with all the spellings of a label taken as the commonest."""
    families = spellings.families(values.tolist())
    counts = Counter({spellings.leader(family): family.total() for family in families})
    is_constant = len(counts) + (counts.total() < len(values)) < 2
    if is_constant and not any(spellings.common_spellings(family)[1:] for family in families):
        return Column(name, "constant")
    if _is_free_text(counts):
        return Column(name, "free text")
    if len(counts) > max(_FEWEST_NUMBERED, counts.total() / 2):
        return Column(name, "identifier")
    return Column(name, "category", CategoryCode.learn(counts, len(values)))


def _number_column(
    name: str, values: Array, bins: int, columns: int, keep_all: bool, guess_missing: bool
) -> Column:
    is_date = values.dtype.kind == "M"
    marks = find_marks(values) if guess_missing and not is_date else []
    values = without_marks(values, marks)
    known = values[values == values]
    if not len(known) and len(values) < ENOUGH_ROWS:  # too early to say that it is for numbers
        return Column(name, "constant")
    if not keep_all and (not len(known) or (len(known) == len(values) and known.min() == known.max())):
        return Column(name, "constant")
    if is_date:
        return Column(name, "date", DateCode.learn(values, bins))
    if not keep_all and columns > 1 and len(known) >= _FEWEST_NUMBERED:
        if identifiers.names_rows(name, known):
            return Column(name, "identifier")
        if identifiers.counts_rows(name, known, columns):
            return Column(name, _COUNTER)
    column = Column(name, "number", NumberCode.learn(values, bins)).with_marks(marks)
    usual = usual_marks(known.min()) if guess_missing and len(known) else ()
    return column.with_marks(usual, found=False)


def _is_free_text(counts: Counter[str]) -> bool:
    """Whether many cells are sentences that occur once. Unlike a count of labels, that holds in any sample."""
    lone = [label for label, number in counts.items() if number == 1]
    is_wordy = sum(label.count(" ") for label in lone) > _WORDY * len(lone)
    fewest = max(_FEWEST_LONE, len(counts) / _LABELS_PER_LONE, counts.total() / _ROWS_PER_LONE)
    return is_wordy and len(lone) >= fewest


def _identifier(columns: Sequence[Column], table: Sequence[Array], groups: Array | None) -> str | None:
    names = [column.name for column in columns]
    if groups is None:
        left_out = [c.kind == "identifier" and v.dtype == object for c, v in zip(columns, table, strict=True)]
        return identifiers.find_identifier(names, table, left_out)
    groups = group_numbers(groups)
    if groups[-1] == len(groups) - 1:  # each row is on its own
        return None
    for name, values in sorted(zip(names, table, strict=True), key=lambda pair: pair[1].dtype != object):
        if are_labels(values) and np.array_equal(group_numbers(folded(values)), groups):
            return name
    return None


class _Evidence:
    """Settles what a column's cells leave open, by what the other columns leave unexplained."""

    def __init__(self, encoding: Encoding, table: Sequence[Array], targets: Targets) -> None:
        self._encoding, self._table, self._targets = encoding, table, targets
        self._rows = some_rows(len(table[0]))

    def judged(self, column: Column, values: Array, bins: int) -> Column:
        if column.identifies:
            return self._as_input(column, values)
        if column.kind == _COUNTER:
            is_input = self._explains(column.name, values)
            code = NumberCode.learn(values, bins) if is_input else None
            return Column(column.name, "number" if is_input else "identifier", code)
        if column.kind == "category" and values.dtype == object:
            return self._with_spellings(column, values)
        return column

    def _as_input(self, identifier: Column, values: Array) -> Column:
        """The identifier as a category too, if it repeats enough and its rows have something in common."""
        category = _text_column(identifier.name, cells.as_text(values))
        if category.code is None:
            return identifier
        levels = group_numbers(folded(values[self._rows]))
        matters = self._chance(levels, np.arange(len(levels))) < _IDENTIFIER_SIGNIFICANCE
        return category._replace(identifies=True) if matters else identifier

    def _explains(self, name: str, counter: Array) -> bool:
        """Whether the targets differ between stretches of a column that counts the rows."""
        if identifiers.follows_a_sort(name, counter, *self._targets):
            return False
        ranks = counter[self._rows].argsort().argsort()
        stretches = ranks * min(_COUNTER_STRETCHES, len(ranks) // spellings.FEWEST_ROWS) // len(ranks)
        return chance_of_no_effect(stretches, self._residuals) < _COUNTER_SIGNIFICANCE

    def _with_spellings(self, column: Column, values: Array) -> Column:
        """With an input for each spelling of a label, where the targets tell its spellings apart."""
        families = spellings.families(values.tolist())
        doubtful = [family for family in families if spellings.common_spellings(family)[1:]]
        if not doubtful:
            return column
        chances = [(f, self._chance_of_one_label(f, values) * len(doubtful)) for f in doubtful]
        apart = [family for family, chance in chances if chance < spellings.significance(family)]
        counts: dict[str, int] = {}
        for family in families:
            counts |= family if family in apart else {spellings.leader(family): family.total()}
        code = CategoryCode.learn(counts, len(values))
        return column._replace(code=code) if len(code.labels) > 1 else Column(column.name, "constant")

    def _chance_of_one_label(self, family: Counter[str], values: Array) -> float:
        places = {label: place for place, label in enumerate(spellings.common_spellings(family))}
        levels = np.array([places.get(cell, -1) for cell in values[self._rows].tolist()])
        return self._chance(levels[levels >= 0], levels >= 0) if (levels >= 0).any() else 1.0

    def _chance(self, levels: Array, rows: Array) -> float:
        """The p-value that these rows' levels change neither the targets nor the effect of an input."""
        responses = self._residuals[rows], side_effects(self._inputs[rows], self._residuals[rows])
        return 2 * min(chance_of_no_effect(levels, each) for each in responses)

    @cached_property
    def _inputs(self) -> Array:
        some = self._encoding.read([values[self._rows] for values in self._table])
        return self._encoding.encode(some, len(self._rows), fine=False)

    @cached_property
    def _residuals(self) -> Array:
        return unexplained(self._inputs, self._targets.matrix(self._rows))
