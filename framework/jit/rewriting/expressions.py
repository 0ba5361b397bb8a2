"""Rewrites expressions. Nested definitions are left for the time when they are called."""

import ast
from typing import Any

from .names import DEFINITIONS, own_nodes
from .source import RUNTIME, parsed


def _made(text: str, place: ast.AST, **parts: ast.AST) -> Any:
    return parsed(text, place, **parts)[0].value


def _binds(node: ast.AST) -> bool:
    """Such an expression cannot move into a lambda."""
    return any(isinstance(x, ast.NamedExpr) for x in own_nodes([node]))


class Calls(ast.NodeTransformer):
    """Changes calls alone, which is all that a layer of ours needs to reach the user's layers."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.first = [x.arg for x in (*function.args.posonlyargs, *function.args.args)][:1]

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, (*DEFINITIONS, ast.pattern)) else super().visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        if getattr(node.func, "id", None) == "super" and not node.args and self.first:
            return _made(f"super(__class__, {self.first[0]})", node)
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "item":
            node.func = _made(f"{RUNTIME}.item_of(X)", node, X=node.func.value)
        else:
            node.func = _made(f"{RUNTIME}.callee(F)", node, F=node.func)
        return node


class Expressions(Calls):
    def __init__(self, function: ast.FunctionDef, doubtful: set[str]) -> None:
        """The `doubtful` variables may be bound on only some ways through a branch."""
        super().__init__(function)
        self.doubtful = doubtful

    def test(self, node: Any) -> Any:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp) and not _binds(node):
            return self._joined(node, list(map(self.test, node.values)))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return _made(f"{RUNTIME}.opposite(X)", node, X=self.test(node.operand))
        return _made(f"{RUNTIME}.truth(X)", node, X=self.visit(node))

    def _joined(self, node: ast.BoolOp, values: list[Any]) -> Any:
        result, name = values.pop(), "both" if isinstance(node.op, ast.And) else "either"
        for value in reversed(values):
            result = _made(f"{RUNTIME}.{name}(A, lambda: B)", node, A=value, B=result)
        return result

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self.doubtful and isinstance(node.ctx, ast.Load):
            return _made(f"{RUNTIME}.read(lambda: X)", node, X=node)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        if _binds(node):
            return self.generic_visit(node)
        return self._joined(node, list(map(self.visit, node.values)))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return _made(f"{RUNTIME}.as_number(X)", node, X=self.test(node))
        if not isinstance(node.operand, ast.Constant):
            node.operand = _made(f"{RUNTIME}.counted(X)", node, X=self.visit(node.operand))
        return node

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        if _binds(node):
            return self.generic_visit(node)
        parts = {
            "T": self.test(node.test),
            "A": self.visit(node.body),
            "B": self.visit(node.orelse),
        }
        return _made(f"{RUNTIME}.pick(T, lambda: A, lambda: B)", node, **parts)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        text = f"{RUNTIME}.arithmetic({type(node.op).__name__!r}, A, B)"
        return _made(text, node, A=self.visit(node.left), B=self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> Any:
        if node.ops[1:] and _binds(node):
            return self.generic_visit(node)
        values = [self.visit(x) for x in (node.left, *node.comparators)]
        links = [
            f"{type(op).__name__!r}, {'lambda: ' * bool(n)}X{n + 1}"
            for n, op in enumerate(node.ops)
        ]
        parts = {f"X{n}": value for n, value in enumerate(values)}
        return _made(f"{RUNTIME}.compare(X0, {', '.join(links)})", node, **parts)
