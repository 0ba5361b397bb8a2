"""Recurrent cells: one step, from an input and states to an output and new states."""

from numbers import Integral
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, pytree
from paddle.nn.param_attr import ParamAttr
from paddle.ops.core.promotion import default_float
from paddle.ops.nn.rnn_cells import CELLS
from paddle.tensor.conventions import public

from ..initializer import Constant, Uniform
from .layers import Layer


def _filled(shape: Any, dtype: Any, batch: Any, value: float) -> Any:
    """Tensors nested as the shapes are. There is one dtype for all, or one for each."""
    if isinstance(shape, dict):
        dtypes = dtype if isinstance(dtype, dict) else dict.fromkeys(shape, dtype)
        return {key: _filled(each, dtypes[key], batch, value) for key, each in shape.items()}
    sizes = [shape] if isinstance(shape, Integral) else list(shape)
    if all(isinstance(n, Integral) for n in sizes):
        return ops.full(value, (batch, *sizes[sizes[:1] == [-1] :]), dtype)
    each_dtype = iter(dtype if isinstance(dtype, list | tuple) else [dtype] * len(sizes))
    states = [_filled(each, next(each_dtype), batch, value) for each in sizes]
    return getattr(shape, "_make", type(shape))(states)


class RNNCellBase(Layer):
    """The base of cells. `forward(inputs, states)` gives the outputs and the new states."""

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """States filled with `init_value`, for the batch of `batch_ref`."""
        batch = next(pytree.leaves(batch_ref)).dims[batch_dim_idx]
        shape = self.state_shape if shape is None else shape
        return _filled(shape, self.state_dtype if dtype is None else dtype, batch, init_value)

    @property
    def state_shape(self) -> Any:
        """Each state's shape without the batch."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_shape")

    @property
    def state_dtype(self) -> Any:
        """One dtype for all states, or one for each."""
        return default_float()


class GatedCell(RNNCellBase):
    """What the built-in cells share. A weight or bias whose attr is False is fixed at 1 or 0."""

    weight_ho: Any

    def __init__(
        self,
        kind: str,
        input_size: int,
        hidden_size: int,
        attrs: tuple[Any, ...],
        proj_size: int = 0,
    ) -> None:
        super().__init__(dtype=default_float())
        if hidden_size < 1 or not 0 <= proj_size < hidden_size:
            raise invalid_argument(
                f"got hidden_size {hidden_size}, expected more than {max(proj_size, 0)}"
                if proj_size >= 0
                else f"got proj_size {proj_size}, expected at least 0"
            )
        self._kind, self.input_size = kind, input_size
        self.hidden_size, self.proj_size = hidden_size, proj_size
        rows = CELLS[kind].gates * hidden_size
        self.weight_ih = self._parameter([rows, input_size], attrs[0])
        self.weight_hh = self._parameter([rows, proj_size or hidden_size], attrs[1])
        self.bias_ih = self._parameter([rows], attrs[2])
        self.bias_hh = self._parameter([rows], attrs[3])
        if proj_size:
            self.weight_ho = self._parameter([hidden_size, proj_size], attrs[1])

    def _parameter(self, shape: list[int], attr: Any) -> Any:
        is_bias, bound = len(shape) == 1, self.hidden_size**-0.5
        if attr is not False:
            return self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))
        fixed = ParamAttr(initializer=Constant(0.0 if is_bias else 1.0), trainable=False)
        return self.create_parameter(shape, fixed, is_bias=is_bias)

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def _unpacked(self, states: Any) -> tuple[Any, Any]:
        """The hidden state, and the cell state or None."""
        if self._kind != "lstm":
            return states, None
        h, c = states
        return h, c

    @public
    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Any]:
        h, c = self._unpacked(self.get_initial_states(inputs) if states is None else states)
        products = (
            ops.matmul(inputs, self.weight_ih, False, True),
            ops.matmul(h, self.weight_hh, False, True),
        )
        old = (h,) if c is None else (h, c)
        h, *rest = ops.cell_gates(*products, self.bias_ih, self.bias_hh, *old, cell=self._kind)
        if self.proj_size:
            h = ops.matmul(h, self.weight_ho)
        return h, (h, *rest) if rest else h

    def unroll(self, x: Tensor, states: Any, live: Any, reverse: bool) -> tuple[Tensor, Any]:
        """Every step of a time-major sequence as one op. Steps that are not live change nothing."""
        h, c = self._unpacked(states)
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        projection = self.weight_ho if self.proj_size else None
        results = ops.recurrent_layer(x, *weights, h, c, projection, live, self._kind, reverse)
        return (results[1], results[0]) if c is None else (results[2], results[:2])

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(GatedCell):
    """h = activation(x W_ih' + b_ih + h W_hh' + b_hh), with "tanh" or "relu"."""

    @public
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise invalid_argument(f"got activation {activation!r}, expected 'tanh' or 'relu'")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(activation, input_size, hidden_size, attrs)
        self.activation = activation


class LSTMCell(GatedCell):
    """Its states are (h, c), and its gates are in the order input, forget, candidate, output."""

    @public
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("lstm", input_size, hidden_size, attrs, proj_size)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(GatedCell):
    """Its gates are in the order reset, update, candidate."""

    @public
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("gru", input_size, hidden_size, attrs)
