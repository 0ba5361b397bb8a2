"""Keeping a model's parameters in half precision, for level O2."""

import functools
from collections.abc import Iterator
from typing import Any

from paddle import ops
from paddle.devices import DType, DTypeLike, as_dtype
from paddle.devices.dtypes import bfloat16, float16, float32
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor, as_list, mode, variables

from .amp_lists import checked_level, half_dtype

#: For each half type, the layers whose weights stay float32, by the names of their classes.
_NORMS = {float16: ("BatchNorm", "InstanceNorm", "LayerNorm"), bfloat16: ("BatchNorm",)}


def _tensors(layer: Any, deep: bool = True) -> list[Any]:
    return [*layer.parameters(deep), *layer.buffers(deep)]


def _kept(model: Any, half: DType, excluded: list[Any]) -> Iterator[Any]:
    """The tensors that stay in float32."""
    for layer in model.sublayers(include_self=True):
        own = [
            kind.__name__ for kind in type(layer).__mro__ if kind.__module__.startswith("paddle.")
        ]
        is_norm = any(norm in name for name in own for norm in _NORMS[half])
        if is_norm or any(
            layer is x or (isinstance(x, type) and isinstance(layer, x)) for x in excluded
        ):
            yield from _tensors(layer)
        elif not layer._cast_to_low_precision:
            yield from _tensors(layer, deep=False)


def _saved_as(dtype: DType, state: dict[str, Any]) -> dict[str, Any]:
    for key, tensor in state.items():
        if isinstance(tensor, Tensor) and tensor.dtype.kind == "f" and tensor.dtype is not dtype:
            with mode.uncast():
                state[key] = ops.cast(tensor.detach(), dtype)
            state[key].name = tensor.name
    return state


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At level "O2", convert layers to `dtype` in place. Gives back the models and any optimizers.

    Batch norms and `excluded_layers` (layers or their classes) stay float32, and for float16 so do
    layer and instance norms. The optimizers keep float32 copies unless `master_weight` is False,
    and with `master_grad` gradients are float32 too.
    `state_dict` gives floats in `save_dtype`. A Program's parameters stay their own float32 copies.
    """
    from paddle.nn import Layer

    half, excluded = half_dtype("decorate", dtype), as_list(excluded_layers)
    level = checked_level("decorate", level)
    for x in [*as_list(models), *(x for x in excluded if not isinstance(x, type))]:
        if not isinstance(x, Layer):
            raise invalid_type(f"decorate: got a {type(x).__name__}, expected a Layer")
    for x in as_list(optimizers):
        if not hasattr(x, "_multi_precision"):
            raise invalid_type(f"decorate: got a {type(x).__name__}, expected an Optimizer")
    saved = None if save_dtype is None else as_dtype(save_dtype)
    if saved and saved.kind != "f":
        raise invalid_argument(f"decorate: got save_dtype {save_dtype!r}, expected a float type")

    if level == "O2":
        kept = {x for model in as_list(models) for x in _kept(model, half, excluded)}
        for x in (x for model in as_list(models) for x in _tensors(model)):
            if isinstance(x, Tensor) and x.dtype is float32 and x not in kept:
                variables.converted(x, half, None)
            if master_grad:
                variables.widen_gradient(x)
        for optimizer in as_list(optimizers):
            optimizer._multi_precision = master_weight is not False
    if saved:
        for model in as_list(models):
            model.register_state_dict_hook(functools.partial(_saved_as, saved))
    return models if optimizers is None else (models, optimizers)


amp_decorate = decorate
