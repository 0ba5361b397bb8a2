"""Finds the best sequence of tags in a linear-chain model."""

from typing import Any

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn import Layer
from paddle.nn.stepping import collect, where_rows
from paddle.ops.core.sizes import may_match
from paddle.tensor.conventions import public


@public
def viterbi_decode(
    potentials: Tensor,
    transition_params: Tensor,
    lengths: Tensor,
    include_bos_eos_tag: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Return each sequence's best score, and its tags, padded with 0 to the longest length.

    `potentials` is [batch, time, tags], and `transition_params[i, j]` scores tag j after tag i.
    With `include_bos_eos_tag`, its last row scores each first tag, and the row before each last.
    """
    emitted, moves, dims = potentials.detach(), transition_params.detach(), potentials.dims
    if len(dims) != 3 or not may_match(moves.dims + lengths.dims, (dims[2], dims[2], dims[0])):
        raise invalid_argument(
            f"got shapes {potentials.shape}, {moves.shape} and {lengths.shape}, expected "
            "[batch, time, tags], [tags, tags] and [batch]"
        )
    longest = lengths.max()
    first = emitted[:, 0] + moves[-1] if include_bos_eos_tag else emitted[:, 0]
    tags = paddle.ones_like(first, "int64").cumsum(1) - 1

    def step(time: Any, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The first step, and each past a sequence's end, leaves each tag its own parent."""
        moving, routes = (lengths > time) & (time > 0), scores.unsqueeze(2) + moves
        scores = where_rows(moving, routes.max(1) + emitted[:, time], scores)
        return longest > time + 1, where_rows(moving, routes.argmax(1), tags), scores

    parents, scores = collect(step, first)
    if include_bos_eos_tag:
        scores = where_rows(lengths > 0, scores + moves[-2], scores)
    ones = paddle.ones_like(parents)
    ways = ops.gather_tree(ones * tags, parents) * (ones.cumsum(0) <= lengths.unsqueeze(1))
    best = ones[:, :, :1] * scores.argmax(1, keepdim=True)
    return scores.max(1), ways.take_along_axis(best, 2, broadcast=False).squeeze(2).t()


class ViterbiDecoder(Layer):
    """Applies `viterbi_decode` with one matrix of transitions."""

    def __init__(
        self, transitions: Tensor, include_bos_eos_tag: bool = True, name: str | None = None
    ) -> None:
        super().__init__()
        self.transitions, self.include_bos_eos_tag = transitions, include_bos_eos_tag
        self.name = name

    def forward(self, potentials: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return viterbi_decode(potentials, self.transitions, lengths, self.include_bos_eos_tag)
