"""The part of `Layer` that reads, loads and converts its tensors."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from paddle.devices import DType, DTypeLike, Place, PlaceLike, as_dtype, as_place, dtypes
from paddle.devices.errors import invalid_type
from paddle.engine import HookHandle, Operand, variables
from paddle.tensor.conventions import public_with

from ..initializer.lazy_init import forgo_initializer
from .members import BUFFER, PARAMETER, SUBLAYER
from .tree import Tree

State = dict[str, Any]
Classes = type | Sequence[type] | None


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Stateful(Tree):
    _dtype: str
    _state_dict_hooks: dict[Any, Callable[[State], State | None]]

    def register_state_dict_hook(self, hook: Callable[[State], State | None]) -> HookHandle:
        """Call `hook(state)` when `state_dict` has added this layer. It may return another dict."""
        return HookHandle(self._state_dict_hooks, hook)

    def _state_dict_impl(
        self,
        destination: State | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        include_non_persistable_buffer: bool = False,
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> State:
        def collect(layer: Stateful, prefix: str, state: State, above: tuple[Any, ...]) -> State:
            buffers = [
                item
                for item in layer._members[BUFFER].items()
                if include_non_persistable_buffer or item[0] in layer._saved_buffers
            ]
            for name, tensor in [*layer._members[PARAMETER].items(), *buffers]:
                if tensor is not None:
                    state[prefix + name] = tensor if keep_vars else tensor.detach()
            for name, child in layer._members[SUBLAYER].items() if include_sublayers else ():
                if child is not None and child not in above:
                    state = collect(child, f"{prefix}{name}.", state, (*above, child))
            for hook in list(layer._state_dict_hooks.values()) if use_hook else ():
                result = hook(state)
                state = state if result is None else result
            return state

        state = OrderedDict() if destination is None else destination
        return collect(self, structured_name_prefix, state, (self,))

    @public_with(prefix="structured_name_prefix")
    def state_dict(
        self,
        destination: State | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> State:
        """Parameters and persistable buffers by dotted path. They are not copies."""
        where = destination, include_sublayers, structured_name_prefix
        return self._state_dict_impl(*where, False, use_hook, keep_vars)

    def to_static_state_dict(
        self,
        destination: State | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> State:
        """`state_dict` with all buffers, persistable or not."""
        where = destination, include_sublayers, structured_name_prefix
        return self._state_dict_impl(*where, True, use_hook, keep_vars)

    def _match_state_dict(
        self, state: Mapping[str, Any], by_path: bool
    ) -> tuple[State, dict[str, str]]:
        """The tensor for each key that fits, and what is wrong for each path that gets nothing."""
        matches, faults = {}, {}
        for path, tensor in self._state_dict_impl(use_hook=False).items():
            key = path if by_path else tensor.name
            shape = _shape(state[key]) if key in state else None
            if shape == list(tensor.dims):
                matches[key] = tensor
            else:
                got = f"got shape {shape}, expected shape {tensor.shape}"
                # Libraries that load shards tell these warnings by their words.
                faults[path] = got if key in state else f"{key} is not found in the provided dict."
        return matches, faults

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy tensors or arrays in, by path or by `name`. Gives the missing and unexpected keys.

        An entry that is absent or has another shape is skipped with a warning, and is missing.
        """
        matches, faults = self._match_state_dict(state_dict, use_structured_name)
        for path, fault in faults.items():
            warnings.warn(f"Skip loading for {path}: {fault}", stacklevel=2)
        _copy_in(matches, state_dict)
        return list(faults), [key for key in state_dict if key not in matches]

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """`set_state_dict`, but if `strict`, a key that does not fit is an error and nothing loads.

        With `assign`, each tensor takes the dtype and place of the one given.
        """
        matches, faults = self._match_state_dict(state_dict, True)
        unexpected = [key for key in state_dict if key not in matches]
        if strict and (faults or unexpected):
            lines = [f"Missing key {path!r}: {fault}" for path, fault in faults.items()]
            lines += [f"Unexpected key {key!r}" for key in unexpected if key not in faults]
            title = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n  ".join([title, *lines]))
        if assign:
            given = {x: state_dict[key] for key, x in matches.items()}
            specs = {x: y._spec for x, y in given.items() if isinstance(y, Operand)}
            self._convert_members(
                self.modules(), lambda x: ((like := specs.get(x, x._spec)).dtype, like.place)
            )
            matches = self._match_state_dict(state_dict, True)[0]
        _copy_in(matches, state_dict)
        return IncompatibleKeys(list(faults), unexpected)

    def _convert_members(
        self, layers: Iterable[Any], target: Callable[[Any], tuple[DType, Place | None]]
    ) -> Self:
        done: dict[Any, Any] = {}
        for layer in layers:
            for members in layer._parameters, layer._buffers:
                for name, x in members.items():
                    if x is not None and x not in done:
                        done[x] = variables.converted(x, *target(x))
                    members[name] = done.get(x)
        return self

    def _move_members(self, layers: list[Any], place: Place | None, dtype: DType | None) -> Self:
        for layer in layers:
            layer._dtype = dtype.label if dtype else layer._dtype
        return self._convert_members(
            layers,
            lambda x: (dtype if dtype and x.dtype.kind in ("f", dtype.kind) else x.dtype, place),
        )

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
        return self._move_members(self.sublayers(include_self=True), place, wanted)

    def astype(self, dtype: DTypeLike | None = None) -> Self:
        """Cast all float parameters and buffers in place, or to an integer dtype, all of them."""
        return (
            self.to(dtype=dtype)
            if dtype is None or as_dtype(dtype).is_inexact
            else self.type(dtype)
        )

    def _cast_except(self, dtype: DType, excluded: Classes) -> Self:
        kinds = tuple(excluded) if isinstance(excluded, Sequence) else excluded or ()
        return self._move_members(
            [x for x in self.modules() if not isinstance(x, kinds)], None, dtype
        )

    def float16(self, excluded_layers: Classes = None) -> Self:
        """Cast to float16, except in layers of these classes: by default, `BatchNorm`."""
        return self._cast_except(dtypes.float16, _or_batch_norm(excluded_layers))

    def bfloat16(self, excluded_layers: Classes = None) -> Self:
        """Cast to bfloat16, except in layers of these classes: by default, `BatchNorm`."""
        return self._cast_except(dtypes.bfloat16, _or_batch_norm(excluded_layers))

    def float(self, excluded_layers: Classes = None) -> Self:
        """Cast to float32, except in layers of these classes."""
        return self._cast_except(dtypes.float32, excluded_layers)

    def half(self) -> Self:
        """Cast every layer to float16."""
        return self.to(dtype=dtypes.float16)

    def double(self) -> Self:
        """Cast every layer to float64."""
        return self.to(dtype=dtypes.float64)

    def type(self, dst_type: DTypeLike) -> Self:
        """Cast all parameters and buffers in place, integers too."""
        dtype = as_dtype(dst_type)
        self._convert_members(self.modules(), lambda x: (dtype, None))
        return self.to(dtype=dtype) if dtype.is_inexact else self

    def cpu(self) -> Self:
        """Move to the CPU."""
        return self.to("cpu")

    def cuda(self, device: PlaceLike | int | None = None) -> Self:
        """Move to a GPU, given by its number or its place."""
        return self.to(_numbered("gpu", device))

    def xpu(self, device: PlaceLike | int | None = None) -> Self:
        """Move to an XPU, given by its number or its place."""
        return self.to(_numbered("xpu", device))


def _shape(source: Any) -> list[Any]:
    return list(source.dims if isinstance(source, Operand) else np.shape(source))


def _copy_in(matches: State, state: Mapping[str, Any]) -> None:
    """All is read before anything is written, since `state` may hold the layer's own tensors."""
    arrays = [variables.read(state[key]) for key in matches]
    for tensor, array in zip(matches.values(), arrays, strict=True):
        forgo_initializer(tensor)
        variables.load(tensor, array)


def _or_batch_norm(classes: Classes) -> Classes:
    from paddle import nn  # which is made of layers

    return nn.BatchNorm if classes is None else classes


def _numbered(kind: str, device: PlaceLike | int | None) -> PlaceLike:
    return kind if device is None else f"{kind}:{device}" if isinstance(device, int) else device
