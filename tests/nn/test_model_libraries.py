"""What model libraries written for Paddle rely on."""

import pytest

import paddle
from paddle import nn


def test_names_are_where_paddle_has_them():
    assert nn.layer.Linear is nn.Linear
    assert nn.Layer()._helper.get_default_dtype() == "float32"
    assert len(nn.layer.transformer._convert_param_attr_to_list(None, 2)) == 2
    assert paddle.framework.async_save is paddle.async_save
    assert paddle.framework._current_expected_place() == paddle.ones([1]).place


def test_a_new_parameter_takes_the_shape_of_its_assign():
    with pytest.warns(UserWarning, match=r"shape \[2\] of its Assign, not \[1\]"):
        p = paddle.create_parameter([1], "float32", attr=nn.initializer.Assign([1, 2]))
    assert p.tolist() == [1, 2]


def test_softmax_in_place_leaves_a_tensor_of_another_dtype_alone():
    x = paddle.zeros([2])
    assert nn.functional.softmax_(x, dtype="float64").tolist() == [0.5, 0.5]
    assert (x.dtype, x.tolist()) == (paddle.float32, [0, 0])
