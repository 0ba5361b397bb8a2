"""The served models in ONNX Runtime and OpenVINO, which get them from PyTorch.

Each side is a function from arrays to a list of arrays.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from exports import exported
from serving_models import ServingBuilder
from workloads import Model

# Both engines report their use to their makers by default. ONNX Runtime reads this variable as it
# loads, and OpenVINO falls back on a stub when its telemetry package cannot be imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None

Serve = Callable[..., list[np.ndarray]]
CORES = len(os.sched_getaffinity(0))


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


def _session(path: Path) -> Serve:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = CORES
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [x.name for x in session.get_inputs()]
    return lambda *batch: session.run(None, dict(zip(names, batch, strict=True)))


def onnx_runtime(model: Model, precision: str) -> Serve:
    return _session(_fused_onnx(model))


def _openvino_ir(model: Model) -> Path:
    def write(path: Path) -> None:
        import openvino as ov

        module, example, shapes = _module(model)
        inputs = [ov.PartialShape([size or -1 for size in shape]) for shape in shapes]
        converted = ov.convert_model(module, example_input=example, input=inputs)
        ov.save_model(converted, path, compress_to_fp16=False)

    return exported(model, ServingBuilder, "model.xml", write)


def openvino(model: Model, precision: str) -> Serve:
    import openvino as ov

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": CORES,
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bfloat16" else "f32",
    }
    request = ov.Core().compile_model(_openvino_ir(model), "CPU", settings).create_infer_request()
    return lambda *batch: list(request.infer(batch, share_inputs=True, share_outputs=True).values())
