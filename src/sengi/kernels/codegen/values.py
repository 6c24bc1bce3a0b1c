"""Values of the code being generated. Arithmetic on them emits instructions."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir

Operand: TypeAlias = "Value | float"
Operator: TypeAlias = "Callable[[Value, Operand], Value]"

INT32, INT64 = ir.IntType(32), ir.IntType(64)
FLOATS = {32: ir.FloatType(), 64: ir.DoubleType()}


def _arithmetic(on_floats: str, on_integers: str, *, reflected: bool = False) -> Operator:
    def operator(self: "Value", other: Operand) -> "Value":
        operands = [self.raw, self.like(other).raw]
        instruction = getattr(self.builder, on_floats if self.is_float else on_integers)
        return self.wrap(instruction(*(operands[::-1] if reflected else operands)))

    return operator


def _comparison(sign: str) -> Operator:
    def operator(self: "Value", other: Operand) -> "Value":
        compare = self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed
        return self.wrap(compare(sign, self.raw, self.like(other).raw))

    return operator


class Value:
    """An integer or a float, or a vector of either. Python numbers take the type of the other operand.

    Floats follow IEEE 754 to the letter, so NaN and infinity are never optimised away.
    """

    def __init__(self, builder: ir.IRBuilder, raw: ir.Value) -> None:
        self.builder, self.raw, self.type = builder, raw, raw.type
        self.lanes: int = getattr(self.type, "count", 1)
        self.element = getattr(self.type, "element", self.type)
        self.is_float = not isinstance(self.element, ir.IntType)
        self.bits: int = (32 if self.element == FLOATS[32] else 64) if self.is_float else self.element.width

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", reflected=True)
    __and__, __or__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    shift_right_unsigned = _arithmetic("", "lshr")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    equals = _comparison("==")

    def __neg__(self) -> "Value":
        return self.wrap(self.builder.fneg(self.raw))

    def __invert__(self) -> "Value":
        return self.wrap(self.builder.not_(self.raw))

    def __abs__(self) -> "Value":
        return self.intrinsic("fabs")

    def wrap(self, raw: ir.Value) -> "Value":
        return Value(self.builder, raw)

    def like(self, other: Operand) -> "Value":
        """`other` in this value's type."""
        if isinstance(other, Value):
            return other
        with np.errstate(over="ignore"):
            number = float(np.dtype(f"f{self.bits // 8}").type(other)) if self.is_float else other
        return self.wrap(ir.Constant(self.type, number if self.lanes == 1 else [number] * self.lanes))

    @property
    def info(self) -> "np.finfo[Any]":
        return np.finfo(f"f{self.bits // 8}")

    @property
    def suffix(self) -> str:
        """How LLVM's intrinsics spell this type."""
        return (f"v{self.lanes}" if self.lanes > 1 else "") + ("f" if self.is_float else "i") + str(self.bits)

    def intrinsic(self, name: str, *others: Operand) -> "Value":
        """Call one of LLVM's intrinsics whose arguments and result all have this type."""
        operands = [self.raw, *(self.like(other).raw for other in others)]
        return self.wrap(call(self.builder, f"llvm.{name}.{self.suffix}", self.type, operands))

    def times_plus(self, factor: Operand, term: Operand) -> "Value":
        """self · factor + term, in one instruction where the processor has it."""
        return self.intrinsic("fmuladd", factor, term)

    def select(self, if_true: Operand, if_false: Operand) -> "Value":
        """Choose lane by lane, with this value as the test. One of the two must be a value."""
        model = if_true if isinstance(if_true, Value) else if_false
        assert isinstance(model, Value)
        return self.wrap(self.builder.select(self.raw, model.like(if_true).raw, model.like(if_false).raw))

    def reinterpret(self) -> "Value":
        """The same bits as integers if they were floats, and the other way about."""
        return self._cast("bitcast", ir.IntType(self.bits) if self.is_float else FLOATS[self.bits])

    def to_float(self, bits: int) -> "Value":
        how = "sitofp" if not self.is_float else "fpext" if bits > self.bits else "fptrunc"
        return self._cast(how, FLOATS[bits])

    def to_integer(self, bits: int) -> "Value":
        """This integer in more or fewer bits."""
        return self._cast("sext" if bits > self.bits else "trunc", ir.IntType(bits))

    def _cast(self, how: str, element: ir.Type) -> "Value":
        wanted = element if self.lanes == 1 else ir.VectorType(element, self.lanes)
        return self if wanted == self.type else self.wrap(getattr(self.builder, how)(self.raw, wanted))

    def spread(self, lanes: int) -> "Value":
        """A vector with this scalar in every lane."""
        empty = ir.Constant(ir.VectorType(self.type, lanes), ir.Undefined)
        first = self.wrap(self.builder.insert_element(empty, self.raw, INT32(0)))
        return first.shuffle(first, [0] * lanes)

    def shuffle(self, other: "Value", picks: Sequence[int]) -> "Value":
        """The lanes `picks` of this vector followed by `other`."""
        mask = ir.Constant(ir.VectorType(INT32, len(picks)), list(picks))
        return self.wrap(self.builder.shuffle_vector(self.raw, other.raw, mask))

    def entries_of(self, name: str, values: Any) -> "Value":
        """For each lane, the one of some constant `values` that it numbers. Its caller keeps it within them."""
        builder, table = self.builder, self.builder.module.globals.get(name)
        if table is None:
            data = bytearray(values.astype(self.info.dtype).tobytes())
            table = ir.GlobalVariable(builder.module, ir.ArrayType(ir.IntType(8), len(data)), name)
            table.initializer, table.global_constant = table.value_type(data), True
            table.linkage, table.align = "private", 8
        offsets = self._cast("fptosi", INT32).to_integer(64) * (self.bits // 8)
        addresses = self.wrap(builder.ptrtoint(table, INT64)).spread(self.lanes) + offsets
        pointers = builder.inttoptr(addresses.raw, ir.VectorType(self.element.as_pointer(), self.lanes))
        every_lane = ir.Constant(ir.VectorType(ir.IntType(1), self.lanes), [1] * self.lanes)
        operands = [pointers, INT32(1), every_lane, self.raw]
        return self.wrap(
            call(builder, f"llvm.masked.gather.{self.suffix}.v{self.lanes}p0", self.type, operands)
        )

    def part(self, number: int, lanes: int) -> "Value":
        """One of the vectors of so many lanes that were `joined`."""
        return (
            self if lanes == self.lanes else self.shuffle(self, range(number * lanes, (number + 1) * lanes))
        )

    def lane(self, number: int) -> "Value":
        return self.wrap(self.builder.extract_element(self.raw, INT32(number)))


def joined(pieces: Sequence[Value]) -> Value:
    """Vectors end to end. Their number is a power of two."""
    while len(pieces) > 1:
        pieces = [a.shuffle(b, range(2 * a.lanes)) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def sums_of(vectors: Sequence[Value]) -> list[Value]:
    """The sum of the lanes of each vector. Their number is a power of two, and at most that of the lanes."""
    count, lanes = len(vectors), vectors[0].lanes
    for _ in range(lanes.bit_length() - 1):  # each round adds neighbours, and packs two vectors into one
        pairs = zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        vectors = [
            a.shuffle(b, range(0, 2 * lanes, 2)) + a.shuffle(b, range(1, 2 * lanes, 2)) for a, b in pairs
        ]
    return [vectors[0].lane(number) for number in range(count)]


def call(builder: ir.IRBuilder, name: str, result: ir.Type, operands: Sequence[ir.Value]) -> ir.Value:
    """Call the LLVM intrinsic `name`, declaring it if need be."""
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(result, [o.type for o in operands]), name)
    return builder.call(function, operands)
