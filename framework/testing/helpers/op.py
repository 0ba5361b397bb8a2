"""One op that runs on the variables of a scope."""

from typing import Any

import numpy as np

from paddle.devices import PlaceLike, as_place
from paddle.static import Scope

from ..op_case import OpCase
from ..running import run_eagerly


class Operator:
    """`Operator("scale", X="x", Out="y", scale=2.0)` reads the variable x and writes y.

    A keyword with a capital that gives a name, or a list of them, is a slot. Others are attributes.
    """

    def __init__(self, type: str, **arguments: Any) -> None:
        self.type = type
        self.slots = {k: v for k, v in arguments.items() if k[0].isupper() and _are_names(v)}
        self.attrs = {k: v for k, v in arguments.items() if k not in self.slots}

    def run(self, scope: Scope, place: PlaceLike) -> None:
        """Outputs are the slots that end in "Out", and those whose variables hold nothing yet."""

        def is_output(slot: str, names: Any) -> bool:
            first = scope.var(names if isinstance(names, str) else names[0])
            return slot.endswith("Out") or first._spec is None

        def read(names: Any) -> Any:
            if isinstance(names, str):
                return np.array(scope.var(names))
            return [(name, read(name)) for name in names]

        written = {slot: names for slot, names in self.slots.items() if is_output(slot, names)}
        inputs = {slot: read(names) for slot, names in self.slots.items() if slot not in written}
        outputs = {k: 0 if isinstance(v, str) else [(n, 0) for n in v] for k, v in written.items()}
        case = OpCase(self.type, inputs, self.attrs, outputs)
        results = run_eagerly(case, list(case.inputs.arrays.values()), as_place(place))
        for name in case.outputs.arrays:
            scope.var(written.get(name, name)).set(case.result(results, name), place)


def _are_names(value: Any) -> bool:
    names = value if isinstance(value, list) and value else [value]
    return all(isinstance(name, str) for name in names)
