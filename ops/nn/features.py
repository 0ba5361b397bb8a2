"""Small maps of feature vectors and labels."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ...devices.numpy_versions import vecdot
from ..core.samples import Input, Sample
from ..core.sizes import broadcast_shapes, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import matmul
from ..math.arithmetic import maximum
from ..math.conversion import convert
from ..math.measures import vector_norm
from ..math.reduction import sum
from ..shape.movement import broadcast_to, reshape, transpose


def _check_bilinear(x1: Spec, x2: Spec, weight: Spec, bias: Spec | None) -> None:
    fits = weight.ndim == 3 and may_match(x1.shape[-1:] + x2.shape[-1:], weight.shape[1:])
    if not (fits and may_match(x1.shape[:-1], x2.shape[:-1])) or (
        bias and not may_equal(bias.size, weight.shape[0])
    ):
        shapes = [list(spec.shape) for spec in (x1, x2, weight, bias) if spec]
        raise invalid_argument(
            f"got shapes {shapes}, expected [N, I], [N, J], a weight [O, I, J] and a bias [1, O]"
        )


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check_bilinear,
    samples=[Sample((2, 3), (2, 4), (5, 3, 4), (1, 5)), Sample((0, 3), (0, 2), (4, 3, 2))],
    reference=lambda x1, x2, weight, bias=0: np.einsum("ni,oij,nj->no", x1, weight, x2) + bias,
)
def bilinear(x1: Operand, x2: Operand, weight: Operand, bias: Operand = None) -> Operand:
    batch, (outputs, left, right) = x1.dims[:-1], weight.dims
    halfway = matmul(x1, reshape(transpose(weight, (1, 0, 2)), (left, outputs * right)))
    result = sum(reshape(halfway, (*batch, outputs, right)) * reshape(x2, (*batch, 1, right)), -1)
    return result if bias is None else result + reshape(bias, (outputs,))


def _cosine_reference(x1: Any, x2: Any, axis: int = 1, epsilon: float = 1e-8) -> Any:
    a, b = (np.moveaxis(x, axis, -1) for x in np.broadcast_arrays(x1, x2))
    return vecdot(a, b) / np.sqrt(vecdot(a, a) * vecdot(b, b)).clip(epsilon)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    amp="black",
    samples=[
        Sample((3, 19), (3, 19)),
        Sample((2, 1, 4), (3, 4), axis=-2, epsilon=3.0),
        Sample((0, 3), (3,)),
    ],
    reference=_cosine_reference,
)
def cosine_similarity(x1: Operand, x2: Operand, *, axis: int = 1, epsilon: float = 1e-8) -> Operand:
    shape = broadcast_shapes(x1.dims, x2.dims)
    x1, x2 = broadcast_to(x1, shape), broadcast_to(x2, shape)
    lengths = vector_norm(x1, 2, axis) * vector_norm(x2, 2, axis)
    return sum(x1 * x2, axis) / maximum(lengths, epsilon)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[
        Sample(Input((3, 4), 0, 1), 0.25),
        Sample((2, 3, 4), 0.1, (1, 4)),
        Sample((0, 4), 0.1),
    ],
    reference=lambda label, epsilon, prior=0.25: label + epsilon * (prior - label),
)
def label_smooth(label: Operand, epsilon: Operand, prior: Operand = None) -> Operand:
    if not label.ndim or not (prior is None or may_equal(prior.size, label.dims[-1])):
        shapes = [list(x.dims) for x in (label, prior) if x is not None]
        raise invalid_argument(f"got shapes {shapes}, expected [..., classes] and [1, classes]")
    classes = label.dims[-1]
    spread = epsilon / classes if prior is None else epsilon * reshape(prior, (classes,))
    return convert((1 - epsilon) * label + spread, label.dtype)
