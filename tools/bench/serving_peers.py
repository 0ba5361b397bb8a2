"""The served models in ONNX Runtime and OpenVINO, which get them from PyTorch."""

import itertools
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from engines import CORES, Serve
from exports import exported
from models import Nothing
from serving_models import CALIBRATION_BATCHES, TRANSFORMERS, ServingBuilder
from workloads import Model

# Both engines report their use to their makers by default. ONNX Runtime reads this variable as it
# loads, and OpenVINO and NNCF fall back on a stub when their telemetry package is missing.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None


def _module(model: Model) -> tuple[Any, tuple[Any, ...], list[list[int | None]]]:
    """Gives the model in PyTorch, an example of its inputs, and their shapes."""
    import side_torch
    import torch

    kit = side_torch.Kit()
    forward, batches, shapes = ServingBuilder(model, kit).build()

    class Module(torch.nn.Module):
        def forward(self, *batch: Any) -> Any:
            return tuple(forward(*batch))

    module = Module()
    module.layers = kit.layers
    return module.eval().requires_grad_(False), tuple(map(torch.tensor, next(batches))), shapes


def _calibration(model: Model) -> list[list[np.ndarray]]:
    batches = ServingBuilder(model, Nothing()).build().batches
    return list(itertools.islice(batches, CALIBRATION_BATCHES))


def pytorch(model: Model, precision: str) -> Serve:
    import torch

    module, *_ = _module(model)
    return lambda *batch: [y.numpy() for y in module(*map(torch.tensor, batch))]


def _onnx(model: Model) -> Path:
    def write(path: Path) -> None:
        import torch

        module, example, shapes = _module(model)
        free = [{n: f"size{n}" for n, size in enumerate(x) if size is None} for x in shapes]
        options = {} if model.sizes else {"dynamic_shapes": (tuple(free),)}
        torch.onnx.export(module, example, path, opset_version=21, external_data=False, **options)

    return exported(model, ServingBuilder, "plain.onnx", write)


def _fused_onnx(model: Model) -> Path:
    """ONNX Runtime does not find the attention in PyTorch's export, but ONNX Script does."""

    def write(path: Path) -> None:
        import onnx_ir
        from onnxscript.rewriter.ort_fusions import optimize_for_ort

        fused, _ = optimize_for_ort(onnx_ir.load(_onnx(model)))
        onnx_ir.save(fused, path)

    return exported(model, ServingBuilder, "fused.onnx", write)


def _qdq_onnx(model: Model) -> Path:
    def write(path: Path) -> None:
        import onnx
        from onnxruntime import quantization as quant

        source = _fused_onnx(model)
        names = [x.name for x in onnx.load(source).graph.input]
        feeds = (dict(zip(names, batch, strict=True)) for batch in _calibration(model))

        class Reader(quant.CalibrationDataReader):
            def get_next(self) -> Any:
                return next(feeds, None)

        quant.quantize_static(
            source, path, Reader(), per_channel=True, activation_type=quant.QuantType.QUInt8
        )

    return exported(model, ServingBuilder, "qdq.onnx", write)


def _session(path: Path) -> Serve:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = CORES
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [x.name for x in session.get_inputs()]
    return lambda *batch: session.run(None, dict(zip(names, batch, strict=True)))


def onnx_runtime(model: Model, precision: str) -> Serve:
    return _session(_qdq_onnx(model) if precision == "int8" else _fused_onnx(model))


def _openvino_ir(model: Model) -> Path:
    def write(path: Path) -> None:
        import openvino as ov

        module, example, shapes = _module(model)
        inputs = [ov.PartialShape([size or -1 for size in shape]) for shape in shapes]
        converted = ov.convert_model(module, example_input=example, input=inputs)
        ov.save_model(converted, path, compress_to_fp16=False)

    return exported(model, ServingBuilder, "model.xml", write)


def _nncf_ir(model: Model) -> Path:
    """NNCF is OpenVINO's own quantiser."""

    def write(path: Path) -> None:
        import nncf
        import openvino as ov

        source = ov.Core().read_model(_openvino_ir(model))
        kind = nncf.ModelType.TRANSFORMER if model.kind in TRANSFORMERS else None
        quantised = nncf.quantize(source, nncf.Dataset(_calibration(model), tuple), model_type=kind)
        ov.save_model(quantised, path, compress_to_fp16=False)

    return exported(model, ServingBuilder, "nncf.xml", write)


def openvino(model: Model, precision: str) -> Serve:
    import openvino as ov

    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": CORES}
    if precision != "int8":  # there OpenVINO picks the type of what is not quantised
        settings["INFERENCE_PRECISION_HINT"] = "bf16" if precision == "bfloat16" else "f32"
    path = _nncf_ir(model) if precision == "int8" else _openvino_ir(model)
    request = ov.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda *batch: list(request.infer(batch, share_inputs=True, share_outputs=True).values())
