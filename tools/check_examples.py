"""Compare the logits of the two pretrained examples with those of PyTorch.

    python tools/check_examples.py --peers .venv-peers/bin/python

It downloads both models. The peers' Python runs `tools/examples_in_torch.py` on the same weights.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_images

import paddle

TOOLS = Path(__file__).parent
BAR = 1e-3
TEXT = (
    "The lighthouse keeper climbed the stairs at dusk, counted the ships, and wrote 42 in his log."
)


def main() -> None:
    sys.path.insert(0, str(TOOLS.parent / "examples"))
    import classify_image
    import generate_text
    from gpt2 import Cache
    from hub import model_file
    from PIL import Image

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="a Python with PyTorch")
    parser.add_argument("--gpt2", default="distilbert/distilgpt2")
    parser.add_argument("--resnet", default="timm/resnet18.a1_in1k")
    args = parser.parse_args()

    gpt2, tokenizer = generate_text.load(args.gpt2)
    resnet, prepare = classify_image.load(args.resnet)
    tokens = paddle.to_tensor([tokenizer.encode(TEXT).ids])
    images = paddle.stack([prepare(Image.fromarray(x)) for x in load_sample_images().images])
    with paddle.no_grad():
        cache = Cache(gpt2.config, *tokens.shape)
        pieces = [tokens[:, :4], *tokens[:, 4:].split(tokens.shape[1] - 4, 1)]
        ours = {
            ("gpt2", "all at once"): gpt2(tokens),
            ("gpt2", "with the cache"): paddle.concat([gpt2(each, cache) for each in pieces], 1),
            ("resnet", "two photographs"): resnet(images),
        }
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs = Path(folder, "inputs.npz"), Path(folder, "outputs.npz")
        np.savez(inputs, tokens=tokens.numpy(), images=images.numpy(), heads=gpt2.config.n_head)
        weights = [model_file(name, "model.safetensors") for name in (args.gpt2, args.resnet)]
        script = TOOLS / "examples_in_torch.py"
        subprocess.run([args.peers, script, *weights, inputs, outputs], check=True)
        with np.load(outputs) as theirs:
            gaps = {key: abs(x.numpy() - theirs[key[0]]).max() for key, x in ours.items()}
    for (model, case), gap in gaps.items():
        print(f"{model}, {case}: the logits differ by at most {gap:.1e}")
    if not all(gap <= BAR for gap in gaps.values()):
        sys.exit(f"that is over {BAR}")


if __name__ == "__main__":
    main()
