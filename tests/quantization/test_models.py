"""Post-training and quantisation-aware quantisation."""

import numpy as np
import pytest

import paddle
from paddle import inference, nn
from paddle.nn.quant import Stub
from paddle.nn.quant.format import ConvertibleQuantedLayer, LinearQuanter
from paddle.nn.quant.qat import QuantedConv2D, QuantedLinear
from paddle.quantization import PTQ, QAT, BaseObserver, QuantConfig, quanter
from paddle.quantization.observers import (
    AbsMaxChannelWiseWeightObserver,
    AbsmaxObserver,
    GroupWiseWeightObserver,
)
from paddle.quantization.quanters import (
    FakeQuanterChannelWiseAbsMaxObserver,
    FakeQuanterWithAbsMaxObserver,
)
from paddle.static import InputSpec

BY_TENSOR, BY_CHANNEL = AbsmaxObserver(), AbsMaxChannelWiseWeightObserver()
MOVING = FakeQuanterWithAbsMaxObserver()


def of_weighted_layers(activation=BY_TENSOR, weight=BY_CHANNEL):
    config = QuantConfig(None, None)
    config.add_type_config([nn.Conv2D, nn.Linear], activation, weight)
    return config


def calibrated(model, x, config=None, **options):
    ptq = PTQ(config or of_weighted_layers())
    observed = ptq.quantize(model.eval())
    observed(x)
    return ptq.convert(observed, **options)


def rounded(x, scale, top=127):
    return (x / scale * top).round().clip(-top - 1, top) * scale / top


def network():
    return nn.Sequential(
        *(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU()),
        *(nn.Conv2D(8, 8, 3, 2, "SAME", groups=8), nn.AdaptiveAvgPool2D(1), nn.Flatten()),
        nn.Linear(8, 5),
    )


def ops_of(model, x):
    compiled = paddle.jit.to_static(lambda x: model(x), full_graph=True)
    compiled(x)
    return str(compiled.main_program)


@pytest.fixture
def patterned(pattern):
    model = nn.Sequential(nn.Conv2D(2, 3, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(48, 4))
    for parameter in model.parameters():
        parameter.set_value(pattern(*parameter.shape) / 4)
    return model, paddle.to_tensor(pattern(2, 2, 4, 4))


def test_ptq_gives_paddles_results(patterned):
    model, x = patterned
    converted = calibrated(model, x, QuantConfig(BY_TENSOR, BY_TENSOR))
    expected = [[8.2299, 10.9368, 10.5032, -2.7056], [6.729, 2.5034, 6.3488, -2.6795]]
    np.testing.assert_allclose(converted(x * 0.9), expected, atol=1e-4)
    keys = {"0.weight_quanter._dequanter._scales", "1._observer._quanter._zero_point", "3.weight"}
    assert keys < converted.state_dict().keys() and len(converted.state_dict()) == 24
    assert type(model[0]) is nn.Conv2D


@pytest.mark.parametrize("wrap", [lambda f: f, paddle.jit.to_static], ids=["eager", "to_static"])
def test_qat_gives_paddles_results(patterned, wrap):
    model, x = patterned
    model = wrap(QAT(QuantConfig(MOVING, MOVING)).quantize(model))
    model(x)
    (y := model(x * 0.9)).sum().backward()
    expected = [[3.912, 2.5939, 7.3322, -0.9495], [4.9778, 0.1801, 6.2909, -1.2534]]
    np.testing.assert_allclose(y, expected, atol=1e-4)
    np.testing.assert_allclose(model[0].weight.grad[0, 0, 0], [-9.93905, 6.79195, 8.89996], 1e-5)
    model.eval()(x * 9)
    assert model[3].activation_quanter.scales().item() == pytest.approx(2.8721864)


def test_ties_go_as_in_paddle():
    x, fake = paddle.to_tensor([0.5, 1.5, 2.5, -200]), MOVING._instance(None).eval()
    fake.scales().set_value(np.float32([127]))
    assert fake(x).tolist() == [1, 2, 3, -127]
    assert LinearQuanter([127.0])(x).tolist() == [0, 2, 2, -128]


@pytest.mark.parametrize("remain_weight", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Linear(6, 5),
        lambda: nn.Conv2D(6, 4, 3, padding=[1, 0, 2, 1], dilation=(1, 2)),
        lambda: nn.Conv2D(6, 6, 3, 2, "SAME", groups=6, bias_attr=False),
        lambda: nn.Conv2D(6, 4, 3, padding=1, groups=2, padding_mode="reflect"),
        lambda: nn.Conv2D(6, 3, 2, padding=1, data_format="NHWC"),
    ],
)
def test_integers_give_what_rounded_floats_do(make, remain_weight):
    layer, x = make(), paddle.randn([2, 6, 7, 6])
    if layer.bias is not None:
        layer.bias.set_value(paddle.randn(layer.bias.shape))
    converted = calibrated(layer, x, remain_weight=remain_weight)
    is_linear = isinstance(layer, nn.Linear)
    assert converted.weight.dtype == (paddle.float32 if remain_weight else paddle.int8)
    assert ("wide_matmul" if is_linear else "integer_conv") in ops_of(converted, x)
    scales = layer.weight.abs().max(0 if is_linear else (1, 2, 3), keepdim=True)
    layer.weight.set_value(rounded(layer.weight, scales))
    expected = layer(rounded(x * 1.3, x.abs().max()))
    np.testing.assert_allclose(converted(x * 1.3), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("activation", "weight", "top", "group"),
    [
        (None, BY_CHANNEL, 127, 128),
        (None, GroupWiseWeightObserver(4, 32), 7, 32),
        (AbsmaxObserver(16), AbsMaxChannelWiseWeightObserver(12), 2047, 128),
    ],
)
def test_other_levels_are_computed_in_floats(activation, weight, top, group):
    layer, x = nn.Linear(128, 3), paddle.randn([4, 128])
    converted = calibrated(layer, x, of_weighted_layers(activation, weight))
    groups = layer.weight.reshape([-1, group, 3])
    matrix = rounded(groups, groups.abs().max(1, keepdim=True), top).reshape([128, 3])
    np.testing.assert_allclose(converted(x), x @ matrix, atol=2e-4)
    assert "wide_matmul" not in ops_of(converted, x)


def test_every_interface_runs_a_converted_model_at_changing_shapes(tmp_path):
    model, path = network(), str(tmp_path / "model")
    converted = calibrated(model, paddle.randn([8, 3, 12, 12]))
    paddle.jit.save(converted, path, [InputSpec([None, 3, None, None])])
    loaded, predictor = paddle.jit.load(path), inference.create_predictor(inference.Config(path))
    assert sum(x.dtype == paddle.int8 for x in loaded.state_dict().values()) == 3
    compiled = paddle.jit.to_static(lambda x: converted(x), full_graph=True)
    for shape in [2, 3, 12, 12], [1, 3, 9, 14], [3, 3, 16, 11]:
        expected = converted(x := paddle.randn(shape))
        np.testing.assert_allclose(expected, model(x), atol=0.05)
        for result in compiled(x), loaded(x), predictor.run([x])[0]:
            np.testing.assert_allclose(result, expected, atol=5e-3)


@pytest.mark.parametrize(("kind", "weight"), [(PTQ, BY_CHANNEL), (QAT, MOVING)])
def test_a_state_dict_loads_into_a_model_that_saw_no_data(kind, weight, tmp_path):
    x, is_training = paddle.randn([4, 3, 8, 8]), kind is QAT
    tool = kind(of_weighted_layers(MOVING if is_training else BY_TENSOR, weight))
    first, second = (tool.quantize(network().train(is_training)) for _ in range(2))
    first(x)
    first = tool.convert(first).eval()
    paddle.save(first.state_dict(), path := str(tmp_path / "int8.pdparams"))
    with pytest.warns(UserWarning, match="saw no data"):
        second = tool.convert(second).eval()
    assert second(x).isnan().all()
    assert second.set_state_dict(paddle.load(path)) == ([], [])
    np.testing.assert_array_equal(second(x), first(x))


def test_training_lowers_the_loss_of_the_converted_model():
    x = paddle.randn([64, 8])
    y = x @ paddle.randn([8, 2]) / 3
    qat = QAT(of_weighted_layers(MOVING, FakeQuanterChannelWiseAbsMaxObserver()))
    model = qat.quantize(nn.Sequential(nn.Linear(8, 16), nn.Linear(16, 2)))
    optimizer = paddle.optimizer.Adam(0.02, parameters=model.parameters())
    for _ in range(80):
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()
        optimizer.clear_grad()
    converted = qat.convert(model.eval())
    assert nn.functional.mse_loss(converted(x), y) < 0.005
    np.testing.assert_allclose(converted(x), model(x), atol=0.03)


def test_zeros_and_halves():
    layer = nn.Linear(4, 3).to(dtype="bfloat16")
    layer.weight.set_value(layer.weight * paddle.to_tensor([1, 0, 1], "bfloat16"))
    x = paddle.randn([5, 4]).astype("bfloat16")
    y = calibrated(layer, x)(x)
    assert y.dtype == paddle.bfloat16 and not y[:, 1].any()
    np.testing.assert_allclose(y.astype("float32"), layer(x).astype("float32"), atol=0.06)
    assert calibrated(layer, x * 0)(x).isfinite().all()


def test_the_nearest_setting_holds():
    block = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.Conv2D(1, 1, 1), Stub(MOVING))
    model, config = nn.Sequential(block, nn.Linear(2, 2), nn.ReLU()), QuantConfig(None, None)
    config.add_layer_config(block, AbsmaxObserver(4), AbsmaxObserver(4))
    config.add_type_config(nn.Linear, None, AbsmaxObserver(5))
    config.add_name_config([x.full_name() for x in block[:2]], None, AbsmaxObserver(6))
    config.add_layer_config(block[0])
    (first, second, conv, stub), last, relu = PTQ(config).quantize(model.eval())
    assert [type(x) for x in (first, conv, relu)] == [nn.Linear, QuantedConv2D, nn.ReLU]
    assert [x.weight_quanter.bit_length() for x in (second, conv, last)] == [6, 4, 5]
    assert stub._observer.bit_length() == 8 and last.activation_quanter is None
    assert "Linear:\nactivation: None\nweight: AbsmaxObserver(quant_bits=5)" in config.details()


def test_shared_layers_weights_and_hooks_survive():
    class Tied(nn.Layer):
        def __init__(self):
            super().__init__()
            self.embed, self.mix = nn.Embedding(300, 300), nn.Linear(300, 300)
            self.again, self.mix.weight, self.act = self.mix, self.embed.weight, nn.PReLU()
            self.mix.register_forward_post_hook(lambda layer, inputs, output: output * 2)

        def forward(self, tokens):
            x = self.act(self.again(self.mix(self.embed(tokens))))
            return x @ self.embed.weight * self.act._weight

    model, tokens = Tied(), paddle.to_tensor([1, 2, 299])
    converted = calibrated(model, tokens, QuantConfig(BY_TENSOR, BY_CHANNEL))
    assert converted.mix is converted.again and isinstance(converted.mix, QuantedLinear)
    np.testing.assert_allclose(converted(tokens), model(tokens), atol=0.02)


@quanter("Fixed")
class FixedLayer(BaseObserver):
    def __init__(self, layer, limit):
        super().__init__()
        self.limit, self.found = limit, None

    def forward(self, x):
        return x

    def cal_thresholds(self):
        self.found = np.float32(self.limit)

    def scales(self):
        return self.found

    def bit_length(self):
        return 3

    zero_points = quant_axis = lambda self: None


def test_observers_and_layers_of_ones_own():
    class Scaled(ConvertibleQuantedLayer):
        def __init__(self, layer, config):
            super().__init__()
            self.weight, self.rounding = layer._weight, config.weight._instance(layer)

        def forward(self, x):
            return x * self.rounding(self.weight)

        def weights_to_quanters(self):
            return [("weight", "rounding")]

        def activation_quanters(self):
            return []

    config = QuantConfig(None, globals()["Fixed"](limit=0.6))
    config.add_qat_layer_mapping(nn.PReLU, Scaled)
    converted = calibrated(nn.Sequential(nn.PReLU(init=0.25)), x := paddle.ones([2]), config)
    assert converted[0].weight.tolist() == [1]
    np.testing.assert_allclose(converted(x), [0.2, 0.2], 1e-6)


def test_mistakes_are_named():
    ptq, normalised = PTQ(of_weighted_layers()), nn.utils.weight_norm(nn.Linear(2, 2)).eval()
    for mistake, error, message in [
        (lambda: ptq.quantize(network()), AssertionError, r"model.eval\(\)"),
        (lambda: QAT(ptq._config).quantize(network().eval()), AssertionError, r"model.train\(\)"),
        (lambda: QuantConfig(AbsmaxObserver, None), TypeError, "a factory"),
        (lambda: ptq._config.add_type_config(nn.ReLU()), TypeError, "a Layer's class"),
        (lambda: ptq.quantize(normalised), ValueError, "is computed"),
        (lambda: AbsmaxObserver(1)._instance(None), ValueError, "number of bits"),
        (lambda: BY_CHANNEL._instance(nn.ReLU()), ValueError, "a layer with a weight"),
        (lambda: LinearQuanter([1.0], [3.0]), ValueError, "zero point"),
        (lambda: LinearQuanter([1.0, 2.0])(paddle.ones([3])), ValueError, "do not fit"),
    ]:
        with pytest.raises(error, match=message):
            mistake()
