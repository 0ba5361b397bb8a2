import numpy as np
import pytest

import paddle


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        (np.array([1, 4]), [2, 12]),
        (np.array([2]), [4, 6]),
        (np.array(2), [4, 6]),
        (np.int64(2), [2, 3, 2, 3]),
        (2, [2, 3, 2, 3]),
    ],
)
def test_an_array_scales_a_shape_and_an_integer_repeats_it(factor, expected):
    assert list(paddle.ones([2, 3]).shape * factor) == expected
