"""Layers as functions of their parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand
from paddle.nn import Layer

State = Mapping[str, Operand]


def _places(layer: Layer, prefix: str = "") -> dict[str, tuple[Any, str]]:
    """Return the mapping and the key that hold each parameter and buffer, by all its names."""
    found = {
        prefix + key: (held, key) for held in (layer._parameters, layer._buffers) for key in held
    }
    for name, sublayer in layer._sub_layers.items():
        found |= {} if sublayer is None else _places(sublayer, f"{prefix}{name}.")
    return found


def functional_call(
    module: Layer,
    parameter_and_buffer_dicts: State | Sequence[State],
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call a layer with other tensors in the place of its parameters and buffers, by their names.

    With `tie_weights`, one name stands for all that a tensor has. With `strict`, all are needed.
    The layer has the other tensors during the call, so other threads must not use it meanwhile.
    """
    dicts = parameter_and_buffer_dicts
    pairs = [
        pair for each in ([dicts] if isinstance(dicts, Mapping) else dicts) for pair in each.items()
    ]
    given, places = dict(pairs), _places(module)
    if len(given) < len(pairs) or not given.keys() <= places.keys():
        unknown = sorted(given.keys() - places.keys())
        raise invalid_argument(f"functional_call: got a name twice, or the unknown names {unknown}")
    old = {
        name: held[key]
        for name, (held, key) in places.items()
        if held[key] is not None or name in given
    }
    if tie_weights:
        by_tensor = {id(old[name]): x for name, x in given.items() if old[name] is not None}
        if any(by_tensor.get(id(old[name]), x) is not x for name, x in given.items()):
            raise invalid_argument(
                "functional_call: got two tensors for one that is tied, expected one"
            )
        given |= {name: by_tensor[id(x)] for name, x in old.items() if id(x) in by_tensor}
    if strict and (missing := sorted(old.keys() - given.keys())):
        raise invalid_argument(f"functional_call: got nothing for {missing}")

    def put(tensors: State) -> None:
        for name in given:
            held, key = places[name]
            held[key] = tensors[name]

    args = args if isinstance(args, tuple) else () if args is None else (args,)
    try:
        put(given)
        return module(*args, **kwargs or {})
    finally:
        put(old)


def stack_module_state(models: Sequence[Layer]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters and the buffers of layers that are alike, stacked for `vmap`."""

    def stacked(states: list[dict[str, Any]]) -> dict[str, Any]:
        if not states or any(state.keys() != states[0].keys() for state in states):
            raise invalid_argument("stack_module_state: expected layers that have the same members")
        found = {name: ops.stack(*(state[name] for state in states)).detach() for name in states[0]}
        for name, x in found.items():
            x.stop_gradient = states[0][name].stop_gradient
        return found

    parameters = stacked([dict(model.named_parameters()) for model in models])
    return parameters, stacked([dict(model.named_buffers()) for model in models])
