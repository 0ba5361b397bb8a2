"""What the post-processing of detectors asks of an export."""

import numpy as np
import pytest

import paddle
from paddle.static import InputSpec

ROWS, COUNTS = InputSpec([None, 4]), InputSpec([None], "int32")


def exported(function, specs, folder):
    paddle.jit.save(function, folder / "m", specs)
    return paddle.jit.load(folder / "m")


@pytest.mark.parametrize(
    "use",
    [
        lambda x, count: paddle.expand(x[:1], [count, 4]),
        lambda x, count: paddle.full([count, 4], 1.0),
        lambda x, count: x[:count],
        lambda x, count: paddle.topk(x, count, 0)[0],
        lambda x, count: paddle.arange(count),
    ],
)
def test_a_slice_of_one_count_is_a_size(use, tmp_path):
    def each(x, counts):
        return paddle.concat([use(x, counts[n : n + 1]) for n in range(counts.shape[0])])

    inputs = paddle.rand([4, 4]), paddle.to_tensor([2, 1, 3], "int32")
    np.testing.assert_array_equal(exported(each, [ROWS, COUNTS], tmp_path)(*inputs), each(*inputs))


def test_several_counts_are_no_size_and_no_shape(tmp_path):
    loaded = exported(lambda x, counts: x[:counts], [ROWS, COUNTS], tmp_path)
    with pytest.raises(ValueError, match="reshape"):
        loaded(paddle.rand([4, 4]), paddle.to_tensor([2, 1], "int32"))
    with pytest.raises(TypeError, match="no elements to read"):
        exported(lambda x, counts: x.reshape(counts), [ROWS, COUNTS], tmp_path)
