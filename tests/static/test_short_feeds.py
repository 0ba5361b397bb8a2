import numpy as np
import pytest

import paddle
from paddle import static


def run(declared, fed):
    paddle.enable_static()
    try:
        with static.program_guard(static.Program()):
            doubled = static.data("x", declared) * 2
            return static.Executor().run(feed={"x": fed}, fetch_list=[doubled])[0]
    finally:
        paddle.disable_static()


def test_a_feed_may_leave_out_last_axes_of_size_one():
    assert run([-1, 1], np.float32([1, 2, 3])).tolist() == [[2], [4], [6]]
    assert run([1, 1], 2.0).tolist() == [[4]]


@pytest.mark.parametrize("declared", [[-1, 3], [-1, -1], [1, 3], [2, 1]])
def test_a_feed_may_leave_out_no_other_axis(declared):
    with pytest.raises(ValueError, match="the feed 'x' is float32"):
        run(declared, np.float32([1, 2, 3]))
