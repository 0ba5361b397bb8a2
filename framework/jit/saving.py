"""From a layer to a pair of files, and back."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from paddle.devices import current_place
from paddle.devices.errors import invalid_argument
from paddle.engine import Parameter, unique_name
from paddle.framework.arrays import adopt
from paddle.interop.traced import Traced
from paddle.nn import Layer
from paddle.ops.core.signature import naming
from paddle.static.arguments import require_known

from .specs import completed, drop_idle_feeds, feeds_for
from .static_function import StaticFunction
from .tracing import default_spec, trace
from .translated_layer import TranslatedLayer

if TYPE_CHECKING:  # the format's modules import this package
    from paddle.interop.model_file.loading import PathLike

#: These choose among PaddlePaddle's encodings of one program.
_WITHOUT_EFFECT = (
    *("with_hook", "combine_params", "clip_extra", "skip_prune_program", "separate_parameters"),
)


def _other_methods(layer: Any) -> dict[str, Traced]:
    """The methods besides `forward` that are under `to_static`, and whose inputs are known."""
    if isinstance(layer, TranslatedLayer):
        specs = {name: layer._input_spec(name) for name in layer._methods if name != "forward"}
        return {name: trace(getattr(layer, name), specs[name], layer, True) for name in specs}
    names = [
        name
        for name in (dir(layer) if isinstance(layer, Layer) else ())
        if name != "forward" and not name.startswith("_")
        if isinstance(inspect.getattr_static(layer, name, None), StaticFunction)
    ]
    methods = {name: getattr(layer, name) for name in names}
    return {
        k: trace(x, None, layer, True) for k, x in methods.items() if default_spec(x) is not None
    }


def _forward(layer: Any, given: Any, outputs: Any, names: Sequence[str] | None) -> Traced:
    """Record what is saved as `forward`, with the inputs and the outputs that were asked for."""
    function = layer.forward if isinstance(layer, Layer) else layer
    specs = given
    if isinstance(function, StaticFunction):
        specs = completed(given, function.input_spec)
        outputs = outputs and list(map(function.position_of, outputs))
    traced = trace(layer, specs, loosely=True)
    if outputs is not None:
        traced = traced.keeping(outputs)
    if names is not None:
        drop_idle_feeds(traced, names)
    elif specs is not given:
        drop_idle_feeds(traced, feeds_for(given, specs, traced))
    return traced


def _name_tensors(programs: dict[str, Traced]) -> None:
    """Files know tensors by their `name`, which is made distinct here."""
    names: dict[Any, str] = {}
    taken: set[str] = set()
    for traced in programs.values():
        for x in traced.tensors.values():
            name = x.name
            while x not in names and name in taken:
                name += "_"
            taken.add(names.setdefault(x, name))
        traced.tensors = {names[x]: x for x in traced.tensors.values()}


def save(
    layer: Any, path: PathLike, input_spec: Sequence[Any] | None = None, **kwargs: Any
) -> None:
    """Write a layer or a function, in eval mode, to `path.json` and `path.pdiparams`.

    `input_spec` describes the arguments, and defaults to what `to_static` knows of them. An input
    that it leaves out of those given to `to_static`, or that `input_names_after_prune` leaves out,
    is saved only if the results need it. `output_spec` has the results to keep: their positions
    among all tensors that are returned, or some of the function's `outputs`.
    """
    from paddle.interop.model_file.files import save_model

    with naming("jit.save"):
        choices = "output_spec", "input_names_after_prune"
        require_known(kwargs, *choices, "skip_forward", *_WITHOUT_EFFECT)
        programs = _other_methods(layer)
        if not kwargs.get("skip_forward"):
            programs["forward"] = _forward(layer, input_spec, *map(kwargs.get, choices))
        if not programs or not all(traced.fetches for traced in programs.values()):
            raise invalid_argument("the model returns no tensor, so there is nothing to save")
        _name_tensors(programs)
        save_model(path, programs)


def load(path: PathLike, **kwargs: Any) -> TranslatedLayer:
    """The model at a prefix, as Twinblade or PaddlePaddle saved it.

    `model_filename` and `params_filename` name the files, if `path` is their folder.
    """
    from paddle.interop.model_file.loading import load_model, paths

    with naming("jit.load"):
        require_known(kwargs, "model_filename", "params_filename")
        names = kwargs.get("model_filename"), kwargs.get("params_filename")
        model, arrays = load_model(*paths(path, *names))
    parameters = {}
    for name, array in arrays.items():
        held, x = adopt(array, current_place()), object.__new__(Parameter)
        x._hold(held._array, held._spec)
        x.name, x.stop_gradient = unique_name(name), name in model.frozen
        parameters[name] = x
    return TranslatedLayer(model.programs, parameters)
