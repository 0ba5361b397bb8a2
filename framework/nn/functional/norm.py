"""Normalisation."""

import math
from collections.abc import Sequence

from paddle import ops
from paddle.engine import Operand, Tensor, current_mode
from paddle.tensor.arguments import ints, scalar, single
from paddle.tensor.conventions import public

from .data_format import is_channels_last

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "rms_norm",
]


@public
def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Normalise each channel by the running moments or, in training, by those of the batch.

    Training moves the running ones in place: they keep the share `momentum`, and take the rest from
    the batch's mean and biased variance. `use_global_stats`, if given, overrides `training`.
    """
    training = bool(training) if use_global_stats is None else not use_global_stats
    running, last = (running_mean, running_var), is_channels_last(data_format)
    result, *moments = ops.batch_norm(x, *running, weight, bias, training, epsilon, last)
    if training:
        dims = x.dims
        samples = math.prod(dims[:-1] if last else dims[:1] + dims[2:])
        share = scalar(momentum) if isinstance(momentum, Operand) else float(momentum)
        operands = *running, *moments, share, samples
        current_mode().update(ops.running_moments, operands, {"training": True}, (0, 1))
    return result


@public
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Normalise each sample's groups of neighbouring channels; scale and shift each channel."""
    last = is_channels_last(data_format)
    return ops.group_norm(x, weight, bias, single(num_groups), epsilon, last)[0]


@public
def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Normalise each channel of each sample. The running moments are never changed.

    Without `use_input_stats`, they are used in place of the sample's own.
    """
    last = is_channels_last(data_format)
    if not use_input_stats:
        return ops.batch_norm(x, running_mean, running_var, weight, bias, False, eps, last)[0]
    return ops.group_norm(x, weight, bias, None, eps, last)[0]


@public
def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """x / (k + alpha * m) ** beta, where m is the mean square over `size` nearby channels."""
    axis = -1 if is_channels_last(data_format) else 1
    return ops.local_response_norm(x, size, alpha, beta, k, axis)


@public
def rms_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The trailing axes of that shape at unit mean square and scaled; and each row's factor."""
    return ops.rms_norm(input, weight, ints(normalized_shape), eps)


@public
def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    """Bring the trailing axes of that shape to zero mean and unit variance; scale and shift."""
    return ops.layer_norm(x, weight, bias, ints(normalized_shape), epsilon)


@public
def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Divide by the p-norm along an axis, or by `epsilon` if that is more."""
    return ops.normalize(x, p, axis, epsilon)
