"""Records a layer or a function once, for all inputs that fit a description, to be exported."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import (
    GRAD_ENABLED,
    EagerProgram,
    Program,
    Value,
    exporting,
    pytree,
    setting,
)
from paddle.interop.traced import (
    Traced,
    described_shape,
    pruned,
    recording,
)
from paddle.nn import Layer
from paddle.ops import Spec

from .loosening import Axes, loosened
from .specs import declare
from .static_function import StaticFunction


def _parts(source: Any, input_spec: Any, owner: Any) -> tuple[Any, Any, Layer, Sequence[Any]]:
    """What to call, its plain function, its layer and its arguments."""
    if not callable(source) or not isinstance(input_spec, list | tuple | None):
        raise invalid_type(
            f"got a {type(source).__name__} and a {type(input_spec).__name__}, expected a Layer or "
            "a function, and a list of InputSpecs"
        )
    function = source.forward if isinstance(source, Layer) else source
    plain = function.__wrapped__ if isinstance(function, StaticFunction) else function
    if owner is None:
        owner = source if isinstance(source, Layer) else getattr(plain, "__self__", None)
    layer = owner if isinstance(owner, Layer) else Layer()
    specs = default_spec(function) if input_spec is None else input_spec
    if specs is None:
        raise invalid_argument(
            "got no input_spec, and the function has not run under to_static on tensors alone"
        )
    return source if isinstance(source, Layer) else plain, plain, layer, specs


def trace(
    source: Any, input_spec: Sequence[Any] | None = None, owner: Any = None, loosely: bool = False
) -> Traced:
    """Record a layer or a function in eval mode, and leave it as it was.

    `input_spec` has an item for each positional argument: an InputSpec, an example tensor, a
    pytree of them, or another value, which is fixed. It defaults to that of `to_static`, and then
    to the shapes of the last compiled call. `owner` is the layer that a function belongs to.
    `loosely` frees the fixed sizes that the recording does not depend on.
    """
    parts = _parts(source, input_spec, owner)
    record, described = functools.partial(_record, *parts), _record(*parts)
    traced = loosened(described, record) if loosely else described
    if any(isinstance(x, Spec) for x in parts[-1]):  # of a call, whose batch size is an accident
        described = loosened(described, record, most_axes=1)
    if not loosely:
        return described
    for x, given in zip(
        traced.program.feeds.values(), described.program.feeds.values(), strict=True
    ):
        vars(x)["described_shape"] = described_shape(given)
    return traced


def trace_as_is(function: Any, input_spec: Sequence[Any] | None = None) -> Traced:
    """Record a layer or a function from its `input_spec` alone, in training mode if it is in that.

    The result's `program` is a Program to print or draw, and its `fetches` has the outputs.
    """
    return _record(*_parts(function, input_spec, None), evaluates=False)


def _record(
    call: Any,
    plain: Any,
    layer: Layer,
    specs: Sequence[Any],
    free: Axes = frozenset(),
    evaluates: bool = True,
    changing: frozenset[Any] = frozenset(),
) -> Traced:
    """`changing` has the eager tensors that must not be read as constants."""
    before, program = layer.to_static_state_dict(use_hook=False), EagerProgram()
    pairs = zip(specs, _parameter_names(plain, len(specs)), strict=True)
    arguments = [declare(program, free, name, spec) for spec, name in pairs]
    handles = pytree.mapped(
        lambda x: Value(x._var, program), arguments, Value
    )  # the code may change them
    with exporting.unchanged(layer, Layer), recording(program):
        if evaluates:
            layer.eval()
        with program.reading_all_but(changing) as read:
            results = exporting.record(call, handles)
        _note_replaced(program, before, layer.to_static_state_dict(use_hook=False), read)
        names: dict[Any, str] = {}
        for name, x in before.items():
            names.setdefault(x, name)
        exporting.check_results(results, plain)
        traced = pruned(program, arguments, results, names)
    if stale := read.intersection(map(traced.tensors.get, traced.updates)) - changing:
        return _record(call, plain, layer, specs, free, evaluates, changing | stale)
    if made := [x.name for x in traced.tensors.values() if isinstance(x, Value)]:
        raise invalid_argument(f"the model makes {made} while it runs; make them in __init__")
    return traced


def default_spec(function: Any) -> Sequence[Any] | None:
    """What is known of a function's arguments without being told."""
    if isinstance(function, StaticFunction):
        if function.input_spec is not None:
            return function.input_spec
        latest = function._cache.latest
        if latest and all(isinstance(x, Spec) for x in latest.key[1:]):
            return list(latest.key[1:])
    if described := getattr(getattr(function, "__self__", None), "_input_spec", None):
        return described()  # a loaded model
    return None if inspect.signature(function).parameters else []


def _parameter_names(function: Any, count: int) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD][:count]
    return names + [f"x{n}" for n in range(len(names), count)]


def _note_replaced(
    program: Program, before: dict[str, Any], after: dict[str, Any], constants: set[Any]
) -> None:
    """A buffer that is read, and then assigned anew, carries its values to the next run."""
    read = constants.union(program.state.values())
    changed = [name for name, x in before.items() if x in read and after.get(name, x) is not x]
    values = [program.snapshot(program.current(program.identify(after[name]))) for name in changed]
    for name, new in zip(changed, values, strict=True):
        if new._spec is not before[name]._spec.on(None):
            raise invalid_argument(
                f"the model replaces {name!r}, of {before[name]._spec}, with {new._spec}; a tensor "
                "that lasts from run to run has to keep its shape and dtype"
            )
        with setting(GRAD_ENABLED, False):
            program.write(before[name], new)
