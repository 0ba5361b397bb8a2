"""Descriptions of a function's inputs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand

from .program import data

__all__ = ["InputSpec", "data"]


class InputSpec:
    """The shape, dtype and name of a tensor. A size of None or -1 may be any."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: DTypeLike = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise invalid_type(f"InputSpec: got shape {shape!r}, expected a list or a tuple")
        self.shape = tuple(-1 if size is None else operator.index(size) for size in shape)
        if min(self.shape, default=0) < -1:
            raise invalid_argument(f"InputSpec: got shape {shape}, expected sizes from -1")
        self.dtype, self.name, self.stop_gradient = as_dtype(dtype), name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> InputSpec:
        """The description of a tensor."""
        if not isinstance(tensor, Operand):
            raise invalid_argument(f"from_tensor: got a {type(tensor).__name__}, expected a Tensor")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: np.ndarray, name: str | None = None) -> InputSpec:
        """The description of an array."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> InputSpec:
        """Put a size in front of the shape."""
        sizes: Any = batch_size if isinstance(batch_size, list | tuple) else [batch_size]
        if len(sizes) != 1:
            raise invalid_argument(f"batch: got {batch_size}, expected one size")
        self.shape = (operator.index(sizes[0]), *self.shape)
        return self

    def unbatch(self) -> InputSpec:
        """Take the first size from the shape."""
        if not self.shape:
            raise invalid_argument("unbatch: the shape has no size to take")
        self.shape = self.shape[1:]
        return self

    def admits(self, tensor: Any) -> bool:
        """Whether a tensor has this shape."""
        pairs = zip(self.shape, tensor.dims, strict=False)
        return tensor.ndim == len(self.shape) and all(want in (-1, got) for want, got in pairs)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.stop_gradient))

    def __repr__(self) -> str:
        described = f"shape={self.shape}, dtype={self.dtype}, name={self.name}"
        return f"InputSpec({described}, stop_gradient={self.stop_gradient})"
