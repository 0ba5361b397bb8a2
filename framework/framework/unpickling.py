"""Reading a pickle as data. Nothing that it names is imported or called.

Python's unpickler trusts declared sizes and lets a file set any object's state, so this module
interprets the opcodes itself. Large arrays are read straight into their own memory.
"""

import _compat_pickle
import contextlib
import functools
import math
import os
import pickletools
import re
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from paddle.devices import DType, dtypes
from paddle.ops.random.generator import GeneratorState

from . import records
from .objects import Name, NotData, Recipe, Refused
from .records import ARRAY_KINDS, GENERATOR_STATE, NAMESPACES

#: The most values in one dict key or set member, since hashing it visits them all.
MAX_KEY_ITEMS = 256
_BFLOAT16 = "ml_dtypes.bfloat16"  # what `numpy()` gives for it
_LARGE = 1 << 12
_CHUNK = 1 << 18  # bytes that are still in the cache when their checksum is taken


class Pair(tuple[Any, ...]):
    """A tuple that was saved as one, though it looks like a tensor's name and array."""


# Python frees instances of these in a loop, but those of their bases by unbounded recursion.
class _Deque(deque[Any]):
    pass


class _DefaultDict(defaultdict[Any, Any]):
    pass


class Source:
    """The rest of a file. It refuses a size that the file does not have before allocating it."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self.left = file, size
        #: Once this is a number, it is kept as the CRC-32 of what is read.
        self.checksum: int | None = None

    def _summed(self, data: Any) -> Any:
        if self.checksum is not None:
            self.checksum = zlib.crc32(data, self.checksum)
        return data

    def _claim(self, size: int) -> int:
        if not 0 <= size <= self.left:
            raise EOFError(f"it is truncated: {size} more bytes are due, and {self.left} are left")
        self.left -= size
        return size

    def read(self, size: int) -> bytes:
        return self._summed(self._file.read(self._claim(size)))

    def peek(self, size: int) -> bytes:
        data = self._file.read(size)
        self._file.seek(-len(data), os.SEEK_CUR)
        return data

    def read_block(self, size: int) -> bytes | memoryview:
        """Bytes, or if there are many, a view of new memory that an array can take over."""
        if size < _LARGE:
            return self.read(size)
        view, done = np.empty(self._claim(size), np.uint8).data, 0
        while done < size:
            count = self._file.readinto(view[done : done + _CHUNK])  # type: ignore[attr-defined]
            if not count:
                raise EOFError("it is truncated")
            self._summed(view[done : done + count])
            done += count
        return view

    def readline(self) -> bytes:
        line = self._file.readline(self.left)
        self.left -= len(line)
        return self._summed(line)


@dataclass(eq=False)
class Unfinished:
    """An array, a dtype or a random state that waits for its state."""

    name: str
    code: str = ""
    memo_key: int | None = None


def checked_key(key: Any) -> Any:
    pending, seen = [key], 0
    while pending:
        item, seen = pending.pop(), seen + 1
        if isinstance(item, tuple | frozenset):
            pending += item
        elif isinstance(item, Recipe):
            item.is_key = True
        if seen + len(pending) > MAX_KEY_ITEMS:
            raise Refused(f"a key has more than {MAX_KEY_ITEMS} parts")
    return bytes(key) if isinstance(key, memoryview) else key


def _expect(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        if isinstance(value, Name | Recipe):
            raise NotData
        raise ValueError(f"a {type(value).__name__} is out of place")
    return value


def _dtype(code: Any, *_flags: Any) -> Unfinished:
    if isinstance(code, Name) and code.full == _BFLOAT16:
        return Unfinished("bfloat16")
    if not re.fullmatch(rf"[{ARRAY_KINDS}]\d{{1,9}}", _expect(code, str)):
        raise NotData
    return Unfinished("dtype", code)


def array_from(data: Any, dtype: np.dtype, shape: tuple[int, ...], order: Any = "C") -> np.ndarray:
    """An array of exactly these bytes."""
    itemsize = _expect(dtype, np.dtype).itemsize
    data = data.encode("latin-1") if isinstance(data, str) else data  # as Python 2 wrote them
    sizes = [_expect(size, int) for size in _expect(shape, tuple)[:65]]
    if not all(0 <= size < 1 << 63 for size in sizes):
        raise ValueError("an array has an impossible shape")
    if math.prod(sizes) * itemsize != len(data):
        raise ValueError(f"an array of shape {sizes} and type {dtype} has {len(data)} bytes")
    flat = np.frombuffer(_expect(data, bytes | bytearray | memoryview), dtype)
    if dtype.kind == "b" and flat.view(np.uint8).max(initial=0) > 1:
        flat = flat.view(np.uint8) != 0
    if dtype.kind == "U" and flat.view(f"{dtype.byteorder}u4").max(initial=0) > 0x10FFFF:
        raise ValueError("an array of strings has an impossible character")
    return (flat if isinstance(data, memoryview) else flat.copy()).reshape(sizes, order=order)


def _from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> np.ndarray:
    """Protocol 5 stores a permuted array as it lies in memory, with the permutation."""
    if order == "K" and axes is not None:
        return array_from(data, dtype, shape).transpose(_expect(axes, tuple))
    return array_from(data, dtype, shape, order)


def _scalar(dtype: Any, data: Any) -> Any:
    return array_from(data, dtype, ())[()] if _expect(dtype, np.dtype).itemsize else dtype.type()


def _encoded(text: Any, encoding: Any) -> bytes:
    if encoding not in ("latin1", "latin-1"):
        raise ValueError("bytes have an unknown encoding")
    return _expect(text, str).encode("latin-1")


def _bytes(data: Any = b"", encoding: Any = None) -> bytes:
    return _encoded(data, encoding) if encoding else bytes(_expect(data, bytes | memoryview))


def _members(items: Any = ()) -> Iterable[Any]:
    return map(checked_key, _expect(items, list | tuple))


def _entries(items: Any = ()) -> dict[Any, Any]:
    pairs = items.items() if isinstance(items, dict) else _expect(items, list | tuple)
    return {checked_key(key): value for key, value in pairs}


def _reconstructed(kind: Any, base: Any, state: Any) -> Any:
    """Protocols 0 and 1 make a plain instance in this way."""
    if (_expect(base, Name).full, state) != ("builtins.object", None):
        raise NotData
    return _called(kind, (), is_new=True)


def _default_dict(factory: Any = None) -> _DefaultDict:
    if factory is not None and _expect(factory, Name).full not in _FACTORIES:
        raise NotData
    return _DefaultDict(factory and _FACTORIES[factory.full])


def _array(kind: Any, *_: Any) -> Unfinished:
    if _expect(kind, Name).full != "numpy.ndarray":
        raise NotData
    return Unfinished("array")


def _attribute(owner: Any, name: Any) -> Name:
    """Nested classes are named so before protocol 4, and enums' members by some Pythons."""
    return Name(_expect(owner, Name).module, f"{owner.path}.{_expect(name, str)}")


def _generator_state(seed: Any, drawn: Any) -> GeneratorState:
    return GeneratorState(_expect(seed, int), _expect(drawn, int))


def _numbered_dtype(name: str, code: int) -> DType:
    """Return one of Paddle's dtypes. Those of Paddle 2 have the numbers of its `VarType`."""
    if name == "paddle.dtype" and 1 <= code <= 6:
        raise Refused(f"it has dtype number {code}, which Paddle 2 and 3 give different meanings")
    if name == "paddle.dtype" and code in _PADDLE_3_DTYPES:
        return _DTYPES[f"paddle.{_PADDLE_3_DTYPES[code]}"]
    return {dtype.code: dtype for dtype in _DTYPES.values()}[code]


def _looked_up(expression: Any, names: Any = None) -> np.ndarray:
    """Paddle writes a static variable as the expression "data", and a dict that defines it."""
    if expression != "data" or not isinstance(names, dict):
        raise NotData
    return _expect(names["data"], np.ndarray)


_DTYPES = {f"paddle.{x.label}": x for x in vars(dtypes).values() if isinstance(x, DType)}
_PADDLE_3_DTYPES = {7: "int32", 8: "uint64", 9: "int64", 10: "float32", 11: "float64"}
_PADDLE_3_DTYPES |= {12: "complex64", 13: "complex128", 15: "float16", 16: "bfloat16"}
_PADDLE_3_DTYPES |= {17: "float8_e4m3fn", 18: "float8_e5m2"}
_DTYPE_CLASSES = "paddle.dtype", "paddle.base.libpaddle.VarDesc.VarType"
_FACTORIES = {f"builtins.{kind.__name__}": kind for kind in (list, dict, set, int, float)}
_BUILDERS: dict[str, Callable[..., Any]] = {
    "builtins.tuple": lambda items: Pair(items) if type(items) is list else _expect(items, tuple),
    "builtins.set": lambda *items: set(_members(*items)),
    "builtins.frozenset": lambda *items: frozenset(_members(*items)),
    "builtins.bytes": _bytes,
    "builtins.bytearray": lambda *parts: bytearray(_bytes(*parts)),
    "builtins.complex": lambda real, imag: complex(_expect(real, float), _expect(imag, float)),
    "builtins.range": lambda *bounds: range(*(_expect(bound, int) for bound in bounds)),
    "builtins.eval": _looked_up,
    "builtins.getattr": _attribute,
    "_codecs.encode": _encoded,
    "copyreg._reconstructor": _reconstructed,
    "collections.OrderedDict": lambda *items: OrderedDict(_entries(*items)),
    "collections.Counter": lambda *items: Counter(_entries(*items)),
    "collections.defaultdict": _default_dict,
    "collections.deque": lambda items=(), most=None: _Deque(_expect(items, list | tuple), most),
    "numpy.dtype": _dtype,
    "numpy.core.multiarray._reconstruct": _array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    f"{GeneratorState.__module__}.GeneratorState": _generator_state,
    **records.BUILDERS,
    **NAMESPACES,
    **{name: functools.partial(Unfinished, name) for name in (GENERATOR_STATE, *_DTYPE_CLASSES)},
}
#: The other names that plain data is made with.
_INGREDIENTS = {*_FACTORIES, "numpy.ndarray", "builtins.object", _BFLOAT16}


def _called(maker: Any, arguments: tuple[Any, ...], is_new: bool) -> Any:
    """Return the plain data that a call stands for, or else its recipe."""
    if isinstance(maker, Name) and maker.full in _BUILDERS:
        with contextlib.suppress(NotData):
            return _BUILDERS[maker.full](*arguments)
    return Recipe(_expect(maker, Name | Recipe), arguments, is_new=is_new)


_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LITERALS = {
    *("INT", "LONG", "BININT", "BININT1", "BININT2", "LONG1", "LONG4", "BINFLOAT"),
    *("SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINSTRING", "BINSTRING"),
    *("SHORT_BINBYTES", "BYTEARRAY8", "FLOAT", "UNICODE"),
}
_BLOCKS = {"BINBYTES": 4, "BINBYTES8": 8}  # with the width of their length
_OPCODES: dict[bytes, tuple[str, Any]] = {
    opcode.code.encode("latin-1"): (opcode.name, opcode.arg and opcode.arg.reader)
    for opcode in pickletools.opcodes
}
# The library's own reader of this opcode takes ASCII only, and Python 2 wrote arrays with it.
_OPCODES[b"S"] = "BINSTRING", lambda source: _unescaped(source.readline())


def _unescaped(line: bytes) -> str:
    if line[:1] not in (b"'", b'"') or not line[1:].endswith(line[:1] + b"\n"):
        raise ValueError("a string has no quotes")
    return line[1:-2].decode("unicode_escape")


def begins_pickle(head: bytes) -> bool:
    """Tell whether a pickle may begin so. Those of protocols 0 and 1 have no signature."""
    return head[:1] in _OPCODES


class _Machine:
    def __init__(self, source: Source, with_objects: bool) -> None:
        self.source, self.size, self.with_objects = source, source.left, with_objects
        self.stack: list[Any] = []
        self.outer: list[list[Any]] = []
        self.memo: dict[int, Any] = {}
        self.built = self.protocol = 0
        #: The last call's result, unless the memo has it.
        self.unkept: Any = None

    def run(self) -> Any:
        source: Any = self.source
        while (code := source.read(1)) != b".":
            if code not in _OPCODES:
                raise ValueError(f"the byte {code!r} is out of place")
            name, read_argument = _OPCODES[code]
            if name in _BLOCKS:
                size = int.from_bytes(source.read(_BLOCKS[name]), "little")
                self.stack.append(source.read_block(size))
            elif name in _LITERALS:
                self.stack.append(read_argument(source))
            else:
                self.step(name, read_argument and read_argument(source))
        (result,) = self.stack
        return result

    def marked(self) -> list[Any]:
        items, self.stack = self.stack, self.outer.pop()
        return items

    def last(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def charge(self, parts: tuple[Any, ...]) -> None:
        """Keep the work in step with the file's size, however often it reuses a value."""
        self.built += sum(len(part) for part in parts if hasattr(part, "__len__"))
        if self.built > 8 * self.size + (1 << 20):
            raise Refused("it expands to more than 8 times its size")

    def step(self, name: str, argument: Any) -> None:
        match name:
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                key = len(self.memo) if argument is None else argument
                self.memo[key] = top = self.stack[-1]
                self.unkept = None
                if isinstance(top, Unfinished):
                    top.memo_key = key
            case "GET" | "BINGET" | "LONG_BINGET":
                self.stack.append(self.memo[argument])
            case "MARK":
                self.outer.append(self.stack)
                self.stack = []
            case "APPEND" | "APPENDS":
                items = self.last(1) if name == "APPEND" else self.marked()
                top = self.stack[-1]
                _expect(top.items if isinstance(top, Recipe) else top, list | deque).extend(items)
            case "SETITEM" | "SETITEMS":
                items = self.last(2) if name == "SETITEM" else self.marked()
                self.set_items(self.stack[-1], zip(items[::2], items[1::2], strict=True))
            case "ADDITEMS":
                items = self.marked()
                _expect(self.stack[-1], set).update(_members(items))
            case "BUILD":
                self.finish(*self.last(2))
            case "POP" | "POP_MARK":  # a tuple that is inside itself is written twice
                dropped = self.last(1) if name == "POP" and self.stack else self.marked()
                if any(isinstance(x, Recipe) and x is self.unkept for x in dropped):
                    raise Refused("it has a call whose result is dropped")
            case "PROTO":
                self.protocol = argument
            case "FRAME" | "READONLY_BUFFER":
                pass
            case _:
                value = self.value(name, argument)
                self.stack.append(value)

    def value(self, name: str, argument: Any) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _EMPTY:
            return _EMPTY[name]()
        if name in _TUPLES:
            return tuple(self.last(_TUPLES[name]))
        match name:
            case "TUPLE":
                return tuple(self.marked())
            case "LIST":
                return self.marked()
            case "DICT":
                items = self.marked()
                return _entries(list(zip(items[::2], items[1::2], strict=True)))
            case "FROZENSET":
                return frozenset(_members(self.marked()))
            case "GLOBAL":
                return self.named(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                return self.named(*self.last(2))
            case "REDUCE" | "NEWOBJ":
                function, arguments = self.last(2)
                self.charge(_expect(arguments, tuple))
                self.unkept = _called(function, arguments, is_new=name == "NEWOBJ")
                if isinstance(self.unkept, Recipe) and not self.with_objects:
                    raise Refused("it holds an object, and only data is loaded")
                return self.unkept
            case "NEWOBJ_EX" if self.with_objects:
                kind, arguments, keywords = self.last(3)
                self.charge((_expect(arguments, tuple), _expect(keywords, dict)))
                return Recipe(_expect(kind, Name), arguments, dict(keywords), is_new=True)
        raise ValueError(f"the opcode {name} is out of place")

    def named(self, module: Any, path: Any) -> Name | DType:
        parts = _expect(module, str), _expect(path, str)
        if self.protocol < 3:  # these have Python 2's names
            module = _compat_pickle.IMPORT_MAPPING.get(module, module)
            parts = _compat_pickle.NAME_MAPPING.get(parts, (module, path))
        name = Name(*parts)
        if not (self.with_objects or name.full in _BUILDERS or name.full in _INGREDIENTS):
            raise Refused(f"it names {name.full!r}, and only data is loaded")
        return _DTYPES.get(name.full, name)

    def set_items(self, target: Any, entries: Iterable[tuple[Any, Any]]) -> None:
        checked = [(checked_key(key), value) for key, value in entries]
        if isinstance(target, Recipe):
            target.entries += checked
            return
        for key, value in checked:
            _expect(target, dict)[key] = value

    def frozen(self, state: Any) -> Any:
        """Return an object's state with copies of its dicts, so that they cannot grow later."""
        halves = state if type(state) is tuple and len(state) == 2 else (state,)
        self.charge(halves)
        copies = tuple(dict(half) if type(half) is dict else half for half in halves)
        return copies if halves is state else copies[0]

    def finish(self, target: Any, state: Any) -> None:
        if isinstance(target, Recipe):
            target.state = self.frozen(state)
        elif type(target) in NAMESPACES.values():
            self.charge((_expect(state, dict),))
            vars(target).update({_expect(key, str): value for key, value in state.items()})
        else:
            key, target = _expect(target, Unfinished).memo_key, self.finished(target, state)
            if key is not None:
                self.memo[key] = target
        self.stack.append(target)

    def finished(self, target: Unfinished, state: Any) -> Any:
        if target.name in _DTYPE_CLASSES:
            return _numbered_dtype(target.name, _expect(state, int))
        self.charge(_expect(state, tuple))
        if target.name == "dtype" and state[1] in ("<", ">", "|", "="):
            return np.dtype(state[1] + target.code)
        if target.name == "bfloat16" and state[1] == "<":
            return dtypes.bfloat16.numpy
        if target.name == GENERATOR_STATE:  # the stream that may follow is Paddle's own
            return _generator_state(*state[1:3])
        if target.name != "array":
            raise ValueError("a state is out of place")
        shape, dtype, is_fortran, data = state[-4:]
        if isinstance(dtype, Recipe):  # it holds objects, records or dates
            return Recipe(Name("numpy", "ndarray"), ((0,),), state=state)
        return array_from(data, dtype, shape, "F" if is_fortran else "C")


def read_pickle(source: Source, with_objects: bool = False) -> Any:
    """The next pickle's value. Long bytes are still memoryviews, and depth is not yet checked.

    Objects are refused, or given as `Name`s and `Recipe`s.
    """
    try:
        return _Machine(source, with_objects).run()
    except NotData:
        raise ValueError("an object is out of place") from None
