"""The protobuf messages of a `.pdmodel` file, with only the fields that running it needs."""

import functools
from typing import Any

from google.protobuf import descriptor_pb2, message, message_factory

_PACKAGE = "twinblade.pdmodel"
#: Each field is its name, its number and its type. A star marks one that repeats.
_MESSAGES = {
    "Program": "blocks 1 Block*, version 4 Version",
    "Version": "number 1 int64",
    "Block": "number 1 int32, variables 3 Variable*, ops 4 Op*",
    "Variable": "name 1 string, type 2 Type, is_stored 3 bool",
    "Type": "kind 1 int32, dense 3 Dense",
    "Dense": "tensor 1 Tensor",
    "Tensor": "dtype 1 int32, shape 2 int64*",
    "Op": "inputs 1 Slot*, outputs 2 Slot*, type 3 string, attributes 4 Attribute*",
    "Slot": "name 1 string, variables 2 string*",
    "Attribute": (
        "name 1 string, kind 2 int32, int 3 int32, float 4 float, string 5 string, ints 6 int32*, "
        "floats 7 float*, strings 8 bytes*, bool 10 bool, bools 11 bool*, block 12 int32, "
        "long 13 int64, blocks 14 int32*, longs 15 int64*, doubles 16 double*, variable 17 string, "
        "variables 18 string*, double 19 double, scalar 20 Scalar, scalars 21 Scalar*"
    ),
    "Scalar": "kind 1 int32, bool 2 bool, long 3 int64, double 4 double, complex 5 Complex",
    "Complex": "real 1 double, imag 2 double",
}
#: The field that holds an attribute of each kind.
_FIELDS = (
    *("int", "float", "string", "ints", "floats", "strings", "bool", "bools", "block", "long"),
    *("blocks", "longs", "doubles", "variable", "variables", "double", "scalar", "scalars"),
)


@functools.cache
def _program_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="twinblade/pdmodel.proto", package=_PACKAGE)
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for own, number, kind in map(str.split, fields.split(", ")):
            field = described.field.add(name=own, number=int(number))
            field.label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            if (kind := kind.removesuffix("*")) in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{_PACKAGE}.{kind}"
            else:
                field.type = field.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])[f"{_PACKAGE}.Program"]


def parsed(text: bytes) -> Any:
    """Return a file's `Program` message."""
    try:
        return _program_class().FromString(text)
    except message.DecodeError as error:
        raise ValueError("its protobuf message is cut short or has stray bytes") from error


def _number(scalar: Any) -> Any:
    pair = complex(scalar.complex.real, scalar.complex.imag)
    return {1: scalar.bool, 2: scalar.long, 3: scalar.double, 4: pair}[scalar.kind]


def contents(attribute: Any) -> tuple[str, Any]:
    """Return the name of the field that an attribute uses, and its value."""
    field = dict(enumerate(_FIELDS))[attribute.kind]
    value = getattr(attribute, field)
    if field.startswith("scalar"):
        return field, _number(value) if field == "scalar" else tuple(map(_number, value))
    return field, tuple(value) if field.endswith("s") else value
