"""Paddle's ways to ask for a compiled Program. Here every Program is compiled."""

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Program


@dataclass
class BuildStrategy:
    """Tuning hints, none of which changes a result. The compiler fuses and reuses what it can."""

    class ReduceStrategy(enum.Enum):
        AllReduce = 0
        Reduce = 1

    #: If set, a CompiledProgram writes its Program there as Graphviz text.
    debug_graphviz_path: str = ""
    reduce_strategy: ReduceStrategy = ReduceStrategy.AllReduce
    memory_optimize: bool | None = None
    enable_inplace: bool = True
    enable_addto: bool = False
    enable_auto_fusion: bool = False
    build_cinn_pass: bool = False
    fuse_adamw: bool = False
    fuse_all_optimizer_ops: bool = False
    fuse_all_reduce_ops: bool = True
    fuse_bn_act_ops: bool = False
    fuse_bn_add_act_ops: bool = True
    fuse_broadcast_ops: bool = True
    fuse_dot_product_attention: bool = False
    fuse_elewise_add_act_ops: bool = False
    fuse_gemm_epilogue: bool = False
    fuse_relu_depthwise_conv: bool = False
    fuse_resunit: bool = False
    fused_attention: bool = False
    fused_feedforward: bool = False
    sequential_run: bool = False
    #: An Executor has one place, so its batches are whole already.
    sync_batch_norm: bool = False


class CompiledProgram:
    """A Program with a BuildStrategy. An Executor runs it as it runs the Program."""

    def __init__(self, program_or_graph: Program, build_strategy: BuildStrategy | None = None):
        if not isinstance(program_or_graph, Program):
            got = type(program_or_graph).__name__
            raise invalid_type(f"CompiledProgram: got a {got}, expected a Program")
        self._program, self._build_strategy = program_or_graph, build_strategy
        if build_strategy and build_strategy.debug_graphviz_path:
            from paddle.profiler import draw

            draw(program_or_graph).save(build_strategy.debug_graphviz_path)


@contextmanager
def device_guard(device: Any = None) -> Iterator[None]:
    """A hint of where ops are best run. A Program runs wholly on its Executor's place."""
    kind, _, number = (device or "cpu").partition(":")
    if not kind.isidentifier() or (kind == "cpu" and number):
        raise invalid_argument(f"device_guard: got {device!r}, expected such as 'cpu' or 'gpu:0'")
    yield
