"""Linear maps, embeddings and reshaping. Dropout, padding and resizing are found here too."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, variables
from paddle.ops.core.promotion import default_float
from paddle.tensor import flatten
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public, public_with

from .. import functional as F
from ..initializer import Assign
from .dropouts import AlphaDropout, Dropout, Dropout2D, Dropout3D, FeatureAlphaDropout
from .folding import Fold, Unfold
from .layers import Layer
from .members import synonym
from .padding import *  # noqa: F403 (Paddle keeps them in this module)
from .resizing import (
    Upsample,
    UpsamplingBilinear2D,
    UpsamplingBilinear2d,
    UpsamplingNearest2D,
    UpsamplingNearest2d,
)

__all__ = [
    "Bilinear",
    "CosineSimilarity",
    "Embedding",
    "Flatten",
    "Identity",
    "Linear",
    "Unflatten",
    "AlphaDropout",
    "Dropout",
    "Dropout2D",
    "Dropout3D",
    "FeatureAlphaDropout",
    "Fold",
    "Unfold",
    "Upsample",
    "UpsamplingBilinear2D",
    "UpsamplingBilinear2d",
    "UpsamplingNearest2D",
    "UpsamplingNearest2d",
]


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
        self._weight_attr, self._bias_attr, self.name = weight_attr, bias_attr, name

    def forward(self, input: Tensor) -> Tensor:
        return ops.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        inputs, outputs = self.weight.shape
        return f"in_features={inputs}, out_features={outputs}, dtype={self._dtype}"


class Bilinear(Layer):
    """`functional.bilinear`."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=default_float())
        self._in1_features, self._in2_features = in1_features, in2_features
        self._out_features, self._name = out_features, name
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        shape = [out_features, in1_features, in2_features]
        self.weight = self.create_parameter(shape, weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in1_features={self._in1_features}, in2_features={self._in2_features}, "
            f"out_features={self._out_features}, dtype={self._dtype}"
        )


class CosineSimilarity(Layer):
    """`functional.cosine_similarity`."""

    dim = synonym("_axis")

    @public
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self._axis, self._eps = axis, eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.cosine_similarity(x1, x2, self._axis, self._eps)

    def extra_repr(self) -> str:
        return f"axis={self._axis}, eps={self._eps}"


class Embedding(Layer):
    """A table with a vector for each index. That of `padding_idx` is zero and is not trained."""

    padding_idx = synonym("_padding_idx")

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
        self._size, self._weight_attr, self._name = shape, weight_attr, name
        self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
        self.weight._is_sparse_table = bool(sparse)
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
        return (
            f"{self._num_embeddings}, {self._embedding_dim}{padding}, sparse={self._sparse}, "
            f"scale_grad_by_freq={self._scale_grad_by_freq}"
        )


class Flatten(Layer):
    """Joins the axes from `start_axis` to `stop_axis` into one."""

    @public
    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return flatten(input, self.start_axis, self.stop_axis)


class Unflatten(Layer):
    """Splits an axis into several of the given sizes, one of which may be -1."""

    @public_with(unflattened_size="shape")
    def __init__(self, axis: int, shape: Ints, name: str | None = None) -> None:
        super().__init__()
        self.axis, self.shape, self.name = axis, shape, name

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.axis, self.shape)

    def extra_repr(self) -> str:
        return f"axis={self.axis}, shape={self.shape}"
