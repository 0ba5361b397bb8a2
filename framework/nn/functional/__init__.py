"""The functions that layers apply."""

from paddle.tensor import sigmoid, tanh

from .activation import (
    celu,
    elu,
    gelu,
    glu,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_sigmoid,
    log_softmax,
    mish,
    relu,
    relu6,
    relu_,
    selu,
    silu,
    softmax,
    softplus,
    softsign,
    swish,
)
from .common import dropout, linear
from .input import embedding, one_hot
from .loss import binary_cross_entropy_with_logits, cross_entropy, l1_loss, mse_loss, nll_loss
from .norm import layer_norm, normalize
