"""Linear maps, embeddings, dropout and reshaping."""

from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.errors import invalid_argument
from paddle.engine import variables
from paddle.engine.eager.tensor import Tensor
from paddle.ops.promotion import default_float
from paddle.tensor import flatten

from .. import functional as F
from ..initializer import Assign
from .layers import Layer

__all__ = ["Dropout", "Embedding", "Flatten", "Identity", "Linear"]


class Identity(Layer):
    """Gives its input back. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Layer):
    """input @ weight + bias. `bias_attr=False` leaves the bias out."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=default_float())
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return ops.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        inputs, outputs = self.weight.shape
        return f"in_features={inputs}, out_features={outputs}, dtype={self._dtype}"


class Embedding(Layer):
    """A table with a vector for each index. That of `padding_idx` is zero and is not trained."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or default_float())
        shape = [num_embeddings, embedding_dim]
        if min(shape) <= 0 or not -num_embeddings <= (padding_idx or 0) < num_embeddings:
            raise invalid_argument(
                f"Embedding: got the shape {shape} and padding_idx {padding_idx}, expected "
                "positive sizes and one of the rows"
            )
        self._num_embeddings, self._embedding_dim = shape
        self._padding_idx, self._sparse = padding_idx, sparse
        self._max_norm, self._norm_type = max_norm, norm_type
        self._scale_grad_by_freq = scale_grad_by_freq
        self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
        if _weight is not None:
            Assign(_weight)(self.weight)
        elif padding_idx is not None:
            row = padding_idx % num_embeddings
            variables.initialize(
                self.weight, lambda: ops.where(ops.iota((num_embeddings, 1)) == row, 0, self.weight)
            )
        if _freeze:
            self.weight.stop_gradient = True

    def forward(self, x: Tensor) -> Tensor:
        options = self._max_norm, self._norm_type, self._sparse, self._scale_grad_by_freq
        return F.embedding(x, self.weight, self._padding_idx, *options)

    def extra_repr(self) -> str:
        padding = "" if self._padding_idx is None else f", padding_idx={self._padding_idx}"
        return f"{self._num_embeddings}, {self._embedding_dim}{padding}, sparse={self._sparse}"


class Dropout(Layer):
    """`functional.dropout`, which drops only while the layer is training."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p, self.inplace, self.axis, self.mode, self.name = p, inplace, axis, mode, name

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return f"p={self.p}, axis={self.axis}, mode={self.mode}, inplace={self.inplace}"


class Flatten(Layer):
    """Joins the axes from `start_axis` to `stop_axis` into one."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return flatten(input, self.start_axis, self.stop_axis)
