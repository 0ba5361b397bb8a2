"""Each pass of the compiler by itself, on the example that its module starts with."""

import numpy as np
import pytest

import paddle
from paddle import ops
from paddle.devices.layout import Layout
from paddle.devices.target import Tuning
from paddle.engine.compiler import nests
from paddle.engine.compiler.buffers import Buffers
from paddle.engine.compiler.emit import Emitter
from paddle.engine.compiler.fuse import Group, fuse
from paddle.engine.compiler.lower import lower
from paddle.engine.compiler.lowerings import LOWERINGS
from paddle.engine.compiler.regions import Regions
from paddle.engine.compiler.schedule import schedule
from paddle.engine.compiler.simplify import simplify
from paddle.engine.compiler.slots import fill_slots
from paddle.engine.compiler.steps import KernelStep, Loop, TemplateStep
from paddle.engine.graph.recorder import Tracer
from paddle.engine.runtime.stages import _in_stages
from paddle.engine.tensor.pytree import as_tuple
from paddle.testing.running import run_expanded

DEVICE = paddle.CPUPlace().device
BACKEND = DEVICE.backend()
needs_matmul = pytest.mark.skipif(not BACKEND.target.dots, reason="products are left to BLAS")
WINDOW = {"stride": (1, 1), "padding": ((1, 1), (1, 1)), "dilation": (1, 1), "groups": 1}


def traced(function, *shapes, dtype="float32"):
    tracer = Tracer()
    inputs, results = tracer.run(function, [ops.Spec(shape, dtype) for shape in shapes])
    return tracer.graph(inputs, as_tuple(results))


def simplified(*arguments, **options):
    graph = traced(*arguments, **options)
    return simplify(graph, DEVICE, [var.spec for var in graph.inputs], {})


def names(nodes):
    return [node.call.op.name for node in nodes]


def work(*arguments, **options):
    return names(x for x in simplified(*arguments, **options).nodes if not x.call.op.view)


def placed(*arguments, must_own=()):
    graph = simplified(*arguments)
    return Regions(graph, [Layout.dense(var.spec.shape) for var in graph.inputs], must_own)


def lowered(regions):
    return lower(regions, regions.work, DEVICE, BACKEND)


def fused(regions):
    return fuse(lowered(regions))


def test_simplify_expands_composites_and_drops_idle_dead_and_repeated_work():
    def function(x, w):
        ops.exp(x)
        return ops.linear(x, w) * 1 + 1 * ops.matmul(x, w)

    assert work(function, (2, 3), (3, 4)) == ["batched_matmul", "add"]


def test_simplify_keeps_every_random_draw():
    assert work(lambda: paddle.rand([3]) + paddle.rand([3])).count("next_key") == 2


def test_constants_are_folded():
    (node,) = simplified(lambda x: x + ops.sqrt(paddle.full([3], 9.0))[::-1], (3,)).nodes
    assert node.inputs[1].constant == 3


@pytest.mark.parametrize(
    ("dtype", "through", "casts"), [("float16", "float32", 0), ("float32", "float16", 2)]
)
def test_a_cast_there_and_back_goes_only_if_it_is_exact(dtype, through, casts):
    assert work(lambda x: x.astype(through).astype(dtype), (3,), dtype=dtype) == ["cast"] * casts


def test_channels_stay_last_through_an_activation():
    graph = simplified(lambda x: ops.channels_last(ops.tanh(ops.channels_first(x))), (1, 4, 5, 3))
    assert names(graph.nodes) == ["tanh"]


@needs_matmul
@pytest.mark.parametrize("least", [16, 17])
def test_winograd_is_chosen_by_the_devices_tuning(least, monkeypatch):
    monkeypatch.setattr(DEVICE, "tuning", Tuning(winograd_channels=least))
    found = work(lambda x, w: ops.conv(x, w, **WINDOW), (1, 16, 6, 6), (16, 16, 3, 3))
    assert ("winograd_conv" in found) == (least == 16) != ("batched_matmul" in found)


def test_a_depthwise_convolution_has_no_matmul():
    found = work(lambda x, w: ops.conv(x, w, **WINDOW | {"groups": 4}), (1, 4, 6, 6), (4, 1, 3, 3))
    assert found == ["depthwise_conv"]


def test_taps_that_see_only_padding_are_left_out():
    graph = simplified(lambda x, w: ops.conv(x, w, **WINDOW), (9, 5, 1, 1), (2, 5, 3, 3))
    (product,) = (node for node in graph.nodes if node.call.op is ops.batched_matmul)
    assert product.inputs[0].spec.shape == (1, 9, 5)


def test_split_k_is_chosen_by_the_devices_tuning(monkeypatch):
    shapes = (2, 3, 2048), (2, 2048, 4)
    assert work(ops.batched_matmul, *shapes) == ["batched_matmul"]
    monkeypatch.setattr(DEVICE, "tuning", Tuning(split_k_results=1000))
    assert work(ops.batched_matmul, *shapes) == ["batched_matmul", "sum"]


def test_views_become_strides():
    regions = placed(lambda x: x[1:].T, (4, 3))
    region = regions[regions.outputs[0]]
    assert not regions.work and region.buffer is regions.inputs[0]
    assert region.layout == Layout((3, 3), (1, 3), 3)


def test_a_view_is_copied_if_it_has_no_strides_or_must_own_its_memory():
    assert names(placed(lambda x: x.T.reshape([-1]), (4, 3)).work) == ["copy"]
    assert names(placed(lambda x: x[1:], (4, 3), must_own=[0]).work) == ["copy"]


@needs_matmul
def test_ops_are_lowered_to_loops_templates_and_calls():
    steps = lowered(placed(lambda x, w: ops.sort(x.exp() @ w), (5, 3), (3, 9)))
    assert list(map(type, steps)) == [Loop, TemplateStep, KernelStep]


def test_a_long_reduction_down_has_stages():
    first, last = lowered(placed(lambda x: x.sum(0), (4096, 8)))
    assert (first.reduction.block, last.size, last.reduction.block) == (256, 16 * 8, 16)


def test_any_op_may_register_a_lowering(monkeypatch):
    op = paddle.register_op("test.backwards", kernel=lambda xp, x: x[::-1] * np.nan)
    del ops.TABLE[op.name]
    monkeypatch.setattr(LOWERINGS, "_entries", [*LOWERINGS._entries])

    @LOWERINGS.register(op)
    def _(lowering, node, result, x):
        return bool(lowering.copy(x._replace(layout=x.layout.slice(((None, None, -1),))), result))

    (got,) = run_expanded(op, [np.arange(3.0)], paddle.CPUPlace(), native=True)
    assert got.tolist() == [2, 1, 0]


def test_a_reduction_is_fused_with_its_users_and_is_not_stored():
    regions = placed(lambda x: ops.exp(x - x.max(-1, keepdim=True)), (5, 7))
    (group,) = order = fused(regions)
    assert len(group.loops) == 4 and group.columns == 7  # the maximum takes two
    assert Buffers(regions, order, {}).stored == {*regions.inputs, *regions.outputs}


def test_loops_on_either_side_of_a_call_stay_apart():
    steps = fused(placed(lambda x: (y := x.exp()) + ops.sort(y), (9,)))
    assert list(map(type, steps)) == [Group, KernelStep, Group]


def filled(function, *shapes):
    regions = placed(function, *shapes)
    return fill_slots(fused(regions), {regions[var].buffer for var in regions.outputs}, ())


@needs_matmul
def test_a_matmul_takes_the_loops_before_and_after_it():
    (step,) = filled(lambda x, w, b: ops.tanh(x.exp() @ w + b), (99, 20), (20, 30), (30,))
    assert (len(step.prologue.loops), len(step.epilogue.loops)) == (1, 2)


@needs_matmul
@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: ((y := x.exp()) @ w, y),
        lambda x, w: (x @ w).sum(-1),
        lambda x, w: (x @ w)[::-1] + 1,
        lambda x, w: (y := x @ w) + ops.sort(y),
    ],
)
def test_loops_that_need_the_whole_matrix_stay_out_of_its_slots(function):
    (step,) = (x for x in filled(function, (99, 20), (20, 30)) if type(x) is TemplateStep)
    assert not (step.prologue or step.epilogue)


def test_kernels_run_together_and_updates_last():
    regions = placed(lambda x, y, z, w: (x + 1, ops.sort(y), z + 1, w + 1), (1,), (2,), (3,), (4,))
    order = schedule(fused(regions), {regions.outputs[2]})
    assert [next(iter(step.writes)).spec.size for step in order] == [2, 1, 4, 3]


@needs_matmul
def test_buffers_lie_in_the_arena_in_arrays_and_over_inputs():
    regions = placed(lambda x, w, g: (x @ w @ w, w - g), (2, 3), (3, 3), (3, 3))
    (y, new), updates = regions.outputs, {regions.outputs[1]: regions.inputs[1]}
    buffers = Buffers(regions, schedule(fused(regions), updates), updates)
    assert [var.spec.shape for var in buffers.offsets] == [(2, 3)] and y in buffers.arrays
    assert buffers.overwrites == {new: regions.inputs[1]}


def test_a_group_becomes_a_nest():
    regions = placed(ops.add, (8, 5), (5,))
    loops = nests.loops_of(*fused(regions), regions.outputs)
    assert [x.opcode for x in loops.nest.code] == ["load", "load", "add", "store"]
    assert [x.layout.strides for x in loops.regions] == [(5, 1), (0, 1), (5, 1)]


def test_a_run_of_kernels_is_one_line():
    regions = placed(lambda x: ops.sort(x.exp().cumsum(0)), (9,))
    order = schedule(fused(regions), ())
    emitter = Emitter(regions, Buffers(regions, order, {}), DEVICE, BACKEND)
    (got,) = emitter.function(order, {})(np.zeros(9, "f"))
    assert got.tolist() == list(range(1, 10)) and len(emitter.launches) == 2
    assert sum("arena" in line and "((" in line for line in emitter.lines) == 1


def test_a_shape_that_depends_on_data_ends_a_stage():
    graph = traced(lambda x: ops.gather(ops.exp(x), ops.nonzero(x > 0)[:, 0]), (9,))
    (before, ends), (after, _) = _in_stages(graph.nodes)
    assert names(before + ends) == ["greater_than", "nonzero"] and "exp" in names(after)
