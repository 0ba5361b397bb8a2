"""Rewrites statements. Each block becomes a function that shares the variables around it.

A jump only notes itself in the call's `Flow`, and what follows it runs if there has been none.
"""

import ast
import itertools
from collections.abc import Iterable
from typing import Any

from . import names
from .expressions import Expressions
from .source import RUNTIME, parsed

FLOW, ITEM, OWNER = f"{RUNTIME}_flow", f"{RUNTIME}_item", f"{RUNTIME}_owner"
_BLOCKS = ast.If, ast.For, ast.While


def can_rewrite(function: ast.FunctionDef) -> bool:
    """Return False if it looks at its own frame, or jumps while an exception may be pending."""
    nodes = list(names.own_nodes(function.body))
    calls = [x for x in nodes if isinstance(x, ast.Call) and isinstance(x.func, ast.Name)]
    looks = any(
        x.func.id in ("eval", "exec") or (x.func.id in ("locals", "vars", "dir") and not x.args)  # type: ignore[attr-defined]
        for x in calls
    )
    last = names.own_nodes(part for x in nodes for part in getattr(x, "finalbody", ()))
    return not (looks or any(type(x) in names.JUMPS for x in last))


def _cells(variables: Iterable[str]) -> str:
    """Return a function whose closure has these variables, bound or not."""
    return f"lambda: [{', '.join(sorted(variables))}]"


class Statements:
    def __init__(self, function: ast.FunctionDef, free: Iterable[str]) -> None:
        body, self._numbers = function.body, itertools.count()
        self.globals = names.declared(body, ast.Global)
        self.outer = names.declared(body, ast.Nonlocal)
        self.variables = names.bound(body) - self.globals
        self.lasting = names.read_at_any_time(body) & self.variables
        blocks = [x for x in names.own_nodes(body) if isinstance(x, _BLOCKS)]
        doubtful = names.bound(blocks) - self.globals | set(free) - {"__class__"}
        # A loop may also fill in a list or a dict that holds None at first.
        own = self.variables | {x.arg for x in ast.walk(function.args) if type(x) is ast.arg}
        doubtful |= own & names.read(x for x in blocks if type(x) is not ast.If)
        tested = {x.left.id for x in names.own_nodes(body) if names.is_none_test(x)}
        self._tested = tested & self.variables - self.lasting
        self.expressions = Expressions(function, doubtful | self._tested)
        #: The variables that may be None on only some runs, and the statements that allow for it.
        self.optional, self._split = (
            names.bound(blocks) & self.variables | self._tested,
            set[ast.stmt](),
        )

    def of_function(self, function: ast.FunctionDef) -> list[ast.stmt]:
        body = function.body
        if not names.ends(body):
            body = [*body, *parsed("return", body[-1])]
        start = [f"nonlocal {name}" for name in self.outer]
        start += [f"global {name}" for name in self.globals]
        start += [f"if False: {name} = None" for name in sorted(self.variables - self.outer)]
        start += [f"{FLOW} = {RUNTIME}.Flow({_cells(self.lasting)})"]
        return [
            *parsed("\n".join(start), function),
            *self.block(body, set(), set()),
            *parsed(f"return {FLOW}.result()", function),
        ]

    def block(self, statements: list[Any], after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        lives = [after]
        for node in reversed(statements[1:]):
            lives.append(names.live([node], lives[-1], at_jump))
        made: list[ast.stmt] = []
        for n, node in enumerate(statements):
            rewrite = getattr(self, f"_{type(node).__name__.lower()}", None)
            if node not in self._split and names.asked_if_none(node) & self.optional:
                rewrite = self._cases
            alive, rest, may_jump = lives.pop(), statements[n + 1 :], names.jumps([node])
            made += rewrite(node, alive, at_jump) if rewrite else [self.expressions.visit(node)]
            if type(node) in names.JUMPS:
                break
            if rest and may_jump:
                return made + self._unless_jumped(rest, after, at_jump)
        return made

    def _unless_jumped(self, rest: list[Any], after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        shared = self._shared(rest, after | at_jump)
        function = self._function(
            "rest", rest[0], names.bound(rest), self.block, rest, after, at_jump
        )
        return [function, *parsed(f"{FLOW}.proceed({function.name}, {shared})", rest[0])]

    def _shared(self, nodes: list[Any], alive: set[str], also: Iterable[str] = ()) -> str:
        """Return the variables bound here: those that may be read later, and the others."""
        assigned, alive = names.bound(nodes).union(also) & self.variables, alive | self.lasting
        return f"{_cells(assigned & alive)}, {_cells(assigned - alive)}"

    def _function(self, kind: str, place: ast.AST, binds: set[str], make: Any, *given: Any) -> Any:
        lines = [
            f"def {RUNTIME}_{kind}{next(self._numbers)}({ITEM * (kind == 'iteration')}):",
            "pass",
        ]
        lines += [f"global {name}" for name in self.globals]
        lines += [f"nonlocal {name}" for name in sorted(binds & self.variables)]
        (function,) = parsed("\n ".join(lines), place)
        function.body = function.body[1:] + make(*given) or function.body
        return function

    def _part(self, kind: str, place: ast.AST, statements: list[Any], *lives: set[str]) -> Any:
        return self._function(kind, place, names.bound(statements), self.block, statements, *lives)

    def _cases(self, node: ast.stmt, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        self._split.add(node)
        asked = names.asked_if_none(node) & self.optional
        shared = self._shared([node], after | at_jump if names.jumps([node]) else after, asked)
        block = self._part("cases", node, [node], after, at_jump)
        return [block, *parsed(f"{FLOW}.cases({_cells(asked)}, {block.name}, {shared})", node)]

    def _if(self, node: ast.If, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        alive = after | at_jump if names.jumps([node]) else after
        shared = self._shared([*node.body, *node.orelse], alive)
        yes = self._part("then", node, node.body, after, at_jump)
        no = self._part("otherwise", node, node.orelse, after, at_jump)
        text = f"{FLOW}.branch(T, {yes.name}, {no.name}, {shared})"
        return [yes, no, *parsed(text, node, T=self.expressions.test(node.test))]

    def _loop(self, node: Any, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        alive, inner = names.live_in_loop(node, after, at_jump), names.jumps(node.body)
        body, is_for = node.body, isinstance(node, ast.For)
        if is_for:
            body = [*parsed(f"X = {ITEM}", node, X=node.target), *body]
        shared = self._shared(body if is_for else [node.test, *body], alive)
        ending = f"{names.RETURN in inner}"
        if node.orelse:
            ending += f", {RUNTIME}_else, {self._shared(node.orelse, after | at_jump)}"
        made = [self._part("iteration" if is_for else "body", node, body, alive, alive)]
        if is_for:
            source, text = self.expressions.iterable(node.iter), f"{FLOW}.each(X, "
        else:
            binds, test = names.bound([node.test]), self.expressions.test(node.test)
            made.append(
                self._function("test", node, binds, lambda: parsed("return T", node, T=test))
            )
            source, text = node, f"{FLOW}.repeat({made[-1].name}, "
        made += parsed(f"{text}{made[0].name}, {shared})", node, X=source)
        if node.orelse:
            made.append(self._part("else", node, node.orelse, after, at_jump))
            made[-1].name = f"{RUNTIME}_else"
        return made + parsed(f"{FLOW}.end_loop({ending})" * bool(inner or node.orelse), node)

    _for = _while = _loop

    def _jump(self, node: Any, *_: Any) -> list[ast.stmt]:
        value = self.expressions.visit(getattr(node, "value", None) or ast.Constant(None))
        return parsed(f"{FLOW}.leave({names.JUMPS[type(node)]}, X)", node, X=value)

    _return = _break = _continue = _jump

    def _assert(self, node: ast.Assert, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        text = f"if not T: raise AssertionError({'M' * bool(node.msg)})" * __debug__
        return self.block(parsed(text, node, T=node.test, M=node.msg or node), after, at_jump)

    def _augassign(self, node: ast.AugAssign, *_: Any) -> list[ast.stmt]:
        target, visit, parts = node.target, self.expressions.visit, {}
        if isinstance(target, ast.Name):
            lines, place, parts["A"] = [], target.id, visit(parsed(target.id, node)[0].value)
        elif isinstance(target, ast.Attribute):
            lines, place = [f"{OWNER} = X"], f"{OWNER}.{target.attr}"
            parts["X"] = visit(target.value)
        else:
            lines, place = [f"{OWNER} = X, K"], f"{OWNER}[0][{OWNER}[1]]"
            parts |= {"X": visit(target.value), "K": self.expressions.key(target)}
        kind = type(node.op).__name__
        if lines:
            lines += [f"{place} = {RUNTIME}.binary({kind!r}, {place}, B, True)", f"del {OWNER}"]
        elif kind == "Add":
            lines = [f"V = {RUNTIME}.add_to(lambda: W, A, B)"]
        else:
            lines = [f"V = {RUNTIME}.binary({kind!r}, A, B, True)"]
        parts |= {"V": target, "W": ast.Name(place, ast.Load()), "B": visit(node.value)}
        return parsed("\n".join(lines), node, **parts)

    def _assign(self, node: ast.Assign, *_: Any) -> list[ast.stmt]:
        is_call = isinstance(node.value, ast.Call) and not node.targets[1:]
        made = self.expressions.visit(node)
        if is_call and getattr(made.targets[0], "id", None) in self._tested:
            (wrapped,) = parsed(f"{RUNTIME}.optional(F)", node, F=made.value.func)
            made.value.func = wrapped.value
        return [made]

    def _annassign(self, node: ast.AnnAssign, *_: Any) -> list[ast.stmt]:
        text = "X = V" if node.value else "pass"
        return [self.expressions.visit(parsed(text, node, X=node.target, V=node.value or node)[0])]

    def _global(self, node: ast.stmt, *_: Any) -> list[ast.stmt]:
        return parsed("pass", node)

    _nonlocal = _global

    def _with(self, node: ast.With, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        for item in map(self.expressions.visit, node.items):
            (call,) = parsed(f"{RUNTIME}.managed(X)", node, X=item.context_expr)
            item.context_expr = call.value
        node.body = self.block(node.body, after, at_jump)
        return [node]

    def _try(self, node: ast.Try, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        body_jumps, inside = names.jumps(node.body), names.live(node.orelse, after, at_jump)
        (watched,) = parsed(f"with {RUNTIME}.handling(): pass", node)
        watched.body = self.block(node.body, inside | after, at_jump)
        node.body = [watched]
        for handler in node.handlers:
            handler.type = handler.type and self.expressions.visit(handler.type)
            reset = parsed(f"{FLOW}.leave({names.ONWARD}, None)" * bool(body_jumps), handler)
            handler.body = reset + self.block(handler.body, after, at_jump)
        rewrite = self._unless_jumped if body_jumps and node.orelse else self.block
        node.orelse = rewrite(node.orelse, after, at_jump)
        if node.finalbody:  # it runs whatever jump is under way
            (aside,) = parsed(f"with {FLOW}.set_aside(): pass", node)
            aside.body = self.block(node.finalbody, after, at_jump)
            node.finalbody = [aside]
        return [node]

    _trystar = _try

    def _match(self, node: ast.Match, after: set[str], at_jump: set[str]) -> list[ast.stmt]:
        (call,) = parsed(f"{RUNTIME}.known(X)", node, X=self.expressions.visit(node.subject))
        node.subject = call.value
        for case in node.cases:
            case.guard = case.guard and self.expressions.visit(case.guard)
            case.body = self.block(case.body, after, at_jump)
        return [node]
