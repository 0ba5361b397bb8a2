"""The fused functions and layers, against NumPy and the plain layers, in every mode."""

import numpy as np
import pytest
from scipy.special import erf, softmax

import paddle
from paddle import incubate, nn
from paddle.incubate.nn import functional as F
from paddle.incubate.nn.memory_efficient_attention import memory_efficient_attention


def norm(x, weight=1, bias=0, centre=True):
    x = x - x.mean(-1, keepdims=True) * centre
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weight + bias


def gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2


def turned(x, angles, adjacent):
    """Pairs as complex numbers, times exp(i * angle). The angles are [batch, length, pairs]."""
    half = x.shape[-1] // 2
    real, imag = (np.s_[..., ::2], np.s_[..., 1::2])
    if not adjacent:
        real, imag = np.s_[..., :half], np.s_[..., half:]
    z, out = (x[real] + 1j * x[imag]) * np.exp(1j * angles)[:, :, None], np.empty_like(x)
    out[real], out[imag] = z.real, z.imag
    return out


def attend(q, k, v, mask=0, scale=None):
    scores = np.einsum("bqhd,bkhd->bhqk", q, k) * (scale or q.shape[-1] ** -0.5)
    return np.einsum("bhqk,bkhd->bqhd", softmax(scores + mask, -1), v)


def ragged(q, k, v):
    out = np.zeros_like(q)
    for n, (queries, keys) in enumerate([(2, 1), (3, 2)]):
        parts = (
            x[n, None, :, :end].swapaxes(1, 2) for x, end in [(q, queries), (k, keys), (v, keys)]
        )
        out[n, :, :queries] = attend(*parts)[0].swapaxes(0, 1)
    return out


def tables(repeat):
    return {name: paddle.to_tensor(repeat(getattr(np, name)(ANGLES))) for name in ("sin", "cos")}


rope, ints = F.fused_rotary_position_embedding, paddle.to_tensor
HEADS, IDS = (2, 3, 2, 4), np.array([[4, 0, 2], [1, 1, 3]])
ANGLES = np.arange(5)[:, None] * 100.0 ** -np.array([0, 0.5])
CAUSAL = np.triu(np.full((3, 3), -np.inf), 1)

#: The shapes of the operands, the function and its reference.
CASES = {
    "rope by its base": (
        [HEADS],
        lambda q: rope(q, rotary_emb_base=100.0)[0],
        lambda q: turned(q, ANGLES[None, :3], True),
    ),
    "rope of neighbours, time first": (
        [(3, 2, 2, 4)],
        lambda v: rope(v, v, v, time_major=True, **tables(lambda x: x.repeat(2, 1)))[2],
        lambda v: turned(v.swapaxes(0, 1), ANGLES[None, :3], True).swapaxes(0, 1),
    ),
    "rope of halves at positions": (
        [HEADS, (2, 3, 1, 4)],
        lambda q, k: rope(
            q,
            k,
            position_ids=ints(IDS),
            use_neox_rotary_style=False,
            **tables(lambda x: np.tile(x, 2)[None, :, None]),
        )[1],
        lambda q, k: turned(k, ANGLES[IDS], False),
    ),
    "rms_norm": (
        [(2, 3, 4), (4,), (4,), (4,), (2, 3, 4)],
        lambda x, w, b, c, r: F.fused_rms_norm(x, w, b, 1e-5, 2, c, r)[0],
        lambda x, w, b, c, r: norm(x + c + r, w, b, centre=False),
    ),
    "rms_norm_ext": (
        [(2, 4), (4,)],
        lambda x, w: F.fused_rms_norm_ext(x, w)[0],
        lambda x, w: norm(x, w, centre=False),
    ),
    "layer_norm of two axes": (
        [(2, 3, 2), (6,), (6,), (2, 3, 2)],
        lambda x, w, b, r: F.fused_layer_norm(x, w, b, 1e-5, 0.5, residual=r)[0],
        lambda x, w, b, r: norm((x + r / 2).reshape(2, 6), w, b).reshape(2, 3, 2),
    ),
    "layer_norm with no weights": (
        [(2, 3), (3,), (2, 3)],
        lambda x, c, r: F.fused_layer_norm(x, None, None, 1e-5, bias=c, residual=r)[0],
        lambda x, c, r: x + c + r,
    ),
    "fast_ln": ([(2, 4), (4,), (4,)], lambda *args: F.fast_ln(*args)[0], norm),
    "bias_dropout_residual_layer_norm": (
        [(2, 4), (2, 4), (4,), (4,), (4,)],
        lambda *args: F.fused_bias_dropout_residual_layer_norm(*args, training=False),
        lambda x, r, c, w, b: norm(x + c + r, w, b),
    ),
    "linear": (
        [(2, 3, 4), (5, 4), (5,)],
        lambda x, w, b: F.fused_linear(x, w, b, True),
        lambda x, w, b: x @ w.T + b,
    ),
    "linear_activation": (
        [(4, 3), (4, 5), (5,)],
        lambda x, w, b: F.fused_linear_activation(x, w, b, True, activation="relu"),
        lambda x, w, b: np.maximum(x.T @ w + b, 0),
    ),
    "bias_act": (
        [(2, 6), (6,), (3,), (3,)],
        lambda x, b, shift, smooth: F.fused_bias_act(x, b, None, shift, smooth, "geglu"),
        lambda x, b, shift, smooth: (gelu((x + b)[:, :3]) * (x + b)[:, 3:] + shift) * smooth,
    ),
    "dropout_add": (
        [(2, 3), (2, 3)],
        lambda x, y: F.fused_dropout_add(x, y, 0.25, False, "downscale_in_infer"),
        lambda x, y: 0.75 * x + y,
    ),
    "feedforward": (
        [(2, 3, 4), (4, 5), (5, 4)],
        lambda *args: F.fused_feedforward(*args, activation="gelu", training=False),
        lambda x, a, b: norm(x + gelu(x @ a) @ b),
    ),
    "multi_head_attention": (
        [(2, 3, 4), (4, 12), (4, 4)],
        lambda *args: F.fused_multi_head_attention(
            *args, True, training=False, num_heads=2, transpose_qkv_wb=True
        ),
        lambda x, w, o: (
            x
            + attend(*np.moveaxis((norm(x) @ w).reshape(2, 3, 3, 2, 2), 2, 0)).reshape(x.shape) @ o
        ),
    ),
    "dot_product_attention": (
        [HEADS] * 3,
        lambda *args: F.fused_dot_product_attention(*args, is_causal=True, scaling_factor=0.3),
        lambda *args: attend(*args, CAUSAL, 0.3),
    ),
    "memory_efficient_attention": (
        [HEADS] * 3 + [(2, 2, 3, 3)],
        memory_efficient_attention,
        attend,
    ),
    "variable_length_attention": (
        [(2, 2, 3, 4)] * 3,
        lambda *args: F.variable_length_memory_efficient_attention(
            *args, ints([[2], [3]]), ints([[1], [2]])
        ),
        ragged,
    ),
    "softmax_mask_fuse": (
        [(2, 2, 3, 3), (2, 1, 3, 3)],
        incubate.softmax_mask_fuse,
        lambda x, mask: softmax(x + mask, -1),
    ),
    "softmax_mask_fuse_upper_triangle": (
        [(2, 2, 3, 3)],
        incubate.softmax_mask_fuse_upper_triangle,
        lambda x: softmax(x + CAUSAL, -1),
    ),
    **{
        f"segment_{name}": (
            [(3, 2)],
            lambda x, name=name: getattr(incubate, f"segment_{name}")(x, ints([0, 0, 2])),
            lambda x, name=name: np.stack([getattr(np, name)(x[:2], 0), [0, 0], x[2]]),
        )
        for name in ("sum", "mean", "max", "min")
    },
    "graph_send_recv": (
        [(3, 2)],
        lambda x: incubate.graph_send_recv(x, ints([0, 1, 1]), ints([1, 1, 0]), "mean", ints([4])),
        lambda x: np.stack([x[1], x[:2].mean(0), [0, 0], [0, 0]]),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_in_both_modes(name):
    shapes, function, reference = CASES[name]
    random = np.random.default_rng(0)
    arrays, ways = ([random.normal(size=shape) for shape in shapes] for _ in range(2))
    expected = reference(*arrays)
    weights = random.normal(size=expected.shape)
    ahead, behind = (
        reference(*(x + step * way for x, way in zip(arrays, ways, strict=True)))
        for step in (1e-6, -1e-6)
    )

    def with_gradient(inputs):
        out = function(*inputs)
        grads = paddle.grad(out * paddle.to_tensor(weights), inputs, allow_unused=True)
        pairs = zip(grads, ways, strict=True)
        return [out, sum((g * paddle.to_tensor(way)).sum() for g, way in pairs if g is not None)]

    eager = with_gradient([paddle.to_tensor(x, stop_gradient=False) for x in arrays])
    with paddle.static.program_guard(program := paddle.static.Program()):
        inputs = [paddle.static.data(f"x{n}", x.shape, "float64") for n, x in enumerate(arrays)]
        for x in inputs:
            x.stop_gradient = False
        fetched = with_gradient(inputs)
    feed = {f"x{n}": x for n, x in enumerate(arrays)}
    for out, slope in eager, paddle.static.Executor().run(program, feed, fetched):
        np.testing.assert_allclose(out, expected, atol=1e-9)
        assert float(slope) == pytest.approx(((ahead - behind) * weights).sum() / 2e-6, rel=1e-5)


@pytest.mark.parametrize("before", [False, True])
def test_the_encoder_layer_is_the_plain_one_with_other_names(before):
    plain = nn.TransformerEncoderLayer(4, 2, 6, normalize_before=before).eval()
    fused = incubate.nn.FusedTransformerEncoderLayer(4, 2, 6, normalize_before=before).eval()
    for p in plain.parameters():
        p.set_value(paddle.randn(p.shape))
    own = plain.self_attn
    parts, first, second = (own.q_proj, own.k_proj, own.v_proj), "pre_ln", "_ln1"
    if not before:
        first, second = "ln", "_ln2"
    state = {
        "fused_attn.qkv_weight": paddle.stack([x.weight.t().reshape([2, 2, 4]) for x in parts]),
        "fused_attn.qkv_bias": paddle.stack([x.bias.reshape([2, 2]) for x in parts]),
    }
    for stem, weight, layer in [
        ("fused_attn.linear", "weight", own.out_proj),
        (f"fused_attn.{first}", "scale", plain.norm1),
        ("ffn._linear1", "weight", plain.linear1),
        ("ffn._linear2", "weight", plain.linear2),
        (f"ffn.{second}", "scale", plain.norm2),
    ]:
        state |= {f"{stem}_{weight}": layer.weight, f"{stem}_bias": layer.bias}
    fused.load_state_dict(state)
    x, mask = paddle.randn([2, 3, 4]), paddle.ones([3, 3], "bool").tril()
    expected = plain(x, mask)
    for run in fused, paddle.jit.to_static(fused.forward, full_graph=True):
        np.testing.assert_allclose(run(x, mask), expected, atol=1e-4)
    cache = paddle.zeros([2, 2, 2, 0, 2])
    for n in range(3):
        out, cache = fused(x[:, n : n + 1], cache=cache)
        np.testing.assert_allclose(out[:, 0], expected[:, n], atol=1e-4)
    assert len(nn.TransformerEncoder(fused, 2).parameters()) == 2 * len(state)


def test_quantised_results_round_ties_as_asked():
    x = paddle.to_tensor([[1, 5, 3, 900]], "int32")
    options = {"act_method": "relu", "compute_dtype": "fp32", "quant_scale": 0.125}
    options |= {
        "quant_max_bound": 8,
        "quant_min_bound": -8,
        "dequant_scales": paddle.full([4], 0.5),
    }
    assert F.fused_bias_act(x, **options).tolist() == [[0, 2, 2, 8]]
    assert F.fused_bias_act(x, quant_round_type=1, **options).tolist() == [[1, 3, 2, 8]]


def test_half_types_stay_half():
    x, scale = paddle.randn(HEADS).astype("bfloat16"), paddle.ones([4], "bfloat16")
    results = rope(x)[0], F.fused_rms_norm(x, scale, None, 1e-5, 3)[0], F.fused_bias_act(x)
    assert {out.dtype for out in results} == {paddle.bfloat16}


def test_shuffle_batch_moves_whole_rows():
    x = paddle.arange(60.0).reshape([4, 5, 3])
    out = incubate.layers.shuffle_batch(x, 0)
    assert sorted(out.reshape([-1, 3]).tolist()) == x.reshape([-1, 3]).tolist()
    assert out.tolist() == incubate.layers.shuffle_batch(x, 0).tolist() != x.tolist()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: rope(x[..., :3]), "the last one even"),
        (lambda x: rope(x, sin=x), "both or neither"),
        (lambda x: F.fused_bias_act(x, act_method="tanh"), "got activation 'tanh'"),
        (lambda x: F.fused_feedforward(x, x, x, ring_id=0), "no tensor parallelism"),
        (lambda x: incubate.segment_sum(x, ints([-1, 0])), "got id -1"),
        (lambda x: incubate.segment_sum(x, ints([0])), "an id a row"),
        (lambda x: incubate.identity_loss(x, "max"), "got reduction 'max'"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises((ValueError, IndexError, NotImplementedError), match=words):
        call(paddle.ones(HEADS))
