"""Running eagerly is never silent, and never happens under `full_graph=True`."""

import sys
import time
import types

import pytest

import paddle
from paddle import nn
from paddle.jit import FallbackWarning, to_static


def test_a_changing_argument_warns_once_with_its_values():
    def scaled(x, step):
        return x * float(f"{step}")  # text needs the number itself

    function, steps = to_static(scaled), list(map(float, range(40)))
    with pytest.warns(FallbackWarning, match=r"`step` was 15\.0 and is 16\.0") as caught:
        assert [function(paddle.ones([]), n).item() for n in steps] == steps
    assert [(x.filename, x.lineno) for x in caught] == [(__file__, scaled.__code__.co_firstlineno)]


def test_a_changing_attribute_is_named_with_the_line_that_reads_it():
    settings = types.SimpleNamespace(inner=nn.Layer())

    def scaled(x):
        y = x + 0
        return y * settings.inner.rate

    function = to_static(scaled)
    with pytest.warns(FallbackWarning, match="`settings.inner.rate` was 15 and is 16") as caught:
        for settings.inner.rate in range(20):
            assert function(paddle.ones([])).item() == settings.inner.rate
    assert [x.lineno for x in caught] == [scaled.__code__.co_firstlineno + 2]


def test_a_whole_graph_is_traced_as_often_as_it_takes():
    function = to_static(lambda x, step: x.sum() * len(str(step)), full_graph=True)
    assert all(function(paddle.ones([n]), n).item() == n * len(str(n)) for n in range(70))
    assert function.get_traced_count() == 70
    assert len(function._cache.entries) == 64


def test_a_whole_graph_refuses_what_would_be_eager():
    x = paddle.ones([2])
    with pytest.raises(RuntimeError, match=r"line \d+: it uses time\.time"):
        to_static(lambda x: x * time.time(), full_graph=True)(x)
    hooks = paddle.autograd.saved_tensors_hooks(lambda x: x, lambda x: x)
    with hooks, pytest.raises(RuntimeError, match="saved_tensors_hooks"):
        to_static(lambda x: x * 2, full_graph=True)(x)
    builds = to_static(lambda x: nn.Linear(2, 2)(x), full_graph=True)
    builds(x), builds(x)
    with pytest.raises(RuntimeError, match="makes a parameter"):
        builds(x)


def test_shapes_inside_a_batch_are_kept_like_those_of_arguments():
    def total(batch):
        return sum(batch["images"][0], paddle.zeros([]))  # a loop, so each size is traced

    function = to_static(total, full_graph=True)
    for n in [*range(20)] * 2:
        assert function({"images": [paddle.ones([n])]}).item() == n
    assert function.get_traced_count() == 20


def test_handling_the_error_of_an_op_warns():
    def root(matrix):
        try:
            return paddle.linalg.cholesky(matrix)
        except Exception:
            return matrix * 0

    function = to_static(root)
    assert function(paddle.full([1, 1], 4.0)).item() == 2
    with pytest.warns(FallbackWarning, match="handles an op's"):
        assert function(paddle.full([1, 1], -4.0)).item() == 0


def test_a_line_that_does_not_run_costs_nothing():
    def function(x, is_timed):
        if is_timed:
            time.sleep(1)
        return x * 2

    assert to_static(function, full_graph=True)(paddle.ones([]), False).item() == 2


@pytest.mark.parametrize("full_graph", [False, True])
def test_the_check_for_nan_reaches_inside(full_graph):
    function = to_static(lambda x: paddle.nan_to_num(x.log()), full_graph=full_graph)
    function(-paddle.ones([1]))
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    try:
        with pytest.raises(RuntimeError, match="log"):
            function(-paddle.ones([1]))
    finally:
        paddle.set_flags({"FLAGS_check_nan_inf": False})


def test_a_trace_leaves_the_interpreter_as_it_was():
    def hook(*_):
        return None

    real, before = getattr, sys.gettrace()
    sys.settrace(hook)
    try:
        with pytest.warns(FallbackWarning):
            to_static(lambda x: x * time.time())(paddle.ones([]))
        assert (sys.gettrace(), getattr) == (hook, real)
    finally:
        sys.settrace(before)


def test_an_input_spec_gives_a_program_and_fixes_no_size():
    spec = paddle.static.InputSpec([None, 1, 8, 8])
    net = to_static(nn.Conv2D(1, 3, 1), input_spec=[spec], full_graph=True)
    assert [x.shape[1:] for x in net.forward.outputs] == [[3, 8, 8]]
    assert "conv" in str(net.forward.main_program)
    assert net(paddle.ones([2, 1, 5, 5])).shape == [2, 3, 5, 5]
