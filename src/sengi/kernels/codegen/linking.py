"""Finding a routine's address: in memory, in the cache on disk, or by compiling it.

Every routine is `void routine(int64 *arguments, int64 tick)`. The tick counts the turns of the loop
around it, so that it can find this turn's rows.
"""

import os
import signal
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import DTypeLike

from sengi.kernels.codegen import cache as disk
from sengi.kernels.codegen.compiler import object_code
from sengi.kernels.codegen.notice import announce_compiling
from sengi.kernels.codegen.target import target

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a compilation that is half done
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def routine(write: Callable[..., None], dtype: DTypeLike = np.float32, *options: Hashable) -> int:
    """The address of the routine that `write(emitter, *options)` emits, for vectors of `dtype`."""
    name = np.dtype(dtype).name
    symbol = disk.key(repr((write.__module__, write.__name__, name, options)))
    with _lock, _holding_interrupts():
        if not _engine().get_function_address(symbol):
            code = disk.fetch(symbol)
            if code is None:
                announce_compiling()
                code = object_code(symbol, write, name, options)
                disk.keep(symbol, code)
            _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
            _engine().finalize_object()
        return int(_engine().get_function_address(symbol))


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Put off Ctrl-C, and a kill that Python handles, while one routine compiles. LLVM's callbacks would lose them."""
    held: list[int] = []
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    if callable(signal.getsignal(number)):
                        before = signal.signal(number, lambda number, frame: held.append(number))
                        stack.callback(signal.signal, number, before)
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target().machine())
