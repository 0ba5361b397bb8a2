"""Sorting tokens by expert for a mixture of experts, and back. The expert -1 is none."""

import itertools
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.devices.symbolic import ceildiv
from paddle.engine import Tensor
from paddle.tensor.conventions import public
from paddle.tensor.creation import to_tensor

_TOO_MANY = "got {} tokens for an expert, which is more than tokens_per_expert says"


def _picked(x: Tensor, rows: Tensor) -> Tensor:
    """Rows of `x`, and zeros for -1."""
    return ops.gather(ops.concat(x, ops.full(0, (1, *x.dims[1:]), x.dtype)), rows)


def _rows_of_choices(rowmap: Tensor, experts: Tensor) -> Tensor:
    """The row that each of a token's chosen experts has it in."""
    experts = ops.checked(experts, rowmap.dims[1], "expert", -1)
    return ops.where(experts < 0, -1, ops.take_along_axis(rowmap, experts, 1))


@public
def moe_permute(
    hidden_states: Tensor,
    scale: Tensor | None,
    expert_routemap_topk: Tensor,
    expert_prob_topk: Tensor,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
    name: str | None = None,
) -> tuple[Any, ...]:
    """Each expert's tokens in order, padded with zeros to a multiple of `padding_alignment` rows.

    It gives those rows (none unless `do_gather`), each token's row for each expert or -1, the
    rows' probabilities and scales, and with `return_expert_indices` their experts.
    """
    if len(tokens_per_expert) != num_experts or padding_alignment < 1:
        raise invalid_argument(
            f"got {len(tokens_per_expert)} counts and padding_alignment {padding_alignment}, "
            f"expected {num_experts} counts and a positive number"
        )
    capacities = [
        ceildiv(count, padding_alignment) * padding_alignment for count in tokens_per_expert
    ]
    *starts, total = itertools.accumulate(capacities, initial=0)
    total = total if override_buffer_size < 0 else override_buffer_size
    experts = expert_routemap_topk
    is_sent = ops.any(experts[..., None] == ops.iota((num_experts,)), 1)
    counts = ops.sum(is_sent, 0)
    fits = counts <= to_tensor(capacities)
    counts = ops.validated(counts, fits, counts, "moe_permute", _TOO_MANY)
    ranks = ops.minimum(ops.cumsum(ops.cast(is_sent, dtypes.int64), 0), counts) - 1
    rowmap = ops.cast(ops.where(is_sent, to_tensor(starts) + ranks, -1), dtypes.int32)
    rows = ops.checked(_rows_of_choices(rowmap, experts), total, "row", -1)

    def by_row(values: Tensor, padding: int) -> Tensor:
        """A value for each choice, at its row. What goes nowhere lands in a spare last row."""
        return ops.scatter(ops.full(padding, (total + 1,), values.dtype), values, rows)[:-1]

    tokens = by_row(ops.iota((experts.dims[0], 1)), -1)
    results = (
        _picked(hidden_states, tokens if do_gather else tokens[:0]),
        rowmap,
        by_row(expert_prob_topk, 0),
        ops.full(0, (0,), dtypes.float32) if scale is None else _picked(scale, tokens),
    )
    return (*results, by_row(experts, -1)) if return_expert_indices else results


@public
def moe_unpermute(
    hidden_states_unzipped: Tensor,
    zipped_expertwise_rowmap: Tensor,
    expert_routemap_topk: Tensor,
    token_prob_unzipped: Tensor,
    total_zipped_tokens: int,
    num_experts: int,
    using_mix_precision: bool = True,
    using_weighted_combine: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The sum of each token's rows, always added in float32 or wider, and their probabilities."""
    rowmap = ops.reshape(zipped_expertwise_rowmap, (total_zipped_tokens, num_experts))
    rows = _rows_of_choices(rowmap, expert_routemap_topk)
    probabilities = _picked(ops.reshape(token_prob_unzipped, (-1,)), rows)
    terms = _picked(hidden_states_unzipped, rows)
    terms = terms * probabilities[..., None] if using_weighted_combine else terms
    return ops.convert(ops.sum(terms, 1), hidden_states_unzipped.dtype), probabilities
