"""The gamma family, Bessel functions and other special functions."""

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from .arguments import Number, single
from .conventions import public
from .twins import in_place

__all__ = [
    "digamma",
    "digamma_",
    "erfinv",
    "erfinv_",
    "gammainc",
    "gammainc_",
    "gammaincc",
    "gammaincc_",
    "gammaln",
    "gammaln_",
    "i0",
    "i0_",
    "i0e",
    "i1",
    "i1e",
    "lgamma",
    "lgamma_",
    "logit",
    "logit_",
    "multigammaln",
    "multigammaln_",
    "polygamma",
    "polygamma_",
    "sinc",
    "sinc_",
    "stanh",
]


@public
def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return ops.lgamma(x)


@public
def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return ops.digamma(x)


@public
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """The `n`th derivative of `digamma`, for `n` from 0 to 170."""
    n = single(n)
    return ops.digamma(x) if type(n) is int and n == 0 else ops.polygamma(x, n)


@public
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`."""
    return ops.multigammaln(x, single(p))


@public
def gammainc(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The regularised lower incomplete gamma function of shape `x`, up to `y`."""
    return ops.gammainc(x, y)


@public
def gammaincc(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`1 - gammainc(x, y)`, accurate where it is small."""
    return ops.gammaincc(x, y)


@public
def erfinv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of `erf`."""
    return ops.erfinv(x)


@public
def i0(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    return ops.i0(x)


@public
def i0e(x: Tensor, name: str | None = None) -> Tensor:
    """`i0(x) * exp(-abs(x))`, which does not overflow."""
    return ops.i0e(x)


@public
def i1(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""
    return ops.i1(x)


@public
def i1e(x: Tensor, name: str | None = None) -> Tensor:
    """`i1(x) * exp(-abs(x))`, which does not overflow."""
    return ops.i1e(x)


@public
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """`log(x / (1 - x))`, with `x` kept at least `eps` away from 0 and 1."""
    if eps and not 0 < eps <= 0.5:
        raise invalid_argument(f"got eps {eps}, expected one from 0 to 0.5")
    return ops.logit(x, eps or 0)


@public
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    return ops.sinc(x)


@public
def stanh(
    x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None
) -> Tensor:
    """`scale_b * tanh(scale_a * x)`."""
    return ops.stanh(x, scale_a, scale_b)


lgamma_ = in_place(lgamma)
digamma_ = in_place(digamma)
polygamma_ = in_place(polygamma)
multigammaln_ = in_place(multigammaln)
gammainc_ = in_place(gammainc)
gammaincc_ = in_place(gammaincc)
erfinv_ = in_place(erfinv)
i0_ = in_place(i0)
logit_ = in_place(logit)
sinc_ = in_place(sinc)
gammaln = lgamma
gammaln_ = lgamma_
