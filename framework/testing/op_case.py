"""An OpTest's `inputs`, `attrs` and `outputs`, as one function of tensors and its results."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine.graph.recorder import as_tuple
from paddle.ops import TABLE, Op
from paddle.ops.table import find_ops

#: Attributes that choose among Paddle's kernels for one result.
_KERNEL_HINTS = ("use_cudnn", "use_mkldnn", "use_onednn", "use_xpu")
_RENAMED_ATTRS = {
    "dim": "axis",
    "keep_dim": "keepdim",
    "keepdims": "keepdim",
    "trans_x": "transpose_x",
    "trans_y": "transpose_y",
}


def as_array(data: Any) -> np.ndarray:
    """uint16 stands for the bits of bfloat16."""
    array = np.asarray(data)
    return array.view(dtypes.bfloat16.numpy) if array.dtype == np.uint16 else array


def _is_list_of_pairs(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, tuple) and isinstance(item[0], str) for item in value
    )


class Slots:
    """Arrays by name. A slot holds one array of its own name, or a list of (name, array)."""

    def __init__(self, slots: Mapping[str, Any]) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.members: dict[str, list[str]] = {}
        self.lists = {slot for slot, value in slots.items() if _is_list_of_pairs(value)}
        for slot, value in slots.items():
            pairs = value if slot in self.lists else [(slot, value)]
            self.members[slot] = [pair[0] for pair in pairs]
            for name, data, *lod in pairs:
                if lod or isinstance(data, tuple) or data is None:
                    raise invalid_argument(f"OpTest: {name!r} is not a plain array, without LoD")
                if name in self.arrays:
                    raise invalid_argument(f"OpTest: two arrays are named {name!r}")
                self.arrays[name] = as_array(data)

    def expand(self, names: str | Iterable[str] | None, strict: bool = True) -> list[str]:
        """The names of arrays, given those of arrays or slots, which with `strict` must exist."""
        expanded = []
        for name in [names] if isinstance(names, str) else names or ():
            if strict and name not in self.members and name not in self.arrays:
                raise invalid_argument(f"OpTest: got {name!r}, expected one of {list(self.arrays)}")
            expanded += self.members.get(name, [name])
        return expanded


def entry_for(op_type: str | None) -> Op:
    """The entry of that name, or else the first that has it as a legacy name."""
    found = find_ops([op_type or ""])
    if not found:
        raise invalid_argument(
            f"OpTest: got op_type {op_type!r}, expected a registered op's name or a python_api"
        )
    return TABLE.get(op_type or "") or next(op for op in TABLE.values() if op in found)


def _attributes(attrs: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes of Paddle's ops, under the names of a function's parameters."""
    renamed = {}
    for name, value in attrs.items():
        new = _RENAMED_ATTRS.get(name, name)
        if name in parameters or name not in _KERNEL_HINTS:
            renamed[new if name not in parameters and new in parameters else name] = value
    if "reduce_all" not in parameters and renamed.pop("reduce_all", False):
        renamed["axis"] = None
    if "axis" not in parameters and renamed.get("axis") == -1:  # ordinary broadcasting
        del renamed["axis"]
    return renamed


class OpCase:
    """Called with a tensor for each input array, it gives a tensor for each output."""

    def __init__(
        self,
        api: Callable[..., Any],
        inputs: Mapping[str, Any],
        attrs: Mapping[str, Any],
        outputs: Mapping[str, Any],
    ) -> None:
        self.api, self.inputs, self.outputs = api, Slots(inputs), Slots(outputs)
        self.signature = inspect.signature(api.entry() if isinstance(api, Op) else api)
        self.attrs = _attributes(attrs, self.signature.parameters)

    def __call__(self, *tensors: Any) -> list[Any]:
        named = dict(zip(self.inputs.arrays, tensors, strict=True))
        slots = {
            slot: [named[name] for name in names] if slot in self.inputs.lists else named[slot]
            for slot, names in self.inputs.members.items()
        }
        bound = self._bind(slots)
        returned = self.api(*bound.args, **bound.kwargs)
        results = [x for item in as_tuple(returned) for x in as_tuple(item) if x is not None]
        assert len(results) <= len(self.outputs.arrays), (
            f"got {len(results)} results, expected {list(self.outputs.arrays)}"
        )
        return results

    def _bind(self, slots: dict[str, Any]) -> inspect.BoundArguments:
        """Attributes go by name. So do inputs such as X for `x`; the others go in order."""
        arguments: dict[str, Any] = {}
        attrs, parameters = dict(self.attrs), self.signature.parameters
        for name, parameter in parameters.items():
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                if name in attrs:
                    arguments[name] = attrs.pop(name)
                elif slot := next((slot for slot in slots if slot.lower() == name), None):
                    arguments[name] = slots.pop(slot)
        for name, parameter in parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                arguments[name], attrs = attrs, {}
            elif parameter.kind is parameter.VAR_POSITIONAL:
                rest = tuple(slots.pop(slot) for slot in list(slots))
                is_entry = isinstance(self.api, Op)  # which takes a list's tensors one by one
                arguments[name] = sum(map(as_tuple, rest), ()) if is_entry else rest
            elif slots and name not in (*arguments, "name", "out"):
                arguments[name] = slots.pop(next(iter(slots)))
        if slots or attrs:
            raise invalid_argument(
                f"OpTest: got {[*slots, *attrs]}, which fit no parameter in {list(parameters)}"
            )
        return inspect.BoundArguments(self.signature, arguments)

    def result(self, results: list[Any], name: str) -> Any:
        """The result that stands for an output. They come in the outputs' order."""
        position = list(self.outputs.arrays).index(name)
        assert position < len(results), f"got {len(results)} results, and none for {name}"
        return results[position]
