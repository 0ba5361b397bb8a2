"""Turns each op into loops that can be fused, into a generated kernel, or into a kernel call."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import Device, DType, dtypes
from paddle.devices.backend import Backend, Region
from paddle.devices.layout import Layout, section
from paddle.devices.symbolic import hint_of, surely_equal
from paddle.devices.tile import xp
from paddle.devices.tile.expr import Expr
from paddle.ops import Spec
from paddle.ops.core.sizes import broadcast_shapes
from paddle.ops.shape.movement import concat_indices

from ..graph.nodes import Node, Var
from ..graph.recorder import resolve
from .kernels import has_override, is_fusable, on_elements
from .reductions import reduction_loops
from .regions import Regions
from .steps import Access, GeneratedStep, KernelStep, Loop, Step, copy_loop


def _fresh(shape: tuple[int, ...], dtype: DType) -> Region:
    return Region(Var(Spec(shape, dtype)), dtype, Layout.dense(shape))


def _spread(region: Region, shape: tuple[int, ...]) -> Region:
    return region._replace(layout=region.layout.broadcast_to(shape))


def _number(value: int) -> Access:
    return Access(Var(Spec((), dtypes.int64), value), dtypes.int64, ())


def _distance(*values: Expr) -> Expr:
    """From an index, a size and a stride for each axis. A bad index is kept within its axis."""
    terms = []
    for index, size, stride in zip(values[::3], values[1::3], values[2::3], strict=True):
        index = index.astype(xp.int64)
        terms.append(xp.clip(xp.where(index < 0, index + size, index), 0, size - 1) * stride)
    return functools.reduce(xp.add, terms)


class _Lowering:
    def __init__(self, regions: Regions, device: Device, backend: Backend) -> None:
        self.regions, self.device, self.backend = regions, device, backend
        self.steps: list[Any] = []
        self._converted: dict[Any, Region] = {}
        self._iotas: set[Any] = set()
        self._checked: set[tuple[Var, int]] = set()

    def add(self, node: Node) -> bool:
        """False if the op has to run its own kernel."""
        call, op, backend = node.call, node.call.op, self.backend
        inputs = [self.regions[var] for var in node.inputs if var]
        output = self.regions[node.outputs[0]]
        shape, size, target = output.layout.shape, node.outputs[0].spec.size, Access.of(output)
        shapes = [x.layout.shape for x in inputs]
        name = f"accumulate_{op.accumulates}" if op.accumulates else op.name
        name += "_add" * (op is ops.scatter and call.attrs["accumulate"])
        if op.is_built_in and (dtype := backend.operand_dtype(name, shapes, output.dtype)):
            if op is ops.scatter:
                self._scatter(name, node, dtype)
            elif op.accumulates:
                self._accumulate(name, inputs[0], output, call.attrs["axis"], dtype)
            else:
                self._generate(name, inputs, output, dtype)
        elif has_override(call, self.device):
            return False
        elif op is ops.copy:
            self._copy(inputs[0], output)
        elif op.elementwise and is_fusable(call):
            accesses = [Access.of(_spread(self._in_order(x), shape)) for x in inputs]
            self.steps.append(Loop(size, accesses, target, functools.partial(on_elements, call)))
        elif op.reduces and op.is_built_in and (handed := call.handed[0]):
            axes = call.attrs["axis"]
            self.steps += reduction_loops(inputs[0], axes, op.reduces, handed, target, backend)
        elif op is ops.iota:
            self._iotas.add(output.buffer)
            self.steps.append(copy_loop(size, Access(None, dtypes.int64, target.runs), target))
        elif op is ops.gather:
            self._gather(node, inputs[0], output)
        elif op in (ops.concat, ops.assemble):
            indices = call.attrs.get("indices") or concat_indices(shapes, call.attrs["axis"])
            self._assemble(inputs, indices, output)
        elif op is ops.set_slice:
            self._copy(inputs[0], output, is_partial=True)
            self._fill(inputs[1], output, call.attrs["index"], overwrites=True)
        else:
            return False
        return True

    def _copy(self, source: Region, target: Region, **flags: bool) -> Region:
        is_plain = source.dtype is target.dtype and not flags.get("overwrites")
        if is_plain and self.backend.transposes(source.layout, target.layout):
            self.steps.append(GeneratedStep("transpose", [source], target))
        elif size := math.prod(target.layout.shape):
            self.steps.append(copy_loop(size, Access.of(source), Access.of(target), **flags))
        return target

    def _fill(self, part: Region, whole: Region, index: tuple[Any, ...], **flags: bool) -> None:
        target = whole._replace(layout=whole.layout.slice(index))
        self._copy(_spread(part, target.layout.shape), target, is_partial=True, **flags)

    def _assemble(self, parts: Sequence[Region], indices: Sequence[Any], whole: Region) -> None:
        """Where one number fills slices that have gaps, it is quicker to write it everywhere."""
        runs = hint_of([whole.layout.slice(index).runs for index in indices])
        gapped = [
            x for x, r in zip(parts, runs, strict=True) if r and (r[-1][0] < 8 or r[-1][1] > 1)
        ]
        ground = next((x for x in gapped if Access.of(x).is_constant), None)
        size, *sizes = (math.prod(hint_of(x.layout.shape)) for x in (whole, *parts))
        if ground and size > 2 * sum(sizes):
            flat = ground._replace(layout=Layout((), ()))
            self._copy(_spread(flat, whole.layout.shape), whole, is_partial=True)
        else:
            ground = None
        for part, index in zip(parts, indices, strict=True):
            if not ground or part.buffer is not ground.buffer:
                self._fill(part, whole, index, overwrites=bool(ground))

    def _dense(self, x: Region, dtype: DType, layout: Layout | None = None) -> Region:
        """A copy with no gaps, made once however many ops want it."""
        if (x, dtype, layout) not in self._converted:
            target = _fresh(x.layout.shape, dtype)
            if layout:  # a loop walks its result in the order of memory
                order = tuple(sorted(range(len(layout.shape)), key=lambda n: -layout.strides[n]))
                turned = x._replace(layout=x.layout.transpose(order))
                target = self._dense(turned, dtype)._replace(layout=layout)
            self._converted[x, dtype, layout] = target if layout else self._copy(x, target)
        return self._converted[x, dtype, layout]

    def _in_order(self, x: Region) -> Region:
        """A loop reads a transposed operand far more slowly than a kernel can transpose it."""
        is_transposed = self.backend.transposes(x.layout, Layout.dense(x.layout.shape))
        return self._dense(x, x.dtype) if is_transposed else x

    def _readable(self, op: str, position: int, x: Region, dtype: DType) -> Region:
        if x.dtype is not dtype or Access.of(x).is_constant:
            x = self._dense(x, dtype)
        layout = self.backend.rearranged(op, position, x)
        return self._dense(x, dtype, layout) if layout else x

    def _uncopied(self, x: Region, dtype: DType) -> Region | None:
        """A reshaped operand, such as the windows of a convolution, where it lay before that."""
        source = self.regions.copied.get(x.buffer)
        if not source or not surely_equal(x.layout.offset, 0) or not self.backend.follows_runs:
            return None
        axes = zip(x.layout.shape, x.layout.strides, strict=True)
        runs: Any = tuple(section(source.layout.runs, *axis) for axis in axes)
        whole = self.regions[source.buffer]  # type: ignore[index]
        if None in runs or any(len(each) > 1 for each in runs[:-2]) or Access.of(whole).is_constant:
            return None
        if source.dtype is not dtype:
            if not whole.layout.is_dense:
                return None
            whole = self._dense(whole, dtype)
        strides = tuple(each[-1][1] if each else 0 for each in runs)
        if 1 not in map(abs, strides[-2:]):  # each element would be fetched alone, again and again
            return None
        layout = Layout(x.layout.shape, strides, source.layout.offset)
        has_strides = all(len(each) <= 1 for each in runs)
        return Region(whole.buffer, dtype, layout, runs=() if has_strides else runs)

    def _generate(self, op: str, inputs: list[Region], output: Region, dtype: DType) -> None:
        """A generated kernel, between the loops that convert what it cannot read or write."""
        first = self._uncopied(inputs[0], dtype) if op == "batched_matmul" else None
        if first and self.backend.rearranged(op, 0, first):  # widening costs less than copying
            return self._generate(op, inputs, output, dtype.widened)
        operands = [first or self._readable(op, 0, inputs[0], dtype)]
        operands += [self._readable(op, n, x, dtype) for n, x in enumerate(inputs[1:], 1)]
        dtype = self.backend.result_dtype(op, dtype)
        result = output if output.dtype is dtype else _fresh(output.layout.shape, dtype)
        self.steps.append(GeneratedStep(op, operands, result))
        if result is not output:
            self._copy(result, output)

    def _accumulate(self, op: str, x: Region, output: Region, axis: int, dtype: DType) -> None:
        shape, x = x.layout.shape or (1,), self._readable(op, 0, x, dtype)
        layout = Layout.dense((math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))
        source = x._replace(layout=layout._replace(offset=x.layout.offset))
        self._generate(op, [source], output._replace(layout=layout), dtype)

    def _located(
        self, node: Node, indices: Sequence[Any], among: Layout, shape: tuple[int, ...], rest: int
    ) -> list[Access]:
        """The inputs of `_distance`, for a loop whose last `rest` axes the indices do not have."""
        accesses = []
        for var, size, stride in zip(indices, among.shape, among.strides, strict=False):
            index: Any = self.regions[var]
            is_checked = (var, size) in self._checked
            self._checked.add((var, size))
            if not (is_checked or (index.buffer in self._iotas and index.buffer.spec.size <= size)):
                call = resolve(
                    ops.index_check, (var.spec,), {"size": size, "user": node.call.op.name}
                )
                check = Node(call, (var,), (Var(call.outputs[0]),), origin=node.origin)
                self.steps.append(KernelStep(check, [index.buffer]))
            own = index.layout
            layout = Layout(own.shape + (1,) * rest, own.strides + (0,) * rest, own.offset)
            accesses += [Access.of(_spread(index._replace(layout=layout), shape))]
            accesses += [_number(size), _number(stride)]
        return accesses

    def _gather(self, node: Node, x: Region, output: Region) -> None:
        if Access.of(x).is_constant:
            x = self._dense(x, x.dtype)
        (sizes, strides, offset), shape = x.layout, output.layout.shape
        first = node.call.attrs["axis"]
        last = first + len(node.inputs) - 1
        rest = len(sizes) - last
        still = (0,) * (len(shape) - first - rest)
        walk = Layout(shape, strides[:first] + still + strides[last:], offset)
        indexed = Layout(sizes[first:last], strides[first:last])
        inputs = [Access.of(x._replace(layout=walk))._replace(is_indirect=True)]
        inputs += self._located(node, node.inputs[1:], indexed, shape, rest)

        def compute(pick: Any, *values: Expr) -> Expr:
            return pick(_distance(*values))

        self.steps.append(Loop(math.prod(shape), inputs, Access.of(output), compute))

    def _scatter(self, op: str, node: Node, dtype: DType) -> None:
        """The kernel gets the numbers of rows, a matrix of values and the result as a matrix."""
        variables: Any = node.inputs
        (x, value), output = (
            (self.regions[var] for var in variables[:2]),
            self.regions[node.outputs[0]],
        )
        indices, whole = variables[2:], output.layout.shape
        points = broadcast_shapes(*(var.spec.shape for var in indices))
        indexed, rest = whole[: len(indices)], whole[len(indices) :]
        rows, count, columns = _fresh(points, dtypes.int64), math.prod(points), math.prod(rest)
        inputs = self._located(node, indices, Layout.dense(indexed), points, 0)
        self.steps.append(Loop(count, inputs, Access.of(rows), _distance))
        value = self._readable(op, 1, _spread(value, points + rest), dtype)
        value = value._replace(layout=Layout((count, columns), (columns, 1), value.layout.offset))
        result = output if output.dtype is dtype else _fresh(whole, dtype)
        self._copy(x, result, is_partial=True)
        matrix = result._replace(layout=Layout.dense((math.prod(indexed), columns)))
        self.steps.append(GeneratedStep(op, [rows, value], matrix, overwrites=True))
        if result is not output:
            self._copy(result, output)


def _reads(step: Loop | Step) -> list[Any]:
    return [x.buffer for x in step.inputs] if isinstance(step, Loop) else list(step.reads)


def lower(regions: Regions, device: Device, backend: Backend | None) -> list[Loop | Step]:
    lowering = _Lowering(regions, device, backend) if backend else None
    steps = lowering.steps if lowering else []
    for node in regions.work:
        specs = [var.spec for var in node.inputs + node.outputs if var]
        is_plain = node.call.is_stateful or node.call.is_deferred or node.outputs[0].spec.weak
        fits = backend and all(spec.size and backend.supports(spec.dtype) for spec in specs)
        if is_plain or not (fits and lowering and lowering.add(node)):
            steps.append(KernelStep(node, (regions[var].buffer for var in node.inputs if var)))
    # A copy is not needed if every product that wanted it has read its source instead.
    read = {regions[var].buffer for var in regions.outputs}.union(*map(_reads, steps))
    unread = regions.copied.keys() - read
    return [x for x in steps if isinstance(x, KernelStep) or x.output.buffer not in unread]
