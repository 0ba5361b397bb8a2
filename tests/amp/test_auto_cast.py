import asyncio
import threading

import numpy as np
import pytest

import paddle
from paddle import amp, ops, static

F16, BF16, F32, F64 = paddle.float16, paddle.bfloat16, paddle.float32, paddle.float64


@pytest.fixture(params=["eager", "static"])
def make(request):
    """Makes a 2x2 tensor of a dtype, in each mode."""
    if request.param == "static":
        paddle.enable_static()
    return lambda dtype=F32: paddle.ones([2, 2], dtype)


@pytest.fixture
def register():
    before = set(ops.TABLE)
    yield paddle.register_op
    for name in set(ops.TABLE) - before:
        del ops.TABLE[name]
    ops.core.table.drop_caches()


@pytest.mark.parametrize("half", [F16, BF16])
@pytest.mark.parametrize(
    ("options", "expected"),
    [  # matmul(f, f), exp(h), tanh(h), tanh(f), h + f, embedding(h)
        ({"level": "O0"}, "fhhffh"),
        ({"enable": False}, "fhhffh"),
        ({"level": "OD"}, "hfffff"),
        ({"level": "O1"}, "hfhfff"),
        ({"level": "o1", "use_promote": False}, "hfhfff"),
        ({"level": "O2"}, "hhhfff"),
        ({"level": "O2", "use_promote": False}, "hhhhhf"),
        ({"custom_white_list": ["elementwise_add", "exp", "lookup_table_v2"]}, "hhhfhh"),
        ({"custom_black_list": ("matmul_v2", "tanh"), "level": "O2"}, "fhffff"),
    ],
)
def test_each_level_casts_as_documented(make, half, options, expected):
    f, h, ids = make(), make(half), make("int64")
    with amp.auto_cast(dtype=half.label, **options):
        results = [f @ f, h.exp(), h.tanh(), f.tanh(), h + f]
        results.append(paddle.nn.functional.embedding(ids, h))
    assert [x.dtype for x in results] == [half if letter == "h" else F32 for letter in expected]


def test_any_float32_operand_promotes_but_a_number_does_not(make):
    h, scale = make(F16), paddle.full([], 65536.0)
    with amp.auto_cast():
        assert (h * scale).dtype is F32
        assert (h * 2.0).dtype is F16
        assert paddle.concat([h, make()]).dtype is F32
        assert (h + make(BF16)).dtype is F32


def test_a_norm_follows_its_input_at_o2(make):
    with amp.auto_cast(level="O2"):
        y = paddle.nn.functional.layer_norm(make(F16), [2], paddle.ones([2]), paddle.zeros([2]))
    assert y.dtype is F16


def test_doubles_integers_and_explicit_dtypes_are_left_alone(make):
    with amp.auto_cast(level="O2", use_promote=False):
        assert (make(F64) @ make(F64)).dtype is F64
        assert (make("int32") + make("int32")).dtype is paddle.int32
        assert make().astype(F64).dtype is F64
        assert make().reshape([4]).dtype is F32
        assert paddle.zeros_like(make()).dtype is F32


def test_an_operand_beside_a_double_is_not_rounded():
    x, y = paddle.full([1, 1], 1.0001), paddle.ones([1, 1], F64)
    with amp.auto_cast():
        assert (x @ y).item() == x.item()


def test_writes_keep_the_other_elements_exact():
    x = paddle.to_tensor([1.0001, 2.0001, 3.0001, 4.0001])
    mask, last = paddle.to_tensor([False, True, False, False]), x[3].item()
    with amp.auto_cast(level="O2", use_promote=False):
        x[0] = 5.0
        x[mask] = 6.0
        x[[2]] = 7.0
        x.add_(paddle.zeros([4]))
    assert x.tolist() == [5, 6, 7, last]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_float32_parameters_get_the_same_float32_gradients_in_both_modes(dtype):
    data = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")
    start = paddle.nn.initializer.Assign(np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3))

    def build(x, enable=True):
        layer = paddle.nn.Linear(4, 3, weight_attr=paddle.ParamAttr(initializer=start))
        with amp.auto_cast(enable, dtype=dtype):
            hidden = layer(x)
            loss = hidden.tanh().square().mean()
        assert (hidden.dtype.label, loss.dtype) == (dtype if enable else "float32", F32)
        return layer, loss

    grads = []
    for enable in (False, True):
        layer, loss = build(paddle.to_tensor(data), enable)
        loss.backward()
        grads.append(layer.weight.grad.numpy())
    paddle.enable_static()
    layer, loss = build(static.data("x", [None, 4]))
    (grad,) = static.gradients(loss, layer.weight)
    static.Executor().run(static.default_startup_program())
    grads += static.Executor().run(feed={"x": data}, fetch_list=[grad])
    exact, eager, recorded = grads
    assert eager.dtype == recorded.dtype == np.float32
    assert not np.array_equal(eager, exact)
    np.testing.assert_allclose(eager, exact, atol=5e-3)
    np.testing.assert_allclose(recorded, eager, atol=3e-3)


def test_a_parameter_made_inside_stays_float32(make):
    with amp.auto_cast(level="O2", use_promote=False):
        assert paddle.nn.Linear(2, 2).weight.dtype is F32


@pytest.mark.parametrize(
    ("amp_class", "at_o1", "at_o2"),
    [("white", [F16, F16], [F16, F16]), ("black", [F32, F32], [F32, F16])]
    + [("always_black", [F32, F32], [F32, F32]), (None, [F32, F32], [F32, F16])],
)
def test_a_user_op_has_its_class(make, register, amp_class, at_o1, at_o2):
    # exp is black, which counts only if the composition has no class.
    grow = register("grow", composition=lambda x: paddle.exp(x), amp=amp_class)
    for level, expected in ("O1", at_o1), ("O2", at_o2):
        with amp.auto_cast(level=level):
            assert [grow(make()).dtype, grow(make(F16)).dtype] == expected


@pytest.mark.parametrize("level", ["OD", "O1", "O2"])
@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("lists", [{}, {"custom_black_list": {"tanh"}}])
def test_a_composition_of_no_class_gives_what_its_function_gives(register, level, dtype, lists):
    def gate(x):
        return paddle.tanh(x @ x)

    def softly(x, gate=gate):
        return paddle.log(paddle.exp(gate(x) * 12).sum(-1))  # too large for float16

    inner = register("gate", composition=gate)
    outer = register("softly", composition=lambda x: softly(x, inner))
    outcomes = []
    for function in softly, outer, paddle.jit.to_static(lambda x: outer(x), full_graph=True):
        x = paddle.to_tensor([[2, 0.5], [0.25, 1]], dtype, stop_gradient=False)
        with amp.auto_cast(level=level, **lists):
            y = function(x)
        outcomes.append((y, *paddle.grad(y, x)))
    for outcome in outcomes[1:]:
        for got, expected in zip(outcome, outcomes[0], strict=True):
            assert got.dtype is expected.dtype
            np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=1e-2)


def test_a_redefined_op_is_decided_afresh(make, register):
    for amp_class, dtype in ("white", F16), ("black", F32):
        twice = register("twice", kernel=lambda xp, x: x + x, amp=amp_class, replace=True)
        with amp.auto_cast():
            assert twice(make()).dtype is dtype


def test_an_op_without_half_types_runs_in_float32(make, register):
    picky = register("picky", kernel=lambda xp, x: -x, dtypes=["float32"], amp="white")
    with amp.auto_cast():
        assert picky(make()).dtype is picky(make(F16)).dtype is F32


def test_the_lists_follow_the_table(register):
    register("fast", kernel=lambda xp, x: -x, amp="white", legacy_names=["fast_v2"])
    register("frail", kernel=lambda xp, x: -x, amp="black", dtypes=["float32"])
    assert {"fast", "fast_v2"} <= amp.white_list()["bfloat16"]["O2"]
    black = amp.black_list()["float16"]
    assert ["frail" in black[level] for level in ("OD", "O1", "O2")] == [False, True, False]
    lists = static.amp.CustomOpLists(custom_black_list=["fast"])
    assert {"fast", "fast_v2", "frail"} <= lists.black_list - lists.white_list
    assert "frail" in lists.unsupported_list


def test_a_decorated_function_may_be_called_again(make):
    @amp.amp_guard(dtype="bfloat16")
    def square(x):
        return x @ x

    assert [square(make()).dtype for _ in range(2)] == [BF16, BF16]
    assert not amp.is_autocast_enabled()


def test_autocast_takes_pytorchs_parameters(make):
    with amp.autocast("cpu", paddle.bfloat16):
        assert (make() @ make()).dtype is BF16


def test_other_threads_and_tasks_are_unaffected():
    x, seen = paddle.ones([2, 2]), []
    with amp.auto_cast():
        thread = threading.Thread(target=lambda: seen.append((x @ x).dtype))
        thread.start()
        thread.join()

    async def product(enable):
        with amp.auto_cast(enable):
            await asyncio.sleep(0)
            return (x @ x).dtype

    async def both():
        return await asyncio.gather(product(True), product(False))

    assert seen + asyncio.run(both()) == [F32, F16, F32]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"level": "O3"}, ValueError, "level 'O3'"),
        ({"dtype": "float32"}, ValueError, "float16 or bfloat16"),
        ({"custom_white_list": "add"}, TypeError, "list of op names"),
        ({"custom_black_list": [paddle.add]}, TypeError, "list of op names"),
        ({"custom_white_list": ["conv9d"], "custom_black_list": ["conv9d"]}, ValueError, "overlap"),
        (
            {"custom_white_list": ["add"], "custom_black_list": ["elementwise_add"]},
            ValueError,
            "overlap",
        ),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message), amp.auto_cast(**options):
        pass
    assert not amp.is_autocast_enabled()
