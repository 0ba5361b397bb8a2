"""The cuDNN overrides. Plain unittest, for a real GPU with cuDNN or for the doubles."""

import functools
import importlib.util
import itertools
import unittest
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import ops, static
from paddle.device import cuda
from paddle.testing import check_op
from paddle.testing.running import run_eagerly, run_recorded

if not (cuda.is_available() and importlib.util.find_spec("cudnn")):
    raise unittest.SkipTest("needs a GPU and cuDNN")

import cudnn

RANDOM, CPU, GPU = np.random.default_rng(0), paddle.CPUPlace(), paddle.CUDAPlace(0)
HALVES = paddle.float16, paddle.bfloat16


def integers(*shape, dtype=paddle.float32):
    return RANDOM.integers(-2, 3, shape).astype(dtype.numpy)


def heads(length=5, count=7, size=16, dtype=paddle.float16):
    shapes = (2, length, 4, size), (2, count, 2, size), (2, count, 2, size)
    return [RANDOM.standard_normal(shape).astype(dtype.numpy) for shape in shapes]


def with_gradients(function):
    def results(*tensors):
        for x in tensors:
            x.stop_gradient = False
        out = function(*tensors)
        return out, *paddle.grad(out, tensors, out.detach().sign())

    return results


class WithCuDNN(unittest.TestCase):
    def setUp(self):
        self.enterContext(static.scope_guard(static.Scope()))
        self.runs, execute = 0, cudnn.pygraph.execute

        def counted(*args, **kwargs):
            self.runs += 1
            return execute(*args, **kwargs)

        self.enterContext(mock.patch.object(cudnn.pygraph, "execute", counted))

    def assert_as_on_cpu(self, function, *arrays, tolerance=1e-4, runs=(run_eagerly,)):
        expected = run_eagerly(function, arrays, CPU)
        for run in runs:
            for got, wanted in zip(run(function, arrays, GPU), expected, strict=True):
                self.assertEqual(got.dtype, wanted.dtype)
                assert_allclose(got.astype(float), wanted.astype(float), tolerance, tolerance)

    def assert_attends(self, *arrays, rest=(), **attrs):
        wide = [x if x.dtype == bool else x.astype(float) for x in arrays]
        expected = ops.attention.reference(*wide, *rest, **attrs)
        (got,) = run_eagerly(lambda *given: ops.attention(*given, *rest, **attrs), arrays, GPU)
        assert_allclose(got.astype(float), expected, 3e-2, 3e-2)


class TestUse(WithCuDNN):
    """Calls that cuDNN should have a plan for on any recent GPU."""

    def test_a_convolution_and_both_its_gradients(self):
        for dtype in paddle.float32, *HALVES:
            with self.subTest(dtype):
                self.runs, arrays = 0, [integers(8, 8, n, n, dtype=dtype) for n in (4, 2)]
                run_eagerly(with_gradients(functools.partial(F.conv2d, padding=1)), arrays, GPU)
                self.assertEqual(self.runs, 3)

    def test_its_version_is_known(self):
        major, minor, patch = map(int, paddle.version.cudnn().split("."))
        self.assertEqual(10000 * major + 100 * minor + patch, cudnn.backend_version())

    def test_attention(self):
        for dtype, causal in itertools.product(HALVES, (False, True)):
            with self.subTest(dtype, causal=causal):
                self.runs = 0
                attend = functools.partial(F.scaled_dot_product_attention, is_causal=causal)
                for run in run_eagerly, run_recorded:
                    run(attend, heads(64, 64, 64, dtype), GPU)
                self.assertEqual(self.runs, 2)

    def test_the_gradient_of_attention(self):
        for run in run_eagerly, run_recorded:
            self.runs = 0
            run(with_gradients(ops.attention), heads(64, 64, 64), GPU)
            self.assertEqual(self.runs, 3)  # forward, forward with its totals, and backward

    def test_a_replay_has_the_kernels_in_its_graph(self):
        def model(x, weight):
            y = F.conv2d(x, weight, data_format="NHWC", padding=1)
            return F.scaled_dot_product_attention(y, y, y, scale=2**-8)

        shapes, main = [(2, 8, 2, 8), (64, 8, 3, 3)], static.Program()
        paddle.enable_static()
        with static.program_guard(main):
            out = model(*(static.data(n, s, "float16") for n, s in zip("xw", shapes, strict=True)))
        paddle.disable_static()
        executor = static.Executor(GPU)
        for _ in range(4):
            arrays = [integers(*shape, dtype=paddle.float16) for shape in shapes]
            (got,) = executor.run(main, dict(zip("xw", arrays, strict=True)), [out])
            assert_allclose(got, run_eagerly(model, arrays, CPU)[0], 3e-2, 0.1)
        self.assertEqual(self.runs, 4)  # two as they come, and two into the graph


class TestResults(WithCuDNN):
    def test_the_samples(self):
        for op in ops.conv, ops.conv_transposed, ops.conv_weight:
            with self.subTest(op):
                check_op(op, dtypes=["bfloat16", "float64"], place=GPU)

    def test_every_rank_and_layout_with_gradients(self):
        for rank, last, op in itertools.product((1, 2, 3), (0, 1), (ops.conv, ops.conv_transposed)):
            window = {"stride": (2, 1, 1), "dilation": (1, 2, 1), "padding": ((1, 1),) * 3}
            window = {name: value[:rank] for name, value in window.items()}
            window |= {"groups": 2, "last": bool(last)}
            sizes, steps, kernel = (5, 4, 2)[:rank], (3, 4, 4)[:rank], (3, 2, 1)[:rank]
            read, made = (4, 6) if op is ops.conv else (6, 4)
            if op is ops.conv_transposed:
                window["size"], sizes = sizes, steps
            x = integers(2, *sizes, read) if last else integers(2, read, *sizes)
            with self.subTest(op, rank=rank, last=last):
                function = with_gradients(functools.partial(op, **window))
                arrays = x, integers(6, 2, *kernel), integers(made)
                self.assert_as_on_cpu(function, *arrays, runs=(run_eagerly, run_recorded))

    def test_uneven_padding_has_the_right_gradients(self):
        window = {"stride": (1,), "dilation": (1,), "padding": ((0, 1),), "groups": 2}
        function = with_gradients(functools.partial(ops.conv, **window))
        self.assert_as_on_cpu(function, integers(2, 6, 4), integers(4, 3, 2))

    def test_views_that_are_strided_or_misaligned(self):
        def convolve(x, weight):
            return F.conv2d(x[1:].reshape([2, 3, 4, 5]), weight.transpose([1, 0, 3, 2]))

        both = run_eagerly, run_recorded
        self.assert_as_on_cpu(convolve, integers(121), integers(3, 4, 2, 3), runs=both)

    def test_float32_keeps_every_bit(self):
        x = np.full((8, 32, 4, 4), 1 + 2**-15, np.float32)
        (got,) = run_eagerly(F.conv2d, [x, np.ones((32, 32, 1, 2), np.float32)], GPU)
        assert_array_equal(got, 64 * x[..., 1:])

    def test_half_types_accumulate_in_float32(self):
        for dtype in HALVES:
            x, weight = (np.ones((n, 4096, 1, 1), dtype.numpy) for n in (2, 8))
            assert_array_equal(run_eagerly(F.conv2d, [x, weight], GPU)[0].astype(float), 4096)

    def test_attention_with_each_diagonal_and_scale(self):
        for diagonal, dtype in zip((None, 0, 2, 6), itertools.cycle(HALVES)):
            for scale in None, 0.5, -0.5:
                with self.subTest(diagonal=diagonal, scale=scale):
                    self.assert_attends(*heads(dtype=dtype), rest=(None, scale), diagonal=diagonal)
        evenly = functools.partial(ops.attention, scale=0.0, diagonal=0)
        self.assert_as_on_cpu(evenly, *heads(), tolerance=3e-2)

    def test_attention_has_its_gradients(self):
        both = run_eagerly, run_recorded
        for diagonal, scale in (None, None), (0, 0.3), (2, -0.3), (None, 0.0):
            with self.subTest(diagonal=diagonal, scale=scale):
                attend = functools.partial(ops.attention, scale=scale, diagonal=diagonal)
                self.assert_as_on_cpu(with_gradients(attend), *heads(), tolerance=3e-2, runs=both)

    def test_other_calls_run_the_composition(self):
        self.assert_attends(*heads(dtype=paddle.float32))
        self.assert_attends(*heads(size=3))
        self.assert_attends(*heads(7, 5), diagonal=-2)
        self.assert_attends(*heads(), diagonal=1)
        self.assert_attends(*heads(), cap=2)
        self.assert_attends(*heads(), RANDOM.random((5, 7)) < 0.5)
        self.assert_attends(*heads(), rest=(None, None, 7, 0.25))
        window = {"stride": (1,), "dilation": (1,), "groups": 1}
        cropping = functools.partial(ops.conv, padding=((-1, 0),), **window)
        self.assert_as_on_cpu(cropping, integers(2, 3, 6), integers(4, 3, 2))
        self.assert_as_on_cpu(F.conv1d, integers(0, 3, 6), integers(4, 3, 2))
        self.assertEqual(self.runs, 0)

    def test_a_call_that_has_no_plan_runs_the_composition_and_is_planned_once(self):
        refusal = cudnn.cudnnGraphNotSupportedError("no engine")
        with mock.patch.object(cudnn.pygraph, "build_plans", side_effect=refusal) as build:
            for _ in range(2):
                self.assert_as_on_cpu(F.conv2d, integers(1, 8, 3, 7), integers(8, 8, 2, 2))
        self.assertEqual((build.call_count, self.runs), (1, 0))

    def test_each_gpu_and_stream(self):
        x, weight = integers(2, 3, 4, 4), integers(4, 3, 2, 2)
        (expected,) = run_eagerly(F.conv2d, [x, weight], CPU)
        for place in map(paddle.CUDAPlace, range(min(cuda.device_count(), 2))):
            with cuda.stream_guard(cuda.Stream(place)):
                assert_allclose(run_eagerly(F.conv2d, [x, weight], place)[0], expected, atol=1e-4)
