"""Saving and loading Programs. `checkpoints` has the functions for their variables alone."""

from __future__ import annotations

import io
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import SCOPE, Program, Value, mode, prune, unique_name
from paddle.ops.core.signature import naming
from paddle.utils.atomic import atomic_write

from .arguments import options, require
from .checkpoints import by_name, load, load_program_state, save, set_program_state, set_variables
from .executor import Executor

# The modules of the format are imported on first use, since they import this package.
if TYPE_CHECKING:
    from paddle.interop.model_file.building import Model
    from paddle.interop.model_file.loading import Arrays, PathLike
    from paddle.interop.traced import Traced

__all__ = [
    "save", "load", "load_program_state", "set_program_state", "save_to_file", "load_from_file",
    "save_inference_model", "load_inference_model", "normalize_program",
    "serialize_program", "serialize_persistables",
    "deserialize_program", "deserialize_persistables",
]  # fmt: skip

Values = Value | Sequence[Value]

#: The loaded Program that each variable of a scope belongs to.
_OWNERS: weakref.WeakValueDictionary[Any, Program] = weakref.WeakValueDictionary()


def _values(given: Any, name: str) -> list[Value]:
    values = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(x, Value) for x in values):
        raise invalid_argument(f"got {given!r} as {name}, expected a Value or a list of them")
    return values


def _inference(program: Program | None, feed_vars: Values, fetch_vars: Values) -> Traced:
    """What computes the fetches from the feeds, in test mode and with no update."""
    from paddle.interop.traced import pruned

    feeds, fetches = _values(feed_vars, "feed_vars"), _values(fetch_vars, "fetch_vars")
    if program is None:
        recorders = (x._recorder for x in fetches if not x.persistable)
        program = cast(Program, next(recorders, mode.programs().main))
    require(program, Program, "program")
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
    options(kwargs)
    require(program, Program, "program")
    return _inference(program, feed_vars, fetch_vars).program


def save_inference_model(
    path_prefix: PathLike, feed_vars: Values, fetch_vars: Values, executor: Executor, **kwargs: Any
) -> None:
    """Write `normalize_program`'s result and its variables to `.json` and `.pdiparams` files."""
    from paddle.interop.model_file.files import save_model

    with naming("save_inference_model"):
        traced = _inference(options(kwargs, "program")[0], feed_vars, fetch_vars)
        save_model(path_prefix, {"forward": traced})


def serialize_program(feed_vars: Values, fetch_vars: Values, **kwargs: Any) -> bytes:
    """What `save_inference_model` writes to the `.json` file."""
    from paddle.interop.model_file.writer import write_document

    traced = _inference(options(kwargs, "program")[0], feed_vars, fetch_vars)
    return write_document({"forward": traced})


def program_bytes(program: Program) -> bytes:
    """What `paddle.save` writes: the ops, with the named values and the last results as fetches."""
    from paddle.interop.model_file.writer import write_document
    from paddle.interop.traced import pruned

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
        return write_document({"forward": traced}, is_portable=False)


def serialize_persistables(
    feed_vars: Values, fetch_vars: Values, executor: Executor, **kwargs: Any
) -> bytes:
    """What `save_inference_model` writes to the `.pdiparams` file."""
    from paddle.interop.model_file.files import write_tensors

    traced = _inference(options(kwargs, "program")[0], feed_vars, fetch_vars)
    return b"".join(write_tensors(traced.tensors))


def _as_static(model: Model) -> Traced:
    traced = model.declared or model.forward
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
    require(executor, Executor, "executor")
    for x in program.state.values():
        array = arrays[x.name]
        while _OWNERS.setdefault(SCOPE.get().var(x.name), program) is not program:
            x.name = unique_name(x.name)
        SCOPE.get().var(x.name).set(array, executor.place)


def deserialize_program(data: bytes) -> Program:
    """The Program that `serialize_program` wrote. Its fetches are named fetch_name_0, ..."""
    from paddle.interop.model_file.building import reading
    from paddle.interop.model_file.loading import read_program

    require(data, bytes, "data")
    with reading("the program"):
        return _as_static(read_program(data)).program


def deserialize_persistables(program: Program, data: bytes, executor: Executor) -> Program:
    """Set a Program's variables to what `serialize_persistables` wrote."""
    from paddle.interop.model_file.building import reading
    from paddle.interop.model_file.loading import read_tensors

    require(program, Program, "program")
    require(data, bytes, "data")
    if stored := getattr(program, "stored", None):
        specs = stored
    else:
        specs = {name: x._spec.on(None) for name, x in sorted(by_name(program).items())}
    with reading("the parameters"):
        arrays = read_tensors(io.BytesIO(data), specs)
    if stored:
        _fill(program, arrays, executor)
    else:
        set_variables(by_name(program), arrays, executor)
    return program


def load_inference_model(
    path_prefix: PathLike | None, executor: Executor, **kwargs: Any
) -> list[Any]:
    """A saved Program, the names of its feeds, and its fetches. Its variables go in the scope.

    `model_filename` and `params_filename` name files in a folder, or with no path hold their bytes.
    """
    from paddle.interop.model_file import loading

    with naming("load_inference_model"):
        program, params = options(kwargs, "model_filename", "params_filename")
        if path_prefix is not None:
            model, arrays = loading.load_model(*loading.paths(path_prefix, program, params))
        else:
            require(program, bytes, "model_filename, with no path_prefix")
            model, arrays = loading.load_buffers(program, params or b"")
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
