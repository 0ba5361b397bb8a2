"""The version of PaddlePaddle whose interface this is, and the libraries that are usable."""

from paddle import __version__
from paddle.device import get_cudnn_version, is_compiled_with_cuda
from paddle.devices.places import CUDAPlace

full_version = __version__
major, minor, patch = full_version.split(".")
rc = "0"
with_mkl, hip = "OFF", None
commit = "Unknown"  # Paddle's word for a build that does not record it


def cuda() -> str:
    """The version of the CUDA runtime, such as "12.4". As in Paddle, "False" with no GPU."""
    if not is_compiled_with_cuda():
        return "False"
    number = CUDAPlace(0).device.xp.cuda.runtime.runtimeGetVersion()
    return f"{number // 1000}.{number % 1000 // 10}"


def cudnn() -> str:
    """The version of cuDNN, such as "9.19.0", or "False" if it is not used."""
    number = get_cudnn_version()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}" if number else "False"


def cinn() -> str:
    """Paddle's word for a library that is not used."""
    return "False"


xpu = xpu_xccl = xpu_xhpc = xpu_xre = cinn


def mkl() -> str:
    """Paddle's word for a build without Intel's library."""
    return with_mkl


def show() -> None:
    """Print the versions."""
    parts = {"full_version": full_version, "major": major, "minor": minor, "patch": patch, "rc": rc}
    for name, value in (parts | {"cuda": cuda(), "cudnn": cudnn()}).items():
        print(f"{name}: {value}")
