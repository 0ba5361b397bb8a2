"""Losses against class numbers, besides cross-entropy."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..control.guards import require_axes, require_shape
from ..core.samples import Input, Sample
from ..core.table import Operand, composite
from ..math.arithmetic import power
from ..math.conversion import convert
from ..math.logic import where
from ..math.reduction import cumsum, mean, sum
from ..math.transcendental import acos, cos
from ..nn.activation import hardtanh, log_sigmoid, relu
from ..shape.creation import full, iota
from ..shape.indexing import INDEX, checked, gather, nonzero, positions, scatter, take_along_axis
from ..shape.movement import WHOLE, reshape, slice
from .basic import loss, reduce_loss, weighted

_LABEL = {"label": INDEX}


def _own_class(x: Operand, label: Operand) -> tuple[Operand, Operand]:
    """Each row's element at its label, in an axis of size 1, and the mask of those elements."""
    if not x.ndim:
        raise invalid_argument("got a 0-D input, expected one with an axis of classes")
    *rows, classes = x.dims
    require_shape(label, (*rows, 1)[: max(label.ndim, len(rows))], "labels")
    label = reshape(checked(label, classes, "label"), (*rows, 1))
    return take_along_axis(x, label, -1), label == iota((classes,))


def _multi_margin_reference(
    x: Any, label: Any, weight: Any = None, p: float = 1, margin: float = 1
) -> np.ndarray:
    hinges = np.maximum(margin - x[range(len(x)), label][:, None] + x, 0) ** p
    return (hinges.sum(1) - margin**p) / x.shape[1] * (1 if weight is None else weight[label])


@loss(
    _multi_margin_reference,
    Sample((5, 4), positions((5,), 4, 0), (4,), p=2, margin=0.5, reduction="none"),
    Sample((3, 19), positions((3,), 19, 0)),
    Sample((0, 4), positions((0,), 4, 0), reduction="sum"),
    operand_dtypes=_LABEL,
)
def multi_margin_loss(
    x: Operand,
    label: Operand,
    weight: Operand = None,
    *,
    p: float = 1,
    margin: float = 1.0,
    reduction: str = "mean",
) -> Operand:
    own, is_own = _own_class(x, label)
    losses = mean(where(is_own, 0, power(relu(margin - own + x), p)), -1)
    if weight is not None:
        require_shape(weight, x.dims[-1:], "weights")
        losses = weighted(losses, gather(weight, reshape(label, losses.dims)))
    return reduce_loss(losses, reduction)


def _multi_label_reference(x: np.ndarray, label: np.ndarray) -> np.ndarray:
    def of_row(scores: np.ndarray, listed: list[int]) -> float:
        own = listed[: [*listed, -1].index(-1)]
        return np.maximum(1 - scores[own][:, None] + np.delete(scores, own), 0).sum() / len(scores)

    return np.array(list(map(of_row, x, label.tolist())))


@loss(
    _multi_label_reference,
    Sample((6, 5), positions((6, 5), 5, -1), reduction="none"),
    Sample((2, 3), positions((2, 3), 0, -1)),
    Sample((0, 4), positions((0, 4), 4, 0), reduction="sum"),
    operand_dtypes=_LABEL,
)
def multi_label_margin_loss(x: Operand, label: Operand, *, reduction: str = "mean") -> Operand:
    """A row of `label` lists its classes, up to the first -1."""
    require_axes(x, 2)
    require_shape(label, x.dims, "labels")
    count, classes = x.dims
    label = checked(label, classes, "label", -1)
    listed = nonzero(cumsum(convert(label < 0, dtypes.int64), 1) == 0)
    row, column = (slice(listed, (WHOLE, n)) for n in range(2))
    own = gather(label, row, column)
    rivals = gather(scatter(x, full(-np.inf, (), x.dtype), row, own), row)
    margins = 1 - reshape(gather(x, row, own), (*row.dims, 1)) + rivals
    hinges = relu(where(rivals == -np.inf, 0, margins))
    losses = scatter(full(0, (count,), x.dtype), mean(hinges, 1), row, accumulate=True)
    return reduce_loss(losses, reduction)


def _dice_reference(x: np.ndarray, label: np.ndarray, epsilon: float = 1e-5) -> np.ndarray:
    truth, axes = np.eye(x.shape[-1])[label[..., 0]], tuple(range(1, x.ndim))
    return 1 - 2 * (x * truth).sum(axes) / ((x + truth).sum(axes) + epsilon)


@loss(
    _dice_reference,
    Sample(Input((2, 5, 3), 0, 1), positions((2, 5, 1), 3, 0), epsilon=0.1),
    Sample((0, 3), positions((0, 1), 3, 0), reduction="none"),
    operand_dtypes=_LABEL,
)
def dice_loss(
    x: Operand, label: Operand, *, epsilon: float = 1e-5, reduction: str = "mean"
) -> Operand:
    if x.ndim < 2:
        raise invalid_argument(f"got shape {list(x.dims)}, expected [batch, ..., classes]")
    truth, axes = convert(_own_class(x, label)[1], x.dtype), tuple(range(1, x.ndim))
    return reduce_loss(1 - 2 * sum(x * truth, axes) / (sum(x + truth, axes) + epsilon), reduction)


def _angular_reference(x: Any, label: Any, margins: Any, scale: float) -> np.ndarray:
    out, own = x.copy(), (range(len(x)), label.reshape(-1))
    out[own] = np.cos(margins[0] * np.arccos(x[own]) + margins[1]) - margins[2]
    return scale * out


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_LABEL,
    widens=True,
    amp="black",
    samples=[
        Sample(Input((rows, 4), -0.9, 0.9), positions(shape, 4, 0), margins=(2, 0.5, 0.1), scale=2)
        for rows, shape in ((3, (3,)), (2, (2, 1)), (0, (0,)))
    ],
    reference=_angular_reference,
)
def angular_margin(
    x: Operand, label: Operand, *, margins: tuple[float, float, float], scale: float
) -> Operand:
    """Scaled cosines, in which each row's own class is handicapped by the margins."""
    own, is_own = _own_class(x, label)
    if margins[:2] != (1, 0):  # a cosine may round to 1 or beyond, where acos has no slope
        own = cos(acos(hardtanh(own)) * margins[0] + margins[1])
    return where(is_own, own - margins[2], x) * scale


def _tree_reference(x: Any, weight: Any, nodes: Any, codes: Any, bias: Any = None) -> np.ndarray:
    logits = x @ weight.T + (0 if bias is None else bias.reshape(-1))
    p = 1 / (1 + np.exp(-np.take_along_axis(logits, nodes, 1)))
    on_path = np.minimum.accumulate(nodes, 1) >= 0
    return -np.log(np.prod(np.where(codes, p, 1 - p), 1, where=on_path, keepdims=True))


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"nodes": INDEX, "codes": INDEX},
    widens=True,
    amp="black",
    samples=[
        Sample((4, 2), (5, 2), positions((4, 3), 5, -1), positions((4, 3), 2, 0), (5, 1)),
        Sample((0, 2), (5, 2), positions((0, 3), 5, -1), positions((0, 3), 2, 0)),
    ],
    reference=_tree_reference,
)
def hsigmoid_loss(
    x: Operand, weight: Operand, nodes: Operand, codes: Operand, bias: Operand = None
) -> Operand:
    """Each row's path is its `nodes` up to the first negative one. `codes` are the turns taken."""
    require_axes(x, 2)
    require_axes(nodes, 2)
    count, width = x.dims
    require_shape(weight, (*weight.dims[:1], width), "weights")
    require_shape(nodes, (count, nodes.dims[1]), "paths")
    require_shape(codes, nodes.dims, "codes")
    on_path = cumsum(convert(nodes < 0, dtypes.int64), 1) == 0
    nodes = where(on_path, nodes, 0)
    logits = sum(gather(weight, nodes) * reshape(x, (count, 1, width)), -1)
    if bias is not None:
        logits = logits + gather(reshape(bias, weight.dims[:1]), nodes)
    return -sum(where(on_path, log_sigmoid(where(codes != 0, logits, -logits)), 0), 1, True)
