"""The served models in Twinblade. Each side is a function from arrays to a list of arrays."""

import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from serving_models import ServingBuilder
from side_paddle import Kit
from workloads import Model

import paddle

Serve = Callable[..., list[np.ndarray]]


def _on_arrays(run: Callable[[list[Any]], list[Any]]) -> Serve:
    """Inputs and results are shared with NumPy, as those of the engines are."""
    return lambda *batch: [np.from_dlpack(y) for y in run([paddle.from_dlpack(x) for x in batch])]


def to_static(model: Model, precision: str = "float32") -> Serve:
    forward = paddle.no_grad()(
        paddle.jit.to_static(Kit(model, ServingBuilder).forward, full_graph=True)
    )
    return _on_arrays(lambda batch: forward(*batch))


def predictor(model: Model, precision: str = "float32") -> Serve:
    kit = Kit(model, ServingBuilder)
    (shapes,), dtypes = kit.rest, [x.dtype.name for x in next(kit.batch)]
    kit.layers.forward = kit.forward
    with tempfile.TemporaryDirectory() as folder:
        specs = list(map(paddle.static.InputSpec, shapes, dtypes))
        paddle.jit.save(kit.layers, f"{folder}/model", specs)
        config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        if precision == "bfloat16":
            config.enable_mkldnn_bfloat16()
        return _on_arrays(paddle.inference.create_predictor(config).run)
