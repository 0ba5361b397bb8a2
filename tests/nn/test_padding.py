import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn

X = np.arange(120.0).reshape(2, 3, 4, 5)
NONE = (0, 0)


@pytest.mark.parametrize(
    ("pad", "options", "widths"),
    [
        ([1, 2], {}, [NONE, NONE, NONE, (1, 2)]),
        ([1, 2, 0, 1], {}, [NONE, NONE, (0, 1), (1, 2)]),
        ([1, 2, 0, 1], {"data_format": "NHWC"}, [NONE, (0, 1), (1, 2), NONE]),
        ([1, 2, 0, 1, 2, 0], {}, [NONE, (2, 0), (0, 1), (1, 2)]),
        ([1, 0, 0, 0, 0, 0, 0, 1], {}, [(1, 0), NONE, NONE, (0, 1)]),
        ([1, 0, 0, 0, 0, 0, 0, 1], {"pad_from_left_axis": False}, [(0, 1), NONE, NONE, (1, 0)]),
    ],
)
def test_each_form_of_widths(pad, options, widths):
    for given in (pad, paddle.to_tensor(pad), np.array(pad)):
        np.testing.assert_array_equal(
            F.pad(paddle.to_tensor(X), given, **options), np.pad(X, widths)
        )


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("Zero", "constant"),
        ("Reflection", "reflect"),
        ("Replication", "edge"),
        ("Circular", "wrap"),
    ],
)
def test_layers(kind, mode):
    for axes, x in enumerate((X[0], X, X[None]), 1):
        expected = np.pad(x, [NONE] * 2 + [(2, 2)] * axes, mode)
        np.testing.assert_array_equal(
            getattr(nn, f"{kind}Pad{axes}D")(2)(paddle.to_tensor(x)), expected
        )


def test_values_are_exact_and_negative_widths_cut():
    x = paddle.to_tensor([[[1, 2, 3]]])
    assert nn.ConstantPad1D([-1, 1], 2**60 + 1)(x).tolist() == [[[2, 3, 2**60 + 1]]]
    assert F.pad(x, [-1, 2], "reflect").tolist() == [[[2, 3, 2, 1]]]
    assert F.pad(x, [-4, 2], value=7).tolist() == [[[7]]]
    assert F.zeropad2d(x[None], [1, 0, 0, 1]).tolist() == [[[[0, 1, 2, 3], [0, 0, 0, 0]]]]


def test_a_circle_may_go_round_many_times():
    x = paddle.to_tensor([[[1.0, 2.0]]], stop_gradient=False)
    y = F.pad(x, [100_001, 4], "circular")
    y.sum().backward()
    assert (y[0, 0, :3].tolist(), x.grad.tolist()) == ([2, 1, 2], [[[50_003, 50_004]]])


def test_widths_may_follow_unknown_sizes():
    paddle.enable_static()
    x = paddle.static.data("x", [None, 3, None, None], "float64")
    y = F.pad(x, [0, -paddle.shape(x)[3] % 4, 0, 0], "replicate")
    (result,) = paddle.static.Executor().run(feed={"x": X}, fetch_list=[y])
    np.testing.assert_array_equal(result, np.pad(X, [NONE] * 3 + [(0, 3)], "edge"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 1, 1],), "expected a pair"),
        (([5, 0, 0, 0], "reflect"), "expected less than 5"),
        (([-3, -3],), "cut off more"),
        (([1, 1], "mirror"), "got mode 'mirror'"),
        (([1, 1, 1, 1], "constant", 0, "NCL"), "got data_format 'NCL'"),
    ],
)
def test_wrong_calls(arguments, message):
    with pytest.raises(ValueError, match=f"pad: .*{message}"):
        F.pad(paddle.to_tensor(X), *arguments)
