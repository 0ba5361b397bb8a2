import numpy as np
import pytest

import paddle
from paddle.devices import dtypes


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
def test_a_capsule_shares_strided_memory(dtype):
    x = paddle.ones([3, 4], dtype)
    y = paddle.from_dlpack(paddle.to_dlpack(x[:, ::2].t()))
    assert y.dtype == dtype and y.shape == [2, 3]
    x[1] = 0
    assert y.tolist() == [[1, 0, 1]] * 2


def test_copies():
    array = np.arange(3.0)
    shared, copied = paddle.from_dlpack(array, copy=False), paddle.from_dlpack(array, copy=True)
    array[0] = 7
    assert (shared[0], copied[0]) == (7, 0)
    assert paddle.from_dlpack(paddle.to_dlpack(copied[::-1]), device="cpu").tolist() == [2, 1, 0]
    array.flags.writeable = False
    paddle.from_dlpack(array).zero_()
    assert array[0] == 7
    with pytest.raises(BufferError):
        paddle.from_dlpack(array, copy=False)


def test_refusals():
    paddle.from_dlpack(capsule := paddle.to_dlpack(paddle.ones([1])))
    with pytest.raises(TypeError, match="has not been used"):
        paddle.from_dlpack(capsule)
    with pytest.raises(TypeError, match="uint16"):
        paddle.from_dlpack(np.ones(1, np.uint16).__dlpack__())
