"""From a function's code to its syntax tree, and from a changed tree back to code."""

import ast
import copy
import dis
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from ..watcher import RUNTIME


def _compiled(tree: Any, file: str) -> CodeType:
    with warnings.catch_warnings(action="ignore"):  # they were shown when the file was imported
        return compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _nested(inner)


def _functions(node: ast.AST, owner: str) -> Iterator[tuple[Any, str]]:
    """Yield each function, with the name of the class around it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.Lambda):
            yield child, owner
        yield from _functions(child, child.name if isinstance(child, ast.ClassDef) else owner)


@functools.lru_cache(maxsize=16)
def _parsed(text: str, file: str) -> tuple[list[tuple[Any, str]], list[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, file)
        return list(_functions(tree, "")), list(_nested(_compiled(tree, file)))
    except SyntaxError:
        return [], []


def _meaning(code: CodeType) -> list[Any]:
    """Return the instructions, without what depends on the code around the function."""
    return [
        x.argval.co_name
        if isinstance(x.argval, CodeType)
        else (x.opname.replace("METHOD", "ATTR"), x.opcode in dis.hasjrel or repr(x.argval))
        for x in dis.get_instructions(code)
        if x.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP")
    ]


def _starts(node: Any, code: CodeType) -> bool:
    name, first = getattr(node, "name", "<lambda>"), [*getattr(node, "decorator_list", ()), node][0]
    return (name, first.lineno) == (code.co_name, code.co_firstlineno)


def _share(node: Any, code: CodeType) -> int:
    """Return how many instructions lie in a lambda's body, which tells those of one line apart."""
    body = node.body if isinstance(node, ast.Lambda) else node
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    places = (x for x in code.co_positions() if None not in x)
    return sum(start <= (x[0], x[2]) and (x[1], x[3]) <= end for x in places)


def tree_of(code: CodeType, namespace: dict[str, Any]) -> tuple[ast.FunctionDef, str] | None:
    """Return a function's definition and its class's name, unless its source has changed."""
    text = "".join(linecache.getlines(code.co_filename, namespace))
    functions, codes = _parsed(text, code.co_filename)
    found = [pair for pair in functions if _starts(pair[0], code)]
    # An import hook, such as a test runner's, adds names that no source could have.
    is_hooked = not all(name.isidentifier() for name in code.co_names if "." not in name)
    twins = (x for x in codes if x.co_firstlineno == code.co_firstlineno)
    if not found or not (is_hooked or _meaning(code) in map(_meaning, twins)):
        return None
    if found[1:] and not any(_share(node, code) for node, _ in found):
        return None  # Python has been told to keep no columns
    node, owner = copy.deepcopy(max(reversed(found), key=lambda pair: _share(pair[0], code)))
    body = node.body if isinstance(node.body, list) else [ast.Return(node.body)]
    (function,) = parsed(f"def {RUNTIME}_function(): pass", node)
    function.args, function.body = node.args, body
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return function, owner


def parsed(text: str, place: ast.AST, **parts: ast.AST) -> list[Any]:
    """Statements at the place of a node, with trees put for some of their names."""

    class Fill(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            if isinstance(node, ast.Name) and node.id in parts:
                return parts[node.id]
            if "lineno" in node._attributes:  # a call's line would be its last one otherwise
                ast.copy_location(node, place)
                vars(node).update(end_lineno=node.lineno, end_col_offset=node.col_offset)  # type: ignore[attr-defined]
            return self.generic_visit(node)

    return Fill().visit(ast.parse(text)).body


def code_of(function: ast.FunctionDef, owner: str, like: CodeType) -> CodeType:
    """Compile a function so that it has the free variables and private names of the original."""
    free = ", ".join({RUNTIME, *like.co_freevars})
    (outer,) = parsed(f"def outer({free}):\n class ___{owner}: pass", function)
    (outer.body[0] if owner else outer).body = [function]
    module = _compiled(ast.fix_missing_locations(ast.Module([outer], [])), like.co_filename)
    code = next(x for x in _nested(module) if x.co_name == function.name)
    return code.replace(co_name=like.co_name, co_qualname=like.co_qualname)
