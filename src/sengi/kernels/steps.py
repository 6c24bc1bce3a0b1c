"""A step of a program: a routine with its arguments."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import address
from sengi.kernels.codegen.linking import routine

_ROUTINE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)  # calling one releases the GIL


class Step(NamedTuple):
    routine: int
    arguments: Array
    keep: object  # the memory that the arguments point to

    @classmethod
    def of(cls, routine: int, arguments: Sequence[int | Array], keep: object = ()) -> "Step":
        """An array among the arguments is passed as its address."""
        numbers = [address(a) if isinstance(a, np.ndarray) else a for a in arguments]
        return cls(routine, np.array(numbers, np.int64), (arguments, keep))

    @classmethod
    def over(cls, control: Callable[..., None], arguments: list[int | Array], steps: list["Step"]) -> "Step":
        """A routine from `control`, whose last arguments are a table of other steps."""
        table = np.array([(step.routine, address(step.arguments)) for step in steps], np.int64)
        return cls.of(routine(control), [*arguments, len(steps), table], steps)

    def as_function(self) -> Callable[[int], None]:
        """A function of the tick, which is valid as long as this step is kept."""
        return partial(_ROUTINE(self.routine), address(self.arguments))
