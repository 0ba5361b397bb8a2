"""How libraries load large models: in shards, and by handing memory over."""

import warnings

import numpy as np
import pytest

import paddle


def test_the_warning_for_an_absent_key_can_be_filtered_alone():
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", message=".*is not found in the provided dict.*")
        paddle.nn.Linear(2, 3).set_state_dict({"bias": paddle.ones([4])})
    assert [str(x.message) for x in seen] == [
        "Skip loading for bias: got shape [4], expected shape [3]"
    ]


def test_a_lazy_parameter_takes_over_memory_and_never_runs_its_initializer():
    class Unwanted(paddle.nn.initializer.Initializer):
        def __call__(self, *_):
            raise AssertionError("the initializer ran")

    with paddle.LazyGuard():
        layer = paddle.nn.Linear(2, 3, Unwanted(), False)
    given = paddle.ones([2, 3])
    address = given.data_ptr()
    layer.weight.get_tensor()._share_data_with(given.value().get_tensor())
    given.get_tensor()._clear()
    assert layer.weight.data_ptr() == address
    assert layer.weight._is_initialized() and not given._is_initialized()
    layer(paddle.ones([1, 2])).sum().backward()
    np.testing.assert_array_equal(layer.weight.grad, layer.weight)


def test_set_dims_keeps_the_elements():
    x = paddle.arange(6)
    x.get_tensor()._set_dims([2, 3])
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_assign_gives_a_parameter_values_that_want_no_gradient():
    p = paddle.create_parameter([2], "float32")
    assert paddle.assign(paddle.ones([2]), p) is p
    (p * p).sum().backward()
    assert p.is_leaf and p.grad.tolist() == [2, 2]
    with pytest.raises(ValueError, match="leaf"):
        paddle.assign(p * 2, p)
