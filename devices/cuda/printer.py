"""Prints the tile IR as CUDA C. A vector is an array, which one thread keeps in its registers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..tile.builder import Function
from ..tile.expr import BOOL, Expr
from ..tile.ir import PLACE, Statement

PRELUDE = """
typedef long long word;
#define HELPER __device__ __forceinline__
#define EACH(W) _Pragma("unroll") for (int j = 0; j < W; ++j)

template <class To, class From> HELPER To pun(From x) {
  To y = To();
  memcpy(&y, &x, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return y;
}

template <class T, int W> struct alignas(sizeof(T) * W < 16 ? sizeof(T) * W : 16) Pack { T x[W]; };

// The first n of W elements, in one instruction if they are all there and aligned.
template <int W, class T> HELPER void load(T* to, const T* from, int n) {
  if (n >= W && (word)from % alignof(Pack<T, W>) == 0) {
    Pack<T, W> pack = *(const Pack<T, W>*)from;
    EACH(W) to[j] = pack.x[j];
  } else {
    EACH(W) to[j] = j < n ? from[j] : pun<T>(0LL);
  }
}

template <int W, class T> HELPER void store(T* to, const Pack<T, W>& pack, int n) {
  if (n >= W && (word)to % alignof(Pack<T, W>) == 0) {
    *(Pack<T, W>*)to = pack;
  } else {
    EACH(W) if (j < n) to[j] = pack.x[j];
  }
}
"""
#: Before CUDA 12.1, and on GPUs before Volta, a kernel's parameters have at most 4,096 bytes.
MOST_WORDS = 512

_TYPES = {
    **{"bool": "bool", "float32": "float", "float64": "double"},
    **{"int8": "signed char", "int16": "short", "int32": "int", "int64": "long long"},
    **{"uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned int"},
    **{"uint64": "unsigned long long", "float16": "__half", "bfloat16": "__nv_bfloat16"},
}
#: For each half type: its header, and the functions from and to float.
_HALVES = {
    "float16": ("cuda_fp16.h", "__half2float", "__float2half_rn"),
    "bfloat16": ("cuda_bf16.h", "__bfloat162float", "__float2bfloat16_rn"),
}
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^"}
_OPERATORS |= {"udiv": "/", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def _converted(x: str, source: np.dtype, target: np.dtype) -> str:
    if source.name in _HALVES:
        x = f"{_HALVES[source.name][1]}({x})"
    if target.name in _HALVES:
        return f"{_HALVES[target.name][2]}((float){x})"
    if target == BOOL:
        return f"({x} != 0)"
    through = "(int)" if source.kind in "fV" and target.itemsize < 4 else ""
    return f"({_TYPES[target.name]}){through}{x}"


def _expression(opcode: str, dtype: np.dtype, source: np.dtype, x: str, *rest: str) -> str:
    """`source` is the first operand's dtype."""
    result = _TYPES[dtype.name]
    unsigned = "(unsigned long long)" if dtype.itemsize == 8 else "(unsigned)"
    match opcode:
        case "convert":
            return _converted(x, source, dtype)
        case "bitcast":
            return f"pun<{result}>({x})"
        case "select":
            return f"({x} ? {rest[0]} : {rest[1]})"
        case "neg":
            return f"(-{x})"
        case "shl" | "shr":  # C leaves too long a shift undefined
            fits = f"(unsigned long long){rest[0]} < {8 * dtype.itemsize}"
            shifted = f"{unsigned}{x} << {rest[0]}" if opcode == "shl" else f"{x} >> {rest[0]}"
            fill = f"-({x} < 0)" if (opcode, dtype.kind) == ("shr", "i") else "0"
            return f"({result})({fits} ? {shifted} : {fill})"
        case "add" | "sub" | "mul" | "udiv" if dtype.kind != "f":  # and signed overflow too
            return f"({result})({unsigned}{x} {_OPERATORS[opcode]} {unsigned}{rest[0]})"
        case _ if opcode in _OPERATORS:
            return f"({result})({x} {_OPERATORS[opcode]} {rest[0]})"
    function = ("fabs" if opcode == "abs" else opcode) + "f" * (dtype.itemsize == 4)
    return f"{function}({', '.join([x, *rest])})"


def _type(dtype: np.dtype) -> str:
    return "char*" if dtype is PLACE else _TYPES[dtype.name]


def _literal(value: np.ndarray) -> str:
    return f"pun<{_type(value.dtype)}>({int.from_bytes(value.tobytes(), 'little'):#x}ULL)"


def _word(n: int, count: int) -> str:
    """If there are too many words, the last parameter is the address of those that are left."""
    last = MOST_WORDS - 1
    return f"a.w[{n}]" if n < last or count <= MOST_WORDS else f"((word*)a.w[{last}])[{n - last}]"


class _Printer:
    def __init__(self) -> None:
        self.dtypes: set[np.dtype] = set()
        self._splats: dict[int, str] = {}

    def _lane(self, x: Expr, lane: int | str = "j") -> str:
        if type(x.ref) is int:
            return self._splats.get(x.ref) or f"v{x.ref}" + f"[{lane}]" * (x.lanes > 1)
        self.dtypes.add(x.dtype)
        if x.lanes == 1 or lane != "j":
            return _literal(x.ref[lane] if x.lanes > 1 else x.ref)
        *firsts, last = map(_literal, x.ref)
        return f"({''.join(f'j == {n} ? {y} : ' for n, y in enumerate(firsts))}{last})"

    def _define(self, result: Expr, element: str) -> str:
        kind, name = _type(result.dtype), f"v{result.ref}"
        if result.lanes == 1:
            return f"{kind} {name} = {element};"
        return f"{kind} {name}[{result.lanes}]; EACH({result.lanes}) {name}[j] = {element};"

    def block(self, statements: Sequence[Statement]) -> Iterator[str]:
        for opcode, result, operands, parameter, body in statements:
            if result is not None:
                self.dtypes.add(result.dtype)
            names = [self._lane(x) for x in operands]
            if opcode == "splat":
                self._splats[result.ref] = names[0]
            elif opcode in ("when", "for", "repeat"):
                yield f"{_head(opcode, result, names)} {{"
                yield from ("  " + line for line in self.block(body))
                yield "}"
            elif opcode in ("load", "gather", "store", "scatter"):
                yield self._access(opcode, result, operands, parameter)
            elif opcode != "prefetch":
                yield self._line(opcode, result, operands, parameter, names)

    def _access(self, opcode: str, result: Any, operands: Sequence[Expr], count: Any) -> str:
        place, *rest = operands
        offset = self._lane(rest.pop(0)) if opcode in ("gather", "scatter") else None
        x = rest.pop(0) if result is None else result
        kind, lanes, mask = _type(x.dtype), x.lanes, self._lane(rest[0]) if rest else "true"
        at = f"(({kind}*){self._lane(place)})"
        if lanes > 1 and not offset and (count is not None or not rest):
            first = lanes if count is None else f"(int){self._lane(count)}"
            if result is not None:
                return f"{kind} v{x.ref}[{lanes}]; load<{lanes}>(v{x.ref}, {at}, {first});"
            pack = f"Pack<{kind}, {lanes}> pack; EACH({lanes}) pack.x[j] = {self._lane(x)};"
            return f"{{ {pack} store({at}, pack, {first}); }}"
        element = f"{at}[{offset or ('j' if lanes > 1 else 0)}]"
        if result is not None:
            return self._define(x, f"{mask} ? {element} : pun<{kind}>(0LL)")
        return f"EACH({lanes}) if ({mask}) {element} = {self._lane(x)};"

    def _line(
        self, opcode: str, result: Any, operands: Sequence[Expr], parameter: Any, names: list[str]
    ) -> str:
        statement: list[Any] = [opcode, *operands]
        match statement:
            case "inline", *_:
                text = parameter.format(*names, result=result is not None and f"v{result.ref}")
                return f"{text};"
            case "while", _:
                return f"if (!{names[0]}) break;"
            case ("local",):
                kind, count = _type(parameter[0]), parameter[1]
                return f"{kind} m{result.ref}[{count}]; " + self._define(
                    result, f"(char*)m{result.ref}"
                )
            case "variable", x:
                return self._define(Expr(None, x.dtype, result.ref, x.lanes), names[0])
            case "get", variable:
                return self._define(result, f"v{variable.ref}" + "[j]" * (result.lanes > 1))
            case "set", variable, x:
                return f"EACH({x.lanes}) v{variable.ref}{'[j]' * (x.lanes > 1)} = {names[1]};"
            case "pointer" | "address", _:
                return self._define(result, f"({_type(result.dtype)}){names[0]}")
            case "offset", *_:
                return self._define(result, f"(char*)(({_type(parameter)}*){' + '.join(names)})")
            case "any", x:
                return self._define(result, " | ".join(self._lane(x, n) for n in range(x.lanes)))
            case "shuffle", x, _:
                picked = [self._lane(operands[n // x.lanes], n % x.lanes) for n in parameter]
                size = f"[{result.lanes}]" * (result.lanes > 1)
                return f"{_type(result.dtype)} v{result.ref}{size} = {{{', '.join(picked)}}};"
        return self._define(result, _expression(opcode, result.dtype, operands[0].dtype, *names))


def _head(opcode: str, index: Any, names: Sequence[str]) -> str:
    if opcode == "for":
        return "for (word v{0} = {1}; v{0} < {2}; v{0} += {3})".format(index.ref, *names)
    return f"if ({names[0]})" if opcode == "when" else "for (;;)"


def source(function: Function, name: str, threads: int, shared_words: int) -> str:
    """A kernel for blocks of so many threads, whose one argument is a struct of words."""
    printer, count = _Printer(), len(function.parameters)
    body = [f"const word v{x.ref} = {_word(n, count)};" for n, x in enumerate(function.parameters)]
    body += [f"__shared__ word shared[{shared_words}];"] * bool(shared_words)
    body += printer.block(function.body)
    halves = {dtype.name for dtype in printer.dtypes} & _HALVES.keys()
    return "\n".join(
        [
            *(f"#include <{_HALVES[half][0]}>" for half in sorted(halves)),
            PRELUDE,
            f"struct Words {{ word w[{min(count, MOST_WORDS)}]; }};\n",
            f'extern "C" __global__ void __launch_bounds__({threads}) {name}(Words a) {{',
            *("  " + line for line in body),
            "}\n",
        ]
    )
