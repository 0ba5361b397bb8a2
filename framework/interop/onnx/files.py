"""Writes a model so that the path always holds a whole one."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from paddle.utils.atomic import atomic_write

LARGEST = 2**31 - 2**20  # bytes in one protobuf message, with room for the tensors' names
_SMALL = 1024  # bytes below which a tensor stays in the model, where shape inference can read it
_PAGE = 1 << 16  # runtimes map a tensor into memory if it starts at a multiple of this


def _bytes(array: np.ndarray) -> memoryview:
    return np.ravel(array).view(np.uint8).data


def _write_data(model: onnx.ModelProto, arrays: Mapping[str, np.ndarray], path: Path) -> Path:
    """The file is named after its content, so the model that is being replaced keeps its own."""
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(str(array.nbytes).encode())
        digest.update(_bytes(array))
    target, offset = path.with_name(f"{path.name}.{digest.hexdigest()[:16]}.data"), 0
    with atomic_write(target) as file:
        for name, array in arrays.items():
            offset += file.write(bytes(-offset % _PAGE))
            kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = model.graph.initializer.add(name=name, dims=array.shape, data_type=kind)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in {
                "location": target.name,
                "offset": offset,
                "length": array.nbytes,
            }.items():
                tensor.external_data.add(key=key, value=str(value))
            offset += file.write(_bytes(array))
    return target


def _data_of(path: Path) -> set[Path]:
    """The data file that an earlier export to this path made."""
    pattern = re.compile(re.escape(path.name) + r"\.[0-9a-f]{16}\.data")
    found = [x for x in path.parent.glob("*.data") if pattern.fullmatch(x.name)]
    earlier = path.read_bytes() if found and path.is_file() else b""
    return {x for x in found if x.name.encode() in earlier}


def write_model(model: onnx.ModelProto, arrays: Mapping[str, np.ndarray], name: str) -> None:
    """Add the initializers to a model and write it. Past 2 GB, they get a file beside it."""
    path = Path(name)
    is_large = model.ByteSize() + sum(x.nbytes for x in arrays.values()) > LARGEST
    outside = {key: x for key, x in arrays.items() if is_large and x.nbytes >= _SMALL}
    stale = _data_of(path)
    inside = (
        onnx.numpy_helper.from_array(x, key) for key, x in arrays.items() if key not in outside
    )
    model.graph.initializer.extend(inside)
    if outside:
        stale.discard(_write_data(model, outside, path))
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
    for data in stale:
        data.unlink(missing_ok=True)
