"""Measure what quantisation costs pretrained models, which are downloaded from Hugging Face.

python tools/quantization_loss.py resnet photos/*.jpg
python tools/quantization_loss.py minilm
python tools/quantization_loss.py smollm --peers .venv-peers/bin/python
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from tokenizers import Tokenizer

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn
from paddle.quantization import PTQ, QuantConfig
from paddle.quantization.observers import AbsMaxChannelWiseWeightObserver, AbsmaxObserver
from paddle.vision import transforms as T
from paddle.vision.datasets.folder import pil_loader

TOOLS = Path(__file__).parent
sys.path.insert(0, str(TOOLS.parent / "examples"))

import chat  # noqa: E402
import classify_image  # noqa: E402
from hub import model_file  # noqa: E402

RESNET, MINILM = "timm/resnet18.a1_in1k", "sentence-transformers/all-MiniLM-L6-v2"
CROPS, CALIBRATION_SENTENCES, SENTENCES, PASSAGES, PASSAGE_LENGTH = 16, 32, 256, 8, 512


def paragraphs() -> list[str]:
    """English prose that every Python has: that of its language reference, each paragraph once."""
    blocks = (x for name in sorted(topics) for x in topics[name].split("\n\n"))
    prose = (" ".join(x.split()) for x in blocks if re.match(r"[A-Z][a-z]* [a-z]", x))
    return list(dict.fromkeys(x for x in prose if x.endswith(".")))


def in_int8(model: nn.Layer, batches: Sequence[Tensor]) -> Iterator[tuple[str, nn.Layer]]:
    """The model with each kind of scales for its weights, calibrated on the batches."""
    for name, weight in ("tensor", AbsmaxObserver), ("channel", AbsMaxChannelWiseWeightObserver):
        config = QuantConfig(None, None)
        config.add_type_config([nn.Conv2D, nn.Linear], AbsmaxObserver(), weight())
        observed = PTQ(config).quantize(model)
        for batch in batches:
            observed(batch)
        yield f"int8, weights by {name}", PTQ(config).convert(observed, inplace=True)


def results(model: nn.Layer, batches: Sequence[Tensor]) -> Tensor:
    compiled = paddle.jit.to_static(lambda x: model(x))
    return paddle.concat([compiled(batch) for batch in batches])


def resnet(args: argparse.Namespace) -> None:
    model, prepare = classify_image.load(RESNET)
    crop = T.RandomResizedCrop(256, scale=(0.3, 1))
    batches = [
        paddle.stack([prepare(crop(image)) for _ in range(CROPS)])
        for image in map(pil_loader, args.images)
    ]
    calibration, tested = batches[::3], [x for n, x in enumerate(batches) if n % 3]
    chances = F.softmax(results(model, tested))
    best, is_sure = chances.argmax(1), chances.max(1) > 0.5
    print(f"{len(best)} crops, of which float32 is over 50% sure of {is_sure.sum().item()}")
    for name, converted in in_int8(model, calibration):
        same = results(converted, tested).topk(5)[1] == best[:, None]
        shares = (x.numpy().mean() for x in (same[:, 0], same[is_sure, 0], same.any(1)))
        print("{}: same class {:.1%}, if sure {:.1%}; in its top five {:.1%}".format(name, *shares))


class MiniLM(nn.Layer):
    """Gives the unit vector of one sentence's tokens."""

    def __init__(self) -> None:
        super().__init__()
        config = json.loads(Path(model_file(MINILM, "config.json")).read_text())
        weights, width = paddle.load(model_file(MINILM, "model.safetensors")), config["hidden_size"]
        self.words, self.places, self.types = (
            weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        sizes = width, config["num_attention_heads"], config["intermediate_size"]
        epsilon = config["layer_norm_eps"]
        self.norm = nn.LayerNorm(width, epsilon)
        self.blocks = nn.Sequential()
        sources = {self.norm: "embeddings.LayerNorm"}
        for n in range(config["num_hidden_layers"]):
            block = nn.TransformerEncoderLayer(*sizes, 0, "gelu", layer_norm_eps=epsilon)
            self.blocks.append(block)
            for layer, name in [
                (block.self_attn.q_proj, "attention.self.query"),
                (block.self_attn.k_proj, "attention.self.key"),
                (block.self_attn.v_proj, "attention.self.value"),
                (block.self_attn.out_proj, "attention.output.dense"),
                (block.norm1, "attention.output.LayerNorm"),
                (block.linear1, "intermediate.dense"),
                (block.linear2, "output.dense"),
                (block.norm2, "output.LayerNorm"),
            ]:
                sources[layer] = f"encoder.layer.{n}.{name}"
        for layer, name in sources.items():
            layer.weight.set_value(weights[f"{name}.weight"].T)
            layer.bias.set_value(weights[f"{name}.bias"])

    def forward(self, tokens: Tensor) -> Tensor:
        x = F.embedding(tokens, self.words) + self.places[: tokens.shape[1]] + self.types[0]
        return F.normalize(self.blocks(self.norm(x)).mean(1))


def minilm(_: argparse.Namespace) -> None:
    settings = json.loads(Path(model_file(MINILM, "tokenizer.json")).read_text())
    tokenizer = Tokenizer.from_str(json.dumps(settings | {"padding": None})).compile()
    sentences = sorted({x.split(". ")[0] for x in paragraphs()})
    chosen = random.sample(sentences, CALIBRATION_SENTENCES + SENTENCES)
    batches = [paddle.to_tensor([tokenizer.encode(x).ids]) for x in chosen]
    model, tested = MiniLM().eval(), batches[CALIBRATION_SENTENCES:]
    exact = results(model, tested)

    def nearest(vectors: Tensor) -> np.ndarray:
        return (vectors @ vectors.T - 2 * paddle.eye(SENTENCES)).argmax(1).numpy()

    for name, converted in in_int8(model, batches[:CALIBRATION_SENTENCES]):
        vectors = results(converted, tested)
        cosines, same = (vectors * exact).sum(1).numpy(), nearest(vectors) == nearest(exact)
        print(
            f"{name}: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}; "
            f"same nearest sentence {same.mean():.1%}"
        )


def perplexity(model: chat.Llama, passages: np.ndarray) -> float:
    @paddle.jit.to_static
    def loss(tokens: Tensor) -> Tensor:
        return F.cross_entropy(model.head(model.hidden(tokens[None, :-1], [])[0][0]), tokens[1:])

    return np.exp(np.mean([loss(paddle.to_tensor(tokens)).item() for tokens in passages]))


def smollm(args: argparse.Namespace) -> None:
    tokenizer = Tokenizer.from_file(model_file(chat.MODEL, "tokenizer.json")).compile()
    tokens = np.array(tokenizer.encode("\n\n".join(paragraphs())).ids)
    starts = np.linspace(0, len(tokens) - PASSAGE_LENGTH, PASSAGES, dtype=int)
    passages = tokens[starts[:, None] + np.arange(PASSAGE_LENGTH)]
    for kind in "float32", "bfloat16", "int8", "int4":
        print(f"{kind}: {perplexity(chat.Llama(chat.MODEL, kind), passages):.2f}", flush=True)
    if args.peers:
        files = [model_file(chat.MODEL, name) for name in ("config.json", "model.safetensors")]
        with tempfile.TemporaryDirectory() as folder:
            weights = {k: x.astype("float32").numpy() for k, x in paddle.load(files[1]).items()}
            np.savez(given := Path(folder, "given.npz"), passages=passages, **weights)
            command = [args.peers, TOOLS / "quantization_peer.py", files[0], given]
            subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(required=True)
    options = {f: commands.add_parser(f.__name__) for f in (resnet, minilm, smollm)}
    for function, command in options.items():
        command.set_defaults(measure=function)
    options[resnet].add_argument("images", nargs="+", help="each third one is for calibration")
    options[smollm].add_argument("--peers", help="a Python that has llama-cpp-python and gguf")
    args = parser.parse_args()
    for seed in random.seed, np.random.seed, paddle.seed:
        seed(0)
    with paddle.no_grad():
        args.measure(args)


if __name__ == "__main__":
    main()
