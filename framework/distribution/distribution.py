"""The base class of distributions."""

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.sizes import Shape, broadcast_shapes, can_compare
from paddle.ops.random.generator import Generator
from paddle.tensor.arguments import Ints, create, ints

from .kl import kl_divergence
from .tensors import Data, as_tensor, batched, parameters


def shown(shape: Shape) -> tuple[int, ...]:
    return tuple(size if can_compare(size) else -1 for size in shape)


class Distribution:
    """A batch of independent distributions. A sample's shape is `shape + batch + event`."""

    #: Of the parameters.
    dtype: DType
    _place: Any = None

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self._batch_shape: Shape = tuple(batch_shape)
        self._event_shape: Shape = tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch of distributions."""
        return shown(self._batch_shape)

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one draw from one distribution."""
        return shown(self._event_shape)

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The variance of each element."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        """Draws through which no gradient flows."""
        with paddle.no_grad():
            return self.rsample(shape)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        """Draws through which gradients flow to the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise self._lacks("entropy")

    def log_prob(self, value: Data) -> Tensor:
        """The logarithm of the density or the mass. Outside the support it is minus infinity."""
        raise self._lacks("log_prob")

    def prob(self, value: Data) -> Tensor:
        """The density or the mass."""
        return self.log_prob(value).exp()

    def kl_divergence(self, other: "Distribution") -> Tensor:
        """KL(self || other)."""
        if not isinstance(other, Distribution):
            raise invalid_type(
                f"kl_divergence: got a {type(other).__name__}, expected a Distribution"
            )
        return kl_divergence(self, other)

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}")

    def _adopt(self, *values: Data, event_rank: int = 0) -> list[Tensor]:
        """The parameters as tensors. They give the dtype, the place and the shapes."""
        tensors = parameters(*values)
        shape = broadcast_shapes(*(x.dims for x in tensors))
        if len(shape) < event_rank:
            raise invalid_argument(
                f"{type(self).__name__}: got a 0-D parameter, expected at least one axis"
            )
        split = len(shape) - event_rank
        Distribution.__init__(self, shape[:split], shape[split:])
        self.dtype, self._place = tensors[0].dtype, tensors[0]._spec.place
        return tensors

    def _value(self, value: Data) -> Tensor:
        """Numbers and integer tensors take the parameters' dtype."""
        if isinstance(value, Operand) and value.dtype.is_inexact:
            return value  # type: ignore[return-value]
        return as_tensor(value, self.dtype, self._place)

    def _counts(self, value: Any) -> Tensor:
        """Like `_value`, but integer tensors stay exact."""
        is_exact = isinstance(value, Operand) and value.dtype.kind == "i"
        return value if is_exact else self._value(value)

    def _batched(self, x: Tensor) -> Tensor:
        return batched(x, self._batch_shape)

    def _extend_shape(self, sample_shape: Ints) -> Shape:
        return (*ints(sample_shape), *self._batch_shape, *self._event_shape)

    def _noise(self, op: Any, *numbers: Any, shape: Ints, seed: int = 0) -> Tensor:
        """What a random op gives for a sample of this shape. A seed other than 0 fixes it."""
        key = Generator(seed).next_key() if seed else ops.next_key()
        return create(lambda: op(key, *numbers, self._extend_shape(shape), self.dtype), self._place)

    def _sample_log_prob(self, value: Data) -> Tensor:
        """`log_prob` of a value that is laid out as samples are."""
        return self.log_prob(value)
