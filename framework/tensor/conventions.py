"""What every public function accepts besides its own parameters, and how it names its errors."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import GRAD_ENABLED, Operand, current_mode, mode, setting, write_in_place
from paddle.ops.core.signature import add_name
from paddle.ops.core.sizes import may_match

from .fed_axes import over_axes

F = TypeVar("F", bound=Callable[..., Any])

#: PyTorch's and NumPy's keywords. Each means the first of its names that a function has.
ALIASES = {
    "input": ("x", "arr", "values"),
    "tensors": ("x", "inputs", "input"),
    "x": ("input",),
    "other": ("y",),
    "exponent": ("y",),
    "mat2": ("y",),
    "vec2": ("y",),
    "dim": ("axis", "axes"),
    "dims": ("axis", "axes", "perm", "repeat_times"),
    "axis": ("dim",),
    "dim1": ("axis1",),
    "dim2": ("axis2",),
    "start_dim": ("start_axis",),
    "end_dim": ("stop_axis",),
    "keepdims": ("keepdim",),
    "size": ("shape", "shape_or_dtype"),
    "sizes": ("shape",),
    "device": ("place",),
    "eps": ("epsilon",),
    "target": ("label",),
}


def stored(result: Any, target: Any) -> Any:
    """`target` with the elements of `result`, or `result` itself where there is no target."""
    if target is None:
        return result
    if not may_match(target.dims, result.dims):
        raise invalid_argument(
            f"got values of shape {result.shape}, expected the shape {target.shape} of the tensor "
            "that they are written to"
        )
    if result.dtype.kind_rank > target.dtype.kind_rank:
        raise invalid_type(
            f"got values of dtype {result.dtype.label}, which a tensor of dtype "
            f"{target.dtype.label} cannot hold"
        )
    return write_in_place(target, result)


def is_trained_leaf(x: Any) -> bool:
    return x.requires_grad and getattr(x, "is_leaf", x.persistable)


def delivered(result: Any, out: Any) -> Any:
    """Put a result in `out`. Unless that is a view, it takes the result's shape and dtype too."""
    if isinstance(result, tuple | list):
        if not isinstance(out, tuple | list) or len(out) != len(result):
            raise invalid_type(f"got a {type(out).__name__} as out, expected {len(result)} Tensors")
        return getattr(result, "_make", type(result))(map(delivered, result, out))
    if not isinstance(out, Operand):
        raise invalid_type(f"got a {type(out).__name__} as out, expected a Tensor")
    if result.requires_grad and getattr(out, "is_leaf", False):
        out.stop_gradient = True  # so that it can take the result's history
    with setting(GRAD_ENABLED, GRAD_ENABLED.get() and not is_trained_leaf(out)):
        if out._spec is result._spec or out._is_view:
            return stored(result, out)
        current_mode().become(out, lambda _: ops.copy(result))
    return out


def _renamed(kwargs: dict[str, Any], names: tuple[str, ...], own: Mapping[str, str]) -> Any:
    renamed: dict[str, Any] = {}
    for given, value in kwargs.items():
        meanings = (own.get(given), given, *ALIASES.get(given, ()))
        name = next((name for name in meanings if name in names), given)
        if name in renamed:
            raise invalid_argument(f"got {name!r} and an alias of it, expected one of them")
        renamed[name] = value
    return renamed


def _explain(error: Exception, name: str) -> None:
    if isinstance(error, AttributeError):
        if not isinstance(error.obj, Operand) and hasattr(Operand, error.name or ""):
            got = type(error.obj).__name__
            raise invalid_type(f"{name}: got a {got}, expected a Tensor") from None
    elif f") {name}: " not in str(error):
        add_name(error, name)


def _conventional(function: F, spreads: str | None, own: Mapping[str, str]) -> F:
    source: Any = getattr(function, "__wrapped__", function)
    code, name = source.__code__, function.__qualname__.removesuffix(".__init__")
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    plain = frozenset(names) - {"out"}
    out_at = names.index("out") if "out" in names[: code.co_argcount] else None
    spread_at = names.index(spreads) if spreads else None
    # More positional arguments than this may hold `out`, or sizes that are given one by one.
    most = spread_at + 1 if spread_at is not None else out_at or 1 << 30

    def translate(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        kwargs = _renamed(kwargs, names, own)
        if spread_at is not None and len(args) > most and _is_integer(args[most]):
            args = (*args[:spread_at], args[spread_at:])
        out = kwargs.pop("out", None) if "out" in names else None
        if out_at is not None and len(args) > out_at:
            out, args = args[out_at], (*args[:out_at], None, *args[out_at + 1 :])
        result = function(*args, **kwargs)
        return result if out is None else delivered(result, out)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if len(args) <= most or not (out_at or _is_integer(args[most])):
                if not kwargs:
                    return function(*args)
                if plain.issuperset(kwargs):
                    return function(*args, **kwargs)
            return translate(args, kwargs)
        except (AttributeError, ValueError, TypeError, IndexError) as error:
            if type(error) is TypeError and not mode.is_eager():
                given = dict(zip(names, args, strict=False)) | _renamed(kwargs, names, own)
                if (result := over_axes(call, given)) is not None:
                    return result
            _explain(error, name)
            raise

    return call  # type: ignore[return-value]


def _is_integer(value: Any) -> bool:
    return hasattr(type(value), "__index__") and not isinstance(value, bool)


def public(function: F) -> F:
    """Give a function the keyword aliases, and name it in its errors.

    If it declares `out`, its result is put there; the function itself never sees that argument.
    """
    return _conventional(function, None, {})


def public_with(spreads: str | None = None, **aliases: str) -> Callable[[F], F]:
    """`public`, with aliases of this function alone.

    The integers of the parameter that `spreads` names may be given one by one: `zeros(2, 3)`.
    """
    return lambda function: _conventional(function, spreads, aliases)
