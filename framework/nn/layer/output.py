"""Output layers for very many classes, which hold weights and give a loss."""

import itertools
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from .. import functional as F
from .container import LayerList, ParameterList
from .layers import Layer


class HSigmoidLoss(Layer):
    """`functional.hsigmoid_loss`. With `is_custom`, `num_classes` counts the nodes of your tree."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if num_classes < 2 and not is_custom:
            raise invalid_argument(
                f"HSigmoidLoss: got num_classes {num_classes}, expected at least 2"
            )
        self._num_classes = num_classes
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self,
        input: Tensor,
        label: Tensor,
        path_table: Tensor | None = None,
        path_code: Tensor | None = None,
    ) -> Tensor:
        return F.hsigmoid_loss(
            input, label, self._num_classes, self.weight, self.bias, path_table, path_code
        )


class AdaptiveLogSoftmaxWithLoss(Layer):
    """`functional.adaptive_log_softmax_with_loss`, for classes in order of falling frequency.

    Each cluster works on `div_value` times fewer features than the one before it.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: Any = None,
        bias_attr: Any = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*cutoffs, n_classes]
        sizes = [end - start for start, end in itertools.pairwise([0, *self.cutoffs])]
        if len(sizes) < 2 or any(size < 1 or size != int(size) for size in sizes):
            raise invalid_argument(
                f"AdaptiveLogSoftmaxWithLoss: got cutoffs {list(cutoffs)}, expected rising "
                f"integers from 1 to {n_classes - 1}"
            )
        self.in_features, self.n_classes, self.div_value = in_features, n_classes, div_value
        self.shortlist_size, self.n_clusters = sizes[0], len(sizes) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        self.head_bias = self.create_parameter(
            [self.head_size], bias_attr if head_bias else False, is_bias=True
        )
        tails = LayerList()
        for rank, size in enumerate(sizes[1:], 1):
            hidden = int(in_features // div_value**rank)
            shapes = [in_features, hidden], [hidden, size]
            tails.append(ParameterList(self.create_parameter(x, weight_attr) for x in shapes))
        self.tail_weights: Any = tails

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all classes."""
        head = ops.log_softmax(ops.linear(input, self.head_weight, self.head_bias))
        tails = [
            ops.log_softmax(ops.linear(ops.linear(input, project), score)) + head[..., n : n + 1]
            for n, (project, score) in enumerate(self.tail_weights, self.shortlist_size)
        ]
        return ops.concat(head[..., : self.shortlist_size], *tails, axis=-1)

    def predict(self, input: Tensor) -> Tensor:
        """The most probable class, as a float, which is how Paddle gives it."""
        return ops.cast(ops.argmax(self.log_prob(input), -1), input.dtype.widened)
