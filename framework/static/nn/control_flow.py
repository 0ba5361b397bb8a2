"""Branches and loops on the values of tensors, for both modes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor, control, pytree
from paddle.ops.core.promotion import default_of
from paddle.ops.core.sizes import may_equal
from paddle.tensor.conventions import public

from .host import Assert, Print  # noqa: F401 (programs import them from here)

__all__ = ["case", "cond", "switch_case", "while_loop"]

Branch = Callable[[], Any]


def _single(x: Any, what: str) -> Any:
    if not isinstance(x, Operand):
        raise invalid_type(f"got a {type(x).__name__} as {what}, expected a Tensor")
    if not may_equal(x._spec.size, 1):
        raise invalid_argument(f"got {what} of shape {x.shape}, expected one element")
    return ops.reshape(x, ()) if x.ndim else x


def _truth(x: Any, what: str) -> Any:
    return x if isinstance(x, bool) else ops.convert(_single(x, what), dtypes.bool_)


def _branch(function: Branch | None) -> Branch:
    if function is not None and not callable(function):
        raise invalid_type(f"got a {type(function).__name__} as a branch, expected a function")
    return function or (lambda: None)


def _fetchable(result: Any) -> Any:
    """Numbers that only a run decides, as ordinary tensors."""
    return pytree.mapped(
        lambda x: ops.convert(x, default_of(x.dtype)) if x._spec.weak else x, result, Operand
    )


@public
def cond(
    pred: Tensor | bool,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    """The result of `true_fn()` if `pred` holds, and else of `false_fn()`. Only that one runs."""
    branches, holds = [_branch(false_fn), _branch(true_fn)], _truth(pred, "pred")
    if isinstance(holds, bool):
        return branches[holds]()
    return _fetchable(control.select(holds, branches))


@public
def case(
    pred_fn_pairs: Sequence[tuple[Tensor, Branch]],
    default: Branch | None = None,
    name: str | None = None,
) -> Any:
    """The result of the first function whose tensor holds, or else of `default` or of the last."""
    pairs = pred_fn_pairs if isinstance(pred_fn_pairs, list | tuple) else ()
    if not pairs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise invalid_type(f"got {pred_fn_pairs!r}, expected a list of (Tensor, function) tuples")
    index: Any = len(pairs)
    for n, (pred, _) in reversed(list(enumerate(pairs))):
        index = ops.where(ops.convert(_single(pred, "a condition"), dtypes.bool_), n, index)
    functions = [function for _, function in pairs] + [default] * (default is not None)
    return _fetchable(control.select(index, list(map(_branch, functions))))


@public
def switch_case(
    branch_index: Tensor,
    branch_fns: Mapping[int, Branch] | Sequence[tuple[int, Branch] | Branch],
    default: Branch | None = None,
    name: str | None = None,
) -> Any:
    """The result of the function of that number, or else of `default` or of the highest number."""
    index = _single(branch_index, "branch_index")
    if index.dtype.kind not in "iu" or not isinstance(branch_fns, dict | list | tuple):
        raise invalid_type(f"got {index._spec} and {branch_fns!r}, expected integers and functions")
    items: Any = branch_fns.items() if isinstance(branch_fns, dict) else branch_fns
    pairs = [(n, item) if callable(item) else item for n, item in enumerate(items)]
    if not all(isinstance(p, tuple) and len(p) == 2 and isinstance(p[0], int) for p in pairs):
        raise invalid_type(f"got {branch_fns!r}, expected functions, each with an integer")
    if len(dict(pairs)) < len(pairs):
        raise invalid_argument(f"got the numbers {[n for n, _ in pairs]}, expected each once")
    return case([(index == n, function) for n, function in sorted(dict(pairs).items())], default)


@public
def while_loop(
    cond: Callable[..., Tensor],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> list[Any]:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds. Shapes may change."""
    if not (callable(cond) and callable(body) and isinstance(loop_vars, list | tuple)):
        raise invalid_type("expected two functions and a list of loop variables")
    if not loop_vars:
        raise invalid_argument("got no loop variables, expected at least one")
    test = functools.partial(_truth, what="the result of cond")

    def iteration(state: list[Any]) -> tuple[Any, list[Any]]:
        result = body(*pytree.mapped(lambda x: x, state))  # it may change the containers
        following = list(result) if isinstance(result, list | tuple) else [result]
        if len(following) != len(state):
            raise invalid_argument(f"body returned {len(following)} values, expected {len(state)}")
        return test(cond(*following)), following

    return _fetchable(control.loop(test(cond(*loop_vars)), iteration, list(loop_vars)))
