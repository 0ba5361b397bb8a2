"""DenseNet (Huang et al., 2017)."""

import paddle
from paddle import Tensor, nn

from . import parts
from .parts import chain, require_choice, uniform
from .pretrained import variant

_DEPTHS = {
    121: (6, 12, 24, 16),
    161: (6, 12, 36, 24),
    169: (6, 12, 32, 32),
    201: (6, 12, 48, 32),
    264: (6, 12, 64, 48),
}


def _preactivated(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return chain(
        _batch_norm=nn.BatchNorm(inputs, act="relu"),
        _conv=nn.Conv2D(inputs, outputs, size, padding=size // 2, bias_attr=False),
    )


class DenseLayer(nn.Layer):
    """Add `growth` channels to those that came."""

    def __init__(self, inputs: int, growth: int, bn_size: int, dropout: float) -> None:
        super().__init__()
        self.bn_ac_func1 = _preactivated(inputs, bn_size * growth, 1)
        self.bn_ac_func2 = _preactivated(bn_size * growth, growth, 3)
        self.dropout_func = parts.dropout(dropout) if dropout else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn_ac_func2(self.bn_ac_func1(x))
        return paddle.concat([x, y if self.dropout_func is None else self.dropout_func(y)], 1)


class DenseNet(nn.Layer):
    """Four blocks, in which each layer sees all earlier ones."""

    def __init__(
        self,
        layers: int = 121,
        bn_size: int = 4,
        dropout: float = 0.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        require_choice("layers", layers, _DEPTHS)
        self.num_classes, self.with_pool = num_classes, with_pool
        growth = 48 if layers == 161 else 32
        channels = 2 * growth
        self.conv1_func = chain(
            _conv=nn.Conv2D(3, channels, 7, 2, 3, bias_attr=False),
            _batch_norm=nn.BatchNorm(channels, act="relu"),
        )
        self.pool2d_max = nn.MaxPool2D(3, 2, 1)
        for stage, depth in enumerate(_DEPTHS[layers], 2):
            block = {
                f"conv{stage}_{n + 1}": DenseLayer(channels + n * growth, growth, bn_size, dropout)
                for n in range(depth)
            }
            self.add_sublayer(f"db_conv_{stage}", chain(**block))
            channels += depth * growth
            if stage < 5:
                narrow = _preactivated(channels, channels := channels // 2, 1)
                transition = chain(conv_ac_func=narrow, pool2d_avg=nn.AvgPool2D(2, 2))
                self.add_sublayer(f"tr_conv{stage}_blk", transition)
        self.batch_norm = nn.BatchNorm(channels, act="relu")
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(channels, num_classes, uniform(channels))

    def forward(self, input: Tensor) -> Tensor:
        x = self.pool2d_max(self.conv1_func(input))
        for stage in (2, 3, 4, 5):
            x = getattr(self, f"db_conv_{stage}")(x)
            x = getattr(self, f"tr_conv{stage}_blk")(x) if stage < 5 else self.batch_norm(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.out(x.flatten(1)) if self.num_classes > 0 else x


densenet121 = variant("densenet121", DenseNet, 121)
densenet161 = variant("densenet161", DenseNet, 161)
densenet169 = variant("densenet169", DenseNet, 169)
densenet201 = variant("densenet201", DenseNet, 201)
densenet264 = variant("densenet264", DenseNet, 264)
