"""Marks a place in a `forward` where a tensor is to be quantised."""

from typing import Any

from paddle.engine import Tensor

from ..layer.layers import Layer


class Stub(Layer):
    """Passes its input on. PTQ and QAT put its `observer` here, or else that of the config."""

    def __init__(self, observer: Any = None) -> None:
        super().__init__()
        self._observer = observer

    def forward(self, input: Tensor) -> Tensor:
        return input


class QuanterStub(Layer):
    """What a `Stub` becomes."""

    def __init__(self, layer: Stub, q_config: Any) -> None:
        super().__init__()
        factory = layer._observer or q_config.activation
        self._observer = factory and factory._instance(layer)

    def forward(self, input: Tensor) -> Tensor:
        return input if self._observer is None else self._observer(input)
