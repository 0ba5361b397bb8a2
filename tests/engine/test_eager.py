"""The tape: gradients, hooks, views, in-place writes and memory."""

import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import ops


def leaf(values, dtype=None):
    return paddle.to_tensor(values, dtype, stop_gradient=False)


def test_gradients_accumulate_and_clear():
    x = leaf([1.0, 2.0])
    for _ in range(2):
        (x * x).sum().backward()
    assert x.grad.tolist() == [4, 8]
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.clear_grad(False)
    assert x.grad is None


def test_each_leaf_owns_its_gradient():
    x, y, seed = leaf([1.0]), leaf([2.0]), paddle.to_tensor([3.0])
    (x + y).backward(seed)
    (x * 1).backward()
    assert (x.grad.tolist(), y.grad.tolist(), seed.tolist()) == ([4], [3], [3])


def test_third_gradient():
    x = leaf(0.5, "float64")
    y = paddle.sin(x) * x
    for _ in range(3):
        (y,) = paddle.grad(y, x, create_graph=True)
    assert_allclose(y.item(), -3 * np.sin(0.5) - 0.5 * np.cos(0.5))
    assert x.grad is None


def test_gradient_penalty_reaches_the_weights():
    x, w = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    (slope,) = paddle.grad((w * x * x).sum(), x, create_graph=True)
    (slope**2).sum().backward()
    assert w.grad.tolist() == [24, 128]


def test_unused_and_blocked_inputs():
    x, other = leaf([2.0]), leaf([1.0])
    hidden = x * 3
    with pytest.raises(ValueError, match="no gradient reaches input 1"):
        paddle.grad(x * 2, [x, other])
    assert paddle.grad(x * 2, [other], allow_unused=True) == [None]
    assert paddle.grad(hidden * x, x, no_grad_vars=hidden)[0].tolist() == [6]


def test_second_backward_needs_the_graph_retained():
    x = leaf([2.0])
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [8]
    with pytest.raises(RuntimeError, match=r"multiply.*retain_graph"):
        y.backward()


def test_hooks_run_in_order_on_the_whole_gradient():
    x, seen = leaf([1.0]), []
    y = x * 2
    y.register_hook(lambda grad: grad * 10)
    y.register_hook(lambda grad: seen.append(grad.item()))
    assert y.register_hook(lambda grad: grad * 0).remove()
    x.register_hook(lambda grad: grad + 1)
    y.retain_grads()
    (y + y * 2).backward()
    assert (seen, y.grad.item(), x.grad.item()) == ([30], 30, 61)


def test_a_hook_that_writes_to_its_gradient_affects_no_other():
    x, y = leaf([1.0]), leaf([1.0])
    x.register_hook(lambda grad: grad.zero_())
    y.register_hook(lambda grad: grad.scale_(2))
    (x + y).backward()
    assert (x.grad.item(), y.grad.item()) == (0, 2)


def test_no_grad_is_a_block_a_decorator_and_private_to_its_thread():
    x, seen = leaf([1.0]), []

    @paddle.no_grad()
    def steps():
        yield (x * 2).stop_gradient

    with paddle.no_grad():
        thread = threading.Thread(target=lambda: seen.append((x * 2).stop_gradient))
        thread.start()
        thread.join()
        assert (x * 2).stop_gradient and x[:1].stop_gradient
        with paddle.enable_grad():
            assert not (x * 2).stop_gradient
    assert seen == [False]
    assert [(inside, paddle.is_grad_enabled()) for inside in steps()] == [(True, True)]
    with paddle.set_grad_enabled(False):
        assert not paddle.is_grad_enabled()
    assert paddle.is_grad_enabled()


@pytest.mark.parametrize("alias", [lambda y: y, lambda y: y[1:], lambda y: y.detach()])
def test_backward_refuses_a_saved_tensor_that_has_changed(alias):
    y = leaf([1.0, 2.0]) * 1
    z = paddle.sin(y)
    alias(y).scale_(2)
    with pytest.raises(RuntimeError, match=r"sin.*modified by an inplace"):
        z.sum().backward()


def test_a_tensor_that_backward_does_not_read_may_change():
    x = leaf([1.0, 2.0])
    y = x * 1
    z = y * 3 + y
    y.zero_()
    z.sum().backward()
    assert x.grad.tolist() == [4, 4]


def test_leaves_change_in_place_only_without_gradients():
    x = leaf([1.0, 2.0])
    for target in (x, x[:1]):
        with pytest.raises(ValueError, match="leaf"):
            target[0] = 5
    with paddle.no_grad():
        x[0] = 5
    assert x.tolist() == [5, 2] and x.is_leaf and not x.stop_gradient


def test_an_earlier_view_learns_that_its_base_has_gained_a_history():
    w, buffer = leaf([3.0]), paddle.zeros([2, 2])
    row = buffer[0]
    buffer[:, 1:] = w * w
    cell = row[1]
    assert not cell.stop_gradient
    (cell + row.sum()).backward()
    assert w.grad.tolist() == [12]


def test_a_view_can_be_a_leaf():
    x = paddle.ones([4]).reshape([2, 2])
    x.stop_gradient = False
    (x * 2).sum().backward()
    assert x.is_leaf and x.grad.tolist() == [[2, 2], [2, 2]]


def test_a_long_chain_needs_no_recursion_and_no_collector():
    x = leaf(1.0, "float64")
    gc.disable()
    try:
        y = x * 1
        watched = weakref.ref(y._array)
        one = leaf(1.0, "float64")
        for _ in range(100_000):
            y = y * one
        y.backward(retain_graph=True)
        assert (x.grad.item(), one.grad.item()) == (1, 100_000)
        assert watched() is not None
        del y
        assert watched() is None
    finally:
        gc.enable()


def test_saved_results_and_views_are_freed_without_the_collector():
    x = leaf(np.ones((300, 300), np.float32))
    gc.disable()
    try:
        y = paddle.tanh(x * 2)
        z = ops.softmax(y[1:].T)
        watched = [weakref.ref(item) for item in (y, y._array, z, z._array)]
        del y, z
        assert [ref() for ref in watched] == [None] * 4
    finally:
        gc.enable()


def test_detach_does_not_keep_the_history_alive():
    hidden = leaf([1.0]) * 2
    watched, kept = weakref.ref(hidden._array), paddle.sin(hidden).detach()
    del hidden
    assert watched() is None and kept.stop_gradient


def test_large_results_never_share_reused_memory():
    x = paddle.ones([200, 200])
    kept = [(x * n)[0] for n in range(20)]
    for _ in range(20):
        x * -1
    assert [row[0].item() for row in kept] == list(range(20))


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        (([1], "int64"), ([1], "float16"), "float16"),
        (([1], "uint8"), ([1], "int8"), "int16"),
        (([1], "float16"), ([1], "bfloat16"), "float32"),
        (([1], "float32"), (1, "float64"), "float32"),
        (([1], "int32"), (1, "float64"), "float64"),
        (([1], "float64"), ([1], "complex64"), "complex128"),
        (([1], "bool"), 2, "int64"),
        (([1], "int8"), 2.5, "float32"),
        ((1, "float16"), np.float64(2), "float16"),
        (([1], "float64"), 1j, "complex128"),
    ],
)
def test_promotion(left, right, result):
    x, y = paddle.to_tensor(*left), paddle.to_tensor(*right) if type(right) is tuple else right
    assert (x * y).dtype.label == (y * x).dtype.label == result


@pytest.mark.parametrize("size", [2, 50_000])
def test_numbers_keep_their_range_and_precision(size):
    def filled(value, dtype):
        return paddle.full([size], value, dtype)

    assert (filled(2**62, "int64") + 1)[-1].item() == 2**62 + 1
    assert (filled(200, "uint8") < 300)[-1].item()
    assert (filled(200, "uint8") // 300)[-1].item() == 0
    assert (filled(2**-10, "float16") * 2.0**20)[-1].item() == 1024
    assert (filled(0.1, "float16") == 0.1)[-1].item()
    with pytest.raises(ValueError, match=r"floor_divide.*by zero"):
        filled(1, "int32") // 0


@pytest.mark.parametrize("shape", [(1 << 22,), (1 << 20, 4), (4, 1 << 20)])
def test_long_sums_stay_accurate(shape):
    total = paddle.full(shape, 0.1).sum(int(np.argmax(shape)))
    assert_allclose(total.numpy(), max(shape) * np.float32(0.1), rtol=5e-6)


def test_a_views_hooks_outlast_a_write_to_its_base():
    x = leaf([1.0, 2.0, 3.0])
    y = x * 1
    head = y[:2]
    head.register_hook(lambda grad: grad * 7)
    y[2] = 0
    head.sum().backward()
    assert x.grad.tolist() == [7, 7, 0] and y.inplace_version == 1


def test_reshaping_in_a_loop_keeps_no_chain():
    root = paddle.zeros([4])
    x = root.reshape([2, 2])
    first = weakref.ref(x)
    x = x.flatten().reshape([1, 4])
    assert first() is None
    x[0, 1] = leaf(3.0)
    assert root.tolist() == [0, 3, 0, 0] and not root.stop_gradient


def test_integers_beyond_int64_never_wrap():
    x = paddle.to_tensor([1])
    for _ in range(2):  # before and after the call is prepared
        with pytest.raises((ValueError, OverflowError)):
            _ = x < 2**63
        assert (x.astype("float64") * 10**20).item() == 1e20
        assert (x < 2).item() and (x.astype("float64") * 2).item() == 2


def test_a_step_that_saves_only_numbers_can_be_gone_through_again():
    x = paddle.ones([50]).requires_grad_()
    y = paddle.nn.functional.dropout(x, 0.5)
    y.sum().backward()
    y.sum().backward()
    assert x.grad.tolist() == (2 * y).tolist()
