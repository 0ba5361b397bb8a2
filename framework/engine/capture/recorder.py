"""Records eager code: its tensors stay real, and what it cannot record is refused."""

import contextvars
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from paddle import ops
from paddle.devices import Place, dtypes
from paddle.devices.errors import invalid_argument
from paddle.devices.places import SCOPED_PLACE
from paddle.ops import Op
from paddle.ops.core.sizes import Size
from paddle.ops.random.generator import GENERATOR

from .. import mode
from ..eager.saved import SAVE_HOOKS
from ..eager.tensor import Tensor
from ..graph.blocks import blocks_of
from ..graph.contents import formula
from ..graph.nodes import Call, Origin, Var, is_ours, user_line
from ..graph.recorder import Recorder
from ..graph.value import Value
from ..tensor.modes import current_mode
from ..tensor.operand import Operand, write_in_place
from ..tensor.settings import GRAD_ENABLED, setting
from . import journal
from .kinds import changed_since, is_constant
from .paths import Path, expecting
from .refusal import Diverged, NeedsPath, Raise, Revocable, Unrecordable
from .state import State
from .stores import attributes_of, differs
from .tape import RecordedTape
from .trust import is_library
from .watcher import Watcher

_CALLBACKS = ops.host_effect, ops.host_call


@dataclass
class Kept:
    """A value that is saved for a gradient written in Python."""

    recorder: Recorder
    var: Var
    user: str

    def __call__(self) -> Any:
        return self.recorder.snapshot(self.var)


def _is_users(thing: Any) -> bool:
    home = thing if isinstance(thing, FunctionType | type) else type(thing)
    return not is_library(home.__module__)


def _is_inside_a_public_function(frame: Any) -> bool:
    """Such a function may check a float, or choose by it, in ways that it does not for a tensor."""
    while is_ours(frame.f_code.co_filename):
        module = frame.f_globals.get("__name__", "")
        if module == f"{__package__}.tracing":  # where the trace began
            break
        if module.startswith("paddle") and not module.startswith(("paddle.engine", "paddle.ops")):
            return True
        frame = frame.f_back
    return False


class Capture(Recorder):
    why_unreadable = "under to_static its values exist only when the function has been compiled"
    imitates = Tensor
    tape: RecordedTape

    def __init__(self, state: State, watcher: Watcher, place: Place, follows_path: bool) -> None:
        """With `follows_path`, conditions are worked out now, and checked by each run."""
        super().__init__()
        self.state, self.watcher, self.place = state, watcher, place
        self.tape = RecordedTape(self)
        self.inputs: dict[Tensor, Var] = {}
        self.path = Path(self, self.inputs) if follows_path else None
        #: Attributes that only a run changes, so that the function must not read them.
        self.deferred: set[str] = set()
        #: Whether a run calls the user's Python for a schedule, or for an op.
        self.runs_schedule = self.runs_callback = False
        #: Constants that share a NumPy array's memory in eager mode, each with a copy of it.
        self.shared: dict[Var, tuple[np.ndarray, np.ndarray]] = {}
        #: The free floats, and the numbers that have been computed from them.
        self.free_floats: set[Var | None] = set()
        #: How many branches they decide, such as the check that a divisor is not 0.
        self.float_conditions = 0
        self._rewritten: set[Var] = set()
        self._stream: tuple[Any, Any] | None = None

    def origin(self) -> Origin:
        return user_line(sys._getframe(1))

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        if SAVE_HOOKS.get():
            raise Unrecordable("uses saved_tensors_hooks")
        if op.creates and SCOPED_PLACE.get() not in (None, self.place):
            raise Unrecordable(f"makes tensors on both {self.place} and {SCOPED_PLACE.get()}")
        if op.composition and not op.is_built_in:  # it may read any Python value
            return super().apply(op, operands, attrs)
        if op is ops.host_value and self._has_changed(attrs["source"]):
            return self.number(float(attrs["source"]()))
        with self.watcher.watching(False):
            if op is ops.next_key:
                self.leave_stream()
            return super().apply(op, operands, attrs)

    def _append(self, call: Call, inputs: tuple[Var | None, ...]) -> tuple[Var, ...]:
        self.keeps_symbols |= call.is_dynamic  # eager code must never see -1 as a size
        self.note_call(call)
        outputs = super()._append(call, inputs)
        if self.free_floats and not self.free_floats.isdisjoint(inputs):
            is_taken_in = blocks_of(call) and not self.free_floats.isdisjoint(inputs[1:])
            if is_taken_in or _is_inside_a_public_function(sys._getframe(1)):
                raise Unrecordable("uses a float that changes in more than arithmetic")
            self.float_conditions += bool(blocks_of(call))
            self.free_floats.update(var for var in outputs if var.spec.weak)
        return outputs

    def free_float(self, number: Tensor) -> Value:
        """Return what the function gets for a weak tensor: a copy, which leaves as a float."""
        value = ops.multiply(number, 1.0)
        self.free_floats.add(value._var)
        return value

    def adopt(self, x: Any) -> Var:
        if x not in self.state.tensors:
            raise Unrecordable("uses a tensor that cannot be reached from its arguments or globals")
        if not x._spec.weak and x.place != self.place:
            raise Unrecordable(f"uses tensors on both {self.place} and {x.place}")
        if x not in self.inputs:
            is_stopped = x.stop_gradient and self.state.tensors[x][0] is None
            self.inputs[x] = self.new_input(x._spec.on(None), is_stopped)._var
        var = self.inputs[x]
        if var.stop_gradient == x.stop_gradient:
            return var
        if var.stop_gradient:
            raise Unrecordable("turns on the gradient of a tensor that it has used already")
        return super().apply(ops.detach, (Value(var, self),), {})._var

    def write(self, target: Any, value: Any) -> None:
        var = self.identify(target)
        root = self.root_of(var)
        if GRAD_ENABLED.get() and self._is_cut_off(var):
            if not (value.stop_gradient and self.current(var).stop_gradient):
                raise Unrecordable("writes to a detached tensor, with gradients")
            with setting(GRAD_ENABLED, False):  # the history of the root stays
                return super().write(target, value)
        if GRAD_ENABLED.get():
            tensor = next((x for x, var in self.inputs.items() if var is root), None)
            if self.is_leaf(root if tensor is None else tensor):
                raise Unrecordable("writes to a leaf while gradients are recorded")
            self._rewritten.add(root)
        super().write(target, value)

    def update(self, op: Op, *arguments: Any) -> None:
        with self.watcher.watching(not op.is_built_in):  # once, and not for each of its writes
            super().update(op, *arguments)

    def become(self, target: Any, make: Callable[[Any], Any]) -> None:
        if not isinstance(target, Value):
            raise Unrecordable("changes the shape or the dtype of a tensor that it was given")
        super().become(target, make)

    def _is_cut_off(self, var: Var) -> bool:
        while (view := self._views.get(var)) and not (
            view.is_detached or view.call.op is ops.detach
        ):
            var = view.parent
        return view is not None

    def keeps_history(self, var: Var) -> bool:
        """Return whether gradients have seen none of the writes to an input."""
        return var not in self._rewritten

    def keeps_flag(self, var: Var) -> bool:
        """Return whether an input's tensor tells truly if its present values have a history."""
        return self.keeps_history(var) or self.current(var).stop_gradient

    def is_leaf(self, x: Tensor | Var) -> bool:
        if isinstance(x, Var):
            return not x.stop_gradient and not (x in self.makers and self.makers[x].tracked)
        return x.is_leaf and not x.stop_gradient

    def keep(self, x: Any, user: str) -> Callable[[], Any]:
        return Kept(self, self.current(self.identify(x)), user)

    def can_read(self, x: Operand) -> bool:
        return False

    def note_flag(self, x: Value) -> None:
        if current_mode() is not x._recorder:
            raise invalid_argument("a branch or a loop on a tensor cannot set stop_gradient")

    def share(self, array: np.ndarray, constant: Any) -> None:
        self.shared[constant._var] = array, array.copy()

    def member(self, x: Value, name: str) -> Any:
        """Return what eager tensors have under a name that values lack."""
        if name not in vars(Tensor) or hasattr(type(x), name):
            return super().member(x, name)
        if name == "is_leaf" and self.aliases.may_pass([x._var]):
            raise NeedsPath("asks if a tensor that a branch or a loop gives is a leaf")
        if name == "is_leaf":
            return x.stop_gradient or self.is_leaf(x._recorder.current(x._var))
        member = vars(Tensor)[name]
        if name in ("detach_", "clear_gradient", "clear_grad") or not is_constant(
            getattr(member, "fget", member)
        ):
            return member.__get__(x) if hasattr(member, "__get__") else member
        raise Unrecordable(f"uses a tensor's {name}")

    # Python that runs with the program

    @contextmanager
    def branching(self) -> Iterator[None]:
        holders = self.state.holders
        with self.watcher.watching(False):
            before = [holder.now() for holder in holders]
            flags = [x._edge for x in self.state.tensors]
        settings = contextvars.copy_context()
        yield
        if name := changed_since(settings):
            raise Unrecordable(f"changes the setting {name} in a branch or a loop on a tensor")
        before += [holder.before for holder in holders[len(before) :]]
        flags += [fields[0] for fields in list(self.state.tensors.values())[len(flags) :]]
        with self.watcher.watching(False):
            is_flagged = differs(flags, [x._edge for x in self.state.tensors])
            if is_flagged or any(differs(x, y.now()) for x, y in zip(before, holders, strict=True)):
                raise Unrecordable("changes a Python object in a branch or a loop on a tensor")

    def has_changes(self) -> bool:
        return any(differs(holder.before, holder.now()) for holder in self.state.holders)

    def _has_changed(self, thing: Any) -> bool:
        """Return whether the function has changed an object that a run would read too early."""
        with self.watcher.watching(False):
            stores = {id(attributes_of(x)) for x in journal.parts_of(thing)}
            holders = (x for x in self.state.holders if id(x.store) in stores)
            return id(thing) not in self.state.things or any(
                differs(x.before, x.now()) for x in holders
            )

    def note_call(self, call: Call) -> None:
        """Hear of an op in the program or in one of its blocks."""
        op = call.op
        if op is ops.host_value:
            self.state.pin(source := call.attrs["source"])
            self.runs_schedule |= any(map(_is_users, journal.parts_of(source)))
        elif op in _CALLBACKS or (op.kernel and not op.is_built_in and _is_users(op.kernel)):
            if isinstance(call.attrs.get("action"), Revocable):
                return
            self.state.pin_all()
            self.runs_callback |= op is ops.host_call or call.is_stateful
            if self.has_changes():
                raise Unrecordable(f"changes a Python object that the op {op.name} may then read")

    def defer(self, method: Any, *arguments: Any) -> None:
        owner = method.__self__
        if not (id(owner) in self.state.things or owner is GENERATOR):
            return method(*arguments)
        with self.watcher.watching(False):
            if self._has_changed(owner):
                raise Unrecordable(f"changes a {type(owner).__name__} before calling its method")
            if not all(type(x) in (int, type(None)) for x in arguments):
                raise Unrecordable(f"calls {method.__qualname__} with a value that is no integer")
            self.state.pin(owner)
            parts = journal.parts_of(owner)
            self.runs_schedule |= any(map(_is_users, parts))
            own = (vars(x) for x in parts if _is_users(type(x)) and attributes_of(x))
            self.deferred.update(*own, () if owner is GENERATOR else ["last_epoch", "last_lr"])
            self.leave_stream()

        def action() -> None:
            journal.changing(owner)
            method(*arguments)

        ops.host_effect(action=Revocable(action))

    # Branches and loops

    def diverge(self) -> None:
        """Let a run that comes here give way to one that follows its path."""
        ops.host_effect(action=Raise(Diverged()))

    def truth(self, x: Any) -> bool:
        """Return `bool` of a value, in code that is not rewritten."""
        if (size := formula(x)) is not None:
            return bool(size)
        if not self.path:
            raise NeedsPath("reads a tensor's values")
        return bool(self.path.decide(ops.reshape(x, ()) != 0))

    def size_is(self, size: Size, number: int, complaint: str) -> bool:
        """Unless a path is followed, the answer is no, and a run gives way if that is wrong."""
        if self.path:
            return bool(self.path.decide(self.number(size) == number))
        ops.host_effect(current_mode().number(size) == number, action=expecting(0))
        return False

    def need_path(self, what: str) -> NoReturn:
        raise NeedsPath(what)

    def key_in_block(self) -> Any:
        """Return the generator's next key.

        Its position is a tensor, so a gradient can draw it again.
        """
        if not self._stream:
            with mode.only(self):
                start = ops.host_key(source=GENERATOR.start)
                self._stream = start, ops.cast(ops.host_key(source=GENERATOR.drawn), dtypes.int64)
        start, drawn = self._stream
        with mode.uncast():
            key = ops.random_bits(start, drawn, 63)
            write_in_place(drawn, drawn + 1)
        return key

    def leave_stream(self) -> None:
        """Tell the generator how many keys the blocks have drawn."""
        if stream := self._stream:
            self._stream = None
            self.apply(ops.host_effect, (stream[1],), {"action": Revocable(GENERATOR.skip_to)})

    def close(self) -> None:
        """Let go of the user's objects. Only gradients are recorded from now on."""
        for node in self.nodes:  # a PyLayer's context is made again for each call
            if node.call.op is ops.custom_gradient:
                node.call.attrs["backward"] = None
        self.__class__ = Recorder  # type: ignore[assignment]
        for name in vars(self).keys() - vars(Recorder()).keys() - {"keeps_symbols"}:
            delattr(self, name)
