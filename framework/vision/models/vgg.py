"""VGG (Simonyan and Zisserman, 2015)."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle import Tensor, nn

from .pretrained import with_weights


class VGG(nn.Layer):
    """A classifier on top of `features`, a layer that gives 512 channels."""

    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features, self.num_classes, self.with_pool = features, num_classes, with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                *(nn.Linear(512 * 7 * 7, 4096), nn.ReLU(), nn.Dropout()),
                *(nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout()),
                nn.Linear(4096, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """Features with a convolution for each width in `cfg`, and a max pool for each "M"."""
    layers: list[nn.Layer] = []
    channels = 3
    for width in cfg:
        if width == "M":
            layers.append(nn.MaxPool2D(2, 2))
        else:
            layers.append(nn.Conv2D(channels, channels := int(width), 3, padding=1))
            layers += [nn.BatchNorm2D(channels), nn.ReLU()] if batch_norm else [nn.ReLU()]
    return nn.Sequential(*layers)


def _variant(name: str, *depths: int) -> Callable[..., VGG]:
    cfg: list[int | str] = []
    for width, depth in zip((64, 128, 256, 512, 512), depths, strict=True):
        cfg += [*[width] * depth, "M"]

    def build(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
        model = VGG(make_layers(cfg, batch_norm), **kwargs)
        return with_weights(model, f"{name}_bn" if batch_norm else name, pretrained)

    build.__name__ = build.__qualname__ = name
    build.__doc__ = f"Build {name}. The other keywords go to `VGG`."
    return build


vgg11 = _variant("vgg11", 1, 1, 2, 2, 2)
vgg13 = _variant("vgg13", 2, 2, 2, 2, 2)
vgg16 = _variant("vgg16", 2, 2, 3, 3, 3)
vgg19 = _variant("vgg19", 2, 2, 4, 4, 4)
