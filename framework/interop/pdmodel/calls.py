"""Records one op of a file, by the schema."""

import re
from collections.abc import Collection
from typing import Any

from paddle import ops
from paddle.engine import Value, as_tuple, contents, current_mode
from paddle.interop.paddle_ops import calls
from paddle.interop.paddle_ops.binding import Input
from paddle.interop.paddle_ops.functions import forced
from paddle.interop.paddle_ops.schema import VALUES, Schema
from paddle.ops.core.sizes import is_known

from .program import Op, Variable

#: Attributes that no value lets change a result: where an op came from and ran, what a quantiser
#: noted, the settings of parameter servers, and how a gather's gradient was summed.
_NOTES = re.compile(
    r"op_(role|role_var|namescope|callstack|device)|place_type|force_fp32_output|[xy]_data_format"
    r"|with_quant_attr|skip_quant|quantization_type|bit_length|(out|[A-Za-z]+\d+)_threshold"
    r"|entry|entry_config|table_class|table_names|trainer_id|slot|grad_inplace|epmap"
    r"|height_sections|overwrite|inplace"
)
#: Attributes that do nothing while they have these values. Most ask oneDNN for a fused or a
#: quantised kernel. An op that has another value, and no such parameter, is refused.
_IDLE: dict[str, Any] = {
    **dict.fromkeys(("fuse_relu", "fuse_brelu", "fuse_with_relu"), False),
    **dict.fromkeys(("fuse_residual_connection", "fuse_relu_before_depthwise_conv"), False),
    **dict.fromkeys(("Scale_x", "Scale_y", "Scale_in", "Scale_in_eltwise", "Scale_out"), 1),
    **dict.fromkeys(("scale_x", "scale_out", "head_number"), 1),
    **dict.fromkeys(("scale_y", "Scale_weights"), (1,)),
    **{f"fused_{how}_{x}": () for how in ("reshape", "transpose") for x in ("X", "Y", "Out")},
    **{"fuse_activation": "", "fuse_alpha": 0, "fuse_beta": 0, "fuse_brelu_threshold": 6},
    **{"fuse_activation_type": "", "fuse_activation_scale": 1},
    **{"fuse_activation_alpha": 0, "fuse_activation_beta": 0},
    **{"data_format": "AnyLayout", "seed": 0},
}


def schema_of(op: Op, version: tuple[int, int]) -> Schema | None:
    """Return what an op meant in the version that wrote the file."""
    earlier = calls.find_old(f"{op.type}_before_3") if version < (3, 0) else None
    return earlier or calls.find_old(op.type)


def _attributes(op: Op, schema: Schema) -> dict[str, Any]:
    own = {slot.name for slot in schema.parameters or ()}
    return {
        name: value
        for name, value in op.attrs.items()
        if name in own or not (_NOTES.fullmatch(name) or _IDLE.get(name) == value)
    }


def _note_literal(x: Any) -> None:
    """Let ops that take a number find the one that a tensor was made from; see `calls.literal`."""
    if isinstance(x, Value) and x._spec.size == 1:
        recorder: Any = current_mode()
        if (array := contents.computed(x._var, recorder.makers, {})) is not None:
            vars(x)["literal"] = array.item()


def _as_numbers(x: Any) -> Any:
    """A tensor of unknown length that stands for numbers is an item of a list, and so holds one."""
    return calls.literal(x) if is_known(*x.dims) else ops.reshape(x, ())


def record(
    op: Op, inputs: dict[str, list[Any]], version: tuple[int, int], wanted: Collection[Variable]
) -> dict[Variable, Any]:
    """Return the values of the outputs that are wanted or stored."""
    schema = schema_of(op, version)
    assert schema
    op_type = op.type if op.type in schema.old_types else schema.old_types[0]
    binding = calls.old_binding(op_type, list(op.inputs), _attributes(op, schema), strict=True)
    kinds = {slot.name: slot.kind for slot in schema.parameters or ()}
    slots = {}
    for name, given in binding.arguments.items():
        if isinstance(given, Input):
            xs = inputs[given.slot]
            xs = list(map(_as_numbers, xs)) if kinds[name] in VALUES else xs
            slots[given.slot] = xs if xs[1:] or kinds[name] == "tensors" else xs[0]
    results, values = binding(slots), {}
    # Until version 2.6, many ops gave one element with one axis, where they now give it with none.
    has_scalars = any(getattr(x, "ndim", 1) == 0 for xs in inputs.values() for x in xs)
    keeps_an_axis = version < (2, 6) and not has_scalars
    for slot, n in calls.result_positions(schema, op.outputs).items():
        variables = op.outputs[slot]
        if n >= len(results) or not any(x in wanted or x.is_stored for x in variables):
            continue
        if (result := forced(results[n])) is None:
            continue
        for variable, y in zip(variables, as_tuple(result), strict=True):
            if isinstance(y, Value) and (spec := variable.spec):
                if keeps_an_axis and not y.ndim and spec.shape == (1,):
                    y = ops.reshape(y, (1,))
                if n and y.dtype.kind == spec.dtype.kind == "i":  # a count or an index
                    y = ops.convert(y, spec.dtype)
            if not op.inputs:
                _note_literal(y)
            values[variable] = y
    return values
