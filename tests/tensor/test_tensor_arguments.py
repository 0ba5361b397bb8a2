"""Sizes and bounds that come in tensors, whose values a Program learns only when it runs."""

import numpy as np
import pytest

import paddle
from paddle import static
from paddle.engine import mode
from paddle.testing.running import run_eagerly, run_recorded

X = np.arange(24.0).reshape(2, 3, 4)
CPU = paddle.CPUPlace()
both_modes = pytest.mark.parametrize("run", [run_eagerly, run_recorded])


@both_modes
@pytest.mark.parametrize(
    ("asked", "shape"), [((4, 6), (4, 6)), ((-1, 4), (6, 4)), ((0, -1), (2, 12)), ((8, 0), (8, 3))]
)
def test_reshape_reads_sizes_from_tensors(run, asked, shape):
    def reshaped(x, sizes):
        return x.reshape(sizes), x.reshape([sizes[:1], sizes[1]]), x.reshape([asked[0], sizes[1:]])

    for result in run(reshaped, [X, np.array(asked)], CPU):
        np.testing.assert_array_equal(result, X.reshape(shape))


@both_modes
def test_reshape_keeps_a_zero_for_an_empty_tensor_and_refuses_two_unknowns(run):
    assert run(paddle.reshape, [X[:, :0], np.array([0, 5])], CPU)[0].shape == (0, 5)
    with pytest.raises(ValueError, match="reshape"):
        run(paddle.reshape, [X, np.array([-1, -1])], CPU)


def test_a_saved_model_reads_sizes_from_its_input(tmp_path):
    specs = [static.InputSpec([None, 3, 4], "float64"), static.InputSpec([2], "int64")]
    function = paddle.jit.to_static(lambda x, sizes: x.reshape(sizes), input_spec=specs)
    paddle.jit.save(function, tmp_path / "model")
    loaded = paddle.jit.load(tmp_path / "model")
    assert loaded(paddle.to_tensor(X), paddle.to_tensor([0, -1])).shape == [2, 12]


@both_modes
@pytest.mark.parametrize("bounds", [(0.5, 2.2, 0.25), (3.0, 1.0, -0.5), (3.0, 1.0, 1.0)])
def test_arange_takes_float_tensors(run, bounds):
    def ranges(start, end, step):
        return paddle.arange(start, end, step), paddle.arange(bounds[0], end, bounds[2])

    for result in run(ranges, [np.array([n]) for n in bounds], CPU):
        np.testing.assert_array_equal(result, np.arange(*bounds, dtype="float32"), strict=True)


@both_modes
@pytest.mark.parametrize("step", [0.0, np.nan, np.inf])
def test_arange_refuses_a_step_tensor_that_leads_nowhere(run, step):
    with pytest.raises(ValueError, match="a step other than 0"):
        run(lambda step: paddle.arange(0, 1, step), [np.array(step)], CPU)


@pytest.mark.parametrize("axes", [([0, 1], [2]), ([0.5], [1]), ([0], [3])])
def test_moveaxis_raises_paddles_class(axes):
    with pytest.raises(AssertionError, match="moveaxis: got source"):
        paddle.moveaxis(paddle.to_tensor(X), *axes)


def test_increment_leaves_an_empty_tensor():
    assert paddle.increment(paddle.zeros([0])).shape == [0]


def test_gaussian_repeats_with_a_seed():
    first, second, other = (paddle.tensor.random.gaussian([9], 5, 0.1, seed) for seed in (1, 1, 0))
    assert first.tolist() == second.tolist() != other.tolist()
    assert abs(first.mean() - 5) < 0.2


@both_modes
def test_topk_reads_k_from_a_tensor(run):
    def best(x, k):
        x.stop_gradient = False
        values = x.topk(k).values
        return values, *mode.gradients([values], [x], [None]), paddle.multinomial(x[1], k)

    values, grad, drawn = run(best, [X, np.array([2])], CPU)
    np.testing.assert_array_equal(values, X[..., :1:-1])
    np.testing.assert_array_equal(grad, X % 4 >= 2)
    assert drawn.shape == (3, 2)
    with pytest.raises(ValueError, match="got k 5"):
        run(best, [X, np.array([5])], CPU)
