"""Setting, copying and converting the tensors that last: parameters, buffers and optimizer state.

An eager Tensor holds its own elements. A Value's are in the scope, and its first ones come from
the startup Program. Layers, initializers and optimizers leave that difference to this module.
"""

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, Place
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.devices.places import SCOPED_PLACE
from paddle.ops import Spec
from paddle.ops.core.sizes import is_known

from . import mode
from .eager.dispatcher import EAGER
from .eager.tape import WideLeaf
from .eager.tensor import Parameter, Tensor
from .eager.transfer import transfer
from .graph.nodes import Graph, Var, prune
from .graph.program import Program
from .graph.recorder import replay
from .graph.value import ParameterValue, Value
from .runtime.scope import SCOPE
from .tensor.hostdata import host_array
from .tensor.modes import current_mode
from .tensor.names import unique_name
from .tensor.operand import Operand, Trainable, write_in_place
from .tensor.settings import GRAD_ENABLED, setting


@contextmanager
def _at_once() -> Iterator[None]:
    with mode.eagerly(), setting(GRAD_ENABLED, False):
        yield


class Sealed(dict[str, Any]):
    """Tensors under names that never change, so that `to_static` need not check those."""


def create(
    make: Callable[[], Any],
    spec: Spec,
    name: str,
    parameter: bool = False,
    trainable: bool = False,
    is_new: bool = False,
) -> Any:
    """Return a tensor that lasts, such as a parameter, with the values of `make()`.

    In static mode `make` is recorded in the startup Program, and the scope keeps the values.
    `is_new` says that nothing else holds what it gives, which then needs no copy unless a view.
    """
    main = current_mode().outermost
    maker = mode.programs().startup if isinstance(main, Program) else EAGER
    with mode.only(maker), setting(GRAD_ENABLED, False):
        first = make()
        is_own = is_new and getattr(first, "_view", None) is None
        first = (ops.convert if is_own else ops.cast)(first, spec.dtype)
    if first.dims != spec.shape:
        raise invalid_argument(
            f"got first values of shape {first.shape} for {name!r}, expected {spec}"
        )
    variable: Any
    if isinstance(main, Program) and isinstance(maker, Program):
        variable = (ParameterValue if parameter else Value)(Var(spec), main)
    else:
        variable = object.__new__(Parameter if parameter else Tensor)
        variable._hold(first._array, first._spec)
    variable.name, variable.persistable, variable.stop_gradient = name, True, not trainable
    if isinstance(main, Program) and isinstance(maker, Program):
        main.identify(variable)
        maker.initialize(variable, first)
    return variable


def made(values: Callable[[Any, DType], Any], spec: Spec, name: str, **flags: bool) -> Any:
    """Return a variable that starts as the new `values(shape, dtype)`, on the spec's place."""
    with setting(SCOPED_PLACE, spec.place or SCOPED_PLACE.get()):
        make = functools.partial(values, spec.shape, spec.dtype)
        return create(make, spec.on(None), name, is_new=True, **flags)


def filled(value: float, spec: Spec, name: str, **flags: bool) -> Any:
    """Return a new variable that starts with one value throughout."""
    return made(functools.partial(ops.full, value), spec, name, **flags)


def prepare(make: Callable[[], Callable[[], None]]) -> None:
    """Call a function that makes lasting state, and that could just as well have run earlier.

    A trace stops here, and starts again once the function has run. That gives another function,
    which drops the state again if the call turns out not to come so far.
    """
    make()


def initialize(variable: Operand, make: Callable[[], Any]) -> None:
    """Give a variable the first values `make()`, unseen by gradients."""
    if isinstance(variable, Value):
        if not variable.persistable:
            raise invalid_argument(f"got {variable!r} to initialize, expected a parameter")
        create(make, variable._spec, variable.name)  # one name is one variable
        return
    with _at_once(), setting(SCOPED_PLACE, variable.place):
        write_in_place(variable, make())


def read(source: Any) -> np.ndarray:
    """Return a copy of the present elements of a variable, a tensor or an array."""
    if isinstance(source, Value) and source.persistable:
        name, source = source.name, SCOPE.get().find_var(source.name)
        if source is None:
            raise precondition_not_met(f"{name!r} has no value yet; run the startup Program first")
    return np.array(source)


def load(variable: Operand, array: np.ndarray) -> None:
    """Replace a variable's present elements with an array of its shape."""
    if variable.dtype.is_float8 and array.dtype == np.int8:  # the bits, as checkpoints hold them
        array = array.view(variable.dtype.numpy)
    array = host_array(array, variable.dtype)
    if isinstance(variable, Value):
        holder = SCOPE.get().var(variable.name)
        holder.set(array, holder._spec and holder._spec.place)
    else:
        initialize(variable, lambda: EAGER.constant(array))


def _derived(source: Any, make: Callable[[], Any], dtype: DType) -> Any:
    """Return a new variable of the Program that is like `source`, and starts as `make()`."""
    name, is_parameter = unique_name(source.name), isinstance(source, Trainable)
    spec = source._spec.like(dtype=dtype)
    twin = create(make, spec, name, is_parameter, not source.stop_gradient)
    settings = {k: v for k, v in vars(source).items() if k not in vars(twin)}
    vars(twin).update(copy.deepcopy(settings))
    return twin


def lasting(tensor: Any) -> Any:
    """Return a buffer that keeps what is written to it.

    A Value made from no input becomes a variable.
    """
    if not isinstance(tensor, Value) or tensor.persistable or not is_known(*tensor.dims):
        return tensor
    program = tensor._recorder
    if not isinstance(program, Program):  # under `to_static`, it is a tensor once the call ends
        return tensor
    result = program.current(tensor._var)
    nodes, used = prune(program.nodes, [result])
    if not used.isdisjoint([*program.state, *(x._var for x in program.feeds.values())]):
        return tensor
    return _derived(tensor, lambda: replay(Graph([], nodes, [result]), [])[0], tensor.dtype)


def reassigned(buffer: Any, value: Any) -> Any:
    """Return what a buffer is after `layer.buffer = value`.

    A Program's variable takes it as an update.
    """
    is_update = isinstance(buffer, Value) and buffer.persistable and value is not buffer
    return write_in_place(buffer, value) if is_update and value is not None else value


def duplicate(tensor: Any, memo: dict[int, Any]) -> Any:
    """Return a deep copy that does not copy a Value's whole Program."""
    if isinstance(tensor, Value) and id(tensor) not in memo:
        twin = _derived(tensor, lambda: tensor, tensor.dtype) if tensor.persistable else tensor
        memo[id(tensor)] = twin
    return copy.deepcopy(tensor, memo)


def converted(tensor: Any, dtype: DType, place: Place | None) -> Any:
    """Return the tensor in another dtype or place.

    An eager one stays the object that optimizers hold.
    """
    if isinstance(tensor, Value):  # its place is the Executor's
        if tensor.persistable and dtype is not tensor.dtype:
            return _derived(tensor, lambda: tensor, dtype)
        return ops.convert(tensor, dtype)
    place = place or tensor.place
    if (dtype, place) == (tensor.dtype, tensor.place):
        return tensor

    def move(x: Tensor) -> Tensor:
        with _at_once():
            return transfer(ops.cast(x, dtype), place)

    moved, grad, stop_gradient = move(tensor), tensor.grad, tensor.stop_gradient
    tensor._hold(moved._array, moved._spec)
    tensor.stop_gradient = stop_gradient
    if grad is not None:
        tensor.grad = move(grad)
    return tensor


def widen_gradient(tensor: Operand) -> None:
    """Have an eager leaf hold its gradient, and add to it, in float32 at least."""
    if leaf := vars(tensor).get("_leaf"):
        leaf.__class__, leaf.grad = WideLeaf, leaf.grad
