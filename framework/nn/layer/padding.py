"""Padding layers. `padding` is one width for all sides, or a pair for each axis from the last."""

from numbers import Integral
from typing import Any

from paddle.engine import Tensor
from paddle.tensor.arguments import Ints

from .. import functional as F
from .layers import Layer

__all__ = [
    "CircularPad1D",
    "CircularPad1d",
    "CircularPad2D",
    "CircularPad2d",
    "CircularPad3D",
    "CircularPad3d",
    "ConstantPad1D",
    "ConstantPad1d",
    "ConstantPad2D",
    "ConstantPad2d",
    "ConstantPad3D",
    "ConstantPad3d",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "ReflectionPad1D",
    "ReflectionPad1d",
    "ReflectionPad2D",
    "ReflectionPad2d",
    "ReflectionPad3D",
    "ReflectionPad3d",
    "ReplicationPad1D",
    "ReplicationPad1d",
    "ReplicationPad2D",
    "ReplicationPad2d",
    "ReplicationPad3D",
    "ReplicationPad3d",
    "ZeroPad1D",
    "ZeroPad1d",
    "ZeroPad2D",
    "ZeroPad2d",
    "ZeroPad3D",
    "ZeroPad3d",
]


class _PadnD(Layer):
    _axes: int

    def __init__(
        self, padding: Ints, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        super().__init__()
        self.padding: Any = [padding] * 2 * self._axes if isinstance(padding, Integral) else padding
        self._mode, self.value, self._data_format, self._name = mode, value, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        options = self._mode, self.value, self._data_format
        return F.pad(x, self.padding, *options, pad_from_left_axis=False)

    def extra_repr(self) -> str:
        return (
            f"padding={self.padding}, mode={self._mode}, value={self.value}, "
            f"data_format={self._data_format}"
        )


class Pad1D(_PadnD):
    """`functional.pad` on the [left, right] of sequences."""

    _axes = 1

    def __init__(
        self,
        padding: Ints,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class Pad2D(_PadnD):
    """`functional.pad` on the [left, right, top, bottom] of images."""

    _axes = 2

    def __init__(
        self,
        padding: Ints,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class Pad3D(_PadnD):
    """`functional.pad` on the [left, right, top, bottom, front, back] of volumes."""

    _axes = 3

    def __init__(
        self,
        padding: Ints,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad1D(Pad1D):
    """Pads sequences with zeros."""

    def __init__(self, padding: Ints, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ZeroPad2D(Pad2D):
    """Pads images with zeros."""

    def __init__(self, padding: Ints, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ZeroPad3D(Pad3D):
    """Pads volumes with zeros."""

    def __init__(self, padding: Ints, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad1D(Pad1D):
    """Pads sequences with a value."""

    def __init__(
        self, padding: Ints, value: float, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad2D(Pad2D):
    """Pads images with a value."""

    def __init__(
        self, padding: Ints, value: float, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad3D(Pad3D):
    """Pads volumes with a value."""

    def __init__(
        self, padding: Ints, value: float, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad1D(Pad1D):
    """Pads sequences with their mirror image."""

    def __init__(self, padding: Ints, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad2D(Pad2D):
    """Pads images with their mirror image."""

    def __init__(self, padding: Ints, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad3D(Pad3D):
    """Pads volumes with their mirror image."""

    def __init__(self, padding: Ints, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """Pads sequences with copies of their edges."""

    def __init__(self, padding: Ints, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """Pads images with copies of their edges."""

    def __init__(self, padding: Ints, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """Pads volumes with copies of their edges."""

    def __init__(self, padding: Ints, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """Pads sequences with their opposite ends."""

    def __init__(self, padding: Ints, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """Pads images with their opposite ends."""

    def __init__(self, padding: Ints, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """Pads volumes with their opposite ends."""

    def __init__(self, padding: Ints, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


CircularPad1d = CircularPad1D
CircularPad2d = CircularPad2D
CircularPad3d = CircularPad3D
ConstantPad1d = ConstantPad1D
ConstantPad2d = ConstantPad2D
ConstantPad3d = ConstantPad3D
ReflectionPad1d = ReflectionPad1D
ReflectionPad2d = ReflectionPad2D
ReflectionPad3d = ReflectionPad3D
ReplicationPad1d = ReplicationPad1D
ReplicationPad2d = ReplicationPad2D
ReplicationPad3d = ReplicationPad3D
ZeroPad1d = ZeroPad1D
ZeroPad2d = ZeroPad2D
ZeroPad3d = ZeroPad3D
