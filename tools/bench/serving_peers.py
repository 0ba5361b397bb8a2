"""The served models in ONNX Runtime and OpenVINO, which get them from PyTorch's export.

In floating point, neither gains from another graph: ONNX Runtime from ONNX Script's fused
attention, or OpenVINO from its own conversion. In int8 each is fastest with its own quantiser.
"""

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
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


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


def _qdq_onnx(model: Model) -> Path:
    def write(path: Path) -> None:
        import onnx
        from onnxruntime import quantization as quant

        source = _onnx(model)
        graph = onnx.load(source).graph
        names = [x.name for x in graph.input]
        feeds = (dict(zip(names, batch, strict=True)) for batch in _calibration(model))

        class Reader(quant.CalibrationDataReader):
            def get_next(self) -> Any:
                return next(feeds, None)

        quant.quantize_static(
            source,
            path,
            Reader(),
            per_channel=True,
            activation_type=quant.QuantType.QUInt8,
            # A byte cannot hold the probabilities of thousands of classes.
            nodes_to_exclude=[x.name for x in graph.node if x.op_type == "Softmax"],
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
    return _session(_qdq_onnx(model) if precision == "int8" else _onnx(model))


def _nncf_ir(model: Model) -> Path:
    """NNCF is OpenVINO's quantiser. It does better on OpenVINO's conversion than on ONNX."""

    def write(path: Path) -> None:
        import nncf
        import openvino as ov

        module, example, shapes = _module(model)
        inputs = [ov.PartialShape([size or -1 for size in shape]) for shape in shapes]
        source = ov.convert_model(module, example_input=example, input=inputs)
        kind = nncf.ModelType.TRANSFORMER if model.kind in TRANSFORMERS else None
        quantised = nncf.quantize(source, nncf.Dataset(_calibration(model), tuple), model_type=kind)
        ov.save_model(quantised, path, compress_to_fp16=False)

    return exported(model, ServingBuilder, "nncf.xml", write)


def openvino(model: Model, precision: str) -> Serve:
    import openvino as ov

    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": CORES}
    if precision != "int8":  # there OpenVINO picks the type of what is not quantised
        settings["INFERENCE_PRECISION_HINT"] = "bf16" if precision == "bfloat16" else "f32"
    path = _nncf_ir(model) if precision == "int8" else _onnx(model)
    request = ov.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda *batch: list(request.infer(batch, share_inputs=True, share_outputs=True).values())
