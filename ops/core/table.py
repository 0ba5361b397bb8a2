"""The op table. Both modes, gradients, fusion, AMP lists and tests are derived from its entries."""

from __future__ import annotations

import inspect
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ...devices import DType, as_dtype
from ...devices.errors import invalid_argument, invalid_type
from ...devices.threadsafe import cached_property
from .interpreter import make_entry
from .promotion import Promotion
from .samples import Sample

Operand = Any  # an eager tensor, a recorded value or a Python number

AMP_CLASSES = (None, "white", "black", "always_black", "neutral")

TABLE: dict[str, Op] = {}
#: Called when an entry or the default dtype changes, to drop whatever was derived from it.
CACHES: list[Callable[[], None]] = []


@dataclass(eq=False, repr=False, kw_only=True)
class Facts:
    """Everything that can be said about an op. `docs/ops.md` explains each with examples.

    In each function below, the positional parameters are the op's operands and the keyword-only
    ones are its attributes.
    """

    #: `kernel(xp, *arrays, **attrs)`, or the name of the `xp` function that is the whole kernel.
    kernel: Callable[..., Any] | str | None = None
    #: `composition(*tensors, **attrs)`, written in other ops. An op has this or a kernel.
    composition: Callable[..., Any] | None = None
    #: `rule(*specs, **attrs)` gives a kernel's result specs. By default they are the operands'.
    #: A composition that has one is not traced until its sizes are known, so it may branch on them.
    rule: Callable[..., Any] | None = None
    #: `normalize(*specs, **attrs)` checks a call and gives the attributes that it has rewritten.
    normalize: Callable[..., Mapping[str, Any] | None] | None = None
    #: `gradient(g, out, *tensors, **attrs)` gives each operand's gradient, before broadcasting is
    #: undone. A composition needs none. False says that the result is constant to gradients.
    gradient: Callable[..., Any] | bool | None = None
    #: A composition's gradient works its values out again, even where forward could have kept them.
    recomputes: bool = False
    #: A composition with a rule is traced only if the compiler has no better way to run the call.
    stays_whole: bool = False

    #: The dtypes that the op accepts. None accepts all, and is tested on floats.
    dtypes: Sequence[Any] | None = None
    #: Operands such as indices, which have dtypes of their own and take no part in promotion.
    operand_dtypes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: How operands are converted for a kernel. Elementwise kernels default to their common dtype.
    promotion: Promotion | None = None
    #: Whether half types are computed in float32 and rounded once. The default for kernels.
    widens: bool | None = None

    #: The kernel treats each element alone and broadcasts, so it can be fused.
    elementwise: bool = False
    #: The kernel combines elements along `axis` with this `xp` function, so it can be fused.
    reduces: str | None = None
    #: The kernel gives running totals along `axis` with this `xp` function, so it can be generated.
    accumulates: str | None = None
    #: As the step of a `scan`, it makes each row of its results from that row of its states and
    #: slices alone, so that threads can take rows through the whole sequence.
    by_rows: bool = False
    #: The result shares the operand's memory; `view(layout, **attrs)` says how.
    view: Callable[..., Any] | None = None
    #: The compiler keeps this view even where it changes nothing.
    is_barrier: bool = False
    #: The result is the operand's bytes as another dtype. To users it is a view where the strides
    #: allow, though compiled code, whose buffers each have one dtype, copies.
    reinterprets: bool = False
    #: `unview(x, new, **attrs)` is what `x` becomes when `new` is written to its view.
    unview: Callable[..., Any] | None = None
    #: The op makes a tensor from numbers alone.
    creates: bool = False
    #: Two equal calls may differ, so none is dropped, merged or reordered. Where that depends on
    #: the attributes, a function of them.
    stateful: bool | Callable[..., bool] = False
    #: The kernel gets the device instead of its array module, because it runs other ops.
    takes_device: bool = False
    #: `work(*specs)`, where that is far more than the number of elements.
    work: Callable[..., int] | None = None
    #: `flops(out, *specs, **attrs)` counts a product's multiplications and additions, for profiles.
    flops: Callable[..., int] | None = None

    #: Under `auto_cast`, "white" runs in half precision, "black" in float32 at level O1, and
    #: "always_black" in float32 at O2 too. A "neutral" op computes nothing, so it is never cast:
    #: that could only round the elements that it passes on.
    amp: str | None = None
    #: Other names for a user's op, for AMP lists and OpTest files. The schema has Paddle's own.
    legacy_names: Sequence[str] = ()
    #: The parameter that each of OpTest's inputs and attributes goes to, where the names differ.
    legacy_arguments: Mapping[str, str] = field(default_factory=dict)
    #: What an attribute that is left out means when the op goes by a legacy name.
    legacy_defaults: Mapping[str, Any] = field(default_factory=dict)
    #: Calls to test, and `reference(*arrays, **attrs)`: the right answer, reached another way.
    samples: Sequence[Sample] = ()
    reference: Callable[..., Any] | None = None
    #: `determined(*results)` is what is tested off the CPU of results that are not unique, such as
    #: vectors whose signs are arbitrary. It is given both tensors and arrays.
    determined: Callable[..., Any] | None = None
    #: The dtypes that the samples make sense in, if those are not all that the op accepts.
    tested_dtypes: Sequence[Any] | None = None


_FACTS = [fact.name for fact in fields(Facts)]


class Op(Facts):
    """An entry of the table. Calling it runs or records the op, as the current mode decides."""

    __slots__ = ("__call__",)  # each op's own entry function, with no method call in front
    __call__: Callable[..., Any]
    name: str
    is_built_in = False

    def _define(self, name: str, facts: dict[str, Any]) -> None:
        vars(self).clear()
        Facts.__init__(self, **facts)
        self.name = name
        if self.dtypes is not None:
            self.dtypes = tuple(map(as_dtype, self.dtypes))
        self.operand_dtypes = {k: tuple(map(as_dtype, v)) for k, v in self.operand_dtypes.items()}
        if self.widens is None:
            self.widens = self.kernel is not None and self.view is None
        if self.kernel is not None and self.elementwise:
            self.promotion = self.promotion or Promotion.COMMON
        self.__call__ = lambda *args, **kwargs: self.entry()(*args, **kwargs)

    def entry(self) -> Callable[..., Any]:
        """The function that calls run, made on first use: all would double the time to import."""
        self.__call__ = self._entry
        return self._entry

    @cached_property
    def _entry(self) -> Callable[..., Any]:
        operands, attrs = _parameters(self)
        entry = make_entry(self, self.operand_names, self.attr_names)
        entry.__name__ = entry.__qualname__ = self.name
        if any(operand.startswith("*") for operand in self.operand_names):
            entry.__kwdefaults__ = {p.name: p.default for p in attrs if p.default is not p.empty}
        else:  # attributes may be given by position too, which is quicker
            entry.__defaults__ = _trailing_defaults(operands + attrs)
        return entry

    @cached_property
    def operand_names(self) -> tuple[str, ...]:
        return tuple("*" * (p.kind is p.VAR_POSITIONAL) + p.name for p in _parameters(self)[0])

    @cached_property
    def optional_operands(self) -> set[str]:
        return {p.name for p in _parameters(self)[0] if p.default is None}

    @cached_property
    def attr_names(self) -> tuple[str, ...]:
        return tuple(p.name for p in _parameters(self)[1])

    @property
    def definition(self) -> Any:
        return self.kernel or self.composition

    def operand_name(self, position: int) -> str:
        return self.operand_names[min(position, len(self.operand_names) - 1)].lstrip("*")

    def own_dtypes(self, position: int) -> Sequence[DType] | None:
        """The dtypes of an operand that takes no part in promotion."""
        return self.operand_dtypes.get(self.operand_name(position))

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __deepcopy__(self, memo: Any) -> Op:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_built_in or self in _pickling.get():  # a gradient may name its own op
            return _restore, (self.name, None)
        import cloudpickle

        token = _pickling.set((*_pickling.get(), self))
        try:
            facts = {name: getattr(self, name) for name in _FACTS}
            return _restore, (self.name, cloudpickle.dumps(facts))
        finally:
            _pickling.reset(token)


_pickling: ContextVar[tuple[Op, ...]] = ContextVar("pickling", default=())


def _restore(name: str, facts: bytes | None) -> Op:
    if facts is not None and name not in TABLE:
        op = TABLE[name] = Op()
        try:
            op._define(name, pickle.loads(facts))
        except BaseException:
            del TABLE[name]
            raise
    return TABLE[name]


def _trailing_defaults(parameters: list[inspect.Parameter]) -> tuple[Any, ...]:
    """A required attribute after an optional one defaults to `empty`, which `freeze` refuses."""
    defaults = [p.default for p in parameters]
    while defaults and defaults[0] is inspect.Parameter.empty:
        defaults.pop(0)
    return tuple(defaults)


def _parameters(op: Op) -> tuple[list[inspect.Parameter], list[inspect.Parameter]]:
    if isinstance(op.kernel, str):
        names = "xy"[: getattr(np, op.kernel).nin]
        return [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names], []
    parameters = list(inspect.signature(op.definition).parameters.values())[op.kernel is not None :]
    for p in parameters:
        if p.kind is p.VAR_KEYWORD or p.name.startswith("_"):
            raise invalid_argument(
                f"register_op: {op.name!r} has the parameter {p}, expected named parameters "
                "that do not start with an underscore"
            )
    attrs = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    return parameters[: len(parameters) - len(attrs)], attrs


def _check(name: str, facts: dict[str, Any]) -> None:
    if not isinstance(name, str) or not name:
        raise invalid_type(f"register_op: got the name {name!r}, expected a string")
    if unknown := sorted(facts.keys() - _FACTS):
        raise invalid_type(f"register_op: {name!r} got {unknown}, expected some of {_FACTS}")
    if (facts.get("kernel") is None) == (facts.get("composition") is None):
        raise invalid_argument(f"register_op: {name!r} needs exactly one of kernel and composition")
    if facts.get("amp") not in AMP_CLASSES:
        raise invalid_argument(
            f"register_op: {name!r} got amp={facts['amp']!r}, expected one of {AMP_CLASSES}"
        )


def register_op(name: str, *, replace: bool = False, **facts: Any) -> Op:
    """Add an op to the table, from a `kernel` or a `composition`, and return it to be called.

    `Facts` lists the keywords. `replace=True` redefines an op of yours wherever it is used.
    """
    _check(name, facts)
    op = Op()
    op._define(name, facts)
    op.entry()  # fails before a working op is touched
    known = TABLE.setdefault(name, op)
    if known is op:
        return op
    if known.is_built_in:
        raise invalid_argument(f"register_op: {name!r} is a built-in op; choose another name")
    if not replace:
        raise invalid_argument(
            f"register_op: {name!r} is already registered; pass replace=True to redefine it"
        )
    known._define(name, facts)
    drop_caches()
    return known


def drop_caches() -> None:
    for clear in CACHES:
        clear()


def _add(name: str, **facts: Any) -> Op:
    """`register_op` for the built-in ops. It is quicker, as their tests do the checking."""
    assert name not in TABLE, name
    op = TABLE[name] = Op()
    op._define(name, facts)
    return op


def primitive(**facts: Any) -> Callable[[Callable[..., Any]], Op]:
    """Register the decorated function as the kernel of an op of its name."""
    return lambda kernel: _add(kernel.__name__, kernel=kernel, **facts)


def composite(**facts: Any) -> Callable[[Callable[..., Any]], Op]:
    """Register the decorated function as the composition of an op of its name."""
    return lambda function: _add(function.__name__, composition=function, **facts)


def elementwise(name: str, kernel: Callable[..., Any] | str, **facts: Any) -> Op:
    return _add(name, kernel=kernel, elementwise=True, **facts)


def find_ops(names: Iterable[str]) -> set[Op]:
    """The entries that go by any of these names, now or in older Paddle."""
    wanted = set(names)
    return {
        op for op in TABLE.values() if op.name in wanted or not wanted.isdisjoint(op.legacy_names)
    }
