"""What rewrites are chosen for, and what the templates of kernels are written for."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from .tile.builder import TaskKernel

LONGEST_TASK = 20_000_000  # nanoseconds, since Ctrl-C is seen only between tasks


class Tuning(NamedTuple):
    """Where one way to run an op starts to beat another on a device. These are the CPU's."""

    #: The elements of work from which an eager op is worth running as generated code.
    least_compiled: int = 1 << 15
    #: A batch of deep matmuls with fewer results than this is cut up in depth, to fill the device.
    split_k_results: int = 0
    #: The fewest channels, in and out, for which Winograd's transforms are repaid.
    winograd_channels: int = 16
    #: The most bytes of a served model's weights that are kept a second time, as kernels read them.
    frozen_bytes: int = 1 << 31


@dataclass(frozen=True, eq=False)
class Target:
    """A processor whose threads each take whole tasks, and work on vectors."""

    vector_bytes: int
    #: How many vectors fit in its registers.
    registers: int
    #: The operands' dtypes that `dot` is quick for. uint8 stands for uint8 times int8.
    dots: Collection[np.dtype]
    #: Of the second level, which each core has to itself.
    cache_bytes: int
    threads: int
    #: Gives an empty kernel to write a template into. Its `compile` gives the machine code.
    new_kernel: Callable[[], TaskKernel]
    #: Gives the arguments by which one launch is handed another, or None, to call.
    nested: Callable[[Any], list[Any]]

    @property
    def lanes(self) -> int:
        """Of a vector of float32."""
        return self.vector_bytes // 4
