"""Chat with SmolLM2-135M-Instruct (Allal et al., 2025). An empty line ends the chat.

python examples/chat.py --weights int4
"""

import argparse
import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from hub import model_file
from tokenizers import Tokenizer

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn
from paddle.nn.quant import weight_only_linear, weight_quantize

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TURN = "<|im_start|>{}\n{}<|im_end|>\n"
SYSTEM = TURN.format("system", "You are a helpful assistant.")
GROUP_SIZE = 64


class Linear(nn.Layer):
    """Multiplies float32 by a weight that is stored in some other type."""

    def __init__(self, rows: Tensor, kind: str) -> None:
        super().__init__()
        self.kind = kind
        if kind.startswith("int"):
            algo = f"weight_only_{kind}"
            self.weight, self.scale = weight_quantize(rows.T, algo, group_size=GROUP_SIZE)
        else:
            self.weight = rows.T.astype(kind).contiguous()

    def forward(self, x: Tensor) -> Tensor:
        if self.kind.startswith("int"):
            return weight_only_linear(x, self.weight, None, self.scale, self.kind, None, GROUP_SIZE)
        return (x.astype(self.kind) @ self.weight).astype("float32")


def normalized(x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    return x * paddle.rsqrt((x * x).mean(-1, keepdim=True) + epsilon) * gain


def rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return paddle.concat([a * cos - b * sin, b * cos + a * sin], -1)


class Block(nn.Layer):
    def __init__(self, config: dict, weights: dict[str, Tensor], prefix: str, kind: str) -> None:
        super().__init__()

        def linear(name: str) -> Linear:
            return Linear(weights.pop(f"{prefix}.{name}_proj.weight"), kind)

        self.q, self.k, self.v, self.o = (linear(f"self_attn.{name}") for name in "qkvo")
        self.gate, self.up, self.down = (linear(f"mlp.{name}") for name in ("gate", "up", "down"))
        self.first_gain, self.second_gain = (
            weights[f"{prefix}.{name}_layernorm.weight"].astype("float32")
            for name in ("input", "post_attention")
        )
        self.epsilon = config["rms_norm_eps"]
        self.head_size = config["hidden_size"] // config["num_attention_heads"]

    def forward(self, x: Tensor, rotation: tuple, mask: Tensor, past: tuple) -> tuple:
        h = normalized(x, self.first_gain, self.epsilon)
        q, k, v = (f(h).reshape([0, 0, -1, self.head_size]) for f in (self.q, self.k, self.v))
        q, k = rotated(q, *rotation), rotated(k, *rotation)
        if past:
            k, v = paddle.concat([past[0], k], 1), paddle.concat([past[1], v], 1)
        x = x + self.o(F.scaled_dot_product_attention(q, k, v, mask).flatten(2))
        h = normalized(x, self.second_gain, self.epsilon)
        return x + self.down(F.silu(self.gate(h)) * self.up(h)), (k, v)


class Llama(nn.Layer):
    """A LLaMA whose scores come from its embedding, as SmolLM2's do."""

    def __init__(self, name: str, kind: str) -> None:
        super().__init__()
        self.config = config = json.loads(Path(model_file(name, "config.json")).read_text())
        weights = paddle.load(model_file(name, "model.safetensors"))
        self.table = weights["model.embed_tokens.weight"]
        self.blocks = nn.LayerList(
            Block(config, weights, f"model.layers.{n}", kind)
            for n in range(config["num_hidden_layers"])
        )
        self.gain = weights["model.norm.weight"].astype("float32")
        self.head = Linear(self.table, "int8" if kind == "int4" else kind)  # 4 bits hurt it most
        size = self.blocks[0].head_size
        self.rates = config["rope_theta"] ** (paddle.arange(0, size, 2, "float32") / -size)

    def hidden(self, tokens: Tensor, cache: list) -> tuple[Tensor, list]:
        """What `head` scores for each new token, and the keys and values of all tokens so far."""
        seen = cache[0][0].shape[1] if cache else 0
        everywhere = paddle.arange(seen + tokens.shape[1])
        positions = everywhere[seen:, None]
        angles = (positions.astype("float32") * self.rates)[:, None]
        rotation, mask = (angles.cos(), angles.sin()), everywhere <= positions
        x, grown = F.embedding(tokens, self.table).astype("float32"), []
        for n, block in enumerate(self.blocks):
            x, pair = block(x, rotation, mask, cache[n] if cache else ())
            grown.append(pair)
        return normalized(x, self.gain, self.config["rms_norm_eps"]), grown

    def forward(self, tokens: Tensor, cache: list) -> tuple[Tensor, list]:
        x, cache = self.hidden(tokens, cache)
        return self.head(x[0, -1]), cache


class Chat:
    """The model reads each token once. The cache, which grows by `concat`, keeps the rest."""

    def __init__(self, name: str, kind: str) -> None:
        self.model = paddle.jit.to_static(Llama(name, kind), full_graph=True)
        self.tokenizer = Tokenizer.from_file(model_file(name, "tokenizer.json")).compile()
        self.cache: list = []
        self.unread = self.tokenizer.encode(SYSTEM).ids

    def reply(self, message: str, limit: int, temperature: float) -> Iterator[str]:
        """The answer, piece by piece."""
        self.unread += self.tokenizer.encode(
            TURN.format("user", message) + "<|im_start|>assistant\n"
        ).ids
        answer, shown = [], 0
        for _ in range(limit):
            logits, self.cache = self.model(paddle.to_tensor([self.unread]), self.cache)
            scores, likeliest = logits.topk(min(40, len(logits)))
            choice = paddle.multinomial(F.softmax(scores / temperature)) if temperature else 0
            self.unread = [likeliest[choice].item()]
            if self.unread == [self.model.config["eos_token_id"]]:
                self.unread = []
                break
            answer += self.unread
            text = self.tokenizer.decode(answer).rstrip("\ufffd")  # a character may span tokens
            yield text[shown:]
            shown = len(text)
        self.unread += self.tokenizer.encode("<|im_end|>\n").ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("--model", default=MODEL, help="a folder, or a name on Hugging Face")
    add("--weights", default="int8", choices=["float32", "bfloat16", "int8", "int4"])
    add("--tokens", type=int, default=256, help="the most in an answer")
    add("--temperature", type=float, default=0.3, help="0 always takes the likeliest token")
    args = parser.parse_args()
    if not args.temperature >= 0:
        parser.error("--temperature cannot be negative")
    chat = Chat(args.model, args.weights)
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while message := input("> "):
            for piece in chat.reply(message, args.tokens, args.temperature):
                print(piece, end="", flush=True)
            print()


if __name__ == "__main__":
    main()
