"""Batch normalisation layers."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype, ranks
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, current_mode
from paddle.nn.param_attr import ParamAttr
from paddle.ops.core.promotion import default_float
from paddle.tensor.conventions import public

from .. import functional as F
from ..functional.data_format import is_channels_last, require_rank
from ..initializer import Constant
from .layers import Layer

__all__ = ["BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "SyncBatchNorm"]

#: `BatchNorm` also names its activation as Paddle's legacy ops do.
_LEGACY_ACTIVATIONS = {
    "hard_swish": F.hardswish,
    "hard_sigmoid": lambda x: F.hardsigmoid(x, slope=0.2),
}


def _activation(name: str) -> Any:
    return _LEGACY_ACTIVATIONS.get(name) or getattr(F, name, None)


def _add_state(layer: Any, channels: int, weight: Any, bias: Any, names: tuple[Any, Any]) -> None:
    """The running moments are parameters that are not trained, as Paddle's checkpoints expect."""
    layer.weight = layer.create_parameter([channels], weight, layer._dtype, False, Constant(1.0))
    layer.bias = layer.create_parameter([channels], bias, layer._dtype, is_bias=True)
    layer._mean, layer._variance = (
        layer.create_parameter(
            [channels], ParamAttr(name, Constant(start), trainable=False), layer._dtype
        )
        for name, start in zip(names, (0.0, 1.0), strict=True)
    )


class _BatchNormBase(Layer):
    weight: Tensor
    bias: Tensor
    _mean: Tensor
    _variance: Tensor
    _ranks: tuple[int, ...] = (2, 3, 4, 5)

    @public
    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=default_float().widened)
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._weight_attr, self._bias_attr, self._name = weight_attr, bias_attr, name
        self._data_format, self._use_global_stats = data_format, use_global_stats
        names = name and f"{name}_mean", name and f"{name}_variance"
        _add_state(self, num_features, weight_attr, bias_attr, names)

    def forward(self, input: Tensor) -> Tensor:
        require_rank(self, input, self._ranks)
        state = self._mean, self._variance, self.weight, self.bias
        options = self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return F.batch_norm(input, *state, self.training, *options)

    def extra_repr(self) -> str:
        text = f"num_features={self._num_features}, momentum={self._momentum}"
        layout = "" if self._data_format == "NCHW" else f", data_format={self._data_format}"
        return f"{text}, epsilon={self._epsilon}{layout}"


class BatchNorm1D(_BatchNormBase):
    """`functional.batch_norm` for vectors or sequences."""

    _ranks = (2, 3)

    @public
    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        options = weight_attr, bias_attr, data_format, use_global_stats, name
        super().__init__(num_features, momentum, epsilon, *options)


class BatchNorm2D(_BatchNormBase):
    """`functional.batch_norm` for images."""

    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    """`functional.batch_norm` for volumes."""

    _ranks = (5,)

    @public
    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        options = weight_attr, bias_attr, data_format, use_global_stats, name
        super().__init__(num_features, momentum, epsilon, *options)


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation whose moments, in training, are those of all processes' batches."""

    @public
    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        options = weight_attr, bias_attr, data_format, None, name
        super().__init__(num_features, momentum, epsilon, *options)
        for key, start in (("weight", 1.0), ("bias", 0.0)):
            if getattr(self, key) is None:  # Paddle's checkpoints hold a constant in its place
                fixed = ParamAttr(initializer=Constant(start), trainable=False)
                setattr(self, key, self.create_parameter([num_features], fixed, self._dtype))

    def forward(self, input: Tensor) -> Tensor:
        frozen = not self.training if self._use_global_stats is None else self._use_global_stats
        if frozen or not ranks.has_joined():
            return super().forward(input)
        require_rank(self, input, self._ranks)
        running, last = (self._mean, self._variance), is_channels_last(self._data_format)
        team = tuple(range(ranks.size()))
        *moments, samples = ops.shared_moments(input, *running, True, last, team)
        result = ops.batch_norm(input, *moments, self.weight, self.bias, False, self._epsilon, last)
        operands = *running, *moments, float(self._momentum), samples
        current_mode().update(ops.running_moments, operands, {"training": True}, (0, 1))
        return result[0]

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """The layer with each `BatchNorm*D` in it replaced, keeping its tensors and settings."""
        done: dict[Layer, Layer] = {}

        def convert(old: Layer) -> Layer:
            if old not in done:
                done[old] = old
                if isinstance(old, _BatchNormBase) and not isinstance(old, cls):
                    done[old] = cls._like(old)
                for key, child in list(old._sub_layers.items()):
                    if child is not None and convert(child) is not child:
                        done[old].add_sublayer(key, done[child])
            return done[old]

        return convert(layer)

    @classmethod
    def _like(cls, old: _BatchNormBase) -> "SyncBatchNorm":
        absent = [False if x is None else None for x in (old.weight, old.bias)]
        new = cls(old._num_features, old._momentum, old._epsilon, *absent, old._data_format)  # type: ignore[call-arg, arg-type]
        for key, tensor in old._parameters.items():
            if tensor is not None:
                setattr(new, key, tensor)
        new.training, new._use_global_stats = old.training, old._use_global_stats
        return new


class BatchNorm(Layer):
    """The older batch normalisation layer, for any rank. `act` names an activation to follow it."""

    weight: Tensor
    bias: Tensor
    _mean: Tensor
    _variance: Tensor

    @public
    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(dtype=as_dtype(dtype).widened)
        if act is not None and not callable(_activation(act)):
            raise invalid_argument(f"got act {act!r}, expected the name of an activation")
        is_channels_last(data_layout)
        self._act, self._is_test, self._momentum, self._epsilon = act, is_test, momentum, epsilon
        self._param_attr, self._bias_attr = param_attr, bias_attr
        self._data_layout, self._in_place = data_layout, in_place
        self._use_global_stats, self._trainable_statistics = use_global_stats, trainable_statistics
        names = moving_mean_name, moving_variance_name
        _add_state(self, num_channels, param_attr, bias_attr, names)
        self._mean.do_model_average = do_model_average_for_mean_and_var  # type: ignore[attr-defined]
        self._variance.do_model_average = do_model_average_for_mean_and_var  # type: ignore[attr-defined]

    def forward(self, input: Tensor) -> Tensor:
        learns = (self.training and not self._is_test) or self._trainable_statistics
        state = self._mean, self._variance, self.weight, self.bias
        options = self._momentum, self._epsilon, self._data_layout
        result = F.batch_norm(input, *state, learns and not self._use_global_stats, *options)
        return result if self._act is None else _activation(self._act)(result)
