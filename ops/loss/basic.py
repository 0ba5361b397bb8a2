"""What losses share, and the commonest ones: L1, L2 and cross-entropy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.axes import as_axis, reduced_shape
from ..core.samples import Input, Sample
from ..core.sizes import may_broadcast_to, may_match
from ..core.spec import Spec
from ..core.table import Op, Operand, composite, register_op
from ..math.arithmetic import square
from ..math.conversion import convert, detach
from ..math.logic import isfinite, where
from ..math.reduction import mean, peak, sum
from ..math.transcendental import exp, log
from ..nn.activation import gated, log_sigmoid
from ..nn.softmax import log_softmax, softmax_reference
from ..nn.weighted_activation import along_axis
from ..shape.creation import iota
from ..shape.indexing import INDEX, checked, positions, take, take_along_axis
from ..shape.movement import reshape

REDUCTIONS = ("mean", "sum", "none")


def check_reduction(reduction: str) -> None:
    if reduction not in REDUCTIONS:
        raise invalid_argument(f"got reduction {reduction!r}, expected one of {REDUCTIONS}")


def reduce_loss(losses: Operand, reduction: str) -> Operand:
    check_reduction(reduction)
    return losses if reduction == "none" else mean(losses) if reduction == "mean" else sum(losses)


def _reduced(losses: np.ndarray, reduction: str) -> np.ndarray:
    return losses if reduction == "none" else getattr(losses, reduction)()


def loss(
    reference: Callable[..., np.ndarray], *samples: Sample, **facts: Any
) -> Callable[[Callable[..., Any]], Op]:
    """Register a composition that has a `reduction`. Its `reference` gives unreduced losses."""
    defaults = {
        "dtypes": dtypes.FLOAT,
        "operand_dtypes": {"label": (*dtypes.FLOAT, *INDEX, dtypes.bool_)},
        "widens": True,
        "amp": "black",
    }
    return composite(
        samples=samples,
        reference=lambda *arrays, reduction="mean", **attrs: _reduced(
            reference(*arrays, **attrs), reduction
        ),
        **defaults | facts,
    )


def weighted(losses: Operand, weight: Operand) -> Operand:
    """A weight of 0 shuts out an infinite loss too."""
    return losses if weight is None else gated(losses, convert(weight, losses.dtype))


def steeper(x: Operand, factor: Operand) -> Operand:
    """The same values, with the gradient multiplied by a factor."""
    return where(isfinite(x), detach(x) + (x - detach(x)) * factor, x)


def _distance(name: str, measure: Callable[[Operand], Operand], power: int) -> Op:
    def composition(x: Operand, label: Operand, *, reduction: str = "mean") -> Operand:
        return reduce_loss(measure(x - label), reduction)

    return register_op(
        name,
        composition=composition,
        dtypes=(*dtypes.FLOAT, dtypes.int32, dtypes.int64),
        widens=True,
        amp="black",
        samples=[
            Sample((3, 19), (3, 19)),
            Sample((3, 1), (4,), reduction="none"),
            Sample((), ()),
            Sample((0, 2), (0, 2), reduction="sum"),
        ],
        reference=lambda x, label, reduction="mean": _reduced(abs(x - label) ** power, reduction),
    )


l1_loss = _distance("l1_loss", abs, 1)
mse_loss = _distance("mse_loss", square, 2)


def _check_binary(x: Spec, label: Spec, *weights: Spec | None, reduction: str) -> None:
    if not may_match(label.shape, x.shape):
        raise invalid_argument(f"got labels of shape {list(label.shape)}, expected {list(x.shape)}")
    for weight in weights:
        if weight and not may_broadcast_to(weight.shape, x.shape):
            raise invalid_argument(
                f"got weights of shape {list(weight.shape)} for logits of shape {list(x.shape)}"
            )


def _binary_reference(
    x: Any, label: Any, weight: Any = 1, pos_weight: Any = 1, reduction: str = "mean"
) -> np.ndarray:
    p = 1 / (1 + np.exp(-x))
    losses = -weight * (pos_weight * label * np.log(p) + (1 - label) * np.log(1 - p))
    return _reduced(losses, reduction)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check_binary,
    amp="black",
    samples=[
        Sample((3, 19), Input((3, 19), 0, 1)),
        Sample((3, 4), Input((3, 4), 0, 1), (3, 1), Input((4,), 1, 3), reduction="none"),
        Sample((), Input((), 0, 1)),
        Sample((0, 2), (0, 2), reduction="sum"),
    ],
    reference=_binary_reference,
)
def binary_cross_entropy_with_logits(
    x: Operand,
    label: Operand,
    weight: Operand = None,
    pos_weight: Operand = None,
    *,
    reduction: str = "mean",
) -> Operand:
    positive = label if pos_weight is None else label * pos_weight
    losses = gated(-log_sigmoid(x), positive) + gated(-log_sigmoid(-x), 1 - label)
    return reduce_loss(weighted(losses, weight), reduction)


def _normalize(
    x: Spec, label: Spec, weight: Spec | None, *, axis: int, **attrs: Any
) -> dict[str, Any]:
    check_reduction(attrs["reduction"])
    if not x.ndim:
        raise invalid_argument("got a 0-D input, expected one with an axis of classes")
    axis = as_axis(axis, x.ndim)
    shapes = [reduced_shape(x.shape, (axis,), keepdim) for keepdim in (False, True)]
    shapes = [x.shape] if label.dtype.is_inexact else shapes
    if not any(may_match(label.shape, shape) for shape in shapes):
        raise invalid_argument(
            f"got labels of shape {list(label.shape)} for an input of shape {list(x.shape)}, "
            f"expected {' or '.join(str(list(shape)) for shape in shapes)}"
        )
    if weight and not may_match(weight.shape, (x.shape[axis],)):
        raise invalid_argument(
            f"got weights of shape {list(weight.shape)}, expected [{x.shape[axis]}]"
        )
    return {"axis": axis}


def _labels(x: Operand, label: Operand, axis: int, ignore_index: int) -> Operand:
    """Checked class numbers, with a class axis of size 1."""
    label = checked(label, x.dims[axis], "label", ignore_index)
    return reshape(label, reduced_shape(x.dims, (axis,), True))


def _hits(x: Operand, label: Operand, axis: int, ignore_index: int) -> tuple[Operand, Operand]:
    """Class numbers as rows of a mask, and 1 for each label that is not ignored."""
    label = _labels(x, label, axis, ignore_index)
    hits, is_counted = label == iota(along_axis(x, axis)), label != ignore_index
    return hits, convert(is_counted, x.dtype)


def _weigh(losses: Operand, shares: Operand, reduction: str) -> Operand:
    """Reduce losses, each by its share, if they have any."""
    if shares is not None:
        losses = where(shares == 0, 0, losses) * shares
        if reduction == "mean":
            return sum(losses) / where(sum(shares) == 0, 1, sum(shares))
    return reduce_loss(losses, reduction)


def _reference(
    x: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray | None = None,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    reduction: str = "mean",
    use_softmax: bool = True,
    smoothing: float = 0.0,
) -> np.ndarray:
    logs = np.moveaxis(np.log(softmax_reference(x, axis) if use_softmax else x), axis, -1)
    classes = logs.shape[-1]
    if label.dtype.kind == "f":
        target, counted = np.moveaxis(label, axis, -1), np.ones(logs.shape[:-1])
    else:
        flat = label.reshape(logs.shape[:-1])
        target, counted = np.eye(classes)[flat % classes], flat != ignore_index
    target = target * (1 - smoothing) + smoothing / classes
    shares = counted * (1 if weight is None else target @ weight)
    losses = -(target * logs).sum(-1) * shares
    if reduction != "none":
        return losses.sum() / (shares.sum() or 1 if reduction == "mean" else 1)
    is_soft = label.dtype.kind == "f" or smoothing
    return np.expand_dims(losses, axis) if is_soft else losses.reshape(label.shape)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"label": INDEX + dtypes.FLOAT},
    widens=True,
    normalize=_normalize,
    amp="black",
    samples=[
        Sample((9, 4), positions((9,), 4, 0), ignore_index=1),
        Sample((9, 19), positions((9, 1), 19, 0), Input((19,), 1, 2), smoothing=0.1),
        Sample((2, 4, 3), positions((2, 3), 4, -1), axis=1, ignore_index=-1, reduction="none"),
        Sample(Input((3, 4), 0.2, 1), Input((3, 4), 0, 1), use_softmax=False, reduction="sum"),
        Sample((2, 4, 3), Input((2, 4, 3), 0, 1), Input((4,), 1, 2), axis=1, reduction="none"),
        Sample((3, 4), positions((3, 1), 4, 0), reduction="none"),
        Sample((4,), positions((), 4, 0)),
        Sample((0, 4), positions((0,), 4, 0), reduction="sum"),
    ],
    reference=_reference,
)
def cross_entropy(
    x: Operand,
    label: Operand,
    weight: Operand = None,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    reduction: str = "mean",
    use_softmax: bool = True,
    smoothing: float = 0.0,
) -> Operand:
    """Against class numbers, or against probabilities if the labels are floats.

    A mean divides by the weight of the labels that count, and is 0 if none does. Unreduced
    losses have the shape of the labels; with soft or smoothed ones, the class axis has size 1.
    """
    is_soft = label.dtype.is_inexact
    hits, shares = (label, None) if is_soft else _hits(x, label, axis, ignore_index)
    target = convert(hits, x.dtype)
    if smoothing:
        target = target * (1 - smoothing) + convert(smoothing, x.dtype) / x.dims[axis]
    if use_softmax and not (is_soft or smoothing):  # both sums are then one sweep over the row
        shifted = x - peak(x, (axis,))
        losses = log(sum(exp(shifted), axis, True)) - sum(where(hits, shifted, 0), axis, True)
    else:  # a class that is masked with a logit of -inf must not bring in 0 * inf
        unused = (target == 0) & (x == (-np.inf if use_softmax else 0))
        logs = log_softmax(x, axis) if use_softmax else log(where(unused, 1, x))
        losses = -sum(target * where(unused, 0, logs), axis, True)
    if weight is not None:
        weight = reshape(convert(weight, x.dtype), along_axis(x, axis))
        weights = sum(target * where((target == 0) & ~isfinite(weight), 0, weight), axis, True)
        shares = weights if shares is None else shares * weights
    total = _weigh(losses, shares, reduction)
    return total if reduction != "none" or is_soft or smoothing else reshape(total, label.dims)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"label": INDEX},
    widens=True,
    normalize=_normalize,
    amp="black",
    samples=[
        Sample((9, 4), positions((9,), 4, 0), Input((4,), 1, 2), ignore_index=1),
        Sample((2, 4, 3), positions((2, 3), 4, 0), axis=1, reduction="none"),
        Sample((0, 4), positions((0,), 4, 0), reduction="sum"),
    ],
    reference=lambda x, *others, **attrs: _reference(
        np.exp(x), *others, use_softmax=False, **attrs
    ),
)
def nll_loss(
    x: Operand,
    label: Operand,
    weight: Operand = None,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Operand:
    """`cross_entropy` of log-probabilities."""
    labels = _labels(x, label, axis, ignore_index)
    shares, chosen = (
        convert(labels != ignore_index, x.dtype),
        where(labels == ignore_index, 0, labels),
    )
    if weight is not None:
        shares = where(shares == 0, 0, take(convert(weight, x.dtype), chosen))
    total = _weigh(-take_along_axis(x, chosen, axis), shares, reduction)
    return reshape(total, label.dims) if reduction == "none" else total
