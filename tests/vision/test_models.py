import hashlib

import numpy as np
import pytest

import paddle
from paddle.vision import models
from paddle.vision.models import pretrained

#: The number of values in Paddle's state dict, and a digest of its names and shapes in order.
PADDLES = {
    "alexnet": (61_100_840, "7a099ad33ff8"),
    "vgg11": (132_863_336, "44b562616f72"),
    "resnet18": (11_699_112, "facd3ec96006"),
    "resnext50_32x4d": (25_097_128, "92aa1d136617"),
    "mobilenet_v1": (4_253_864, "ba0aadadf38a"),
    "mobilenet_v2": (3_538_984, "48b5afe8a1ad"),
    "mobilenet_v3_small": (2_554_968, "3ceac3d5153e"),
    "densenet121": (8_062_504, "80fc1224d442"),
    "squeezenet1_0": (1_248_424, "1238fe963592"),
    "shufflenet_v2_x0_25": (607_712, "bd597defc189"),
    "googlenet": (11_535_736, "1f62410ba337"),
    "inception_v3": (23_869_000, "155ed3cd7c1c"),
}


@pytest.mark.parametrize("name", PADDLES)
def test_checkpoints_of_paddle_fit_and_the_model_records(name):
    with paddle.LazyGuard():
        state = getattr(models, name)().state_dict()
    layout = [(key, list(value.shape)) for key, value in state.items()]
    digest = hashlib.sha256(repr(layout).encode()).hexdigest()[:12]
    assert (sum(np.prod(shape) for _, shape in layout), digest) == PADDLES[name]
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        (model := getattr(models, name)()).eval()
        scores = model(paddle.static.data("x", [None, 3, 224, 224]))
    assert (scores[1] if name == "googlenet" else scores).shape == [-1, 1000]


def test_lenet_learns():
    paddle.seed(0)
    model, images, labels = models.LeNet(), paddle.rand([4, 1, 28, 28]), paddle.arange(4)
    optimizer = paddle.optimizer.Adam(parameters=model.parameters())
    for _ in range(30):
        paddle.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
    assert model(images).argmax(1).tolist() == [0, 1, 2, 3]


def test_pretrained_weights_are_fetched_and_spare_a_new_head(site, monkeypatch):
    folder, url = site
    paddle.save(state := models.squeezenet1_1().state_dict(), path := folder / "net.pdparams")
    entry = url + "{}.pdparams", "net", hashlib.md5(path.read_bytes()).hexdigest()
    monkeypatch.setitem(pretrained.PUBLISHED, "squeezenet1_1", entry)
    with pytest.warns(UserWarning, match="_conv9"):
        model = models.squeezenet1_1(pretrained=True, num_classes=3)
    assert paddle.equal_all(model._conv.weight, state["_conv.weight"])
    with pytest.raises(ValueError, match="no weights are published"):
        models.mobilenet_v1(True, scale=0.25)
    with pytest.raises(ValueError, match="set_state_dict"):
        models.squeezenet1_1(pretrained=str(path))


def test_vgg_features_from_a_list_of_widths():
    features = models.vgg.make_layers([4, "M", 6], batch_norm=True)
    assert len(features) == 7 and features(paddle.ones([1, 3, 8, 8])).shape == [1, 6, 4, 4]
