"""A fused kernel: one program, run at every point of a grid of rows and columns.

A nest holds no size, stride, address or scalar value, so one compiled kernel serves them all.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from .expr import Expr


class Level(IntEnum):
    """How often a value changes."""

    KERNEL = 0
    ROW = 1
    ELEMENT = 2


class Instruction(NamedTuple):
    """Besides the arithmetic of `Expr`, the opcodes and their parameters are:

    constant      the value's bytes
    scalar        the position of a number given at launch
    load, store   the position of a region
    pick          the same, and loads as many elements further on as its operand says
    position      the same, but gives the element's offset in the region and touches no memory
    across        how to combine; reduces the operand over the columns of a row, or of a tile of it
    down          how to combine, and a region; reduces the operand over a block of rows into it
    """

    opcode: str
    dtype: np.dtype
    operands: tuple[int, ...]
    parameter: Any
    level: Level


class Nest(NamedTuple):
    #: How many axes index the rows.
    rank: int
    #: For each region, its stride along a row: -1, 0, 1, 2, or None for any other.
    steps: tuple[int | None, ...]
    code: tuple[Instruction, ...]


class Extent(NamedTuple):
    """The sizes of one launch. They depend on shapes alone, which fixes the order of every sum."""

    #: The row axes, then the number of columns.
    shape: tuple[int, ...]
    #: `across` reduces this many columns. Its result for tile t is stored t elements further on.
    #: It is the whole row, or else a multiple of 64.
    tile: int
    #: `down` reduces this many rows into one row of its region, a dense (blocks, columns) array.
    block: int
    #: Blocks start afresh every so many rows.
    segment: int

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])


def stages(code: Sequence[Instruction]) -> list[int]:
    """For each instruction, how many sweeps over the row must end before its result exists."""
    result: list[int] = []
    for step in code:
        result.append(
            max((result[n] for n in step.operands), default=0) + (step.opcode == "across")
        )
    return result


def identity(combine: str, dtype: np.dtype) -> Any:
    """The value that a reduction starts from. `combine` names a function of the array module."""
    if combine in ("add", "multiply"):
        return int(combine == "multiply")
    if dtype.kind == "b":
        return combine == "minimum"
    low, high = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return low if combine == "maximum" else high


class NestBuilder:
    """Collects instructions, each distinct one once."""

    def __init__(self) -> None:
        self.code: list[Instruction] = []
        self._positions: dict[Instruction, int] = {}

    def add(self, opcode: str, dtype: np.dtype, parameter: Any, level: Level, *args: Expr) -> Expr:
        instruction = Instruction(opcode, dtype, tuple(x.ref for x in args), parameter, level)
        position = self._positions.setdefault(instruction, len(self.code))
        if position == len(self.code):
            self.code.append(instruction)
        return Expr(self, dtype, position)

    def emit(self, opcode: str, dtype: np.dtype, *operands: Expr) -> Expr:
        level = max(self.code[x.ref].level for x in operands)
        return self.add(opcode, dtype, None, level, *operands)

    def constant(self, value: Any, dtype: np.dtype) -> Expr:
        return self.add("constant", dtype, np.array(value, dtype).tobytes(), Level.KERNEL)
