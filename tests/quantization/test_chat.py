"""The chat example, on tiny random weights in a local folder."""

import importlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
import tokenizers

import paddle

WORDS = ["?", "a", "b", "c", "d", "e", "f", "g"]
CONFIG = {"hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 1}
CONFIG |= {"rms_norm_eps": 1e-5, "rope_theta": 100, "eos_token_id": -1}


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module("chat")


@pytest.fixture
def folder(tmp_path):
    rows = {f"self_attn.{x}": 32 if x in "kv" else 64 for x in "qkvo"}
    rows |= {f"mlp.{x}": 64 for x in ("gate", "up", "down")}
    weights = {f"layers.0.{name}_proj": paddle.randn([n, 64]) / 8 for name, n in rows.items()}
    for name in "layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm":
        weights[name] = paddle.ones([64])
    weights["embed_tokens"] = paddle.randn([len(WORDS), 64]) / 8
    weights = {f"model.{name}.weight": x.astype("bfloat16") for name, x in weights.items()}
    paddle.save(weights, tmp_path / "model.safetensors", safetensors=True)
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    words = tokenizers.models.WordLevel({word: n for n, word in enumerate(WORDS)}, "?")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return str(tmp_path)


@pytest.mark.parametrize(("kind", "error"), [("bfloat16", 0.05), ("int8", 0.05), ("int4", 0.7)])
def test_the_cache_and_the_weights_type_keep_the_logits(chat, folder, kind, error):
    tokens, cache, model = paddle.randint(0, 8, [1, 7]), [], chat.Llama(folder, kind)
    for piece in tokens.split([3, 1, 3], 1):
        logits, cache = model(piece, cache)
    np.testing.assert_allclose(logits, model(tokens, [])[0], atol=0.02)
    np.testing.assert_allclose(logits, chat.Llama(folder, "float32")(tokens, [])[0], atol=error)


def test_each_line_gets_an_answer(chat, folder, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["chat", "--model", folder, "--tokens", "3"])
    monkeypatch.setattr("sys.stdin", io.StringIO("a b\nc\n"))
    chat.main()
    *answers, _ = (line.removeprefix("> ").split() for line in capsys.readouterr().out.splitlines())
    assert [len(answer) for answer in answers] == [3, 3] and {*answers[0]} <= {*WORDS}
