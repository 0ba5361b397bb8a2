"""Generating sequences step by step."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, pytree
from paddle.nn.stepping import collect, swap_batch_and_time, where_rows
from paddle.ops.core.promotion import default_float

__all__ = ["BeamSearchDecoder", "dynamic_decode"]

_NEVER = -1e9  # the log-probability of what cannot happen; finite, so that such beams stay ordered


class Decoder:
    """What `dynamic_decode` drives."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """The first inputs and states, and which sequences are finished."""
        raise NotImplementedError

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, the next states, the next inputs and which sequences are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        """The final outputs and states, from time-major outputs. By default, unchanged."""
        return outputs, final_states

    @property
    def tracks_own_finished(self) -> bool:
        """Whether `step` reorders sequences, so that it alone knows which are finished."""
        return False


def _merged(x: Tensor) -> Tensor:
    return ops.reshape(x, (x.dims[0] * x.dims[1], *x.dims[2:]))


def _for_each_beam(x: Tensor, beam_size: int) -> Tensor:
    return ops.stack(*[x] * beam_size, axis=1)


class BeamSearchDecoder(Decoder):
    """Keeps the likeliest sequences. The cell sees batch * beam_size rows, an item's together."""

    class OutputWrapper(NamedTuple):
        scores: Tensor
        predicted_ids: Tensor
        parent_ids: Tensor

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Tensor
        finished: Tensor
        lengths: Tensor

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[..., Any] | None = None,
        output_fn: Callable[..., Any] | None = None,
    ) -> None:
        if beam_size < 1:
            raise invalid_argument(
                f"BeamSearchDecoder: got beam_size {beam_size}, expected 1 or more"
            )
        self.cell, self.embedding_fn, self.output_fn = cell, embedding_fn, output_fn
        self.start_token, self.end_token, self.beam_size = start_token, end_token, beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Repeat each row once for each beam, for what the cell reads besides its states."""
        return _merged(_for_each_beam(x, beam_size))

    def _split(self, x: Tensor) -> Tensor:
        return ops.reshape(x, (x.dims[0] // self.beam_size, self.beam_size, *x.dims[1:]))

    def _embedded(self, tokens: Tensor) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Tensor]:
        shape = next(pytree.leaves(initial_cell_states)).dims[0], self.beam_size
        cell_states = pytree.map_together(
            lambda x: _for_each_beam(x, self.beam_size), initial_cell_states
        )
        # All beams start alike, so only the first may be continued.
        log_probs = ops.where(
            ops.iota(shape[1:]) > 0, _NEVER, ops.full(0, shape, default_float().widened)
        )
        finished, lengths = ops.full(False, shape, dtypes.bool_), ops.full(0, shape, dtypes.int64)
        inputs = self._embedded(ops.full(self.start_token, shape, dtypes.int64))
        return inputs, self.StateWrapper(cell_states, log_probs, finished, lengths), finished

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        results = self.cell(*pytree.map_together(_merged, (inputs, states.cell_states)), **kwargs)
        logits, cell_states = pytree.map_together(self._split, results)
        logits = logits if self.output_fn is None else self.output_fn(logits)
        batch, beams, words = logits.dims
        log_probs = ops.log_softmax(ops.convert(logits, logits.dtype.widened))
        only_end = ops.where(ops.iota((words,)) == self.end_token, 0.0, _NEVER)
        totals = (
            ops.where(states.finished[..., None], only_end, log_probs) + states.log_probs[..., None]
        )
        scores, best = ops.topk(ops.reshape(totals, (batch, beams * words)), beams, 1, True)
        parents, tokens, rows = best // words, best % words, ops.iota((batch, 1))
        cell_states, finished, lengths = pytree.map_together(
            lambda x: ops.gather(x, rows, parents), (cell_states, states.finished, states.lengths)
        )
        following = self.StateWrapper(
            cell_states, scores, finished | (tokens == self.end_token), lengths + ~finished
        )
        outputs = self.OutputWrapper(scores, tokens, parents)
        return outputs, following, self._embedded(tokens), following.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        """The tokens of each whole sequence, as [time, batch, beam]."""
        return ops.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        return True


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Step until every sequence is finished or step number `max_step_num`, from 0, is done.

    It gives the outputs, the last states and with `return_length` the lengths. With
    `impute_finished`, a finished sequence keeps its states.
    """

    def step(n: Any, carried: tuple[Any, ...]) -> tuple[Any, Any, Any]:
        inputs, states, finished, lengths = carried
        time = ops.full(n, (1,), dtypes.int64)
        output, following, inputs, ended = decoder.step(time, inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            lengths = getattr(following, "lengths", lengths + ~finished)
        else:
            lengths, ended = lengths + ~finished, ended | finished
            if impute_finished:
                following = pytree.map_together(
                    functools.partial(where_rows, finished), states, following
                )
        goes_on = ~ops.all(ended if max_step_num is None else ended | (time >= max_step_num))
        return goes_on, output, (inputs, following, ended, lengths)

    inputs, states, finished = decoder.initialize(inits)
    first = inputs, states, finished, ops.full(0, finished.dims, dtypes.int64)
    outputs, (_, states, _, lengths) = collect(step, first)
    outputs, states = decoder.finalize(outputs, states, lengths)
    if not output_time_major:
        outputs = pytree.map_together(swap_batch_and_time, outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
