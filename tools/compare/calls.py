"""Each op's public call and PyTorch's: derived from the op table, or read from the text files."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import paddle
from paddle.devices.dtypes import FLOAT
from paddle.ops import TABLE, Input, Op, Sample
from paddle.ops.core import samples

NAMESPACES = paddle, paddle.linalg, paddle.fft, paddle.nn.functional, paddle.signal
FLOATS = ("float32", "float64", "float16")
REALS = (*FLOATS, "int64", "int32")
_NOT_SHARED = ("bfloat16", "uint32", "uint64")  # the peers do not take these from NumPy


@dataclass(frozen=True)
class Call:
    """A row of `ops.txt` or `functions.txt`. The fields from `on` are its last column."""

    name: str
    paddle: str
    torch: str | None
    #: The op that gives the samples and the names of their operands.
    op: Op | None
    #: Samples in place of the op's. Their operands are called x, y, z and w.
    on: Sequence[Sample] = ()
    dtypes: Sequence[str] = FLOATS
    aliases: str = ""
    #: Gives the first operand a property that random numbers lack.
    first: Callable[[np.ndarray], np.ndarray] | None = None
    #: The kinds of input, "empty" or of `cases.KINDS`, for which the peers define no result.
    without: str = ""
    #: Only shapes and dtypes can be compared.
    random: bool = False
    #: The gradient can be compared.
    gradient: bool = True
    #: The sample to time, where growing the first one gives no typical call.
    large: Sample | None = None
    #: The call is another spelling of a row: an alias, a method or an in-place twin.
    is_spelling: bool = False

    @property
    def samples(self) -> Sequence[Sample]:
        return self.on or (self.op.samples if self.op else samples.unary())

    def named(self, operands: Sequence[Any], attrs: dict[str, Any]) -> dict[str, Any]:
        """The values of the names in the call's source."""
        if self.op is None:
            return dict(zip("xyzw", operands, strict=False)) | attrs
        values: dict[str, Any] = {}  # in the order of the operands, as their gradients will be
        for n, name in enumerate(self.op.operand_names):
            if name.startswith("*"):
                values[name[1:]] = list(operands[n:])
            elif n < len(operands):
                values[name] = operands[n]
        if callable(self.op.definition):
            for p in inspect.signature(self.op.definition).parameters.values():
                if p.default is not p.empty:
                    values.setdefault(p.name, p.default)
        return values | attrs


def definite(x: np.ndarray) -> np.ndarray:
    return x @ x.conj().mT + np.eye(x.shape[-1], dtype=x.dtype)


def regular(x: np.ndarray) -> np.ndarray:
    """A well-conditioned matrix, whose triangles are so too."""
    return x / max(x.shape[-1], 1) + 3 * np.eye(*x.shape[-2:], dtype=x.dtype)


_WORDS = {
    "S": Sample,
    "I": Input,
    "index": lambda shape, size: Input(shape, 0, size - 1, "int64"),
    "mask": lambda *shape: Input(shape, 0, 1, "bool"),
    "ascending": np.sort,
    "definite": definite,
    "regular": regular,
    "FLOATS": FLOATS,
    "REALS": REALS,
    "INEXACT": (*FLOATS, "complex64", "complex128"),
    "ALL": (*REALS, "complex64", "uint8", "bool"),
    **{name: getattr(samples, name) for name in ("unary", "binary", "reductions")},
}


def _rows(name: str) -> Iterator[list[str]]:
    for line in Path(__file__).with_name(name).read_text().splitlines():
        if line and not line.startswith("#"):
            yield [cell.strip() for cell in line.split("|")]


def public_function(name: str) -> Any:
    return next((getattr(space, name) for space in NAMESPACES if hasattr(space, name)), None)


def _derived(op: Op) -> str | None:
    """The call of the public function that has the op's name and attributes, if there is one."""
    function = public_function(op.name)
    if not callable(function) or {*op.attr_names} - {*inspect.signature(function).parameters}:
        return None
    operands = [name.lstrip("*") for name in op.operand_names]
    return f"{op.name}({', '.join([*operands, *(f'{name}={name}' for name in op.attr_names)])})"


def _call(name: str, ours: str = "", torch: str = "", options: str = "") -> Call:
    given = eval(f"dict({options})", dict(_WORDS))
    op = TABLE.get(given.pop("like", name.split("/")[0]))
    ours = ours or (_derived(op) if op else f"{name}(x)")
    if op:
        accepted = [dtype.label for dtype in op.tested_dtypes or op.dtypes or FLOAT]
        given.setdefault("dtypes", [label for label in accepted if label not in _NOT_SHARED])
    torch = torch or ours.replace("axis=", "dim=")
    return Call(name, ours, None if torch == "-" else torch, None if "on" in given else op, **given)


def _spellings(call: Call) -> Iterator[Call]:
    """The aliases, methods and twins of the function that a call starts with."""
    if not (start := re.match(r"(?:lib\.|F\.|linalg\.)?(\w+)\((\w*[,)])?", call.paddle)):
        return
    function, target = start[1], (start[2] or "")[:-1]
    rest, spelt = call.paddle[start.end(1) :], replace(call, is_spelling=True)
    for name in (function, *call.aliases.split()):
        if name != function:
            yield replace(spelt, name=name, paddle=name + rest)
        if target not in ("x", "x1", "condition"):
            continue
        if getattr(paddle.Tensor, name, None) is public_function(name) is not None:
            yield replace(spelt, name=f"Tensor.{name}", paddle=f"method({name!r}){rest}")
        if hasattr(paddle.Tensor, f"{name}_") and target == "x":
            torch = call.torch if name in _REBINDING else call.torch and f"stored(x, {call.torch})"
            yield replace(spelt, name=f"{name}_", paddle=f"twin('{name}_'){rest}", torch=torch)


_REBINDING = {"cast", "flatten", "reshape", "squeeze", "unsqueeze", "t", "transpose"}

#: The ops that have no public counterpart, and what reaches each.
REACHED = {name: route for route, names in _rows("reached.txt") for name in names.split()}


def _calls() -> dict[str, Call]:
    rows = {row[0]: row for name in ("ops.txt", "functions.txt") for row in _rows(name)}
    listed = {name.split("/")[0] for name in rows} | REACHED.keys()
    built_in = [op for op in TABLE.values() if op.is_built_in]
    rows |= {op.name: [op.name] for op in built_in if op.name not in listed and _derived(op)}
    calls = {name: _call(*row) for name, row in rows.items()}
    for call in list(calls.values()):
        for spelling in _spellings(call):
            calls.setdefault(spelling.name, spelling)
    return calls


CALLS = _calls()


def chosen(patterns: Sequence[str] | None) -> list[Call]:
    """The calls whose name, up to any slash, is matched by one of the regular expressions."""
    pattern = re.compile(f"({'|'.join(patterns or ['.*'])})(/.*)?")
    return [call for name, call in CALLS.items() if pattern.fullmatch(name)]
