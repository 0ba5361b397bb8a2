"""The language model in Twinblade. With int8 or int4 weights, the activations are float32."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from decoding_models import DecodingBuilder, keeping_cache
from engines import Serve
from serving_paddle import on_arrays
from side_paddle import Kit
from workloads import Model

import paddle
from paddle.nn.quant import weight_only_linear, weight_quantize

#: The weights that share a scale. -1 stands for all those of an output.
GROUP_SIZES = {"int8": -1, "int4": 64}


class WeightOnlyKit(Kit):
    def __init__(self, model: Model, precision: str) -> None:
        self.precision = precision
        super().__init__(model, DecodingBuilder)

    def linear(self, weight: np.ndarray, bias: np.ndarray | None) -> Any:
        group_size = GROUP_SIZES[self.precision]
        packed, scale = weight_quantize(
            paddle.to_tensor(weight), f"weight_only_{self.precision}", group_size=group_size
        )
        return lambda x: weight_only_linear(
            x, packed, bias, scale, self.precision, group_size=group_size
        )


def _side(model: Model, precision: str, wrap: Callable[[Any], Any]) -> Serve:
    kit = (
        WeightOnlyKit(model, precision) if precision in GROUP_SIZES else Kit(model, DecodingBuilder)
    )
    if precision == "bfloat16":
        kit.layers.to(dtype=precision)
    logits = keeping_cache(paddle.no_grad()(wrap(kit.forward)))
    return on_arrays(lambda batch: [logits(*batch).astype("float32")])


def eager(model: Model, precision: str) -> Serve:
    return _side(model, precision, lambda forward: forward)


def to_static(model: Model, precision: str) -> Serve:
    return _side(model, precision, functools.partial(paddle.jit.to_static, full_graph=True))
