"""What every mode has to do, whether it runs ops or records them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np

from paddle.devices import Place
from paddle.ops import Op
from paddle.ops.core.interpreter import CURRENT, Interpreter
from paddle.ops.core.sizes import Size

if TYPE_CHECKING:
    from .operand import Operand

#: The tensors that a mode takes and makes.
T = TypeVar("T", bound="Operand")


class CustomBackward(Protocol):
    """A gradient that is a Python function."""

    def __call__(self, grads: list[Any], as_result: Callable[[int, Any], Any]) -> Sequence[Any]:
        """Return each input's gradient or None.

        `as_result(n, x)` is `x` with the history of result n.
        """

    def follows(self, result: Operand) -> bool:
        """Return whether a gradient flows from this result of the forward function."""

    def release(self) -> None:
        """Drop what was saved."""


class Tape(Protocol):
    """Keeps the gradients of leaves, as code that is written for eager mode expects."""

    def grad_of(self, x: Any) -> Any:
        """Return a leaf's gradient so far, or None."""

    def set_grad(self, x: Any, value: Any) -> None:
        """Give a leaf a copy of a tensor as its gradient, or None."""

    def clear_grad(self, x: Any, to_zeros: bool) -> None:
        """Set a leaf's gradient to zeros, or to None."""

    def backward(self, outputs: Sequence[Any], grads: Sequence[Any], retain_graph: bool) -> None:
        """Add the outputs' gradient, weighted by `grads`, to that of each leaf."""

    def gradients(
        self,
        outputs: Sequence[Any],
        inputs: Sequence[Any],
        grads: Sequence[Any],
        blocked: Sequence[Any],
        retain_graph: bool,
        create_graph: bool,
    ) -> list[Any]:
        """Return the inputs' gradients, and change no leaf's."""


class Mode(Interpreter, Generic[T]):
    """The bottom of a stack. It runs or records ops, and does the few things that are no ops."""

    mode: Any = None
    #: What has the gradients of leaves. A Program has none.
    tape: Tape | None = None
    #: For a recorder that follows one path: what decides conditions. See `capture/paths.py`.
    path: Any = None

    def __init__(self) -> None:
        super().__init__()
        self.mode = self

    @property
    def outermost(self) -> Mode:
        """The mode around any branches and loops that are being recorded."""
        return self

    def can_read(self, x: Operand) -> bool:
        """Return whether the integers that an eager tensor holds now may be taken as constants."""
        return True

    def can_pick(self) -> bool:
        """Return whether an index that only a run knows can make a view."""
        return True

    def size_is(self, size: Size, number: int, complaint: str) -> bool:
        """Return whether to take a size that a run decides for a number."""
        return False

    def need_path(self, what: str) -> None:
        """Hear of something that blocks cannot do exactly as eager mode does."""

    def share(self, array: np.ndarray, constant: Operand) -> None:
        """Hear that a constant is a copy of an array whose memory eager mode would share."""

    def detach(self, x: T) -> T:
        """Return an eager tensor's elements without their history."""
        return x._alias()

    def defer(self, method: Callable[..., Any], *arguments: Any) -> None:
        """Call a method that changes its Python object: now, or at each run of compiled code."""
        method(*arguments)

    def constant(self, array: np.ndarray, place: Place | None = None) -> T:
        """Return a tensor of the values in an array, which the caller gives up."""
        raise NotImplementedError

    def borrowed(self, array: np.ndarray, place: Place | None = None) -> T:
        """Return `constant` of a dense array that the caller keeps, to be read once and at once."""
        return self.constant(array.copy(), place)

    def number(self, value: complex | Size) -> T:
        """Return a Python number as a weak tensor, which ops accept with no tensor beside it."""
        raise NotImplementedError

    def write(self, target: T, value: T) -> None:
        """Replace a tensor's elements with those of another of its shape and dtype."""
        raise NotImplementedError

    def keep(self, x: T, user: str) -> Callable[[], T]:
        """Return a function that gives a tensor, as it is now, to the gradient of `user`."""
        raise NotImplementedError

    def with_gradient(
        self, forward: Callable[[], Sequence[Any]], inputs: Sequence[Any], backward: CustomBackward
    ) -> list[Any]:
        """Return the tensors that `forward()` makes, whose gradients go through `backward`."""
        raise NotImplementedError

    def recompute(
        self, function: Callable[..., Any], args: Any, kwargs: Any, keeps_random: bool
    ) -> Any:
        """Call a function whose gradient will compute its values again instead of keeping them."""
        raise NotImplementedError

    def become(self, target: T, make: Callable[[T], T]) -> None:
        """Turn a tensor into `make(old)`, where `old` is another handle on what it was."""
        raise NotImplementedError

    def update(
        self, op: Op, operands: Sequence[Any], attrs: dict[str, Any], targets: Sequence[int]
    ) -> None:
        """Apply an op, unseen by gradients, and write each result to the operand at its target."""
        raise NotImplementedError


def current_mode() -> Mode:
    return CURRENT.get().mode
