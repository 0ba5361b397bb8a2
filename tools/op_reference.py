"""Writes docs/op_reference.md from the op table."""

from pathlib import Path

from paddle import ops
from paddle.devices import dtypes
from paddle.interop.paddle_ops.schema import names_of

PAGE = Path(__file__).parents[1] / "docs" / "op_reference.md"
HEADER = """\
# Op reference

`python tools/op_reference.py` writes this page from the op table. These are the ops that Programs
show and that AMP lists name; the public functions call them. Parameters after `*` are attributes.

| Op | Kind | Dtypes | AMP | Legacy names |
| --- | --- | --- | --- | --- |
"""
FAMILIES = {
    "bool": dtypes.BOOL,
    "integer": dtypes.INTEGER,
    "float": dtypes.FLOAT,
    "complex": dtypes.COMPLEX,
}


def accepted(op: ops.Op) -> str:
    left = list(op.dtypes or dtypes.ALL)
    if len(left) == len(dtypes.ALL):
        return "all"
    whole = [name for name, family in FAMILIES.items() if set(family) <= set(left)]
    rest = [t.label for t in left if not any(t in FAMILIES[name] for name in whole)]
    return ", ".join(whole + rest)


def kind(op: ops.Op) -> str:
    kinds = {"composite": op.composition, "view": op.view, "elementwise": op.elementwise}
    return next(
        (name for name, holds in (kinds | {"reduction": op.reduces}).items() if holds), "kernel"
    )


def row(op: ops.Op) -> str:
    needs_star = op.attr_names and not any(name[0] == "*" for name in op.operand_names)
    parameters = ", ".join([*op.operand_names, *["*"] * bool(needs_star), *op.attr_names])
    cells = (
        f"`{op.name}({parameters})`",
        kind(op),
        accepted(op),
        op.amp or "",
        ", ".join(names_of(op)[1:]),
    )
    return f"| {' | '.join(cells)} |\n"


def page() -> str:
    return HEADER + "".join(row(op) for _, op in sorted(ops.TABLE.items()) if op.is_built_in)


if __name__ == "__main__":
    PAGE.write_text(page())
