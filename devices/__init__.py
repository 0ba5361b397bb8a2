"""Element types, places, the device interface and the code generators."""

from .device import Array, Device
from .dtypes import DType, DTypeLike, as_dtype
from .places import Place, PlaceLike, as_place, current_place, set_current_place
from .portable import special
from .registry import register_device
