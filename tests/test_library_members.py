"""The private and older parts of Paddle's interface that its libraries build on."""

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.base import core, framework


def test_the_tracer_shows_and_restores_the_settings():
    from paddle.amp.auto_cast import amp_global_state, amp_state

    tracer = framework._dygraph_tracer()
    assert tracer._amp_level == core.AmpLevel.O0 and amp_state() is None
    with paddle.amp.auto_cast(custom_black_list=["matmul"], level="O2", dtype="bfloat16"):
        assert tracer._amp_level == core.AmpLevel.O2 and amp_global_state().amp_dtype == "bfloat16"
        state = amp_state()
    with paddle.amp.auto_cast(**state):
        assert tracer._get_amp_op_list() == (set(), {"matmul"})
    with paddle.no_grad():
        tracer._has_grad = True
        assert paddle.is_grad_enabled()


def test_dygraph_only_refuses_a_program_and_allows_to_static():
    double = framework.dygraph_only(lambda x: 2 * x)
    assert paddle.jit.to_static(double, full_graph=True)(paddle.ones([])) == 2
    with paddle.static.program_guard(paddle.static.Program()), pytest.raises(AssertionError):
        double(1)


def test_to_impl_does_not_need_to():
    class Patched(nn.Linear):
        def to(self, dtype):
            return self._to_impl(dtype=dtype, floating_only=True)

    layer = Patched(2, 2)
    layer.register_buffer("count", paddle.zeros([1], "int64"))
    assert (layer.to("float64").weight.dtype, layer.count.dtype) == (paddle.float64, paddle.int64)
    assert layer._to_impl(dtype="float16").count.dtype is paddle.float16


def test_a_layer_can_keep_its_own_weights_out_of_low_precision():
    gate = nn.Linear(2, 2)
    gate._cast_to_low_precision, gate.inner = False, nn.Linear(2, 2)
    paddle.amp.decorate(gate, level="O2", dtype="bfloat16")
    assert (gate.weight.dtype, gate.inner.weight.dtype) == (paddle.float32, paddle.bfloat16)


def test_attention_calls_a_subclasss_projections():
    class Blind(nn.MultiHeadAttention):
        def _prepare_qkv(self, *args):
            q, k, v = super()._prepare_qkv(*args)
            assert q.shape == [1, 2, 3, 2]
            return q, k, 0 * v

    assert not Blind(4, 2)(paddle.randn([1, 3, 4])).any()


def test_an_optimizer_calls_a_subclasss_clipping():
    class Halved(nn.ClipGradByGlobalNorm):
        def _dygraph_clip(self, params_grads):
            return [(p, grad / 2) for p, grad in params_grads]

    p = framework.EagerParamBase.from_tensor(paddle.ones([1]))
    p._set_grad_ivar(paddle.ones([1]))
    paddle.optimizer.SGD(1.0, [p], grad_clip=Halved(100.0)).step()
    assert float(p) == 0.5


def test_a_subclass_of_adam_can_reshape_its_state():
    class Shared(paddle.optimizer.AdamW):
        def _add_moments_pows(self, p):
            self._add_accumulator(self._moment2_acc_str, p, shape=[1], type=None, device="cpu")

        def _append_optimize_op(self, block, param_and_grad):
            assert isinstance(block, paddle.pir.Block)
            p, grad = param_and_grad
            self._get_accumulator_master("moment2", p).add_(nn.clip._squared_l2_norm(grad))

    p = framework.EagerParamBase.from_tensor(paddle.ones([3]), name="p")
    optimizer = Shared(parameters=[p])
    optimizer._apply_optimize(None, None, [(p, paddle.full([3], 2.0))])
    assert optimizer.state_dict()["p_moment2_0"].tolist() == [12]


def test_clearing_a_tensor_leaves_those_that_share_it():
    x, y = paddle.arange(3.0), paddle.zeros([1])
    x._unsafe_share_buffer_to(y)
    x._clear_data()
    assert not x._is_initialized() and y.tolist() == [0, 1, 2] and y._holder_size() == 12


@pytest.mark.parametrize("uniform", [False, True])
def test_older_initializers(uniform):
    init = nn.initializer
    for make, variance in (init.MSRAInitializer, 2 / 100), (init.XavierInitializer, 2 / 300):
        first, second = (nn.Linear(100, 200, make(uniform, seed=5)).weight.numpy() for _ in "ab")
        assert first.var() == pytest.approx(variance, rel=0.05) and (first == second).all()
        assert (abs(first).max() < 1.001 * np.sqrt(3 * variance)) == uniform


def test_compat_has_pytorchs_results():
    compat, x = paddle.compat, paddle.to_tensor([[3.0, 1, 2, 5], [0, 7, 7, 4]], stop_gradient=False)
    assert [part.shape for part in compat.split(x, 3, dim=-1)] == [[2, 3], [2, 1]]
    assert [part.tolist() for part in compat.max(x, 1)] == [[5, 7], [3, 1]]
    assert compat.min(x) == 0 and compat.min(x[0], x[1]).tolist() == [0, 1, 2, 4]
    assert compat.median(x, 1).values.tolist() == [2, 4] and compat.nanmedian(x[0]) == 2
    assert compat.sort(x, descending=True).indices.tolist() == [[3, 0, 2, 1], [1, 2, 3, 0]]
    assert compat.unique(x[1], return_counts=True)[1].tolist() == [1, 1, 2]
    assert float(compat.slogdet(x[:, :2]).logabsdet) == pytest.approx(np.log(21))
    assert compat.equal(x, x) is True and compat.equal(x, x[0]) is False
    assert paddle.grad(compat.max(x, 1).values, x)[0][1].tolist() == [0, 1, 0, 0]


def test_settings_have_pytorchs_names_too():
    pool = nn.AdaptiveAvgPool2D(1)
    pool.output_size = 2
    assert pool(paddle.ones([1, 1, 4, 4])).shape == [1, 1, 2, 2]
    assert nn.Embedding(3, 2, 1).padding_idx == nn.GLU(1).dim == nn.Softshrink(1).lambd == 1
    assert nn.Fold(4, 2).kernel_size == nn.PairwiseDistance().norm == 2


def test_unpooling_takes_its_size_in_the_call():
    pooled, indices = nn.functional.max_pool2d(paddle.ones([1, 1, 5, 5]), 2, return_mask=True)
    assert nn.MaxUnPool2D(2)(pooled, indices, [5, 5]).shape == [1, 1, 5, 5]
