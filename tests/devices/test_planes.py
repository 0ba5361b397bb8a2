"""Eager convolutions that leave the channels first."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import paddle
from paddle import ops
from paddle.devices.kernels import planes
from paddle.devices.target import Tuning

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
PAIRS = [st.tuples(*[st.integers(1, most)] * 2) for most in (5, 3, 2)]
PADDING = st.tuples(*[st.tuples(st.integers(0, 2), st.integers(0, 3))] * 2)
IMAGES = st.lists(
    st.tuples(st.integers(1, 2), st.integers(1, 30), st.integers(40, 70)), min_size=1, max_size=3
)


@pytest.fixture(autouse=True, scope="module")
def compiles_everything():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paddle.CPUPlace().device, "tuning", Tuning(least_compiled=0))
        patch.setattr(planes, "_BAND_BYTES", 0)
        yield


def check(shape, filters, dtype="float32", **window):
    """The numbers are small integers, so that every order of summation is exact."""
    random = np.random.default_rng(0)
    x, w, b = (random.integers(-1, 2, each) * 1.0 for each in (shape, filters, filters[:1]))
    tensors = [paddle.to_tensor(y, dtype, stop_gradient=False) for y in (x, w, b)]
    y = ops.conv(*tensors, **window)
    g = random.integers(-1, 2, y.shape) * 1.0
    got = y, *paddle.grad(y, tensors[:2], paddle.to_tensor(g, dtype))
    wanted = (
        ops.conv.reference(x, w, b, **window),
        ops.conv_transposed.reference(g, w, size=shape[2:], **window),
        ops.conv_weight.reference(x, g, kernel=filters[2:], **window),
    )
    for ours, right in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(
            ours.astype("float64"), paddle.to_tensor(right).astype(dtype).astype("float64")
        )


@quick
@given(IMAGES, *PAIRS, PADDING, st.sampled_from(["float32", "float64", "bfloat16"]))
def test_depthwise_on_changing_sizes(images, kernel, stride, dilation, padding, dtype):
    for batch, *sizes in images:
        sides = zip(sizes, kernel, dilation, padding, strict=True)
        assume(all(n + sum(pair) > (k - 1) * d for n, k, d, pair in sides))
        window = {"stride": stride, "padding": padding, "dilation": dilation, "groups": 3}
        check((batch, 3, *sizes), (3, 1, *kernel), dtype, **window)


@pytest.mark.parametrize("shape", [(2, 5, 9, 17), (1, 5, 130, 1), (3, 5, 11, 31), (2, 5, 200)])
def test_pointwise(shape):
    ones = (1,) * (len(shape) - 2)
    check(shape, (7, 5, *ones), stride=ones, padding=((0, 0),) * len(ones), dilation=ones, groups=1)


def test_an_infinite_element_reaches_only_the_taps_that_see_it():
    x, w = paddle.zeros([1, 2, 3, 21]), paddle.ones([2, 1, 1, 2]).requires_grad_()
    x[0, 0, 0, -1] = np.inf
    paddle.nn.functional.conv2d(x, w, groups=2).sum().backward()
    assert w.grad.flatten().tolist() == [0, np.inf, 0, 0]
