"""A list of tensors whose length only a run of the Program decides."""

from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import out_of_range
from paddle.ops.signature import freeze

from .graph.blocks import BlockRecorder
from .graph.operand import Operand, current_mode


class TensorArray:
    """Its items have one shape and dtype, and are kept stacked."""

    def __init__(self, stacked: Any = None) -> None:
        #: None while nothing has told what the items are like.
        self.stacked = stacked

    def hold(self, stacked: Any) -> None:
        if isinstance(recorder := current_mode(), BlockRecorder):
            recorder.arrays.setdefault(self, self.stacked)
        self.stacked = stacked

    @property
    def count(self) -> Any:
        """The length, as a size."""
        return 0 if self.stacked is None else self.stacked.dims[0]

    def append(self, x: Any) -> None:
        self.hold(ops.stack(x) if self.stacked is None else ops.concat(self.stacked, x[None]))

    def __getitem__(self, index: Any) -> Any:
        if self.stacked is None:
            raise out_of_range("got an index into a tensor array that is empty")
        if isinstance(index, slice):
            return TensorArray(self.stacked[index])
        return ops.copy(
            self.stacked[ops.reshape(index, ()) if isinstance(index, Operand) else index]
        )

    def __setitem__(self, index: Any, x: Any) -> None:
        """Replace an item, or add one if the index is the length."""
        index, count = ops.reshape(ops.cast(index, dtypes.int64), ()), self.count
        self.append(x)
        length = freeze("length", ops.maximum(ops.checked(index, count + 1) + 1, count))
        self.hold(ops.scatter(self.stacked, x, index)[:length])

    def __len__(self) -> int:
        return self.count
