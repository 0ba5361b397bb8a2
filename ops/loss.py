"""Loss functions."""

from typing import Any

import numpy as np

from ..devices import dtypes
from ..devices.errors import invalid_argument
from .activation import log_softmax, softmax_reference
from .axes import as_axis, reduced_shape
from .conversion import convert
from .creation import iota
from .indexing import INDEX, checked, positions
from .logic import where
from .reduction import mean, sum
from .samples import Input, Sample
from .shape import reshape
from .sizes import may_match
from .spec import Spec
from .table import Operand, composite
from .transcendental import log

REDUCTIONS = ("mean", "sum", "none")


def check_reduction(reduction: str) -> None:
    if reduction not in REDUCTIONS:
        raise invalid_argument(f"got reduction {reduction!r}, expected one of {REDUCTIONS}")


def reduce_loss(losses: Operand, reduction: str) -> Operand:
    check_reduction(reduction)
    return losses if reduction == "none" else mean(losses) if reduction == "mean" else sum(losses)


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
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / (shares.sum() or 1)}[
        reduction
    ]


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"label": INDEX + dtypes.FLOAT},
    widens=True,
    normalize=_normalize,
    amp="black",
    legacy_names=["softmax_with_cross_entropy", "cross_entropy2"],
    samples=[
        Sample((9, 4), positions((9,), 4, 0), ignore_index=1),
        Sample((9, 19), positions((9, 1), 19, 0), Input((19,), 1, 2), smoothing=0.1),
        Sample((2, 4, 3), positions((2, 3), 4, -1), axis=1, ignore_index=-1, reduction="none"),
        Sample(Input((3, 4), 0.2, 1), Input((3, 4), 0, 1), use_softmax=False, reduction="sum"),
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

    A mean divides by the weight of the labels that count, and is 0 if none does.
    """
    classes, spread = x.dims[axis], (-1, *(1,) * (x.ndim - 1 - axis))
    if label.dtype.is_inexact:
        target, shares = convert(label, x.dtype), None
    else:
        label = checked(label, classes, "label", ignore_index)
        label = reshape(label, reduced_shape(x.dims, (axis,), True))
        target = convert(label == iota((classes, *spread[1:])), x.dtype)
        shares = convert(label != ignore_index, x.dtype)
    if smoothing:
        target = target * (1 - smoothing) + convert(smoothing, x.dtype) / classes
    # A class that is masked with a logit of -inf must not bring in 0 * inf.
    unused = (target == 0) & (x == (-np.inf if use_softmax else 0))
    logs = log_softmax(x, axis) if use_softmax else log(where(unused, 1, x))
    losses = -sum(target * where(unused, 0, logs), axis, True)
    if weight is not None:
        weights = sum(target * reshape(convert(weight, x.dtype), spread), axis, True)
        shares = weights if shares is None else shares * weights
    if shares is not None:
        losses = where(shares == 0, 0, losses) * shares
        if reduction == "mean":
            return sum(losses) / where(sum(shares) == 0, 1, sum(shares))
    return reduce_loss(reshape(losses, reduced_shape(x.dims, (axis,), False)), reduction)
