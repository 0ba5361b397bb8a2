"""Graphs as Graphviz text."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from paddle.devices.errors import invalid_type
from paddle.engine import Graph, Node, Program, Var, dot_label
from paddle.utils.atomic import atomic_write

from .plans import first_line


class Drawing:
    """Its `str` is Graphviz text. A notebook shows it as a picture, with the program `dot`."""

    def __init__(self, statements: Sequence[str]) -> None:
        self._statements = statements

    def __str__(self) -> str:
        style = 'node [shape=box, style=rounded, fontname="Helvetica", fontsize=10]'
        return "\n  ".join(["digraph {", style, *self._statements]) + "\n}\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the Graphviz text."""
        with atomic_write(path) as file:
            file.write(str(self).encode())

    def _repr_svg_(self) -> str:
        text = str(self).encode()
        return subprocess.check_output(["dot", "-Tsvg"], input=text).decode()


def statements(
    prefix: str,
    graph: Graph,
    names: Mapping[Var, str],
    boxes: Mapping[str, Sequence[Node]],
) -> Iterator[str]:
    """Ops and what flows between them. `boxes` has the ops to put a frame around, by its title."""
    ids: dict[Any, str] = {}
    for n, var in enumerate(graph.inputs):
        ids[var] = f"{prefix}i{n}"
        yield f"{ids[var]} [shape=ellipse, label={dot_label(names.get(var), var.spec)}]"
    for n, node in enumerate(graph.nodes):
        ids |= dict.fromkeys(node.outputs, own := f"{prefix}n{n}")
        label = dot_label(node.call.op.name, *(var.spec for var in node.outputs[:4]))
        look = ', style="rounded,dashed"' if node.call.op.view else ""
        yield f"{own} [label={label}, tooltip={dot_label(first_line([node]))}{look}]"
        yield from (f"{ids[var]} -> {own}" for var in dict.fromkeys(node.inputs) if var in ids)
    for n, var in enumerate(graph.outputs):
        yield f"{prefix}o{n} [shape=ellipse, peripheries=2, label={dot_label(var.spec)}]"
        yield from [f"{ids[var]} -> {prefix}o{n}"] if var in ids else []
    for n, (title, nodes) in enumerate(boxes.items()):
        inside = "; ".join(ids[x.outputs[0]] for x in nodes if x.outputs[0] in ids)
        look = f'label={dot_label(title)}; style=filled; color="#dce8f5"'
        yield f"subgraph cluster_{prefix}{n} {{ {look}; {inside} }}"


def draw(program: Any) -> Drawing:
    """A Program, or that of a `to_static` function, as it was recorded. `explain` shows fusion."""
    program = getattr(getattr(program, "forward", program), "main_program", program)
    if not isinstance(program, Program):
        raise invalid_type(f"draw: got a {type(program).__name__}, expected a Program")
    names = {program.identify(x): x.name for x in program.list_vars()}
    updates = [program.latest[var] for var in program.state if var in program.latest]
    return Drawing(list(statements("", Graph(list(names), program.nodes, updates), names, {})))
