"""Gradients, Jacobians and their products with vectors."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import (
    GRAD_ENABLED,
    Linearized,
    Operand,
    linearize,
    pytree,
    setting,
    tensors_in,
    transposed,
    with_tensors,
)
from paddle.ops.core.sizes import may_match

from .batching import vmap

Function = Callable[..., Any]
Positions = int | tuple[int, ...]


def _linearized(user: str, func: Function, primals: Any, has_aux: bool) -> Linearized:
    """Run a function of one tree of tensors."""
    leaves = list(pytree.leaves(primals))
    if not leaves or not all(isinstance(x, Operand) and x.dtype.is_inexact for x in leaves):
        found = [getattr(x, "_spec", type(x).__name__) for x in leaves]
        raise invalid_argument(f"{user}: got {found} to differentiate by, expected float tensors")

    def paired(*tensors: Operand) -> tuple[Any, Any]:
        result = func(with_tensors(primals, tensors))
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise invalid_argument(f"{user}: with has_aux, expected the function to return a pair")
        return tuple(result) if has_aux else (result, None)

    return linearize(user, paired, leaves)


def _by_positions(
    user: str, func: Function, argnums: Positions, has_aux: bool, args: Any, kwargs: Any
) -> tuple[Any, Linearized]:
    """Return the arguments at some positions, and a function run for its gradient by them."""
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    positions = [n % len(args) for n in numbers if -len(args) <= n < len(args)]
    if not numbers or len(set(positions)) != len(numbers):
        raise invalid_argument(
            f"{user}: got argnums {argnums}, expected distinct ones of {len(args)}"
        )

    def of_chosen(chosen: Any) -> Any:
        given = dict(zip(positions, chosen if argnums is numbers else [chosen], strict=True))
        return func(*(given.get(n, x) for n, x in enumerate(args)), **kwargs)

    primals = tuple(args[n] for n in positions) if argnums is numbers else args[positions[0]]
    return primals, _linearized(user, of_chosen, primals, has_aux)


def _matching(user: str, given: Any, like: Any) -> list[Operand]:
    """Return the tensors of a tree in the order of another's, whose shapes they must have."""

    def checked(x: Any, y: Any) -> Any:
        if isinstance(x, Operand) and not (isinstance(y, Operand) and may_match(x.dims, y.dims)):
            found = getattr(y, "_spec", type(y).__name__)
            raise invalid_argument(
                f"{user}: got the vector {found}, expected the shape {list(x.dims)}"
            )
        return y if isinstance(x, Operand) else None

    return tensors_in(pytree.map_together(checked, like, given))


def _own(tree: Any, tensors: Sequence[Operand]) -> Any:
    """Gradients may be views, or one tensor twice. Users get copies that they can write to."""
    return with_tensors(tree, list(map(ops.copy, tensors)))


def _with_aux(found: Linearized, has_aux: bool, *results: Any) -> Any:
    results = (*results, found.aux) if has_aux else results
    return results if results[1:] else results[0]


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, and a function from its gradients to those of the primals."""
    found = _linearized("vjp", lambda args: func(*args), primals, has_aux)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        """It can be called many times, and differentiated unless `create_graph` is false."""
        with setting(GRAD_ENABLED, GRAD_ENABLED.get() if create_graph is None else create_graph):
            return _own(primals, found.pull(*_matching("vjp", cotangents, found.result)))

    return _with_aux(found, has_aux, found.result, pull)


def jvp(
    func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `func(*primals)`, and how it changes as the primals move along the tangents."""
    if not isinstance(primals, tuple) or strict:
        raise invalid_argument("jvp: expected the primals as a tuple, and strict to be False")
    found = _linearized("jvp", lambda args: func(*args), primals, has_aux)
    changes = _push("jvp", found)(*_matching("jvp", tangents, primals))
    return _with_aux(found, has_aux, found.result, _own(found.result, changes))


def _push(user: str, found: Linearized) -> Function:
    return transposed(user, found.pull, tensors_in(found.result))


def grad_and_value(func: Function, argnums: Positions = 0, has_aux: bool = False) -> Function:
    """Return a function that gives the gradient and the value of `func`, which is one number."""

    @functools.wraps(func, updated=())
    def both(*args: Any, **kwargs: Any) -> Any:
        primals, found = _by_positions("grad", func, argnums, has_aux, args, kwargs)
        if not isinstance(y := found.result, Operand) or y.ndim:
            got = getattr(y, "_spec", type(y).__name__)
            raise invalid_argument(f"grad: the function returned {got}, expected a 0-D tensor")
        return _own(primals, found.pull(ops.full(1, (), y.dtype))), _with_aux(found, has_aux, y)

    return both


def grad(func: Function, argnums: Positions = 0, has_aux: bool = False) -> Function:
    """Return a function that gives the gradient of `func` by the arguments at `argnums`."""
    both = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, value = both(*args, **kwargs)
        return (grads, value[1]) if has_aux else grads

    return gradient


def _on_basis(linear: Function, like: Sequence[Operand], **options: Any) -> list[list[Operand]]:
    """Apply a linear map to every unit vector. For each tensor that it takes and each that it
    gives, return a block with the axes of the first and then those of the second."""
    if any(x.dtype.kind == "c" for x in like):
        raise invalid_argument("got complex tensors, expected real ones for a Jacobian")
    edges = list(itertools.accumulate((math.prod(x.dims) for x in like), initial=0))
    rows, basis = ops.iota((edges[-1], 1)), []
    for x, (start, stop) in zip(like, itertools.pairwise(edges), strict=True):
        is_one = rows == ops.iota((stop - start,)) + start
        basis.append(ops.reshape(ops.cast(is_one, x.dtype), (edges[-1], *x.dims)))
    found = vmap(linear, **options)(*basis)
    return [
        [ops.reshape(y[start:stop], x.dims + y.dims[1:]) for y in found]
        for x, (start, stop) in zip(like, itertools.pairwise(edges), strict=True)
    ]


def jacrev(
    func: Function, argnums: Positions = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Function:
    """Return a function that gives the Jacobian of `func` row by row, for few results."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        primals, found = _by_positions("jacrev", func, argnums, has_aux, args, kwargs)
        blocks = _on_basis(found.pull, tensors_in(found.result), chunk_size=chunk_size)
        rows = [with_tensors(primals, row) for row in blocks]
        return _with_aux(found, has_aux, with_tensors(found.result, rows))

    return jacobian


def jacfwd(
    func: Function, argnums: Positions = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Function:
    """Return a function that gives the Jacobian of `func` column by column, for few arguments.

    `func` runs once, so all columns see the same random numbers.
    """
    if randomness not in ("error", "same"):
        raise invalid_argument(f"jacfwd: got the randomness {randomness!r}, expected 'same'")

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        primals, found = _by_positions("jacfwd", func, argnums, has_aux, args, kwargs)
        xs = tensors_in(primals)
        columns = [
            [ops.transpose(y, (*range(x.ndim, y.ndim), *range(x.ndim))) for y in column]
            for x, column in zip(xs, _on_basis(_push("jacfwd", found), xs), strict=True)
        ]
        rows = [_own(primals, row) for row in zip(*columns, strict=True)]
        return _with_aux(found, has_aux, with_tensors(found.result, rows))

    return jacobian


def hessian(func: Function, argnums: Positions = 0) -> Function:
    """Return a function that gives the second derivatives of `func`."""
    return jacfwd(jacrev(func, argnums), argnums)
