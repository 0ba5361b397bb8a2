"""The Transformer of Vaswani et al. (2017), on [batch, length, features]."""

import math
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.promotion import default_float
from paddle.tensor.arguments import single
from paddle.tensor.conventions import public

from .. import functional as F
from .attention import MultiHeadAttention, attrs_for
from .common import Dropout, Linear
from .container import LayerList
from .layers import Layer
from .norm import LayerNorm

__all__ = [
    "MultiHeadAttention",
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]


#: Model libraries import it by this name.
_convert_param_attr_to_list = attrs_for


def _convert_attention_mask(attn_mask: Tensor | None, dtype: Any) -> Tensor | None:
    """A mask as one to add to scores. Model libraries import it by this name."""
    if attn_mask is None:
        return None
    additive = attn_mask if attn_mask.dtype.is_inexact else ops.where(attn_mask != 0, 0.0, -1e9)
    return ops.cast(additive, dtype)


class _Block(Layer):
    """Attentions and then a feed-forward network, each with a residual connection and a norm."""

    _attentions: tuple[str, ...]
    self_attn: MultiHeadAttention
    norm1: Layer
    norm2: Layer
    dropout1: Layer
    dropout2: Layer

    @public
    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        config = {
            name: value for name, value in locals().items() if name not in ("self", "__class__")
        }
        super().__init__()
        self._config, self.normalize_before = config, normalize_before
        if not callable(activation) and not hasattr(F, activation):
            raise invalid_argument(
                f"got activation {activation!r}, expected a name in nn.functional"
            )
        self.activation = activation if callable(activation) else getattr(F, activation)
        count = len(self._attentions) + 1
        weights, biases = attrs_for(weight_attr, count), attrs_for(bias_attr, count)
        p = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            setattr(
                self, name, MultiHeadAttention(d_model, nhead, p, None, None, False, weight, bias)
            )
        weights, biases = attrs_for(weights[-1], 2), attrs_for(biases[-1], 2)
        self.linear1 = Linear(d_model, dim_feedforward, weights[0], biases[0])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[1], biases[1])
        for n in range(1, count + 1):
            setattr(self, f"norm{n}", LayerNorm(d_model, layer_norm_eps))
        for n in range(1, count + 1):
            setattr(self, f"dropout{n}", Dropout(dropout))

    def _attend(
        self,
        attention: Layer,
        norm: Layer,
        dropout: Layer,
        x: Tensor,
        memory: Any,
        mask: Any,
        cache: Any,
    ) -> tuple[Tensor, Any]:
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        if cache is None:
            change = attention(query, source, source, mask)
        else:
            change, cache = attention(query, source, source, mask, cache)
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, norm: Layer, dropout: Layer, x: Tensor) -> Tensor:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward network. An attr may be a list with one for each."""

    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """The output, and the new cache if there is one."""
        x, cache = self._attend(
            self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache
        )
        x = self._feed_forward(self.norm2, self.dropout2, x)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Tensor) -> Any:
        """An empty cache."""
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to a memory and a feed-forward network."""

    _attentions = ("self_attn", "cross_attn")
    cross_attn: MultiHeadAttention
    norm3: Layer
    dropout3: Layer

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The output, and the new pair of caches if there is one."""
        own, fixed = (None, None) if cache is None else cache
        x, own = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, own)
        x, fixed = self._attend(
            self.cross_attn, self.norm2, self.dropout2, x, memory, memory_mask, fixed
        )
        x = self._feed_forward(self.norm3, self.dropout3, x)
        return x if cache is None else (x, (own, fixed))

    def gen_cache(self, memory: Tensor) -> tuple[Any, Any]:
        """An empty cache for self-attention, and the memory's keys and values."""
        own = self.self_attn.gen_cache(memory, type=self.self_attn.Cache)
        return own, self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache)


class _Stack(Layer):
    """A layer, and more that are built with its arguments and initialised anew."""

    def __init__(self, layer: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(
            type(layer)(**layer._config) if n else layer for n in range(num_layers)
        )
        self.num_layers, self.norm = num_layers, norm

    def _through(self, x: Tensor, cache: Any, *args: Any, **kwargs: Any) -> Any:
        caches = []
        for n, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *args, **kwargs)
            else:
                x, new = layer(x, *args, **kwargs, cache=cache[n])
                caches.append(new)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    """Encoder layers one after another, and then `norm`."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """The output, and the new caches if there are any."""
        return self._through(src, cache, src_mask=src_mask)

    def gen_cache(self, src: Tensor) -> list[Any]:
        """Each layer's cache."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """Decoder layers one after another, and then `norm`."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The output, and the new caches if there are any."""
        return self._through(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """Each layer's pair of caches, or with `do_zip` a pair of all layers' caches."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _encoder_and_decoder(attr: Any) -> tuple[Any, Any]:
    if not isinstance(attr, list | tuple):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise invalid_argument(f"got {len(attr)} parameter attrs, expected 1, 2 or 3")
    return [attr[0], attr[-1]], [attr[0], attr[len(attr) == 3], attr[-1]]


class Transformer(Layer):
    """An encoder and a decoder.

    A list of attrs is for self-attention, attention to the memory and the feed-forward networks.
    In a list of two, the first serves both attentions.
    """

    @public
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead = d_model, nhead
        sizes = d_model, nhead, dim_feedforward
        options = *sizes, dropout, activation, attn_dropout, act_dropout, normalize_before
        weights, biases = _encoder_and_decoder(weight_attr), _encoder_and_decoder(bias_attr)
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(*options, weights[0], biases[0])
            norm = LayerNorm(d_model)
            custom_encoder = TransformerEncoder(encoding, num_encoder_layers, norm)
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(*options, weights[1], biases[1])
            norm = LayerNorm(d_model)
            custom_decoder = TransformerDecoder(decoding, num_decoder_layers, norm)
        self.encoder, self.decoder = custom_encoder, custom_decoder

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Tensor:
        memory = self.encoder(src, src_mask=src_mask)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int | Tensor) -> Tensor:
        """A mask to add, which hides later positions."""
        size = single(length)
        return ops.triangle(ops.full(-math.inf, (size, size), default_float()), 1, False)
