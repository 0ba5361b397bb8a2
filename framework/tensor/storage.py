"""Paddle's private methods for the memory and the gradient of an eager tensor."""

from paddle.engine import Tensor

METHODS = [
    "_clear",
    "_clear_data",
    "_clear_dataptr",
    "_clear_to_zero_allocation",
    "_holder_size",
    "_inplace_version",
    "_set_grad_ivar",
    "_share_underline_tensor_to",
    "_unsafe_share_buffer_to",
    "_use_gpudnn",
    "_zero_grads",
]


def _clear(x: Tensor) -> None:
    """Let go of the elements. Tensors that share them keep them."""
    x.get_tensor()._clear()


_clear_data = _clear_dataptr = _clear_to_zero_allocation = _clear


def _unsafe_share_buffer_to(x: Tensor, dst: Tensor) -> None:
    """Make `dst` share this tensor's memory."""
    x._share_buffer_to(dst)


_share_underline_tensor_to = _unsafe_share_buffer_to


def _holder_size(x: Tensor) -> int:
    """The number of bytes in the elements."""
    return int(x.size) * x.dtype.itemsize


def _inplace_version(x: Tensor) -> int:
    """How many times the memory has been written in place."""
    return x.inplace_version


def _set_grad_ivar(x: Tensor, value: Tensor) -> None:
    """Set `grad`."""
    x.grad = value


def _zero_grads(x: Tensor) -> None:
    """Set `grad` to zeros, if there is one."""
    x.clear_gradient()


def _use_gpudnn(x: Tensor, use_gpudnn: bool = True) -> Tensor:
    """This tensor: the compiler chooses each kernel."""
    return x
