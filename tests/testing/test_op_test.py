import numpy as np
import pytest

import paddle
from paddle import ops
from paddle.engine.tensor.modes import current_mode
from paddle.testing import op_test
from paddle.testing.op_test import convert_float_to_uint16, convert_uint16_to_float

X = np.random.default_rng(1).uniform(0.5, 2, (3, 4))
WAYS = {"in eager mode": "Eager", "as a Program": "Program", "as primitives": "Tracer"}


def case(api=None, inputs=None, outputs=None, **attributes):
    test = op_test.OpTest()
    vars(test).update(attributes, python_api=api, inputs=inputs or {"X": X}, outputs=outputs or {})
    return test


def only(way, wrong, right):
    """A function that is wrong in one way of running alone."""
    return lambda x: (wrong if type(current_mode()).__name__ == WAYS[way] else right)(x)


@pytest.fixture
def register():
    before = set(ops.TABLE)
    yield paddle.register_op
    for name in set(ops.TABLE) - before:
        del ops.TABLE[name]


@pytest.fixture
def square_with(register):
    return lambda gradient, **facts: register(
        "my_square", kernel=lambda xp, x: x * x, gradient=gradient, **facts
    )


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda x: x.tanh() + 1e-3, "Not equal to tolerance"),
        (lambda x: x.tanh().reshape([1, 3, 4]), r"got shape \[1, 3, 4\]"),
        (lambda x: x.tanh().astype("float32"), "got dtype float32"),
    ],
)
def test_a_wrong_output_fails_in_each_way(static, way, wrong, message):
    if static:
        paddle.enable_static()
    test = case(only(way, wrong, paddle.tanh), outputs={"Out": np.tanh(X)})
    with pytest.raises(AssertionError, match=f"(?s)output Out is wrong {way}.*{message}"):
        test.check_output(check_prim_pir=True)
    assert paddle.in_dynamic_mode() is not static


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_a_wrong_gradient_fails_in_each_way(square_with, way, dtype):
    x = convert_float_to_uint16(X) if dtype == "bfloat16" else X.astype(dtype)
    wrong = square_with(lambda g, out, x: g * x * 2.2)
    case(paddle.square, {"X": x}, {"Out": x}).check_grad(["X"], "Out", check_prim_pir=True)
    test = case(only(way, wrong, paddle.square), {"X": x}, {"Out": x})
    with pytest.raises(AssertionError, match=f"gradient of X is wrong {way}"):
        test.check_grad(["X"], "Out", check_prim_pir=True)


@pytest.mark.parametrize(
    "gradient",
    [False, lambda g, out, x: g[::-1] * x * 2, lambda g, out, x: g * float("nan")],
    ids=["missing", "misplaced", "nan"],
)
def test_subtler_wrong_gradients_fail(square_with, gradient):
    square_with(gradient)
    with pytest.raises(AssertionError, match="gradient of X is wrong"):
        case(outputs={"Out": X * X}, op_type="my_square").check_grad("X", "Out")


def test_at_a_jump_or_a_corner_only_a_real_slope_is_right(register):
    x = np.array([-1.0, 0.0, 1.0, 1e-6])
    for api in paddle.floor, paddle.abs, paddle.nn.functional.relu:
        case(api, {"X": x}, {"Out": x}).check_grad(["X"], "Out")
    step = register("step", kernel=lambda xp, x: xp.floor(x), gradient=lambda g, out, x: g)
    with pytest.raises(AssertionError, match="gradient of X is wrong"):
        case(step, {"X": x}, {"Out": x}).check_grad(["X"], "Out")


def test_the_gradient_tolerance_is_honoured(square_with):
    test = case(square_with(lambda g, out, x: g * x * 2.02), outputs={"Out": X * X})
    test.check_grad(["X"], "Out", max_relative_error=0.02)
    with pytest.raises(AssertionError):
        test.check_grad(["X"], "Out")


def test_the_step_is_honoured():
    test = case(paddle.exp, outputs={"Out": np.exp(X)})
    test.check_grad(["X"], "Out", max_relative_error=1e-8, atol=0)
    with pytest.raises(AssertionError):
        test.check_grad(["X"], "Out", numeric_grad_delta=0.3)


def test_an_op_without_doubles_is_differenced_in_float32(square_with):
    square = square_with(lambda g, out, x: g * x * 2, dtypes=["float32"])
    case(square, {"X": X.astype("float32")}, {"Out": X * X}).check_grad(["X"], "Out")


def test_complex_gradients():
    z = X + 1j * X[::-1]
    case(paddle.multiply, {"X": z, "Y": z * z}, {"Out": z**3}).check_grad(["X", "Y"], "Out")


def test_user_defined_gradients_are_of_the_mean_or_of_the_given_weights():
    test, weights = case(paddle.square, outputs={"Out": X * X}), X[::-1]
    test.check_grad(["X"], "Out", user_defined_grads=[2 * X / X.size])
    test.check_grad(["X"], "Out", user_defined_grad_outputs=[weights])
    options = {"user_defined_grads": [2 * X * weights], "user_defined_grad_outputs": [weights]}
    test.check_grad(["X"], "Out", **options)
    with pytest.raises(AssertionError, match="gradient of X"):
        test.check_grad(["X"], "Out", user_defined_grads=[2 * X])
    with pytest.raises(ValueError, match="got 2 user_defined_grads"):
        test.check_grad(["X"], "Out", user_defined_grads=[X, X])


def test_a_small_wrong_gradient_is_not_lost_in_the_tolerance():
    x = np.ones((300, 300))
    with pytest.raises(AssertionError, match="gradient of X"):
        case(paddle.square, {"X": x}, {"Out": x}).check_grad(
            ["X"], "Out", user_defined_grads=[3 * x / x.size]
        )


def test_no_grad_set_stops_gradients():
    stopped = []

    def product(x, y):
        stopped.append((x.stop_gradient, y.stop_gradient))
        return x * y

    test = case(product, {"X": X, "Y": X}, {"Out": X * X})
    test.check_grad(["X"], "Out", no_grad_set={"Y"})
    assert stopped[-2:] == [(False, True)] * 2
    with pytest.raises(ValueError, match="outside no_grad_set"):
        test.check_grad(["Y"], "Out", no_grad_set={"Y"})
    with pytest.raises(ValueError, match="got 'Z'"):
        test.check_grad(["Z"], "Out")


def test_output_tolerances_and_nan():
    test = case(paddle.tanh, outputs={"Out": np.tanh(X) + 1e-3})
    test.check_output(atol=2e-3)
    test.check_output(rtol=5e-3)
    test.atol = 2e-3
    test.check_output()
    test = case(paddle.log, {"X": -X}, {"Out": np.full_like(X, np.nan)})
    test.check_output(equal_nan=True)
    with pytest.raises(AssertionError):
        test.check_output()


def test_integers_are_exact():
    x = np.array([2**60])
    with pytest.raises(AssertionError):
        case(paddle.abs, {"X": x}, {"Out": x + 1}).check_output()


def test_outputs_may_be_left_unchecked_but_not_missing():
    outputs = {"Out": np.tanh(X), "Extra": X, "XShape": X}
    case(paddle.tanh, outputs=outputs).check_output(no_check_set=["Extra", "XShape"])
    case(paddle.tanh, outputs=outputs, python_out_sig=["Out"]).check_output()
    with pytest.raises(AssertionError, match="none for Extra"):
        case(paddle.tanh, outputs=outputs).check_output()
    with pytest.raises(AssertionError, match="got 2 results"):
        case(lambda x: (x, x), outputs={"Out": X}).check_output()
    with pytest.raises(ValueError, match="no output left"):
        case(paddle.tanh).check_output()


def test_inputs_go_by_name_or_else_in_order():
    case(paddle.subtract, {"Y": X, "X": 3 * X}, {"Out": 2 * X}).check_output()
    case(paddle.subtract, {"Left": 3 * X, "Right": X}, {"Out": 2 * X}).check_output()


@pytest.mark.parametrize(
    ("options", "flags", "error", "message"),
    [
        ({"api": paddle.tanh}, {"check_pear": True}, TypeError, "check_pear"),
        ({"api": paddle.tanh, "attrs": {"slope": 2}}, {}, ValueError, "slope"),
        ({"api": paddle.tanh, "inputs": {"X": X, "Y": X}}, {}, ValueError, "'Y'"),
        ({"api": paddle.tanh, "inputs": {"X": (X, [[1, 2]])}}, {}, ValueError, "LoD"),
        ({"op_type": "tanh_v9"}, {}, ValueError, "tanh_v9"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, flags, error, message):
    with pytest.raises(error, match=message):
        case(outputs={"Out": np.tanh(X)}, **options).check_output(**flags)


def test_flags_choose_the_ways():
    outputs = {"Out": np.tanh(X)}
    case(only("as primitives", paddle.exp, paddle.tanh), outputs=outputs).check_output()
    test = case(only("in eager mode", paddle.exp, paddle.tanh), outputs=outputs)
    test.check_output(check_dygraph=False, check_pir=True, check_cinn=True)
    test = case(paddle.exp, outputs=outputs, public_python_api=paddle.tanh)
    test.check_output(only_check_prim=True)


def test_bfloat16_bits():
    bits = convert_float_to_uint16([[1.0, -2.0], [0.9999, np.inf]])
    assert bits.dtype == np.uint16 and bits.tolist() == [[0x3F80, 0xC000], [0x3F7F, 0x7F80]]
    assert convert_uint16_to_float(bits).tolist() == [[1, -2], [255 / 256, np.inf]]
    assert convert_uint16_to_float(convert_float_to_uint16(1.5)) == 1.5
    assert convert_uint16_to_float(paddle.full([1], 1.5, "bfloat16").numpy()) == 1.5


def test_skipping_the_gradient_check_needs_a_reason():
    assert op_test.skip_check_grad_ci("integers only")(type("Test", (), {})).no_need_check_grad
    with pytest.raises(TypeError, match="reason"):
        op_test.skip_check_grad_ci()
