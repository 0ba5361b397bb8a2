"""A saved model, compiled, with handles on its inputs and outputs."""

from __future__ import annotations

import copy
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle.devices import Array, as_dtype
from paddle.devices.cpu.threads import limited
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.engine import Derived, Freezing, Stages, Value, settle, typed_array, wrap
from paddle.interop.traced import described_shape
from paddle.ops import Spec
from paddle.ops.core.sizes import Symbol, atom_of, is_known

from .config import Config


class DataType(enum.IntEnum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class Tensor:
    """A predictor's input or output."""

    def __init__(self, name: str, value: Value, place: Any) -> None:
        self._name, self._place, self._dtype = name, place, value.dtype
        self._declared = [size if is_known(size) else -1 for size in value.dims]
        self._described = described_shape(value)
        self._symbols = [(axis, atom_of(n)) for axis, n in enumerate(value.dims) if atom_of(n)]
        self._shape: tuple[int, ...] | None = None
        self._array: Array = None
        #: The caller's tensor, which gets what the model writes to this input.
        self._shared: Any = None

    def _write_back(self, array: Array) -> None:
        if self._shared is not None:
            self._shared.set_value(wrap(array, Spec(array.shape, array.dtype, self._place)))

    def _hold(self, array: Array) -> None:
        if array.shape != self._shape or array.dtype != self._dtype.numpy:
            pairs = zip(self._declared, array.shape, strict=False)
            fits = array.ndim == len(self._declared) and all(n in (-1, got) for n, got in pairs)
            if not fits or array.dtype != self._dtype.numpy:
                raise invalid_argument(
                    f"the input {self._name!r} got {array.dtype}{list(array.shape)}, expected "
                    f"{self._dtype.label}{self._declared}"
                )
        self._array, self._shape, self._shared = array, array.shape, None

    def reshape(self, shape: Sequence[int]) -> None:
        """Accepted, but an input has the shape of the data that it is given."""

    def copy_from_cpu(self, data: np.ndarray) -> None:
        """Hold a copy of an array, for the runs from now on."""
        if not isinstance(data, np.ndarray):
            raise invalid_type(f"copy_from_cpu: got a {type(data).__name__}, expected an ndarray")
        data = np.array(data, order="C")
        is_usual = data.dtype is self._dtype.numpy
        self._hold(self._place.device.from_host(data if is_usual else typed_array(data)))

    def share_external_data(self, data: paddle.Tensor) -> None:
        """Read a tensor's memory at each run, or a copy if it is strided or on another place."""
        if isinstance(data, paddle.Tensor) and data.place == self._place and data.is_contiguous():
            self._hold(data._array)
        else:
            self.copy_from_cpu(np.asarray(data))
        self._shared = data if isinstance(data, paddle.Tensor) else None

    def _held(self) -> Array:
        if self._array is None:
            raise precondition_not_met(
                f"{self._name!r} has no data: an input needs copy_from_cpu, and an output a run"
            )
        return self._array

    def copy_to_cpu(self) -> np.ndarray:
        """A copy of the elements."""
        return np.array(self._place.device.to_host(self._held()))

    def shape(self) -> list[int]:
        """The data's shape, or before there is any, the model's, with -1 for any size."""
        return list(self._described if self._array is None else self._array.shape)

    def type(self) -> DataType:
        if self._dtype.name not in DataType.__members__:
            raise invalid_type(f"{self._name!r} is {self._dtype.label}, which has no DataType")
        return DataType[self._dtype.name]


def _handle(handles: dict[str, Tensor], name: str, kind: str) -> Tensor:
    if name not in handles:
        raise invalid_argument(f"the model has no {kind} {name!r}, only {list(handles)}")
    return handles[name]


class Predictor:
    """Runs one model. Each thread needs one of its own, from `clone`."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise invalid_type(f"Predictor: got a {type(config).__name__}, expected a Config")
        model, arrays = config._load()
        traced, self._place = model.forward, config._place
        self._traced, device, feeds = traced, self._place.device, len(traced.program.feeds)
        self._state = [
            device.from_host(np.require(arrays[name], requirements=["C", "A", "W"]))
            for name in traced.tensors
        ]
        positions = {name: n for n, name in enumerate(traced.tensors)}
        self._written = [positions[name] for name in traced.updates]
        self._overwritten = list(traced.overwritten)
        updates = {len(traced.fetches) + k: feeds + n for k, n in enumerate(self._written)}
        frozen = [x for n, x in enumerate(traced.graph.inputs[feeds:]) if n not in self._written]
        freezing = Freezing(frozen, rounds=config.mkldnn_bfloat16_enabled())
        self._stages = Stages(traced.graph, device, updates, feeds, freezing)
        self._derived, self._threads = Derived(), config._hints.get("threads")
        self._make_handles()

    def _make_handles(self) -> None:
        self._inputs, self._outputs = (
            {name: Tensor(name, x, self._place) for name, x in values.items()}
            for values in (self._traced.program.feeds, self._traced.fetches)
        )

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, name, "output")

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Run on what the input handles hold, or on a list of tensors and give a list of them."""
        settle()  # a handle may share the memory of a tensor that waits for an update
        handles = self._inputs.values()
        if inputs is not None:
            if not isinstance(inputs, list | tuple) or len(inputs) != len(handles):
                raise invalid_argument(
                    f"run: expected a list with tensors for {list(self._inputs)}"
                )
            for handle, x in zip(handles, inputs, strict=True):
                handle.share_external_data(x)
        arrays, sizes = [handle._held() for handle in handles], dict[Symbol, int]()
        for handle in handles:
            for axis, symbol in handle._symbols:
                sizes[symbol] = handle._array.shape[axis]  # type: ignore[index]
        if self._threads:
            with limited(self._threads):
                results = self._stages.run(arrays + self._state, sizes, self._derived)
        else:
            results = self._stages.run(arrays + self._state, sizes, self._derived)
        for name, array in zip(reversed(self._overwritten), reversed(results), strict=False):
            self._inputs[name]._write_back(array)
        results = results[: len(self._outputs)]
        for handle, array in zip(self._outputs.values(), results, strict=True):
            handle._array = array
        if inputs is not None:
            return [wrap(x, Spec(x.shape, x.dtype, self._place)) for x in results]
        return True

    def clone(self) -> Predictor:
        """Another predictor, which shares this one's code and the tensors that no run changes."""
        twin = copy.copy(self)
        twin._state = list(self._state)
        for n in self._written:
            twin._state[n] = self._place.device.run(self._state[n].copy)
        twin._make_handles()
        return twin

    def clear_intermediate_tensor(self) -> None:
        """Nothing of a run is kept but its outputs."""

    def try_shrink_memory(self) -> int:
        """Give back the memory that is kept for reuse."""
        paddle.device.empty_cache()
        return 0


class PredictorPool:
    """A predictor and its clones, one for each thread."""

    def __init__(self, config: Config, size: int) -> None:
        if size < 1:
            raise invalid_argument(f"PredictorPool: got the size {size}, expected at least 1")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, idx: int) -> Predictor:
        if not 0 <= idx < len(self._predictors):
            raise invalid_argument(
                f"retrieve: got {idx}, expected 0 to {len(self._predictors) - 1}"
            )
        return self._predictors[idx]


def create_predictor(config: Config) -> Predictor:
    """Load the model that a Config names."""
    return Predictor(config)


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    """The size of one element."""
    return as_dtype(dtype.name.lower()).itemsize


def get_version() -> str:
    """The version of PaddlePaddle whose interface this is."""
    return f"version: {paddle.__version__}\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, since there is no TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
