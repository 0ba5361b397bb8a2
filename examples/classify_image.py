"""Classify images with a ResNet-18 that timm trained on ImageNet (Wightman et al., 2021).

python examples/classify_image.py cat.jpg --labels imagenet_classes.txt
"""

import argparse
import json
from pathlib import Path

from hub import model_file

import paddle
from paddle.vision import transforms as T
from paddle.vision.datasets.folder import pil_loader
from paddle.vision.models import ResNet, resnet18


def load(name: str) -> tuple[ResNet, T.Compose]:
    """The model, and what prepares an image for it."""
    config = json.loads(Path(model_file(name, "config.json")).read_text())
    weights = {
        key.replace("running_mean", "_mean").replace("running_var", "_variance"): value
        for key, value in paddle.load(model_file(name, "model.safetensors")).items()
    }
    weights["fc.weight"] = weights["fc.weight"].T  # PyTorch keeps a row for each class
    model = resnet18(num_classes=config["num_classes"])
    for key, value in model.state_dict().items():
        value.set_value(weights[key])
    model.eval()
    recipe = config["pretrained_cfg"]
    side = recipe["input_size"][-1]
    steps = [
        T.Resize(int(side / recipe["crop_pct"]), recipe["interpolation"]),
        T.CenterCrop(side),
        T.ToTensor(),
        T.Normalize(recipe["mean"], recipe["std"]),
    ]
    return model, T.Compose(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("images", nargs="+")
    add("--model", default="timm/resnet18.a1_in1k", help="a folder, or a name on Hugging Face")
    add("--labels", type=Path, help="a text file that names one class on each line")
    args = parser.parse_args()
    model, prepare = load(args.model)
    names = [f"class {number}" for number in range(model.num_classes)]
    if args.labels:
        names = args.labels.read_text("utf-8-sig").strip().splitlines()
        if len(names) != model.num_classes:
            parser.error(f"{args.labels} has {len(names)} lines, expected {model.num_classes}")
    for path in args.images:
        try:
            image = prepare(pil_loader(path))
        except OSError as error:
            parser.error(str(error))
        with paddle.no_grad():
            chances = paddle.nn.functional.softmax(model(image[None])[0])
        print(path)
        for number in chances.argsort(descending=True)[:5].tolist():
            print(f"  {chances[number].item():6.1%}  {names[number]}")


if __name__ == "__main__":
    main()
