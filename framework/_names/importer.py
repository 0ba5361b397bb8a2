"""Derives modules and their attributes from the two tables, when a program first asks for them.

What has a source always wins, so making a name real takes no more than deleting its entry.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .aliases import ALIASES
from .placeholders import placeholder
from .unsupported import UNSUPPORTED

Makers = dict[str, Callable[[], Any]]


def _borrowed(home: str, name: str) -> Any:
    return getattr(importlib.import_module(home), name)


@functools.cache
def members() -> dict[str, Makers]:
    """Return, for each module that the tables name, what makes each of its members."""
    found: dict[str, Makers] = {}
    for module, homes in ALIASES.items():
        makers = found.setdefault(f"paddle.{module}".rstrip("."), {})
        for home, entries in homes.items():
            for entry in entries.split():
                name, _, original = entry.partition("=")
                path = f"paddle.{home}".rstrip(".")
                makers[name] = functools.partial(_borrowed, path, original or name)
    for reason, modules in UNSUPPORTED.items():
        for module, entries in modules.items():
            makers = found.setdefault(path := f"paddle.{module}".rstrip("."), {})
            for entry in entries.split():
                name, *inner = entry.split(".")
                makers[name] = functools.partial(placeholder, path, name, inner, reason)
    for path in list(found):
        while "." in path:
            parent, _, name = path.rpartition(".")
            load = functools.partial(importlib.import_module, path)
            found.setdefault(path := parent, {}).setdefault(name, load)
    return found


def extend(module: ModuleType) -> None:
    """Let a module fall back on the tables for the attributes that it lacks."""
    scope, path = vars(module), module.__name__
    own_getattr, own_dir = scope.get("__getattr__"), scope.get("__dir__", scope.keys)

    def __getattr__(name: str) -> Any:
        if make := members()[path].get(name):
            return scope.setdefault(name, make())
        if own_getattr:
            return own_getattr(name)
        raise AttributeError(f"module {path!r} has no attribute {name!r}")

    scope.update(__getattr__=__getattr__, __dir__=lambda: sorted({*own_dir(), *members()[path]}))
    if any(f"{path}.{name}" in members() for name in members()[path]):
        scope.setdefault("__path__", [])  # only a package can have submodules


class Loader:
    """Runs a module's source, if it has any, and then extends it."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave that to Python."""

    def exec_module(self, module: Any) -> None:
        if self.source:
            self.source.exec_module(module)
        else:
            module.__all__ = [name for name in members()[module.__name__] if name[0] != "_"]
        extend(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("source"), name)  # such as `get_source`


class Finder:
    """Finds the modules that the tables name, and leaves all others to Python."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("paddle.") or name not in members():
            return None
        spec: Any = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        spec.loader = Loader(spec.loader)
        return spec


def install() -> None:
    """Serve the tables from now on, in the modules that are imported already too."""
    sys.meta_path.insert(0, Finder)
    for path in members().keys() & sys.modules.keys():
        extend(sys.modules[path])
