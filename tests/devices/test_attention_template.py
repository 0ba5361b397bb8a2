"""The attention template against the op's reference, over sizes, strides, masks and options."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle
from paddle import ops
from paddle.devices.kernels import attention
from paddle.nn.functional import scaled_dot_product_attention
from paddle.testing.running import run_expanded

CPU = paddle.CPUPlace()
pytestmark = pytest.mark.skipif(
    not CPU.device.backend().target.dots, reason="this processor leaves products to BLAS"
)


@pytest.fixture
def launches(monkeypatch):
    paddle.set_device("cpu")
    noted, launch = [], attention.launch
    monkeypatch.setattr(attention, "launch", lambda *x: noted.append(x) or launch(*x))
    return noted


def attend(*arrays, **attrs):
    return run_expanded(functools.partial(ops.attention, **attrs), arrays, CPU, native=True)[0]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([8, 15, 16, 17, 48, 49, 101]),
    st.sampled_from([1, 7, 64, 65, 150]),
    *[st.sampled_from([1, 5, 16, 23, 40])] * 2,
    st.sampled_from([None, None, 0, -20, 30, 10**12]),
    st.sampled_from([None, "keys", "queries", "all", "float", "integer"]),
    st.booleans(),
    st.booleans(),
)
def test_it_gives_the_reference(length, count, depth, breadth, diagonal, masks, double, turned):
    random, dtype = np.random.default_rng(0), np.float64 if double and not masks else np.float32
    shapes = (2, length, 4, depth), (2, count, 2, depth), (2, count, 2, breadth)
    arrays = [random.normal(size=shape).astype(dtype) for shape in shapes]
    arrays = [x.T.copy().T if turned else x[:, ::-1] for x in arrays]
    if masks:
        shape = {"keys": (2, 1, 1, count), "queries": (length, 1)}.get(masks, (4, length, count))
        mask = random.normal(size=shape)
        arrays.append({"float": mask, "integer": (mask > 0) * 256}.get(masks, mask > -0.5))
    shown = diagonal and min(diagonal, count)
    others = (x != 0 if x.dtype.kind == "i" else x for x in arrays[1:])
    wanted = ops.attention.reference(arrays[0].astype("d"), *others, diagonal=shown)
    np.testing.assert_allclose(
        attend(*arrays, diagonal=diagonal), wanted, atol=200 * np.finfo(dtype).eps
    )


@pytest.mark.parametrize("kind", [float, paddle.to_tensor])
def test_a_scale_and_a_cap(kind, launches):
    q, k, v = np.random.default_rng(0).normal(size=(3, 1, 20, 2, 8)).astype("f") * 3
    tensors = map(paddle.Tensor, (q, k, v))
    got = ops.attention(*tensors, None, kind(0.3), cap=2.5)
    np.testing.assert_allclose(got, ops.attention.reference(q, k, v, None, 0.3, cap=2.5), atol=1e-5)
    assert len(launches) == 1


def test_scores_far_apart_hidden_nans_and_hidden_rows():
    q, k, v = np.random.default_rng(0).normal(size=(3, 1, 200, 1, 4)).astype("f")
    k[0, 100], k[0, 7], q[0, 5] = 1e4, np.nan, np.nan
    mask = np.ones((200, 200), bool)
    mask[:, 7] = mask[9] = mask[11, :130] = False
    got = attend(q, k, v, mask)[0, :, 0]
    scores = np.where(mask, q[0, :, 0].astype("d") @ k[0, :, 0].T / 2, -np.inf)[10:]
    weights = np.exp(scores - scores.max(1, keepdims=True))
    assert np.isnan(got[5]).all() and np.isnan(got).sum() == 4 and not got[9].any()
    np.testing.assert_allclose(got[10:], weights @ v[0, :, 0] / weights.sum(1)[:, None], atol=1e-4)


def test_a_query_has_the_same_bits_among_any_others():
    q, k, v = np.random.default_rng(0).normal(size=(3, 1, 131, 2, 24)).astype("f")
    whole = attend(q, k, v, diagonal=0)
    np.testing.assert_array_equal(attend(q[:, 70:90], k, v, diagonal=70), whole[:, 70:90])


def test_long_causal_sequences_of_any_length_share_a_plan(launches):
    with paddle.no_grad():
        f = paddle.jit.to_static(lambda x: scaled_dot_product_attention(x, x, x, is_causal=True))
        for length in range(100, 400, 23):
            x = paddle.randn([1, length, 2, 8])
            wanted = ops.attention.reference(*[x.numpy()] * 3, diagonal=0)
            np.testing.assert_allclose(f(x), wanted, atol=1e-5)
    assert len(launches) == 2


def test_a_compiled_step_keeps_the_weights_for_its_gradient(launches):
    def step(x):
        return paddle.grad(scaled_dot_product_attention(x, x, x).square().sum(), x)[0]

    x = paddle.randn([1, 37, 2, 8]).requires_grad_()
    got = paddle.jit.to_static(step, full_graph=True)(x)
    assert not launches
    np.testing.assert_allclose(got, step(x), atol=1e-4)
    assert launches
