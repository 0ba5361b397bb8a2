"""Saving and loading Programs and their variables."""

from __future__ import annotations

import io
import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import paddle
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import mode, variables
from paddle.engine.compiler.scope import SCOPE
from paddle.engine.graph.hostdata import typed_array
from paddle.engine.graph.names import unique_name
from paddle.engine.graph.nodes import prune
from paddle.engine.graph.operand import Operand, Trainable
from paddle.engine.graph.program import Program
from paddle.engine.graph.value import Value
from paddle.framework.atomic import atomic_write
from paddle.framework.io import save_together
from paddle.ops.signature import naming

from .executor import Executor

# The modules of the format are imported on first use, since they import this package.
if TYPE_CHECKING:
    from paddle.jit.tracing import Traced
    from paddle.model_file.files import Arrays, PathLike
    from paddle.model_file.reader import Model

__all__ = [
    "save", "load", "load_program_state", "set_program_state", "save_to_file", "load_from_file",
    "save_inference_model", "load_inference_model", "normalize_program",
    "serialize_program", "serialize_persistables",
    "deserialize_program", "deserialize_persistables",
]  # fmt: skip

Values = Value | Sequence[Value]

#: The loaded Program that each variable of a scope belongs to.
_OWNERS: weakref.WeakValueDictionary[Any, Program] = weakref.WeakValueDictionary()


def _require(value: Any, kind: Any, name: str) -> None:
    if not isinstance(value, kind):
        raise invalid_type(f"got a {type(value).__name__} as {name}, expected {kind.__name__}")


def _options(given: dict[str, Any], *names: str) -> list[Any]:
    """The others choose among PaddlePaddle's encodings of one program."""
    known = (*names, "clip_extra", "legacy_format", "skip_prune_program", "separate_parameters")
    if unknown := sorted(given.keys() - set(known)):
        raise invalid_argument(f"got the option {unknown[0]!r}, expected one of {known}")
    return [given.get(name) for name in names]


def _values(given: Any, name: str) -> list[Value]:
    values = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(x, Value) for x in values):
        raise invalid_argument(f"got {given!r} as {name}, expected a Value or a list of them")
    return values


def _inference(program: Program | None, feed_vars: Values, fetch_vars: Values) -> Traced:
    """What computes the fetches from the feeds, in test mode and with no update."""
    from paddle.jit.tracing import pruned

    feeds, fetches = _values(feed_vars, "feed_vars"), _values(fetch_vars, "fetch_vars")
    if program is None:
        program = next((x._recorder for x in fetches if not x.persistable), mode.programs().main)
    _require(program, Program, "program")
    test = program.clone(for_test=True)
    if any(x._var in program.known - test.known for x in fetches):  # recorded after `minimize`
        test = program.clone()
        test._forward = None
        test = test.clone(for_test=True)
    results = [test.snapshot(test.current(test.identify(x))) for x in fetches]
    fed = {test.identify(x) for x in feeds}
    nodes = [node for node in test.nodes if fed.isdisjoint(node.outputs)]
    test.nodes, used = prune(nodes, [x._var for x in results], effects=False)
    given = fed | {*test.state, *(var for node in test.nodes for var in node.outputs)}
    if missing := {var for var in used - given if var and var.constant is None}:
        unfed = [name for name, x in test.feeds.items() if x._var in missing]
        raise invalid_argument(f"the fetches need {unfed or 'more'}, which feed_vars does not have")
    test.feeds, test.latest, test._views = {x.name: x for x in feeds}, {}, {}
    test.state = {var: x for var, x in test.state.items() if var not in fed}
    names = {x: x.name for x in test.state.values()}
    if len(set(names.values())) < len(names):
        raise invalid_argument("the Program uses two tensors of one name")
    return pruned(test, feeds, results, names)


def normalize_program(
    program: Program, feed_vars: Values, fetch_vars: Values, **kwargs: Any
) -> Program:
    """A copy for inference, with only the ops that lead from the feeds to the fetches."""
    _options(kwargs)
    _require(program, Program, "program")
    return _inference(program, feed_vars, fetch_vars).program


def save_inference_model(
    path_prefix: PathLike, feed_vars: Values, fetch_vars: Values, executor: Executor, **kwargs: Any
) -> None:
    """Write `normalize_program`'s result and its variables to `.json` and `.pdiparams` files."""
    from paddle.model_file.files import save_model

    with naming("save_inference_model"):
        traced = _inference(_options(kwargs, "program")[0], feed_vars, fetch_vars)
        save_model(path_prefix, {"forward": traced})


def serialize_program(feed_vars: Values, fetch_vars: Values, **kwargs: Any) -> bytes:
    """What `save_inference_model` writes to the `.json` file."""
    from paddle.model_file.writer import write_document

    traced = _inference(_options(kwargs, "program")[0], feed_vars, fetch_vars)
    return write_document({"forward": traced})


def program_bytes(program: Program) -> bytes:
    """What `paddle.save` writes: the ops, with the named values and the last results as fetches."""
    from paddle.jit.tracing import pruned
    from paddle.model_file.writer import write_document

    if any(node.call.op is paddle.ops.host_value for node in program.nodes):
        raise invalid_argument(
            "save: got a Program that reads a learning rate or another Python value at each run, "
            "which a file cannot hold; save a clone(for_test=True), and its state_dict()"
        )
    whole = program.clone()
    read = {var for node in whole.nodes for var in node.inputs} | set(whole.latest.values())
    named = {name: var for name, var in whole.named.items() if var in whole.makers}
    ends = [var for var in whole.makers if var not in read and var not in named.values()]
    results = [Value(var, whole) for var in (*ends, *named.values())]
    names = {x: x.name for x in whole.state.values()}
    traced = pruned(whole, list(whole.feeds.values()), results, names)
    labels = [*list(traced.fetches)[: len(ends)], *named]
    traced.fetches = dict(zip(labels, traced.fetches.values(), strict=True))
    with naming("save"):
        return write_document({"forward": traced})


def serialize_persistables(
    feed_vars: Values, fetch_vars: Values, executor: Executor, **kwargs: Any
) -> bytes:
    """What `save_inference_model` writes to the `.pdiparams` file."""
    from paddle.model_file.files import write_tensors

    traced = _inference(_options(kwargs, "program")[0], feed_vars, fetch_vars)
    return b"".join(write_tensors(traced.tensors))


def _as_static(model: Model) -> Traced:
    traced = model.forward
    program: Any = traced.program
    program.stored = model.specs  # for `deserialize_persistables`
    for name in model.frozen & traced.tensors.keys():
        traced.tensors[name].stop_gradient = True
    if not program.feeds:  # a startup Program must not read the variables that it sets
        for var in program.state.keys() & program.latest.keys():
            node = program.makers[program.latest[var]]
            if node.call.op is paddle.ops.overwrite:
                program.latest[var] = node.inputs[1]
    return traced


def _fill(program: Program, arrays: Arrays, executor: Executor) -> None:
    """Put values in the scope. A variable that another loaded Program uses gets a new name."""
    _require(executor, Executor, "executor")
    for x in program.state.values():
        array = arrays[x.name]
        while _OWNERS.setdefault(SCOPE.get().var(x.name), program) is not program:
            x.name = unique_name(x.name)
        SCOPE.get().var(x.name).set(array, executor.place)


def deserialize_program(data: bytes) -> Program:
    """The Program that `serialize_program` wrote. Its fetches are named fetch_name_0, ..."""
    from paddle.model_file.reader import read_document, reading

    _require(data, bytes, "data")
    with reading("the program"):
        return _as_static(read_document(data)).program


def deserialize_persistables(program: Program, data: bytes, executor: Executor) -> Program:
    """Set a Program's variables to what `serialize_persistables` wrote."""
    from paddle.model_file.files import read_tensors
    from paddle.model_file.reader import reading

    _require(program, Program, "program")
    _require(data, bytes, "data")
    if stored := getattr(program, "stored", None):
        specs = stored
    else:
        specs = {name: x._spec.on(None) for name, x in sorted(_by_name(program).items())}
    with reading("the parameters"):
        arrays = read_tensors(io.BytesIO(data), specs)
    if stored:
        _fill(program, arrays, executor)
    else:
        _set(_by_name(program), arrays, executor)
    return program


def load_inference_model(
    path_prefix: PathLike | None, executor: Executor, **kwargs: Any
) -> list[Any]:
    """A saved Program, the names of its feeds, and its fetches. Its variables go in the scope.

    `model_filename` and `params_filename` name files in a folder, or with no path hold their bytes.
    """
    from paddle.model_file import files

    with naming("load_inference_model"):
        program, params = _options(kwargs, "model_filename", "params_filename")
        if path_prefix is not None:
            model, arrays = files.load_model(*files.paths(path_prefix, program, params))
        else:
            _require(program, bytes, "model_filename, with no path_prefix")
            model, arrays = files.load_buffers(program, params or b"")
        traced = _as_static(model)
        _fill(traced.program, arrays, executor)
    return [traced.program, list(traced.program.feeds), list(traced.fetches.values())]


def save_to_file(path: PathLike, content: bytes) -> None:
    """Replace a file, all at once."""
    if not isinstance(content, bytes):
        raise invalid_argument(f"save_to_file: got a {type(content).__name__}, expected bytes")
    with atomic_write(path) as file:
        file.write(content)


def load_from_file(path: PathLike) -> bytes:
    """A file's bytes."""
    with open(path, "rb") as file:
        return file.read()


def _by_name(program: Program) -> dict[str, Any]:
    _require(program, Program, "program")
    return {x.name: x for x in program.state.values()}


def save(program: Program, model_path: PathLike, protocol: int = 4, **kwargs: Any) -> None:
    """Write a Program's parameters to `.pdparams`, and its other variables to `.pdopt`."""
    (other_protocol,) = _options(kwargs, "pickle_protocol")
    if not os.path.basename(model_path):
        raise invalid_argument(f"save: got {model_path!r}, expected a folder and a file's prefix")
    tensors = _by_name(program)
    arrays = {name: variables.read(x) for name, x in tensors.items()}
    trained = {k: arrays.pop(k) for k, x in tensors.items() if isinstance(x, Trainable)}
    prefix = os.fspath(model_path)
    parts = {f"{prefix}.pdopt": arrays, f"{prefix}.pdparams": trained}
    save_together(parts, other_protocol or protocol)


def load_program_state(
    model_path: PathLike, var_list: Sequence[Value] | None = None
) -> dict[str, np.ndarray]:
    """What `save` wrote, or only the variables in `var_list`, as arrays by name."""
    prefix = os.fspath(model_path)
    for suffix in (".pdparams", ".pdopt", ".pdmodel", ".json"):
        prefix = prefix.removesuffix(suffix)
    state = dict(paddle.load(f"{prefix}.pdparams", return_numpy=True))
    if os.path.exists(f"{prefix}.pdopt"):
        state |= paddle.load(f"{prefix}.pdopt", return_numpy=True)
    if var_list is None:
        return state
    return {x.name: state[x.name] for x in var_list if x.name in state}


def _set(tensors: Mapping[str, Any], state: Mapping[str, Any], executor: Executor | None) -> None:
    """Everything is checked before anything is written."""
    arrays = {name: typed_array(variables.read(state[name])) for name in tensors}
    for name, array in arrays.items():
        if (array.shape, array.dtype) != (tensors[name].dims, tensors[name].dtype.numpy):
            found = f"{array.dtype}{list(array.shape)}"
            raise invalid_argument(f"got {found} for {name!r}, expected {tensors[name]._spec}")
    for name, array in arrays.items():
        if executor and isinstance(tensors[name], Value):
            SCOPE.get().var(name).set(array, executor.place)
        else:
            variables.load(tensors[name], array)


def load(
    program: Program,
    model_path: PathLike,
    executor: Executor | None = None,
    var_list: Sequence[Value] | None = None,
) -> None:
    """Set a Program's variables, or only those in `var_list`, to what `save` wrote."""
    tensors, state = _by_name(program), load_program_state(model_path)
    if var_list is not None:
        tensors = {x.name: x for x in var_list if isinstance(x, Operand) and x.persistable}
    if missing := [name for name in tensors if name not in state]:
        raise invalid_argument(f"load: {os.fspath(model_path)!r} has nothing for {missing}")
    with naming("load"):
        _set(tensors, state, executor)


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Set the variables that `state_dict` names. Entries that fit none get a warning."""
    tensors = _by_name(program)
    if unused := [name for name in state_dict if name not in tensors]:
        warnings.warn(f"set_program_state: the Program has no variables {unused}", stacklevel=2)
    with naming("set_program_state"):
        _set({name: x for name, x in tensors.items() if name in state_dict}, state_dict, None)
