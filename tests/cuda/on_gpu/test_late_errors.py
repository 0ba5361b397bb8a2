"""A bad index is raised late, but before any value leaves the GPU or changes a weight."""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_equal
from test_gpu import OnGPU

import paddle
import paddle.nn.functional as F
from paddle import nn, static
from paddle.device import cuda

GOOD, BAD_TOKEN, BAD_LABEL = ([1, 2, 3], [0, 1, 2]), ([1, 9, 3], [0, 1, 2]), ([1, 2, 3], [0, 9, 2])


def bad_values():
    return paddle.arange(3.0)[paddle.to_tensor([0, 9])]


def network():
    paddle.seed(0)
    return nn.Sequential(nn.Embedding(5, 4), nn.BatchNorm1D(4), nn.Linear(4, 3))


class ByHand(paddle.optimizer.Optimizer):
    def _append_optimize_op(self, block, pair):
        pair[0].set_value(pair[0] - 0.1 * pair[1])


def eager_training(kind=paddle.optimizer.AdamW, wrap=lambda step: step):
    """A step that reads nothing back, and a function that gives the weights and the state."""
    net = network()
    optimizer = kind(0.1, parameters=net.parameters())

    @wrap
    def step(tokens, labels):
        optimizer.clear_grad()
        F.cross_entropy(net(tokens), labels).backward()
        optimizer.step()

    def state():
        return [x.numpy() for x in (*net.parameters(), *optimizer.state_dict().values())]

    tokens, labels = map(paddle.to_tensor, GOOD)

    def run(batch):
        step(tokens.copy_(paddle.to_tensor(batch[0])), labels.copy_(paddle.to_tensor(batch[1])))

    return run, state


def recorded_training():
    main, startup, executor = static.Program(), static.Program(), static.Executor()
    with static.program_guard(main, startup):
        tokens, labels = (static.data(name, [3], "int64") for name in "xy")
        paddle.optimizer.AdamW(0.1).minimize(F.cross_entropy(network()(tokens), labels))
    executor.run(startup)
    return (
        lambda batch: executor.run(main, dict(zip("xy", map(np.array, batch), strict=True))),
        lambda: [np.array(x) for x in main.state_dict().values()],
    )


compiled_training = functools.partial(
    eager_training, wrap=functools.partial(paddle.jit.to_static, full_graph=True)
)


class TestLateErrors(OnGPU):
    def raises(self):
        return self.assertRaisesRegex((IndexError, ValueError), "got .*9")

    def assert_unchanged_by(self, training, batches, good_steps):
        (step, state), (twin_step, twin_state) = training(), training()
        for _ in range(good_steps):
            step(GOOD), twin_step(GOOD)
        with self.raises():
            for batch in batches:
                step(batch)
            cuda.synchronize()
        assert_equal(state(), twin_state())
        before = state()
        step(GOOD), twin_step(GOOD)
        assert_equal(state(), twin_state())
        self.assertFalse(np.array_equal(state()[0], before[0]))

    def test_weights_and_state_stay_until_the_error_and_training_goes_on(self):
        trainings = eager_training, compiled_training, recorded_training
        for training, good_steps in itertools.product(trainings, (1, 4)):  # before and in a replay
            with self.subTest(training=training, good_steps=good_steps):
                self.assert_unchanged_by(training, [BAD_TOKEN, GOOD, GOOD], good_steps)

    def test_a_compiled_step_with_a_bad_label_changes_nothing(self):
        for training in compiled_training, recorded_training:
            self.assert_unchanged_by(training, [BAD_LABEL, GOOD], 4)

    def test_other_optimizers_stay_too(self):
        for kind in paddle.optimizer.Momentum, paddle.optimizer.Lamb, ByHand:
            with self.subTest(kind=kind):
                self.assert_unchanged_by(functools.partial(eager_training, kind), [BAD_TOKEN], 1)

    def test_every_way_off_the_device_raises(self):
        weight = paddle.create_parameter([2], "float32")
        ways = {
            "dlpack": lambda x: x.__dlpack__(),
            "array interface": lambda x: x.__cuda_array_interface__,
            "shape": lambda x: paddle.nonzero(x).shape,
            "mask": lambda x: x[x > 0].shape,
            "op on the host": paddle.poisson,
            "pinned": lambda x: x.pin_memory(),
            "set_value": weight.set_value,
        }
        for name, way in ways.items():
            with self.subTest(name):
                with self.raises():
                    way(bad_values())
                way(paddle.ones([2]))

    def test_a_copy_that_was_not_waited_for_raises_when_it_is_read(self):
        good = paddle.ones([2]).to("gpu_pinned", blocking=False)
        bad = bad_values().to("gpu_pinned", blocking=False)
        cuda.current_stream().synchronize()
        self.assertEqual(good.tolist(), [1, 1])
        for read in bad.numpy, bad.cpu, bad.detach().tolist, bad.__dlpack__:
            with self.raises():
                read()
        cuda.synchronize()

    def test_an_export_waits_only_for_checks_that_are_unread(self):
        x = paddle.arange(3.0)[paddle.to_tensor([0, 1])]
        x.__dlpack__()
        counts = self.counts()
        (x + 1).__dlpack__()
        self.assertEqual(counts.syncs, 0)

    def test_another_thread_does_not_take_the_error_away(self):
        with ThreadPoolExecutor(1) as other:
            bad = other.submit(bad_values).result()
            with self.raises():
                cuda.synchronize()
            with self.raises():
                other.submit(bad.numpy).result()
            other.submit(cuda.synchronize).result()

    def test_a_thread_hears_that_its_update_was_skipped(self):
        step, _ = eager_training()
        step(GOOD)
        with ThreadPoolExecutor(1) as other:
            bad = other.submit(bad_values).result()
            step(GOOD)
            with self.raises():
                other.submit(bad.numpy).result()
        with self.raises():
            step(GOOD)
        cuda.synchronize()
