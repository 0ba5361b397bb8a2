"""Image files as tensors."""

import io
import os
from typing import Any

import numpy as np

from paddle import Tensor, ops
from paddle.devices import Array, dtypes
from paddle.devices.errors import failed_check
from paddle.devices.portable import on_host
from paddle.ops.core.sizes import Size
from paddle.tensor.conventions import public

from ..image import FilePath, as_rgb, decoded

_CHANNELS = {"unchanged": None, "gray": 1, "rgb": 3}


def _planes_rule(x: ops.Spec, *, mode: str) -> ops.Spec:
    if x.ndim != 1 or mode not in _CHANNELS:
        raise failed_check(
            f"got shape {list(x.shape)} and mode {mode!r}, expected a row of bytes and one of "
            f"{list(_CHANNELS)}"
        )
    channels = _CHANNELS[mode] or Size.unknown("channels")
    return x.like((channels, Size.unknown("height"), Size.unknown("width")))


def _planes(xp: Any, x: Array, *, mode: str) -> Array:
    def decode(data: np.ndarray) -> np.ndarray:
        image = decoded(io.BytesIO(data.tobytes()), f"data of {data.size} bytes", upright=False)
        is_grey = mode == "gray" or (mode == "unchanged" and image.mode == "L")
        image = as_rgb(image).convert("L") if is_grey else as_rgb(image)
        return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1).copy()

    return on_host(xp, decode, x)


_read_file = ops.register_op(
    "vision.read_file",
    kernel=lambda xp, *, path: xp.asarray(np.fromfile(path, np.uint8)),
    rule=lambda *, path: ops.Spec((Size.unknown("bytes"),), dtypes.uint8),
    creates=True,
    stateful=True,
)
_decode_jpeg = ops.register_op(
    "vision.decode_jpeg", kernel=_planes, rule=_planes_rule, dtypes=[dtypes.uint8]
)


@public
def read_file(filename: FilePath, name: str | None = None) -> Tensor:
    """A file's bytes. A Program reads them each time that it runs."""
    return _read_file(path=os.fspath(filename))


@public
def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """The CHW bytes of a JPEG file as they are stored: "unchanged", or as "gray" or "rgb"."""
    return _decode_jpeg(x, mode=mode)
