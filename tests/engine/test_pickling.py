import copy
import multiprocessing
import pickle

import cloudpickle
import numpy as np
import pytest

import paddle
from paddle.devices import dtypes

ROUTES = [
    *(lambda x, n=n: pickle.loads(pickle.dumps(x, n)) for n in (2, 4, 5)),
    lambda x: pickle.loads(cloudpickle.dumps(x)),
    copy.deepcopy,
]


def described(x):
    return type(x), x.shape, x.dtype, x.place, x.stop_gradient, x.tolist()


def examples(dtype):
    x = paddle.arange(6).reshape([2, 3]).astype(dtype)
    tracked = x.clone()
    tracked.stop_gradient = False
    return [x, x.T, x[0, 1], x[:0], tracked, paddle.create_parameter([2], "float32")]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
def test_a_copy_is_equal_and_independent(route, dtype):
    for x in examples(dtype):
        before, twin = described(x), route(x)
        assert described(twin) == before
        with paddle.no_grad():
            twin.fill_(0)
        assert described(x) == before


def test_protocol_5_passes_the_elements_without_a_copy():
    x, buffers = paddle.ones([1000], "bfloat16"), []
    data = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(data) < 500
    assert np.shares_memory(pickle.loads(data, buffers=buffers)._array, x._array)
    from_bytes = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    assert from_bytes.fill_(2).sum().item() == 2000


def test_a_computed_tensor_comes_back_as_a_leaf():
    twin = copy.deepcopy(paddle.to_tensor([1.0], stop_gradient=False) * 2)
    assert twin.is_leaf and not twin.stop_gradient


def test_tensors_cross_to_another_process_and_back():
    tensors = [x for dtype in dtypes.ALL for x in examples(dtype)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert list(map(described, pool.apply(list, [tensors]))) == list(map(described, tensors))


def test_the_names_in_stored_pickles_lead_to_the_same_classes():
    def named(module, name):
        return pickle.loads(f"cpaddle.engine.{module}\n{name}\n.".encode())

    assert named("eager.tensor", "Tensor") is paddle.Tensor
    assert named("eager.tensor", "Parameter") is type(paddle.create_parameter([1], "float32"))
    assert named("eager.tensor", "_rebuild") is paddle.ones([1]).__reduce__()[0]
    assert named("graph.shapes", "Size") is paddle.Size
