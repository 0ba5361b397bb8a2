"""Linear maps and other common functions. Dropout, padding and resizing are found here too."""

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.arguments import is_no_share, scalar
from paddle.tensor.conventions import public

from .dropouts import alpha_dropout, dropout, dropout1d, dropout2d, dropout3d, feature_alpha_dropout
from .extension import class_center_sample  # noqa: F401
from .folding import fold, unfold  # noqa: F401
from .padding import pad, zeropad2d
from .resizing import interpolate, upsample

__all__ = [
    "bilinear",
    "cosine_similarity",
    "label_smooth",
    "linear",
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
    "pad",
    "zeropad2d",
    "interpolate",
    "upsample",
]


@public
def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """x @ weight + bias, for a weight of shape [in_features, out_features]."""
    return ops.linear(x, weight, bias)


@public
def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """x1 @ weight[o] @ x2 + bias[o], for each pair of rows and each output o."""
    return ops.bilinear(x1, x2, weight, bias)


@public
def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    """The inner product along an axis, over the product of the lengths or `eps` if that is more."""
    return ops.cosine_similarity(x1, x2, axis, eps)


@public
def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """Mix the share `epsilon` of a prior, uniform by default, into one-hot labels."""
    if is_no_share(epsilon):
        raise invalid_argument(f"got epsilon {epsilon}, expected 0 to 1")
    return ops.label_smooth(label, scalar(epsilon), prior_dist)
