import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
import paddle.nn.functional as F
from paddle.engine.compiler.rewrites import convolution


@pytest.mark.parametrize(
    ("image", "filters", "options"),
    [
        ((2, 6, 9, 1), (6, 1, 3, 64), {}),  # the gradient of a TextCNN
        ((3, 8, 1, 1), (8, 5, 4, 4), {}),  # the first layer of a DCGAN
        ((2, 4, 2, 1), (4, 3, 3, 9), {"groups": 2, "dilation": (3, 2), "padding": (1, 2)}),
        ((2, 4, 2, 2), (4, 3, 9, 12), {"stride": 2, "output_padding": 1, "padding": [1, 0, 0, 2]}),
    ],
)
def test_few_large_windows_are_added_into_their_places(image, filters, options, monkeypatch):
    calls, col2im = [], convolution._col2im
    monkeypatch.setattr(convolution, "_col2im", lambda *args: calls.append(1) or col2im(*args))
    random = np.random.default_rng(0)
    x, weight = (paddle.to_tensor(random.normal(size=shape)) for shape in (image, filters))
    found = paddle.jit.to_static(lambda x, w: F.conv2d_transpose(x, w, **options))(x, weight)
    assert calls
    # A transposed convolution is the adjoint of the plain one.
    probe = paddle.to_tensor(random.normal(size=found.shape))
    plain = {name: value for name, value in options.items() if name != "output_padding"}
    expected = (F.conv2d(probe, weight, **plain) * x).sum()
    assert_allclose((found * probe).sum().item(), expected.item(), rtol=1e-10)
