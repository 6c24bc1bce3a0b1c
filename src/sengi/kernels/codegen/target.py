"""The processor that routines are compiled for."""

import os
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import DTypeLike

from sengi.errors import InputError

WIDEST_VECTOR = 64  # bytes, on any processor
_X86_LEVELS = {256: "x86-64-v3", 128: "x86-64"}


class Processor(NamedTuple):
    triple: str
    cpu: str
    features: str
    bits: int  # in a vector

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))  # the second is Apple's name

    @property
    def has_masks(self) -> bool:
        """Whether part of a vector is loaded and stored as cheaply as the whole."""
        return self.bits == 512

    @property
    def has_fused_multiply_add(self) -> bool:
        return self.bits > 128 or not self.is_x86

    @property
    def registers(self) -> int:
        return 16 if self.is_x86 and self.bits < 512 else 32

    def machine(self) -> Any:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            self.cpu, self.features, opt=3, reloc="static" if self.is_x86 else "default", jit=True
        )


@cache
def target() -> Processor:
    """This processor, or an older one if the variable SENGI_VECTOR_BITS asks for narrower vectors."""
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features()
    bits = 512 if features.get("avx512vl") else 256 if features.get("avx2") and features.get("fma") else 128
    wanted = os.environ.get("SENGI_VECTOR_BITS") or str(bits)
    if wanted not in ("128", "256", "512"):
        raise InputError(f"SENGI_VECTOR_BITS must be 128, 256 or 512, but it is {wanted!r}.")
    if int(wanted) < bits:
        return Processor(triple, _X86_LEVELS[int(wanted)], "", int(wanted))
    return Processor(triple, llvm.get_host_cpu_name(), features.flatten(), bits)


def lanes(dtype: DTypeLike) -> int:
    """How many numbers of this type fill a vector."""
    return target().bits // (8 * np.dtype(dtype).itemsize)
