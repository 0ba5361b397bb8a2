"""The base class of models and their parts."""

from __future__ import annotations

import copy
import re
import textwrap
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from paddle.devices import DType, DTypeLike, PlaceLike, as_dtype, as_place, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import variables
from paddle.engine.eager.autograd import HookHandle
from paddle.engine.graph.names import unique_name
from paddle.engine.graph.operand import Operand, Trainable

from ..parameter import new_parameter
from .members import BUFFER, KINDS, PARAMETER, SUBLAYER, Members

__all__ = ["Layer"]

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


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Layer:
    """A function with parameters. A subclass makes them in `__init__` and defines `forward`.

    Parameters, tensors and layers that are assigned to attributes become its members.
    """

    training = True

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        self._members: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
        self._saved_buffers: set[str] = set()
        self._forward_pre_hooks: OrderedDict[Any, _Hook] = OrderedDict()
        self._forward_post_hooks: OrderedDict[Any, _Hook] = OrderedDict()
        self._full_name = unique_name(
            name_scope or _WORD_START.sub("_", type(self).__name__).lower()
        )
        self._dtype = as_dtype(dtype).label

    def full_name(self) -> str:
        """A name that no other layer has, such as "linear_0"."""
        return self._full_name

    # Calling

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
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

    _parameters = property(lambda self: Members(self, PARAMETER))
    _buffers = property(lambda self: Members(self, BUFFER))
    _sub_layers = property(lambda self: Members(self, SUBLAYER))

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

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(getattr(type(self), name, None), property):
            held = self._kind_held(name)
            if isinstance(value, Trainable | Layer):
                self._set_member(SUBLAYER if isinstance(value, Layer) else PARAMETER, name, value)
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

    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        """Hold a tensor that is not trained. A persistable one is part of `state_dict`."""
        self._set_member(BUFFER, name, variables.lasting(tensor))
        (self._saved_buffers.add if persistable else self._saved_buffers.discard)(name)

    # Walking members

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """The direct sublayers, each once."""
        return _distinct(self._members[SUBLAYER].items())

    def children(self) -> Iterator[Layer]:
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Layer] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Layer]]:
        """All layers below this one with their dotted paths, parents first."""
        seen = set() if layers_set is None else layers_set
        if include_self:
            if self in seen:
                return
            yield prefix, self
        seen.add(self)
        for name, layer in list(self._members[SUBLAYER].items()):
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)
        if not remove_duplicate:  # then only a layer that holds its own ancestor is left out
            seen.remove(self)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _layers(self, prefix: str, deep: bool, distinct: bool) -> Iterable[tuple[str, Layer]]:
        return self.named_sublayers(prefix, True, None, distinct) if deep else [(prefix, self)]

    def _named(
        self, kind: str, prefix: str, deep: bool, distinct: bool
    ) -> Iterator[tuple[str, Any]]:
        members = (
            (_join(path, name), member)
            for path, layer in self._layers(prefix, deep, distinct)
            for name, member in list(layer._members[kind].items())
            if member is not None
        )
        return _distinct(members) if distinct else members

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        return self._named(PARAMETER, prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        return [p for _, p in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        return self._named(BUFFER, prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def apply(self, fn: Callable[[Layer], Any]) -> Self:
        """Call `fn` on every sublayer, children first, and then on this layer."""
        for layer in list(self.children()):
            layer.apply(fn)
        fn(self)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Set the gradients of all parameters to zeros, or to None."""
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    # State

    def state_dict(
        self,
        destination: dict[str, Any] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Any]:
        """Parameters and persistable buffers by dotted path. They are not copies."""
        state = OrderedDict() if destination is None else destination
        for path, layer in self._layers("", include_sublayers, distinct=False):
            saved = [x for x in layer._members[BUFFER].items() if x[0] in layer._saved_buffers]
            for name, tensor in [*layer._members[PARAMETER].items(), *saved]:
                if tensor is not None:
                    key = structured_name_prefix + _join(path, name)
                    state[key] = tensor if keep_vars else tensor.detach()
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy tensors or arrays in, by path or by `name`. Gives the missing and unexpected keys.

        An entry that is absent or has another shape is skipped with a warning, and is missing.
        """
        missing, matches = [], {}
        for path, tensor in self.state_dict().items():
            key = path if use_structured_name else tensor.name
            array = variables.read(state_dict[key]) if key in state_dict else None
            if array is not None and array.shape == tensor.dims:
                matches[key] = tensor, array
                continue
            missing.append(path)
            got = "nothing" if array is None else f"shape {list(array.shape)}"
            warnings.warn(
                f"Skip loading for {path}: got {got}, expected shape {tensor.shape}", stacklevel=2
            )
        for tensor, array in matches.values():
            variables.load(tensor, array)
        return missing, [key for key in state_dict if key not in matches]

    set_dict = load_dict = set_state_dict

    def to(
        self,
        device: PlaceLike | DType | None = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Self:
        """Move all parameters and buffers, and cast the floats among them, in place."""
        if isinstance(device, DType) or device in [kind.label for kind in dtypes.INEXACT]:
            device, dtype = None, device
        place = None if device is None else as_place(device)
        wanted = None if dtype is None else as_dtype(dtype)
        if wanted and not wanted.is_inexact:
            raise invalid_type(f"Layer.to: got dtype {wanted.label}, expected a float or complex")
        done: dict[Any, Any] = {}
        for layer in self.sublayers(include_self=True):
            layer._dtype = wanted.label if wanted else layer._dtype
            for members in layer._parameters, layer._buffers:
                for name, x in members.items():
                    if x is not None and x not in done:
                        kind = wanted if wanted and x.dtype.kind in ("f", wanted.kind) else x.dtype
                        done[x] = variables.converted(x, kind, place)
                    members[name] = done.get(x)
        return self

    def astype(self, dtype: DTypeLike | None = None) -> Self:
        """Cast all float parameters and buffers in place."""
        return self.to(dtype=dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        for tensor in (*self._members[PARAMETER].values(), *self._members[BUFFER].values()):
            variables.duplicate(tensor, memo)
        state: Any = copy.deepcopy(self.__getstate__(), memo)
        getattr(twin, "__setstate__", vars(twin).update)(state)
        return twin

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        if len(lines) < 2 and not self._members[SUBLAYER]:
            return f"{type(self).__name__}({''.join(lines)})"
        lines += [f"({name}): {layer!r}" for name, layer in self._members[SUBLAYER].items()]
        body = textwrap.indent("\n".join(lines), "  ")
        return f"{type(self).__name__}(\n{body}\n)"


_CLASSES = {PARAMETER: Trainable, BUFFER: Operand, SUBLAYER: Layer}


def _distinct(members: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {id(None)}
    for name, member in members:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member
