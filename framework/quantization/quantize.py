"""Puts observers or quanters into a model, and converts it once they have seen data."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.errors import failed_check, invalid_type
from paddle.nn import Embedding, Layer
from paddle.nn.quant.format import ConvertibleQuantedLayer, LinearDequanter, LinearQuanterDequanter
from paddle.nn.quant.stub import QuanterStub

from .base_quanter import BaseQuanter
from .config import QuantConfig, SingleLayerConfig
from .wrapper import ObserveWrapper

_QUANTISED = BaseQuanter, ConvertibleQuantedLayer, ObserveWrapper, QuanterStub


def _replace_children(layer: Layer, change: Callable[[Layer], Layer], done: dict[Any, Any]) -> None:
    """A layer that is held in several places is changed once, and stays shared."""
    for name, child in list(layer._sub_layers.items()):
        if child is None:
            continue
        if child not in done:
            done[child] = child  # it may hold a layer that holds it
            done[child] = change(child)
        if done[child] is not child:
            layer.add_sublayer(name, done[child])


def _takes_floats(layer: Layer) -> bool:
    """An embedding takes indices, and a list of layers or parameters is never called."""
    return not isinstance(layer, Embedding) and type(layer).forward is not Layer.forward


def _own(model: Layer, inplace: bool) -> Layer:
    if not isinstance(model, Layer):
        raise invalid_type(f"got a {type(model).__name__} to quantise, expected a Layer")
    return model if inplace else copy.deepcopy(model)


class Quantization:
    """What PTQ and QAT share."""

    #: The mode that a model has to be in.
    _trains: bool

    def __init__(self, config: QuantConfig) -> None:
        if not isinstance(config, QuantConfig):
            raise invalid_type(f"got a {type(config).__name__}, expected a QuantConfig")
        self._config = config

    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        """The model, or a copy, with the config's observers or quanters in it."""
        model, settings = _own(model, inplace), self._config
        if model.training != self._trains:
            call = "train" if self._trains else "eval"
            raise failed_check(f"{type(self).__name__}.quantize: call model.{call}() first")
        done: dict[Any, Any] = {model: model}

        def prepared(layer: Layer, inherited: SingleLayerConfig | None) -> Layer:
            if isinstance(layer, _QUANTISED):
                return layer
            config, kind = settings._of(layer, inherited), type(layer)
            if config and any(config) and kind in settings.qat_layer_mappings:
                target: Any = settings.qat_layer_mappings[kind]
                return target(layer, config).train(layer.training)
            if layer is model or (layer._sub_layers and kind not in settings.customized_leaves):
                _replace_children(layer, lambda child: prepared(child, config), done)
            elif config and config.activation and _takes_floats(layer):
                observer = config.activation._instance(layer).train(self._trains)
                wrapper = ObserveWrapper(observer, layer)
                wrapper.training = layer.training
                return wrapper
            return layer

        return prepared(model, settings.global_config)

    def convert(self, model: Layer, inplace: bool = False, remain_weight: bool = False) -> Layer:
        """The model, or a copy, with its levels fixed, for inference.

        Weights are stored as int8, unless `remain_weight` keeps the floats and rounds them in use.
        """
        model = _own(model, inplace)
        done: dict[Any, Any] = {model: model}

        def converted(layer: Layer) -> Layer:
            if isinstance(layer, BaseQuanter):
                return LinearQuanterDequanter.from_quanter(layer)
            if isinstance(layer, ConvertibleQuantedLayer) and not layer.converted:
                layer._convert(remain_weight)
            _replace_children(layer, converted, done)
            return layer

        model = converted(model)
        if paths := [
            path.removesuffix("._dequanter")
            for path, layer in model.named_sublayers()
            if isinstance(layer, LinearDequanter) and not ops.isfinite(layer._scales).all()
        ]:
            warnings.warn(
                f"convert: {len(paths)} quanters saw no data, or data that is not finite. A layer "
                f"that uses one gives NaN until a state dict is loaded. The first is {paths[0]}",
                stacklevel=2,
            )
        return model


class PTQ(Quantization):
    """Post-training quantisation: `quantize`, run some typical inputs, then `convert`."""

    _trains = False


class QAT(Quantization):
    """Quantisation-aware training: `quantize`, train, then `convert`."""

    _trains = True
