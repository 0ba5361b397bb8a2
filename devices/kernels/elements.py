"""Writes a nest's instructions in the tile IR, for whichever template walks its rows."""

from collections.abc import Container, Sequence

import numpy as np

from ..tile.builder import Kernel, Pointer
from ..tile.expr import Expr
from ..tile.nest import Instruction, Level, Nest, stages


class Elements:
    """The template sets `offsets` for each row, and writes the reductions itself."""

    def __init__(self, fn: Kernel, nest: Nest, numbers: Container[int] = ()) -> None:
        """Read `Loops.arguments`. A region among `numbers` has its value after its address, which
        stands in for it if that is 0."""
        self.fn, self.code, self.stages = fn, nest.code, stages(nest.code)
        *self.sizes, self.columns = fn.next_words(nest.rank + 1)
        self.addresses: list[Expr] = []
        self.strides: list[list[Expr]] = []
        self._steps: list[Expr | int] = []
        self._numbers: dict[int, Expr] = {}
        dtypes = {x.parameter: x.dtype for x in nest.code if x.opcode in ("load", "pick")}
        for region, step in enumerate(nest.steps):
            self.addresses.append(fn.next_address())
            if region in numbers:
                self._numbers[region] = fn.next_scalar(dtypes[region])
            *strides, along = fn.next_words(nest.rank + 1)
            self.strides.append(strides)
            self._steps.append(along if step is None else step)
        #: Where the present row starts in each region.
        self.offsets = [fn.constant(0)] * len(nest.steps)
        #: The result of each instruction that is the same along a row.
        self.values = {
            n: fn.next_scalar(x.dtype) for n, x in enumerate(nest.code) if x.opcode == "scalar"
        }

    def _row(self, step: Instruction) -> Pointer:
        region = step.parameter
        return self.fn.pointer(self.addresses[region], step.dtype) + self.offsets[region]

    def totals(self, step: Instruction, block: Expr) -> Pointer:
        """Where a reduction down leaves its row for a block."""
        start = self.fn.pointer(self.addresses[step.parameter[1]], step.dtype)
        return start + block * self.columns

    def scalars(self, level: Level, stage: int) -> list[tuple[Pointer, Expr]]:
        """Work out the values of one level and stage. Gives those to store, and where."""
        fn, stores = self.fn, []
        for n, step in enumerate(self.code):
            if step.level is not level or self.stages[n] != stage or n in self.values:
                continue
            operands = [self.values[operand] for operand in step.operands]
            match step.opcode:
                case "constant":
                    value = np.frombuffer(step.parameter, step.dtype)[0]
                    self.values[n] = fn.constant(value, step.dtype)
                case "load" if step.parameter in self._numbers:
                    number = fn.variable(self._numbers[step.parameter])
                    with fn.when(self.addresses[step.parameter] != 0):
                        number.set(self._row(step).load())
                    self.values[n] = number.get()
                case "load":
                    self.values[n] = self._row(step).load()
                case "pick":
                    self.values[n] = self._row(step)[operands[0]]
                case "position":
                    self.values[n] = self.offsets[step.parameter]
                case "store":
                    stores.append((self._row(step), operands[0]))
                case _:
                    self.values[n] = fn.emit(step.opcode, step.dtype, *operands)
        return stores

    def vector(
        self, n: int, operands: Sequence[Expr], column: Expr, lanes: int, mask: Expr | None
    ) -> Expr:
        """Run an instruction for so many elements from a column."""
        fn, step = self.fn, self.code[n]
        if step.parameter is None:
            return fn.emit(step.opcode, step.dtype, *operands)
        along = self._steps[step.parameter]
        if step.opcode == "position":
            return self.offsets[step.parameter] + (column + fn.lane_numbers(lanes)) * along
        at = self._row(step) + column * along
        if step.opcode == "store":
            at.store(operands[0], mask, along)
            return operands[0]
        if step.opcode == "load":
            return at.load(lanes, mask, along)
        if self.code[index := step.operands[0]].level is Level.ELEMENT:
            return at.gather(operands[0] + fn.lane_numbers(lanes) * along, mask)
        return (at + self.values[index]).load(lanes, mask, along)
