"""Embeddings, recurrent layers, tensor arrays and control flow."""

from typing import Any

import paddle
from paddle import ops
from paddle.engine import TensorArray, control
from paddle.nn import functional as F
from paddle.tensor.arguments import single

from .random import dropped
from .table import define, runs

#: Our name for the cell of each `mode`.
CELLS = {"LSTM": "lstm", "GRU": "gru", "RNN_TANH": "tanh", "RNN_RELU": "relu"}


@runs("embedding")
def _embedding(x: Any, weight: Any, padding_idx: int, **options: Any) -> Any:
    return F.embedding(x, weight, None if padding_idx == -1 else padding_idx, **options)


@runs("legacy.one_hot_v2")
def _one_hot(x: Any, depth: Any, dtype: Any, allow_out_of_range: bool) -> Any:
    if allow_out_of_range:
        return (x.unsqueeze(-1) == paddle.arange(depth, dtype=x.dtype)).astype(dtype)
    return F.one_hot(x, depth).astype(dtype)


@runs("sequence_mask")
def _sequence_mask(x: Any, max_len: Any, out_dtype: Any) -> Any:
    is_free = isinstance(max_len, int) and max_len < 0
    return F.sequence_mask(x, None if is_free else max_len, out_dtype)


@runs("rnn")
def _rnn(
    x: Any,
    pre_state: list[Any],
    weight_list: list[Any],
    sequence_length: Any,
    dropout_prob: float,
    is_bidirec: bool,
    num_layers: int,
    mode: str,
    seed: int,
    is_test: bool,
) -> tuple[Any, ...]:
    """`weight_list` has each cell's two matrices, and after all of those each cell's two biases."""
    lengths, biases = sequence_length, weight_list[len(weight_list) // 2 :]
    live = None if lengths is None else ops.iota((x.dims[0], 1, 1)) < lengths[:, None]
    directions, last = 1 + is_bidirec, []
    for layer in range(num_layers):
        if layer and dropout_prob and not is_test:
            x = dropped(x, dropout_prob, False, "upscale_in_train", seed + layer, seed != 0)[0]
        outputs = []
        for n in range(layer * directions, (layer + 1) * directions):
            own = *weight_list[2 * n :][:2], *biases[2 * n :][:2]
            h, c = pre_state[0][n], pre_state[1][n] if mode == "LSTM" else None
            is_reversed = n % directions == 1
            results = ops.recurrent_layer(x, *own, h, c, None, live, CELLS[mode], is_reversed)
            last.append(results[: len(pre_state)])
            outputs.append(results[len(pre_state)])
        x = paddle.concat(outputs, -1)
        x = x if live is None else paddle.where(live, x, 0)
    return x, None, [paddle.stack(each) for each in zip(*last, strict=True)]


@runs("add_position_encoding")
def _add_position_encoding(x: Any, alpha: float, beta: float) -> Any:
    half = x.dims[2] // 2
    exponents = paddle.linspace(0, 1, half, "float64") if half > 1 else paddle.ones([1], "float64")
    angles = ops.iota((x.dims[1], 1)).astype("float64") / 10000**exponents
    return x * alpha + paddle.concat([angles.sin(), angles.cos()], 1).astype(x.dtype) * beta


@runs("ctc_align")
def _ctc_align(
    x: Any, input_length: Any, blank: int, merge_repeated: bool, padding_value: int
) -> tuple[Any, Any]:
    """Move to the front of each row the labels that are neither blanks nor repeats."""
    steps = ops.iota(x.dims[1:])
    kept = (x != blank) & (steps < input_length.reshape([-1, 1]))
    if merge_repeated:
        kept = kept & ((steps == 0) | (x != x.roll(1, 1)))
    order, lengths = paddle.argsort(kept.astype("int32"), 1, True, True), kept.sum(1, x.dtype, True)
    return ops.where(steps < lengths, x.take_along_axis(order, 1), padding_value), lengths


@runs("create_array_like")
def _array_like(array: TensorArray, val: float) -> TensorArray:
    return TensorArray(paddle.full_like(array.stack(0), val))


@runs("array_pop")
def _array_pop(array: TensorArray, index: int) -> tuple[TensorArray, Any]:
    return array, array.pop(index)


@runs("array_to_tensor")
def _array_to_tensor(array: TensorArray, axis: int, use_stack: bool) -> Any:
    return array.stack(axis) if use_stack else array.concat(axis)


@runs("select_input")
def _select_input(mask: Any, first: Any, second: Any) -> Any:
    return control.select(ops.reshape(mask, ()), [lambda: first, lambda: second])


@runs("print")
def _print(x: Any, print_phase: str, **options: Any) -> Any:
    return paddle.static.Print(x, print_phase=print_phase.lower(), **options)


@runs("assert")
def _assert(cond: Any) -> None:
    ops.raise_if(~paddle.all(cond), kind="ValueError", message="Assert: the condition is false")


define(
    {
        "legacy.lookup_table": lambda x, **rest: _embedding(x.squeeze(-1), **rest),
        "embedding_with_scaled_gradient": lambda **rest: _embedding(
            **rest, scale_grad_by_freq=True
        ),
        "assign_array": lambda array: array.copy(),
        "slice_array": lambda array, starts, ends: array[single(starts) : single(ends)],
        "create_array": lambda: TensorArray(),
        "array_write": lambda array, x, i: paddle.tensor.array_write(x, i, array),
        "array_read slice_array_dense": lambda array, i: array[i],
        "array_length": lambda array: paddle.tensor.array_length(array).reshape([1]),
    }
)
