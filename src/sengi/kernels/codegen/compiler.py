"""Turning a routine into object code with LLVM."""

from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from sengi.kernels.codegen.emitter import ROUTINE, Emitter
from sengi.kernels.codegen.target import target


def object_code(symbol: str, write: Callable[..., None], dtype: str, options: Sequence[Any]) -> bytes:
    """An object file that exports, as `symbol`, the routine whose body `write(emitter, *options)` emits."""
    machine, module = target().machine(), ir.Module()
    module.triple, module.data_layout = target().triple, str(machine.target_data)
    function = ir.Function(module, ROUTINE, symbol)
    function.attributes.add("nounwind")
    builder = ir.IRBuilder(function.append_basic_block())
    write(Emitter(builder, dtype, *function.args), *options)
    builder.ret_void()

    code = llvm.parse_assembly(str(module))
    code.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False  # already done
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(code, passes)
    return bytes(machine.emit_object(code))
