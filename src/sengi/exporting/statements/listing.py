"""A program in the making: the tables and functions that its statements have asked for."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.exporting.statements.printing import Language, Lines, quoted
from sengi.formula import Formula


class Listing:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.tables: list[Lines] = []
        self.functions: list[Lines] = []
        self.table_bytes = self.scratch_bytes = 0
        self._formulas: dict[Formula, str] = {}

    def table(self, name: str, values: Array, language: Language | None = None) -> str:
        language = language or self.language
        self.tables.append(language.table(name, values))
        self.table_bytes += values.size * (4 if values.dtype.kind == "i" else language.dtype.itemsize)
        return name

    def function(self, title: str, formula: Formula) -> str:
        """The name of a function that computes a formula."""
        if formula not in self._formulas:
            self._formulas[formula] = name = f"formula{len(self._formulas)}"
            definition = self.language.scalar_function(name, self.language.formula(formula))
            self.functions.append([f"/* {quoted(title)} */", *definition])
        return self._formulas[formula]

    def entry(self, name: str, values: Array) -> str:
        """`values[i]`: a literal if they are all the same, or else from a table."""
        if (values == values[0]).all():
            return self.language.literal(values[0])
        return self.looked_up(name, values, "i")

    def looked_up(self, name: str, values: Array, index: str) -> str:
        """`values[index]`, from a new table."""
        return self.language.at(self.table(name, values), index, whole=values.dtype.kind == "i")

    def offsets(self, name: str, offset: Any, scale: Any) -> list[str]:
        """Terms that add up to `offset[i]`, the largest first.

        Rounding to float moves an offset by a share of its own size, which may be far more than the
        data's `scale` can bear. A second term then holds what the rounding lost.
        """
        offset = np.atleast_1d(offset)
        with np.errstate(over="ignore"):
            lost = np.nan_to_num(offset - offset.astype(self.language.dtype), posinf=0, neginf=0)
        terms = [self.entry(name, offset)] if offset.any() else []
        return [*terms, self.entry(f"{name}_low", lost)] if (abs(lost) > 2**-24 * scale).any() else terms

    def standardiser(self, name: str, offset: Any, scale: Any) -> str:
        """A format for `({} − offset[i]) / scale[i]`."""
        terms, scale = self.offsets(f"{name}_offset", offset, scale), np.atleast_1d(scale)
        text = f"({' - '.join(['{}', *terms])})".replace("- -", "+ ") if terms else "{}"
        return text if (scale == 1).all() else f"{text} * {self.entry(f'{name}_factor', 1 / scale)}"

    def definitions(self, body: Lines) -> list[Lines]:
        """All that must come before `body`."""
        return [*self.tables, *self.language.helpers_for([*self.functions, body]), *self.functions]
