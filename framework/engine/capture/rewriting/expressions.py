"""Rewrites expressions. Nested definitions are left for the time when they are called."""

import ast
from typing import Any

from .names import DEFINITIONS, is_none_test, own_nodes
from .source import RUNTIME, parsed

#: The names of the functions that walk through a generator at once.
_WALKERS = "list", "tuple", "sum", "min", "max", "any", "all", "extend", "sorted"
#: The methods that a recording stands in for.
_READERS = "item", "tolist", "index", "count", "sort", "bit_length", "is_integer"


def _made(text: str, place: ast.AST, **parts: ast.AST) -> Any:
    return parsed(text, place, **parts)[0].value


def _binds(node: ast.AST) -> bool:
    """Such an expression cannot move into a lambda."""
    return any(isinstance(x, ast.NamedExpr) for x in own_nodes([node]))


def _outlives_its_iteration(node: ast.AST) -> bool:
    """Return whether a comprehension makes a closure that may see a later value of its variable."""
    inside = list(ast.walk(node))[1:]
    walked = {id(x.args[0]) for x in inside if _calls(x, _WALKERS) and x.args}  # type: ignore[attr-defined]
    return any(isinstance(x, ast.Lambda | ast.GeneratorExp) and id(x) not in walked for x in inside)


def _calls(node: ast.AST, names: tuple[str, ...]) -> bool:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", getattr(function, "attr", None)) in names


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
        if isinstance(node.func, ast.Attribute) and node.func.attr in _READERS:
            text = f"{RUNTIME}.reader(X, {node.func.attr!r})"
            node.func = _made(text, node, X=node.func.value)
        else:
            node.func = _made(f"{RUNTIME}.callee(F)", node, F=node.func)
        return node


class Expressions(Calls):
    def __init__(self, function: ast.FunctionDef, doubtful: set[str]) -> None:
        """The `doubtful` variables may be bound on only some paths through a branch."""
        super().__init__(function)
        self.doubtful, self._walked = doubtful, set[ast.expr]()

    def test(self, node: Any) -> Any:
        """Rewrite an expression of which only the truth matters."""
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

    def iterable(self, node: Any) -> Any:
        """Rewrite the head of a `for` statement, where it matters who else holds an iterator."""
        if not _calls(node, ("enumerate", "zip", "reversed", "iter")):
            return self.visit(node)
        function = _made(f"{RUNTIME}.callee(F)", node, F=self.visit(node.func))
        node.func = _made(f"{RUNTIME}.fresh", node)
        node.args = [function, *map(self.iterable, node.args)]
        node.keywords = list(map(self.visit, node.keywords))
        return node

    def key(self, node: ast.Subscript) -> Any:
        """Rewrite what stands between the brackets as a value."""
        made = _made(f"{RUNTIME}.key[0]", node)
        made.slice = self.visit(node.slice)
        return made

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        return _made(f"{RUNTIME}.subscript(X, K)", node, X=self.visit(node.value), K=self.key(node))

    def visit_List(self, node: ast.List) -> Any:
        if not isinstance(node.ctx, ast.Load) or ast.Starred not in map(type, node.elts):
            return self.generic_visit(node)
        made = _made("[]", node)
        for x in node.elts:
            part = f"{RUNTIME}.listed(X)" if isinstance(x, ast.Starred) else "[X]"
            item = self.visit(x.value if isinstance(x, ast.Starred) else x)
            made = _made(f"{RUNTIME}.binary('Add', A, {part})", node, A=made, X=item)
        return made

    def _step(self, element: ast.expr, clauses: list[ast.comprehension]) -> Any:
        """Return a function from an item of the first clause to the list of what it adds."""
        first, *rest = clauses
        if rest:
            parts = {"X": self.visit(rest[0].iter), "F": self._step(element, rest)}
            added = _made(f"{RUNTIME}.collect(X, F)", element, **parts)
        else:
            added = _made("[X]", element, X=self.visit(element))
        for test in reversed(first.ifs):
            text = f"{RUNTIME}.pick(T, lambda: X, lambda: [])"
            added = _made(text, test, T=self.test(test), X=added)
        text = f"lambda {RUNTIME}_one: [X for T in [{RUNTIME}_one]][0]"
        return _made(text, element, X=added, T=first.target)

    def _comprehension(self, node: Any, text: str) -> Any:
        if (
            _binds(node)
            or _outlives_its_iteration(node)
            or any(x.is_async for x in node.generators)
        ):
            return self.generic_visit(node)
        items = self.visit(node.generators[0].iter)
        return _made(text, node, X=items, F=self._step(node.elt, node.generators))

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        first, *rest = node.generators
        if ast.unparse(node.elt) == "None" and not (rest or first.ifs or first.is_async):
            return _made(f"{RUNTIME}.nones(X)", node, X=self.visit(first.iter))
        return self._comprehension(node, f"{RUNTIME}.collect(X, F)")

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        is_one_each = not (node.generators[1:] or node.generators[0].ifs)
        if not (is_one_each or node in self._walked):
            return self.generic_visit(node)
        return self._comprehension(node, f"{RUNTIME}.generate(X, F, {is_one_each})")

    def visit_Call(self, node: ast.Call) -> Any:
        self._walked.update(node.args[:1] if _calls(node, _WALKERS) else ())
        if _calls(node, ("zip",)) and [*map(type, node.args + node.keywords)] == [ast.Starred]:
            parts = {"F": self.visit(node.func), "X": self.visit(node.args[0].value)}  # type: ignore[attr-defined]
            return _made(f"{RUNTIME}.unzip(F, X)", node, **parts)
        owner = getattr(node.func, "value", None)
        is_plain = len(node.args) == 1 and not (node.keywords or type(node.args[0]) is ast.Starred)
        if not (_calls(node, ("extend",)) and isinstance(owner, ast.Name) and is_plain):
            return super().visit_Call(node)
        parts = {"V": owner, "X": self.visit(owner), "Y": self.visit(node.args[0])}
        return _made(f"{RUNTIME}.extend(lambda: V, X, Y)", node, **parts)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        self.generic_visit(node)
        node.value = _made(f"{RUNTIME}.shown(X)", node, X=node.value)
        return node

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
        if isinstance(node.op, ast.USub) and not isinstance(node.operand, ast.Constant):
            return _made(f"{RUNTIME}.negative(X)", node, X=self.visit(node.operand))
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
        text = f"{RUNTIME}.binary({type(node.op).__name__!r}, A, B)"
        return _made(text, node, A=self.visit(node.left), B=self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> Any:
        if is_none_test(node) and node.left.id in self.doubtful:  # type: ignore[attr-defined]
            test = f"{RUNTIME}.is_none(lambda: X)"
            text = test if type(node.ops[0]) is ast.Is else f"{RUNTIME}.opposite({test})"
            return _made(text, node, X=node.left)
        if node.ops[1:] and _binds(node):
            return self.generic_visit(node)
        values = [self.visit(x) for x in (node.left, *node.comparators)]
        if isinstance(node.ops[0], ast.In | ast.NotIn) and not node.ops[1:]:
            test = f"{RUNTIME}.is_in(X, Y)"
            text = test if type(node.ops[0]) is ast.In else f"{RUNTIME}.opposite({test})"
            return _made(text, node, X=values[0], Y=values[1])
        links = [
            f"{type(op).__name__!r}, {'lambda: ' * bool(n)}X{n + 1}"
            for n, op in enumerate(node.ops)
        ]
        parts = {f"X{n}": value for n, value in enumerate(values)}
        return _made(f"{RUNTIME}.compare(X0, {', '.join(links)})", node, **parts)
