"""The methods that are named after a dtype: `x.float()` is `x.astype("float32")`."""

from collections.abc import Callable

from paddle import ops
from paddle.devices import DType, dtypes
from paddle.engine import Tensor

METHODS = [
    *("bfloat16", "bool", "byte", "cdouble", "cfloat", "char", "complex128", "complex64"),
    *("double", "float", "float16", "float32", "float64", "half", "int", "int16"),
    *("int32", "int64", "int8", "long", "short", "uint8"),
]


def _converter(dtype: DType) -> Callable[[Tensor], Tensor]:
    def convert(x: Tensor) -> Tensor:
        return ops.convert(x, dtype)

    convert.__doc__ = f"A copy in {dtype.label}, or this tensor itself if it has that dtype."
    return convert


bfloat16 = _converter(dtypes.bfloat16)
bool = _converter(dtypes.bool_)
byte = uint8 = _converter(dtypes.uint8)
cdouble = complex128 = _converter(dtypes.complex128)
cfloat = complex64 = _converter(dtypes.complex64)
char = int8 = _converter(dtypes.int8)
double = float64 = _converter(dtypes.float64)
float = float32 = _converter(dtypes.float32)
float16 = half = _converter(dtypes.float16)
int = int32 = _converter(dtypes.int32)
int16 = short = _converter(dtypes.int16)
int64 = long = _converter(dtypes.int64)
