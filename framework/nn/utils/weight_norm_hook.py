"""Weight normalisation, after Salimans and Kingma (2016)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import mode, unique_name, variables
from paddle.ops import Spec
from paddle.ops.core.axes import as_axis
from paddle.tensor.conventions import public


@dataclass
class WeightHook:
    """Computes the attribute `name` of a layer before each call."""

    name: str

    def weight(self, layer: Any) -> Any:
        raise NotImplementedError

    def __call__(self, layer: Any, inputs: Any = None) -> None:
        with mode.uncast():
            layer._buffers[self.name] = self.weight(layer)


def plain_parameter(layer: Any, name: str) -> Any:
    if (weight := layer._parameters.get(name)) is None:
        raise invalid_argument(
            f"got {name!r}, expected a parameter of the {type(layer).__name__} that is not "
            "normalised yet"
        )
    return weight


@dataclass
class WeightNorm(WeightHook):
    #: The axes that each length is taken over.
    axes: tuple[int, ...]

    def weight(self, layer: Any) -> Any:
        length, direction = (getattr(layer, f"{self.name}_{part}") for part in "gv")
        return ops.weight_norm(length, direction, self.axes)


def _successor(layer: Any, old: Any, make: Any, shape: Any, name: str | None = None) -> Any:
    """A parameter that starts as `make()`, and that optimizers treat as they would `old`."""
    name = name or unique_name(f"{layer.full_name()}.w")
    new = variables.create(make, Spec(shape, old.dtype), name, True, old.trainable)
    new.regularizer, new.need_clip = old.regularizer, old.need_clip
    new.learning_rate = old.learning_rate
    return new


def _split(layer: Any, name: str, dim: int | None, stem: str | None = None) -> None:
    weight = plain_parameter(layer, name)
    kept = None if dim is None else as_axis(dim, weight.ndim)
    axes = tuple(n for n in range(weight.ndim) if n != kept)
    shape = () if kept is None else weight.dims[kept : kept + 1]
    direction = _successor(
        layer, weight, lambda: ops.copy(weight), weight.dims, stem and f"{stem}_v"
    )
    length = _successor(
        layer, weight, lambda: ops.vector_norm(weight, 2, axes), shape, stem and f"{stem}_g"
    )
    layer.add_parameter(f"{name}_v", direction)
    layer.add_parameter(f"{name}_g", length)
    layer.register_forward_pre_hook(hook := WeightNorm(name, axes))
    hook(layer)


def apply_asked_weight_norm(layer: Any, name: str) -> None:
    """Normalise a layer's new parameter if it was made with a `WeightNormParamAttr`."""
    parameter = layer._parameters[name]
    if attr := getattr(parameter, "_weight_norm", None):
        _split(layer, name, attr.dim, parameter.name)


@public
def weight_norm(layer: Any, name: str = "weight", dim: int | None = 0) -> Any:
    """Train a parameter as a direction `<name>_v` and lengths `<name>_g`, one for each `dim` slice.

    With a `dim` of None or -1, the whole parameter has one length.
    """
    _split(layer, name, None if dim == -1 else dim)
    return layer


@public
def remove_weight_norm(layer: Any, name: str = "weight") -> Any:
    """Make one parameter again of the two that `weight_norm` made."""
    for key, entry in layer._forward_pre_hooks.items():
        if isinstance(hook := entry.function, WeightNorm) and hook.name == name:
            direction = getattr(layer, f"{name}_v")
            weight = _successor(layer, direction, partial(hook.weight, layer), direction.dims)
            layer.add_parameter(name, weight)
            del layer._forward_pre_hooks[key]
            del layer._parameters[f"{name}_v"], layer._parameters[f"{name}_g"]
            return layer
    raise invalid_argument(f"got {name!r}, expected a name that weight_norm was applied to")
