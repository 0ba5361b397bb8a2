"""Float32 gradients for parameters of a half type. They are in `grad`: there is no `main_grad`."""

from typing import Any

from paddle.amp.amp_lists import half_dtype
from paddle.devices import DTypeLike
from paddle.engine import variables
from paddle.nn.layer.layers import Layer


class MixPrecisionLayer(Layer):
    """Makes a layer's parameters add up their gradients in float32, even if it is called alone."""

    _layers: Any

    def __init__(self, layers: Layer, dtype: DTypeLike = "float16") -> None:
        half_dtype("MixPrecisionLayer", dtype)
        super().__init__(f"{layers.full_name()}_mix_precision")
        self._layers, self.training = layers, layers.training
        for p in layers.parameters():
            variables.widen_gradient(p)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def _state_dict_impl(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._layers._state_dict_impl(*args, **kwargs)


class MixPrecisionOptimizer:
    """Stands for an optimizer, since each one takes float32 gradients as it is."""

    def __init__(self, optimizer: Any) -> None:
        vars(self)["_inner_opt"] = optimizer

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner_opt"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._inner_opt, name, value)


def MixPrecisionScaler(scaler: Any) -> Any:
    """Return the scaler, which unscales float32 gradients as it is."""
    return scaler
