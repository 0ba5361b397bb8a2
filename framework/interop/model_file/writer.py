"""From Programs to a document."""

import hashlib
import itertools
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import (
    Block,
    Graph,
    Node,
    Raise,
    Var,
    interpret,
    prune,
    resolve,
    wants_gradient,
)
from paddle.interop.pir.encoding import Json, write_type
from paddle.interop.pir.program import Portable, declaration, portable
from paddle.interop.traced import Traced, described_shape
from paddle.ops.control.saving import ERRORS
from paddle.ops.core.promotion import default_float
from paddle.ops.core.signature import naming
from paddle.ops.core.sizes import Symbol, atom_of, symbols
from paddle.ops.core.spec import SCALARS

from .attributes import Encoder
from .versions import VERSION

_CALLBACKS = {"host_call": "py_func", "host_effect": "print, Print, Assert or py_func"}


class PortabilityWarning(UserWarning):
    """A saved model has something that only Twinblade can run."""


def _result(node: Node, value: Var, output: Var, sources: Sequence[Var]) -> Node:
    """Gives `output` the values of `value`, and refuses a gradient to the sources."""
    sources = [var for var in sources if var.spec.dtype.is_inexact and not var.spec.weak]
    op, inputs = ops.unsaved_gradient if sources else ops.copy, (value, *sources)
    call = resolve(op, tuple(var.spec for var in inputs), {})
    return node._replace(call=call, inputs=inputs, outputs=(output,))


def _raising(node: Node, error: BaseException) -> Node:
    kind = next((name for name, kind in ERRORS.items() if isinstance(error, kind)), "RuntimeError")
    call = resolve(ops.raise_if, (SCALARS[bool],), {"kind": kind, "message": str(error)})
    return node._replace(call=call, inputs=(Var(SCALARS[bool], True),))


def _inlined(node: Node, graph: Graph, operands: Sequence[Var]) -> tuple[list[Node], list[Var]]:
    """Return the nodes that stand for a composite, with values of their own, and its results."""
    nodes = []

    def copy(inner: Node, inputs: list[Var]) -> tuple[Var, ...]:
        outputs = tuple(Var(x.spec, stop_gradient=x.stop_gradient) for x in inner.outputs)
        nodes.append(node._replace(call=inner.call, inputs=tuple(inputs), outputs=outputs))
        return outputs

    return nodes, interpret(graph, operands, copy, lambda var: var)


def storable(nodes: Sequence[Node]) -> Iterator[Node]:
    """The same computation without users' composites, and without gradients that are Python."""
    for node in nodes:
        op, graph, operands = node.call.op, node.call.expansion, [x for x in node.inputs if x]
        if isinstance(action := node.call.attrs.get("action"), Raise):
            yield _raising(node, action.error)
            continue
        if op.is_built_in and op.name in _CALLBACKS:
            raise invalid_argument(
                f"the model calls back into Python with {_CALLBACKS[op.name]} ({op.name}, at "
                f"{node.origin}), and a saved model holds no code"
            )
        if op is ops.custom_gradient:
            values, sources = operands[: len(node.outputs)], operands[len(node.outputs) :]
        elif graph and not op.is_built_in:
            inner, values = _inlined(node, graph, operands)
            yield from storable(inner)
            sources = operands if op.gradient else []
        else:
            yield node
            continue
        for value, output in zip(values, node.outputs, strict=True):
            yield _result(node, value, output, sources)


class _GraphWriter:
    def __init__(self, encode: Encoder) -> None:
        self.encode = encode
        self._ids: dict[Var, int] = {}
        self._count = itertools.count(1)
        self._declared: set[Symbol] = set()

    def define(self, var: Var) -> Json:
        """A value. "S" has the axes whose sizes first become known here, each with its symbol."""
        self._ids[var] = next(self._count)
        value = {"%": self._ids[var], "TT": write_type(var.spec)}
        for axis, size in enumerate(var.spec.shape):
            if isinstance(symbol := atom_of(size), Symbol) and symbol not in self._declared:
                self._declared.add(symbol)
                value.setdefault("S", []).append([axis, self.encode.number_of(symbol)])
        return value

    def _attribute(self, value: Any) -> Json:
        if missing := symbols(value) - self._declared:
            raise invalid_argument(f"the size {missing.pop()} comes from none of the inputs")
        return self.encode(value)

    def operand(self, var: Var | None) -> Json:
        if var is not None and var.constant is not None:
            return {"AT": self._attribute(var.constant)}
        return {"%": self._ids[var] if var else 0}

    def op(self, name: str, attrs: dict[str, Any], inputs: Any, outputs: Sequence[Var]) -> Json:
        return {
            "#": name,
            "A": [{"N": key, "AT": self._attribute(value)} for key, value in attrs.items()],
            "I": list(map(self.operand, inputs)),
            "O": list(map(self.define, outputs)),
        }

    def nodes(self, nodes: Sequence[Node]) -> Iterator[Json]:
        for call, inputs, outputs, *_ in storable(nodes):
            with naming(call.op.name):
                op = self.op(
                    f"twinblade.{self.encode.op_name(call.op)}", call.attrs, inputs, outputs
                )
            if any(var and wants_gradient(var) for var in inputs):
                for value, var in zip(op["O"], outputs, strict=True):
                    value |= {"stop_gradient": True} if var.stop_gradient else {}
            yield op

    def block(self, block: Block) -> Json:
        inputs, nodes, outputs = block.graph
        self._declared = {*block.sizes, *symbols(tuple(var.spec.shape for var in inputs))}
        arguments = [
            self.define(var)
            | {"shape": self.encode(var.spec.shape), "weak": var.spec.weak}
            | {"stop_gradient": var.stop_gradient}
            for var in inputs
        ]
        return {
            "sizes": list(map(self.encode.number_of, block.sizes)),
            "args": arguments,
            "ops": list(self.nodes(prune(nodes, outputs)[0])),
            "results": list(map(self.operand, outputs)),
        }

    def program(self, traced: Traced) -> Json:
        (inputs, nodes, outputs), feeds = traced.graph, traced.program.feeds
        held = dict(zip(traced.tensors, inputs[len(feeds) :], strict=True))
        body = [declaration(name, x, self.define(held[name])) for name, x in traced.tensors.items()]
        for name, x in feeds.items():
            attrs = {"name": name, "described_shape": described_shape(x)}
            body.append(self.op("1.data", attrs, [], [x._var]))
        body += self.nodes(nodes)
        for name, var in zip(traced.fetches, outputs, strict=False):
            body.append(self.op("1.fetch", {"name": name}, [var], []))
        for name, var in traced.updates.items():
            body.append(self.op("1.assign_out_", {}, [var, held[name]], []))
        for name, var in traced.overwritten.items():
            body.append(self.op("1.assign_out_", {}, [var, feeds[name]._var], []))
        return {
            "regions": [{"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": body}]}],
            "default_float": (nodes[0].call.default_float if nodes else default_float()).label,
        }


def _in_own_ops(programs: Mapping[str, Traced]) -> tuple[Json, dict[str, Json]]:
    """Return what the programs share, and each of them."""
    encode: Encoder = Encoder(lambda block: _GraphWriter(encode).block(block))
    written = {name: _GraphWriter(encode).program(traced) for name, traced in programs.items()}
    return {"requires": list(encode.required), "sizes": encode.atoms}, written


def _for_paddle(programs: Mapping[str, Traced]) -> Portable | None:
    """Return "forward" in PaddlePaddle's ops, and warn of what PaddlePaddle will not have."""
    tensors = {name: x for traced in programs.values() for name, x in traced.tensors.items()}
    if others := sorted(programs.keys() - {"forward"}):
        _warn(f"the methods {others} are saved in Twinblade's own ops, which PaddlePaddle skips")
    try:
        return portable(programs["forward"], tensors) if "forward" in programs else None
    except Exception as error:  # whatever keeps it from Paddle, the model must not be lost
        _warn(f"the model is saved in Twinblade's own ops, which PaddlePaddle cannot run: {error}")
        return None


def _warn(message: str) -> None:
    warnings.warn(message, PortabilityWarning, stacklevel=6)


def write_document(
    programs: Mapping[str, Traced], params_digest: str | None = None, is_portable: bool = True
) -> bytes:
    """Return the text of a `.json` file for the program "forward" and a layer's other methods.

    PaddlePaddle reads "program" alone. If its ops lose something there, "methods" has ours too.
    """
    header, own = _in_own_ops(programs)
    theirs = _for_paddle(programs) if is_portable else None
    if theirs and theirs.is_exact:
        header, own = _in_own_ops({k: x for k, x in programs.items() if k != "forward"})
    return sealed(
        {
            "base_code": {"magic": "pir", "trainable": True, "version": 4},
            "twinblade": {"version": VERSION, "params": params_digest, **header},
            "program": theirs.program if theirs else own.pop("forward", None),
            "methods": own,
        }
    )


def checksum(document: Json) -> str:
    """It does not depend on how the text is laid out."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def sealed(document: Json) -> bytes:
    return json.dumps(document | {"checksum": checksum(document)}, separators=(",", ":")).encode()
