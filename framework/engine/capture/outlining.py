"""Shortens a long guard, so that the checks of a repeated layer are compiled once.

    v1 = v0[c3]; if not (type(v1) is c4): return      if (r := f(v0, c3, c4)) is None: return
    v2 = v0[c5]; if not (type(v2) is c4): return      if (r := f(v0, c5, c4)) is None: return

Locals are named v and constants c, each with a number. A local's first mention assigns it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_NAME = re.compile(r"(?<![\w.'\"])([cv]\d+(?:_\d+)?|arguments)\b")
_SHORTEST, _LONGEST = 64, 256  # lines of a part


def _parts(lines: Sequence[str]) -> Iterator[str]:
    """What the last few lines look like decides where a part ends, so repeats are cut alike."""
    shapes, start = _NAME.sub("", "\n".join(lines)).split("\n"), 0
    for stop in range(1, len(lines) + 1):
        is_cut = stop - start >= _SHORTEST and hash(tuple(shapes[stop - 8 : stop])) % 16 == 0
        if is_cut or stop - start == _LONGEST or stop == len(lines):
            yield "\n ".join(lines[start:stop])
            start = stop


def outlined(
    lines: Sequence[str], last: str, constants: dict[str, Any], define: Callable[[str], Any]
) -> list[str]:
    """Give lines that call functions in place of these. Those return None where these would.

    The `last` line is kept. `constants` gets new ones, and `define` makes a function from source.
    """
    parts = [_NAME.split(part) for part in _parts(lines)]
    last_use = {
        name: n for n, part in enumerate([*parts, _NAME.split(last)]) for name in part[1::2]
    }
    assigned, functions, calls = {"arguments"}, dict[str, Any](), []
    for n, part in enumerate(parts):
        own = {name: f"n{k}" for k, name in enumerate(dict.fromkeys(part[1::2]))}
        given, fixed = [x for x in own if x in assigned], [x for x in own if x in constants]
        wanted = [x for x in own if last_use[x] > n and not (x in assigned or x in constants)]
        assigned.update(wanted)
        part[1::2] = map(own.__getitem__, part[1::2])
        parameters, results = (
            ", ".join([*map(own.__getitem__, x)]) for x in (given + fixed, wanted)
        )
        source = f"def check({parameters}):\n {''.join(part)}\n return [{results}]"
        if source not in functions:
            functions[source] = define(source)
        constants[f"f{n}"], constants[f"k{n}"] = functions[source], [constants[x] for x in fixed]
        calls.append(f"if (r := f{n}({', '.join([*given, f'*k{n}'])})) is None: return")
        calls += [f"[{', '.join(wanted)}] = r"] * bool(wanted)
    return [*calls, last]
