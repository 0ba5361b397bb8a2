"""Which model a predictor runs, and where."""

from __future__ import annotations

import enum
import operator
import os
from collections.abc import Callable
from typing import Any, NoReturn

from paddle.devices import Place, as_place
from paddle.devices.errors import invalid_argument
from paddle.interop.model_file import loading
from paddle.interop.model_file.building import Model


class PrecisionType(enum.IntEnum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(enum.IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


def _hint(*_: Any, **__: Any) -> None:
    """Accepted, since it cannot change a result. The compiler makes its own choices."""


def _switch(name: str, fixed: bool | None = None) -> Callable[..., None]:
    def switch(self: Config, x: Any = True) -> None:
        """A tuning hint, which is only remembered."""
        self._hints[name] = x if fixed is None else fixed

    return switch


def _setting(name: str, default: Any) -> Callable[[Config], Any]:
    return lambda self: self._hints.get(name, default)


def _absent(engine: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"(Unimplemented) Config: Twinblade has no {engine}")

    return refuse


def _full_precision(precision: PrecisionType) -> None:
    if precision != PrecisionType.Float32:
        _absent("conversion of precision in the predictor; cast the model before saving it")()


class PassBuilder:
    """Paddle's list of optimisation passes. None of them runs here, so it stays empty."""

    def all_passes(self) -> list[str]:
        return []

    def debug_string(self) -> str:
        return ""

    analysis_passes = all_passes
    append_pass = append_analysis_pass = insert_pass = delete_pass = _hint
    set_passes = turn_on_debug = _hint


class Config:
    """It takes the two files, or a folder and a prefix, or one folder or prefix."""

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(
        self, model: Config | loading.PathLike = "", params: loading.PathLike = ""
    ) -> None:
        self._place: Place = as_place("cpu")
        self._hints: dict[str, Any] = {}
        self._buffers: tuple[bytes, bytes] | None = None
        self._folder = self._program = self._params = ""
        if isinstance(model, Config):
            vars(self).update(vars(model), _hints=dict(model._hints))
        elif model:
            self.set_model(model, params)

    def set_model(self, model: loading.PathLike, params: loading.PathLike = "") -> None:
        """Name the files, in any of the ways that the constructor takes."""
        self._buffers, self._folder = None, os.fspath(model) if os.path.isdir(model) else ""
        if self._folder or not (params or os.path.isfile(model)):
            found = loading.paths(os.path.join(model, params) if params else model, None, None)
            model, params = found
        self._program = os.fspath(model)
        self._params = os.fspath(params or loading.params_beside(model))

    def set_prog_file(self, path: loading.PathLike) -> None:
        self._program = os.fspath(path)

    def set_params_file(self, path: loading.PathLike) -> None:
        self._params = os.fspath(path)

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes, params_size: int
    ) -> None:
        """Take the two files' contents from memory."""
        program = program.encode() if isinstance(program, str) else program
        self._buffers = program[:program_size], params[:params_size]

    def prog_file(self) -> str:
        return self._program

    def params_file(self) -> str:
        return self._params

    def model_dir(self) -> str:
        return self._folder

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def _load(self) -> tuple[Model, loading.Arrays]:
        if self._buffers:
            return loading.load_buffers(*self._buffers)
        if not self._program:
            raise invalid_argument("create_predictor: the Config names no model")
        return loading.load_model(self._program, self._params)

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        """Run on at most so many threads, instead of on all of the process's. Below 1 means 1."""
        self._hints["threads"] = max(operator.index(threads), 1)

    def enable_mkldnn_bfloat16(self) -> None:
        """Multiply by weights in bfloat16, where the CPU has instructions for that."""
        self._hints["bfloat16"] = True

    enable_onednn_bfloat16 = enable_mkldnn_bfloat16
    mkldnn_bfloat16_enabled = onednn_bfloat16_enabled = _setting("bfloat16", False)

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        """Run on a GPU. Its memory pool grows by itself."""
        _full_precision(precision_mode)
        self._place = as_place(f"gpu:{device_id}")
        self._hints["memory_pool"] = memory_pool_init_size_mb

    def enable_custom_device(
        self,
        device_type: str,
        device_id: int = 0,
        precision: PrecisionType = PrecisionType.Float32,
    ) -> None:
        """Run on a registered device."""
        _full_precision(precision)
        self._place = as_place(f"{device_type}:{device_id}")

    def enable_xpu(self, *hints: Any, **more: Any) -> None:
        """Run on a device that is registered as "xpu"."""
        self.enable_custom_device("xpu")

    def set_xpu_device_id(self, device_id: int = 0) -> None:
        """Choose among the devices that are registered as "xpu", after `enable_xpu`."""
        if self.use_xpu():
            self.enable_custom_device("xpu", device_id)

    def disable_gpu(self) -> None:
        self._place = as_place("cpu")

    def use_gpu(self) -> bool:
        return self._place.label.startswith("gpu")

    def use_xpu(self) -> bool:
        return self._place.label.startswith("xpu")

    def gpu_device_id(self) -> int:
        return int(self._place.label.partition(":")[2]) if self.use_gpu() else 0

    def xpu_device_id(self) -> int:
        return int(self._place.label.partition(":")[2]) if self.use_xpu() else 0

    def pass_builder(self) -> PassBuilder:
        return PassBuilder()

    def summary(self) -> str:
        """The settings, one on each line."""
        settings = {"model_file": self._program, "params_file": self._params, "place": self._place}
        return "\n".join(f"{name}: {value}" for name, value in (settings | self._hints).items())

    switch_ir_optim, ir_optim = _switch("ir_optim"), _setting("ir_optim", True)
    enable_new_ir, new_ir_enabled = _switch("new_ir"), _setting("new_ir", True)
    switch_use_feed_fetch_ops = _switch("feed_fetch_ops")
    use_feed_fetch_ops_enabled = _setting("feed_fetch_ops", False)
    switch_specify_input_names, specify_input_name = _switch("names"), _setting("names", False)
    disable_glog_info, glog_info_disabled = _switch("quiet"), _setting("quiet", False)
    cpu_math_library_num_threads = _setting("threads", 1)
    memory_pool_init_size_mb = _setting("memory_pool", 100)
    # oneDNN is PaddlePaddle's default on the CPU, and programs turn it on only to be faster.
    enable_mkldnn = enable_onednn = _switch("onednn", True)
    disable_mkldnn = disable_onednn = _switch("onednn", False)
    mkldnn_enabled = onednn_enabled = _setting("onednn", False)

    enable_memory_optim = enable_new_executor = enable_cinn = set_optimization_level = _hint
    switch_ir_debug = delete_pass = set_optim_cache_dir = disable_onnxruntime = _hint
    set_mkldnn_cache_capacity = set_onednn_cache_capacity = set_mkldnn_op = set_onednn_op = _hint
    disable_mkldnn_fc_passes = disable_onednn_fc_passes = _hint
    enable_custom_passes = enable_save_optim_model = use_optimized_model = _hint
    exp_enable_use_cutlass = _hint
    # These qualify a conversion of precision or an engine, and asking for one of those raises.
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = _hint
    enable_low_precision_io = set_tensorrt_optimization_level = _hint
    exp_disable_tensorrt_ops = exp_disable_tensorrt_subgraph = _hint
    exp_disable_tensorrt_dynamic_shape_ops = _hint

    enable_tensorrt_engine = enable_tensorrt_dla = set_trt_dynamic_shape_info = _absent("TensorRT")
    enable_tuned_tensorrt_dynamic_shape = collect_shape_range_info = _absent("TensorRT")
    enable_tensorrt_memory_optim = enable_tensorrt_varseqlen = _absent("TensorRT")
    enable_onnxruntime = enable_ort_optimization = _absent("ONNX Runtime engine")
    enable_openvino_engine, enable_ipu = _absent("OpenVINO engine"), _absent("IPU engine")
    enable_mkldnn_int8 = enable_onednn_int8 = _absent("oneDNN conversion to int8")
    set_bfloat16_op = _absent("choice of the ops that run in bfloat16")
    enable_profile = _absent("profile in the predictor; use paddle.profiler")
    tensorrt_engine_enabled = onnxruntime_enabled = _setting("absent", False)
    openvino_engine_enabled = mkldnn_int8_enabled = onednn_int8_enabled = _setting("absent", False)
    tensorrt_dynamic_shape_enabled = tuned_tensorrt_dynamic_shape = _setting("absent", False)
    tensorrt_dla_enabled = tensorrt_varseqlen_enabled = _setting("absent", False)
    shape_range_info_collected = _setting("absent", False)
    shape_range_info_path = _setting("absent", "")
    tensorrt_precision_mode = _setting("absent", PrecisionType.Float32)
