"""Types and attributes as PaddlePaddle's files have them."""

import math
from collections.abc import Sequence
from typing import Any

from paddle.devices import as_dtype
from paddle.ops import Spec
from paddle.ops.core.sizes import Size

Json = Any
#: That of a tensor, or of a list of tensors.
Type = Spec | Sequence[Spec]

_ELEMENTS = {
    **{"bool": "bool", "uint8": "ui8", "uint32": "ui32", "uint64": "ui64", "bfloat16": "bf16"},
    **{f"int{n}": f"i{n}" for n in (8, 16, 32, 64)},
    **{f"float{n}": f"f{n}" for n in (16, 32, 64)},
    **{f"float8_{name}": f"f8{name}" for name in ("e4m3fn", "e5m2")},
    **{f"complex{n}": f"c{n}" for n in (64, 128)},
}
_DTYPES = {f"0.t_{short}": as_dtype(label) for label, short in _ELEMENTS.items()}
_PLAIN = {"bool": bool, "i32": int, "i64": int, "f32": float, "f64": float, "str": str}


def write_type(kind: Type) -> Json:
    if not isinstance(kind, Spec):
        return {"#": "0.t_vec", "D": list(map(write_type, kind))}
    sizes = [-1 if isinstance(size, Size) else size for size in kind.shape]
    element = {"#": f"0.t_{_ELEMENTS[kind.dtype.label]}"}
    return {"#": "0.t_dtensor", "D": [element, sizes, "NCHW", [], 0]}


def read_type(kind: Json) -> Spec | None:
    """Return a tensor's spec, with -1 for an unknown size. None stands for any other type."""
    if kind["#"] != "0.t_dtensor" or kind["D"][0]["#"] not in _DTYPES:
        return None
    return Spec(kind["D"][1], _DTYPES[kind["D"][0]["#"]])


def attribute(kind: str, value: Any) -> Json:
    """Encode a value of one of the schema's kinds."""
    if kind in _PLAIN:
        value = _PLAIN[kind](value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"#": f"0.a_{kind}", "VD": str(value).upper()}  # Paddle reads no "NaN"
        return {"#": f"0.a_{kind}", "D": value}
    match kind:
        case "scalar" if isinstance(value, complex):
            return {"#": "0.a_c128", "D": [value.real, value.imag]}
        case "scalar":
            return attribute({bool: "bool", int: "i64", float: "f64"}[type(value)], value)
        case "shape":
            return {"#": "1.a_intarray", "D": list(value)}
        case "dtype":
            return {"#": "1.a_dtype", "D": value.label if value else "Undefined(ALL_DTYPE)"}
        case "place":  # wherever the runtime runs, or its CPU
            return {"#": "1.a_place", "D": [int(value == "cpu"), 0, ""]}
    return {"#": "0.a_array", "D": [attribute(kind.removesuffix("s"), x) for x in value]}
