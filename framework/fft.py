"""Discrete Fourier transforms.

`n` and `s` cut the signal short or pad it with zeros. `norm` names the direction that is divided
by the number of points; "ortho" divides both by its root.
"""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.axes import as_axes, as_axis, as_shape
from paddle.ops.core.promotion import default_float
from paddle.ops.core.sizes import can_compare
from paddle.ops.linalg.matrices import conjugated
from paddle.ops.math.fourier import resized
from paddle.tensor.arguments import Ints, create, ints, single, surely
from paddle.tensor.conventions import public

__all__ = [
    "fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "ifft2", "rfft2", "irfft2", "hfft2",
    "ihfft2", "fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn", "fftfreq", "rfftfreq",
    "fftshift", "ifftshift",
]  # fmt: skip

_SCALINGS = {"backward": 0, None: 0, "ortho": 0.5, "forward": 1}


def _axes_and_sizes(x: Tensor, s: Any, axes: Any, count: int | None) -> tuple[Any, Any]:
    sizes = None if s is None else as_shape(ints(s), least=1)
    if axes is None:
        axes = range(-(x.ndim if sizes is None else len(sizes)), 0)
    elif count and len(ints(axes)) != count:
        raise invalid_argument(f"got axes {list(ints(axes))}, expected {count}")
    axes = tuple(as_axis(n, x.ndim) for n in ints(axes))
    if not as_axes(axes, x.ndim):
        raise invalid_argument(
            f"got shape {list(x.dims)} and axes {list(axes)}, expected some axes"
        )
    if sizes is not None and len(sizes) != len(axes):
        raise invalid_argument(
            f"got sizes {list(sizes)}, expected one for each of {len(axes)} axes"
        )
    return axes, sizes


def _transform(kind: str, x: Any, s: Any, axes: Any, norm: str, count: int | None = None) -> Tensor:
    if norm not in _SCALINGS:
        raise invalid_argument(f"got norm {norm!r}, expected 'backward', 'ortho' or 'forward'")
    inverse = kind.startswith("i")
    scaling = 1 - _SCALINGS[norm] if inverse else _SCALINGS[norm]
    axes, given = _axes_and_sizes(x, s, axes, count)
    sizes = given or tuple(x.dims[n] for n in axes)
    x = x if x.dtype.is_inexact else ops.convert(x, default_float())
    if kind in ("irfft", "hfft"):
        size = sizes[-1] if given else 2 * (sizes[-1] - 1)
        if can_compare(size) and size < 1:
            raise invalid_argument(
                f"got shape {list(x.dims)}, expected two frequencies or more, or n"
            )
        x = resized(x, axes, (*sizes[:-1], size // 2 + 1)) if given else x
        return ops.fft_c2r(x if inverse else conjugated(x), axes, size, scaling)
    x = resized(x, axes, sizes) if given else x
    if kind in ("fft", "ifft"):
        return ops.fft_c2c(x, axes, inverse, scaling)
    half = ops.fft_r2c(x, axes, scaling)
    return ops.conj(half) if inverse else half


@public
def fft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The discrete Fourier transform along one axis."""
    return _transform("fft", x, n, axis, norm, 1)


@public
def ifft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse discrete Fourier transform along one axis."""
    return _transform("ifft", x, n, axis, norm, 1)


@public
def rfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The half spectrum of a real signal along one axis."""
    return _transform("rfft", x, n, axis, norm, 1)


@public
def irfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real signal that has a half spectrum along one axis."""
    return _transform("irfft", x, n, axis, norm, 1)


@public
def hfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real spectrum of a Hermitian signal, given its half, along one axis."""
    return _transform("hfft", x, n, axis, norm, 1)


@public
def ihfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Half of the Hermitian signal that has a real spectrum along one axis."""
    return _transform("ihfft", x, n, axis, norm, 1)


@public
def fft2(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The discrete Fourier transform over two axes."""
    return _transform("fft", x, s, axes, norm, 2)


@public
def ifft2(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse discrete Fourier transform over two axes."""
    return _transform("ifft", x, s, axes, norm, 2)


@public
def rfft2(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The half spectrum of a real signal over two axes."""
    return _transform("rfft", x, s, axes, norm, 2)


@public
def irfft2(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real signal that has a half spectrum over two axes."""
    return _transform("irfft", x, s, axes, norm, 2)


@public
def hfft2(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real spectrum of a Hermitian signal, given its half, over two axes."""
    return _transform("hfft", x, s, axes, norm, 2)


@public
def ihfft2(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Half of the Hermitian signal that has a real spectrum over two axes."""
    return _transform("ihfft", x, s, axes, norm, 2)


@public
def fftn(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The discrete Fourier transform over several axes, or all."""
    return _transform("fft", x, s, axes, norm)


@public
def ifftn(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse discrete Fourier transform over several axes, or all."""
    return _transform("ifft", x, s, axes, norm)


@public
def rfftn(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The half spectrum of a real signal over several axes, or all."""
    return _transform("rfft", x, s, axes, norm)


@public
def irfftn(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real signal that has a half spectrum over several axes, or all."""
    return _transform("irfft", x, s, axes, norm)


@public
def hfftn(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real spectrum of a Hermitian signal, given its half, over several axes, or all."""
    return _transform("hfft", x, s, axes, norm)


@public
def ihfftn(
    x: Tensor,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Half of the Hermitian signal that has a real spectrum over several axes, or all."""
    return _transform("ihfft", x, s, axes, norm)


def _frequencies(n: Any, d: Any, onesided: bool, dtype: DTypeLike | None) -> Tensor:
    (size,) = as_shape(single(n), least=1)
    if surely(lambda x: x == 0, d):
        raise invalid_argument("got a spacing d of 0, expected any other")
    return ops.fftfreq(d, size, onesided, default_float() if dtype is None else dtype)


@public
def fftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    out: Tensor | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each element of the `fft` of `n` samples that are `d` apart."""
    return create(lambda: _frequencies(n, d, False, dtype), device, requires_grad)


@public
def rfftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    out: Tensor | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each element of the `rfft` of `n` samples that are `d` apart."""
    return create(lambda: _frequencies(n, d, True, dtype), device, requires_grad)


def _shifted(x: Tensor, axes: Any, direction: int) -> Tensor:
    axes = as_axes(None if axes is None else ints(axes), x.ndim)
    return ops.roll(x, tuple(direction * (x.dims[n] // 2) for n in axes), axes)


@public
def fftshift(x: Tensor, axes: Ints | None = None, name: str | None = None) -> Tensor:
    """A spectrum with its zero frequency moved to the middle."""
    return _shifted(x, axes, 1)


@public
def ifftshift(x: Tensor, axes: Ints | None = None, name: str | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)
