"""Matching the inputs and attributes of an op of PaddlePaddle 2 to the parameters of a function."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import ops
from paddle.devices import DType, as_dtype, dtypes
from paddle.engine import as_tuple
from paddle.ops import Op

#: Attributes that choose among Paddle's kernels or repeat what the inputs say.
_HINTS = {
    *("use_cudnn", "use_mkldnn", "use_onednn", "use_xpu", "use_npu", "use_addto", "use_quantizer"),
    *("mkldnn_data_type", "onednn_data_type", "exhaustive_search", "workspace_size_MB"),
    *("force_cpu", "in_dtype", "infer_flags", "min_row_size_to_use_multithread"),
    *("is_sparse", "is_distributed", "remote_prefetch", "multi_precision"),
    "is_test",  # of an op that is the same in training
    "out_dtype",  # which the outputs are checked for
}
#: Attributes that turn a call along an axis into one over all elements.
_OVER_ALL = ("reduce_all", "flatten", "asvector")
#: Names that many ops use for one thing. Those of a single op are in its schema.
_SYNONYMS = (
    ("axis", "dim", "axes", "dims"),
    ("keepdim", "keepdims"),
    ("dtype", "outdtype"),
    ("dataformat", "datalayout"),
    ("transposex", "transx"),
    ("transposey", "transy"),
)
_USUAL = {name: names[0] for names in _SYNONYMS for name in names}
_BY_CODE = {int(dtype): dtype for dtype in dtypes.ALL + dtypes.FLOAT8}


class Misfit(ValueError):
    """The function cannot take the call."""


@dataclass(frozen=True)
class Input:
    """Stands for the tensors of an input among the arguments."""

    slot: str


def meaning(name: str) -> str:
    """The same for `keep_dim` and `keepdims`, and for `shape` and the input `ShapeTensorList`."""
    bare = re.sub("(?<=.)tensor(list)?$", "", name.lower().replace("_", ""))
    return _USUAL.get(bare, bare)


def is_axis(name: str) -> bool:
    return meaning(name) == "axis"


def _decoded(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """With a dtype object for a dtype's name or number. -1 stands for none."""
    decoded = dict(attrs)
    for name, value in attrs.items():
        if meaning(name) == "dtype" and type(value) is int and value == -1:
            del decoded[name]
        elif meaning(name) == "dtype" and value is not None:
            decoded[name] = as_dtype(_BY_CODE.get(value, value))
    return decoded


def requested_dtype(attrs: Mapping[str, Any]) -> DType | None:
    """The dtype that the attributes ask for."""
    return next((x for name, x in _decoded(attrs).items() if meaning(name) == "dtype"), None)


def without_halves(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes, asking for float64 in place of a half type, which would round away a step."""
    decoded = _decoded(attrs)
    halves = [name for name, x in decoded.items() if isinstance(x, DType) and x.is_half]
    return decoded | dict.fromkeys(halves, dtypes.float64)


def _precedence(slot: str) -> tuple[bool, bool]:
    """`StartsTensor` overrides `StartsTensorList`, and `ShapeTensor` overrides `Shape`."""
    return "tensor" in slot.lower(), not slot.endswith("List")


def _aligned(x: Any, y: Any, axis: int) -> tuple[Any, Any]:
    """Broadcasting in which the operand with fewer axes starts at `axis` of the other."""
    ndim = max(x.ndim, y.ndim)
    start = axis if axis >= 0 else axis + 1 + abs(x.ndim - y.ndim)
    x, y = (ops.reshape(z, (*z.dims, *[1] * (ndim - start - z.ndim))) for z in (x, y))
    return x, y


class Binding:
    """A function, and where each input and attribute goes in a call of it.

    Arguments go by name. An input such as `ShapeTensor` replaces the attribute that it stands for.
    Inputs that name no parameter fill the free ones in order, as attributes do with `in_order`.
    With `strict`, as for a file, inputs go by name alone.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Sequence[str],
        attrs: Mapping[str, Any],
        renamed: Mapping[str, str],
        defaults: Mapping[str, Any],
        in_order: bool = False,
        strict: bool = False,
    ) -> None:
        self.function = function
        self.signature = inspect.signature(
            function.entry() if isinstance(function, Op) else function
        )
        parameters = self.signature.parameters.values()
        self._named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._meanings = {meaning(p.name): p.name for p in reversed(self._named)}
        self._renamed = {meaning(old): meaning(new) for old, new in renamed.items()}
        self.arguments: dict[str, Any] = {}
        self.aligned_at = -1

        rest = self._by_name(defaults) | self._by_name(self._plain(attrs, inputs))
        left = self._by_name({slot: Input(slot) for slot in sorted(inputs, key=_precedence)})
        slots = [slot for slot in inputs if slot in left]
        replaced = set(map(meaning, slots))
        if strict and slots:
            raise Misfit(f"got the inputs {slots}, which are not supported")
        rest = {k: v for k, v in rest.items() if meaning(k) not in replaced}
        self._by_position(slots, rest, in_order)
        self._check()

    def _parameter(self, name: str) -> str | None:
        if any(p.name == name for p in self._named):
            return name
        meant = meaning(name)
        return self._meanings.get(meant) or self._meanings.get(self._renamed.get(meant, ""))

    def _plain(self, attrs: Mapping[str, Any], inputs: Sequence[str]) -> dict[str, Any]:
        """The attributes, with those that many ops share and this function lacks worked in."""
        plain = {k: v for k, v in _decoded(attrs).items() if k not in _HINTS or self._parameter(k)}
        for flag in _OVER_ALL:
            if not self._parameter(flag) and plain.pop(flag, False):
                plain = {k: v for k, v in plain.items() if not is_axis(k)} | {"axis": None}
        is_pair = (
            sorted(map(meaning, inputs)) in (["x", "y"], ["#0", "#1"])
            and type(plain.get("axis")) is int
        )
        if not self._parameter("axis") and (is_pair or plain.get("axis") == -1):
            self.aligned_at = plain.pop("axis")
        return plain

    def _by_name(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Bind what names a parameter, and give the rest."""
        found = {name: self._parameter(name) for name in given}
        self.arguments |= {parameter: given[name] for name, parameter in found.items() if parameter}
        return {name: given[name] for name in given if not found[name]}

    def _by_position(self, slots: list[str], attrs: dict[str, Any], in_order: bool) -> None:
        for name, parameter in self.signature.parameters.items():
            is_free = name not in (*self.arguments, "name", "out")
            if parameter.kind is parameter.VAR_KEYWORD:
                self.arguments[name], attrs = attrs, {}
            elif parameter.kind is parameter.VAR_POSITIONAL:
                self.arguments[name], slots = tuple(map(Input, slots)), []
            elif is_free and slots:
                self.arguments[name] = Input(slots.pop(0))
            elif is_free and attrs and in_order and parameter.kind is not parameter.KEYWORD_ONLY:
                self.arguments[name] = attrs.pop(next(iter(attrs)))
        if slots or attrs:
            parameters = list(self.signature.parameters)
            raise Misfit(f"got {[*slots, *attrs]}, which fit no parameter in {parameters}")

    def _check(self) -> None:
        needed = [p.name for p in self._named if p.default is p.empty]
        if missing := [name for name in needed if name not in self.arguments]:
            raise Misfit(f"got nothing for {missing}")
        for name in self.function.attr_names if isinstance(self.function, Op) else ():
            if isinstance(self.arguments.get(name), Input):
                raise Misfit(f"got the input {self.arguments[name].slot!r} for an attribute")

    def __call__(self, slots: dict[str, Any]) -> Any:
        """Call the function, given the tensor or the list of tensors of each input."""
        if self.aligned_at != -1:
            x, y = map(slots.get, sorted(slots))
            pair = _aligned(x, y, self.aligned_at)
            slots = dict(zip(sorted(slots), pair, strict=True))
        arguments = {}
        for name, parameter in self.signature.parameters.items():
            given = self.arguments.get(name, parameter.default)
            if parameter.kind is parameter.VAR_POSITIONAL:
                given = tuple(slots[item.slot] for item in given)
                if isinstance(self.function, Op):  # which takes a list's tensors one by one
                    given = sum(map(as_tuple, given), ())
            if name in self.arguments:
                arguments[name] = slots[given.slot] if isinstance(given, Input) else given
        bound = inspect.BoundArguments(self.signature, arguments)
        return self.function(*bound.args, **bound.kwargs)
