"""The attributes of our ops as JSON. Only the kinds listed here exist, and none of them is code."""

import base64
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle.devices import DType, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import Block
from paddle.interop.pir.encoding import Json, attribute
from paddle.nn.functional import pooling, resizing, windows
from paddle.ops import TABLE, Op
from paddle.ops.core import sizes
from paddle.ops.core.sizes import Applied, Size, Symbol
from paddle.ops.shape import arrangement, movement, strided
from paddle.ops.shape.creation import Data
from paddle.tensor import reshaping, sequences, slicing, splitting

MOST_POWER = 64

#: The functions that a size may be given by, under the names that files have for them.
SIZE_FUNCTIONS: dict[str, Callable[..., int]] = {
    "abs": abs,
    "max": max,
    "min": min,
    "floordiv": operator.floordiv,
    "broadcast": sizes._broadcast,
    "slice_length": movement._slice_length,
    "diagonal_length": strided._diagonal_length,
    "steps": arrangement._steps,
    "cut": arrangement._cut,
    "combination_count": arrangement._combination_count,
    "same_total": windows._same_total,
    "overhang": pooling._overhang,
    "scaled": resizing._scaled,
    "span_start": slicing._span_start,
    "crop_length": slicing._crop_length,
    "even_edge": splitting._even_edge,
    "or_copied": reshaping._or_copied,
    "or_inferred": reshaping._or_inferred,
    "range_length": sequences._range_length,
    "closed_range_length": sequences._closed_range_length,
}
_FUNCTION_NAMES = {function: name for name, function in SIZE_FUNCTIONS.items()}


class Encoder:
    def __init__(self, write_block: Callable[[Block], Json]) -> None:
        self.write_block = write_block
        #: The symbols and applications of sizes. Each refers only to earlier ones.
        self.atoms: list[Json] = []
        #: The names of the users' ops that have been met.
        self.required: dict[str, None] = {}
        self._numbers: dict[Symbol | Applied, int] = {}

    def op_name(self, op: Op) -> str:
        if not op.is_built_in:
            self.required[op.name] = None
        return op.name

    def number_of(self, atom: Symbol | Applied) -> int:
        pending = [atom]  # a stack, since formulas nest as deep as a program is long
        while atom not in self._numbers:
            top = pending[-1]
            arguments = tuple(getattr(top, "arguments", ()))
            if inner := [x for x in sizes._atoms(arguments) if x not in self._numbers]:
                pending += inner
            elif pending.pop() not in self._numbers:
                entry = self._application(top) if isinstance(top, Applied) else {}
                self._numbers[top] = len(self.atoms)
                self.atoms.append(entry)
        return self._numbers[atom]

    def _application(self, applied: Applied) -> Json:
        if applied.function not in _FUNCTION_NAMES:
            raise invalid_argument(f"a file cannot hold the size {applied}")
        return {"F": _FUNCTION_NAMES[applied.function], "D": list(map(self, applied.arguments))}

    def __call__(self, value: Any) -> Json:
        if type(value) in _PLAIN:
            return attribute(_PLAIN[type(value)], value)
        kind, data = self._parts(value)
        return {"#": kind, "D": data}

    def _parts(self, value: Any) -> tuple[str, Json]:
        if type(value) is tuple:
            return "0.a_array", list(map(self, value))
        match value:
            case None:
                return "twinblade.none", None
            case complex():
                return "twinblade.complex", [self(value.real), self(value.imag)]
            case DType():
                return "1.a_dtype", value.label
            case Size():
                return "twinblade.size", [
                    [coefficient, sorted([self.number_of(atom), power] for atom, power in factors)]
                    for factors, coefficient in value.terms.items()
                ]
            case Data(array=array):
                text = base64.b64encode(array.tobytes()).decode()
                return "twinblade.data", [as_dtype(array.dtype).label, list(array.shape), text]
            case Op():
                return "twinblade.op", self.op_name(value)
            case Block():
                return "twinblade.block", self.write_block(value)
        raise invalid_argument(
            f"a file cannot hold a {type(value).__name__}; attributes are None, numbers, strings, "
            "dtypes, ops and tuples of them"
        )


_PLAIN: dict[type, str] = {bool: "bool", int: "i64", float: "f64", str: "str"}


class Decoder:
    def __init__(self, atoms: Json, read_block: Callable[[Json], Block]) -> None:
        self.read_block = read_block
        #: The file's sizes, in symbols of their own, which each graph then binds.
        self.atoms: list[Any] = []
        for entry in atoms:
            if "F" not in entry:
                self.atoms.append(Size.unknown("size"))
                continue
            arguments = tuple(map(self, entry["D"]))
            if sizes.is_known(*arguments):
                raise ValueError("a size has no unknown part")
            self.atoms.append(sizes.apply(SIZE_FUNCTIONS[entry["F"]], *arguments))

    def __call__(self, attribute: Json) -> Any:
        kind, data = attribute["#"], attribute.get("D", attribute.get("VD"))
        match kind:
            case "twinblade.none" | "1.a_place":
                return None
            case "0.a_bool":
                return bool(data)
            case "0.a_i32" | "0.a_i64" | "0.a_index":
                return operator.index(data)
            case "0.a_f32" | "0.a_f64":
                return float(data)
            case "0.a_str" | "0.a_tensorname" | "1.a_layout":
                return str(data)
            case "0.a_array":
                return tuple(map(self, data))
            case "1.a_intarray":
                return tuple(map(operator.index, data))
            case "1.a_dtype":
                return None if data.startswith("Undefined") else as_dtype(data)
            case "1.a_scalar":  # the name of its dtype, and its value
                return complex(*data[1:]) if len(data) == 3 else data[1] + 0
            case "0.a_c64" | "0.a_c128":
                return complex(*data)
            case "twinblade.complex":
                return complex(*map(self, data))
            case "twinblade.size":
                return sum(operator.index(n) * self._product(factors) for n, factors in data)
            case "twinblade.data":
                raw = bytearray(base64.b64decode(data[2], validate=True))
                return Data(np.frombuffer(raw, as_dtype(data[0]).numpy).reshape(data[1]))
            case "twinblade.op":
                return TABLE[data]
            case "twinblade.block":
                return self.read_block(data)
        raise ValueError(f"it has an attribute of the unknown kind {kind!r}")

    def _product(self, factors: Json) -> Any:
        if not all(0 < power <= MOST_POWER for _, power in factors) or len(factors) > MOST_POWER:
            raise ValueError(f"a size has more than {MOST_POWER} factors")
        return math.prod(self.atoms[n] for n, power in factors for _ in range(power))
