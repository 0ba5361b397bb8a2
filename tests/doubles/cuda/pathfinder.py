"""Finds the one NVIDIA library that has a double."""

import types

from . import _cublas


class DynamicLibNotFoundError(RuntimeError):
    pass


def load_nvidia_dynamic_lib(libname):
    if libname != "cublas":
        raise DynamicLibNotFoundError(f"the test double has no {libname}")
    return types.SimpleNamespace(abs_path=_cublas.library_path())
