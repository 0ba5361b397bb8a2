import csv

import numpy as np
import pytest

import paddle
from paddle import amp, static
from paddle.amp import debugging
from paddle.amp.debugging import DebugMode, TensorCheckerConfig


@pytest.fixture(autouse=True)
def checker_off():
    yield
    debugging.disable_tensor_checker()


def test_check_numerics_counts_and_reports(capsys):
    x = paddle.to_tensor([1, 0, -4, 0, 8], "bfloat16")
    assert [y.tolist() for y in debugging.check_numerics(x, "f", "x")] == [[0, 0, 2], [8, -4, 1]]
    counts, _ = debugging.check_numerics(x / 0, "f", "x", DebugMode.CHECK_NAN_INF)
    assert counts.tolist() == [2, 3, 0]
    assert capsys.readouterr().out.count("[op=f, tensor=x, dtype=bfloat16]") == 1


def test_a_checked_layer_raises_in_both_modes():
    class Log(paddle.nn.Layer):
        @debugging.check_layer_numerics
        def forward(self, x):
            return x.log()

    assert Log()(paddle.ones([1])).item() == 0
    with pytest.raises(RuntimeError, match="op=Log, tensor=output_0"):
        Log()(paddle.zeros([1]))
    paddle.enable_static()
    out = Log()(static.data("x", [1]))
    with pytest.raises(RuntimeError, match="op=Log, tensor=input_0"):
        static.Executor().run(feed={"x": np.full(1, np.nan, "float32")}, fetch_list=[out])


def test_the_checker_names_the_op_or_the_gradient():
    x = paddle.to_tensor([0.0], stop_gradient=False)
    x.log()  # which leaves a shortcut
    debugging.enable_tensor_checker(TensorCheckerConfig(True, skipped_op_list=["elementwise_div"]))
    assert (1 / x).item() == np.inf
    with pytest.raises(RuntimeError, match="op=log,"), amp.auto_cast():
        x.log()
    with pytest.raises(RuntimeError, match="op=sqrt_grad,"):
        x.sqrt().backward()
    debugging.disable_tensor_checker()
    assert x.log().item() == -np.inf


def test_the_checker_keeps_to_its_steps_and_ops(capsys):
    config = TensorCheckerConfig(
        True, DebugMode.CHECK_ALL_FOR_OVERFLOW, None, ["exp"], None, [2, 4]
    )
    reports = []
    for _ in range(4):
        debugging.enable_tensor_checker(config)
        paddle.full([1], 12.0).exp().square()
        reports.append(capsys.readouterr().out.count("[PRECISION]"))
    assert reports == [0, 1, 1, 0]


def test_two_runs_are_compared(tmp_path):
    for dtype in "float32", "float16":
        config = TensorCheckerConfig(True, DebugMode.CHECK_ALL, str(tmp_path / dtype))
        debugging.enable_tensor_checker(config)
        paddle.full([2], 3, dtype).square().square().exp()
    debugging.compare_accuracy(tmp_path / "float32", tmp_path / "float16", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["op"], float(row["num_inf_1"]), float(row["num_inf_2"])) == ("exp", 0, 2)


def test_ops_are_counted_by_dtype_in_both_modes(capsys):
    def table():
        rows = map(str.split, capsys.readouterr().out.splitlines()[1:])
        return {name: list(map(int, counts)) for name, *counts in rows}

    layer, x = paddle.nn.Linear(2, 2), paddle.ones([2])
    with debugging.collect_operator_stats():
        with amp.auto_cast():
            layer(layer(x)).backward()
        layer(x)
    counts = table()
    assert (counts["linear"], counts["linear_grad"]) == ([2, 0, 1, 0], [2, 0, 0, 0])
    paddle.enable_static()
    layer(x)
    static.amp.bf16.rewrite_program_bf16(static.default_main_program())
    static.amp.debugging.collect_operator_stats()
    assert table()["linear"] == [0, 1, 0, 0]


def test_a_checked_layer_checks_the_gradient_of_its_input():
    class Root(paddle.nn.Layer):
        @paddle.amp.debugging.check_layer_numerics
        def forward(self, x):
            return x.sqrt()

    Root()(x := paddle.full([1], 4.0)).backward()
    assert x.grad.item() == 0.25
    result = Root()(paddle.zeros([1]))
    with pytest.raises(RuntimeError, match="GRAD"):
        result.backward()


def test_a_programs_counts_include_its_branches(capsys):
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        x = paddle.static.data("x", [])
        paddle.static.nn.cond(x > 0, lambda: x.tanh(), lambda: x.tanh().tanh())
    paddle.static.amp.debugging.collect_operator_stats(program, print_subblocks=True)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [row[3] for row in rows if row[0] == "tanh"] in (["1", "2", "3"], ["2", "1", "3"])
