"""Threads that share a model, and forks and Ctrl-Cs that come at any moment."""

import gc
import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from trials import training

import paddle
from paddle import nn
from paddle.devices.cpu import blas
from paddle.devices.threadsafe import cached_property

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


def in_eight_threads(function):
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(function, range(8)))


@contextmanager
def meanwhile(function):
    """Another thread calls the function, with 0, 1, ..., until the block ends."""
    done, results = threading.Event(), []

    def repeat():
        while not done.is_set():
            results.append(function(len(results)))

    with ThreadPoolExecutor(1) as thread:
        task = thread.submit(repeat)
        try:
            yield results
        finally:
            done.set()
    task.result()


@pytest.mark.parametrize("compiles", [False, True])
def test_eight_threads_share_a_model_under_scopes_of_their_own(compiles):
    net = nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.Linear(64, 8))
    run = paddle.jit.to_static(net, full_graph=True) if compiles else net

    def results(n):
        found, half = set(), "bfloat16" if n & 4 else "float16"
        for _ in range(4):
            with paddle.set_grad_enabled(n & 1), paddle.amp.auto_cast(bool(n & 2), dtype=half):
                y = run(paddle.full([600, 32], n / 7))
            assert (y.dtype.label, y.stop_gradient) == (half if n & 2 else "float32", not n & 1)
            grads = [] if y.stop_gradient else paddle.grad(y, net.parameters())
            found.add(b"".join(x.numpy().tobytes() for x in [y, *grads]))
        return found

    assert in_eight_threads(results) == list(map(results, range(8)))
    assert gc.isenabled()


@pytest.mark.parametrize("size", [4, 100_000])
def test_no_thread_loses_its_share_of_a_gradient(size):
    weight = paddle.zeros([size], requires_grad=True)
    in_eight_threads(lambda _: [weight.sum().backward() for _ in range(50)])
    assert (weight.grad == 400).all()


@pytest.mark.parametrize("draw", [lambda: paddle.rand([], "float64").item(), np.random.rand])
def test_a_trace_and_a_thread_that_draws_leave_each_other_alone(draw):
    net = paddle.jit.to_static(nn.Linear(4, 4), full_graph=True)
    with meanwhile(lambda _: draw()) as drawn:
        for rows in range(1, 6):
            net(paddle.ones([rows, 4]))
            paddle.get_rng_state()
    assert len(set(drawn)) == len(drawn) > 0


def test_any_thread_limits_and_restores_blas():
    def counts():
        return {x.num_threads for x in blas._libraries("scipy.linalg" in sys.modules)}

    def limited(_):
        with blas.single_threaded():
            return counts()

    before = counts()
    assert [limited(0), *in_eight_threads(limited)] == [{1}] * 9
    assert counts() == before


def test_a_fork_while_another_thread_traces_plans_and_multiplies(in_child):
    def work(n):
        x = paddle.ones([200 + n % 100, 200])
        z = x.astype("complex64")
        total = paddle.jit.to_static(lambda x: (x @ x.T).sum(), full_graph=True)(x)
        assert total.item() == pytest.approx((z @ z.T).sum().item())

    work(0)  # a fork in the middle of an import is Python's own hazard
    with meanwhile(work):
        assert not any(in_child(lambda: work(101)) for _ in range(8))


def test_a_child_can_make_a_cached_value_that_another_thread_was_making(in_child):
    class Holder:
        @cached_property
        def value(self):
            return self.make()

    slow, quick, meeting = Holder(), Holder(), threading.Barrier(2)
    slow.make, quick.make = lambda: [meeting.wait(), meeting.wait()], itertools.count
    with meanwhile(lambda _: slow.value):
        meeting.wait()
        status = in_child(lambda: quick.value)
        meeting.wait()
    assert status == 0 and quick.value is quick.value


@pytest.mark.parametrize("way", training.WAYS)
def test_training_goes_on_after_ctrl_c(way, in_child):
    def interrupt():
        lost, stuck = training.interrupted(way, 30)
        assert lost + stuck <= 2  # Python itself has moments at which it drops or misplaces one

    assert in_child(interrupt) == 0
