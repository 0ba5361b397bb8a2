"""Runs a script eagerly and under `to_static`, and finds the first statement where they part.

Each statement at the top of a script runs even if those before it have raised. From the first call
of `step` on, the runs are compared after each: on what it raised and printed, on everything that
the script's names lead to, and on the state of the random generators.

Three departures are allowed, and the first two end the comparison:

- With `full_graph=True`, a call may be refused.
- A backward pass that both runs refuse may have come further in one of them.
- A compiled call may give a gradient that eager mode refuses because a tensor that it needs has
  been overwritten. It must then be the one that eager mode gives when it saves copies.
"""

import ast
import contextlib
import hashlib
import io
import random
import re
import sys
import types
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import paddle
from paddle.engine.capture.cache import Cache

from . import prelude
from .snapshots import Facts, first_difference, snapshot

_UNSEEN = {"__builtins__", "__warningregistry__", "step"}
_REFUSED = "the call is refused, for full_graph"
_OVERWRITTEN = "a tensor that a gradient needs has been overwritten"
_FREED = "the tensors that a gradient needs have been freed"
_RECOMPUTED = "recompute: the function made other tensors"
#: The errors of a backward pass name their step, which is an op in one run and a call in the other.
_ALIKE = {
    "cannot be recorded whole": _REFUSED,
    "its gradient needs has been modified": _OVERWRITTEN,
    "saved for its gradient were freed": _FREED,
}

#: The text and the code of each statement.
Steps = list[tuple[str, types.CodeType]]


class Difference(NamedTuple):
    statement: str
    path: str
    eager: Any
    compiled: Any

    def __str__(self) -> str:
        return (
            f"after `{self.statement}`, {self.path} is {self.eager!r} in eager mode "
            f"and {self.compiled!r} under to_static"
        )


@dataclass
class Tally:
    """How the calls of compiled functions ran."""

    calls: int = 0
    compiled: int = 0
    raised: int = 0
    #: How many scripts showed each allowed departure, and each reason for running eagerly.
    departures: Counter[str] = field(default_factory=Counter)
    fallbacks: Counter[str] = field(default_factory=Counter)

    @property
    def share(self) -> float:
        return self.compiled / max(self.calls, 1)


@contextlib.contextmanager
def _counting(tally: Tally) -> Iterator[None]:
    """Count the outermost calls, and those of them whose result came from a compiled program."""
    call, active = Cache.__call__, []

    def counted(cache: Cache, *arguments: Any) -> Any:
        if active:
            return call(cache, *arguments)
        active.append(cache)
        cache.latest = None
        tally.calls += 1
        try:
            result = call(cache, *arguments)
        except Exception:
            tally.raised += 1
            raise
        finally:
            active.clear()
        tally.compiled += cache.latest is not None
        return result

    with mock.patch.object(Cache, "__call__", counted):
        yield


def _saved(source: str, folder: Path) -> str:
    """The file of some source. Python caches lines by file name, so the name tells the content."""
    path = folder / f"script_{hashlib.sha1(source.encode()).hexdigest()[:16]}.py"
    if not path.exists():
        path.write_text(source)
    return str(path)


def _as_written(function: Any, **_: Any) -> Any:
    return function


def _namespace(to_static: Any, folder: Path, undo: contextlib.ExitStack) -> dict[str, Any]:
    def module(name: str, source: str | None = None) -> types.ModuleType:
        made = sys.modules[name] = types.ModuleType(name)
        undo.callback(sys.modules.pop, name, None)
        if source:
            exec(compile(source, _saved(source, folder), "exec"), vars(made))
        return made

    def patch(owner: Any, name: str, value: Any) -> None:
        undo.enter_context(mock.patch.object(owner, name, value, create=True))

    names = vars(module("script"))
    names |= prelude.names() | {"to_static": to_static, "user_module": module, "patch": patch}
    return names


def _described(error: Exception) -> str:
    whole = f"{error}{getattr(error, '__notes__', '')}"
    alike = (text for part, text in _ALIKE.items() if part in whole)
    return next(alike, f"{type(error).__name__}: {error}")


def _outcome(code: types.CodeType, names: dict[str, Any]) -> dict[str, Any]:
    raised, printed = None, io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            exec(code, names)
        except Exception as error:
            raised = _described(error)
    return {"raised": raised, "printed": printed.getvalue()}


def _settings() -> dict[str, Any]:
    return {
        "paddle's generator": repr(paddle.get_rng_state()),
        "Python's generator": hash(random.getstate()[1]),
        "NumPy's generator": np.random.get_state()[2],
        "is_grad_enabled()": paddle.is_grad_enabled(),
    }


def _run(steps: Steps, to_static: Any, folder: Path) -> Iterator[Facts]:
    with contextlib.ExitStack() as undo:
        undo.enter_context(paddle.utils.unique_name.guard())
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        for seed in paddle.seed, random.seed, np.random.seed:
            seed(0)
        names = _namespace(to_static, folder, undo)
        given, has_begun = names.keys() - {"hooked"}, False
        for text, code in steps:
            outcome = _outcome(code, names)
            has_begun = has_begun or "r, step(" in text
            own = {k: names[k] for k in sorted(names.keys() - given - _UNSEEN)}
            yield snapshot(outcome | own | _settings() if has_begun else outcome)


def _first(
    steps: Steps, expected: list[Facts], got: list[Facts], tally: Tally
) -> Difference | None:
    """The first difference, unless it is a departure that ends the comparison."""
    is_cut_short = False
    for (text, _), eager, compiled in zip(steps, expected, got, strict=True):
        errors = {eager["raised"], compiled["raised"]}
        both_refuse = errors <= {_OVERWRITTEN, _FREED}
        is_cut_short |= both_refuse
        if not (found := first_difference(eager, compiled)):
            continue
        is_of_backward = re.search(r"^hooked|\.grad\b", found[0]) or (
            found[0] == "raised" and errors <= {_OVERWRITTEN, _FREED, None}
        )
        if compiled["raised"] == _REFUSED and any("full_graph=True" in x for x, _ in steps):
            tally.departures["refused for full_graph"] += 1
        elif compiled["raised"] is None and _RECOMPUTED in str(eager["raised"]):
            tally.departures["gave a gradient that eager mode cannot recompute"] += 1
        elif both_refuse or (is_cut_short and is_of_backward):
            tally.departures["differed after a backward pass that both refused"] += 1
        else:
            return Difference(text, *found)
        break
    return None


def _first_with_copies(
    steps: Steps, got: list[Facts], folder: Path, tally: Tally
) -> Difference | None:
    """Compare with an eager run that saves copies, for as long as the other refuses nothing."""
    tally.departures["gave a gradient that eager mode needs copies for"] += 1
    with paddle.autograd.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
        found = _first(steps, list(_run(steps, _as_written, folder)), got, Tally())
    return None if found and found[1:] == ("raised", None, _OVERWRITTEN) else found


def compare(source: str, folder: Path, tally: Tally) -> Difference | None:
    """Run a script in both ways, with its files in a folder, and add its calls to a tally."""
    file, lines = _saved(source, folder), source.splitlines()
    steps = [
        ("\n".join(lines[x.lineno - 1 : x.end_lineno]), compile(ast.Module([x], []), file, "exec"))
        for x in ast.parse(source).body
    ]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        expected = list(_run(steps, _as_written, folder))
        with _counting(tally):
            got = list(_run(steps, paddle.jit.to_static, folder))
        found = _first(steps, expected, got, tally)
        if found and found[1:] == ("raised", _OVERWRITTEN, None):
            found = _first_with_copies(steps, got, folder, tally)
    reasons = (re.search(r"runs eagerly, at .*?: (.*)", str(x.message)) for x in caught)
    tally.fallbacks.update(re.sub(r"\d+", "", x[1]) for x in reasons if x)
    return found
