"""Continue a text with GPT-2, after fine-tuning it on a file if you like.

python examples/generate_text.py "The lighthouse keeper"
python examples/generate_text.py "Chapter 1" --train book.txt --save my-model
python examples/generate_text.py "Chapter 2" --model my-model
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from gpt2 import GPT2, Cache
from hub import model_file
from tokenizers import CompiledTokenizer, Tokenizer
from tqdm import trange

import paddle


def load(name: str) -> tuple[GPT2, CompiledTokenizer]:
    model = GPT2.load(model_file(name, "config.json"), model_file(name, "model.safetensors"))
    return model, Tokenizer.from_file(model_file(name, "tokenizer.json")).compile()


def save(model: GPT2, source: str, folder: Path) -> None:
    """Write a folder that `load` reads. Its other files come from the model it began as."""
    paddle.save(model.state_dict(), folder / "model.safetensors", safetensors=True)
    for name in "config.json", "tokenizer.json":
        if (original := Path(model_file(source, name))).resolve() != (folder / name).resolve():
            (folder / name).write_bytes(original.read_bytes())


def choose(logits: paddle.Tensor, temperature: float, top_k: int) -> int:
    if temperature <= 0:
        return int(logits.argmax())
    best, tokens = logits.topk(min(top_k, len(logits)))
    return tokens[paddle.multinomial(paddle.nn.functional.softmax(best / temperature))].item()


def generate(
    model: GPT2, prompt: list[int], count: int, temperature: float = 0.0, top_k: int = 40
) -> Iterator[int]:
    """Up to `count` more tokens. The model sees each token once, and the cache keeps the rest."""
    cache, new = Cache(model.config, 1, len(prompt) + count), prompt
    for _ in range(count):
        with paddle.no_grad():
            new = [choose(model(paddle.to_tensor([new]), cache)[0, -1], temperature, top_k)]
        if new == [model.config.eos_token_id]:
            return
        yield from new


def fine_tune(
    model: GPT2, tokens: list[int], steps: int, batch: int, length: int, rate: float
) -> list[float]:
    """Train on random stretches of the tokens, and give each step's loss."""
    length = min(length, model.config.n_positions, len(tokens) - 1)
    text, losses = paddle.to_tensor(tokens), []
    clip = paddle.nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(rate, parameters=model.parameters(), grad_clip=clip)
    model.train()
    for _ in (bar := trange(steps, desc="fine-tuning", disable=None)):
        starts = paddle.randint(0, len(tokens) - length, [batch, 1])
        loss = model.loss(text[starts + paddle.arange(length + 1)])
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())
        bar.set_postfix(loss=losses[-1])
    model.eval()
    return losses


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("prompt", nargs="?", default="")
    add("--model", default="distilbert/distilgpt2", help="a folder, or a name on Hugging Face")
    add("--tokens", type=positive, default=40, help="how many to generate at most")
    add("--temperature", type=float, default=0.8, help="0 always takes the likeliest token")
    add("--top-k", type=positive, default=40, help="how many of the likeliest to draw from")
    add("--seed", type=int, default=0)
    add("--train", type=Path, help="a UTF-8 text file to fine-tune on")
    add("--steps", type=positive, default=100)
    add("--batch", type=positive, default=4)
    add("--length", type=positive, default=128, help="the tokens in each training sample")
    add("--learning-rate", type=float, default=5e-5)
    add("--save", type=Path, help="a folder to write the model to")
    return parser


def main() -> None:
    args = (parser := make_parser()).parse_args()
    model, tokenizer = load(args.model)
    prompt = tokenizer.encode(args.prompt).ids or [model.config.eos_token_id]
    if len(prompt) + args.tokens > model.config.n_positions:
        parser.error(f"the prompt and --tokens exceed {model.config.n_positions} tokens together")
    paddle.seed(args.seed)
    if args.train:
        try:
            tokens = tokenizer.encode(args.train.read_text("utf-8-sig")).ids
        except (OSError, UnicodeError) as error:
            parser.error(f"cannot read {args.train} as UTF-8 text: {error}")
        if len(tokens) < 2:
            parser.error(f"{args.train} is too short to train on")
        losses = fine_tune(model, tokens, args.steps, args.batch, args.length, args.learning_rate)
        print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
    if args.save:
        save(model, args.model, args.save)
    new = generate(model, prompt, args.tokens, args.temperature, args.top_k)
    print(tokenizer.decode([*prompt, *new]))


if __name__ == "__main__":
    main()
