"""From a document to Programs. Every op is recorded afresh, and so checked as a user's call is."""

import json
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from paddle import ops
from paddle.devices import as_dtype, dtypes
from paddle.engine import (
    GRAD_ENABLED,
    Block,
    Graph,
    Tracer,
    Value,
    as_tuple,
    control,
    current_mode,
    mode,
    setting,
    write_in_place,
)
from paddle.interop.paddle_ops import calls
from paddle.interop.pir.encoding import Json, read_type
from paddle.interop.traced import Traced
from paddle.ops import Spec
from paddle.ops.core.sizes import Size, atom_of, evaluate, may_match, symbols

from .attributes import Decoder
from .building import (
    Builder,
    Model,
    Refused,
    broadcast_scalar,
    check_depth,
    model_of,
    record_loop,
    with_free_sizes,
)
from .versions import VERSION, op_of
from .writer import checksum

MOST_BYTES = 256 << 20  # of a program

_DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf"}
#: The ops that make lists of tensors and take them apart.
_LISTS: dict[str, Callable[..., Sequence[Any]]] = {
    "builtin.combine": lambda *xs, **_: [list(xs)],
    "builtin.split": lambda xs, **_: xs,
    "builtin.slice": lambda xs, index, **_: [xs[index]],
}
_STRUCTURAL = (
    *_LISTS,
    *("builtin.parameter", "pd_op.data", "pd_op.feed", "pd_op.fetch", "builtin.shadow_output"),
    *("pd_op.if", "pd_op.while", "pd_op.pylayer", "cf.yield"),
)


def _name(op: Json) -> str:
    dialect, _, name = op["#"].partition(".")
    return "builtin.parameter" if op["#"] == "p" else f"{_DIALECTS.get(dialect, dialect)}.{name}"


def _schema_of(name: str) -> Any:
    return name.startswith("pd_op.") and calls.find(name.removeprefix("pd_op."))


def _target_of(name: str) -> int | None:
    return calls.target_of(name.removeprefix("pd_op.")) if name.startswith("pd_op.") else None


def _blocks(holder: Json) -> list[Json]:
    return [block for region in holder.get("regions", ()) for block in region["blocks"]]


def _all_ops(holder: Json, depth: int = 0) -> Iterator[Json]:
    check_depth(depth)
    for op in (op for block in _blocks(holder) for op in block["ops"]):
        yield op
        if "regions" in op:
            yield from _all_ops(op, depth + 1)


def _tensor_spec(value: Json) -> Spec:
    spec = read_type(value["TT"])
    if spec is None or min(spec.shape, default=0) < -1:
        raise Refused(f"it has a value of the type {str(value['TT'])[:200]}, expected a tensor")
    return spec


def _is_scalar(x: Any) -> bool:
    return isinstance(x, Value) and not x.ndim


def _as_declared(x: Any, value: Json) -> Any:
    """For a variable that is not bound yet, PaddlePaddle writes a scalar and declares its type."""
    if _is_scalar(x) and calls.literal(x) is not x and (declared := read_type(value["TT"])):
        return broadcast_scalar(x, declared)
    return x


class _OwnOps:
    """Records the ops of our dialect, for one graph."""

    def __init__(self, header: Json, depth: int = 0) -> None:
        self.version = header.get("version")
        self.values: Any = {0: None}
        #: What the file's symbols stand for here.
        self.sizes: dict[Any, Any] = {}
        self.decode, self.depth = Decoder(header.get("sizes", ()), self._read_block), depth

    def _read_block(self, block: Json) -> Block:
        check_depth(self.depth + 1)
        outer, tracer = (self.values, self.sizes, self.depth), Tracer()
        given = tuple(self.decode.atoms[n] for n in block["sizes"])
        shapes = tuple(self.decode(argument["shape"]) for argument in block["args"])
        # The name tells the recorder which sizes were read from tensors; see `ops.as_size`.
        names = {x: getattr(atom_of(size), "name", "size") for x, size in self.sizes.items()}
        self.sizes = {x: Size.unknown(names.get(x, "size")) for x in symbols((given, shapes))}
        self.values, self.depth, inputs = {0: None}, self.depth + 1, []
        for argument, shape in zip(block["args"], evaluate(shapes, self.sizes), strict=True):
            spec = Spec(shape, _tensor_spec(argument).dtype, weak=bool(argument["weak"]))
            self.values[argument["%"]] = tracer.new_input(spec, bool(argument["stop_gradient"]))
            inputs.append(self.values[argument["%"]]._var)
        with mode.using(tracer):
            for op in block["ops"]:
                self.record_own(op)
            outputs = [self.operand(result)._var for result in block["results"]]
        outside: Any = map(atom_of, evaluate(given, self.sizes))
        self.values, self.sizes, self.depth = outer
        return Block(Graph(inputs, tracer.nodes, outputs), list(outside))

    def operand(self, operand: Json) -> Any:
        if "AT" not in operand:
            return self.values[operand["%"]]
        number = self.decode(operand["AT"])
        return current_mode().number(evaluate(number, self.sizes))

    def attributes(self, op: Json) -> dict[str, Any]:
        decoded = {item["N"]: self.decode(item["AT"]) for item in op["A"]}
        return {name: evaluate(value, self.sizes) for name, value in decoded.items()}

    def define(self, value: Json, x: Any) -> None:
        self.values[value["%"]] = x
        for axis, number in value.get("S", ()):
            self.sizes[atom_of(self.decode.atoms[number])] = x.dims[axis]

    def record_own(self, op: Json) -> None:
        name = op["#"].removeprefix("twinblade.")
        if (function := op_of(name, self.version)) is None:
            raise Refused(f"it has the op {name!r}, which is from a later version of Twinblade")
        results = as_tuple(function(*map(self.operand, op["I"]), **self.attributes(op)))
        for value, x in zip(op["O"], results, strict=True):
            saved = _tensor_spec(value)
            shape = tuple(Size.unknown("size") if n == -1 else n for n in saved.shape)
            if x.dtype is not saved.dtype or not may_match(x.dims, shape):
                raise Refused(f"its op {name!r} gave {saved} when saved, but now gives {x._spec}")
            self.define(value, x)
            if value.get("stop_gradient"):
                x.stop_gradient = True


class _ProgramReader(_OwnOps):
    """Adds what only a whole program has, and PaddlePaddle's ops."""

    def __init__(self, header: Json, source: Json, builder: Builder) -> None:
        super().__init__(header)
        self.builder, self.source = builder, source
        self.values = ChainMap(self.values)
        #: The values that PaddlePaddle's in-place ops change. No other value may be a view of one.
        self.written: set[int] = set()
        self.used: set[int] = set()
        has_fetches = any(_name(op) == "pd_op.fetch" for op in _all_ops(source))
        #: The op that marks outputs. Where there are fetches, the other one marks weights.
        self.output = "pd_op.fetch" if has_fetches else "builtin.shadow_output"
        unknown = set()
        for op in _all_ops(source):
            name = _name(op)
            self.used.update(x["%"] for x in op.get("I", ()) if "%" in x)
            if not (name in _STRUCTURAL or name.startswith("twinblade.") or _schema_of(name)):
                unknown.add(name)
            elif (position := _target_of(name)) is not None:
                self.written |= {op["I"][position]["%"], *(value["%"] for value in op["O"][:1])}
        if unknown:
            raise Refused(f"it has ops that are not supported: {', '.join(sorted(unknown))}")

    def read(self) -> Traced:
        (block,) = _blocks(self.source)
        default = as_dtype(self.source.get("default_float", dtypes.float32))
        return self.builder.build(lambda: self._record_block(block, ()), default)

    def _record_block(self, block: Json, arguments: Sequence[Any]) -> list[Any]:
        outer, self.values = self.values, self.values.new_child()
        for argument, x in zip(block["args"], arguments, strict=True):
            self.values[argument["#"]] = self._unshared(argument["#"], x)
        results = []
        for op in block["ops"]:
            match name := _name(op):
                case "builtin.parameter":
                    self._declare_tensor(op)
                case "pd_op.data" | "pd_op.feed":
                    self._declare_feed(op)
                case "pd_op.fetch" | "builtin.shadow_output":
                    if name == self.output:
                        self._fetch(op)
                case "cf.yield":
                    results = self._operands(op)
                case _ if name.startswith("twinblade."):
                    self.record_own(op)
                case _:
                    self._record_foreign(name, op)
        self.values = outer
        return results

    def _declare_tensor(self, op: Json) -> None:
        if op["#"] == "p":
            (_, is_parameter, _, name), value = op["A"], op["O"]
            is_stored, is_frozen = op.get("OA", (1, 0))[:2]
        else:
            name, (value,) = self.attributes(op)["parameter_name"], op["O"]
            is_parameter, is_stored, is_frozen = True, True, False
        if not is_stored:  # scratch memory, as PaddlePaddle's RNN op has
            self.values[value["%"]] = None
            return
        spec = _tensor_spec(value)
        self.values[value["%"]] = self.builder.tensor(name, spec, is_parameter, is_frozen)

    def _declare_feed(self, op: Json) -> None:
        (value,), attrs = op["O"], self.attributes(op)
        spec = _tensor_spec(value)
        described = attrs.get("described_shape", spec.shape)
        spec = Spec(attrs.get("free_shape", spec.shape), spec.dtype)
        self.define(value, self.builder.feed(attrs["name"], spec, described))

    def _fetch(self, op: Json) -> None:
        (x,), attrs = self._operands(op), self.attributes(op)
        self.builder.fetch(attrs.get("name") or attrs["output_name"], x)

    def _unshared(self, number: int | None, x: Any) -> Any:
        return ops.copy(x) if number in self.written and isinstance(x, Value) else x

    def _operands(self, op: Json) -> list[Any]:
        return [self._unshared(x.get("%"), self.operand(x)) for x in op["I"]]

    def _record_foreign(self, name: str, op: Json) -> None:
        operands = self._operands(op)
        results: Sequence[Any]
        if name == "pd_op.if":
            results = self._branch(op, *operands)
        elif name == "pd_op.while":
            results = self._loop(op, *operands)
        elif name == "pd_op.pylayer":
            results = self._forward_only(op, operands)
        else:
            results = self._mapped(name, op, operands)
        if (position := _target_of(name)) is not None:
            target, new = self.operand(op["I"][position]), results[0]
            if new.dtype is target.dtype and may_match(new.dims, target.dims):
                with setting(GRAD_ENABLED, not target.persistable):
                    write_in_place(target, new)
                self.values.update({value["%"]: target for value in op["O"][:1]})
                return
        for value, x in zip(op["O"], results, strict=False):
            saved = read_type(value["TT"]) if isinstance(x, Value) else None
            # Some ops declare a wrong kind, and a loop declares what its variables were at first.
            if saved and saved.dtype.kind == x.dtype.kind and name != "pd_op.while":
                x = ops.convert(x, saved.dtype)
            self.values[value["%"]] = self._unshared(value["%"], x)
            self.builder.ranks.append(getattr(x, "ndim", None))

    def _mapped(self, name: str, op: Json, operands: list[Any]) -> Sequence[Any]:
        wanted = {n for n, value in enumerate(op["O"]) if value["%"] in self.used}
        try:
            if name in _LISTS:
                return _LISTS[name](*operands, **self.attributes(op))
            return calls.record(_schema_of(name), operands, self.attributes(op), wanted)
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            raise Refused(f"its op {name} cannot be recorded: {error}") from error

    def _forward_only(self, op: Json, operands: list[Any]) -> list[Any]:
        """Record a PyLayer. A file lacks its backward function, so a gradient is refused."""
        (block,) = _blocks(op)
        sources = [x for x in operands if isinstance(x, Value) and x.dtype.is_inexact]
        with setting(GRAD_ENABLED, False):
            results = self._record_block(block, ())
        return [ops.unsaved_gradient(y, *sources) if sources else y for y in results]

    def _branch(self, op: Json, holds: Any) -> list[Any]:
        def run(block: Json) -> list[Any]:
            return list(map(_as_declared, self._record_block(block, ()), op["O"]))

        then, otherwise = _blocks(op)
        return control.select(ops.reshape(holds, ()), [lambda: run(otherwise), lambda: run(then)])

    def _loop(self, op: Json, goes_on: Any, *starts: Any) -> list[Any]:
        (body,), numbers = _blocks(op), range(len(starts))
        # PaddlePaddle carries every variable of the body, also those that nothing reads.
        live = [n for n in numbers if {body["args"][n]["#"], op["O"][n]["%"]} & self.used]
        state = {n: _as_declared(starts[n], op["O"][n]) for n in live}
        scalars = {n for n in live if _is_scalar(starts[n])}

        def iteration(entering: dict[int, Any]) -> tuple[Any, dict[int, Any]]:
            again, *leaving = self._record_block(body, list(map(entering.get, numbers)))
            return again, {n: leaving[n] for n in live}

        return list(map(record_loop(goes_on, iteration, state, scalars).get, numbers))


def check_length(text: bytes) -> None:
    if len(text) > MOST_BYTES:
        raise Refused(f"its program is larger than {MOST_BYTES >> 20} MiB")


def _parsed(text: bytes) -> Json:
    check_length(text)
    document = json.loads(text)
    if not isinstance(document, dict) or document.get("base_code", {}).get("magic") != "pir":
        raise Refused("it is JSON, but not a saved program")
    if "twinblade" in document or "checksum" in document:
        header = document["twinblade"]
        if header["version"] > VERSION:
            raise Refused(
                f"it has format version {header['version']}, and this version of Twinblade reads "
                f"up to {VERSION}"
            )
        if document["checksum"] != checksum(document):
            raise Refused("it is damaged (its checksum does not match)")
        if missing := [name for name in header["requires"] if name not in ops.TABLE]:
            raise Refused(f"it uses the ops {missing}; call paddle.register_op for them first")
    return document


def read_document(text: bytes) -> Model:
    document = _parsed(text)
    if not (header := document.get("twinblade")):
        return with_free_sizes(lambda x: _ProgramReader({}, document["program"], x).read())
    sources = {"forward": document["program"], **document.get("methods", {})}
    readers = {name: _ProgramReader(header, x, Builder()) for name, x in sources.items() if x}
    programs = {name: reader.read() for name, reader in readers.items()}
    return model_of(programs, [x.builder for x in readers.values()], header.get("params"))
