"""Offers the harness to test files under the names that they import it by."""

import importlib
import importlib.util
import pkgutil
import sys

from . import helpers, op_test
from .internals import offer_internals

_PACKAGES = ("", "tests.", "legacy_test.", "test.legacy_test.")
#: Names so common that a test's own module may have them, which then comes first.
_COMMON = ("op", "testsuite", "utils")


def offer_helpers() -> None:
    """For the rest of the process."""
    names = [info.name for info in pkgutil.iter_modules(helpers.__path__)]
    modules = {name: importlib.import_module(f"{helpers.__name__}.{name}") for name in names}
    for name, module in (modules | {"op_test": op_test, "eager_op_test": op_test}).items():
        for package in _PACKAGES:
            if name not in _COMMON or not _exists(package + name):
                sys.modules[package + name] = module
    offer_internals()


def _exists(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:  # nor does its package
        return False
