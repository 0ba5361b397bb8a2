"""Which variables a piece of a function binds and reads, and how it can be left."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

#: The jumps that leave a block, by how far they go.
ONWARD, CONTINUE, BREAK, RETURN = range(4)
JUMPS: dict[type, int] = {ast.Continue: CONTINUE, ast.Break: BREAK, ast.Return: RETURN}

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[Any]:
    """Yield all nodes, but for the insides of definitions and the targets of comprehensions."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from own_nodes([node.iter, *node.ifs])
        elif not isinstance(node, DEFINITIONS):
            yield from own_nodes(ast.iter_child_nodes(node))


def bound(nodes: Iterable[ast.AST]) -> set[str]:
    found = set()
    for node in own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif name := getattr(node, "name", None) or getattr(node, "rest", None):
            found.add(name if isinstance(name, str) else name.id)
    return found


def read(nodes: Iterable[ast.AST]) -> set[str]:
    every = [inner for node in nodes for inner in ast.walk(node)]
    names = [x for x in every if isinstance(x, ast.Name) and not isinstance(x.ctx, ast.Store)]
    names += [x.target for x in every if isinstance(x, ast.AugAssign)]  # type: ignore[misc]
    return {x.id for x in names if isinstance(x, ast.Name)}


def is_none_test(node: Any) -> bool:
    """Return whether it is `name is None` or `name is not None`."""
    match node:
        case ast.Compare(ast.Name(), [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            return True
    return False


def asked_if_none(node: ast.stmt) -> set[str]:
    """Return the variables that a simple statement, or the test of an `if`, compares with None."""
    head = [node.test] if isinstance(node, ast.If) else [] if hasattr(node, "body") else [node]
    return {x.left.id for x in own_nodes(head) if is_none_test(x)}


def declared(nodes: Iterable[ast.AST], kind: Any) -> set[str]:
    return {name for node in own_nodes(nodes) if isinstance(node, kind) for name in node.names}


def read_at_any_time(nodes: list[ast.stmt]) -> set[str]:
    """By closures and generators, or while an exception is handled."""
    found = declared(nodes, ast.Nonlocal)
    for node in own_nodes(nodes):
        if isinstance(node, (*DEFINITIONS, ast.GeneratorExp)):
            arguments = {x.arg for x in ast.walk(getattr(node, "args", node)) if type(x) is ast.arg}
            found |= read([node]) - arguments
        elif isinstance(node, ast.Try | ast.TryStar):
            found |= read([*node.handlers, *node.finalbody])
    return found


def live(statements: list[ast.stmt], after: set[str], at_jump: set[str]) -> set[str]:
    """Return the variables that may be read before they are bound again."""
    for node in reversed(statements):
        if isinstance(node, ast.If):
            branches = live(node.body, after, at_jump) | live(node.orelse, after, at_jump)
            after = branches | read([node.test])
        elif isinstance(node, ast.For | ast.While):
            after = live_in_loop(node, after, at_jump) | read([getattr(node, "iter", ast.Pass())])
        elif isinstance(node, ast.With):
            after = live(node.body, after, at_jump) | read(node.items)
        elif isinstance(node, ast.Break | ast.Continue):
            after = at_jump
        elif isinstance(node, ast.Assign):
            after = after - bound(node.targets) | read([node])
        else:
            after = after | read([node]) | (at_jump if jumps([node]) - {RETURN} else set())
    return after


def live_in_loop(node: ast.For | ast.While, after: set[str], at_jump: set[str]) -> set[str]:
    """Return the variables that are live between two iterations."""
    inside = live(node.body, set(), set())
    inside = inside - bound([node.target]) if type(node) is ast.For else inside | read([node.test])  # type: ignore[union-attr]
    return inside | after | live(node.orelse, after, at_jump)


def jumps(nodes: Iterable[ast.AST]) -> set[int]:
    """Return the jumps that leave these statements."""
    found = set()
    for node in nodes:
        if type(node) in JUMPS:
            found.add(JUMPS[type(node)])
        elif isinstance(node, ast.For | ast.While):
            found |= jumps(node.body) & {RETURN} | jumps(node.orelse)
        elif not isinstance(node, (*DEFINITIONS, ast.expr)):
            found |= jumps(ast.iter_child_nodes(node))
    return found


def ends(statements: list[ast.stmt]) -> bool:
    """Return whether every path through a function's statements returns or raises."""
    last = statements[-1] if statements else None
    if isinstance(last, ast.If):
        return ends(last.body) and ends(last.orelse)
    if isinstance(last, ast.For | ast.While):
        is_endless = getattr(getattr(last, "test", None), "value", None) in (True,)
        return BREAK not in jumps(last.body) and (is_endless or ends(last.orelse))
    return ends(last.body) if type(last) is ast.With else isinstance(last, ast.Return | ast.Raise)
