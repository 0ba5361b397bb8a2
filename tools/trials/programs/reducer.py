"""Shrinks a script for as long as it shows the same kind of difference."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from .running import Difference, Tally, compare


def _kind(difference: Difference) -> tuple[object, ...]:
    if difference.path == "raised":
        return str(difference.eager)[:24], str(difference.compiled)[:24]
    return (re.findall(r"[A-Za-z_]+", difference.path)[-1],)


def _smaller(tree: ast.Module, skipped: int) -> Iterator[tuple[int, str]]:
    """The script without one statement, or with a part of a block or a result in its place."""
    loops = (x for x in ast.walk(tree) if isinstance(x, ast.While))
    whole = {node for loop in loops for node in ast.walk(loop)}  # or else they might never end
    blocks = [
        block
        for node in ast.walk(tree)
        if node not in whole
        for name in ("body", "orelse", "finalbody")
        if isinstance(block := getattr(node, name, None), list)
    ]
    places = [(block, n) for block in blocks for n in reversed(range(len(block)))]
    for position, (block, n) in enumerate(places[skipped:], skipped):
        before, node = block[:], block[n]
        options: list[list[ast.stmt]] = [[]]
        if isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
            options += [node.body, *filter(None, [getattr(node, "orelse", None)])]
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple | ast.List):
            options += [[ast.Return(x)] for x in node.value.elts]
        for option in options:
            block[n : n + 1] = option
            yield position, ast.unparse(tree) + "\n"
            block[:] = before


def _still_differs(source: str, folder: Path, kind: tuple[object, ...]) -> bool:
    try:
        found = compare(source, folder, Tally())
    except Exception:  # it is no longer a script that can be compared
        return False
    return found is not None and _kind(found) == kind


def reduced(source: str, difference: Difference, folder: Path) -> str:
    kind, before = _kind(difference), None
    while source != before:
        before, position = source, 0
        while found := next(
            (
                x
                for x in _smaller(ast.parse(source), position)
                if _still_differs(x[1], folder, kind)
            ),
            None,
        ):
            position, source = found
    return source
