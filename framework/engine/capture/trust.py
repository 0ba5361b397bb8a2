"""Says which code needs no watching, and which compiled code depends on its arguments alone.

Whatever is not listed here is watched if it is Python, and refused if it is not.
"""

import enum
import functools
import os
import sys
import types
from typing import Any

import numpy as np

from paddle.devices.numpy_versions import module_name


class Author(enum.Enum):
    USER = enum.auto()
    #: The standard library and NumPy, where they are not known to be pure.
    LIBRARY = enum.auto()
    #: Layers, optimizers and the rest of what is built on the core.
    FRAMEWORK = enum.auto()
    #: What records ops. It reads nothing of the user's but tensors and pytrees of them.
    CORE = enum.auto()
    #: Its results follow from its arguments, whatever it caches.
    PURE = enum.auto()


_CORE = "engine", "ops", "devices", "tensor", "jit.stand_ins", "jit.static_function", "jit.arrays"
_NUMPY_CORE = """fromnumeric numeric _methods shape_base function_base multiarray einsumfunc
    getlimits numerictypes _ufunc_config _asarray _internal _dtype _multiarray_umath umath"""
_NUMPY_LIB = """function_base shape_base twodim_base index_tricks arraypad arraysetops stride_tricks
    type_check nanfunctions ufunclike histograms polynomial array_utils scimath"""
_PURE_PYTHON = (
    *("abc", "copyreg", "enum", "fractions", "keyword", "numbers", "re", "reprlib", "string"),
    *("textwrap", "typing", "ml_dtypes", "numpy.linalg", "numpy.fft", "numpy.dtypes"),
    *(module_name(f"numpy._core.{name}") for name in _NUMPY_CORE.split()),
    *(module_name(f"numpy.lib._{name}_impl") for name in _NUMPY_LIB.split()),
)
_PURE_COMPILED = (
    *("builtins", "math", "cmath", "operator", "_operator", "itertools", "functools", "_functools"),
    *("collections", "_collections", "_heapq", "_bisect", "_struct", "struct", "_sre", "_abc"),
    *("_string", "unicodedata", "types", "weakref", "_weakref", "_typing", "_json", "_contextvars"),
    *_PURE_PYTHON,
)
#: The exceptions in those modules.
_IMPURE = {
    "builtins": "open input breakpoint globals locals eval exec __import__ print getattr hasattr "
    "setattr delattr vars dir id hash",
    "numpy": "fromfile frombuffer from_dlpack datetime64 array_repr",
    "_weakref": "getweakrefs getweakrefcount proxy",
    "_contextvars": "copy_context",
}
#: Attributes that lead to frames and namespaces, or that reach outside from a harmless object.
REFLECTIVE = {
    *("__globals__", "__closure__", "__builtins__", "__subclasses__", "__defaults__"),
    *("__kwdefaults__", "f_back", "f_locals", "f_globals", "tb_frame", "gi_frame"),
    *("tofile", "dump", "ctypes", "__array_interface__"),
}


def _is_in(module: str, packages: tuple[str, ...]) -> bool:
    return f"{module}.".startswith(tuple(f"{name}." for name in packages))


def _is_standard(package: str) -> bool:
    """Return whether a package is Python's. A user's may have the same name, such as `code`."""
    spec = getattr(sys.modules.get(package), "__spec__", None)
    if package not in sys.stdlib_module_names or not (spec and spec.origin):
        return False
    return not spec.origin.endswith(".py") or spec.origin.startswith(os.path.dirname(os.__file__))


@functools.lru_cache(maxsize=4096)
def author_of(module: str | None) -> Author:
    if not isinstance(module, str):
        return Author.USER
    package, _, rest = module.partition(".")
    if package == "paddle":
        return Author.CORE if _is_in(rest, _CORE) else Author.FRAMEWORK
    if not (package in ("numpy", "ml_dtypes") or _is_standard(package)):
        return Author.USER
    return Author.PURE if _is_in(module, _PURE_PYTHON) else Author.LIBRARY


def author_of_code(code: types.CodeType, namespace: dict[str, Any]) -> Author:
    is_entry = code.co_filename == "<op entry>"
    return Author.CORE if is_entry else author_of(namespace.get("__name__"))


def author_at(frame: types.FrameType) -> Author:
    return author_of_code(frame.f_code, frame.f_globals)


def is_library(module: str | None) -> bool:
    """Return whether a module is ours, NumPy's or Python's."""
    return author_of(module) is not Author.USER


def is_compiled(kind: type) -> bool:
    """Return whether a class is written in C, so that its instances may have hidden state."""
    is_on_heap = kind.__flags__ & 1 << 9
    slots = types.WrapperDescriptorType, types.MethodDescriptorType
    return (
        not is_on_heap
        or getattr(vars(kind).get("__new__"), "__self__", None) is kind
        or any(isinstance(x, slots) and x.__objclass__ is kind for x in vars(kind).values())
    )


def is_pure(compiled: Any) -> bool:
    """Return whether a compiled function or class does nothing but compute from its arguments."""
    if isinstance(compiled, np.ufunc):
        return True
    owner = getattr(compiled, "__objclass__", None) or getattr(compiled, "__self__", None)
    if not isinstance(compiled, type) and not isinstance(owner, types.ModuleType | None):
        kinds = (owner if isinstance(owner, type) else type(owner)).__mro__
        kind = next((x for x in kinds if compiled.__name__ in vars(x)), kinds[0])
        return compiled.__name__ not in REFLECTIVE and is_pure(kind)
    module = compiled.__module__ or "builtins"
    if compiled.__name__ in _IMPURE.get(module.partition(".")[0], "").split():
        return False
    return module == "numpy" or _is_in(module, _PURE_COMPILED)
