"""Layers that run cells over sequences. The cells are found here too."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, pytree
from paddle.nn.stepping import collect, swap_batch_and_time, where_rows
from paddle.ops.core.sizes import is_known, may_match
from paddle.tensor.conventions import public

from .. import functional as F
from .container import LayerList
from .layers import Layer
from .rnn_cells import GatedCell, GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "BiRNN",
    "GRUCell",
    "LSTMCell",
    "RNNCellBase",
    "SimpleRNN",
    "SimpleRNNCell",
]

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _live(x: Tensor, sequence_length: Tensor | None) -> Tensor | None:
    """For a time-major sequence, which steps are no padding, in shape [steps, batch, 1]."""
    if sequence_length is None:
        return None
    lengths = x._tensor(sequence_length)
    if not may_match(lengths.dims, x.dims[1:2]):
        raise invalid_argument(
            f"got sequence_length of shape {list(lengths.dims)}, expected [{x.dims[1]}]"
        )
    return ops.iota((x.dims[0], 1, 1)) < lengths[:, None]


def _is_plain(cell: Any) -> bool:
    """Whether calling the cell does just what a built-in one does."""
    is_built_in = getattr(getattr(cell, "forward", None), "__func__", None) is GatedCell.forward
    return is_built_in and not (cell._forward_pre_hooks or cell._forward_post_hooks)


def _fused(cell: GatedCell, x: Tensor, first: Any, live: Any, reverse: bool) -> tuple[Any, Any]:
    if live is None:
        return cell.unroll(x, first, None, reverse)
    outputs, last = cell.unroll(ops.where(live, x, 0), first, live, reverse)
    # At a padded step, the output is what the cell makes of the states that wait there.
    return ops.where(live, outputs, cell(x, first if reverse else last)[0]), last


def _stepwise(cell: Callable[..., Any], inputs: Any, states: Any, live: Any, reverse: bool) -> Any:
    length = next(pytree.leaves(inputs)).dims[0]
    if length == 0:
        raise invalid_argument("got no steps, so the shape of the cell's outputs is unknown")

    def step(n: Any, states: Any) -> tuple[Any, Any]:
        at = -1 - n if reverse else n
        output, new = cell(pytree.map_together(operator.itemgetter(at), inputs), states)
        if live is not None:
            new = pytree.map_together(functools.partial(where_rows, live[at][:, 0]), new, states)
        return output, new

    if is_known(length):
        outputs = []
        for n in range(length):
            output, states = step(n, states)
            outputs.append(output)
        stacked = pytree.map_together(ops.stack, *outputs)
    else:
        stacked, states = collect(
            lambda n, old: (ops.cast(n + 1, dtypes.int64) < length, *step(n, old)), states
        )
    return pytree.map_together(lambda x: x[::-1], stacked) if reverse else stacked, states


def rnn(
    cell: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Every step's outputs and the last states. Past a `sequence_length`, states do not change."""
    inputs = inputs if time_major else pytree.map_together(swap_batch_and_time, inputs)
    if initial_states is None:
        initial_states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1)
    live = _live(next(pytree.leaves(inputs)), sequence_length)
    if _is_plain(cell) and not kwargs:
        outputs, states = _fused(cell, inputs, initial_states, live, is_reverse)
    else:
        step = functools.partial(cell, **kwargs)
        outputs, states = _stepwise(step, inputs, initial_states, live, is_reverse)
    return outputs if time_major else pytree.map_together(swap_batch_and_time, outputs), states


def birnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """`rnn` in both directions, with the outputs side by side and a pair of states."""
    first = (None, None) if initial_states is None else initial_states
    if len(first) != 2:
        raise invalid_argument(f"got {len(first)} initial states, expected one for each direction")
    ahead, last_fw = rnn(cell_fw, inputs, first[0], sequence_length, time_major, False, **kwargs)
    behind, last_bw = rnn(cell_bw, inputs, first[1], sequence_length, time_major, True, **kwargs)
    return pytree.map_together(functools.partial(ops.concat, axis=-1), ahead, behind), (
        last_fw,
        last_bw,
    )


class RNN(Layer):
    """Runs a cell over a sequence, and gives every step's outputs and the last states."""

    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        options = sequence_length, self.time_major, self.is_reverse
        return rnn(self.cell, inputs, initial_states, *options, **kwargs)


class BiRNN(Layer):
    """Runs one cell forwards and another backwards, and joins their outputs."""

    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        options = initial_states, sequence_length, self.time_major
        return birnn(self.cell_fw, self.cell_bw, inputs, *options, **kwargs)


_CELLS: dict[str, Callable[..., GatedCell]] = {
    "LSTM": LSTMCell,
    "GRU": GRUCell,
    "RNN_TANH": functools.partial(SimpleRNNCell, activation="tanh"),
    "RNN_RELU": functools.partial(SimpleRNNCell, activation="relu"),
}


class RNNBase(LayerList):
    """Stacked recurrent layers. States are [layers * directions, batch, size].

    Each cell's parameters have a second name here, such as `weight_ih_l0_reverse`.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise invalid_argument(f"got direction {direction!r}, expected 'forward' or 'bidirect'")
        if mode not in _CELLS or num_layers < 1 or not 0 <= dropout <= 1:
            raise invalid_argument(
                f"got {num_layers} layers of {mode!r} with dropout {dropout}, expected at least "
                f"one of {list(_CELLS)} and a probability"
            )
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.num_directions = num_layers, 1 if direction == "forward" else 2
        self.time_major, self.dropout, self.proj_size = time_major, dropout, proj_size
        self.state_components = 2 if mode == "LSTM" else 1

        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        options = {f"{name}_attr": attr for name, attr in zip(_WEIGHTS, attrs, strict=True)}
        options |= {"proj_size": proj_size} if proj_size else {}
        for n in range(num_layers):
            size = (proj_size or hidden_size) * self.num_directions if n else input_size
            cells = [_CELLS[mode](size, hidden_size, **options) for _ in range(self.num_directions)]
            self.append(
                BiRNN(cells[0], cells[1], time_major)
                if cells[1:]
                else RNN(cells[0], False, time_major)
            )
            for cell, suffix in zip(cells, ("", "_reverse"), strict=False):
                for name, attr in zip(_WEIGHTS, attrs, strict=True):
                    if attr is not False:
                        setattr(self, f"{name}_l{n}{suffix}", getattr(cell, name))

    def flatten_parameters(self) -> None:
        """There is nothing to do: parameters are used where they lie."""

    def _first_states(self, x: Tensor, given: Any) -> list[Any]:
        """The states of each cell, in order."""
        count = self.num_layers * self.num_directions
        if given is None:
            return [next(self[0].children()).get_initial_states(x, batch_dim_idx=1)] * count
        parts = tuple(pytree.leaves(given))
        if len(parts) != self.state_components or not all(
            may_match(part.dims[:-2], (count,)) for part in parts
        ):
            raise invalid_argument(
                f"got initial states of shapes {[list(part.dims) for part in parts]}, expected "
                f"{self.state_components} of shape [{count}, batch, size]"
            )
        return [
            pytree.map_together(operator.itemgetter(n), parts if parts[1:] else parts[0])
            for n in range(count)
        ]

    @public
    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        """The last layer's outputs, which are 0 past a `sequence_length`, and all last states."""
        if inputs.ndim != 3:
            raise invalid_argument(f"got inputs of shape {list(inputs.dims)}, expected 3 axes")
        x = inputs if self.time_major else swap_batch_and_time(inputs)
        first, live, last = (
            iter(self._first_states(x, initial_states)),
            _live(x, sequence_length),
            [],
        )
        x = x if live is None else ops.where(live, x, 0)
        for n, layer in enumerate(self):
            x, outputs = F.dropout(x, self.dropout, training=self.training and n > 0), []
            for cell, reverse in zip(layer.children(), (False, True), strict=False):
                output, states = cell.unroll(x, next(first), live, reverse)
                outputs.append(output)
                last.append(states)
            x = ops.concat(*outputs, axis=2) if outputs[1:] else outputs[0]
        x = x if live is None else ops.where(live, x, 0)
        result = ops.copy(x if self.time_major else swap_batch_and_time(x))
        return result, pytree.map_together(ops.stack, *last)

    def extra_repr(self) -> str:
        usual = {"num_layers": 1, "time_major": False, "dropout": 0, "proj_size": 0}
        given = (
            f"{k}={getattr(self, k)}" for k, value in usual.items() if getattr(self, k) != value
        )
        return ", ".join([str(self.input_size), str(self.hidden_size), *given])


class SimpleRNN(RNNBase):
    """Layers of `SimpleRNNCell`, with dropout between them."""

    @public
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        sizes = input_size, hidden_size, num_layers
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(
            f"RNN_{activation.upper()}", *sizes, direction, time_major, dropout, *attrs
        )
        self.activation = activation


class LSTM(RNNBase):
    """Layers of `LSTMCell`, with dropout between them. Its states are (h, c)."""

    @public
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        sizes = input_size, hidden_size, num_layers
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("LSTM", *sizes, direction, time_major, dropout, *attrs, proj_size)


class GRU(RNNBase):
    """Layers of `GRUCell`, with dropout between them."""

    @public
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        sizes = input_size, hidden_size, num_layers
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("GRU", *sizes, direction, time_major, dropout, *attrs)
