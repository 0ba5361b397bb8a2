"""What test files use beside OpTest's two checks."""

import subprocess
import sys

import numpy as np
import pytest

import paddle
from paddle import ops, static
from paddle.testing import op_test
from paddle.testing.helpers import gradient_checker
from paddle.testing.helpers.decorator_helper import many_times, prog_scope
from paddle.testing.helpers.op import Operator
from paddle.testing.helpers.testsuite import create_op
from paddle.testing.helpers.utils import dygraph_guard, static_guard

X = np.random.default_rng(3).uniform(0.5, 2, (2, 3))
SCRIPT = """
import unittest
import numpy as np
import gradient_checker, testsuite, utils
from amp_base_models import AmpTestBase
from tests.op_test import OpTest
from tests.utils import static_guard
import paddle
from paddle import _C_ops, _legacy_C_ops, base

class Test(AmpTestBase):
    def test_the_script_has_chosen_the_mode(self):
        self.assertFalse(paddle.in_dynamic_mode())

    def test_a_module_of_its_own_comes_first(self):
        self.assertTrue(utils.IS_OWN)

    def test_kernels(self):
        with base.dygraph.base.guard():
            x = paddle.ones([2])
            self.assertEqual(_C_ops.huber_loss(x, x * 4, 1.0).tolist(), [2.5, 2.5])
            self.assertEqual(_C_ops.add(x, x).tolist(), [2, 2])
            self.assertEqual(_legacy_C_ops.brelu(x, "t_max", 0.5).tolist(), [0.5, 0.5])
        self.assertFalse(hasattr(_C_ops, "no_such_op"))

    def test_counts_and_training(self):
        main, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(main, startup):
            x = paddle.static.data("x", [1, 2])
            loss = paddle.nn.Linear(2, 1)(x).mean()
            optimizer = paddle.static.amp.decorate(paddle.optimizer.SGD(0.1), init_loss_scaling=1)
            optimizer.minimize(loss)
        (counts,) = paddle.static.amp.debugging._get_op_stats_list(main)
        self._check_op_calls(counts, expected_fp16_calls={"pd_op.linear": 1, "reduce_mean": 0})
        self.assertRaises(AssertionError, self._check_op_calls, counts, {"linear": 1})
        place = paddle.CPUPlace()
        data = base.create_lod_tensor(np.ones((1, 2), "float32"), [[1]], place)
        run = main, startup, optimizer, [x], [loss], place, base.Executor(place), data, 2
        first, second = self.run_program(*run, "float16", "O1")
        self.assertAlmostEqual(first - second, 0.3, 2)

if __name__ == "__main__":
    paddle.enable_static()
    unittest.main()
"""


def test_a_file_runs_as_a_script_with_the_helpers(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "utils.py").write_text("IS_OWN = True")
    command = [sys.executable, "-m", "paddle.testing", tmp_path / "script.py"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "total: 4 passed, 0 failed" in output, output
    assert not hasattr(paddle.base, "create_lod_tensor")


@pytest.fixture
def cube_with(monkeypatch):
    """A cube whose gradient is right, but has the wrong slope in one of its operands."""
    monkeypatch.setitem(ops.TABLE, "my.cube", None)
    del ops.TABLE["my.cube"]
    return lambda gradient: paddle.register_op(
        "my.cube", kernel=lambda xp, x: x**3, gradient=gradient
    )


@pytest.mark.parametrize("check", ["grad_check", "double_grad_check", "triple_grad_check"])
@prog_scope()
def test_right_gradients_pass_for_feeds_and_parameters(check):
    x = static.data("x", X.shape, "float64")
    weight, unchecked = (static.create_parameter([3], "float64") for _ in range(2))
    y = (x * weight + unchecked).sin()
    assert getattr(gradient_checker, check)([x, weight], y, [X, X[0]])


@pytest.mark.parametrize(
    "gradient",
    [lambda g, out, x: 3 * g * x * x.detach(), lambda g, out, x: 3 * g.detach() * x * x],
    ids=["in the operand", "in the given gradient"],
)
@prog_scope()
def test_a_wrong_second_gradient_fails(cube_with, gradient):
    x = static.data("x", X.shape, "float64")
    y = cube_with(gradient)(x)
    assert gradient_checker.grad_check(x, y, X)
    assert not gradient_checker.triple_grad_check(x, y * y, X, raise_exception=False)
    with pytest.raises(AssertionError, match="gradient 2"):
        gradient_checker.double_grad_check(x, y, X)


@prog_scope()
def test_eager_gradients_are_compared_with_the_programs():
    x = static.data("x", X.shape, "float64")
    assert gradient_checker.triple_grad_check_for_dygraph(lambda xs: xs[0].exp(), [x], x.exp(), X)
    with pytest.raises(AssertionError, match="gradient 2"):
        gradient_checker.double_grad_check_for_dygraph(lambda xs: xs[0].sin(), [x], x.exp(), X)


def test_guards_restore_the_mode():
    with static_guard():
        with dygraph_guard():
            assert paddle.in_dynamic_mode()
        assert not paddle.in_dynamic_mode()
        paddle.enable_static()
    assert paddle.in_dynamic_mode()


def test_each_call_of_a_repeated_test_gets_new_programs():
    seen = []
    many_times(2)(prog_scope()(lambda: seen.append(static.default_main_program())))()
    assert len(set(seen)) == 2


def test_an_operator_reads_and_writes_a_scope():
    scope, place = static.Scope(), paddle.CPUPlace()
    for name, value in {"w": X, "g": X, "rate": [0.25]}.items():
        scope.var(name).get_tensor().set(np.array(value), place)
    Operator("sgd", Param="w", Grad="g", LearningRate="rate", ParamOut="w").run(scope, place)
    Operator("unstack", X="w", Y=["top", "bottom"], axis=0).run(scope, place)
    np.testing.assert_allclose(np.array(scope.var("bottom").get_tensor()), X[1] * 0.75)


def square_test():
    test = op_test.OpTest()
    test.op_type, test.inputs, test.outputs = "square", {"X": X}, {"Out": X * X}
    return test


def test_a_numeric_gradient_serves_as_a_user_defined_one():
    test = square_test()
    op = create_op(None, "square", test.inputs, test.outputs, None)
    grad = op_test.get_numeric_gradient(paddle.CPUPlace(), None, op, test.inputs, "X", ["Out"])
    np.testing.assert_allclose(grad, 2 * X / X.size)
    test.check_grad(["X"], "Out", user_defined_grads=[grad])


def test_a_checker_judges_each_way_on_the_tests_own_places():
    test, seen = square_test(), []
    test.check_output_customized(seen.extend, check_prim_pir=True)
    np.testing.assert_allclose([*seen, *test.calc_output("cpu")], [X * X] * 4)
    with pytest.raises(AssertionError, match="wrong in eager mode"):
        test.check_output_customized(lambda outs: test.assertEqual(len(outs), 2))
    test._get_places = lambda: ["absent:0"]
    with pytest.raises(ValueError, match="absent"):
        test.check_output()


def test_the_dtype_of_a_test():
    test = square_test()
    assert not test.is_bfloat16_op()
    test.dtype = np.uint16
    assert test.is_bfloat16_op() and not test.is_float16_op()


def test_check_out_dtype():
    op_test.check_out_dtype(paddle.gather, [([3],), ([1], "int64")], ["int32", "float64"], axis=0)
    with pytest.raises(AssertionError, match="got dtype int64"):
        op_test.check_out_dtype(paddle.argmax, [([3],)], ["float32"])


def test_random_probabilities():
    rows = op_test.randomize_probability(2, 5)
    assert rows.shape == (2, 5) and np.allclose(rows.sum(1), 1) and rows.min() > 0
