"""A Program's variables as a dict, and as files."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.engine import (
    EAGER,
    SCOPE,
    Operand,
    Program,
    Scope,
    Trainable,
    Value,
    setting,
    typed_array,
    variables,
)
from paddle.framework.io import load_together, save_together
from paddle.ops.core.signature import naming

from .arguments import options, require
from .executor import Executor

PathLike = str | os.PathLike[str]


def by_name(program: Program) -> dict[str, Any]:
    require(program, Program, "program")
    return {x.name: x for x in program.state.values()}


def save(program: Program, model_path: PathLike, protocol: int = 4, **kwargs: Any) -> None:
    """Write a Program's parameters to `.pdparams`, and its other variables to `.pdopt`."""
    (other_protocol,) = options(kwargs, "pickle_protocol")
    if not os.path.basename(model_path):
        raise invalid_argument(f"save: got {model_path!r}, expected a folder and a file's prefix")
    tensors = by_name(program)
    arrays = {name: variables.read(x) for name, x in tensors.items()}
    trained = {k: arrays.pop(k) for k, x in tensors.items() if isinstance(x, Trainable)}
    parts = {".pdparams": trained, ".pdopt": arrays}
    save_together(os.fspath(model_path), parts, other_protocol or protocol)


def load_program_state(
    model_path: PathLike, var_list: Sequence[Value] | None = None
) -> dict[str, np.ndarray]:
    """What `save` wrote, or only the variables in `var_list`, as arrays by name."""
    prefix = os.fspath(model_path)
    for suffix in (".pdparams", ".pdopt", ".pdmodel", ".json"):
        prefix = prefix.removesuffix(suffix)
    parts = load_together(prefix, [".pdopt"]).values()
    state = {name: array for part in parts for name, array in part.items()}
    if var_list is None:
        return state
    return {x.name: state[x.name] for x in var_list if x.name in state}


def set_variables(
    tensors: Mapping[str, Any], state: Mapping[str, Any], executor: Executor | None
) -> None:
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
    tensors, state = by_name(program), load_program_state(model_path)
    if var_list is not None:
        tensors = {x.name: x for x in var_list if isinstance(x, Operand) and x.persistable}
    if missing := [name for name in tensors if name not in state]:
        raise invalid_argument(f"load: {os.fspath(model_path)!r} has nothing for {missing}")
    with naming("load"):
        set_variables(tensors, state, executor)


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Set the variables that `state_dict` names. Entries that fit none get a warning."""
    tensors = by_name(program)
    if unused := [name for name in state_dict if name not in tensors]:
        warnings.warn(f"set_program_state: the Program has no variables {unused}", stacklevel=2)
    with naming("set_program_state"):
        set_variables(
            {name: x for name, x in tensors.items() if name in state_dict}, state_dict, None
        )


def _state_dict(self: Program, mode: str = "all", scope: Scope | None = None) -> dict[str, Any]:
    """Copies of the parameters ("param"), of the other variables ("opt") or of "all", by name."""
    kinds = {"param": [True], "opt": [False], "all": [True, False]}.get(mode)
    if kinds is None:
        raise invalid_argument(f"state_dict: got mode {mode!r}, expected 'param', 'opt' or 'all'")
    copies = {}
    with setting(SCOPE, scope or SCOPE.get()):
        for x in self.state.values():
            if isinstance(x, Trainable) in kinds:
                copies[x.name] = EAGER.constant(variables.read(x))
                copies[x.name].name = x.name
    return copies


def _set_state_dict(
    self: Program, state_dict: Mapping[str, Any], scope: Scope | None = None
) -> None:
    """Set variables by name. If a shape is wrong, none is set."""
    own = by_name(self)
    if unknown := sorted(state_dict.keys() - own.keys() - {"StructuredToParameterName@@"}):
        warnings.warn(f"set_state_dict: the Program has no variables {unknown}", stacklevel=2)
    arrays = {name: variables.read(x) for name, x in state_dict.items() if name in own}
    for name, array in arrays.items():
        if array.shape != own[name].dims:
            raise invalid_argument(
                f"set_state_dict: got shape {list(array.shape)} for {name!r}, expected "
                f"{own[name].shape}"
            )
    with setting(SCOPE, scope or SCOPE.get()):
        for name, array in arrays.items():
            variables.load(own[name], array)


Program.state_dict, Program.set_state_dict = _state_dict, _set_state_dict
