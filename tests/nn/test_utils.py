import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import nn
from paddle import to_tensor as tensor
from paddle.engine import mode
from paddle.nn import init, initializer, utils
from paddle.nn.param_attr import WeightNormParamAttr

WEIGHT = np.array([[3, 0, 1], [4, 2, 0]], "float32")


def linear():
    return nn.Linear(2, 3, initializer.Assign(WEIGHT))


def made_by(fill, shape):
    return paddle.create_parameter(shape, "float32", default_initializer=fill) * 1


def test_weight_norm_keeps_the_function_and_trains_two_parameters(evaluate):
    layer = utils.weight_norm(linear(), dim=1)
    assert list(layer.state_dict()) == ["bias", "weight_v", "weight_g"]
    out, length = layer(paddle.eye(2)), layer.weight_g * 1
    (grad,) = mode.gradients([out], [layer.weight_g], [None])
    plain = utils.remove_weight_norm(layer)(paddle.eye(2))
    assert list(layer.state_dict()) == ["bias", "weight"]
    out, plain, length, grad = evaluate(out, plain, length, grad)
    assert_allclose([out, plain], [WEIGHT] * 2, rtol=1e-6)
    assert_allclose([length, grad], [[5, 2, 1], [1.4, 1, 1]], rtol=1e-6)


def test_weight_norm_as_an_attribute(evaluate):
    attr = WeightNormParamAttr(dim=0, initializer=initializer.Assign(WEIGHT))
    layer = nn.Linear(2, 3, attr)
    assert [p.shape for p in layer.parameters()] == [[2, 3], [2], [3]]
    free = paddle.create_parameter([2, 3], "float32", attr=attr)
    assert_allclose(evaluate(layer(paddle.eye(2)), free), [WEIGHT] * 2, rtol=1e-6)


def test_spectral_norm_divides_by_the_largest_singular_value(evaluate):
    layer = utils.spectral_norm(linear(), n_power_iterations=4)
    assert [x.shape for x in layer.state_dict().values()] == [[3], [2, 3], [3], [2]]
    first, second = layer(paddle.eye(2)), layer(paddle.eye(2))
    (grad,) = mode.gradients([first + second], [layer.weight_orig], [None])
    out, grad = evaluate(second, grad)
    assert_allclose(out, WEIGHT / np.linalg.norm(WEIGHT, 2), rtol=1e-4)
    assert abs((grad * WEIGHT).sum()) < 1e-4 < abs(grad).sum()  # the scale has no effect


@pytest.mark.parametrize("normalise", [utils.weight_norm, utils.spectral_norm])
def test_normalised_layers_copy_and_train_independently(normalise):
    layer = normalise(linear()).eval()
    before = layer(paddle.eye(2)).numpy()
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        twin(paddle.eye(2)).sum().backward()
        twin.bias.clear_gradient()
        paddle.optimizer.SGD(0.1, twin.parameters()).step()
        assert not np.allclose(twin(paddle.eye(2)).numpy(), before)
        assert_array_equal(layer(paddle.eye(2)).numpy(), before)
    with pytest.raises(ValueError, match="not normalised yet"):
        normalise(layer)


def test_gradients_are_clipped_in_place_and_once():
    a, b, unused = (
        nn.Parameter(paddle.zeros([1], kind)) for kind in ("float16", "float32", "float32")
    )
    a.grad, b.grad = tensor([3e4], "float16"), tensor([-4e4])
    assert utils.clip_grad_norm_([a, b, a, unused], 5).item() == pytest.approx(5e4)
    assert_allclose([a.grad.item(), b.grad.item()], [3, -4], rtol=1e-3)
    utils.clip_grad_value_(b, 2)
    assert b.grad.item() == -2 and utils.clip_grad_norm_([], 1).item() == 0
    b.grad = tensor([np.nan])
    with pytest.raises(RuntimeError, match="non-finite"):
        utils.clip_grad_norm_(b, 1, error_if_nonfinite=True)


def test_parameters_go_to_a_vector_and_back(evaluate):
    layer = linear()
    utils.vector_to_parameters(
        utils.parameters_to_vector(layer.parameters()) + 1, layer.parameters()
    )
    assert_array_equal(evaluate(layer(paddle.eye(2)))[0], WEIGHT + 2)
    with pytest.raises(ValueError, match=r"expected \[9\]"):
        utils.vector_to_parameters(paddle.ones([8]), layer.parameters())


def test_structured_initializers(evaluate):
    tent, dirac, wide, tall = evaluate(
        made_by(initializer.Bilinear(), [2, 1, 4, 4]),
        made_by(initializer.Dirac(2), [4, 3, 3]),
        made_by(initializer.Orthogonal(2), [3, 2, 2]),
        made_by(initializer.Orthogonal(), [5, 2]),
    )
    assert_allclose(tent[1, 0], np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 16)
    assert np.argwhere(dirac).tolist() == [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 1, 1]]
    assert_allclose(wide.reshape(3, 4) @ wide.reshape(3, 4).T, 4 * np.eye(3), atol=1e-5)
    assert_allclose(tall.T @ tall, np.eye(2), atol=1e-6)


def test_a_global_initializer_yields_only_to_an_attr(evaluate):
    initializer.set_global_initializer(initializer.Constant(3), initializer.Constant(4))
    try:
        layer, slope = linear(), nn.PReLU()
    finally:
        initializer.set_global_initializer(None)
    out, sloped = evaluate(layer(paddle.eye(2)), slope(tensor(-1.0)))
    assert_array_equal(out, WEIGHT + 4)
    assert sloped == -3


def test_init_fills_parameters_in_place(evaluate):
    layer = linear()
    init.eye_(layer.weight), init.ones_(layer.bias)
    assert_array_equal(evaluate(layer(paddle.eye(2)))[0], np.eye(2, 3) + 1)


def test_lazy_parameters_wait_until_they_are_needed():
    calls = []

    def fill(parameter, block):
        calls.append(parameter)
        init.ones_(parameter)

    with paddle.LazyGuard():
        asked, used, loaded = (nn.Linear(2, 3, fill) for _ in range(3))
    assert asked.weight.shape == [2, 3] and not asked.weight._is_initialized()
    loaded.set_state_dict(linear().state_dict())
    assert not calls
    asked.weight.initialize()
    used(paddle.eye(2)).sum().backward()
    assert len(calls) == 2 and used.weight.tolist() == used.weight.grad.tolist() == [[1] * 3] * 2
    assert_array_equal(loaded.weight.numpy(), WEIGHT)


def test_parameter_is_the_class_of_all_parameters(evaluate):
    held = nn.ParameterDict({"a": nn.Parameter(tensor(WEIGHT)), "b": nn.Parameter([1.0], False)})
    assert [(name, p.trainable) for name, p in held.named_parameters()] == [
        ("a", True),
        ("b", False),
    ]
    assert isinstance(linear().weight, nn.Parameter) and not isinstance(tensor(1.0), nn.Parameter)
    assert_array_equal(evaluate(held["a"] + held["b"])[0], WEIGHT + 1)


def test_members_are_found_and_replaced_by_path():
    model = nn.ModuleDict({"body": nn.ModuleList([linear()])})
    assert model.get_parameter("body.0.weight") is model["body"][0].weight
    assert [name for name, _ in model.named_modules()] == ["", "body", "body.0"]
    model.set_submodule("body.0", relu := nn.ReLU(), strict=True)
    assert model.get_submodule("body.0") is relu
    with pytest.raises(AttributeError, match="no sublayer 'head'"):
        model.set_submodule("head", relu, strict=True)


def test_strict_loading_is_all_or_nothing():
    layer, state = linear(), {"weight": paddle.zeros([2, 3], "float64"), "extra": 1}
    with pytest.raises(RuntimeError, match=r"(?s)Missing key 'bias'.*Unexpected key 'extra'"):
        layer.load_state_dict(state)
    assert layer.weight.numpy().any()
    assert layer.load_state_dict(state, strict=False, assign=True) == (["bias"], ["extra"])
    assert layer.weight.dtype == paddle.float64 and not layer.weight.numpy().any()


def test_state_dict_hooks_change_what_is_saved_but_not_what_is_loaded():
    model = nn.Sequential(linear())
    model[0].register_buffer("scratch", tensor(0), persistent=False)
    model[0].register_state_dict_hook(lambda state: {k: x * 2 for k, x in state.items()})
    model.set_state_dict(model.state_dict())
    assert_array_equal(model[0].weight.numpy(), WEIGHT * 2)
    assert list(model.state_dict(prefix="m.")) == ["m.0.weight", "m.0.bias"]
    assert "0.scratch" in model.to_static_state_dict(use_hook=False)


def test_casting_can_leave_classes_out(evaluate):
    model = nn.Sequential(linear(), nn.LayerNorm(3)).bfloat16(excluded_layers=[nn.LayerNorm])
    assert [layer.weight.dtype for layer in model] == [paddle.bfloat16, paddle.float32]
    assert {p.dtype for p in model.double().parameters()} == {paddle.float64}
    assert not any(p.trainable for p in model.requires_grad_(False).parameters())
