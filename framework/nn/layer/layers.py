"""The base class of models and their parts."""

from __future__ import annotations

import copy
import re
import textwrap
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike, as_dtype, as_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import HookHandle, Operand, Trainable, mode, unique_name, variables
from paddle.framework import get_default_dtype
from paddle.ops import Spec
from paddle.tensor.conventions import public_with

from ..parameter import Parameter, new_parameter
from ..utils.weight_norm_hook import apply_asked_weight_norm
from .members import BUFFER, KINDS, PARAMETER, SUBLAYER, Members
from .state import Stateful

__all__ = ["Layer", "Module", "Parameter"]

_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")


@dataclass
class _Hook:
    function: Callable[..., Any]
    with_kwargs: bool
    always_call: bool = False

    def __call__(self, layer: Layer, args: Any, kwargs: Any, *output: Any) -> Any:
        return self.function(layer, args, *[kwargs] * self.with_kwargs, *output)


def _add_hook(hooks: OrderedDict[Any, Any], hook: _Hook, prepend: bool) -> HookHandle:
    handle = HookHandle(hooks, hook)
    hooks.move_to_end(next(reversed(hooks)), last=not prepend)
    return handle


class HookRemoveHelper(HookHandle):
    """A handle for a hook that a library then puts in its own table, under `_hook_id`."""

    def __init__(self, hooks: dict[Any, Any]) -> None:
        self._hooks = hooks
        self._key = self._hook_id = object()


class Layer(Stateful):
    """A function with parameters. A subclass makes them in `__init__` and defines `forward`.

    Parameters, tensors and layers that are assigned to attributes become its members.
    """

    training = True
    #: Whether `amp.decorate` converts this layer's own weights.
    _cast_to_low_precision = True
    #: Model libraries ask it for the default dtype.
    _helper = SimpleNamespace(get_default_dtype=get_default_dtype)

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        self._members: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
        self._saved_buffers: set[str] = set()
        self._forward_pre_hooks: OrderedDict[Any, _Hook] = OrderedDict()
        self._forward_post_hooks: OrderedDict[Any, _Hook] = OrderedDict()
        self._state_dict_hooks = OrderedDict()
        self._full_name = unique_name(
            name_scope or _WORD_START.sub("_", type(self).__name__).lower()
        )
        self._dtype = as_dtype(dtype).label

    def full_name(self) -> str:
        """A name that no other layer has, such as "linear_0"."""
        return self._full_name

    # Calling

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """What calling the layer computes. Subclasses define it."""
        raise NotImplementedError(f"{type(self).__name__} defines no forward method")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks or self._forward_post_hooks:
            return self._call_with_hooks(args, kwargs)
        return self.forward(*args, **kwargs)

    def _call_with_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        output, pending = None, list(self._forward_post_hooks.values())
        try:
            for hook in list(self._forward_pre_hooks.values()):
                result = hook(self, args, kwargs)
                if result is not None and hook.with_kwargs:
                    args, kwargs = result
                elif result is not None:
                    args = result if isinstance(result, tuple) else (result,)
            output = self.forward(*args, **kwargs)
            pending = list(self._forward_post_hooks.values())
            while pending:
                result = pending.pop(0)(self, args, kwargs, output)
                output = output if result is None else result
            return output
        finally:
            for hook in pending:
                if hook.always_call:
                    hook(self, args, kwargs, output)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookHandle:
        """Call `hook(layer, inputs)` before `forward`. It may return other inputs.

        `with_kwargs` makes that `hook(layer, inputs, kwargs)`, which may return both.
        """
        return _add_hook(self._forward_pre_hooks, _Hook(hook, with_kwargs), prepend)

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookHandle:
        """Call `hook(layer, inputs, output)` after `forward`. It may return another output.

        `with_kwargs` puts those before the output, and `always_call` calls it after an error too.
        """
        return _add_hook(self._forward_post_hooks, _Hook(hook, with_kwargs, always_call), prepend)

    register_forward_hook = register_forward_post_hook

    def train(self, mode: bool = True) -> Self:
        """Set `training`, which layers such as Dropout follow, here and in all sublayers."""
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def eval(self) -> Self:
        """Clear `training` here and in all sublayers."""
        for layer in self.sublayers(include_self=True):
            layer.training = False
        return self

    # Adding members

    def _kind_held(self, name: str) -> str | None:
        members = vars(self).get("_members", {})
        return next((kind for kind in members if name in members[kind]), None)

    def _set_member(self, kind: str, name: str, member: Any) -> None:
        if "_members" not in vars(self):
            raise invalid_argument(
                f"{type(self).__name__}: call super().__init__() before adding the {kind} {name!r}"
            )
        if not isinstance(name, str) or not name:
            raise invalid_type(f"got {name!r} as the name of a {kind}, expected a string")
        if not (member is None or isinstance(member, _CLASSES[kind])):
            raise invalid_type(
                f"got a {type(member).__name__} for the {kind} {name!r}, expected a "
                f"{'Tensor' if kind == BUFFER else kind} or None"
            )
        Members(self, kind)[name] = member
        if kind == PARAMETER:
            apply_asked_weight_norm(self, name)

    def __getattr__(self, name: str) -> Any:
        """Members are plain attributes, but programs call this to get one by its name."""
        if held := self._kind_held(name):
            return self._members[held][name]
        return object.__getattribute__(self, name)  # whose error says what a property lacked

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(getattr(type(self), name, None), property):
            held = self._kind_held(name)
            if isinstance(value, Trainable | Layer):
                self._set_member(SUBLAYER if isinstance(value, Layer) else PARAMETER, name, value)
                if self._kind_held(name) == BUFFER:  # weight normalisation has taken it over
                    return
            elif held == BUFFER and name in self._saved_buffers:
                value = variables.reassigned(self._buffers[name], value)
                self._set_member(BUFFER, name, value)
            elif held in (PARAMETER, SUBLAYER):
                self._set_member(held, name, value)
            elif isinstance(value, Operand):
                self._set_member(BUFFER, name, value)
            elif held:
                del self._buffers[name]
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if held := self._kind_held(name):
            del Members(self, held)[name]
            self._saved_buffers.discard(name)
        else:
            object.__delattr__(self, name)

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Any = None,
        device: PlaceLike | None = None,
    ) -> Any:
        """A new parameter to assign to an attribute, or None if `attr` is False."""
        return new_parameter(
            self._full_name, shape, attr, dtype, is_bias, default_initializer, device
        )

    def add_parameter(self, name: str, parameter: Any) -> Any:
        """Hold a parameter under a name, and return it."""
        self._set_member(PARAMETER, name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        """Hold a layer under a name, and return it."""
        self._set_member(SUBLAYER, name, sublayer)
        return sublayer

    def register_parameter(self, name: str, param: Any) -> None:
        """`add_parameter`, by PyTorch's name."""
        self.add_parameter(name, param)

    def add_module(self, name: str, module: Any) -> None:
        """`add_sublayer`, by PyTorch's name."""
        self.add_sublayer(name, module)

    register_module = add_module

    def set_sublayer(self, target: str, layer: Layer, strict: bool = False) -> None:
        """Put a layer at a dotted path. If `strict`, there has to be one there already."""
        path, _, name = target.rpartition(".")
        if not name or not isinstance(layer, Layer):
            raise invalid_argument(
                f"set_sublayer: got {target!r} and a {type(layer).__name__}, expected a path and "
                "a Layer"
            )
        parent = self.get_sublayer(path)
        if strict or getattr(parent, name, None) is not None:
            parent.get_sublayer(name)
        parent.add_sublayer(name, layer)

    set_submodule = set_sublayer

    def create_tensor(
        self,
        name: str | None = None,
        persistable: bool | None = None,
        dtype: DTypeLike | None = None,
    ) -> Any:
        """A 0-D zero that is named after this layer, to hold a value that is not trained."""
        full_name = f"{self._full_name}.{name}" if name else unique_name(f"{self._full_name}.var")
        tensor = variables.filled(0, Spec((), dtype or self._dtype), full_name)
        return tensor if persistable else ops.copy(tensor)

    create_variable = create_tensor

    @public_with(persistent="persistable")
    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        """Hold a tensor that is not trained. A persistable one is part of `state_dict`."""
        self._set_member(BUFFER, name, variables.lasting(tensor))
        (self._saved_buffers.add if persistable else self._saved_buffers.discard)(name)

    def _obtain_parameters_buffers(self) -> dict[str, Any]:
        return self._state_dict_impl(use_hook=False)

    def _to_impl(
        self,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
        include_sublayers: bool = True,
        floating_only: bool = False,
    ) -> Self:
        """Move and cast in place. Libraries that replace `to` call this."""
        layers = self.sublayers(include_self=True) if include_sublayers else [self]
        wanted = None if dtype is None else as_dtype(dtype)
        if wanted and not floating_only:
            self._convert_members(layers, lambda x: (wanted, None))
        return self._move_members(layers, None if device is None else as_place(device), wanted)

    # Gradients

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Set the gradients of all parameters to zeros, or to None."""
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set the gradients of all parameters to None, or to zeros."""
        self.clear_gradients(not set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Train all parameters, or freeze them."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    # Copying and printing

    def __getstate__(self) -> dict[str, Any]:
        return vars(self).copy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        if compiled := getattr(vars(self).get("forward"), "_for_copy", None):  # see `to_static`
            vars(twin)["forward"] = compiled(self, twin)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        for tensor in (*self._members[PARAMETER].values(), *self._members[BUFFER].values()):
            variables.duplicate(tensor, memo)
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        if len(lines) < 2 and not self._members[SUBLAYER]:
            return f"{self._get_name()}({''.join(lines)})"
        lines += [f"({name}): {layer!r}" for name, layer in self._members[SUBLAYER].items()]
        body = textwrap.indent("\n".join(lines), "  ")
        return f"{self._get_name()}(\n{body}\n)"


Module = Layer

_CLASSES = {PARAMETER: Trainable, BUFFER: Operand, SUBLAYER: Layer}


def in_declarative_mode() -> bool:
    """Whether eager code is being recorded, by `to_static` or for an export."""
    return mode.is_tracing()
