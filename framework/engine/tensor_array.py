"""A list of tensors whose length only a run of the Program decides."""

from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type, out_of_range
from paddle.ops.axes import as_axis
from paddle.ops.signature import freeze

from . import aliases
from .graph.blocks import BlockRecorder
from .graph.operand import Operand, current_mode


def check_items(items: list[Any]) -> None:
    are_tensors = all(isinstance(x, Operand) and not x._spec.weak for x in items)
    if not are_tensors or len({x.dtype for x in items}) > 1:
        raise invalid_type("a list whose length depends on a tensor takes Tensors of one dtype")


class TensorArray:
    """Its items have one shape and dtype, and are kept stacked."""

    def __init__(self, stacked: Any = None) -> None:
        #: None while nothing has told what the items are like.
        self.stacked, self._home = stacked, current_mode()

    def hold(self, stacked: Any) -> None:
        if isinstance(recorder := current_mode(), BlockRecorder) and recorder is not self._home:
            recorder.arrays.setdefault(self, self.stacked)
        self.stacked = stacked

    @property
    def count(self) -> Any:
        """The length, as a size."""
        return 0 if self.stacked is None else self.stacked.dims[0]

    def append(self, x: Any) -> None:
        before = self.stacked
        check_items([x] if before is None else [before, x])
        stacked = ops.stack(x) if before is None else ops.concat(before, x[None])
        self.hold(aliases.derived(stacked, before, x))

    def extend(self, items: Any) -> None:
        for x in items:
            self.append(x)

    def stack(self, axis: int) -> Any:
        """The items along a new axis."""
        if self.stacked is None:
            raise out_of_range("got a tensor array that is empty, expected at least one Tensor")
        order = list(range(1, self.stacked.ndim))
        order.insert(as_axis(axis, self.stacked.ndim), 0)
        return ops.copy(ops.transpose(self.stacked, tuple(order)))

    def concat(self, axis: int) -> Any:
        """The items joined along an axis that they have."""
        axis = as_axis(axis, self.stack(0).ndim - 1)
        dims = (stacked := self.stack(axis)).dims
        return ops.reshape(stacked, (*dims[:axis], dims[axis] * dims[axis + 1], *dims[axis + 2 :]))

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, index: Any) -> Any:
        if self.stacked is None:
            raise out_of_range("got an index into a tensor array that is empty")
        if isinstance(index, slice):
            return TensorArray(self.stacked[index])
        index = ops.reshape(index, ()) if isinstance(index, Operand) and index.ndim else index
        return aliases.derived(ops.copy(self.stacked[index]), self.stacked)

    def __setitem__(self, index: Any, x: Any) -> None:
        """Replace an item, or add one if the index is the length."""
        index, count = ops.reshape(ops.cast(index, dtypes.int64), ()), self.count
        self.append(x)
        length = freeze("length", ops.maximum(ops.checked(index, count + 1) + 1, count))
        self.hold(ops.scatter(self.stacked, x, index)[:length])

    def __len__(self) -> int:
        return self.count
