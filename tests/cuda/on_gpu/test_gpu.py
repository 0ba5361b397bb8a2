"""What a GPU place does. Plain unittest, for a real GPU or the CuPy double."""

import contextlib
import copy
import pickle
import threading
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import ops, static
from paddle.device import cuda
from paddle.testing.running import run_eagerly, run_expanded, run_recorded

if cuda.is_available():
    import cupy
    import cupyx

RANDOM = np.random.default_rng(0)


def integers(*shape, dtype="float32"):
    return RANDOM.integers(-4, 5, shape).astype(ops.Spec((), dtype).dtype.numpy)


@unittest.skipUnless(cuda.is_available(), "needs a GPU")
class OnGPU(unittest.TestCase):
    def setUp(self):
        paddle.seed(0)
        self.gpu = paddle.CUDAPlace(0)
        self.enterContext(static.scope_guard(static.Scope()))

    def assert_as_on_cpu(self, function, *arrays, tolerance=0):
        expected = run_eagerly(function, arrays, paddle.CPUPlace())
        for run in run_eagerly, run_recorded:
            for got, wanted in zip(run(function, arrays, self.gpu), expected, strict=True):
                self.assertEqual(got.dtype, wanted.dtype)
                assert_allclose(got.astype(float), wanted.astype(float), tolerance, tolerance)

    def counts(self):
        if not hasattr(cupy.double, "counts"):
            self.skipTest("only the double counts launches")
        cupy.double.counts.reset()
        return cupy.double.counts


class TestPlaces(OnGPU):
    def test_the_gpu_is_the_default_place(self):
        self.assertEqual((paddle.get_device(), paddle.ones([1]).place), ("gpu:0", self.gpu))
        self.assertTrue(paddle.is_compiled_with_cuda())
        self.assertGreaterEqual(cuda.get_device_capability(), (5, 0))

    def test_transfers_copy_and_gradients_come_back(self):
        x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]], place="cpu", stop_gradient=False)
        pinned = x.T.pin_memory()
        there = pinned.cuda(blocking=False)
        back = there.to(paddle.CUDAPinnedPlace(), non_blocking=True)
        cuda.synchronize()
        self.assertEqual(back.tolist(), [[1, 3], [2, 4]])
        (there * there).sum().cpu().backward()
        self.assertEqual((x.grad.tolist(), x.grad.place), ([[2, 4], [6, 8]], paddle.CPUPlace()))

    def test_an_op_on_pinned_memory_runs_on_the_gpu(self):
        pinned = paddle.ones([3]).pin_memory()
        self.assertEqual((pinned + paddle.ones([3])).place, self.gpu)
        pinned[1:].add_(pinned[:2])
        self.assertEqual((pinned.tolist(), pinned.place), ([1, 2, 2], paddle.CUDAPinnedPlace()))

    def test_pickles_keep_the_place(self):
        for x in paddle.ones([2], "bfloat16"), paddle.arange(3).pin_memory(), paddle.ones([]):
            for twin in pickle.loads(pickle.dumps(x)), copy.deepcopy(x):
                self.assertEqual((twin.place, twin.tolist()), (x.place, x.tolist()))

    def test_mixed_places_are_refused(self):
        with self.assertRaisesRegex(ValueError, r"add.*Place\(gpu:0\) and Place\(cpu\).*\.to\(\)"):
            paddle.ones([1]) + paddle.ones([1]).cpu()

    def test_a_second_gpu(self):
        if cuda.device_count() < 2:
            self.skipTest("needs two GPUs")
        x = paddle.to_tensor(integers(3, 4), stop_gradient=False)
        y = x.T.cuda(1) * 1
        y[0] = 2
        loss = paddle.sin((y.T.reshape([12]) @ y.reshape([12])) * 0).sum() + y[[1, 1]].sum()
        loss.backward()
        self.assertEqual((loss.place, x.grad.place), (paddle.CUDAPlace(1), self.gpu))
        self.assertEqual(x.grad.tolist(), [[0, 2, 0, 0]] * 3)

    def test_running_out_of_memory_leaves_the_process_usable(self):
        pool = cupy.get_default_memory_pool()
        pool.set_limit(size=pool.total_bytes() + (1 << 20))
        self.addCleanup(pool.set_limit, size=0)
        with self.assertRaisesRegex(MemoryError, "gpu:0 is out of memory.*smaller batch"):
            paddle.zeros([1 << 34])
        self.assertEqual(paddle.ones([4]).sum().item(), 4)

    def test_memory_statistics(self):
        cuda.reset_max_memory_allocated()
        before, x = cuda.memory_allocated(), paddle.to_tensor(np.zeros(1 << 20, np.uint8))
        self.assertEqual(cuda.memory_allocated(), before + (1 << 20))
        del x
        self.assertEqual(cuda.memory_allocated(), before)
        self.assertEqual(cuda.max_memory_allocated(), before + (1 << 20))
        reserved = cuda.memory_reserved()
        cuda.empty_cache()
        self.assertLess(cuda.memory_reserved(), reserved)

    def test_streams_and_events(self):
        x, side, default = paddle.ones([64]), cuda.Stream(priority=1), cuda.current_stream()
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        side.wait_stream(default)
        with cuda.stream_guard(side):
            self.assertEqual(cuda.current_stream(), side)
            start.record()
            y = x * 2
            end.record()
        self.assertEqual(cuda.current_stream(), default)
        default.wait_event(end)
        self.assertEqual(y.sum().item(), 128)
        self.assertTrue(end.query() and side.query())
        self.assertGreaterEqual(start.elapsed_time(end), 0)

    def test_reading_a_strided_tensor_keeps_the_stream(self):
        x, side = paddle.to_tensor(integers(3, 3)).T, cuda.Stream()
        reads = x.numpy, x.pin_memory, lambda: x.to(paddle.CUDAPinnedPlace(), non_blocking=True)
        with cuda.stream_guard(side):
            for read in *reads, lambda: paddle.linalg.eigvals(x):
                read()
                self.assertEqual(cuda.current_stream(), side)

    def test_copies_are_waited_for_before_their_memory_can_change(self):
        pinned, x = cupyx.zeros_pinned((4,), "f"), paddle.ones([4])
        counts = self.counts()
        self.gpu.device.from_host(pinned.copy())
        arriving = x.to(paddle.CUDAPinnedPlace(), non_blocking=True)
        self.assertEqual(counts.syncs, 0)
        del arriving
        self.assertEqual(counts.syncs, 1)
        self.gpu.device.from_host(pinned[1:])
        self.assertEqual(counts.syncs, 2)

    def test_another_librarys_stream(self):
        theirs = cupy.cuda.Stream(non_blocking=True)
        ours = paddle.device.get_stream_from_external(theirs.ptr, "gpu:0")
        with cuda.stream_guard(ours):
            self.assertEqual(cupy.cuda.get_current_stream().ptr, theirs.ptr)
            self.assertEqual(paddle.ones([3]).sum().item(), 3)
        self.assertNotEqual(cuda.current_stream(), ours)

    def test_memory_is_shared_with_other_libraries(self):
        x = paddle.zeros([2, 3])
        cupy.from_dlpack(x)[0] = 1
        cupy.asarray(x.T)[2] += 2
        self.assertEqual(x.tolist(), [[1, 1, 3], [0, 0, 2]])
        array = cupy.zeros(4)
        copied = paddle.to_tensor(array)
        paddle.from_dlpack(array[::2]).add_(1)
        self.assertEqual((array.tolist(), copied.tolist()), ([1, 0, 1, 0], [0] * 4))

    def test_from_dlpack_copies_when_asked_to(self):
        for source in cupy.zeros((2, 3)), cupy.zeros(()), cupy.zeros(4)[::2], paddle.zeros([3]):
            copied = paddle.from_dlpack(source, copy=True).add_(1)
            self.assertEqual((copied.place, copied.shape), (self.gpu, list(source.shape)))
            self.assertEqual((copied.min().item(), source.max().item()), (1, 0))

    def test_random_numbers_are_the_cpus_and_their_state_can_be_saved(self):
        state = paddle.get_cuda_rng_state()
        drawn = F.dropout(paddle.rand([99])).tolist()
        paddle.set_cuda_rng_state(state)
        with paddle.device.device_guard("cpu"):
            self.assertEqual(F.dropout(paddle.rand([99])).tolist(), drawn)


class TestKernels(OnGPU):
    def test_reductions_of_every_team_size(self):
        def function(x):
            centred = x - x.max(-1, keepdim=True)
            return centred.sum(-1), centred.sum(0), x.sum(), (x > 3).any(-1)

        for shape in (70, 1), (70, 3), (37, 33), (9, 130), (3, 1030), (2, 5000), (2, 20_001):
            with self.subTest(shape):
                self.assert_as_on_cpu(function, integers(*shape))

    def test_columns_are_reduced_in_lanes_and_stages(self):
        for shape in (5, 3), (17, 130), (2, 1100, 6), (20_001, 2):
            with self.subTest(shape):
                self.assert_as_on_cpu(lambda x: (x.sum(-2), (x * x).max(-2)), integers(*shape))

    def test_a_kernel_that_takes_numbers_and_positions(self):
        x = integers(3, 19, dtype="float64")
        self.assert_as_on_cpu(lambda x: ops.gumbel_softmax(x, 7, 0.5), x, tolerance=1e-12)

    def test_a_kernel_with_more_arguments_than_cuda_passes(self):
        def function(x):
            return sum(x[:, n : n + 2, n % 3 : n % 3 + 5] * (n % 5) for n in range(120))

        self.assert_as_on_cpu(function, integers(2, 121, 7))
        with static.program_guard(main := static.Program()):
            y = function(static.data("x", [2, 121, 7]))
        for x in integers(4, 2, 121, 7):  # the last two replay a graph
            assert_array_equal(static.Executor().run(main, {"x": x}, [y])[0], function(x))

    def test_logic_on_complex_numbers(self):
        def function(x, y):
            return *(
                f(x, y) for f in (ops.logical_and, ops.logical_or, ops.logical_xor)
            ), ops.logical_not(x)

        x, y = np.array([[0, 1j, 0, 2], [0, 0, 3j, 1]], "complex64")
        self.assert_as_on_cpu(function, x, y)

    def test_transforms_of_unaligned_views_on_two_streams(self):
        values = integers(2, 3, 5)
        x, streams, spectra = paddle.to_tensor(values), [cuda.Stream(), cuda.Stream()], []
        cuda.synchronize()
        for image, stream in zip(x, streams, strict=True):
            with cuda.stream_guard(stream):
                spectra.append(paddle.fft.rfft2(image))
        cuda.synchronize()
        assert_allclose(paddle.stack(spectra).numpy(), np.fft.rfft2(values), atol=1e-4)

    def test_a_batch_of_deep_products(self):
        for depth in 1031, 1536:
            x, y = integers(2, depth, 3), integers(2, depth, 5)
            self.assert_as_on_cpu(lambda x, y: x.mT @ y, x, y)

    def test_half_types_accumulate_in_float32(self):
        for dtype in "float16", "bfloat16":
            x = paddle.ones([2, 3, 1024], dtype)
            self.assertEqual(x.sum(-1).tolist(), [[1024] * 3] * 2)
            self.assertEqual((x @ x.mT).tolist(), [[[1024] * 3] * 3] * 2)

    def test_unaligned_and_strided_views(self):
        def function(x):
            return x[1:, 1:-2] + x[:-1, 3:], x.T[::-1] * 2, paddle.concat([x[:, 1:], x], 1)

        for dtype in "float32", "float16", "float64", "int8":
            self.assert_as_on_cpu(function, integers(5, 19, dtype=dtype))

    def test_products_of_every_layout(self):
        views = [
            lambda x: x,
            lambda x: x.mT.contiguous().mT,
            lambda x: paddle.concat([x, x], -1)[..., : x.shape[-1]],
            lambda x: paddle.stack([x, x], -1)[..., 0],
            lambda x: x[..., ::-1, :],
            lambda x: x[:1, :1],
            lambda x: x[:, ::-1],
        ]
        for m, k, n in (3, 4, 5), (1, 4, 1), (3, 1, 5):
            for dtype in "float32", "bfloat16", "float64":
                x, y = (paddle.to_tensor(integers(2, 3, *s, dtype=dtype)) for s in ((m, k), (k, n)))
                for a, b in ((left(x), right(y)) for left in views for right in views):
                    expected = a.numpy().astype(float) @ b.numpy().astype(float)
                    assert_array_equal((a @ b).numpy().astype(float), expected)

    def test_scatter_does_not_depend_on_the_order_of_threads(self):
        x, index = np.zeros((3, 2), np.float32), RANDOM.integers(-3, 3, 500)
        values = (RANDOM.normal(size=(500, 2)) * 10.0 ** RANDOM.integers(-5, 5, (500, 2))).astype(
            "f"
        )
        self.assert_as_on_cpu(ops.scatter, x, values, index)
        values[0, 0] = np.inf
        exact = x.astype(float)
        np.add.at(exact, index, values)
        for order in np.arange(500), RANDOM.permutation(500):
            arrays = x, values[order], index[order]
            (got,) = run_expanded(lambda *a: ops.scatter(*a, accumulate=True), arrays, self.gpu)
            assert_array_equal(got, exact.astype(np.float32))

    def test_a_matrix_that_cannot_be_factored_raises_at_once(self):
        linalg = paddle.linalg
        for x in paddle.ones([2, 2]), paddle.stack([paddle.eye(2), paddle.ones([2, 2])]):
            self.assertRaisesRegex(ValueError, "singular", linalg.inv, x)
            self.assertRaisesRegex(ValueError, "singular", linalg.solve, x, x)
            self.assertRaisesRegex(ValueError, "not positive definite", linalg.cholesky, x)
        assert_allclose(linalg.inv(2 * paddle.eye(2)).numpy(), np.eye(2) / 2)

    def test_a_bad_index_raises_at_the_next_transfer_and_only_once(self):
        x = paddle.arange(3)
        picked = x[paddle.to_tensor([0, 3])]
        with self.assertRaisesRegex(IndexError, "gather: got index 3, expected -3 to 2"):
            picked.numpy()
        x // paddle.zeros([], "int64")
        with self.assertRaisesRegex(ValueError, "floor_divide.*by zero"):
            cuda.synchronize()
        self.assertEqual(x[paddle.to_tensor([-1])].tolist(), [2])


class Net(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = paddle.nn.Embedding(11, 8), paddle.nn.LayerNorm(8)
        self.head = paddle.nn.Linear(8, 3)

    def forward(self, tokens, labels):
        hidden = F.dropout(F.gelu(self.norm(self.embed(tokens)))) * paddle.to_tensor([0.5] * 8)
        return F.cross_entropy(self.head(hidden.mean(1)), labels)


def training(place, record, amp=False):
    """A function that takes a step on a new batch, at a new learning rate, and gives the loss."""
    main, startup, executor, scope = (
        static.Program(),
        static.Program(),
        static.Executor(place),
        static.Scope(),
    )
    random = np.random.default_rng(1)
    paddle.seed(1)
    guard = static.program_guard(main, startup) if record else contextlib.nullcontext()
    with guard, paddle.device.device_guard(place):
        net = Net()
        optimizer = paddle.optimizer.AdamW(parameters=net.parameters())
        if record:
            with paddle.amp.auto_cast(amp, dtype="bfloat16"):
                loss = net(
                    static.data("tokens", [None, 5], "int64"),
                    static.data("labels", [None], "int64"),
                )
            optimizer.minimize(loss)
            executor.run(startup, scope=scope)

    def step(rows=6):
        feed = {"tokens": random.integers(0, 11, (rows, 5)), "labels": random.integers(0, 3, rows)}
        optimizer.set_lr(random.uniform(0.01, 0.1))
        if record:
            return executor.run(main, feed, [loss], scope=scope, return_numpy=False)[0]
        with paddle.device.device_guard(place):
            eager_loss = net(*map(paddle.to_tensor, feed.values()))
            eager_loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        return eager_loss

    return step


class TestTraining(OnGPU):
    def curve(self, *how):
        step = training(*how)
        losses = [step(rows) for rows in (6, 6, 6, 6, 2, 6, 2, 2, 6)]
        return [loss.item() for loss in losses]

    def test_both_modes_follow_the_cpu_and_repeat_exactly(self):
        expected = self.curve("cpu", False)
        for record in False, True:
            curve = self.curve("gpu", record)
            assert_allclose(curve, expected, rtol=1e-3)
            self.assertEqual(curve, self.curve("gpu", record))
        assert_allclose(self.curve("gpu", True, True), expected, rtol=0.1)

    def test_a_step_is_one_graph_and_never_waits(self):
        step = training("gpu", True)
        step(), step()
        counts = self.counts()
        step()
        self.assertEqual((counts.graph_launches, counts.syncs, counts.gemms), (1, 0, 0))

    def test_a_float_that_changes_is_handed_to_a_replay(self):
        total, x = paddle.zeros([3]), paddle.ones([3])

        @paddle.jit.to_static(full_graph=True)
        def add(x, rate):
            total.add_(x * (rate + 1))
            return total * rate

        for n in range(12):
            assert_array_equal(add(x, n / 2), [(n + 1) * (n / 4 + 1) * n / 2] * 3)
        counts = self.counts()
        add(x, 0.125)
        self.assertEqual(counts.graph_launches, 1)

    def test_a_replayed_function_updates_the_tensors_themselves(self):
        weight, x = paddle.create_parameter([2], "float32"), paddle.ones([2])
        total, start = paddle.zeros([2]), weight.numpy()

        @paddle.jit.to_static(full_graph=True)
        def step(x):
            weight.set_value(weight * 1 + 1)
            total.add_(x)

        for _ in range(5):
            step(x)
        assert_allclose(weight.numpy(), start + 5, rtol=1e-6)
        self.assertEqual(total.tolist(), [5, 5])

    def test_an_eager_step_never_waits(self):
        step = training("gpu", False)
        counts = self.counts()
        step()
        self.assertEqual(counts.syncs, 0)

    def recorded(self, function, dtype="float32"):
        with static.program_guard(main := static.Program()):
            y = function(static.data("x", [2, 2], dtype))
        return lambda x: static.Executor().run(main, {"x": x}, [y])[0]

    def test_a_replay_reports_a_bad_index(self):
        run = self.recorded(lambda x: paddle.arange(4)[x], "int64")
        for n in range(4):
            self.assertEqual(run([[n, 0], [0, 0]])[0, 0], n)
        with self.assertRaisesRegex(IndexError, "got index 4"):
            run([[4, 0], [0, 0]])

    def test_what_cannot_be_captured_still_runs(self):
        calls = []
        counted = paddle.register_op(
            "counted", kernel=lambda xp, x: calls.append(1) or x + 1, replace=True
        )
        self.addCleanup(ops.TABLE.pop, "counted")
        functions = [
            (lambda x: paddle.real(x.astype("complex64") @ x), lambda x: x @ x),
            (lambda x: x[x > 0], lambda x: x[x > 0]),
            (lambda x: paddle.real(paddle.fft.fft(x)), lambda x: np.fft.fft(x).real),
            (counted, lambda x: x + 1),
        ]
        for function, expected in functions:
            run = self.recorded(function)
            for x in integers(4, 2, 2):
                assert_array_equal(run(x), expected(x))
        self.assertEqual(len(calls), 4)

    def test_a_replay_keeps_the_users_stream_and_serves_threads(self):
        run, side, wrong = self.recorded(lambda x: x @ x), cuda.Stream(), []
        with cuda.stream_guard(side):
            for x in integers(3, 2, 2):
                assert_array_equal(run(paddle.to_tensor(x)), x @ x)
            self.assertEqual(cuda.current_stream(), side)

        def work(inputs):
            wrong.append(sum((run(x) != x @ x).any() for x in inputs))

        threads = [threading.Thread(target=work, args=[integers(20, 2, 2)]) for _ in range(3)]
        for action in threading.Thread.start, threading.Thread.join:
            list(map(action, threads))
        self.assertEqual(wrong, [0] * 3)
