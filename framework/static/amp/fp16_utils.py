"""Casting the ops of a Program after it has been recorded."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from paddle.amp.amp_lists import half_dtype
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.dtypes import float16
from paddle.engine import (
    SCOPE,
    Node,
    Program,
    Scope,
    Var,
    has_mixed_precision,
    mode,
    prune,
    recast,
    setting,
    variables,
)

from .fp16_lists import AutoMixedPrecisionLists


def _guarded(program: Program) -> set[Var]:
    """What was made inside `fp16_guard`. It is kept on the Program, so that clones have it."""
    return vars(program).setdefault("_half_guarded", set())


@contextmanager
def fp16_guard() -> Iterator[None]:
    """Mark the ops that may run in half precision, for a cast that is told to use the guard."""
    program = mode.programs().main
    start = len(program.nodes)
    yield
    _guarded(program).update(var for node in program.nodes[start:] for var in node.outputs)


def cast_program(
    program: Program,
    lists: AutoMixedPrecisionLists | None,
    dtype: DTypeLike,
    level: str,
    use_guard: bool,
    promote: bool,
    loss: Any = None,
) -> set[str]:
    """With a loss, only what leads to it is cast, which leaves metrics and averages in float32."""
    nodes = program.nodes
    if loss is not None:
        nodes = prune(nodes, [program.current(program.identify(loss))])[0]
    if has_mixed_precision(nodes):
        return set()
    lists = lists or AutoMixedPrecisionLists(dtype=dtype)
    allowed = {var for node in nodes for var in node.outputs}
    allowed &= _guarded(program) if use_guard else allowed
    kept = {program.var(name)._var for name in lists.black_varnames or () if name in program.named}

    def chosen(node: Node) -> bool:
        return node.outputs[0] in allowed and kept.isdisjoint((*node.inputs, *node.outputs))

    return recast(program, lists.policy(dtype, level, promote), chosen)


def cast_model_to_fp16(
    program: Program,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_fp16_guard: bool = True,
    dest_type: DTypeLike = float16,
    level: str = "O2",
    use_promote: bool = False,
) -> set[str]:
    """Run a Program's ops as `auto_cast` would. Gives the parameters that they read as half.

    Feeds, fetches and variables keep their dtypes.
    """
    return cast_program(program, amp_lists, dest_type, level, use_fp16_guard, use_promote)


def cast_parameters_to_fp16(
    place: PlaceLike,
    program: Program,
    scope: Scope | None = None,
    to_fp16_var_names: Collection[str] | None = None,
    dest_type: DTypeLike = float16,
    rewrite_master_weight: bool = False,
    master_weights: Mapping[str, Any] | None = None,
) -> None:
    """Round the named parameters to half precision, where they are and in the dtype they have.

    A parameter is its own master weight, so `rewrite_master_weight` spares the `master_weights`.
    """
    half = half_dtype("cast_parameters_to_fp16", dest_type)
    spared = (master_weights or {}).keys() if rewrite_master_weight else set()
    names = set(to_fp16_var_names or ()) - spared
    with setting(SCOPE, scope or SCOPE.get()):
        for p in program.all_parameters():
            if p.name in names:
                variables.load(p, variables.read(p).astype(half.numpy).astype(p.dtype.numpy))
