"""A fused loop nest as CUDA C.

A *team* of threads runs each task: a block of rows and a tile of columns. Each thread keeps its
part of a row in registers, so a layer norm reads memory once. A nest that reduces nothing across
rows has teams of one thread, each with a tile as wide as one load. If it reduces down rows and has
too few tasks to fill the GPU, several *lanes* share the rows of each task.
"""

from typing import Any, NamedTuple

import numpy as np

from ..tile import xp
from ..tile.expr import BOOL, Expr
from ..tile.nest import Instruction, Level, Nest, identity, stages

PRELUDE = """
typedef long long word;
#define HELPER __device__ __forceinline__

template <class To, class From> HELPER To pun(From x) {
  To y = To();
  memcpy(&y, &x, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return y;
}

HELPER word least(word a, word b) { return a < b ? a : b; }

template <class T, int W> struct alignas(sizeof(T) * W < 16 ? sizeof(T) * W : 16) Pack { T x[W]; };

// The first n of W elements, in one instruction if they are all there, adjacent and aligned.
template <int W, class T> HELPER void load(T* to, const T* from, word step, int n) {
  if (n == W && step == 1 && (word)from % alignof(Pack<T, W>) == 0) {
    Pack<T, W> pack = *(const Pack<T, W>*)from;
#pragma unroll
    for (int j = 0; j < W; ++j) to[j] = pack.x[j];
  } else {
#pragma unroll
    for (int j = 0; j < W; ++j) to[j] = j < n ? from[j * step] : pun<T>(0LL);
  }
}

template <int W, class T> HELPER void store(T* to, const T* from, word step, int n) {
  if (n == W && step == 1 && (word)to % alignof(Pack<T, W>) == 0) {
    Pack<T, W> pack;
#pragma unroll
    for (int j = 0; j < W; ++j) pack.x[j] = from[j];
    *(Pack<T, W>*)to = pack;
  } else {
#pragma unroll
    for (int j = 0; j < W; ++j) if (j < n) to[j * step] = from[j];
  }
}
"""
WARP = 32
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
_OPERATORS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


class Variant(NamedTuple):
    """How threads share a task. These are constants of the kernel; all sizes are arguments."""

    #: Threads for each task, a power of two.
    team: int
    #: Elements in one load, and loads by each thread for each row.
    width: int
    chunks: int
    #: The regions that may be given as a number instead of an address.
    numbers: frozenset[int]
    #: Teams for each task.
    lanes: int = 1

    @property
    def threads(self) -> int:
        """In a block. A team that spans warps has one to itself, for its barriers."""
        return self.team if self.team > WARP else 256


def _converted(x: str, source: np.dtype, target: np.dtype) -> str:
    if source.name in _HALVES:
        x = f"{_HALVES[source.name][1]}({x})"
    if target.name in _HALVES:
        return f"{_HALVES[target.name][2]}((float){x})"
    if target == BOOL:
        return f"({x} != 0)"
    through = "(int)" if source.kind in "fV" and target.itemsize < 4 else ""
    return f"({_TYPES[target.name]}){through}{x}"


def _expression(opcode: str, dtype: np.dtype, *operands: Expr) -> str:
    result, (x, *rest) = _TYPES[dtype.name], (operand.ref for operand in operands)
    unsigned = "(unsigned long long)" if dtype.itemsize == 8 else "(unsigned)"
    match opcode:
        case "convert":
            return _converted(x, operands[0].dtype, dtype)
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
        case "add" | "sub" | "mul" if dtype.kind != "f":  # and signed overflow too
            return f"({result})({unsigned}{x} {_OPERATORS[opcode]} {unsigned}{rest[0]})"
        case _ if opcode in _OPERATORS:
            return f"({result})({x} {_OPERATORS[opcode]} {rest[0]})"
    function = ("fabs" if opcode == "abs" else opcode) + "f" * (dtype.itemsize == 4)
    return f"{function}({', '.join([x, *rest])})"


class _Text:
    """A `Builder` whose expressions are C text."""

    def emit(self, opcode: str, dtype: np.dtype, *operands: Expr) -> Expr:
        return Expr(self, dtype, _expression(opcode, dtype, *operands))

    def constant(self, value: Any, dtype: np.dtype) -> Expr:
        bits = int.from_bytes(np.array(value, dtype).tobytes(), "little")
        return Expr(self, dtype, f"pun<{_TYPES[dtype.name]}>({bits:#x}ULL)")


_TEXT = _Text()


def _combine(how: str, dtype: np.dtype, total: str, x: str) -> str:
    return f"{total} = {getattr(xp, how)(Expr(_TEXT, dtype, total), Expr(_TEXT, dtype, x)).ref};"


def _unrolled(index: str, count: int, body: list[str]) -> list[str]:
    loop = f"for (int {index} = 0; {index} < {count}; ++{index}) {{"
    return ["#pragma unroll", loop, *("  " + line for line in body), "}"] if body else []


def _word(n: int, count: int) -> str:
    """If there are too many words, the last parameter is the address of those that are left."""
    last = MOST_WORDS - 1
    return f"a.w[{n}]" if n < last or count <= MOST_WORDS else f"((word*)a.w[{last}])[{n - last}]"


class _Printer:
    """v3 is instruction 3's value; p2, s2_0 and o2 are region 2's address, strides and row."""

    def __init__(self, nest: Nest, variant: Variant) -> None:
        self.nest, self.code, self.variant = nest, nest.code, variant
        self.stages = stages(nest.code)
        self.held = variant.width * variant.chunks

    def source(self) -> str:
        nest, variant = self.nest, self.variant
        words = ["tasks", "tile", "block", "segment", *(f"n{axis}" for axis in range(nest.rank))]
        words.append("columns")
        for k in range(len(nest.steps)):
            words += [f"p{k}", *[f"number{k}"] * (k in variant.numbers)]
            words += [f"s{k}_{axis}" for axis in range(nest.rank + 1)]
        words += [f"scalar{step.parameter}" for step in self.code if step.opcode == "scalar"]
        halves = {step.dtype.name for step in self.code} & _HALVES.keys()
        head = f'extern "C" __global__ void __launch_bounds__({variant.threads}) fused(Words a) {{'
        body = [f"const word {name} = {_word(n, len(words))};" for n, name in enumerate(words)]
        body += self._task()
        return "\n".join(
            [
                *(f"#include <{_HALVES[name][0]}>" for name in sorted(halves)),
                PRELUDE,
                f"struct Words {{ word w[{min(len(words), MOST_WORDS)}]; }};\n",
                head,
                *("  " + line for line in body),
                "}\n",
            ]
        )

    def _task(self) -> list[str]:
        team, lanes, downs = self.variant.team, self.variant.lanes, self._where("down")
        abreast = self.variant.threads // lanes
        # Threads with no work repeat the last row and store nothing, so all reach every barrier.
        lines = [
            f"const word thread = (word)blockIdx.x * {abreast} + threadIdx.x % {abreast};",
            f"const word wanted = thread / {team};",
            f"const int member = threadIdx.x % {team}, lane = threadIdx.x / {abreast};",
            "const word task = least(wanted, tasks - 1), tiles = (columns + tile - 1) / tile;",
            "const word block_number = task / tiles, tile_number = task - block_number * tiles;",
            "const word left = tile_number * tile, right = least(left + tile, columns);",
        ]
        if downs:
            lines += [
                "const word blocks = (segment + block - 1) / block;",
                "const word start = block_number / blocks * segment;",
                "const word first = start + block_number % blocks * block;",
                "const word last = least(first + block, start + segment);",
            ]
        else:
            lines.append("const word first = block_number, last = first + 1;")
        if team > WARP and self._where("across"):
            lines.append(f"__shared__ word partial[{team // WARP}];")
        lines += self._scalars(Level.KERNEL, 0)
        for n in downs:
            step = self.code[n]
            start = _TEXT.constant(identity(step.parameter[0], step.dtype), step.dtype).ref
            lines += [self._declare(n), *_unrolled("i", self.held, [f"v{n}[i] = {start};"])]
        turns = "block" if downs else 1
        lines.append(
            f"for (word turn = {'lane' if lanes > 1 else 0}; turn < {turns}; turn += {lanes}) {{"
        )
        lines += ["  " + line for line in self._row()] + ["}"]
        if lanes > 1:
            lines.append(f"__shared__ word lanes[{self.variant.threads * self.held}];")
            lines += [line for n in downs for line in self._across_lanes(n, abreast)]
        totals = [
            f"store<{self.variant.width}>({self._pointer(self.code[n], self.code[n].parameter[1])}"
            f" + block_number * columns + column, v{n} + base, 1, count);"
            for n in downs
        ]
        return lines + self._chunks("wanted < tasks && lane == 0", totals)

    def _across_lanes(self, n: int, abreast: int) -> list[str]:
        """Give the first lane the totals, combined in a fixed order."""
        step, at = self.code[n], f"lanes[i * {self.variant.threads} + threadIdx.x"
        kind = _TYPES[step.dtype.name]
        other = f"const {kind} other = pun<{kind}>({at} + (k + 1) * {abreast}]);"
        add = _combine(step.parameter[0], step.dtype, f"v{n}[i]", "other")
        return [
            "__syncthreads();",
            *_unrolled("i", self.held, [f"{at}] = pun<word>(v{n}[i]);"]),
            "__syncthreads();",
            "if (lane == 0) {",
            *_unrolled("k", self.variant.lanes - 1, _unrolled("i", self.held, [other, add])),
            "}",
        ]

    def _row(self) -> list[str]:
        rank = self.nest.rank
        lines = ["const bool live = wanted < tasks && first + turn < last;"]
        lines.append("word i0 = least(first + turn, last - 1);")
        for axis in range(rank - 1, 0, -1):
            lines.append(f"const word i{axis} = i0 % n{axis}; i0 /= n{axis};")
        for k in range(len(self.nest.steps)):
            lines.append(
                f"const word o{k} = {' + '.join(f'i{n} * s{k}_{n}' for n in range(rank))};"
            )
        for stage in range(max(self.stages) + 1):
            lines += self._scalars(Level.ROW, stage) + self._sweep(stage)
        return lines

    def _where(self, opcode: str) -> list[int]:
        return [n for n, step in enumerate(self.code) if step.opcode == opcode]

    def _declare(self, n: int) -> str:
        return f"{_TYPES[self.code[n].dtype.name]} v{n}[{self.held}];"

    def _pointer(self, step: Instruction, region: int) -> str:
        return f"({_TYPES[step.dtype.name]}*)p{region}"

    def _step(self, region: int) -> str:
        return "1" if self.nest.steps[region] == 1 else f"s{region}_{self.nest.rank}"

    def _operands(self, step: Instruction) -> list[Expr]:
        return [
            Expr(_TEXT, self.code[n].dtype, f"v{n}" + "[i]" * (self.code[n].level is Level.ELEMENT))
            for n in step.operands
        ]

    def _scalars(self, level: Level, stage: int) -> list[str]:
        lines = []
        for n, step in enumerate(self.code):
            if step.level is not level or self.stages[n] != stage or step.opcode == "across":
                continue
            kind, k = _TYPES[step.dtype.name], step.parameter
            offset = f"o{k}" if level is Level.ROW else "0"
            match step.opcode:
                case "store":
                    at = f"({self._pointer(step, k)})[o{k} + tile_number]"
                    lines.append(f"if (live && member == 0) {at} = v{step.operands[0]};")
                    continue
                case "constant":
                    value = _TEXT.constant(np.frombuffer(k, step.dtype)[0], step.dtype).ref
                case "scalar":
                    value = f"pun<{kind}>(scalar{k})"
                case "position":
                    value = offset
                case "pick":
                    value = f"({self._pointer(step, k)})[{offset} + v{step.operands[0]}]"
                case "load":
                    value = f"({self._pointer(step, k)})[{offset}]"
                    if k in self.variant.numbers:
                        value = f"p{k} ? {value} : pun<{kind}>(number{k})"
                case _:
                    value = _expression(step.opcode, step.dtype, *self._operands(step))
            lines.append(f"const {kind} v{n} = {value};")
        return lines

    def _chunks(self, condition: str, body: list[str]) -> list[str]:
        """Run a body for each of this thread's loads: `count` elements from `column`."""
        team, width, chunks, *_ = self.variant
        where = [
            f"const int base = chunk * {width};",
            f"const word column = left + (chunk * {team} + member) * {width};",
            f"const int count = {condition} ? (int)least(right - column, {width}) : 0;",
        ]
        return _unrolled("chunk", chunks, where + body) if body else []

    def _sweep(self, stage: int) -> list[str]:
        width = self.variant.width
        before, loads, work, stores, after = (list[str]() for _ in range(5))
        for n, step in enumerate(self.code):
            is_across = step.opcode == "across"
            if self.stages[n] != stage + is_across or not (
                is_across or step.level is Level.ELEMENT
            ):
                continue
            k, operands = step.parameter, self._operands(step)
            if step.opcode in ("load", "store"):
                at = f"{self._pointer(step, k)} + o{k} + column * {self._step(k)}"
            if step.opcode not in ("across", "down"):
                before.append(self._declare(n))
            match step.opcode:
                case "load":
                    loads.append(f"load<{width}>(v{n} + base, {at}, {self._step(k)}, count);")
                case "store":
                    work.append(f"v{n}[i] = {operands[0].ref};")
                    stores.append(f"store<{width}>({at}, v{n} + base, {self._step(k)}, count);")
                case "pick":
                    at = f"o{k} + (column + j) * {self._step(k)} + {operands[0].ref}"
                    nothing = f"pun<{_TYPES[step.dtype.name]}>(0LL)"
                    work.append(
                        f"v{n}[i] = j < count ? ({self._pointer(step, k)})[{at}] : {nothing};"
                    )
                case "position":
                    work.append(f"v{n}[i] = o{k} + (column + j) * {self._step(k)};")
                case "down":
                    work.append(
                        "if (j < count) " + _combine(k[0], step.dtype, f"v{n}[i]", operands[0].ref)
                    )
                case "across":
                    start = _TEXT.constant(identity(k, step.dtype), step.dtype).ref
                    before.append(f"{_TYPES[step.dtype.name]} v{n} = {start};")
                    work.append(
                        "if (j < count) " + _combine(k, step.dtype, f"v{n}", operands[0].ref)
                    )
                    after += self._across_team(n, step)
                case _:
                    work.append(f"v{n}[i] = {_expression(step.opcode, step.dtype, *operands)};")
        each = _unrolled("j", width, work and ["const int i = base + j;", *work])
        return before + self._chunks("live", loads + each + stores) + after

    def _across_team(self, n: int, step: Instruction) -> list[str]:
        """Give every thread of the team the total, combined in a fixed order."""
        team, kind = self.variant.team, _TYPES[step.dtype.name]
        carrier = "word" if step.dtype.itemsize == 8 else "int"

        def add(x: str) -> list[str]:
            other = f"const {kind} other = pun<{kind}>({x});"
            return [other, _combine(step.parameter, step.dtype, f"v{n}", "other")]

        shuffled = f"__shfl_xor_sync(0xffffffffu, pun<{carrier}>(v{n}), 1 << level)"
        lines = _unrolled("level", min(team, WARP).bit_length() - 1, add(shuffled) * (team > 1))
        if team > WARP:
            lines += [
                "__syncthreads();",
                f"if (member % {WARP} == 0) partial[member / {WARP}] = pun<word>(v{n});",
                "__syncthreads();",
                f"v{n} = pun<{kind}>(partial[0]);",
                *_unrolled("warp", team // WARP - 1, add("partial[warp + 1]")),
            ]
        return lines


def source(nest: Nest, variant: Variant) -> str:
    """The kernel `fused`, whose one argument is a struct of words."""
    return _Printer(nest, variant).source()
