import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import nn, static
from paddle.nn.initializer import Constant
from paddle.utils import unique_name


class CountingNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.LayerNorm(3))
        self.gain = self.create_parameter([1], default_initializer=Constant(2))
        self.register_buffer("calls", paddle.zeros([], "int64"))
        self.mask = paddle.ones([3])

    def forward(self, x):
        self.calls = self.calls + 1
        return self.body(x) * self.gain * self.mask


def test_members_have_paddles_names_and_order(evaluate):
    with unique_name.guard():
        net = CountingNet()
    assert [(path, p.name, p.shape) for path, p in net.named_parameters()] == [
        ("gain", "counting_net_0.w_0", [1]),
        ("body.0.weight", "linear_0.w_0", [2, 3]),
        ("body.0.bias", "linear_0.b_0", [3]),
        ("body.2.weight", "layer_norm_0.w_0", [3]),
        ("body.2.bias", "layer_norm_0.b_0", [3]),
    ]
    assert [x.full_name() for x in net.body] == ["linear_0", "re_lu_0", "layer_norm_0"]
    assert [path for path, _ in net.named_buffers()] == ["calls", "mask"]
    assert list(net.state_dict())[:3] == ["gain", "calls", "body.0.weight"]
    assert_array_equal(np.concatenate(evaluate(*net.body[2].parameters())), [1, 1, 1, 0, 0, 0])


def test_a_shared_layer_is_trained_once_and_saved_under_each_path():
    shared = nn.Linear(2, 2, bias_attr=False)
    net = nn.Sequential(shared, shared)
    assert len(net.parameters()) == len(net.sublayers()) == 1
    assert list(net.state_dict()) == ["0.weight", "1.weight"]


def test_a_layer_that_holds_its_parent_is_walked_once():
    net = nn.Sequential(nn.Linear(1, 1))
    net[0].parent = net
    assert list(net.state_dict()) == ["0.weight", "0.bias"]
    assert len(net.sublayers()) == 1


def test_attributes_and_registries_stay_in_step():
    net, other = CountingNet(), nn.Identity()
    net._sub_layers["body"] = other
    assert net.body is other
    with pytest.raises(TypeError, match="parameter 'gain'"):
        net.gain = paddle.ones([1])
    net.gain = None
    net.mask = 3
    del net.body
    assert not (net.parameters() or net.sublayers() or hasattr(net, "body"))
    assert [path for path, _ in net.named_buffers()] == ["calls"]


def test_a_missing_super_init_is_named():
    with pytest.raises(ValueError, match=r"super\(\).__init__"):
        object.__new__(CountingNet).body = nn.ReLU()


def test_a_layer_is_freed_without_the_cycle_collector():
    net = CountingNet()
    alive = weakref.ref(net.body[0].weight)
    gc.disable()
    try:
        del net
        assert alive() is None
    finally:
        gc.enable()


def test_train_eval_and_apply_reach_every_layer():
    net, seen = CountingNet(), []
    assert not any(x.training for x in net.eval().sublayers(include_self=True))
    assert all(x.training for x in net.train().sublayers(include_self=True))
    net.apply(seen.append)
    assert seen == [*net.body, net.body, net]


def test_hooks_replace_inputs_and_outputs_until_removed():
    layer = nn.Identity()
    handles = [
        layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + "b"),
        layer.register_forward_pre_hook(lambda _, inputs: (inputs[0] + "a",), prepend=True),
        layer.register_forward_pre_hook(
            lambda _, inputs, kwargs: ((), {"input": inputs[0] + "c"}), with_kwargs=True
        ),
        layer.register_forward_post_hook(lambda _, inputs, output: output + "d"),
    ]
    assert layer("") == "abcd"
    assert all(handle.remove() for handle in handles)
    assert layer("") == ""


def test_only_always_call_hooks_run_after_an_error():
    layer, calls = nn.Layer(), []
    layer.register_forward_post_hook(lambda *_: calls.append("plain"))
    layer.register_forward_post_hook(lambda *_: calls.append("always"), always_call=True)
    with pytest.raises(NotImplementedError):
        layer()
    assert calls == ["always"]


def test_set_state_dict_copies_and_reports_what_it_skips():
    layer, weight = nn.Linear(2, 1), np.float64([[1], [2]])
    with pytest.warns(UserWarning, match=r"bias: got shape \[3\], expected shape \[1\]"):
        skipped = layer.set_state_dict({"weight": weight, "bias": np.ones(3), "other": 1})
    weight[:] = 0
    assert skipped == (["bias"], ["bias", "other"])
    assert (layer.weight.tolist(), layer.weight.dtype) == ([[1], [2]], paddle.float32)
    assert not layer.weight.stop_gradient


def test_a_program_keeps_buffers_and_loads_state_in_its_scope():
    eager, x = CountingNet(), np.float32([[1, -2]])
    expected = eager(paddle.to_tensor(x)).numpy()
    paddle.enable_static()
    net, executor = CountingNet(), static.Executor()
    out = net(static.data("x", [None, 2]))
    executor.run(static.default_startup_program())
    net.set_state_dict(eager.state_dict())
    for calls in 2, 3:
        got = executor.run(feed={"x": x}, fetch_list=[out, net.calls])
        assert_allclose(got[0], expected, rtol=1e-5)
        assert got[1] == calls


def test_a_deep_copy_has_equal_values_under_new_names(evaluate):
    net = CountingNet()
    net.gain.learning_rate = 0.5
    twin = copy.deepcopy(net)
    assert not {p.name for p in net.parameters()} & {p.name for p in twin.parameters()}
    assert twin.gain is twin.parameters()[0] and twin.gain.learning_rate == 0.5
    x = paddle.to_tensor([[1.0, -2.0]])
    assert_array_equal(*evaluate(net(x), twin(x)))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_train_independently(clone):
    layer = nn.Sequential(nn.Linear(1, 1, Constant(1)), nn.ReLU())
    twin = clone(layer)
    twin(paddle.ones([1, 1])).backward()
    paddle.optimizer.SGD(0.5, layer.parameters() + twin.parameters()).step()
    assert (layer[0].weight.item(), twin[0].weight.item()) == (1, 0.5)


def test_to_casts_floats_alone(evaluate):
    net = CountingNet().to(dtype="float64")
    assert net.calls.dtype == paddle.int64 and not net.gain.stop_gradient
    out, gain = evaluate(net(paddle.ones([1, 2], "float64")), net.gain)
    assert (out.dtype, gain.dtype, gain.item()) == (np.float64, np.float64, 2)


def test_astype_keeps_the_parameters_that_an_optimizer_holds():
    layer = nn.Linear(1, 1, Constant(1))
    optimizer = paddle.optimizer.SGD(0.25, layer.parameters())
    layer(paddle.ones([1, 1])).backward()
    layer.astype("float64")(paddle.ones([1, 1], "float64")).backward()
    optimizer.step()
    assert layer.weight.item() == 0.5
    layer.clear_gradients()
    assert layer.weight.grad.item() == 0


def test_repr_nests():
    assert repr(nn.Sequential(nn.Linear(2, 3), nn.LayerList([nn.GELU()]))).splitlines() == [
        "Sequential(",
        "  (0): Linear(in_features=2, out_features=3, dtype=float32)",
        "  (1): LayerList(",
        "    (0): GELU(approximate=False)",
        "  )",
        ")",
    ]


def test_a_layer_list_behaves_like_a_list():
    a, b, c, d = (nn.Linear(1, 1) for _ in range(4))
    layers = nn.LayerList([a, b]).append(c)
    layers.insert(1, d)
    del layers[0]
    assert list(layers) == [d, b, c] and list(layers[1:]) == [b, c] and layers[-1] is c
    assert [name for name, _ in layers.named_children()] == ["0", "1", "2"]
    assert getattr(layers, "0") is d and not hasattr(layers, "3")
    with pytest.raises(IndexError, match="index 3"):
        layers[3]


def test_named_and_keyed_containers():
    relu, weight = nn.ReLU(), paddle.create_parameter([2], "float32")
    assert nn.Sequential(("act", relu))["act"] is relu
    assert nn.ParameterList([weight]).parameters()[0] is weight
    heads = nn.LayerDict({"train": relu, "keys": nn.Tanh()})
    assert heads.train()["train"] is relu and list(heads.keys()) == ["train", "keys"]
    assert heads.pop("train") is relu and len(heads.sublayers()) == 1
    with pytest.raises(TypeError, match="unpack"):
        nn.Sequential([relu, relu])


def test_common_private_names_are_free_for_subclasses():
    net = paddle.nn.Layer()
    net._layers = paddle.nn.Linear(1, 1)
    assert list(net.state_dict()) == ["_layers.weight", "_layers.bias"]
    assert copy.deepcopy(net)._layers.bias.name.startswith(net._layers.bias.name + "_deepcopy")


def test_switching_the_names_starts_afresh_and_can_go_back():
    with unique_name.guard():
        names, old = [unique_name.generate("a")], unique_name.switch()
        names.append(unique_name.generate("a"))
        unique_name.switch(*old)
        assert [*names, unique_name.generate("a")] == ["a_0", "a_0", "a_1"]


def test_getattr_gives_members_by_name_and_can_be_extended():
    class Wrapper(nn.Layer):
        def __getattr__(self, name):
            try:
                return super().__getattr__(name)
            except AttributeError:
                return getattr(self.inner, name)

    wrapper = Wrapper()
    wrapper.inner = inner = nn.BatchNorm1D(2)
    assert wrapper.__getattr__("inner") is inner and wrapper.weight is inner.weight
    assert inner.__getattr__("_mean") is inner._mean
    with pytest.raises(AttributeError, match="absent"):
        inner.__getattr__("absent")
