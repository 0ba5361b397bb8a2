"""The tensor of static mode: a handle on a value in a Program."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from paddle import ops
from paddle.devices import DType, Place
from paddle.devices.errors import invalid_type
from paddle.ops.core.sizes import can_compare, is_known

from ..tensor.modes import Tape, current_mode
from ..tensor.names import unique_name
from ..tensor.operand import Operand, Trainable
from ..tensor.shapes import Size
from .contents import as_sizes
from .nodes import Var

if TYPE_CHECKING:
    from .recorder import Recorder


class Type(NamedTuple):
    """What a Program knows of a value's elements."""

    shape: list[int]
    dtype: DType


class Value(Operand):
    """Stands for a tensor that exists only while its Program runs.

    `_var` is the value that the handle was made with. The recorder knows what it holds by now,
    after in-place ops.
    """

    #: Whether a scope keeps it, by name, from one run to the next. Any Program may then use it.
    persistable = False

    def __init__(self, var: Var, recorder: Recorder) -> None:
        self._var, self._spec, self._recorder = var, var.spec, recorder

    @property
    def name(self) -> str:
        """What it can be fetched by."""
        if "_name" not in vars(self):
            self.name = unique_name("tmp")
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name
        if self._var in self._recorder.known:
            self._recorder.named[name] = self._var

    @property
    def shape(self) -> list[Any]:
        """-1 stands for an unknown size, except in an op's composition, which gets the symbol."""
        keeps_symbols = self._recorder.keeps_symbols
        return Size(size if keeps_symbols or is_known(size) else -1 for size in self._spec.shape)

    @property
    def size(self) -> Any:
        size = self._spec.size
        return size if self._recorder.keeps_symbols and type(size) is not int else super().size

    @property
    def _count(self) -> int:
        return self._spec.size if is_known(self._spec.size) else -1

    @property
    def stop_gradient(self) -> bool:
        return (self._var if self.persistable else self._recorder.current(self._var)).stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        if self.persistable:
            self._var.stop_gradient = bool(value)
            return
        recorder = self._recorder
        if recorder.imitates and bool(value) != self.stop_gradient:
            recorder.outermost.note_flag(self)
            if recorder.has_history(self._var):  # as on the tape, which earlier ops have entered
                self._var = ops.detach(self)._var
        recorder.set_stop_gradient(self._var, bool(value))

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """In eager code that is being recorded, `isinstance(x, paddle.Tensor)` holds."""
        return getattr(vars(self).get("_recorder"), "imitates", None) or type(self)

    def __getattr__(self, name: str) -> Any:
        """Return the rest of what a tensor has, in eager code that is being recorded."""
        recorder: Any = vars(self).get("_recorder")
        if recorder and not name.startswith("_"):
            return recorder.outermost.member(self, name)
        return object.__getattribute__(self, name)

    @property
    def data(self) -> Value:
        """`detach()`, which a recording cannot assign to."""
        return self.detach()

    def _tape(self, name: str) -> Tape:
        if not (self._recorder.outermost.tape and (tape := current_mode().tape)):
            raise AttributeError(f"a Program's Value has no {name}; use paddle.static.gradients")
        return tape

    @property
    def place(self) -> Place:
        """Only in eager code that is being recorded. A Program runs where its Executor is."""
        return self._recorder.outermost.place

    @property
    def grad(self) -> Any:
        return self._tape("grad").grad_of(self)

    @grad.setter
    def grad(self, value: Any) -> None:
        self._tape("grad").set_grad(self, value)

    def backward(self, grad_tensor: Any = None, retain_graph: bool = False) -> None:
        self._tape("backward").backward([self], [grad_tensor], retain_graph)

    @property
    def type(self) -> Any:
        """A method that gives the `Type`. In eager code that is being recorded, the tensor's."""
        if self._recorder.imitates:
            return super().type  # type: ignore[misc]
        return lambda: Type(self.shape, self.dtype)

    @property
    def _is_view(self) -> bool:
        return self._var in self._recorder._views

    def is_contiguous(self) -> bool:
        """Return whether the elements would lie in memory in order, with no gaps, in eager mode."""
        return self._recorder.is_dense(self._var)

    def detach(self) -> Value:
        """Return the same values, through which no gradient flows."""
        return ops.detach(self)

    def _as_attribute(self) -> Any:
        """A vector of unknown length, such as `counts[n : n + 1]`, has to hold one integer."""
        value = self if self.ndim != 1 or can_compare(*self.dims) else ops.reshape(self, (1,))
        is_readable = self.dtype.kind in "iu" and is_known(*value.dims)
        return as_sizes(value) if is_readable else self.tolist()

    def __repr__(self) -> str:
        name = f"name={self.name!r}, " if "_name" in vars(self) else ""
        described = f"shape={self.shape}, dtype={self.dtype.label}"
        return f"Value({name}{described}, stop_gradient={self.stop_gradient})"

    def _unreadable(self, *_: Any, **__: Any) -> NoReturn:
        raise invalid_type(f"{self!r} has no elements to read: {self._recorder.why_unreadable}")

    def __bool__(self) -> bool:
        return self._recorder.outermost.truth(self)

    numpy = item = tolist = __array__ = __int__ = __float__ = _unreadable
    __complex__ = __index__ = _unreadable


class ParameterValue(Trainable, Value):
    """A parameter in static mode."""
