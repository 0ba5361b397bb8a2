import numpy as np
import pytest

import paddle


@pytest.fixture(autouse=True)
def seeded():
    paddle.seed(0)


@pytest.fixture
def pattern():
    """Makes the arrays that PaddlePaddle 3.3.1 was given, to find the expected values."""

    def make(*shape):
        n = np.arange(np.prod(shape))
        return ((n * n * 37 + n * 11) % 251 - 125).reshape(shape).astype("float32") / 32

    return make
