"""The routines that call other routines: in turn, or shared among threads."""

from collections.abc import Callable
from typing import TypeAlias

from llvmlite import ir

from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.target import target
from sengi.kernels.codegen.values import INT32, INT64, Value, call

# A thread's floating-point mode, how to set it, and the bits of it that flush subnormals.
_Mode: TypeAlias = tuple[Value, Callable[[Value], None], int]

_PATIENCE = 5000  # looks at an empty board before a helper goes to sleep: about 0.1 ms

# The entries of the board on which threads share out steps.
UNCLAIMED = 0  # how many steps are left; threads that race for the last may take it below zero
FINISHED = 1  # how many are done
STEPS, TICK = 2, 3  # the address of their table, and the tick to run them at
ALERT = 4  # whether a program is running, so that helpers should stay awake


def repeat(emit: Emitter) -> None:
    """Run a table of steps, each (routine, its arguments), several times. This is the epoch loop."""
    times, stride, length, table = emit.arguments(4)
    for turn in emit.range(times):
        for step in emit.range(length):
            _take(emit, table, step, emit.tick * stride + turn)


def unless(emit: Emitter) -> None:
    """`repeat`, if each of some 64-bit flags is zero."""
    (count, flags), raised = emit.arguments(2), Variable(emit.integer(0))
    for index in emit.range(count):
        raised.value |= emit.entry(flags, index)
    with emit.when(raised.value.equals(0)):
        repeat(emit)


def repeat_while(emit: Emitter) -> None:
    """Run a table of steps from one tick up to another, for as long as each turn raises a 64-bit flag."""
    flag, span, most, length, table = emit.arguments(5)
    start = emit.entry(span, 0)
    stop = emit.entry(span, 1).intrinsic("smin", start + most)
    turn = Variable(start)
    for _ in emit.as_long_as(lambda: turn.value < stop):
        emit.store(flag, emit.integer(0))
        for step in emit.range(length):
            _take(emit, table, step, turn.value)
        turn.value = emit.entry(flag, 0).equals(0).select(stop, turn.value + 1)


def enter(emit: Emitter) -> None:
    """`repeat`, as a thread's way in from Python.

    Many processors are far slower on subnormal numbers, which decaying optimiser state and saturated units
    produce, so they count as zero meanwhile.
    """
    if not (target().is_x86 or target().is_arm):
        repeat(emit)
        return
    mode, set_mode, flush = (_mode_on_x86 if target().is_x86 else _mode_on_arm)(emit.builder)
    set_mode(mode | flush)
    repeat(emit)
    set_mode(mode)


def _mode_on_x86(builder: ir.IRBuilder) -> _Mode:
    """The register MXCSR, and its bits FTZ and DAZ."""
    slot = builder.alloca(INT32)

    def set_mode(mode: Value) -> None:
        builder.store(mode.raw, slot)
        call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), [slot])

    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), [slot])
    return Value(builder, builder.load(slot)), set_mode, 0x8040


def _mode_on_arm(builder: ir.IRBuilder) -> _Mode:
    """The register FPCR, and its bit FZ."""

    def set_mode(mode: Value) -> None:
        call(builder, "llvm.aarch64.set.fpcr", ir.VoidType(), [mode.raw])

    return Value(builder, call(builder, "llvm.aarch64.get.fpcr", INT64, [])), set_mode, 1 << 24


def share(emit: Emitter) -> None:
    """Post a table of steps on the board, and take steps from it until all are finished.

    It waits only for steps that a helper has begun, so helpers that are slow to wake delay nothing.
    """
    board, length, table = emit.arguments(3)
    # UNCLAIMED goes last, since it is what sets the helpers off.
    for entry, value in ((FINISHED, emit.integer(0)), (STEPS, table), (TICK, emit.tick), (UNCLAIMED, length)):
        emit.atomic("xchg", board, entry, value)
    for _ in emit.as_long_as(lambda: emit.shared_entry(board, FINISHED) < length):
        _help(emit, board)


def serve(emit: Emitter) -> None:
    """A helper's loop: take steps from the board while it is on the alert, and for a moment longer."""
    (board,), patience = emit.arguments(1), Variable(emit.integer(_PATIENCE))
    for _ in emit.as_long_as(lambda: patience.value > 0):
        _help(emit, board)
        patience.value = (emit.shared_entry(board, ALERT) > 0).select(_PATIENCE, patience.value - 1)


def _help(emit: Emitter, board: Value) -> None:
    """Take a step if one is unclaimed. The board cannot change until that step is finished."""
    with emit.when(emit.shared_entry(board, UNCLAIMED) > 0):
        left = emit.atomic("sub", board, UNCLAIMED, 1)
        with emit.when(left > 0):
            _take(emit, emit.shared_entry(board, STEPS), left - 1, emit.shared_entry(board, TICK))
            emit.atomic("add", board, FINISHED, 1)
    if target().is_x86:
        call(emit.builder, "llvm.x86.sse2.pause", ir.VoidType(), [])
    elif target().is_arm:  # whose `yield` takes no time on most cores
        call(emit.builder, "llvm.aarch64.isb", ir.VoidType(), [INT32(15)])


def _take(emit: Emitter, table: Value, step: Value, tick: Value) -> None:
    emit.call(emit.entry(table, 2 * step), emit.entry(table, 2 * step + 1), tick)
