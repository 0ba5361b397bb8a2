"""The served models in Twinblade."""

import itertools
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from engines import Serve
from serving_models import CALIBRATION_BATCHES, ServingBuilder
from side_paddle import Kit
from workloads import Model

import paddle
from paddle.quantization import PTQ, QuantConfig
from paddle.quantization.observers import AbsmaxObserver


def on_arrays(run: Callable[[list[Any]], list[Any]]) -> Serve:
    """Inputs and results are shared with NumPy, as those of the engines are."""
    return lambda *batch: [np.from_dlpack(y) for y in run([paddle.from_dlpack(x) for x in batch])]


def to_static(model: Model, precision: str) -> Serve:
    forward = paddle.no_grad()(
        paddle.jit.to_static(Kit(model, ServingBuilder).forward, full_graph=True)
    )
    return on_arrays(lambda batch: forward(*batch))


class _ReplaceableKit(Kit):
    """Finds a layer by its place at each call, because quantisation puts another one there."""

    def _last_place(self) -> Any:
        place = len(self.layers) - 1
        return lambda x: self.layers[place](x)

    def linear(self, *arrays: Any) -> Any:
        super().linear(*arrays)
        return self._last_place()

    def conv(self, *arguments: Any, **options: Any) -> Any:
        super().conv(*arguments, **options)
        return self._last_place()


def _quantise(layers: Any, batches: list[list[np.ndarray]]) -> None:
    config = QuantConfig(None, None)
    config.add_type_config([paddle.nn.Conv2D, paddle.nn.Linear], AbsmaxObserver(), AbsmaxObserver())
    quantiser = PTQ(config)
    quantiser.quantize(layers, inplace=True)
    with paddle.no_grad():
        for batch in batches:
            layers(*map(paddle.to_tensor, batch))
    quantiser.convert(layers, inplace=True)


def predictor(model: Model, precision: str) -> Serve:
    kit = _ReplaceableKit(model, ServingBuilder)
    batches = list(itertools.islice(kit.batch, CALIBRATION_BATCHES))
    (shapes,), dtypes = kit.rest, [x.dtype.name for x in batches[0]]
    kit.layers.forward = kit.forward
    if precision == "int8":
        _quantise(kit.layers, batches)
    with tempfile.TemporaryDirectory() as folder:
        specs = list(map(paddle.static.InputSpec, shapes, dtypes))
        paddle.jit.save(kit.layers, f"{folder}/model", specs)
        config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        if precision == "bfloat16":
            config.enable_mkldnn_bfloat16()
        return on_arrays(paddle.inference.create_predictor(config).run)
