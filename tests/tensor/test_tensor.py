"""Making, moving, describing and printing tensors, and the namespace itself."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle.tensor import to_string
from paddle.testing.running import run_eagerly, run_recorded


def test_to_tensor_copies_and_starts_a_new_history():
    array = np.ones(2)
    x = paddle.to_tensor(array, stop_gradient=False)
    array[0] = 5
    y = paddle.tensor(x * 2, "float32", "cpu", requires_grad=True)
    y.backward()
    assert (y.tolist(), y.dtype, y.is_leaf, x.grad) == ([2, 2], paddle.float32, True, None)
    assert paddle.to_tensor(x).stop_gradient


def test_default_dtype_decides_for_python_floats():
    paddle.set_default_dtype("float64")
    made = paddle.to_tensor([0.1]), paddle.zeros([1]), paddle.arange(1.0), paddle.rand([1])
    assert {x.dtype for x in made} == {paddle.float64}
    assert made[0].item() == 0.1


def test_uint16_means_bfloat16():
    for x in paddle.to_tensor(np.uint16([0x3FC0])), paddle.to_tensor([1.5], "uint16"):
        assert (x.dtype, x.tolist()) == (paddle.bfloat16, [1.5])


def test_to_takes_a_device_a_dtype_or_a_tensor():
    x = paddle.ones([2])
    assert x.to("cpu") is x.to(paddle.CPUPlace(), "float32", True) is x.cpu() is x
    assert x.astype("float32") is x is not x.to(copy=True)
    assert x.to("int8").dtype == x.to(paddle.ones([], "int8")).dtype == paddle.int8
    paddle.enable_static()
    value = paddle.ones([2], device="cpu")
    assert value.to("cpu") is value.cpu() is value


ON_ANOTHER_DEVICE = """
import paddle
x = paddle.rand([2, 2], device="FakeCPU:1", requires_grad=True)
assert paddle.ones([1]).place != x.place == paddle.CustomPlace("FakeCPU", 1)
for name in "zeros_like rand_like randn_like bernoulli shape numel diag to_tensor".split():
    assert getattr(paddle, name)(x).place == x.place, name
assert x.clone().normal_().masked_fill_(x > 0, 1).place == x.place
assert paddle.zeros_like(x, device="cpu").place == paddle.to_tensor([x], place="cpu").place
x.set_value(paddle.ones([2, 2]))
(x.cpu() ** 2).backward()
assert x.grad.place == x.place and x.grad.tolist() == [[2, 2], [2, 2]]
"""


def test_results_follow_their_tensor_to_another_device():
    environment = {**os.environ, "TWINBLADE_PLUGINS": "FakeCPU"}
    subprocess.run([sys.executable, "-c", ON_ANOTHER_DEVICE], env=environment, check=True)


def test_an_absent_device_is_an_error():
    x = paddle.ones([1])
    for move in lambda: x.to("absent:0"), lambda: paddle.zeros([1], device="absent:0"):
        with pytest.raises((ValueError, RuntimeError), match="absent"):
            move()


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
def test_descriptions(run):
    def check(x):
        assert (x.dim(), x.ndimension(), x.element_size()) == (2, 2, 8)
        assert (x.is_floating_point(), x.is_integer(), x.is_complex()) == (True, False, False)
        assert paddle.is_tensor(x) and not paddle.is_tensor(np.ones(1))
        assert x.contiguous() is x and x[1].is_contiguous() and not x.T.is_contiguous()
        assert x.T.contiguous().is_contiguous()
        return x

    run(check, [np.ones((2, 3))], paddle.CPUPlace())


def test_limits_of_dtypes():
    assert paddle.iinfo("int8") == (-128, 127, 8, "int8")
    assert (paddle.finfo("float16").max, paddle.finfo("bfloat16").eps) == (65504, 2**-7)
    assert paddle.finfo(paddle.complex64) == paddle.finfo("float32")


@pytest.mark.parametrize(
    ("data", "options", "text"),
    [
        (1.5, {}, "1.50000000"),
        ([True, False], {}, "[True , False]"),
        ([[1, 2], [30, 4]], {}, "[[1 , 2 ],\n        [30, 4 ]]"),
        ([1.0, 0.25, float("nan")], {"precision": 2}, "[1.  , 0.25, nan ]"),
        ([1500.0], {"precision": 1, "sci_mode": True}, "[1.5e+03]"),
        ([0.5j], {"precision": 1}, "[(0.0+0.5j)]"),
        ([1, 999, 3], {"threshold": 2, "edgeitems": 1}, "[1, ..., 3]"),
        ([], {}, "[]"),
        ([-1.0, 2.0, float("inf")], {}, "[-1. ,  2. , inf.]"),
        ([[], []], {}, "[[],\n        []]"),
        ([1, 2, 3], {"linewidth": 13}, "[1, 2,\n        3]"),
    ],
)
def test_printing(data, options, text, monkeypatch):
    monkeypatch.setattr(to_string, "_options", dict(to_string._options))
    paddle.set_printoptions(**options)
    x = paddle.to_tensor(data, place="cpu")
    header = f"Tensor(shape={list(x.shape)}, dtype={x.dtype.label}, place=Place(cpu), "
    header += "stop_gradient=True,"
    assert repr(x) == str(x) == f"{header}\n       {text})"


def test_only_documented_functions_are_exported():
    names = paddle.tensor.__all__
    assert len(set(names)) == len(names)
    for name in names:
        function = getattr(paddle, name)
        assert function.__doc__ and function.__module__.startswith("paddle.tensor."), name


def test_stubs_are_up_to_date():
    tool = runpy.run_path(Path(__file__).parents[2] / "tools" / "make_stubs.py")
    for path, text in tool["stubs"]().items():
        assert path.read_text() == text, "run python tools/make_stubs.py"
