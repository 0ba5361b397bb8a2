import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import fft, signal
from paddle import to_tensor as tensor


def draw(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("kind", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_transforms_agree_with_scipy(kind, norm):
    x = draw(3, 4, 5)
    x = x if kind in ("rfft", "ihfft") else x + 1j * x[::-1]
    calls = ("", ()), ("", (7, 0)), ("2", ((2, 12),)), ("n", ()), ("n", ((3, 4), (2, 0)))
    for suffix, arguments in calls:
        found = getattr(fft, kind + suffix)(tensor(x), *arguments, norm=norm)
        wanted = getattr(scipy.fft, kind + suffix)(x, *arguments, norm=norm)
        assert_allclose(found.numpy(), wanted, atol=1e-12, strict=True)


def test_integers_and_halves_give_single_precision():
    for dtype in "int64", "bool", "float16":
        found = fft.fft(tensor([1, 0], dtype))
        assert (found.dtype, found.tolist()) == (paddle.complex64, [1, 1])


@pytest.mark.parametrize(
    "arguments",
    [{"s": [0]}, {"axes": [0, -2]}, {"axes": [2]}, {"s": [2], "axes": [0, 1]}, {"norm": "x"}],
)
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="fftn: got"):
        fft.fftn(paddle.ones([2, 3]), **arguments)


def test_frequencies_and_shifts():
    for size in 1, 4, 5:
        assert_allclose(fft.fftfreq(size, 0.1, "float64").numpy(), np.fft.fftfreq(size, 0.1))
    x = draw(3, 4)
    assert_array_equal(fft.fftshift(tensor(x)).numpy(), np.fft.fftshift(x))
    assert_array_equal(fft.ifftshift(tensor(x), 0).numpy(), np.fft.ifftshift(x, 0))


def test_frames_along_either_end():
    x = paddle.arange(5)
    assert signal.frame(x, 3, 2).tolist() == [[0, 2], [1, 3], [2, 4]]
    assert signal.frame(x, 3, 2, 0).tolist() == [[0, 1, 2], [2, 3, 4]]
    columns = x.unsqueeze(1)
    summed = signal.overlap_add(signal.frame(columns, 3, 2, 0), 2, 0)
    assert summed.tolist() == [[0], [1], [4], [3], [4]]


@pytest.mark.parametrize(
    "options", [{}, {"normalized": True, "onesided": False}, {"center": False}]
)
def test_istft_undoes_stft(options):
    x, window = tensor(draw(2, 40)), tensor(np.hamming(8))
    spectra = x.stft(8, window=window, **options)
    assert_allclose(spectra.istft(8, window=window, **options).numpy(), x.numpy())
    assert spectra.istft(8, window=window, length=99, **options).shape == [2, 99]


def test_istft_refuses_windows_that_leave_gaps():
    with pytest.raises(ValueError, match="NOLA"):
        paddle.ones([16]).stft(8).istft(8, hop_length=4, win_length=2)


def test_a_program_with_signals_of_unknown_length():
    program, x = paddle.static.Program(), draw(2, 21)
    with paddle.static.program_guard(program):
        value = paddle.static.data("x", [None, None], "float64")
        fetches = [value.stft(8).istft(8, length=21), fft.fftshift(fft.irfft(fft.rfft(value, 16)))]
    found = paddle.static.Executor().run(program, {"x": x}, fetches)
    assert_allclose(found[0], x)
    assert_allclose(found[1], np.fft.fftshift(x[:, :16]))
