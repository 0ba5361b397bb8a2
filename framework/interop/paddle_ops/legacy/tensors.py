"""Legacy ops that make, combine, reduce and cut tensors."""

from typing import Any

import paddle
from paddle import ops
from paddle.nn import functional as F
from paddle.nn.clip import clip_by_norm
from paddle.tensor.arguments import ints
from paddle.tensor.random import gaussian

from .table import legacy, saved_op

legacy("flatten_contiguous_range")(paddle.flatten)
legacy("grad_add")(paddle.add)
legacy("clip_by_norm", kernels="clip_by_norm")(clip_by_norm)
legacy("gaussian_random", kernels="gaussian")(gaussian)
legacy("size")(paddle.numel)
legacy("reverse")(paddle.flip)


@legacy("fill_constant")
def fill_constant(
    shape: Any = (), value: Any = 0, dtype: Any = "float32", str_value: str = ""
) -> Any:
    is_spelled = str_value and not paddle.is_tensor(value)
    return paddle.full(shape, str_value if is_spelled else value, dtype)


@legacy("fill_constant_batch_size_like")
def fill_constant_batch_size_like(
    input: Any,
    shape: Any,
    dtype: Any = "float32",
    value: float = 0,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    str_value: str = "",
) -> Any:
    fill = saved_op("full_batch_size_like")
    return fill(input, shape, dtype, str_value or value, input_dim_idx, output_dim_idx)


@legacy("assign_value")
def assign_value(shape: Any, dtype: Any, values: Any) -> Any:
    return saved_op("assign_value")(shape=shape, dtype=dtype, values=values)


@legacy("range")
def arange(start: Any, end: Any, step: Any) -> Any:
    return paddle.arange(start, end, step, start.dtype)


@legacy("eye")
def eye(num_rows: int, num_columns: int = -1, dtype: Any = "float32") -> Any:
    return paddle.eye(num_rows, None if num_columns == -1 else num_columns, dtype)


@legacy("uniform_random")
def uniform_random(
    shape: Any,
    dtype: Any = "float32",
    min: Any = -1.0,
    max: Any = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
) -> Any:
    """`diag_num` elements, with `diag_step` others between each two, are set to `diag_val`."""
    x = paddle.uniform(shape, dtype, min, max, seed)
    if diag_num:
        x.flatten()[: diag_num * (diag_step + 1) : diag_step + 1] = diag_val
    return x


@legacy("one_hot_v2")
def one_hot(x: Any, depth: Any, dtype: Any = "float32", allow_out_of_range: bool = False) -> Any:
    if allow_out_of_range:
        return (x.unsqueeze(-1) == paddle.arange(depth, dtype=x.dtype)).astype(dtype)
    return F.one_hot(x, depth).astype(dtype)


@legacy("sum", kernels="add_n")
def add_n(x: Any) -> Any:
    """One tensor in place of a list means today's `sum`."""
    return paddle.add_n(x) if isinstance(x, list | tuple) else paddle.sum(x)


@legacy("", kernels="mean_all")
def mean_all(x: Any) -> Any:
    return paddle.mean(x)


@legacy("increment", kernels="increment")
def increment(x: Any, step: float = 1.0) -> Any:
    return saved_op("increment")(x, step)


@legacy("cumsum", kernels="cumsum")
def cumsum(
    x: Any, axis: Any = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Any:
    return saved_op("cumsum")(x, -1 if flatten else axis, flatten, exclusive, reverse)


@legacy("cumprod", kernels="cumprod")
def cumprod(x: Any, dim: int, exclusive: bool = False, reverse: bool = False) -> Any:
    return saved_op("cumprod")(x, dim, exclusive, reverse)


@legacy("matmul")
def scaled_matmul(
    x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1
) -> Any:
    product = paddle.matmul(x, y, transpose_x, transpose_y)
    return product if alpha == 1 else product * alpha


@legacy("mul")
def flattened_matmul(x: Any, y: Any, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Any:
    """Each operand is a matrix whose rows span its first `num_col_dims` axes."""
    return paddle.tensordot(
        x, y.reshape([*x.dims[x_num_col_dims:], *y.dims[y_num_col_dims:]]), x.ndim - x_num_col_dims
    )


@legacy("einsum", kernels="einsum")
def einsum(operands: list[Any], equation: str) -> Any:
    return paddle.einsum(equation, *operands)


@legacy("p_norm", kernels="p_norm")
def p_norm(
    x: Any,
    porder: float = 2,
    axis: int = -1,
    epsilon: float = 1e-12,
    keepdim: bool = False,
    asvector: bool = False,
) -> Any:
    """`epsilon` only keeps Paddle's gradient finite, which ours is without it."""
    return saved_op("p_norm")(x, porder, axis, keepdim, asvector)


@legacy("norm", kernels="norm", outputs="Out Norm")
def l2_normalize(x: Any, axis: int, epsilon: float = 1e-10, is_test: bool = False) -> Any:
    norm = (x.square().sum(axis, keepdim=True) + epsilon).sqrt()
    return x / norm, None if is_test else norm


@legacy("squared_l2_norm", kernels="squared_l2_norm")
def squared_l2_norm(x: Any) -> Any:
    return ops.squared_l2_norm(x).astype(x.dtype).reshape([1])


@legacy("argsort", kernels="argsort", outputs="Out Indices")
def argsort(x: Any, axis: int = -1, descending: bool = False, stable: bool = False) -> Any:
    return saved_op("argsort")(x, axis, descending)


@legacy("top_k top_k_v2", outputs="Out Indices")
def top_k(x: Any, k: Any = 1, axis: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return paddle.topk(x, k, axis, largest, sorted)


@legacy("squeeze squeeze2")
def squeeze(x: Any, axes: Any = ()) -> Any:
    return saved_op("squeeze")(x, axes)


@legacy("expand_as_v2", kernels="expand_as")
def expand_as(x: Any, y: Any = None, target_shape: Any = ()) -> Any:
    return saved_op("expand_as")(x, y, target_shape)


@legacy("split")
def split(x: Any, sections: Any = (), num: int = 0, axis: Any = 0) -> Any:
    return paddle.split(x, num or list(ints(sections)), axis)


@legacy("slice", kernels="slice")
def slice_(
    input: Any, axes: Any, starts: Any, ends: Any, infer_flags: Any = (), decrease_axis: Any = ()
) -> Any:
    return saved_op("slice")(input, starts, ends, axes, decrease_axis)


@legacy("strided_slice", kernels="strided_slice")
def strided_slice(
    input: Any, axes: Any, starts: Any, ends: Any, strides: Any, decrease_axis: Any = ()
) -> Any:
    part = paddle.strided_slice(input, axes, starts, ends, strides)
    return part.squeeze(decrease_axis) if decrease_axis else part


@legacy("pad", kernels="pad")
def pad(x: Any, paddings: Any, pad_value: float = 0.0) -> Any:
    return saved_op("pad")(x, pad_value, paddings)


@legacy("pad3d", kernels="pad3d")
def pad3d(
    x: Any, paddings: Any, mode: str = "constant", value: float = 0.0, data_format: str = "NCDHW"
) -> Any:
    return saved_op("pad3d")(x, paddings, mode, value, data_format)
