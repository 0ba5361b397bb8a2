"""Finds what a library's source asks of Paddle, without running any of it."""

import ast
import tarfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

#: Folders that a library's users do not import.
SKIPPED = {"test", "tests", "unittests", "docs", "third_party"}


class Use(NamedTuple):
    """One mention of a dotted name. That of a member of an unknown object starts with a dot."""

    name: str
    #: "import" if importing the module needs it, "probe" if the code tests for it, "override" if
    #: a subclass defines it, or else "run".
    when: str
    #: For a call, the number of positional arguments and the keywords.
    call: tuple[int, tuple[str, ...]] | None
    place: str


def sources(library: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the text of each Python file of a folder, a wheel or an sdist."""
    if library.is_dir():
        for path in sorted(library.rglob("*.py")):
            yield str(path.relative_to(library)), path.read_bytes()
    elif zipfile.is_zipfile(library):
        with zipfile.ZipFile(library) as wheel:
            yield from ((n, wheel.read(n)) for n in wheel.namelist() if n.endswith(".py"))
    else:
        with tarfile.open(library) as sdist:
            for member in sdist:
                if member.name.endswith(".py") and (file := sdist.extractfile(member)):
                    yield member.name, file.read()


def _is_paddles(name: str | None) -> bool:
    return (name or "").partition(".")[0] == "paddle"


class Finder(ast.NodeVisitor):
    """Collects the uses of one file."""

    def __init__(self, path: str) -> None:
        self.path, self.when = path, "import"
        self.aliases: dict[str, str] = {}
        self.uses: list[Use] = []

    def place(self, node: ast.AST) -> str:
        return f"{self.path}:{getattr(node, 'lineno', 0)}"

    def note(self, name: str, node: ast.AST, call: ast.Call | None = None) -> None:
        shape = None
        if call and not any(isinstance(given, ast.Starred) for given in call.args):
            keywords = tuple(k.arg for k in call.keywords if k.arg)
            shape = (len(call.args), keywords) if len(keywords) == len(call.keywords) else None
        self.uses.append(Use(name, self.when, shape, self.place(node)))

    def dotted(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            return (owner := self.dotted(node.value)) and f"{owner}.{node.attr}"
        return self.aliases.get(node.id) if isinstance(node, ast.Name) else None

    def visit_as(self, when: str, nodes: list[ast.stmt]) -> None:
        before, self.when = self.when, when
        for node in nodes:
            self.visit(node)
        self.when = before

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            if _is_paddles(alias.name):
                self.aliases[alias.asname or "paddle"] = alias.name if alias.asname else "paddle"
                self.note(alias.name, node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            if not node.level and _is_paddles(node.module):
                name = f"{node.module}.{alias.name}".removesuffix(".*")
                self.aliases[alias.asname or alias.name] = name
                self.note(name, node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        for part in [*node.decorator_list, node.args, *filter(None, [node.returns])]:
            self.visit(part)
        self.visit_as("run", node.body)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        """A method of Paddle's that a subclass replaces has to exist, or nothing calls it."""
        methods = [x for x in node.body if isinstance(x, ast.FunctionDef)]
        for base in filter(None, map(self.dotted, node.bases)):
            self.uses += [Use(f"{base}.{x.name}", "override", None, self.place(x)) for x in methods]
        self.generic_visit(node)

    def visit_Try(self, node: ast.Try) -> None:
        self.visit_as("probe" if node.handlers else self.when, node.body)
        for part in [*node.handlers, *node.orelse, *node.finalbody]:
            self.visit(part)

    def visit_Attribute(self, node: ast.Attribute, call: ast.Call | None = None) -> None:
        if isinstance(node.ctx, ast.Store):
            self.visit(node.value)
        elif name := self.dotted(node):
            self.note(name, node, call)
        else:
            self.note(f".{node.attr}", node, call)
            self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        if isinstance(node.func, ast.Attribute):
            self.visit_Attribute(node.func, node)
        elif name := self.dotted(node.func):
            self.note(name, node, node)
        else:
            self.visit(node.func)
        match node:
            case ast.Call(ast.Name("hasattr" | "getattr"), [owner, ast.Constant(str(member)), *_]):
                name = f"{self.dotted(owner) or ''}.{member}"
                self.uses.append(Use(name, "probe", None, self.place(node)))
        for part in [*node.args, *node.keywords]:
            self.visit(part)


def uses_of(library: Path) -> Iterator[Use]:
    """Yield the uses of each file that imports Paddle."""
    for path, text in sources(library):
        if b"paddle" in text and SKIPPED.isdisjoint(Path(path).parts):
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(text)
            except SyntaxError:  # a template, or Python 2
                continue
            finder = Finder(path)
            finder.visit(tree)
            yield from finder.uses if finder.aliases else ()
