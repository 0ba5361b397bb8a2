"""The pretrained examples, on tiny random weights in a local folder."""

import importlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from PIL import Image

import paddle


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module


@pytest.fixture
def run(example, monkeypatch, capsys):
    def output(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        example(name).main()
        return capsys.readouterr().out

    return output


@pytest.fixture
def gpt2(example):
    paddle.seed(0)
    module = example("gpt2")
    (model := module.GPT2(module.Config(5, 16, 16, 2, 2, 0, 0, 0, eos_token_id=4))).eval()
    return model


def test_the_cache_gives_the_same_logits(example, gpt2):
    tokens, cache = paddle.randint(0, 5, [2, 6]), example("gpt2").Cache(gpt2.config, 2, 8)
    with paddle.no_grad():
        pieces = [gpt2(piece, cache) for piece in tokens.split([4, 1, 1], 1)]
        np.testing.assert_allclose(paddle.concat(pieces, 1), gpt2(tokens), atol=1e-6)


def test_fine_tuning_teaches_a_text_and_is_saved(run, gpt2, tmp_path):
    words = tokenizers.models.WordLevel({word: n for n, word in enumerate("abcd.")}, ".")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "config.json").write_text(json.dumps(asdict(gpt2.config)))
    paddle.save(gpt2.state_dict(), tmp_path / "model.safetensors", safetensors=True)
    (text := tmp_path / "text.txt").write_text("a c b d\r\n" * 9, "utf-8-sig")
    training = "--train", text, "--steps", 40, "--learning-rate", 0.01, "--save", tmp_path / "new"
    assert run("generate_text", "--model", tmp_path, "--tokens", 1, *training).startswith("loss")
    reply = run(
        "generate_text", "a", "--model", tmp_path / "new", "--tokens", 5, "--temperature", 0
    )
    assert reply == "a c b d a c\n"


def test_classification_reads_pytorch_names(run, tmp_path):
    state = paddle.vision.models.resnet18(num_classes=2).state_dict()
    state = {
        key.replace("_mean", "running_mean").replace("_variance", "running_var"): value
        for key, value in state.items()
    }
    state |= {"fc.weight": paddle.zeros([2, 512]), "fc.bias": paddle.to_tensor([1.0, 3.0]).log()}
    paddle.save(state, tmp_path / "model.safetensors", safetensors=True)
    recipe = {"input_size": [3, 32, 32], "crop_pct": 0.9, "interpolation": "bicubic"}
    config = {"num_classes": 2, "pretrained_cfg": recipe | {"mean": [0.5] * 3, "std": [0.2] * 3}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (labels := tmp_path / "labels.txt").write_text("cat\ndog\n")
    Image.new("L", (50, 40)).save(image := tmp_path / "a.png")
    output = run("classify_image", image, "--model", tmp_path, "--labels", labels)
    assert output.split()[-4:] == ["75.0%", "dog", "25.0%", "cat"]
