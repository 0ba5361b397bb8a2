"""The language model in Twinblade. In int8 and int4 only the weights are quantised."""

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

#: The weights that share a scale. -1 stands for all those of an output.
GROUP_SIZES = {"int8": -1, "int4": 64}


class WeightOnlyKit(Kit):
    def __init__(self, model: Model, precision: str) -> None:
        self.precision = precision
        super().__init__(model, DecodingBuilder)

    def linear(self, weight: np.ndarray, bias: np.ndarray | None) -> Any:
        quant, group_size = paddle.nn.quant, GROUP_SIZES[self.precision]
        packed, scale = quant.weight_quantize(
            paddle.to_tensor(weight, "bfloat16"),
            f"weight_only_{self.precision}",
            group_size=group_size,
        )
        return lambda x: quant.weight_only_linear(
            x, packed, bias, scale, self.precision, group_size=group_size
        )


def _side(model: Model, precision: str, wrap: Callable[[Any], Any]) -> Serve:
    is_quantised = precision in GROUP_SIZES
    kit = WeightOnlyKit(model, precision) if is_quantised else Kit(model, DecodingBuilder)
    if precision != "float32":  # `weight_only_linear` takes halves too
        kit.layers.to(dtype="bfloat16")
    logits = keeping_cache(paddle.no_grad()(wrap(kit.forward)))
    return on_arrays(lambda batch: [logits(*batch).astype("float32")])


def eager(model: Model, precision: str) -> Serve:
    return _side(model, precision, lambda forward: forward)


def to_static(model: Model, precision: str) -> Serve:
    return _side(model, precision, functools.partial(paddle.jit.to_static, full_graph=True))
