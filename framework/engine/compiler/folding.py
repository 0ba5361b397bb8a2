"""Folds a batch norm into the convolution before it, where both have frozen weights.

batch_norm(conv(x, w, b), ...)      conv(x, w * factor, (b - mean) * factor + shift)
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from paddle import ops
from paddle.ops.core.sizes import is_known
from paddle.ops.nn.windows import given_shape

from ..graph.nodes import Graph, Node, Var, makers_of, prune
from ..graph.recorder import resolve


def _applies(conv: Node, norm: Node, frozen: Collection[Var]) -> bool:
    dtype, attrs = conv.outputs[0].spec.dtype, norm.call.attrs
    weights = [x for x in conv.inputs[1:] + norm.inputs[1:] if x]
    return (
        conv.call.op is ops.conv
        and not (attrs["training"] or dtype.is_half)
        and attrs["channels_last"] == conv.call.attrs["last"]
        and is_known(attrs["epsilon"])
        and all(x in frozen and x.spec.dtype is dtype for x in weights)
    )


def _with_bias(node: Node, makers: Mapping[Any, Node], uses: Counter[Any]) -> Node:
    """Join a convolution and the bias that is added to it, which Paddle's files have apart."""
    if node.call.op is not ops.add or not all(x in makers for x in node.inputs):
        return node
    conv, view = map(makers.__getitem__, node.inputs)
    if conv.call.op is not ops.conv or view.call.op is not ops.reshape or conv.inputs[2]:
        return node
    (bias,), (result,) = view.inputs, conv.outputs
    assert bias
    by_channel = given_shape(
        (1, *bias.spec.shape, *[1] * (result.spec.ndim - 2)), conv.call.attrs["last"]
    )
    if (
        uses[result] > 1
        or view.outputs[0].spec.shape != by_channel
        or node.outputs[0].spec is not result.spec
    ):
        return node
    return conv._replace(inputs=(*conv.inputs[:2], bias)) if bias.spec.size != 1 else node


def fold_norms(graph: Graph, frozen: Collection[Var]) -> Graph:
    """Rewrite a graph as it was recorded."""
    uses = Counter([*graph.outputs, *(x for node in graph.nodes for x in node.inputs)])
    makers: dict[Any, Node] = makers_of(graph.nodes)
    nodes = []
    for node in graph.nodes:
        source = node.call.op is ops.batch_norm and node.inputs[0]
        is_alone = source and uses[source] == 1 and not any(uses[x] for x in node.outputs[1:])
        conv = _with_bias(makers[source], makers, uses) if is_alone and source in makers else None
        nodes += _as_one(conv, node) if conv and _applies(conv, node, frozen) else [node]
    return graph._replace(nodes=prune(nodes, graph.outputs)[0])


def _as_one(conv: Node, norm: Node) -> list[Node]:
    (x, weight, bias), (_, mean, variance, *affine) = conv.inputs, norm.inputs
    weights = weight, mean, variance, bias, *affine
    call = resolve(ops.folded_norm, _specs(weights), {"epsilon": norm.call.attrs["epsilon"]})
    folded = tuple(map(Var, call.outputs))
    whole = resolve(ops.conv, _specs((x, *folded)), conv.call.attrs)
    return [
        Node(call, weights, folded, origin=norm.origin),
        Node(whole, (x, *folded), norm.outputs[:1], origin=conv.origin),
    ]


def _specs(values: Sequence[Var | None]) -> tuple[Any, ...]:
    return tuple(x and x.spec for x in values)
