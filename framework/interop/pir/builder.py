"""Collects the ops of one block of a program."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from paddle import ops
from paddle.devices import DType, as_dtype
from paddle.devices.dtypes import bool_, float32, int32, int64
from paddle.engine import Call, as_tuple
from paddle.interop.lowering.exporter import Exporter, Unsupported, traced
from paddle.interop.paddle_ops.schema import REQUIRED, Slot, schemas
from paddle.ops import Spec
from paddle.ops.core.sizes import Shape, Size, is_known, symbols
from paddle.ops.core.spec import SCALARS

from .encoding import Json, Type, attribute, write_type

Function = TypeVar("Function", bound=Callable[..., Any])


#: Other ops take as many axes as Paddle's tensors can have, which is 9.
_MOST_AXES = {
    **dict.fromkeys(["1.slice", "1.strided_slice", "1.set_value_with_tensor", "1.index_put"], 6),
    **{"1.tile": 6, "1.pad": 6, "1.expand": 8},
}

#: Each element of a constant is some 30 bytes of text, and a program has to stay readable.
_MOST_SPELLED = 1 << 22


class Inexact(Exception):
    """Paddle's ops will give the same results, but read back they would be another graph."""


class Translation(NamedTuple):
    #: `function(builder, call, *operands, **attrs)` gives the first results, or None to decline.
    function: Callable[..., Any]
    #: The dtypes that it takes as they are. It gets the others widened.
    keeps: Collection[DType]


TRANSLATIONS: dict[str, Translation] = {}


def translates(names: str, keeps: Collection[DType] = ()) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        TRANSLATIONS.update(dict.fromkeys(names.split(), Translation(function, keeps)))
        return function

    return register


def _widened(dtype: DType) -> DType:
    """Paddle's CPU kernels have little arithmetic for bools, short integers and half types."""
    if dtype.kind == "u" and dtype.itemsize >= 4:
        raise Unsupported(f"PaddlePaddle does not compute with {dtype.label}")
    return (
        float32
        if dtype.kind == "f" and dtype.itemsize < 4
        else int32
        if dtype.itemsize < 4
        else dtype
    )


def _scalar_operator(name: str) -> Callable[[Wire, Any], Wire]:
    return lambda x, y: x.builder.innermost(name, x.spec, x, y)


class Wire:
    """A value of the program. Sizes, which are 0-D, can be added and multiplied."""

    def __init__(self, builder: Builder, number: int, spec: Any) -> None:
        self.builder, self.number, self.spec = builder, number, spec

    __add__ = __radd__ = _scalar_operator("add")
    __mul__ = __rmul__ = _scalar_operator("multiply")

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    def like(self, shape: Sequence[Any] | None = None, dtype: DType | None = None) -> Spec:
        return self.spec.like(shape, dtype)


def _stopped(results: Sequence[Wire], is_stopped: bool | None = None) -> list[Json]:
    specs = [x for wire in results for x in (wire.spec if type(wire.spec) is list else [wire.spec])]
    flags = [not x.dtype.is_inexact if is_stopped is None else is_stopped for x in specs]
    return [{"N": "stop_gradient", "AT": attribute("bools", flags)}] if results else []


class Builder(Exporter):
    """With `is_exact`, it raises `Inexact` unless each of our ops stays one op to our reader."""

    format = "PaddlePaddle"

    def __init__(self, outer: Builder | None = None, is_exact: bool = False) -> None:
        super().__init__(outer)
        self.root: Builder = outer.root if outer else self
        self.ops: list[Json] = []
        self.arguments: list[Wire] = []
        self._known: dict[Any, Wire] = {}
        #: The root's: numbers for values and blocks, the open blocks, and constants' elements.
        self._is_exact, self._serial, self._open = is_exact, itertools.count(1), [self]
        self.spelled = 0
        if outer:
            self.root._open.append(self)

    @property
    def innermost(self) -> Builder:
        return self.root._open[-1]

    def note_inexact(self) -> None:
        if self.root._is_exact:
            raise Inexact

    def wire(self, kind: Type) -> Wire:
        return Wire(self.root, next(self.root._serial), kind)

    def argument(self, spec: Spec) -> Wire:
        """Add an argument to a loop's body."""
        self.arguments.append(Wire(self.root, -next(self.root._serial), spec))
        return self.arguments[-1]

    def add(
        self,
        name: str,
        operands: Sequence[Wire | None],
        types: Sequence[Type],
        attrs: dict[str, Json] | None = None,
        is_stopped: bool | None = None,
    ) -> list[Wire]:
        """Add an op whose name has its dialect's number, and whose attributes are encoded."""
        results = list(map(self.wire, types))
        specs = [x.spec for x in (*operands, *results) if x and isinstance(x.spec, Spec)]
        most = _MOST_AXES.get(name, 9)
        if any(spec.ndim > most for spec in specs):
            raise Unsupported(f"Paddle's {name[2:]} takes tensors of at most {most} axes")
        self.ops.append(
            {
                "#": name,
                "A": [{"N": key, "AT": value} for key, value in (attrs or {}).items()],
                "I": [{"%": x.number if x else 0} for x in operands],
                "O": [{"%": x.number, "TT": write_type(x.spec)} for x in results],
                "OA": _stopped(results, is_stopped),
            }
        )
        return results

    def several(self, name: str, types: Sequence[Type], *args: Any, **kwargs: Any) -> list[Wire]:
        """Add an op of the schema, given the types of its results and the arguments of `_C_ops`."""
        schema = schemas()[name.removesuffix("_")]
        given = {slot.name: slot.default for slot in schema.parameters or ()}
        assert kwargs.keys() <= given.keys() and len(types) == len(schema.results), name
        given |= dict(zip(list(given), args, strict=False)) | kwargs
        assert not any(x is REQUIRED for x in given.values()), name
        attrs = {}
        for slot in schema.attributes:
            value = given[slot.name]
            if symbols(tuple(value) if isinstance(value, list) else value):
                raise Unsupported(f"the {slot.name!r} of Paddle's {name} cannot be left to a run")
            attrs[slot.attribute] = attribute(slot.kind, value)
        dtype = next((x.dtype for x in given.values() if isinstance(x, Wire)), int64)
        operands = [self._operand(slot, given[slot.name], dtype) for slot in schema.operands]
        return self.add(f"1.{name}", operands, types, attrs)

    def __call__(self, name: str, kind: Type, *args: Any, **kwargs: Any) -> Wire:
        """Add an op of one result. A number that stands for a tensor takes the dtype of another."""
        return self.several(name, [kind], *args, **kwargs)[0]

    def _operand(self, slot: Slot, x: Any, dtype: DType) -> Wire | None:
        if x is None or isinstance(x, Wire):
            return x
        if slot.kind == "tensors":
            return self.add("0.combine", x, [[wire.spec for wire in x]])[0]
        if slot.kind == "ints":
            return self.sizes(x)
        if slot.kind == "number" and not isinstance(x, Size):
            return self._full(x, SCALARS[type(x)].dtype, (1,), "cpu")
        return self.cast(x, int64 if slot.kind == "number" else dtype)

    def parts(self, xs: Wire) -> list[Wire]:
        """Return the tensors of a list."""
        return self.add("0.split", [xs], xs.spec)

    def _once(self, key: Any, make: Callable[[], Wire]) -> Wire:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def _full(self, value: Any, dtype: DType, shape: Shape = (), place: str | None = None) -> Wire:
        with np.errstate(all="ignore"):
            array = np.full(shape, np.asarray(value).astype(dtype.numpy))
        if dtype.kind == "c" or (dtype.kind in "iu" and abs(array.item()) > 2**53):
            return self.constant(array)  # the value of `full` is a double
        return self._once(
            (array.tobytes(), dtype, shape, place),
            lambda: self("full", Spec(shape, dtype), shape, float(array.item()), dtype, place),
        )

    def constant(self, array: np.ndarray) -> Wire:
        dtype = as_dtype(array.dtype)
        wide = dtype if dtype is bool_ else _widened(dtype)
        spec, array = Spec(array.shape, wide), array.astype(wide.numpy)
        self.root.spelled += array.size
        if self.root.spelled > _MOST_SPELLED:
            raise Unsupported(
                f"its constants have over {_MOST_SPELLED} elements; make them buffers"
            )
        if not array.size:
            return self("full", spec.like(dtype=dtype), spec.shape, 0.0, dtype)
        if wide.kind == "c" and not np.isfinite(array).all():
            raise Unsupported("PaddlePaddle reads no complex constant that is not finite")
        return self.cast(
            self("assign_value", spec, spec.shape, wide, array.ravel().tolist()), dtype
        )

    def cast(self, x: Any, dtype: DType) -> Wire:
        if not isinstance(x, Wire | Size):
            return self._full(x, dtype)
        x = self.size(x) if isinstance(x, Size) else x
        return x if x.dtype is dtype else self("cast", x.like(dtype=dtype), x, dtype)

    def axis_size(self, wire: Wire, axis: int) -> Wire:
        self.note_inexact()
        shape = self._once(wire, lambda: self("shape64", Spec([len(wire.shape)], int64), wire))
        return self("slice", Spec((), int64), shape, [0], [axis], [axis + 1], [1], [0])

    def sizes(self, sizes: Sequence[Any]) -> Wire:
        """Return sizes, of which some may be 0-D wires, as a vector."""
        spec = Spec([len(sizes)], int64)
        if any(isinstance(n, Size | Wire) for n in sizes):
            return self._once(tuple(sizes), lambda: self("stack", spec, [*map(self.size, sizes)]))
        return self._once(tuple(sizes), lambda: self("full_int_array", spec, sizes, int64, "cpu"))

    def reshape(self, x: Wire, shape: Shape) -> Wire:
        """Reshape to as many elements."""
        if tuple(shape) == x.shape:
            return x
        has_one_unknown = sum(not is_known(n) for n in shape) == 1 and 0 not in shape
        sizes = [-1 if has_one_unknown and not is_known(n) else n for n in shape]
        return self("reshape", x.like(shape), x, sizes)

    def expand(self, x: Wire, shape: Shape) -> Wire:
        if tuple(shape) == x.shape:
            return x
        old = (None,) * (len(shape) - len(x.shape)) + x.shape
        sizes = [-1 if not is_known(n) and n == m else n for n, m in zip(shape, old, strict=True)]
        return self("expand", x.like(shape), x, sizes)

    def record(self, function: Callable[..., Any], *operands: Wire) -> Any:
        """Add what a function does with our own ops, and return its result or its results."""
        results = self.inline(traced(function, [x.spec for x in operands]), operands)
        return results if results[1:] else results[0]

    def translated(self, call: Call, operands: Sequence[Any], needed: Collection[int]) -> Any:
        if found := TRANSLATIONS.get(call.op.name):
            given = self._given(call, operands, found.keeps)
            results = found.function(self, call, *given, **call.attrs)
            if results is not None and max(needed, default=0) < len(as_tuple(results)):
                return results
        self.note_inexact()
        return None

    def _given(self, call: Call, operands: Sequence[Any], keeps: Collection[DType]) -> list[Any]:
        """Return the operands as wires. Those of a composite follow the dtype of its result."""
        result = call.outputs[0].dtype if call.outputs else bool_
        given: list[Wire | None] = []
        for n, (x, spec) in enumerate(zip(operands, call.specs, strict=True)):
            if spec is None:
                given.append(None)
                continue
            if not call.op.composition:
                dtype = call.handed[n] or spec.dtype
            else:
                dtype = result if spec.weak or spec.dtype.kind == result.kind else spec.dtype
            is_condition = call.op is ops.where and not n
            wide = bool_ if is_condition else dtype if dtype in keeps else _widened(dtype)
            if not spec.weak and spec.dtype is not wide:
                self.note_inexact()
            given.append(self.cast(x, wide))
        return given

    def block(self) -> Json:
        """Return a region of this one block."""
        number = next(self.root._serial)
        arguments = [{"#": x.number, "TT": write_type(x.spec)} for x in self.arguments]
        block = {"#": f"block_{number}", "args": arguments, "ops": self.ops}
        return {"#": f"region_{number}", "blocks": [block]}

    def close(self, results: Sequence[Wire]) -> Json:
        """End a branch or a loop's body, and return its region."""
        self.add("2.yield", results, [])
        self.root._open.pop()
        return self.block()


def result(call: Call, x: Wire | None = None, position: int = 0) -> Spec:
    """Return the spec of a call's result, in the dtype of a wire that it is computed from."""
    return call.outputs[position].like(dtype=x.dtype if x else None)
