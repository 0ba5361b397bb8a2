"""An OpTest's `inputs`, `attrs` and `outputs`, as one function of tensors and its results."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import as_tuple
from paddle.interop.paddle_ops.binding import Binding, Misfit, is_axis
from paddle.interop.paddle_ops.calls import find_old, old_binding, result_positions
from paddle.interop.paddle_ops.functions import forced, public_function
from paddle.interop.paddle_ops.schema import ops_named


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


def _integers(slot: Any) -> Any:
    if _is_list_of_pairs(slot):
        return [int(np.squeeze(x)) for _, x in slot]
    return np.squeeze(slot).tolist()


def functions_for(op_type: str) -> list[Callable[..., Any]]:
    """Return the public functions and the built-in ops that may stand for an op type."""
    entries = sorted(ops_named([op_type]), key=lambda op: (op.name != op_type, op.name))
    functions = [
        public_function(op_type),
        *(x for op in entries if op.is_built_in for x in (public_function(op.name), op)),
        None if entries else public_function(re.sub("_v2$|2$", "", op_type)),
    ]
    return list(filter(None, functions))


def bind(
    api: Callable[..., Any] | None, op_type: str, inputs: Sequence[str], attrs: Mapping[str, Any]
) -> tuple[Binding, bool]:
    """Return the first binding that fits, and whether it is to the op's schema.

    They are to `api` by name, a user's op, the schema, a function of that name, and `api` in order.
    """
    own = sorted((x for x in ops_named([op_type]) if not x.is_built_in), key=lambda op: op.name)
    schema = find_old(op_type)
    slots = schema.parameters or () if schema else ()
    renamed = {alias: slot.name for slot in slots for alias in slot.aliases}
    renamed |= {old: new for op in own for old, new in op.legacy_arguments.items()}

    def to(function: Any, defaults: Any = (), in_order: bool = False) -> Callable[[], Binding]:
        return lambda: Binding(function, inputs, attrs, renamed, dict(defaults), in_order)

    def to_schema() -> Binding:
        return old_binding(op_type, inputs, attrs)

    attempts = [to(api)] if api else []
    for op in own:  # one that was renamed has the old defaults under its old name alone
        is_old = op_type in (op.legacy_names or [op.name])
        attempts.append(to(op, op.legacy_defaults if is_old else ()))
    attempts += [to_schema] if schema else []
    attempts += map(to, functions_for(op_type))
    attempts += [to(api, in_order=True)] if api else []
    problems = []
    for attempt in attempts:
        try:
            return attempt(), attempt is to_schema
        except Misfit as misfit:
            problems.append(str(misfit))
    problems.append(f"got op_type {op_type!r}, expected a registered op's name or a python_api")
    raise invalid_argument(f"OpTest: {problems[0]}")


class OpCase:
    """Called with a tensor for each input array, it gives a tensor for each output.

    `returned` names the outputs that `api` gives, in order, if it does not give them all.
    """

    def __init__(
        self,
        op_type: str | None,
        inputs: Mapping[str, Any],
        attrs: Mapping[str, Any],
        outputs: Mapping[str, Any],
        api: Callable[..., Any] | None = None,
        returned: Sequence[str] | None = None,
    ) -> None:
        # The shapes of a Program depend on its axes, so those cannot be fed.
        axes = {slot: _integers(inputs[slot]) for slot in inputs if is_axis(slot)}
        inputs, attrs = {k: v for k, v in inputs.items() if k not in axes}, {**attrs, **axes}
        self.inputs = Slots(inputs)
        # XShape is bookkeeping of Paddle's kernels, which no function returns.
        self.outputs = Slots({slot: x for slot, x in outputs.items() if slot != "XShape"})
        self.binding, is_declared = bind(api, op_type or "", list(inputs), attrs)
        if not set(returned or ()) & {*self.outputs.members, *self.outputs.arrays}:
            returned = None  # some files give a placeholder
        #: The outputs that the function should give.
        self.expected = self.outputs.expand(returned or self.outputs.members, strict=False)
        #: The positions of the outputs among the results of an op of the schema.
        self.positions: dict[str, int] = {}
        if is_declared and (schema := find_old(op_type or "")):
            self.positions = result_positions(schema, self.outputs.members)
            returned = list(self.positions)
        #: The names of its results, in order.
        self.order = self.outputs.expand(returned or self.outputs.members, strict=False)

    def __call__(self, *tensors: Any) -> list[Any]:
        named = dict(zip(self.inputs.arrays, tensors, strict=True))
        slots = {
            slot: [named[name] for name in names] if slot in self.inputs.lists else named[slot]
            for slot, names in self.inputs.members.items()
        }
        returned = self.binding(slots)
        if self.positions:
            returned = [forced(returned[n]) for n in self.positions.values() if n < len(returned)]
        results = [x for item in as_tuple(returned) for x in as_tuple(item) if x is not None]
        assert len(results) <= len(self.order), f"got {len(results)} results, expected {self.order}"
        return results

    def result(self, results: Sequence[Any], name: str) -> Any:
        """The result that stands for an output."""
        assert name in self.order[: len(results)], (
            f"got {len(results)} results, and none for {name}"
        )
        return results[self.order.index(name)]
