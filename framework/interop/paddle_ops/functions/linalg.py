"""Products, decompositions and Fourier transforms."""

from typing import Any

import paddle
from paddle import fft, linalg

from .table import define, runs


@runs("legacy.matmul legacy_matmul")
def _scaled_matmul(x: Any, y: Any, transpose_x: bool, transpose_y: bool, alpha: float) -> Any:
    product = paddle.matmul(x, y, transpose_x, transpose_y)
    return product if alpha == 1 else product * alpha


@runs("matmul_with_flatten")
def _flattened_matmul(x: Any, y: Any, x_num_col_dims: int, y_num_col_dims: int) -> Any:
    """Each operand is a matrix whose rows span its first `num_col_dims` axes."""
    y = y.reshape([*x.dims[x_num_col_dims:], *y.dims[y_num_col_dims:]])
    return paddle.tensordot(x, y, x.ndim - x_num_col_dims)


@runs("qr")
def _qr(x: Any, mode: str) -> tuple[Any, ...]:
    return (None, linalg.qr(x, mode)) if mode == "r" else tuple(linalg.qr(x, mode))


@runs("matrix_rank matrix_rank_tol")
def _matrix_rank(x: Any, tol: Any, use_default_tol: bool, hermitian: bool) -> Any:
    return linalg.matrix_rank(x, None if use_default_tol else tol, hermitian)


@runs("fft_c2c")
def _fft_c2c(x: Any, axes: Any, normalization: str, forward: bool) -> Any:
    return (fft.fftn if forward else fft.ifftn)(x, None, list(axes), normalization)


@runs("fft_r2c")
def _fft_r2c(x: Any, axes: Any, normalization: str, forward: bool, onesided: bool) -> Any:
    if not onesided:
        return _fft_c2c(x, axes, normalization, forward)
    return (fft.rfftn if forward else fft.ihfftn)(x, None, list(axes), normalization)


@runs("fft_c2r")
def _fft_c2r(x: Any, axes: Any, normalization: str, forward: bool, last_dim_size: int) -> Any:
    sizes = [*(x.dims[n] for n in axes[:-1]), last_dim_size] if last_dim_size else None
    return (fft.hfftn if forward else fft.irfftn)(x, sizes, list(axes), normalization)


define(
    {
        "einsum": lambda x, equation: (paddle.einsum(equation, *x), *[[None] * len(x)] * 2),
        "slogdet_v2": lambda x: tuple(linalg.slogdet(x).unbind()),
        "eigvalsh": lambda x, uplo: (linalg.eigvalsh(x, uplo), lambda: linalg.eigh(x, uplo)[1]),
        "lu": lambda x, pivot: tuple(linalg.lu(x, pivot, True)),
        "matrix_rank_atol_rtol": lambda x, atol, rtol, hermitian: linalg.matrix_rank(
            x, None, hermitian, atol, rtol
        ),
        "stft": lambda x, window, n_fft, hop_length, **options: paddle.signal.stft(
            x, n_fft, hop_length, window=window, center=False, **options
        ),
    }
)
