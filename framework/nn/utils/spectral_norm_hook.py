"""Spectral normalisation, after Miyato and others (2018)."""

from dataclasses import dataclass
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.devices.places import SCOPED_PLACE
from paddle.engine import GRAD_ENABLED, setting, unique_name, variables, write_in_place
from paddle.ops import Spec
from paddle.ops.core.axes import as_axis
from paddle.tensor.conventions import public

from .weight_norm_hook import WeightHook, plain_parameter

#: Layers whose weights have their outputs on axis 1.
_INPUTS_FIRST = {"Linear", "Conv1DTranspose", "Conv2DTranspose", "Conv3DTranspose"}


@dataclass
class SpectralNorm(WeightHook):
    axis: int
    iterations: int
    epsilon: float

    def weight(self, layer: Any) -> Any:
        weight, u, v = (getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        order = (self.axis, *(n for n in range(weight.ndim) if n != self.axis))
        matrix = ops.reshape(ops.transpose(weight, order), (*u.dims, *v.dims))
        with setting(GRAD_ENABLED, False):
            for _ in range(self.iterations if layer.training else 0):
                write_in_place(v, ops.normalize(u @ matrix, 2, 0, self.epsilon))
                write_in_place(u, ops.normalize(matrix @ v, 2, 0, self.epsilon))
        # Copies, so that a second call does not change what backward reads for the first.
        largest = ops.copy(u) @ (matrix @ ops.copy(v))
        return weight / ops.where(largest == 0, 1, largest)


@public
def spectral_norm(
    layer: Any,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Any:
    """Divide a parameter by its largest singular value, as a matrix with its rows along `dim`.

    It becomes `<name>_orig`. Each call in training refines the buffers `<name>_u` and `<name>_v`.
    """
    if n_power_iterations < 1:
        raise invalid_argument(f"got n_power_iterations {n_power_iterations}, expected at least 1")
    weight = plain_parameter(layer, name)
    if dim is None:
        dim = int(any(kind.__name__ in _INPUTS_FIRST for kind in type(layer).__mro__))
    axis = as_axis(dim, weight.ndim)
    layer.add_parameter(f"{name}_orig", weight)
    for part, size in ("u", weight.dims[axis]), ("v", weight.size // weight.dims[axis]):
        layer.register_buffer(f"{name}_{part}", _random_direction(weight, size, eps))
    layer._buffers[name] = ops.copy(weight)
    layer.register_forward_pre_hook(SpectralNorm(name, axis, n_power_iterations, eps))
    return layer


def _random_direction(weight: Any, size: int, epsilon: float) -> Any:
    def make() -> Any:
        return ops.normalize(ops.normal(ops.next_key(), 0, 1, (size,), weight.dtype), 2, 0, epsilon)

    with setting(SCOPED_PLACE, weight._spec.place or SCOPED_PLACE.get()):
        return variables.create(make, Spec((size,), weight.dtype), unique_name(weight.name))
