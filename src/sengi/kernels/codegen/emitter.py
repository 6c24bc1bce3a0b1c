"""Loops, branches and memory access for the code being generated."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy as np
from llvmlite import ir

from sengi.kernels.codegen.target import lanes, target
from sengi.kernels.codegen.values import FLOATS, INT32, INT64, Operand, Value, call

T = TypeVar("T")
ROUTINE = ir.FunctionType(ir.VoidType(), [INT64, INT64])  # the address of its arguments, and the tick


class Variable:
    """A value that changes as the generated code runs. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._builder = initial.builder
        with self._builder.goto_block(self._builder.function.entry_basic_block):
            self._builder.position_at_start(self._builder.block)
            self._slot = self._builder.alloca(initial.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        self._builder.store(value.raw, self._slot)


class Emitter:
    """Writes the body of one routine, which computes on vectors of `dtype`.

    `for i in emit.range(n)` and `with emit.when(test)` become a loop and a branch in the generated code.
    Python's own loops and branches run while it is generated, and so unroll and specialise it.
    Addresses are plain integers, in bytes.
    """

    def __init__(self, builder: ir.IRBuilder, dtype: str, table: ir.Value, tick: ir.Value) -> None:
        self.builder = builder
        self.size, self.lanes = np.dtype(dtype).itemsize, lanes(dtype)
        self.tick = Value(builder, tick)
        self.zero = Value(builder, FLOATS[8 * self.size](0)).spread(self.lanes)
        self._next_argument = Value(builder, table)

    def arguments(self, count: int) -> list[Value]:
        """The routine's next `count` arguments."""
        table, self._next_argument = self._next_argument, self._next_argument + 8 * count
        return [self.entry(table, index) for index in range(count)]

    def integer(self, value: Operand) -> Value:
        return self.tick.like(value)

    def lane_numbers(self) -> Value:
        return Value(self.builder, ir.Constant(ir.VectorType(INT32, self.lanes), list(range(self.lanes))))

    def first_lanes(self, count: Value) -> Value:
        """A mask of the first `count` lanes."""
        return self.lane_numbers() < count.to_integer(32).spread(self.lanes)

    # Control

    def range(self, stop: Operand, step: int = 1) -> Iterator[Value]:
        return self.advance(Variable(self.integer(0)), stop, step)

    def advance(self, counter: Variable, stop: Operand, step: int) -> Iterator[Value]:
        """Loop from where `counter` stands while it is below `stop`."""
        for _ in self.as_long_as(lambda: counter.value < stop):
            yield counter.value
            counter.value += step

    def as_long_as(self, holds: Callable[[], Value]) -> Iterator[None]:
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(holds().raw, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    def vectors(self, length: Value) -> Iterator[tuple[Value, Value | None]]:
        """Loop over `length` numbers by vectors. Yields the position, and the count if it is not a full one."""
        return (vector for (vector,) in self.groups(length, 1))

    def groups(self, length: Value, most: int) -> Iterator[list[tuple[Value, Value | None]]]:
        """As `vectors`, but `most` of them at a time while they last."""
        position = Variable(self.integer(0))
        for size in sorted({most, 1}, reverse=True):
            for start in self.advance(position, length - (size * self.lanes - 1), size * self.lanes):
                yield [(start + i * self.lanes, None) for i in range(size)]
        with self.when(position.value < length):
            yield [(position.value, length - position.value)]

    def when(self, test: Value) -> AbstractContextManager[None]:
        branch: AbstractContextManager[None] = self.builder.if_then(test.raw)
        return branch

    def switch(self, index: Value, cases: Sequence[T]) -> Iterator[T]:
        """Yields each case. Only the code written for cases[index] will run."""
        after = self.builder.append_basic_block()
        jump = self.builder.switch(index.raw, after)
        for number, case in enumerate(cases):
            self.builder.position_at_end(self.builder.append_basic_block())
            jump.add_case(number, self.builder.block)
            yield case
            self.builder.branch(after)
        self.builder.position_at_end(after)

    def call(self, routine: Value, arguments: Value, tick: Value) -> None:
        self.builder.call(self.builder.inttoptr(routine.raw, ROUTINE.as_pointer()), [arguments.raw, tick.raw])

    # Memory

    def entry(self, table: Value, index: Operand, bits: int = 64) -> Value:
        """One of a table of integers."""
        return self._load(table + self.integer(index) * (bits // 8), ir.IntType(bits)).to_integer(64)

    def shared_entry(self, table: Value, index: int) -> Value:
        """An entry that other threads change, with all that they wrote before it."""
        return Value(
            self.builder, self.builder.load_atomic(self._pointer(table + 8 * index, INT64), "acquire", 8)
        )

    def atomic(self, operation: str, table: Value, index: int, operand: Operand) -> Value:
        """Change a shared entry by "add", "sub" or "xchg". Returns what it was before."""
        pointer = self._pointer(table + 8 * index, INT64)
        return Value(
            self.builder, self.builder.atomic_rmw(operation, pointer, self.integer(operand).raw, "acq_rel")
        )

    def integers(self, address: Value) -> Value:
        """A 32-bit integer for each lane."""
        return self._load(address, ir.VectorType(INT32, self.lanes))

    def scalar(self, address: Value, size: int | None = None) -> Value:
        return self._load(address, FLOATS[8 * (size or self.size)])

    def piece(self, address: Value, lanes: int) -> Value:
        """A vector of fewer lanes than usual."""
        return self._load(address, ir.VectorType(self.zero.element, lanes))

    def broadcast(self, address: Value, size: int | None = None) -> Value:
        """One number of `size` bytes in every lane."""
        return self.scalar(address, size).to_float(8 * self.size).spread(self.lanes)

    def load(self, address: Value, count: Value | None = None, size: int | None = None) -> Value:
        """A vector of numbers of `size` bytes. With `count`, only so many are read and the rest are zero."""
        zero = self.zero.to_float(8 * (size or self.size))
        result = Variable(zero)
        for mask in self._masks(count):
            if mask is None:
                result.value = self._load(address, zero.type)
            else:
                operands = [self._pointer(address, zero.type), INT32(1), mask.raw, zero.raw]
                result.value = zero.wrap(
                    call(self.builder, f"llvm.masked.load.{zero.suffix}.p0", zero.type, operands)
                )
        return result.value.to_float(8 * self.size)

    def store(self, address: Value, value: Value, count: Value | None = None) -> None:
        """Write a scalar or a vector, or only the first `count` of its lanes."""
        pointer = self._pointer(address, value.type)
        for mask in self._masks(count):
            if mask is None:
                self.builder.store(value.raw, pointer, align=1)
            else:
                operands = [value.raw, pointer, INT32(1), mask.raw]
                call(self.builder, f"llvm.masked.store.{value.suffix}.p0", ir.VoidType(), operands)

    def prefetch(self, address: Value) -> None:
        """Ask for a cache line ahead of its use. Any address will do, since nothing is read."""
        pointer = self.builder.inttoptr(address.raw, INT32.as_pointer())
        for_reading, into_every_cache, as_data = INT32(0), INT32(3), INT32(1)
        call(
            self.builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, for_reading, into_every_cache, as_data]
        )

    def _masks(self, count: Value | None) -> Iterator[Value | None]:
        """The ways to access `count` lanes. Where masks are slow, a full vector branches around them."""
        if count is None or target().has_masks:
            yield None if count is None else self.first_lanes(count)
            return
        with self.builder.if_else((count >= self.lanes).raw) as (full, partial):
            with full:
                yield None
            with partial:
                yield self.first_lanes(count)

    def _pointer(self, address: Value, to: ir.Type) -> ir.Value:
        return self.builder.inttoptr(address.raw, to.as_pointer())

    def _load(self, address: Value, kind: ir.Type) -> Value:
        return Value(self.builder, self.builder.load(self._pointer(address, kind), align=1))
