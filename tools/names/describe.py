"""Describes dotted names as the installed `paddle` has them. Run it with either interpreter.

It reads a JSON list of names, and writes a JSON object of those that exist.
"""

import ast
import functools
import importlib
import inspect
import json
import sys
from pathlib import Path
from typing import Any

import paddle

#: A member of an unknown object is looked for in each of these.
EXAMPLES = {
    "Tensor": lambda: paddle.ones([1]),
    "Parameter": lambda: paddle.nn.Linear(1, 1).weight,
    "Layer": paddle.nn.Layer,
    "Optimizer": lambda: paddle.optimizer.AdamW(parameters=paddle.nn.Linear(1, 1).parameters()),
    "GradScaler": paddle.amp.GradScaler,
    "Program": paddle.static.Program,
}
ABSENT = object()


@functools.cache
def find(name: str) -> Any:
    """Return what a name means, importing the modules on the way."""
    if name == "paddle" or name in EXAMPLES:
        return EXAMPLES[name]() if name in EXAMPLES else paddle
    path, _, last = name.rpartition(".")
    owner = find(path)
    if owner is ABSENT:
        return ABSENT
    try:
        return getattr(owner, last)
    except Exception:
        if hasattr(type(owner), last):  # a property that refuses this example
            return None
    if (module := _imported(name)) is not ABSENT:
        return module
    return getattr(_imported(path), last, ABSENT)  # a function may hide the module of its name


def _imported(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception:
        return ABSENT


def _documented(function: Any) -> list[tuple[str, str, str | None]] | None:
    """A compiled function may start its docstring with its signature."""
    try:
        line: Any = ast.parse(f"def {function.__doc__.strip().splitlines()[0]}: ...").body[0]
    except (AttributeError, IndexError, SyntaxError):
        return None
    names = [parameter.arg for parameter in line.args.args]
    defaults = [None] * len(names) + [ast.unparse(x) for x in line.args.defaults]
    pairs = zip(names, defaults[len(line.args.defaults) :], strict=True)
    return [(name, "POSITIONAL_OR_KEYWORD", default) for name, default in pairs]


def parameters(function: Any) -> list[tuple[str, str, str | None]] | None:
    """Return the name, the kind and the default of each parameter, if they can be known."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return _documented(function)
    return [(p.name, p.kind.name, None if p.default is p.empty else repr(p.default)) for p in found]


def conventions_of(function: Any) -> dict[str, Any]:
    """Return the other keywords that a function of Twinblade's takes, and if it spreads sizes."""
    function = function.__init__ if inspect.isclass(function) else function
    conventions = sys.modules.get("paddle.tensor.conventions")
    code = getattr(function, "__code__", None)
    if not (conventions and code and code.co_filename == conventions.__file__):
        return {"aliases": [], "spreads": False}
    translate = inspect.getclosurevars(getattr(function, "__func__", function)).nonlocals
    scope = inspect.getclosurevars(translate["translate"]).nonlocals
    shared = [k for k, means in conventions.ALIASES.items() if set(means) & set(scope["names"])]
    return {"aliases": [*shared, *scope["own"]], "spreads": scope["spread_at"] is not None}


def describe(thing: Any) -> dict[str, Any]:
    if inspect.ismodule(thing):
        return {"kind": "module", "members": list(getattr(thing, "__all__", ())), "raises": False}
    kind = "class" if inspect.isclass(thing) else "function" if callable(thing) else "value"
    members = [name for name in dir(thing) if name[0] != "_"] if kind == "class" else []
    return {
        "kind": kind,
        "members": members,
        "parameters": parameters(thing),
        **conventions_of(thing),
        "raises": hasattr(thing, "__unsupported__"),
    }


if __name__ == "__main__":
    names = json.loads(Path(sys.argv[1]).read_text())
    found = {name: describe(find(name)) for name in names if find(name) is not ABSENT}
    Path(sys.argv[2]).write_text(json.dumps(found))
