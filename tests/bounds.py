"""A pytest plugin that checks every load and store of the compiled routines: `pytest -p bounds tests/kernels`.

A step may touch only the elements of the arrays that it keeps alive, so the gaps between a view's rows are out
of bounds too. A whole vector may be read past a row's end, but never past the memory that holds the row.
A stray access goes to a spare buffer instead, and fails the test.

The word before a step's arguments points to its permit: the addresses of its three tables of spans, and of
the log.
"""

import hashlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from llvmlite import ir

from sengi.kernels.buffers import address
from sengi.kernels.codegen import cache, compiler, linking as routines
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.target import WIDEST_VECTOR
from sengi.kernels.codegen.values import INT64, Value
from sengi.kernels.routines import control
from sengi.kernels.steps import Step

ACCESSES = "load", "load of a whole vector", "store"
LOAD, VECTOR_LOAD, STORE, LOG = range(4)

# The last stray access as (kind, bytes), then zeros for stray loads to read, then room for stray stores.
_log = np.zeros((3, 4 * WIDEST_VECTOR // 8), np.int64)


def take_fault():
    """What strayed since the last call, if anything did."""
    kind, size = _log[0, :2]
    _log[0] = 0
    return f"A {ACCESSES[kind]} of {size} bytes was out of bounds." if size else None


def _arrays_in(kept):
    if isinstance(kept, np.ndarray):
        yield kept
    elif isinstance(kept, tuple | list) and not isinstance(kept, Step):  # other steps have their own permits
        for part in kept:
            yield from _arrays_in(part)


def _spans(array, slack):
    """Where each contiguous run of an array starts and stops, as two rows."""
    starts, length = np.array([address(array)]), array.itemsize
    for step, count in sorted(zip(array.strides, array.shape, strict=True)):
        if 0 <= step <= length:
            length += (count - 1) * step
        else:
            starts = np.add.outer(step * np.arange(count), starts).ravel()
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    stops = starts + length
    return starts, np.clip(address(owner) + owner.nbytes, stops, stops + slack)


def _table(arrays, slack=0):
    """The number of spans, then their starts and stops in order, after a first span that holds nothing."""
    starts, stops = np.hstack([[[0], [0]], *(_spans(array, slack) for array in arrays if array.size)])
    order = np.argsort(starts)
    return np.append(len(order), np.column_stack([starts[order], np.maximum.accumulate(stops[order])]))


def _with_permit(step):
    words = np.append(0, step.arguments)
    arrays = [words[1:], *_arrays_in(step.keep)]
    tables = _table(arrays), _table(arrays, WIDEST_VECTOR - 1), _table(a for a in arrays if a.flags.writeable)
    permit = np.array([address(array) for array in (*tables, _log)])
    words[0] = address(permit)
    return Step(step.routine, words[1:], (step.keep, permit, tables))


def _checking_function(module):
    """check(arguments, kind, start, bytes) gives `start` if that access is allowed, and else a harmless place."""
    function = ir.Function(module, ir.FunctionType(INT64, [INT64] * 4), "check")
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    emit = Emitter(builder, "float32", *function.args[:2])
    arguments, kind, start, size = (Value(builder, argument) for argument in function.args)
    permit = emit.entry(arguments, -1)
    table = emit.entry(permit, kind)
    low, high = Variable(emit.integer(0)), Variable(emit.entry(table, 0))
    for _ in emit.as_long_as(lambda: high.value - low.value > 1):  # find the last span that starts in time
        middle = (low.value + high.value) >> 1
        in_time = emit.entry(table, 2 * middle + 1) <= start
        low.value, high.value = in_time.select(middle, low.value), in_time.select(high.value, middle)
    with emit.when((start < 0) | (start + size > emit.entry(table, 2 * low.value + 2))):
        log = emit.entry(permit, LOG)
        emit.store(log, kind)
        emit.store(log + 8, size)
        builder.ret((log + kind.equals(STORE).select(2, emit.integer(1)) * _log.strides[0]).raw)
    builder.ret(start.raw)
    return function


class CheckingEmitter(Emitter):
    """Passes the address of every access through `check`."""

    def __init__(self, builder, dtype, table, tick):
        super().__init__(builder, dtype, table, tick)
        self._arguments, self._check, self._access = table, _checking_function(builder.module), None

    def load(self, address, count=None, size=None):
        self._access = VECTOR_LOAD if count is None else LOAD, count
        value = super().load(address, count, size)
        self._access = None
        return value

    def store(self, address, value, count=None):
        self._access = STORE, count
        super().store(address, value, count)
        self._access = None

    def _pointer(self, address, to):
        model = Value(self.builder, ir.Constant(to, ir.Undefined))
        kind, count = self._access or (VECTOR_LOAD if model.lanes > 1 else LOAD, None)
        count = self.integer(model.lanes) if count is None else count.intrinsic("smin", model.lanes)
        operands = [self._arguments, INT64(kind), address.raw, (count * (model.bits // 8)).raw]
        return super()._pointer(address.wrap(self.builder.call(self._check, operands)), to)


def _checked_object_code(symbol, write, *details):
    """`serve` alone reads a table that another step keeps. That step, `share`, checks the same code."""
    with mock.patch.object(compiler, "Emitter", Emitter if write is control.serve else CheckingEmitter):
        return compiler.object_code(symbol, write, *details)


@pytest.hookimpl(tryfirst=True)
def pytest_configure():
    """Checked routines have keys of their own, so no other process ever loads one from the cache."""
    key, step_of, version = cache.key, Step.of, hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    cache.key = lambda description: key(description + version)
    routines.object_code = _checked_object_code
    Step.of = lambda *arguments: _with_permit(step_of(*arguments))


@pytest.fixture(autouse=True)
def _stays_in_bounds():
    yield
    if fault := take_fault():
        pytest.fail(fault)
